package edit

import (
	"strings"
	"testing"
)

func TestAssumedDurationCoversScenesWithoutShots(t *testing.T) {
	// Each scene has 1,800 words, which is 600 seconds.
	sceneText := strings.Repeat("word ", 1800)
	textByPath := map[string]string{"script/front.txt": "Title: The Key\n", "script/kitchen.fountain": sceneText, "script/pier.fountain": sceneText}
	for _, test := range []struct {
		shotPath        string
		expectedSeconds [2]int
	}{{"", [2]int{720, 2160}}, {"shots/kitchen/01.md", [2]int{360, 1080}}, {"shots/pier/01.md", [2]int{}}} {
		if test.shotPath != "" {
			textByPath[test.shotPath] = "# Shot 01\n- Duration: 4s\n"
		}
		assumption, err := AssumeOrders(newFilmProject(t, textByPath, nil))
		if actual := [2]int{assumption.MinSeconds, assumption.MaxSeconds}; err != nil || actual != test.expectedSeconds {
			t.Errorf("after adding %q, the assumed seconds are %v with error %v, expected %v", test.shotPath, actual, err, test.expectedSeconds)
		}
	}
}
