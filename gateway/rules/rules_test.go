package rules_test

import (
	"errors"
	"strings"
	"testing"

	"spiral/events"
	"spiral/events/config"
	"spiral/events/fault"
	. "spiral/events/state/statetest"
	"spiral/gateway/rules"
)

const noViolation rules.Name = ""

// checkDraft returns the violation of draft as the next event of log, signed with signer's key, or nil if it is valid.
func checkDraft(t *testing.T, log *Log, draft Draft, signer string) *rules.Violation {
	t.Helper()
	entry, files := log.BuildEntry(draft)
	step, err := rules.CheckCandidate(log.State, &rules.Candidate{Entry: *entry, Key: log.DerivePublicKey(signer), Files: files})
	violation, isViolation := errors.AsType[*rules.Violation](err)
	if err != nil && !isViolation {
		t.Fatal(err)
	}
	if err == nil && (step.ByPerson != (signer == "owner" || signer == "member") || (step.Council != nil) != (draft.Type() == events.ConfigChanged)) {
		t.Errorf("unexpected step %+v", step)
	}
	return violation
}

// verdictTest is a sequence of events, of which all but the last must be accepted.
type verdictTest struct {
	expected rules.Name
	drafts   []Draft
}

func expectVerdict(expected rules.Name, drafts ...Draft) verdictTest {
	return verdictTest{expected, drafts}
}

// newWrittenLog returns a log in which the writer has written the story as "First.".
func newWrittenLog(t *testing.T) *Log {
	log := New(t)
	log.Append(log.NewRevision("writer", Story, "First."))
	return log
}

func runVerdictTests(t *testing.T, tests map[string]verdictTest) {
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			log := newWrittenLog(t)
			for i, draft := range test.drafts {
				expected, actual := noViolation, noViolation
				if i == len(test.drafts)-1 {
					expected = test.expected
				}
				violation := checkDraft(t, log, draft, draft.Actor.Name)
				if violation != nil {
					actual = violation.Rule
				}
				if actual != expected {
					t.Fatalf("event %d, %s: violation = %v, expected rule %q", i, draft.Type(), violation, expected)
				}
				if violation == nil {
					log.Append(draft)
				}
			}
		})
	}
}

// assignID gives draft an ID, so that later drafts can refer to it.
func assignID(draft Draft) Draft {
	draft.ID = events.NewID()
	return draft
}

func newReplacement(actor, oldText, newText string) Draft {
	draft := NewDraft(actor, &events.Revision{ReplacedVersions: []events.Lock{{Path: Story, Blob: HashText(oldText)}}})
	draft.TextByPath = map[string]string{Story: newText}
	return draft
}

func TestSignerIsIdentifiedByItsKey(t *testing.T) {
	log := newWrittenLog(t)
	for signer, isValid := range map[string]bool{"writer": true, "checker": false, "owner": false, "unknown": false} {
		violation := checkDraft(t, log, newReplacement("writer", "First.", "Second."), signer)
		if (violation == nil) != isValid || !isValid && (violation.Rule != rules.Signer || !violation.FindRemedy().Has(fault.JoinToSign)) {
			t.Errorf("the writer's event with the key of %s: violation = %v", signer, violation)
		}
	}
}

