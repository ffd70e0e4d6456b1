package rules

import (
	"slices"
	"strings"

	"spiral/events/lazy"
	"spiral/templates/film/artifact"
	"spiral/templates/film/breakdown"
	"spiral/templates/film/sheet"
)

const (
	// minShotSeconds is the minimum duration of a shot, which a viewer needs to understand the picture.
	minShotSeconds artifact.Seconds = 2
	// maxSlugWords is the maximum word count of a slug: an upper-case paragraph that introduces the next paragraph.
	maxSlugWords = 5
)

var (
	pluralSubjectPattern   = lazy.Regexp(`\b(They|Both|Everyone|The (two|three|men|women)|each other)\b`)
	singularPronounPattern = lazy.Regexp(`(?i)^(his|her)\b|^[^.!?]*\b(he|she)\b`)
	movementWords          = sheet.NewWordSet("walks walk runs run races chases drives driving marches strolls hurries climbs speed speeds rushes")
	violenceWords          = sheet.NewWordSet("fight fights punches slams slammed smacks kicks tackles struggles wrestles")
	// shotDirections are the camera directions that writers put in capitals at the start of a paragraph.
	shotDirections = []termPattern{
		newTermPattern(`^(?-i:EXTREME CLOSE(-?UP)?|ECU)`, extremeClose), newTermPattern(`^(?-i:CLOSE(R|-?UP| ON| UP|$)|CU)`, closeUp),
		newTermPattern(`^(?-i:INSERT)`, insert), newTermPattern(`^(?-i:WIDE(R| ON| SHOT| ANGLE|$))`, wide), newTermPattern(`(?-i:POV|P\.O\.V)`, pointOfView),
	}
)

func (p *planner) planAction(passage breakdown.Passage) {
	if lastShot := p.continuableShot(passage); lastShot != nil && lastShot.Action != "" && len(lastShot.Lines) == 0 && continuesIntoNext(lastShot.Action, passage.Text) {
		// Remove the last shot, and plan it again with both paragraphs under the same number.
		passage.Text = lastShot.Action + " " + passage.Text
		p.plannedShots, p.shotCount = p.plannedShots[:len(p.plannedShots)-1], p.shotCount-1
	}
	cast := p.findActionCast(passage.Text)
	shot := newShot(passage.Slugline, p.chooseActionFraming(passage, cast), cast)
	shot.Action, shot.Duration = passage.Text, max(minShotSeconds, artifact.Seconds(breakdown.ActionSeconds(passage.Text)))
	if shot.Framing == wide && len(cast) == 0 && !p.startsSlugline(passage) && len(p.framedCast) <= 3 {
		shot.Cast = slices.Clone(p.framedCast)
	}
	switch {
	case violenceWords.OccursIn(passage.Text):
		shot.Move = "handheld"
	case len(cast) > 0 && movementWords.OccursIn(passage.Text):
		shot.Move = "tracking"
	}
	p.addShot(shot)
}

// continuesIntoNext reports whether the paragraph previousText continues in nextText, as a slug such as "ON THE DOOR" does.
func continuesIntoNext(previousText, nextText string) bool {
	isSlug := previousText == strings.ToUpper(previousText) && previousText != strings.ToLower(previousText) && breakdown.CountWords(previousText) <= maxSlugWords
	return isSlug || strings.HasSuffix(previousText, "--") || strings.HasSuffix(previousText, ",") || strings.HasPrefix(nextText, "...") || strings.HasPrefix(nextText, "--")
}

// findActionCast returns the characters that text names, or that its pronouns can refer to.
func (p *planner) findActionCast(text string) []string {
	cast := p.resolveVisibleCast(p.scene.ListShownCast(text))
	switch lastShot := p.lastShot(); {
	case pluralSubjectPattern().MatchString(text):
		return sheet.RemoveDuplicates(append(cast, p.framedCast...))
	case len(cast) > 0 || lastShot == nil:
		return cast
	case singularPronounPattern().MatchString(text) && len(p.framedCast) <= 2:
		return slices.Clone(p.framedCast)
	case singularPronounPattern().MatchString(text):
		return slices.Clone(lastShot.Cast)
	}
	return nil
}

func (p *planner) chooseActionFraming(passage breakdown.Passage, cast []string) string {
	if directedFraming := findTerm(shotDirections, passage.Text); directedFraming != "" {
		return directedFraming
	}
	switch {
	case p.startsSlugline(passage):
		return wide
	case len(cast) == 0 && breakdown.CountWords(passage.Text) <= 2*maxSlugWords:
		return cutaway
	case len(cast) == 0:
		return wide
	}
	return framingForCast(cast)
}

// framingForCast returns the tightest framing that fits cast.
func framingForCast(cast []string) string {
	return [...]string{wide, medium, twoShot, group}[min(len(cast), 3)]
}
