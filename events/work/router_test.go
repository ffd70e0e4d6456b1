package work

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"spiral/events"
	"spiral/events/routing"
)

// simulator returns a random result for each step, in place of models and a repository.
type simulator struct {
	*rand.Rand
	item        Item
	commitCount byte
	// lastPassedCommit is the commit that last passed the checks.
	lastPassedCommit events.Hash
	// alwaysSucceeds makes the models always edit, always pass the checks, and never write a test.
	alwaysSucceeds bool
}

func (sim *simulator) nextCommit() events.Hash {
	sim.commitCount++
	return events.Hash{sim.commitCount, 1}
}

func (sim *simulator) drawSuccess() bool { return sim.alwaysSucceeds || sim.IntN(5) > 0 }

func (sim *simulator) drawUnknowns() []string {
	if sim.drawSuccess() {
		return []string{}
	}
	return []string{"is it reachable?"}
}

func (sim *simulator) drawRouting() events.Routing {
	files, risk := []routing.ChangedFile{{Path: "a.go"}, {Path: "ci/run"}, {Path: "a_test.go"}}[:1+sim.IntN(3)], sim.Float64()
	if sim.alwaysSucceeds {
		files, risk = files[:1], 0.3
	}
	return events.Routing{Decision: new(routing.Policy).SelectRoute(routing.Risk{Score: risk}), Measure: routing.Change{Files: files}}
}

func (sim *simulator) simulateStep(step routing.Step) events.Report {
	stepRef := events.StepRef{Step: step}
	evidence := &events.Evidence{StepRef: stepRef, Commit: sim.item.Head(), Passed: sim.drawSuccess(), Unknowns: sim.drawUnknowns(), Kind: map[routing.Step]events.EvidenceKind{
		routing.Verify: events.Checks, routing.Prove: events.RegressionProof, routing.Design: events.DesignNote, routing.Research: events.Findings,
		routing.Supervise: events.Supervision, routing.Implement: events.Unchanged, routing.Test: events.Unchanged,
	}[step]}
	switch {
	case step == routing.Triage:
		return &events.Triage{StepRef: stepRef, Base: sim.nextCommit(), Routing: sim.drawRouting()}
	case step == routing.Merge && !sim.drawSuccess():
		return &events.CodeChange{StepRef: stepRef, Base: sim.nextCommit(), Head: sim.nextCommit()}
	case step == routing.Merge:
		return &events.Landing{StepRef: stepRef, Commit: sim.item.Head()}
	case step.IsEdit() && sim.drawSuccess():
		return &events.CodeChange{StepRef: stepRef, Base: sim.item.Base, Head: sim.nextCommit(), PatchID: fmt.Sprint(sim.IntN(6)), Routing: new(sim.drawRouting()), Unknowns: sim.drawUnknowns()}
	case step.IsReview():
		result := map[bool]events.VerdictResult{true: events.Pass, false: events.Fail}[sim.drawSuccess()]
		return &events.Verdict{StepRef: stepRef, Verdict: result, Confidence: new(0.45 + sim.Float64()/2), Unknowns: sim.drawUnknowns()}
	case step == routing.Verify && evidence.Passed:
		sim.lastPassedCommit = evidence.Commit
	}
	return evidence
}

func TestRouterTerminatesAndMergesOnlyVerifiedCommits(t *testing.T) {
	const maxModelSteps = 50
	routes, limits := routing.DefaultRoutes(), &Limits{FixCycles: 3, MinConfidence: 0.5, SpikeUSD: events.Dollar}
	countByFinalState := map[State]int{}
	for seed := range uint64(5000) {
		sim := &simulator{Rand: rand.New(rand.NewPCG(seed, 7)), item: Item{IsAdmitted: true}, alwaysSucceeds: seed%50 == 0}
		for modelStepCount := 0; ; {
			item := &sim.item
			if item.Next = RouteItem(item, routes, limits); item.Next.State == Escalated || item.Next.State == Landed {
				countByFinalState[item.Next.State]++
				break
			}
			step := item.Next.Steps[sim.IntN(len(item.Next.Steps))]
			if !step.IsDeterministic() {
				modelStepCount++
			}
			lacksPassingReview := func(step routing.Step) bool {
				return step.IsReview() && (item.FindVerdict(step) == nil || item.FindVerdict(step).Verdict.Verdict != events.Pass)
			}
			switch {
			case modelStepCount > maxModelSteps || item.FixCycles > limits.FixCycles:
				t.Fatalf("seed %d: %d steps and %d fix cycles", seed, modelStepCount, item.FixCycles)
			case (step == routing.Merge || step.IsReview()) && sim.lastPassedCommit != item.Head():
				t.Fatalf("seed %d: %s of a commit that has not passed", seed, step)
			case step == routing.Merge && slices.ContainsFunc(item.Routing.Route, lacksPassingReview):
				t.Fatalf("seed %d: a merge without every review of %v", seed, item.Routing.Route)
			}
			item.ApplyReport(new(events.Entry), sim.simulateStep(step))
		}
	}
	if countByFinalState[Landed] < 500 || countByFinalState[Escalated] < 500 {
		t.Errorf("too few items reached each final state: %v", countByFinalState)
	}
}

func TestAcceptWaivesOnlyTheEscalatedRequirement(t *testing.T) {
	routes := routing.Routes{{Name: "all", Steps: []routing.Step{routing.Implement, routing.Review, routing.Test, routing.Merge}}}
	limits := &Limits{MinConfidence: 1, SpikeUSD: events.Dollar, Hold: []string{"a.go"}}
	sim := &simulator{Rand: rand.New(rand.NewPCG(1, 1)), item: Item{IsAdmitted: true}, alwaysSucceeds: true}
	var escalatedRequirements []Requirement
	for item := &sim.item; item.EndState == "" && len(escalatedRequirements) < 9; {
		if item.Next = RouteItem(item, routes, limits); item.Next.State == Escalated {
			escalatedRequirements = append(escalatedRequirements, item.Next.WaivableRequirement)
			item.ApplyAnswer(events.Accept, 0)
		} else {
			item.ApplyReport(new(events.Entry), sim.simulateStep(item.Next.Steps[0]))
		}
	}
	if !slices.Equal(escalatedRequirements, []Requirement{Tested, Reviewed, NotHeld}) {
		t.Errorf("a change with no test, a low-confidence review and a held path escalated for %q", escalatedRequirements)
	}
}
