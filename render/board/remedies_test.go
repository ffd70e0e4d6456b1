package board

import (
	"strings"
	"testing"

	"spiral/events/fault"
)

func TestEachRemedyButtonHasAHandler(t *testing.T) {
	for action, form := range formByAction {
		if text := describeRemedy(fault.NewRemedy(action, "argument")); strings.ContainsAny(text, "`%") {
			t.Errorf("%s is worded as %q", action, text)
		}
		for _, b := range form.buttons {
			if hostActions[b.verb] == nil && personActions[b.verb] == nil && b.surface.viewBuilder() == nil {
				t.Errorf("%s: the button %q has neither an action nor a page", action, b.label)
			}
		}
	}
}

func TestFormatCodeEscapesMarkup(t *testing.T) {
	const expected = "&lt;b&gt; <code>spiral &lt;i&gt;</code> and <code>unclosed</code>"
	if actual := formatCode("<b> `spiral <i>` and `unclosed"); actual != expected {
		t.Errorf("got %q, expected %q", actual, expected)
	}
}
