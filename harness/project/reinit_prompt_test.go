package project

import (
	"testing"

	"spiral/gateway/reinit"
)

// promptCounter is a Reporter that counts and accepts confirmation prompts.
type promptCounter struct {
	Reporter
	promptCount int
}

func (c *promptCounter) Confirm(Notice) bool {
	c.promptCount++
	return true
}

func TestRestartedReinitPromptsOnlyForAChangedPlan(t *testing.T) {
	t.Parallel()
	counter, report := new(promptCounter), new(ReinitReport)
	for _, attempt := range []struct{ fileCount, expectedPrompts int }{{3, 1}, {3, 1}, {4, 2}} {
		report.Plan = &reinit.Preview{FileCount: attempt.fileCount}
		p := &Project{env: &Environment{Reporter: counter}}
		if isConfirmed, err := p.confirmReinit(report); err != nil || !isConfirmed || counter.promptCount != attempt.expectedPrompts {
			t.Errorf("%+v: confirmReinit returned %t, %v after %d prompts", attempt, isConfirmed, err, counter.promptCount)
		}
	}
}
