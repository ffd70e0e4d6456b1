package work

import (
	"testing"

	"spiral/events"
	"spiral/events/routing"
)

// gatedItem is an item on a route without reviews.
type gatedItem struct{ Item }

func (i *gatedItem) applyAndRoute(report events.Report) Decision {
	if report != nil {
		i.ApplyReport(new(events.Entry), report)
	}
	i.Next = RouteItem(&i.Item, routing.Routes{{Name: "only", Steps: []routing.Step{routing.Implement, routing.Test, routing.Merge}}}, &Limits{FixCycles: 3, SpikeUSD: events.Dollar})
	return i.Next
}

func newGatedItem(isRefactor bool, files ...routing.ChangedFile) *gatedItem {
	item := &gatedItem{Item{IsAdmitted: true, Base: events.Hash{1}}}
	item.applyAndRoute(&events.CodeChange{Step: routing.Implement, Base: item.Base, Head: events.Hash{2}, IsRefactor: isRefactor, Routing: &events.Routing{Measure: routing.Change{Files: files}}})
	return item
}

func (i *gatedItem) applyChecks(checks events.Evidence) Decision {
	checks.Step, checks.Kind, checks.Commit = routing.Verify, events.Checks, i.Head()
	return i.applyAndRoute(&checks)
}

func TestHeldChangeMergesOnlyWithTheAcceptedHolds(t *testing.T) {
	item := newGatedItem(false, routing.ChangedFile{Path: "README.md"})
	rebaseAndVerify := func(commit byte, holds ...string) Decision {
		item.applyAndRoute(&events.CodeChange{Step: routing.Merge, Base: events.Hash{commit}, Head: events.Hash{commit, 1}})
		return item.applyChecks(events.Evidence{Holds: holds})
	}
	if decision := item.applyChecks(events.Evidence{Holds: []string{"TestA is missing"}}); decision.WaivableRequirement != TestsKept {
		t.Fatalf("decision = %+v, expected an escalation about the existing tests", decision)
	}
	if item.ApplyAnswer(events.Accept, 0); item.applyAndRoute(nil).State != Landing || rebaseAndVerify(3, "TestA is missing").State != Landing {
		t.Errorf("decision = %+v after the acceptance, expected a merge", item.Next)
	}
	if decision := rebaseAndVerify(4, "TestB is missing"); decision.WaivableRequirement != TestsKept {
		t.Errorf("decision = %+v after a rebase with another hold, expected an escalation", decision)
	}
}

func TestTestStepIsSkippedWhereNoNewTestIsPossibleOrNeeded(t *testing.T) {
	sourceFile, testFile := routing.ChangedFile{Path: "a.go", Before: "a.go"}, routing.ChangedFile{Path: "a_test.go", Before: "a_test.go"}
	for name, test := range map[string]struct {
		item         *gatedItem
		fixedTests   []string
		expectedStep routing.Step
	}{
		"behavior change":            {newGatedItem(false, sourceFile), nil, routing.Test},
		"fix of a failing test":      {newGatedItem(false, sourceFile), []string{"TestA"}, routing.Merge},
		"refactor":                   {newGatedItem(true, sourceFile), nil, routing.Merge},
		"refactor that edits a test": {newGatedItem(true, sourceFile, testFile), nil, routing.Prove},
	} {
		if decision := test.item.applyChecks(events.Evidence{Passed: true, Tests: events.TestResults{Fixed: test.fixedTests}}); !decision.HasStep(test.expectedStep) {
			t.Errorf("%s: decision = %+v, expected %s", name, decision, test.expectedStep)
		}
	}
}
