package project_test

import (
	"strings"
	"testing"

	"spiral/harness/project"
)

func TestParseTimelineDerivesANameFromATitle(t *testing.T) {
	for name, expected := range map[string]string{
		"main": "main", "a_b": "fork/a_b", "fork/main": "fork/main", "What if 2.39:1?": "fork/what-if-2-39-1", " Renée’s  cut ": "fork/renees-cut",
		"Main": "", "../main": "", "?!": "", "": "", "CON": "", "fork/Not Valid": "",
	} {
		if timeline, err := project.ParseTimeline(name); timeline != expected || (err != nil) != (expected == "") {
			t.Errorf("%q: got %q and error %v, expected %q", name, timeline, err, expected)
		}
	}
	longTitle, titleByTimeline := strings.Repeat("long ", 30), map[string]string{}
	for _, title := range []string{"雨", "雪", "雨 2", "雪 2", longTitle + "a", longTitle + "b"} {
		timeline, err := project.ParseTimeline(title)
		if otherTitle, isTaken := titleByTimeline[timeline]; err != nil || isTaken {
			t.Errorf("%q: got %q and error %v; the same name is derived from %q", title, timeline, err, otherTitle)
		}
		titleByTimeline[timeline] = title
	}
}
