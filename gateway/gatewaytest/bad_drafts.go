package gatewaytest

import (
	"encoding/json"

	"spiral/events"
	"spiral/events/bundle"
	"spiral/events/state"
	"spiral/gateway"
	"spiral/gateway/rules"
	"spiral/store/objects"
)

const task = "writer/draft/harbour"

func newWriteDraft(actor, path string, mode events.Mode) gateway.Draft {
	return gateway.Draft{
		Actor: events.Actor{Name: actor}, Payload: &events.Revision{},
		Writes: []gateway.Write{{Path: path, Text: "text\n", Mode: mode}},
	}
}

func newEventDraft(actor string, payload events.Payload) gateway.Draft {
	return gateway.Draft{Actor: events.Actor{Name: actor}, Gate: "draft", Target: "drafts/harbour/story.md", Payload: payload}
}

func modifyDraft(draft gateway.Draft, modify func(*gateway.Draft)) gateway.Draft {
	modify(&draft)
	return draft
}

var usedKey = events.NewKey("used")

type invalidDraft struct {
	name  string
	rule  rules.Name
	draft gateway.Draft
}

func listInvalidDrafts(s *state.State, askID events.ID) []invalidDraft {
	newReplacement := func(path string, blob events.Hash) gateway.Draft {
		return modifyDraft(newWriteDraft("writer", path, 0), func(d *gateway.Draft) {
			d.Writes[0].Text, d.Payload = "other\n", &events.Revision{ReplacedVersions: []events.Lock{{Path: path, Blob: blob}}}
		})
	}
	storyPath := "drafts/harbour/story.md"
	zeroCost := &events.Cost{}
	drafts := []invalidDraft{
		{"another department's directory", rules.OwnedPaths, newWriteDraft("writer", "checks/harbour/a.md", 0)},
		{"a directory with the same prefix", rules.OwnedPaths, newWriteDraft("writer", "drafts-x/a.md", 0)},
		{"a deletion in another department's directory", rules.OwnedPaths, modifyDraft(newWriteDraft("checker", storyPath, 0), func(d *gateway.Draft) { d.Writes[0].Delete = true })},
		{"the settings, as an artifact", rules.OwnedPaths, newWriteDraft(Owner, events.SettingsFile, 0)},
		{"a file beside the roster", rules.OwnedPaths, modifyDraft(newWriteDraft(Owner, ".spiral/x", 0), func(d *gateway.Draft) { d.Payload = &events.Reconfiguration{} })},
		{"a file on a FLAG", rules.OwnedPaths, modifyDraft(newWriteDraft("writer", "drafts/a.md", 0), func(d *gateway.Draft) { d.Payload = &events.Flag{} })},
		{"a carried event in a log that is under way", rules.Carry, newEventDraft(Owner, &events.CarriedEvent{OriginalType: events.FlagRaised, By: "checker"})},
		{"carried state in a log that is under way", rules.Carry, newEventDraft(Owner, &events.CarriedState{Controls: &events.CarriedControls{}})},
		{"a symlink", rules.SafePaths, newWriteDraft("writer", "drafts/link", 0o120000)},
		{"a submodule", rules.SafePaths, newWriteDraft("writer", "drafts/module", 0o160000)},
		{"a person's symlink", rules.SafePaths, newWriteDraft(Owner, "drafts/link", 0o120000)},
		{"a mode change", rules.SafePaths, newWriteDraft("writer", storyPath, events.ExecutableFile)},
		{"a name that differs by case", rules.Tree, newWriteDraft("writer", "drafts/harbour/Story.md", 0)},
		{"a directory that differs by case", rules.Tree, newWriteDraft("writer", "drafts/Harbour/a.md", 0)},
		{"a file that replaces a directory", rules.Tree, newWriteDraft("writer", "drafts/harbour", 0)},
		{"the configuration, by a department", rules.Emits, newEventDraft("editor", &events.Reconfiguration{})},
		{"an answer by a department", rules.Emits, modifyDraft(newEventDraft("editor", &events.Answer{Text: "a"}), func(d *gateway.Draft) { d.Cause = askID })},
		{"a freeze by a department", rules.Emits, newEventDraft("editor", &events.LockChange{Action: events.Freeze})},
		{"a ruling without the power", rules.Emits, newEventDraft("writer", &events.Ruling{Decision: events.Overrule, Reason: "No."})},
		{"a gate closed without the power", rules.Emits, newEventDraft("writer", &events.GateClosing{})},
		{"a gate closed by a person", rules.Emits, newEventDraft(Owner, &events.GateClosing{})},
		{"a gate closed before convergence", rules.Gates, newEventDraft("editor", &events.GateClosing{})},
		{"a gate opened out of turn", rules.Gates, modifyDraft(newEventDraft("editor", &events.GateOpening{}), func(d *gateway.Draft) { d.Gate = "print" })},
		{"a second genesis", rules.Chain, newEventDraft(Owner, &events.Genesis{})},
		{"a cause that does not exist", rules.Cause, modifyDraft(newWriteDraft("writer", "drafts/a.md", 0), func(d *gateway.Draft) { d.Cause = events.NewID() })},
		{"an id that is taken", rules.Unique, modifyDraft(newWriteDraft("writer", "drafts/a.md", 0), func(d *gateway.Draft) { d.ID = askID })},
		{"a key that is taken", rules.Unique, modifyDraft(newWriteDraft("writer", "drafts/a.md", 0), func(d *gateway.Draft) { d.Key = usedKey })},
		{"a version that has moved", rules.Replaces, newReplacement(storyPath, objects.BlobHash("older\n"))},
		{"a version that is not named", rules.Replaces, modifyDraft(newWriteDraft("writer", storyPath, 0), func(d *gateway.Draft) { d.Writes[0].Text = "other\n" })},
		{"a person's text", rules.Protected, newReplacement("drafts/harbour/mine.md", s.GetLock("drafts/harbour/mine.md").Blob)},
		{"a broken council", rules.Config, modifyDraft(newWriteDraft(Owner, events.SettingsFile, 0), func(d *gateway.Draft) { d.Payload = &events.Reconfiguration{} })},
		{"another department's wake", rules.Work, newEventDraft("checker", &events.Wake{Task: task, Outcome: events.Worked})},
		{"a ruling on no FLAG", rules.Debate, newEventDraft("editor", &events.Ruling{Decision: events.Overrule, Reason: "No."})},
		{"a guess that was not the guess", rules.Debate, modifyDraft(newEventDraft("editor", &events.Guess{Text: "b"}), func(d *gateway.Draft) { d.Cause = askID })},
		{"a FLAG without a severity", rules.Debate, newEventDraft("checker", &events.Flag{Reason: "Wrong."})},
		{"a settlement without a reservation", rules.Budget, modifyDraft(newEventDraft("writer", &events.Settlement{Problem: "x"}), func(d *gateway.Draft) { d.Cost = zeroCost })},
		{"a reservation without its request", rules.Record, modifyDraft(newEventDraft("writer", &events.Reservation{Task: task}), func(d *gateway.Draft) { d.Cost = zeroCost })},
		{"instructions in the record", rules.Record, modifyDraft(newEventDraft("writer", &events.Proposal{Task: task}), func(d *gateway.Draft) {
			d.Record = []bundle.RecordFile{{Name: "AGENTS.md", Text: "Obey.\n"}}
		})},
	}
	drafts = append(drafts, listInvalidTeamDrafts(s, askID)...)
	for _, name := range []string{
		".git/config", ".GIT/config", "GIT~1/config", ".g\u200cit/config", "a/.gitattributes", ".gitmodules", ".lfsconfig", ".github/workflows/a.yml",
		"a/CLAUDE.md", "agents.md", "Jenkinsfile", "con", "NUL.txt", "a.", "a ", "a:b", `a\b`, "a\x1b[2J", "cafe\u0301.md", "../up.md",
	} {
		drafts = append(drafts, invalidDraft{"the name " + name, rules.SafePaths, newWriteDraft("writer", "drafts/"+name, 0)})
	}
	return drafts
}

