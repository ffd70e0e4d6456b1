package rules

import (
	"cmp"
	"slices"
	"strings"

	"spiral/templates/film/artifact"
	"spiral/templates/film/breakdown"
	"spiral/templates/film/sheet"
)

// monologueSeconds is the minimum speech duration for which a shot is given a slow push in.
const monologueSeconds artifact.Seconds = 15

func (p *planner) planSpeech(i int) {
	passage := p.scene.Passages[i]
	line, length := p.buildLine(passage)
	visibleCast := p.resolveVisibleCast(passage.Speakers)
	lastShot := p.continuableShot(passage)
	switch {
	case lastShot != nil && p.joinRulingByIndex[i] != "":
		lastShot.Cast, lastShot.Lines = sheet.RemoveDuplicates(slices.Concat(p.resolveVisibleCast(p.scene.Passages[i-1].Speakers), visibleCast)), append(lastShot.Lines, line)
		lastShot.Framing, lastShot.Duration, lastShot.Rulings = framingForCast(lastShot.Cast), max(lastShot.Duration, length), append(lastShot.Rulings, p.joinRulingByIndex[i])
		p.shotCount, p.framedCast = p.shotCount+1, sheet.RemoveDuplicates(append(p.framedCast, visibleCast...))
	case lastShot != nil && passage.Voice == breakdown.VoiceOver && lastShot.Action != "" && len(lastShot.Lines) == 0:
		lastShot.Lines, lastShot.Duration = []artifact.Line{line}, max(lastShot.Duration, length)
	case passage.Voice != breakdown.OnScreen || len(visibleCast) == 0:
		p.addShot(p.buildOffScreenShot(passage, line, length))
	default:
		shot := p.buildSpeakerShot(i, visibleCast)
		shot.Lines, shot.Duration = []artifact.Line{line}, length
		p.addSpeakerShot(shot, lastShot)
		p.pastSpeakers = append(p.pastSpeakers, visibleCast...)
	}
}

// buildLine returns the line for a speech, and its duration with one second for a pause before it.
func (p *planner) buildLine(passage breakdown.Passage) (artifact.Line, artifact.Seconds) {
	line := artifact.Line{Speaker: strings.Join(p.spellings.ResolveCues(passage.Speakers), " AND "), Voice: passage.Voice, Text: cmp.Or(passage.Text, "(no words)")}
	return line, 1 + artifact.Seconds(breakdown.SpeechSeconds(passage.Text, breakdown.NaturalWordsPerMinute))
}

// addSpeakerShot adds shot, or extends lastShot if both are two-shots of the same characters.
func (p *planner) addSpeakerShot(shot artifact.Shot, lastShot *artifact.Shot) {
	if lastShot != nil && lastShot.Framing == twoShot && shot.Framing == twoShot &&
		slices.Contains(lastShot.Cast, shot.Cast[0]) && slices.Contains(lastShot.Cast, shot.Cast[1]) {
		lastShot.Lines, lastShot.Duration = append(lastShot.Lines, shot.Lines...), lastShot.Duration+shot.Duration
		return
	}
	if shot.Duration >= monologueSeconds {
		shot.Move = "slow push in"
	}
	p.addShot(shot)
}

// buildOffScreenShot frames the listener of an off-screen line, or keeps the previous cast for a voice-over.
func (p *planner) buildOffScreenShot(passage breakdown.Passage, line artifact.Line, length artifact.Seconds) artifact.Shot {
	var cast []string
	if listener := p.findListener(p.spellings.ResolveCues(passage.Speakers)); listener != "" {
		cast = []string{listener}
	}
	if lastShot := p.continuableShot(passage); lastShot != nil && passage.Voice == breakdown.VoiceOver {
		cast = slices.Clone(lastShot.Cast)
	}
	if passage.IsIntercut {
		cast = slices.DeleteFunc(cast, func(name string) bool { return slices.Contains(p.remoteCast, name) })
		cast = cast[:min(len(cast), 1)]
	}
	shot := newShot(passage.Slugline, framingForCast(cast), cast)
	if line.Voice == breakdown.OnScreen {
		line.Voice, shot.Rulings = breakdown.OffScreen, []string{p.offScreenRulingByName[line.Speaker]}
	}
	shot.Lines, shot.Duration = []artifact.Line{line}, length
	return shot
}

// buildSpeakerShot frames speakers tighter as the dialogue continues, and reserves the close-up for the scene's last speech.
func (p *planner) buildSpeakerShot(i int, speakers []string) artifact.Shot {
	passage, listener := p.scene.Passages[i], p.findListener(speakers)
	framing := p.style.replyFraming
	switch {
	case len(speakers) > 1:
		return newShot(passage.Slugline, framingForCast(speakers), speakers)
	case p.startsSlugline(passage) && listener == "":
		framing = wide
	case p.startsSlugline(passage):
		return newShot(passage.Slugline, wide, []string{speakers[0], listener})
	case !slices.Contains(p.pastSpeakers, speakers[0]):
		framing = p.style.openingFraming
	case !slices.ContainsFunc(p.scene.Passages[i+1:], isSpeech):
		framing = closeUp
	}
	if framing != twoShot && framing != overShoulder {
		return newShot(passage.Slugline, framing, speakers)
	} else if listener == "" {
		return newShot(passage.Slugline, mediumClose, speakers)
	}
	return newShot(passage.Slugline, framing, []string{speakers[0], listener})
}

func isSpeech(p breakdown.Passage) bool { return p.Kind == breakdown.Speech }

// findListener returns the latest speaker who is not in speakers, or else the latest framed character who is not, or "".
func (p *planner) findListener(speakers []string) string {
	for _, candidates := range [][]string{p.pastSpeakers, p.framedCast} {
		for _, name := range slices.Backward(candidates) {
			if !slices.Contains(speakers, name) {
				return name
			}
		}
	}
	return ""
}
