package mediagen

import (
	"slices"
	"strings"
	"unicode"

	"spiral/events"
)

// voiceSet lists a service's stock voices by register.
type voiceSet struct{ female, male []string }

var (
	femaleWords = strings.Fields("she her woman girl female mother daughter sister wife grandmother lady soprano alto contralto")
	maleWords   = strings.Fields("he his him man boy male father son brother husband grandfather gentleman tenor baritone bass")
)

// selectVoice returns one of the configured voices, or else a default voice that matches the speaker's description. It returns ""
// if the model has no voices.
func (s service) selectVoice(parameters *events.Parameters) string {
	voices, speakerIndex := s.Choice.Voices, 0
	if len(voices) == 0 {
		voices = s.defaultVoices.listMatching(parameters.SpeakerDescription)
	}
	if len(voices) == 0 {
		return ""
	}
	if len(parameters.CharacterIndexes) > 0 {
		speakerIndex = parameters.CharacterIndexes[0]
	}
	return voices[speakerIndex%len(voices)]
}

// listMatching returns the voices for the first gendered word of description, or all voices if it has none.
func (v voiceSet) listMatching(description string) []string {
	for word := range strings.FieldsFuncSeq(strings.ToLower(description), func(r rune) bool { return !unicode.IsLetter(r) }) {
		switch {
		case slices.Contains(femaleWords, word):
			return v.female
		case slices.Contains(maleWords, word):
			return v.male
		}
	}
	return slices.Concat(v.female, v.male)
}

// formatStyle returns the instructions for a model that accepts a description of the voice and of the delivery.
func formatStyle(parameters *events.Parameters) string {
	var lines []string
	for _, field := range [][2]string{{"Voice", parameters.SpeakerDescription}, {"Delivery", parameters.Direction}, {"Language", parameters.Language}} {
		if value := strings.Trim(field[1], "; "); value != "" {
			lines = append(lines, field[0]+": "+events.TruncateLine(value, 600))
		}
	}
	return strings.Join(lines, "\n")
}
