package actions_test

import (
	"testing"

	"spiral/events"
	"spiral/events/config"
	"spiral/events/fault"
	"spiral/events/plan"
	"spiral/events/state"
	"spiral/gateway"
	"spiral/gateway/actions"
	. "spiral/gateway/gatewaytest"
	"spiral/store/disk"
)

const forkName = "fork/trial"

// newIdleClone returns a project in which no edit of a pitch makes a task due, so that its forks can be promoted without a run.
func newIdleClone(t *testing.T) *Clone {
	return New(t, map[string]string{
		"departments/writer/subscriptions.toml": "[[task]]\nname = 'draft'\npaths = ['briefs/{story}.md']\ntarget = 'drafts/{story}/'",
	}).OpenClone()
}

// createFork forks main as person at the event with the given id, and returns a Person with the same name on the fork.
func createFork(t *testing.T, c *Clone, person *actions.Person, id events.ID, allowance state.Usage) *actions.Person {
	t.Helper()
	base, _ := c.Gateway.State().GetEvent(id)
	_, err := person.CreateFork(t.Context(), forkName, "", base, allowance)
	Must(t, err)
	g, err := gateway.Open(t.Context(), c.OpenRepo(disk.Disk{}), c.Keys, forkName)
	Must(t, err)
	t.Cleanup(func() { Must(t, g.Close()) })
	return &actions.Person{Gateway: g, Name: person.Name}
}

func editPitch(t *testing.T, person *actions.Person, text string) {
	t.Helper()
	_, err := person.EditArtifact(t.Context(), events.Lock{Path: pitchPath, Blob: person.Gateway.State().GetLock(pitchPath).Blob}, text, "")
	Must(t, err)
}

func TestForkAllowanceIsDebitedOnMainUntilTheForkIsClosed(t *testing.T) {
	c := newIdleClone(t)
	head, _ := c.Gateway.State().GetEvent(c.Gateway.State().Head().ID)
	_, err := c.Person.CreateFork(t.Context(), "fork/Not Valid", "", head, state.Usage{})
	RequireFault(t, err, fault.Usage)
	_, err = c.Person.CreateFork(t.Context(), forkName, "", head, state.Usage{USD: 1_000_000 * events.Dollar})
	RequireFault(t, err, fault.Refused)

	fork := createFork(t, c, c.Person, c.Gateway.State().Head().ID, state.Usage{USD: events.Dollar}).Gateway
	if usedUSD := c.Gateway.State().GetProjectUsage().USD; usedUSD != events.Dollar {
		t.Errorf("main has used $%s, expected the allowance of $1", usedUSD)
	}
	Must(t, actions.RequireFunding(c.Gateway.State(), fork.State()))

	isRefunded, err := c.Person.CloseFork(t.Context(), fork)
	if Must(t, err); !isRefunded || c.Gateway.State().GetProjectUsage().USD != 0 {
		t.Errorf("refunded is %t and main has used $%s, expected a full refund", isRefunded, c.Gateway.State().GetProjectUsage().USD)
	}
	RequireFault(t, actions.RequireFunding(c.Gateway.State(), fork.State()), fault.Refused, fault.ForkTimeline)
}

func TestPromotionResolvesAConflictOnlyWithAPreferredSide(t *testing.T) {
	for side, expected := range map[plan.Side]string{plan.MainSide: "On main.\n", plan.ForkSide: "On the fork.\n"} {
		t.Run(string(side), func(t *testing.T) {
			c := newIdleClone(t)
			forkPerson := createFork(t, c, c.Person, c.Gateway.State().Head().ID, state.Usage{})
			editPitch(t, forkPerson, "On the fork.\n")
			editPitch(t, c.Person, "On main.\n")
			previousHead := c.Head()
			_, err := c.Person.PromoteFork(t.Context(), forkPerson.Gateway, plan.Preference{})
			RequireFault(t, err, fault.Refused, fault.ChooseSide)
			requireHead(t, c, previousHead)

			_, err = c.Person.PromoteFork(t.Context(), forkPerson.Gateway, plan.Preference{Default: side})
			Must(t, err)
			c.UpdateCheckout()
			c.RequireFile(pitchPath, expected)
			if secondResult, err := c.Person.PromoteFork(t.Context(), forkPerson.Gateway, plan.Preference{Default: side}); secondResult.Event != nil || err != nil {
				t.Errorf("a second promotion returned %v, %v; expected no event", secondResult.Event, err)
			}
			c.VerifyRepo()
		})
	}
}

func TestForkWithDueTasksIsNotPromoted(t *testing.T) {
	c := NewClone(t, nil)
	forkPerson := createFork(t, c, c.Person, c.Gateway.State().Head().ID, state.Usage{})
	_, err := c.Person.PromoteFork(t.Context(), forkPerson.Gateway, plan.Preference{})
	RequireFault(t, err, fault.Refused, fault.FinishFork)
}

func TestPromotionRefusesARosterChangeByAFormerOwner(t *testing.T) {
	c := newIdleClone(t)
	formerOwner := addPerson(t, c, "bob", config.Owner)
	beforeDemotion := c.Gateway.State().Head().ID
	_, err := c.Person.AddKey(t.Context(), config.Signer{Name: "bob", Role: config.Member})
	Must(t, err)
	forkPerson := createFork(t, c, formerOwner, beforeDemotion, state.Usage{})
	_, err = formerOwner.PromoteFork(t.Context(), forkPerson.Gateway, plan.Preference{})
	RequireFault(t, err, fault.Refused)

	_, err = forkPerson.AddKey(t.Context(), config.Signer{Name: "eve", Login: "eve"})
	Must(t, err)
	_, err = c.Person.PromoteFork(t.Context(), forkPerson.Gateway, plan.Preference{Default: plan.ForkSide})
	RequireFault(t, err, fault.Refused)

	_, err = (&actions.Person{Gateway: forkPerson.Gateway, Name: Owner}).RevokeSigner(t.Context(), "eve")
	Must(t, err)
	_, err = c.Person.PromoteFork(t.Context(), forkPerson.Gateway, plan.Preference{})
	if Must(t, err); findSigner(c, "eve") != nil || findSigner(c, "bob").Role != config.Member {
		t.Errorf("main has the roster %+v, expected bob as a member and no eve", c.Gateway.State().Council().Roster)
	}
}
