package passage_test

import (
	"strconv"
	"strings"
	"testing"

	"spiral/events/passage"
)

// parseFiles splits text into files at "|" and into segments at "+". The files are numbered from 1.
func parseFiles(text string) (files []passage.File) {
	for i, file := range strings.Split(text, "|") {
		files = append(files, passage.File{Path: strconv.Itoa(i + 1), Segments: strings.Split(file, "+")})
	}
	return files
}

func TestLocatePassageTracksRevisions(t *testing.T) {
	for name, c := range map[string]struct {
		before, newText string
		index           int
		expected        string
	}{
		"insertion above":         {"A gull lands|Bring the key", "Rain starts|A gull lands|Bring the key", 1, "3"},
		"deletion above":          {"A gull lands|Bring the key", "Bring the key", 1, "1"},
		"deletion":                {"A gull lands|Bring the key|She waits", "A gull lands|She waits", 1, ""},
		"replacement":             {"A gull lands|Bring the key", "A gull lands|Nobody is home", 1, ""},
		"rewrite":                 {"A gull lands|Bring the key", "Rain starts|A gull lands|Bring me the keys", 1, "3"},
		"extension":               {"Bring the brass key", "Rain|Bring the brass key, and hurry, or we shall all miss our last boat home tonight", 0, "2"},
		"reordering":              {"One|Two|Three", "Three|One|Two", 2, "1"},
		"merge":                   {"One|Two|Three", "One|Two+Three", 2, "2"},
		"split":                   {"One|Two+Three", "Zero|One|Two|Three", 1, "3"},
		"second of two equal":     {"No|Why|No|Go", "Hello|No|Why|No|Go", 2, "4"},
		"deletion of one of two":  {"No|Why|No|Go", "No|Why|Go", 2, ""},
		"same label, other words": {"CAPTAIN\tNo", "CAPTAIN\tYes", 0, ""},
		"other label, same words": {"ANNITA\tNobody did", "Rain|ANITA\tNobody did", 0, "2"},
		"text without spaces":     {"もう遅いよ帰りましょう", "雨だ|もう遅いよ帰りましょうね", 0, "2"},
	} {
		before := parseFiles(c.before)
		if got := passage.AlignFiles(before, parseFiles(c.newText)).LocatePassage(before[c.index]).Path; got != c.expected {
			t.Errorf("%s: got file %q, expected %q", name, got, c.expected)
		}
	}
}
