package prompt_test

import (
	"testing"

	"spiral/events"
	"spiral/harness/prompt"
)

// Changing a prompt prevents the reuse of recorded answers. Update expectedHash only if the change justifies repeating those
// calls.
func TestArtifactPromptsAreUnchanged(t *testing.T) {
	const expectedHash = "a1fdc6046728a56f4d1bf3e0ff1d657e"
	var texts []string
	for bits := range 1 << 8 {
		isSet := func(index int) bool { return bits>>index&1 == 1 }
		job := prompt.Job{Duty: prompt.NewArtifactDuty(), HasEntries: isSet(0), HasScripts: isSet(1), HasNativeTools: isSet(2)}
		texts = append(texts, job.BuildInstructions(), job.BuildSchema(), job.DeclareTools())
		for _, role := range []events.Role{events.Generator, events.Critic, events.Resolver} {
			assignment := prompt.Assignment{
				Role: role, IssuesRulings: isSet(0), IsReviewOnly: isSet(1), RoutesNotes: isSet(2), MayFlag: isSet(3), MayAsk: isSet(4),
				HasTreatments: isSet(5), HasHistory: isSet(6), PresentsTreatments: isSet(7), Offers: prompt.OfferPolicy(bits % 3),
			}
			for _, part := range assignment.ListDutyParts() {
				texts = append(texts, part.Text)
			}
		}
	}
	if actualHash := events.NewKey(texts...).String(); actualHash != expectedHash {
		t.Errorf("the prompts have the hash %s, expected %s", actualHash, expectedHash)
	}
}
