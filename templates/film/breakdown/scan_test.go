package breakdown

import (
	"iter"
	"reflect"
	"regexp"
	"testing"
)

func FuzzScanners(f *testing.F) {
	scannerByPattern := map[*regexp.Regexp]func(string) iter.Seq2[int, int]{
		regexp.MustCompile(`[\pL\pN][\pL\pM\pN]*(?:['’-][\pL\pN]+)*`): findWords,
		regexp.MustCompile(`[.!?…]+["”’')]*\s+|[。！？]+`):               findSentenceStops,
	}
	f.Add("“Zoe\u0301’s half-open door--no.” It's 3.5 m...  Go!') \n走。。好\xff- a-")
	f.Add("")
	f.Fuzz(func(t *testing.T, text string) {
		for pattern, scanner := range scannerByPattern {
			var bounds [][]int
			for start, end := range scanner(text) {
				bounds = append(bounds, []int{start, end})
			}
			if expected := pattern.FindAllStringIndex(text, -1); !reflect.DeepEqual(bounds, expected) {
				t.Errorf("%q: got %v, expected %v as for %s", text, bounds, expected, pattern)
			}
		}
	})
}
