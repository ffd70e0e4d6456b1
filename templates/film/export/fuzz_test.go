package export

import "testing"

func FuzzTimecode(f *testing.F) {
	for _, text := range []string{"1:23", "0:01:23.5", "00:01:23:12", "9999999:00:00"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if offset, ok := ParseTimecode(text); offset < 0 || !ok && offset != 0 {
			t.Errorf("got %s, %v", offset, ok)
		}
	})
}
