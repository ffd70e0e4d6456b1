package breakdown

import (
	"slices"

	"spiral/templates/film/sheet"
)

// MaxBeatLength limits a beat that is an excerpt, in characters.
const MaxBeatLength = 80

// SummarizeBeat returns the writer's synopsis or, without one, an excerpt of the action. The excerpt starts at a character's
// first mention, if that is in the first four sentences.
func (s *Scene) SummarizeBeat() string {
	if CountWords(s.Synopsis) > 0 {
		return sheet.TruncateText(s.Synopsis, 2*MaxBeatLength)
	}
	sentences := s.ActionSentences()
	start := slices.IndexFunc(sentences[:min(len(sentences), 4)], func(sentence string) bool { return len(s.ListShownCast(sentence)) > 0 })
	text := ""
	for _, sentence := range sentences[max(start, 0):] {
		if len(text) > MaxBeatLength/2 || text != "" && len(text)+len(sentence) >= MaxBeatLength {
			break
		}
		text += " " + sentence
	}
	if i := slices.IndexFunc(s.Passages, func(p Passage) bool { return p.Kind != Transition }); text == "" && i >= 0 {
		text = `"` + s.Passages[i].Text + `"`
	}
	if text = sheet.TruncateText(text, MaxBeatLength); CountWords(text) == 0 {
		return "The heading alone."
	}
	return text
}
