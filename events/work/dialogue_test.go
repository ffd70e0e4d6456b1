package work

import (
	"testing"

	"spiral/events"
	"spiral/events/routing"
)

// driver applies reports to an item, and checks the step that the router assigns before each.
type driver struct {
	*testing.T
	item   Item
	limits Limits
}

// newDriver returns a driver whose item has been triaged with the given risk. It allows no fix cycle.
func newDriver(t *testing.T, risk float64) *driver {
	item := Item{IsAdmitted: true, Base: events.Hash{1}}
	item.Routing.Score = risk
	return &driver{T: t, item: item, limits: Limits{SpikeUSD: events.Dollar}}
}

func (d *driver) requireStep(expected routing.Step) {
	d.Helper()
	if d.item.Next = RouteItem(&d.item, routing.DefaultRoutes(), &d.limits); !d.item.Next.HasStep(expected) {
		d.Fatalf("decision = %+v, expected the step %s", d.item.Next, expected)
	}
}

func (d *driver) applyReport(step routing.Step, report events.Report) {
	d.Helper()
	d.requireStep(step)
	report.ReportedStep().Step = step
	d.item.ApplyReport(new(events.Entry), report)
}

func (d *driver) answerQuestion(text string) {
	d.Helper()
	d.requireStep(routing.Escalate)
	d.item.ApplyAnswer(text, 1)
}

func (d *driver) reportChange(risk float64, unknowns ...string) {
	d.Helper()
	head := events.Hash{2, byte(d.item.Change.Version)}
	d.applyReport(routing.Implement, &events.CodeChange{Base: d.item.Base, Head: head, PatchID: head.String(), Routing: &events.Routing{Score: risk}, Unknowns: unknowns})
}

func (d *driver) reportDesign(acceptsDraft bool) {
	d.Helper()
	d.applyReport(routing.Design, &events.Evidence{Kind: events.DesignNote, Passed: acceptsDraft})
}

func TestQuestionsUseNoFixCycleAndAreBounded(t *testing.T) {
	d := newDriver(t, 0)
	for _, text := range [MaxQuestions]string{"In euros.", Proceed, events.Retry} {
		if !d.item.CanAsk(routing.Implement) {
			t.Fatalf("implement cannot ask after %d questions", d.item.QuestionCount)
		}
		d.applyReport(routing.Implement, &events.Evidence{Kind: events.ReporterQuestion, Summary: "Which currency?"})
		d.answerQuestion(text)
	}
	d.reportChange(0)
	d.requireStep(routing.Verify)
	if item := &d.item; item.CanAsk(routing.Implement) || item.FixCycles+len(item.Comments) > 0 || item.Replies[0].Text != "In euros." || item.Replies[2].Text != Proceed {
		t.Errorf("item = %+v, expected three replies, no fix cycle and no further question", item)
	}
}

func TestDesignWaitsForApprovalAndIsRevised(t *testing.T) {
	d := newDriver(t, 0.9)
	d.limits.ApproveDesign = true
	d.reportDesign(true)
	d.answerQuestion("Keep the old column.")
	d.reportDesign(true)
	d.answerQuestion(events.Accept)
	if item := &d.item; len(item.Notes) != 1 || len(item.Replies) != 1 || len(item.Change.WaivedRequirements) > 0 {
		t.Errorf("item = %+v, expected one design, one reply and no waiver", item)
	}
	d.reportChange(0.9)
	d.requireStep(routing.Verify)
}

func TestDesignAcceptsOrSendsBackARiskyDraft(t *testing.T) {
	for _, acceptsDraft := range []bool{true, false} {
		d := newDriver(t, 0)
		d.reportChange(0.9)
		if d.reportDesign(acceptsDraft); !acceptsDraft {
			d.reportChange(0.9)
		}
		d.requireStep(routing.Verify)
	}
}

func TestOnlyADoubtfulPassIsResearched(t *testing.T) {
	for _, test := range []struct {
		isFormat2  bool
		result     events.VerdictResult
		confidence float64
		expected   routing.Step
	}{{false, events.Pass, 0.9, routing.Merge}, {false, events.Pass, 0.6, routing.Research}, {false, events.Fail, 0.6, routing.Implement}, {true, events.Pass, 0.9, routing.Research}} {
		d := newDriver(t, 0)
		d.limits.FixCycles = 1
		d.reportChange(0, "Is it used elsewhere?")
		d.item.IsFormat2 = test.isFormat2
		d.applyReport(routing.Verify, &events.Evidence{Kind: events.Checks, Commit: d.item.Head(), Passed: true})
		d.applyReport(routing.Review, &events.Verdict{Verdict: test.result, Confidence: &test.confidence, Unknowns: []string{"Is it fast?"}})
		d.requireStep(test.expected)
	}
}