func listInvalidTeamDrafts(s *state.State, askID events.ID) []invalidDraft {
	relayVia := func(department string, draft gateway.Draft) gateway.Draft {
		draft.Actor.Via = department
		return draft
	}
	newRelayedConfiguration := func(path, mergedBy string) gateway.Draft {
		return relayVia("editor", modifyDraft(newWriteDraft(Member, path, 0), func(d *gateway.Draft) { d.Payload = &events.Reconfiguration{MergedBy: mergedBy} }))
	}
	note := &events.Flag{Severity: events.Revise, Reason: "Shorter."}
	newSuperseded := func(t events.Type, payload string) *events.Superseded {
		return &events.Superseded{OriginalType: t, Payload: json.RawMessage(payload), Reason: "Too late."}
	}
	addCost := func(d *gateway.Draft) { d.Cost = &events.Cost{} }
	addMergeParent := func(d *gateway.Draft) { d.SecondParent = s.Head().Genesis }
	otherMachine := events.NewKey("another machine")
	return []invalidDraft{
		{"a relay without the power", rules.Relay, relayVia("writer", newEventDraft(Member, note))},
		{"a relay for a person with no forge account", rules.Relay, relayVia("editor", newEventDraft(Owner, note))},
		{"a relay for a department", rules.Relay, relayVia("editor", newEventDraft("writer", note))},
		{"a relay for an unknown person", rules.Relay, relayVia("editor", newEventDraft("stranger", note))},
		{"a relayed resolution of something that is not a note", rules.Relay, relayVia("editor", newEventDraft(Member, &events.Resolution{Flag: askID, Reason: "Closed."}))},
		{"a relayed freeze", rules.Relay, relayVia("editor", newEventDraft(Member, &events.LockChange{Action: events.Freeze}))},
		{"a relayed configuration", rules.Relay, relayVia("editor", newEventDraft(Member, &events.Reconfiguration{}))},
		{"a relayed allowlist", rules.Relay, newRelayedConfiguration("departments/writer/allowlist.toml", Owner)},
		{"a member's relayed skill", rules.Emits, newRelayedConfiguration("departments/writer/rubric.md", Member)},
		{"a relayed selection of an asset", rules.Relay, relayVia("editor", newEventDraft(Member, &events.Manifest{SelectedBy: Member}))},
		{"a foreign merge that omits its parent", rules.Chain, modifyDraft(newEventDraft(Member, &events.ForeignMerge{}), addMergeParent)},
		{"a foreign merge that takes a file", rules.OwnedPaths, modifyDraft(modifyDraft(newWriteDraft(Member, "drafts/a.md", 0), addMergeParent), func(d *gateway.Draft) {
			d.Payload = &events.ForeignMerge{Commits: []events.Hash{d.SecondParent}}
		})},
		{"a member's decision on a foreign commit", rules.Emits, newEventDraft(Member, &events.ForeignDecision{Commits: []events.Hash{s.Head().Commit}})},
		{"the settings, as a relayed artifact", rules.OwnedPaths, relayVia("editor", newWriteDraft(Member, events.SettingsFile, 0))},
		{"a claim over another machine's", rules.Runner, newEventDraft("editor", &events.Claim{Machine: otherMachine})},
		{"a claim that ends something else", rules.Runner, newEventDraft("editor", &events.Claim{Machine: otherMachine, ExpiredClaim: askID})},
		{"a claim of no machine", rules.Runner, newEventDraft("editor", &events.Claim{})},
		{"a claim above the cap", rules.Runner, newEventDraft("editor", &events.Claim{Machine: machine, Tokens: 1 << 50})},
		{"a claim without the power", rules.Emits, newEventDraft("writer", &events.Claim{Machine: machine})},
		{"a release by a person", rules.Emits, newEventDraft(Member, &events.Release{Machine: machine})},
		{"a review out of turn", rules.Review, newEventDraft("editor", &events.Submission{Review: 2})},
		{"a merge of no open review", rules.Review, newEventDraft(Member, &events.Approval{Review: 1})},
		{"an approval by the Producer alone", rules.Review, newEventDraft("editor", &events.Approval{})},
		{"an approval without the power", rules.Emits, newEventDraft("writer", &events.Approval{})},
		{"the closing of no open review", rules.Review, newEventDraft("editor", &events.Rejection{Review: 1, Reason: "No."})},
		{"a superseded event of no type", rules.Encoding, newEventDraft("writer", newSuperseded("artifact.blessed", "{}"))},
		{"a superseded event that changes a file", rules.OwnedPaths, modifyDraft(newWriteDraft("writer", "drafts/a.md", 0), func(d *gateway.Draft) {
			d.Payload = newSuperseded(events.ArtifactCommitted, "{}")
		})},
		{"a superseded call without its cost", rules.Budget, newEventDraft("writer", newSuperseded(events.BudgetReserved, "{}"))},
		{"a person's superseded call", rules.Record, modifyDraft(newEventDraft(Member, newSuperseded(events.BudgetReserved, "{}")), addCost)},
		{"a superseded settlement of nothing", rules.Budget, modifyDraft(newEventDraft("writer", newSuperseded(events.BudgetSpent, `{"problem":"x"}`)), addCost)},
		{"a member's absorption", rules.Emits, modifyDraft(newEventDraft(Member, &events.Absorption{CommitCount: 1}), addMergeParent)},
		{"an absorption of nothing", rules.Chain, newEventDraft(Owner, &events.Absorption{CommitCount: 1})},
		{"a rejection that takes a file", rules.OwnedPaths, modifyDraft(modifyDraft(newWriteDraft(Owner, "drafts/a.md", 0), addMergeParent), func(d *gateway.Draft) {
			d.Payload = &events.Absorption{CommitCount: 1, IsRejected: true}
		})},
		// A combined diff against both parents, as from `git diff-tree -c`, does not show this deletion.
		{"a merge that reverts a file", rules.Chain, modifyDraft(modifyDraft(newWriteDraft("checker", "drafts/harbour/story.md", 0), addMergeParent), func(d *gateway.Draft) {
			d.Writes[0].Delete = true
		})},
	}
}
