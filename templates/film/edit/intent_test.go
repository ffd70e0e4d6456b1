package edit

import (
	"fmt"
	"testing"

	"spiral/events"
	"spiral/gateway/calls"
)

func TestOrderSkipsOnlyTheChecksThatItsShotAsksToFail(t *testing.T) {
	for fields, expected := range map[string]string{
		"- Cast: ANA\n- Move: static\n- Action: Ana waits in a black coat.": "[]",
		"- Cast: ANA\n- Action: Ana leaves. Fade to black.":                 "[]",
		"- Move: pan left\n- Action: The empty pier.":                       "[]",
		"- Move: static\n- Action: The empty pier.":                         "[frozen]",
		"- Cast: ANA\n- Action: Freeze frame on Ana's jump.":                "[frozen]",
		"- Cast: ANA\n- Composition: black\n- Action: Ana breathes.":        "[blank frozen]",
		"- Cast: ANA\n- Action: The screen stays black while Ana whispers.": "[blank frozen]",
	} {
		orders := planFilm(t, map[string]string{"script/pier.fountain": "EXT. PIER - NIGHT\n", "shots/pier/01.md": "# Shot 01\n" + fields + "\n"},
			map[events.MediaTool]calls.Capabilities{events.Image: {}, events.Video: {}})
		for _, name := range []string{"takes/pier/01", "takes/pier/01-video"} {
			if actual := fmt.Sprint(orders[name].Review.SkippedChecks); orders[name].Name != name || actual != expected {
				t.Errorf("%s of %q skips %s, expected %s", name, fields, actual, expected)
			}
		}
	}
}

func TestOnlyACueThatAsksForSilenceMayBeSilent(t *testing.T) {
	for ambience, expected := range map[string]string{"quiet room tone": "[]", "dead silence": "[silent]"} {
		orders := planFilm(t, map[string]string{"script/pier.fountain": "EXT. PIER - NIGHT\n", "shots/pier/01.md": "# Shot 01\n", "sound/pier.md": "- Ambience: " + ambience + "\n"}, nil)
		if order := orders["sound/pier/ambience"]; order.Name == "" || fmt.Sprint(order.Review.SkippedChecks) != expected {
			t.Errorf("for %q, got the order %+v", ambience, order)
		}
	}
}
