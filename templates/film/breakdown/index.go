package breakdown

import (
	"slices"
	"strings"

	"spiral/templates/film/sheet"
)

// WordIndex maps each lower-case word of a scene's action, cues and headings to the first passage that has it.
type WordIndex map[string]string

// IndexWords returns the scene's WordIndex.
func (s *Scene) IndexWords() WordIndex {
	index := WordIndex{}
	addWords := func(text, passage string) {
		for _, word := range sheet.SplitWords(text) {
			if index[word] == "" {
				index[word] = passage
			}
		}
	}
	for _, sentence := range s.ActionSentences() {
		addWords(sentence, sentence)
	}
	for _, passage := range s.Passages {
		cue := strings.Join(passage.Speakers, ", ")
		addWords(cue, cue+": "+passage.Text)
	}
	for _, slugline := range s.Sluglines {
		addWords(slugline.Heading, slugline.Heading)
	}
	return index
}

// FindPassage returns the passage that has the last indexed word of name, in the singular or the plural, or "".
func (index WordIndex) FindPassage(name string) string {
	for _, word := range slices.Backward(sheet.SplitWords(name)) {
		if functionWords.Has(word) || qualifierPattern().MatchString(word) || CountWords(strings.Trim(word, "0123456789")) == 0 {
			continue
		}
		for _, form := range []string{word, word + "s"} {
			if index[form] != "" {
				return index[form]
			}
		}
	}
	return ""
}
