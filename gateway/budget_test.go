package gateway_test

import (
	"errors"
	"strings"
	"testing"
	"time"

	"spiral/events"
	"spiral/events/config"
	"spiral/events/state"
	"spiral/gateway"
	"spiral/gateway/actions"
	. "spiral/gateway/gatewaytest"
	"spiral/gateway/rules"
)

const memberName = "member"

// openWithMember opens a project of the given format, whose roster also has a member.
func openWithMember(t *testing.T, format string) *gateway.Gateway {
	project := New(t, map[string]string{events.SettingsFile: strings.Replace(CouncilFiles()[events.SettingsFile], "format = 3", "format = "+format, 1)})
	g := project.Open()
	member, err := project.Keys.GenerateSigner(memberName, config.Member)
	Must(t, err)
	line, err := member.FormatLine()
	Must(t, err)
	roster, err := g.ReadFile(events.RosterFile)
	Must(t, err)
	_, err = appendEvent(t, g, gateway.Draft{
		Actor: events.Actor{Name: Owner}, Payload: new(events.Reconfiguration), Writes: []gateway.Write{{Path: events.RosterFile, Text: string(roster) + line}},
	})
	Must(t, err)
	return g
}

func newClaim(machine string, usd events.USD, expired events.ID) *events.Claim {
	return &events.Claim{Machine: events.NewKey(machine), ExpiresAt: time.Unix(0, 0).UTC(), USD: usd, ExpiredClaim: expired}
}

func TestOnlyFormat3ReservesCapsForOwners(t *testing.T) {
	for _, format := range []string{"2", "3"} {
		g := openWithMember(t, format)
		ask, err := appendEvent(t, g, gateway.Draft{Actor: events.Actor{Name: "editor"}, Payload: &events.Ask{
			Kind: events.OverBudget, Scope: events.ProjectScope, Topic: events.NewKey("cap"), Question: "?", Changes: "The cap.", Options: []string{"9"}, Guess: "9",
		}})
		Must(t, err)
		Must(t, appendAs(t, g, memberName, &events.Funding{Timeline: "fork/trial", USD: events.Dollar}))
		Must(t, appendAs(t, g, memberName, &events.Funding{Timeline: "fork/trial"}))
		claimErr := appendAs(t, g, "editor", newClaim("first", 6*events.Dollar, events.ID{}))
		_, answerErr := appendEvent(t, g, gateway.Draft{Actor: events.Actor{Name: memberName}, Cause: ask, Payload: &events.Answer{Text: "100000"}})
		if format == "2" {
			Must(t, errors.Join(claimErr, answerErr))
			checkUsage(t, g, 0)
			continue
		}
		checkViolation(t, "a claim above the cap", claimErr, rules.Runner)
		checkViolation(t, "a member's answer", answerErr, rules.Budget)
		checkUsage(t, g, events.Dollar)
	}
}

func correctCost(t *testing.T, g *gateway.Gateway, chargedEvent events.ID, usd events.USD) {
	t.Helper()
	_, err := (&actions.Person{Gateway: g, Name: Owner}).CorrectCost(t.Context(), chargedEvent, events.Correction{Cost: events.Cost{USD: usd}})
	Must(t, err)
}

func checkUsage(t *testing.T, g *gateway.Gateway, expected events.USD) {
	t.Helper()
	if total := g.State().SumAccounts(); g.State().GetProjectUsage().USD != expected || total.Spent.USD+total.ReservedCost.USD != expected {
		t.Errorf("the cap counts $%s and the ledger has %+v, expected $%s", g.State().GetProjectUsage().USD, total, expected)
	}
}

func TestACorrectedCallInFlightStillSettles(t *testing.T) {
	for basis, expected := range map[events.CostBasis]events.USD{events.Reported: 7 * cent, events.Estimated: 2 * cent, events.Unknown: 2 * cent} {
		g := New(t, nil).Open()
		reservation := reserveCall(t, g, events.Cost{USD: 40 * cent}, false)
		correctCost(t, g, reservation, 2*cent)
		checkUsage(t, g, 2*cent)
		Must(t, settleCall(t, g, reservation, events.Cost{USD: 7 * cent}, basis))
		checkUsage(t, g, expected)
		correctCost(t, g, reservation, cent)
		checkUsage(t, g, cent)
	}
}

// forfeitClaim makes machine "second" expire a $1 claim of machine "first", and returns the ID of the expiring event.
func forfeitClaim(t *testing.T, g *gateway.Gateway) events.ID {
	Must(t, appendAs(t, g, "editor", newClaim("first", events.Dollar, events.ID{})))
	Must(t, appendAs(t, g, "editor", newClaim("second", 0, g.State().Head().ID)))
	checkUsage(t, g, events.Dollar)
	return g.State().Head().ID
}

func TestOwnerCorrectsForfeitedAllowance(t *testing.T) {
	g := New(t, nil).Open()
	correctCost(t, g, forfeitClaim(t, g), 3*cent)
	checkUsage(t, g, 3*cent)
	Must(t, appendAs(t, g, "editor", &events.Release{Machine: events.NewKey("first")}))
	checkUsage(t, g, 0)
}

func TestForkCannotReclaimParentSpending(t *testing.T) {
	g := New(t, nil).Open()
	forfeitClaim(t, g)
	reservation := reserveCall(t, g, events.Cost{USD: 40 * cent}, false)
	head, _ := g.State().GetEvent(reservation)
	_, err := (&actions.Person{Gateway: g, Name: Owner}).CreateFork(t.Context(), "fork/trial", "", head, state.Usage{})
	Must(t, err)
	Must(t, g.WithTimeline(t.Context(), "fork/trial", func(fork *gateway.Gateway) error {
		Must(t, appendAs(t, fork, "editor", &events.Release{Machine: events.NewKey("first")}))
		_, err := appendEvent(t, fork, gateway.Draft{Actor: events.Actor{Name: Owner}, Cause: reservation, Payload: new(events.Correction)})
		checkViolation(t, "a correction of main's call", err, rules.Budget)
		Must(t, settleCall(t, fork, reservation, events.Cost{}, events.Reported))
		checkUsage(t, fork, 0)
		return nil
	}))
}
