package project_test

import (
	"slices"
	"strings"
	"testing"

	"spiral/events"
	"spiral/events/fault"
	"spiral/events/plan"
	"spiral/events/query"
	"spiral/events/state"
	"spiral/gateway"
	"spiral/gateway/actions"
	. "spiral/gateway/gatewaytest"
	"spiral/harness/project"
)

func (c *teamClone) tryFork(name, allowance string) error {
	return c.tryAct(func(p *project.Project, person *actions.Person) error {
		_, err := p.Fork(c.t.Context(), person, project.ForkOptions{Name: name, Allowance: allowance})
		return err
	})
}

func (c *teamClone) promoteFork(name string) {
	c.t.Helper()
	c.mustAct(func(p *project.Project, person *actions.Person) error {
		_, err := p.Promote(c.t.Context(), person, name, plan.Preference{})
		return err
	})
}

func TestFundedForkRunsInAnotherCloneAndIsPromotedWithoutNewCalls(t *testing.T) {
	team := newPublishedTeam(t)
	owner := team.owner
	owner.runUntilDone()
	Must(t, owner.tryFork("gulls", "1"))
	owner.mustSync()

	// Create a clone that has main's allowance event but not the fork, which is still unpushed.
	secondClone := team.cloneWithOwnerKeys()
	RequireFault(t, secondClone.tryFork("gulls", "0.5"), fault.Failed)

	owner.selectTimeline("gulls").mustSync()
	secondClone.mustSync()
	secondClone.selectTimeline("gulls").addNote(Story, "Mention gulls.")
	secondClone.selectTimeline("gulls").runUntilDone()
	Must(t, secondClone.withProject(func(p *project.Project) error {
		return p.Gateway.WithTimeline(t.Context(), "fork/gulls", func(fork *gateway.Gateway) error {
			comparison, err := p.Gateway.CompareWith(t.Context(), fork)
			if !slices.ContainsFunc(comparison.Differences, func(d query.Difference) bool { return d.Subject == Story }) {
				t.Errorf("got the differences %+v, expected one in %s", comparison.Differences, Story)
			}
			return err
		})
	}))
	secondClone.promoteFork("gulls")
	secondClone.mustSync()

	callCount := team.model.countCalls()
	if owner.runUntilDone(); team.model.countCalls() != callCount {
		t.Errorf("main made %d calls after the promotion, expected none", team.model.countCalls()-callCount)
	}
	owner.requireSubstrings(Story, "gulls")
	_, err := owner.selectTimeline("gulls").tryRun(project.RunOptions{})
	RequireFault(t, err, fault.Refused, fault.ForkTimeline)
	owner.VerifyRepo()
}

func TestUnpushedPromotionIsSupersededAsAWholeByRemoteEvents(t *testing.T) {
	const skillPath = "departments/writer/SKILL.md"
	team := newPublishedTeam(t)
	owner, member := team.owner, team.addMember()
	hasGuessedAsk := func() (hasAsk bool) {
		owner.inspectState(func(s *state.State) {
			hasAsk = len(slices.Collect(s.ListGuessedAsks()))+len(slices.Collect(s.ListOpenAsks())) > 0
		})
		return hasAsk
	}
	owner.runUntilDone()
	oldSkill, oldStory := owner.ReadFile(skillPath), owner.ReadFile(Story)
	Must(t, owner.tryFork("bylines", "1"))
	owner.RunGit("switch", "--quiet", "fork/bylines")
	owner.mustCommitFile(skillPath, oldSkill+"\nBe brief.\n")
	owner.addNote(Story, "Ask about bylines. Mention gulls.")
	owner.requireOutcome(project.Done, project.RunOptions{TakeGuesses: true})
	owner.RunGit("switch", "--quiet", "main")
	owner.promoteFork("bylines")

	member.mustSync()
	member.addNote(libraryStoryPath, "Mention maps.")
	member.mustSync()
	supersededEvents := owner.mustSync().Report.SupersededEvents
	if !slices.ContainsFunc(supersededEvents, func(e events.Event) bool { return e.Payload.(*events.Superseded).OriginalType == events.ForkPromoted }) {
		t.Errorf("got the superseded events %+v, expected the promotion", supersededEvents)
	}
	if warnings := owner.reporter.ListWarnings(); len(warnings) != 1 || !strings.Contains(warnings[0].Error(), "fork/bylines") {
		t.Errorf("got the warnings %v, expected one that names the fork", warnings)
	}
	owner.RequireFile(skillPath, oldSkill)
	if owner.RequireFile(Story, oldStory); hasGuessedAsk() {
		t.Error("main kept the ASK of the superseded promotion")
	}

	owner.promoteFork("bylines")
	owner.runUntilDone()
	owner.requireSubstrings(Story, "gulls")
	owner.requireSubstrings(libraryStoryPath, "maps")
	if owner.requireSubstrings(skillPath, "Be brief."); !hasGuessedAsk() {
		t.Error("main lacks the fork's ASK after the second promotion")
	}
	team.cloneWithoutKeys().VerifyRepo()
}

func TestUnrelatedForksWithTheSameNameAreNotMerged(t *testing.T) {
	team := newPublishedTeam(t)
	owner, member := team.owner, team.addMember()
	Must(t, owner.tryFork("mine", "0"))
	Must(t, member.tryFork("mine", "0"))
	owner.selectTimeline("mine").mustSync()
	_, err := member.selectTimeline("mine").trySync()
	RequireFault(t, err, fault.Refused, fault.RenameFork)
	Must(t, member.selectTimeline("mine").tryFork("renamed", "0"))
	member.selectTimeline("renamed").mustSync()
}