func TestArtifactRules(t *testing.T) {
	edit := newReplacement("member", "First.", "Edited.")
	proposal := assignID(NewDraft("writer", &events.Proposal{Task: WriteTask, PendingFiles: []events.PendingFile{{Path: Story, Old: HashText("Edited."), New: HashText("Proposed.")}}}))
	ask := assignID(NewDraft("editor", &events.Ask{
		Kind: events.Consent, Proposal: proposal.ID, Question: "Apply it?", Changes: "The story.", Options: []string{events.Accept, events.Keep}, Guess: events.Keep, Blocking: true, Topic: events.NewKey("consent"),
	}))
	applyProposal := func(text string) Draft {
		draft := newReplacement("writer", "Edited.", text)
		draft.Payload.(*events.Revision).Consent = ask.ID
		return draft
	}
	acceptAnswer, keepAnswer := NewDraft("member", &events.Answer{Text: events.Accept}), NewDraft("member", &events.Answer{Text: events.Keep})
	freeze, thaw := NewDraft("member", &events.LockChange{Action: events.Freeze}), NewDraft("member", &events.LockChange{Action: events.Thaw})
	newRevert := func(text string) Draft {
		draft := NewDraft("member", &events.LockChange{Action: events.Revert})
		draft.TextByPath = map[string]string{Story: text}
		return draft
	}
	revision := newReplacement("writer", "First.", "Second.")
	runVerdictTests(t, map[string]verdictTest{
		"own artifact":             expectVerdict(noViolation, revision),
		"another department's":     expectVerdict(rules.OwnedPaths, newReplacement("checker", "First.", "Second.")),
		"stale version":            expectVerdict(rules.Replaces, revision, newReplacement("writer", "First.", "Third.")),
		"person's text":            expectVerdict(rules.Protected, edit, newReplacement("writer", "Edited.", "Second.")),
		"accepted proposal":        expectVerdict(noViolation, edit, proposal, ask, acceptAnswer, applyProposal("Proposed.")),
		"text other than proposed": expectVerdict(rules.Protected, edit, proposal, ask, acceptAnswer, applyProposal("Other.")),
		"declined proposal":        expectVerdict(rules.Protected, edit, proposal, ask, keepAnswer, applyProposal("Proposed.")),
		"guessed consent":          expectVerdict(rules.Protected, edit, proposal, ask, NewDraft("editor", &events.Guess{Text: events.Keep}), applyProposal("Proposed.")),
		"frozen":                   expectVerdict(rules.Protected, freeze, revision),
		"thawed":                   expectVerdict(noViolation, freeze, thaw, revision),
		"revert":                   expectVerdict(noViolation, revision, newRevert("First.")),
		"revert to another text":   expectVerdict(rules.Replaces, revision, newRevert("Other.")),
	})
}

func TestDebateRules(t *testing.T) {
	flag, question := assignID(NewFlag("checker")), assignID(NewQuestion())
	upholdRuling := NewDraft("editor", &events.Ruling{Decision: events.Uphold, Reason: "It is wrong."}).WithCause(flag.ID)
	newResolution := func(actor string) Draft { return NewDraft(actor, &events.Resolution{Flag: flag.ID, Reason: "Fixed."}) }
	answer, guess := NewDraft("member", &events.Answer{Text: "yes"}).WithCause(question.ID), NewDraft("editor", &events.Guess{Text: "no"})
	runVerdictTests(t, map[string]verdictTest{
		"resolution by the assignee": expectVerdict(noViolation, flag, upholdRuling, newResolution("writer")),
		"resolution before a ruling": expectVerdict(rules.Debate, flag, newResolution("writer")),
		"second resolution":          expectVerdict(rules.Debate, flag, newResolution("checker"), newResolution("checker")),
		"second ruling":              expectVerdict(rules.Debate, flag, upholdRuling, upholdRuling),
		"duplicate open ASK":         expectVerdict(rules.Unique, question, NewQuestion()),
		"ASK after its answer":       expectVerdict(noViolation, question, answer, NewQuestion()),
		"answer after a guess":       expectVerdict(noViolation, question, guess, answer),
		"second answer":              expectVerdict(rules.Debate, question, answer, answer),
	})
}

