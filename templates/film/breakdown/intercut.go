package breakdown

import (
	"slices"
	"strings"

	"spiral/events/lazy"
	"spiral/templates/film/sheet"
)

var (
	intercutPattern      = lazy.Regexp(`\bINTER-?CUT(TING|S)?\b`)
	intercutStartPattern = lazy.Regexp(`(?i)^\W*(we |begin )?inter-?cut`)
	intercutEndPattern   = lazy.Regexp(`(?i)^\W*END (OF )?(THE )?INTER-?CUT`)
	// intercutFillerPattern matches the words of an INTERCUT line that name no location.
	intercutFillerPattern = lazy.Regexp(`\b(INTER-?CUT\w*|WITH|BETWEEN|(TELE)?PHONE|CALL|CONVERSATION|AS NEEDED|AS NECESSARY)\b`)
)

func mentionsIntercut(text string) bool {
	return intercutStartPattern().MatchString(text) || strings.Contains(text, "INTER") && intercutPattern().MatchString(text)
}

// isIntercutLine reports whether p only starts or ends an intercut, and has nothing to photograph.
func (p *Passage) isIntercutLine() bool {
	return (p.Kind == Action || p.Kind == Transition) && sheet.IsUpperCase(p.Text) && mentionsIntercut(p.Text)
}

// markIntercut sets IsIntercut from an INTERCUT heading or paragraph to the end of the intercut. An INTERCUT line becomes a
// transition.
func (s *Scene) markIntercut() {
	isIntercut := false
	for i := range s.Passages {
		passage := &s.Passages[i]
		if passage.Kind != Speech && mentionsIntercut(passage.Text) {
			isIntercut = !intercutEndPattern().MatchString(passage.Text)
			s.EndsWithIntercut = isIntercut && i == len(s.Passages)-1
		}
		if passage.isIntercutLine() {
			passage.Kind = Transition
		}
		passage.IsIntercut = isIntercut || mentionsIntercut(passage.Slugline.Heading)
	}
}

// StartIntercut marks every passage as intercut, for a scene whose predecessor has EndsWithIntercut.
func (s *Scene) StartIntercut() {
	for i := range s.Passages {
		s.Passages[i].IsIntercut = true
	}
}

// ListRemoteCast returns the speakers at the other end of an intercut call: those whom no passage before the intercut shows. It
// returns nil if no passage before the intercut shows anybody.
func (s *Scene) ListRemoteCast() (names []string) {
	var localCast []string
	for _, passage := range s.Passages {
		switch {
		case passage.IsIntercut && len(localCast) == 0:
			return nil
		case passage.IsIntercut:
			names = append(names, passage.Speakers...)
		case len(names) > 0:
		case passage.Kind == Action:
			localCast = append(localCast, s.ListShownCast(passage.Text)...)
		case passage.Voice == OnScreen:
			localCast = append(localCast, passage.Speakers...)
		}
	}
	return slices.DeleteFunc(sheet.RemoveDuplicates(names), func(name string) bool { return slices.Contains(localCast, name) })
}

// FindCallers returns the two speakers of an intercut that lasts to the end of the scene, if it has exactly two.
func (s *Scene) FindCallers() (callers []string) {
	for _, passage := range s.Passages {
		if passage.IsIntercut {
			callers = append(callers, passage.Speakers...)
		}
	}
	if callers = sheet.RemoveDuplicates(callers); len(callers) != 2 || !s.Passages[len(s.Passages)-1].IsIntercut {
		return nil
	}
	return callers
}

// FindRemoteLocation returns the location that an INTERCUT line names besides the scene's own, or a placeholder.
func (s *Scene) FindRemoteLocation() string {
	for _, passage := range s.Passages {
		if !passage.isIntercutLine() {
			continue
		}
		for _, item := range conjunctionPattern().Split(intercutFillerPattern().ReplaceAllString(passage.Text, ""), -1) {
			location := ParseSlugline(strings.Trim(item, " -–—:.")).Location
			if location != "" && !strings.Contains(passage.Slugline.Location, location) && len(s.ListShownCast(location)) == 0 {
				return location
			}
		}
	}
	return "OTHER END OF THE CALL"
}
