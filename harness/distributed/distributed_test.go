package distributed

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"testing"

	"spiral/events"
	"spiral/harness/runner"
)

// An engine stores these messages, and replays them to workers of later releases.
func TestMessagesKeepTheirJSONKeys(t *testing.T) {
	id, tasks := events.NewID(), []events.TaskID{"writer/draft"}
	for expected, message := range map[string]any{
		"Agenda Claimed Rested Shift":                             RunState{Epoch: id, IdlePosition: 1, Claimed: true},
		"Books Commits Ended Fresh Look Orders Stop":              PlanInput{CompletedTasks: []TaskReport{{}}, Commits: []events.ID{id}, IsNew: true, ShouldPull: true, Stop: true},
		"Again Books Due Head Over Problem Renders Start Stop":    Plan{Head: id, Start: tasks, Stop: tasks, Due: 1, Renders: true, IsFinished: true, Problem: new(RunError), ReplanAfter: 1},
		"After Ahead Project Shift Task":                          Assignment{Ahead: true},
		"Head Setback Task Unclaimed":                             TaskReport{Head: id, Blocker: new(runner.TaskBlocker), Unclaimed: true},
		"Began Only Project Queue Routes TakeGuesses Until Watch": RunRequest{TakeGuesses: true, Until: "draft", Routes: map[string]string{"writer": "gpu"}},
	} {
		data, err := json.Marshal(message)
		if err != nil {
			t.Fatal(err)
		}
		var fields map[string]json.RawMessage
		if err := json.Unmarshal(data, &fields); err != nil {
			t.Fatal(err)
		}
		if actual := strings.Join(slices.Sorted(maps.Keys(fields)), " "); actual != expected {
			t.Errorf("keys of %T = %q, expected %q", message, actual, expected)
		}
	}
}