func TestBudgetRules(t *testing.T) {
	reservation := assignID(NewReservation(4 * events.Dollar))
	settlement := NewSettlement(reservation.ID, events.Dollar, events.Settlement{})
	foreignSettlement := settlement
	foreignSettlement.Actor.Name = "checker"
	raiseCap := func(actor, amount string) Draft { return NewDraft(actor, &events.Answer{Text: amount}) }
	runVerdictTests(t, map[string]verdictTest{
		"reservation up to the cap":       expectVerdict(noViolation, reservation, NewReservation(events.Dollar)),
		"reservation above the cap":       expectVerdict(rules.Budget, reservation, NewReservation(events.Dollar+1)),
		"reservation after a settlement":  expectVerdict(noViolation, reservation, settlement, NewReservation(4*events.Dollar)),
		"second settlement":               expectVerdict(rules.Budget, reservation, settlement, settlement),
		"another department's settlement": expectVerdict(rules.Budget, reservation, foreignSettlement),
		"cap raised by an owner":          expectVerdict(noViolation, NewBudgetAsk(), raiseCap("owner", "20"), NewReservation(10*events.Dollar)),
		"cap raised by a member":          expectVerdict(rules.Budget, NewBudgetAsk(), raiseCap("member", "20")),
		"cap raised by a guess":           expectVerdict(rules.Budget, NewBudgetAsk(), NewDraft("editor", &events.Guess{Text: "20"})),
		"unchanged cap":                   expectVerdict(rules.Budget, NewBudgetAsk(), raiseCap("owner", "10")),
	})
}

func TestGateAndConfigurationRules(t *testing.T) {
	log := newWrittenLog(t)
	writeWake, checkWake, closeGate := log.NewWake(WriteTask), log.NewWake(CheckTask), NewDraft("editor", &events.GateClosing{})
	reconfigure := func(actor, oldText, replacement string) Draft {
		return NewReconfiguration(actor, strings.Replace(Settings, oldText, replacement, 1))
	}
	runVerdictTests(t, map[string]verdictTest{
		"converged gate":           expectVerdict(noViolation, writeWake, checkWake, closeGate),
		"gate with a due task":     expectVerdict(rules.Gates, writeWake, closeGate),
		"gate with an open ASK":    expectVerdict(rules.Gates, writeWake, checkWake, NewQuestion(), closeGate),
		"gate closed twice":        expectVerdict(rules.Gates, writeWake, checkWake, closeGate, closeGate),
		"renamed future gate":      expectVerdict(noViolation, reconfigure("owner", `"print"`, `"publish"`)),
		"renamed open gate":        expectVerdict(rules.Config, reconfigure("owner", `"draft"`, `"write"`)),
		"lowered format":           expectVerdict(rules.Config, reconfigure("owner", "format = 3", "format = 2")),
		"member's reconfiguration": expectVerdict(rules.Emits, reconfigure("member", "usd = 10", "usd = 99")),
	})
}

func TestCheckChangeIsStricterForDepartments(t *testing.T) {
	writer := New(t).Council().FindDepartment("writer")
	for _, test := range []struct {
		path               string
		mode               events.Mode
		department, person rules.Name
	}{
		{"drafts/a.md", events.RegularFile, noViolation, noViolation},
		{"checks/a.md", events.RegularFile, rules.OwnedPaths, noViolation},
		{"drafts/run.sh", events.ExecutableFile, rules.SafePaths, noViolation},
		{"drafts/AGENTS.md", events.RegularFile, rules.SafePaths, noViolation},
		{"drafts/.hidden", events.RegularFile, rules.SafePaths, noViolation},
		{"drafts/link", 0o120000, rules.SafePaths, rules.SafePaths},
		{"drafts/.git/config", events.RegularFile, rules.SafePaths, rules.SafePaths},
		{"drafts/nul.txt", events.RegularFile, rules.SafePaths, rules.SafePaths},
		{"drafts/" + strings.Repeat("a", 255), events.RegularFile, noViolation, noViolation},
		{"drafts/" + strings.Repeat("a", 256), events.RegularFile, rules.SafePaths, rules.SafePaths},
	} {
		for department, expected := range map[*config.Department]rules.Name{writer: test.department, nil: test.person} {
			violation := rules.CheckChange(department, events.Change{Path: test.path, NewMode: test.mode})
			if (violation == nil) != (expected == noViolation) || violation != nil && violation.Rule != expected {
				t.Errorf("%.40s, by a person = %t: violation = %v, expected rule %q", test.path, department == nil, violation, expected)
			}
		}
	}
}
