package rules

import (
	"cmp"
	"fmt"
	"slices"

	"spiral/templates/film/artifact"
	"spiral/templates/film/breakdown"
	"spiral/templates/film/sheet"
)

const (
	// maxShots limits the shots per scene, so that a screenplay with very few headings fits the size limit of one answer.
	maxShots = 999
	// headSeconds and tailSeconds are added to the durations of a scene's first and last shots.
	headSeconds artifact.Seconds = 1
	tailSeconds artifact.Seconds = 2
)

// planner turns a scene's passages into shots, in the order of the cut.
type planner struct {
	scene *breakdown.Scene
	style shootingStyle
	// framing and lenses are the values that a person set in the bible for every shot.
	framing, lenses string
	spellings       artifact.Spellings
	// offScreenRulingByName maps a character to the ruling that excludes the character from the frame. joinRulingByIndex maps a
	// speech's passage index to the ruling that puts the speech in the previous speech's shot.
	offScreenRulingByName map[string]string
	joinRulingByIndex     map[int]string
	planState
}

// planState is the planner's state during one pass over a scene.
type planState struct {
	plannedShots []artifact.Shot
	// framedCast lists the characters framed so far. pastSpeakers lists the speakers so far, in order of their speeches.
	framedCast, pastSpeakers []string
	// shotCount counts the planned shots, including those that a ruling merged, so that later shots keep their numbers.
	shotCount int
	// remoteCast lists the speakers at the other end of an intercut call, who are at remoteLocation.
	remoteCast     []string
	remoteLocation string
}

func (p *planner) planShots() []artifact.Shot {
	p.planState = planState{remoteCast: p.spellings.ResolveCues(p.scene.ListRemoteCast()), remoteLocation: p.scene.FindRemoteLocation()}
	for i, passage := range p.scene.Passages {
		switch {
		case passage.IsIntercut && passage.Kind == breakdown.Speech && passage.Voice == breakdown.OnScreen:
			p.planIntercutSpeech(i)
		case passage.IsIntercut && passage.Kind == breakdown.Action:
			p.planIntercutAction(passage)
		case passage.Kind == breakdown.Action:
			p.planAction(passage)
		case passage.Kind == breakdown.Speech:
			p.planSpeech(i)
		case passage.Kind == breakdown.Title:
			p.planTitle(passage)
		default:
			if lastShot := p.lastShot(); lastShot != nil {
				lastShot.Out = passage.Text
			}
		}
	}
	if len(p.plannedShots) == 0 {
		p.addShot(newShot(p.scene.Sluglines[0], wide, nil))
	}
	p.plannedShots[0].Duration += headSeconds
	p.lastShot().Duration += tailSeconds
	return mergeExcessShots(p.plannedShots)
}

func (p *planner) addShot(shot artifact.Shot) {
	// Apply a framing that the heading specifies, as in SCOPE POV, to every shot except title cards.
	if shot.Framing != titleCard {
		shot.Framing = cmp.Or(findTerm(shotDirections, shot.Location), shot.Framing)
	}
	p.shotCount++
	shot.Number = fmt.Sprintf("%02d", p.shotCount)
	p.plannedShots = append(p.plannedShots, shot)
	p.framedCast = sheet.RemoveDuplicates(append(p.framedCast, shot.Cast...))
}

func (p *planner) lastShot() *artifact.Shot {
	if len(p.plannedShots) == 0 {
		return nil
	}
	return &p.plannedShots[len(p.plannedShots)-1]
}

// continuableShot returns the last shot if passage can continue in it, or nil.
func (p *planner) continuableShot(passage breakdown.Passage) *artifact.Shot {
	if lastShot := p.lastShot(); !p.startsSlugline(passage) && lastShot.Out == "" {
		return lastShot
	}
	return nil
}

// startsSlugline reports whether passage is the first at its location and time.
func (p *planner) startsSlugline(passage breakdown.Passage) bool {
	lastShot := p.lastShot()
	return lastShot == nil || lastShot.Location != passage.Slugline.Location || lastShot.Setting != passage.Slugline.Setting || lastShot.Time != passage.Slugline.Time
}

// resolveVisibleCast returns the parts for cues, except those that a ruling keeps off screen. A collective cue, such as ALL, is
// everyone framed so far.
func (p *planner) resolveVisibleCast(cues []string) []string {
	if slices.ContainsFunc(cues, breakdown.IsCollectiveCue) {
		cues = p.framedCast
	}
	return slices.DeleteFunc(p.spellings.ResolveCues(cues), func(name string) bool { return p.offScreenRulingByName[name] != "" })
}

func (p *planner) planTitle(passage breakdown.Passage) {
	shot := newShot(passage.Slugline, titleCard, nil)
	shot.Text, shot.Light, shot.Move = passage.Text, "", ""
	shot.Duration = max(minShotSeconds, artifact.Seconds(breakdown.SpeechSeconds(passage.Text, breakdown.NaturalWordsPerMinute)))
	p.addShot(shot)
}

// mergeExcessShots merges adjacent shots into master shots if there are more than maxShots.
func mergeExcessShots(shots []artifact.Shot) []artifact.Shot {
	if len(shots) <= maxShots {
		return shots
	}
	var masterShots []artifact.Shot
	for chunk := range slices.Chunk(shots, (len(shots)+maxShots-1)/maxShots) {
		masterShot := chunk[0]
		for _, shot := range chunk[1:] {
			masterShot.Cast, masterShot.Lines = sheet.RemoveDuplicates(slices.Concat(masterShot.Cast, shot.Cast)), slices.Concat(masterShot.Lines, shot.Lines)
			masterShot.Action, masterShot.Text = masterShot.Action+" "+shot.Action, masterShot.Text+" "+shot.Text
			masterShot.Duration, masterShot.Out, masterShot.Rulings = masterShot.Duration+shot.Duration, shot.Out, slices.Concat(masterShot.Rulings, shot.Rulings)
		}
		masterShot.Framing = wide
		masterShots = append(masterShots, masterShot)
	}
	return masterShots
}
