package items

import (
	"testing"

	"spiral/events"
	"spiral/events/routing"
	"spiral/harness/prompt"
)

// Changing a prompt prevents the reuse of recorded answers. Update expectedHash only if the change justifies repeating those
// calls.
func TestStepPromptsAreUnchanged(t *testing.T) {
	const expectedHash = "ae9ee3cf216f4c1abd3762d7b322024c"
	var texts []string
	for _, name := range []routing.Step{routing.Implement, routing.Test, routing.Design, routing.Research, routing.Supervise, routing.Review} {
		for bits := range 1 << 2 {
			job := prompt.Job{Duty: selectDuty(name, false), HasScripts: bits&1 != 0, HasNativeTools: bits&2 != 0}
			texts = append(texts, job.BuildInstructions(), job.BuildSchema(), job.DeclareTools())
		}
	}
	if actualHash := events.NewKey(texts...).String(); actualHash != expectedHash {
		t.Errorf("the prompts have the hash %s, expected %s", actualHash, expectedHash)
	}
}
