package rules

import (
	"slices"
	"testing"
)

func TestPropsAreMarkedByCapitalsOrByHandling(t *testing.T) {
	for action, expected := range map[string][]string{
		"In the bowl of the DOUGH MIXER is a child's RED MITTEN.":          {"DOUGH MIXER", "RED MITTEN"},
		"She carries a biscuit tin down the ramp. He holds the chain.":     {"BISCUIT TIN", "CHAIN"},
		"The ship's horn MOANS. He holds the door open, and a BELL rings.": nil,
	} {
		if props := FindMarkedProps(action); !slices.Equal(props, expected) {
			t.Errorf("%q has the props %q, expected %q", action, props, expected)
		}
	}
}
