package gateway_test

import (
	"cmp"
	"errors"
	"strings"
	"testing"

	"spiral/events"
	"spiral/events/config"
	"spiral/events/state"
	"spiral/gateway"
	. "spiral/gateway/gatewaytest"
	"spiral/gateway/rules"
	"spiral/store"
)

func commitForgery(t *testing.T, p *Project, g *gateway.Gateway, forgery Forgery) {
	p.RunGit("update-ref", store.BranchRef(store.Main), forgery.WriteCommit(t, g).String())
}

func checkViolation(t *testing.T, description string, err error, expected rules.Name) {
	t.Helper()
	if violation, ok := errors.AsType[*rules.Violation](err); !ok || violation.Rule != expected {
		t.Errorf("%s returned %v, expected rule %s", description, err, expected)
	}
}

// checkRefusedByReaders checks that both Verify and Refresh refuse the branch's forged tip.
func checkRefusedByReaders(t *testing.T, g *gateway.Gateway, expected rules.Name) {
	t.Helper()
	previousHead := g.State().Head()
	_, err := gateway.VerifyTimeline(t.Context(), g.Repo, store.Main)
	checkViolation(t, "verify", err, expected)
	Must(t, g.Refresh(t.Context()))
	if g.UnrecordedCommits() == nil || g.State().Head() != previousHead {
		t.Fatal("Refresh accepted the forged commit")
	}
	checkViolation(t, "a reader", g.UnrecordedCommits().Refusal, expected)
}

// The tests of cmd/spiral run the same corpus through the hook and the required check.
func TestAppendAndReadersGiveTheSameVerdict(t *testing.T) {
	corpus := NewCorpus(t)
	p, g := corpus.Project, corpus.Gateway
	for _, invalidCommit := range corpus.InvalidCommits {
		t.Run(invalidCommit.Name, func(t *testing.T) {
			if invalidCommit.IsAppendable {
				checkRefusedByAppend(t, g, &invalidCommit)
			}
			commitForgery(t, p, g, invalidCommit.Forgery)
			checkRefusedByReaders(t, g, invalidCommit.Rule)
		})
	}

	commitForgery(t, p, g, corpus.ValidCommit)
	Must(t, g.Refresh(t.Context()))
	if g.UnrecordedCommits() != nil || !g.State().GetLock("drafts/new.md").Exists() {
		t.Errorf("the valid commit was not accepted: %+v", g.UnrecordedCommits())
	}
}

func checkRefusedByAppend(t *testing.T, g *gateway.Gateway, invalidCommit *InvalidCommit) {
	previousHead := g.State().Head()
	err := g.Append(t.Context(), func(tx *gateway.Tx) error {
		draft := invalidCommit.Draft
		draft.Cause = cmp.Or(draft.Cause, previousHead.ID)
		_, err := tx.Add(draft)
		return err
	})
	checkViolation(t, "append", err, invalidCommit.Rule)
	checkOnlyDenialAppended(t, g, previousHead, invalidCommit)
}

func checkOnlyDenialAppended(t *testing.T, g *gateway.Gateway, previousHead state.Head, invalidCommit *InvalidCommit) {
	head := g.State().Head()
	if invalidCommit.Actor.Via != "" || g.State().Council().FindDepartment(invalidCommit.Actor.Name) == nil {
		if head != previousHead {
			t.Error("a person's refused event appended something")
		}
		return
	}
	entry, parent, err := g.ReadEntry(head.Commit)
	Must(t, err)
	denial, _ := entry.Payload.(*events.Denial)
	if denial == nil || denial.Rule != string(invalidCommit.Rule) || parent != previousHead.Commit || head.Tree != previousHead.Tree {
		t.Errorf("the log gained %+v, expected only a denial by rule %s", entry.Payload, invalidCommit.Rule)
	}
}

func TestParentRosterAuthorizesCommit(t *testing.T) {
	p := New(t, nil)
	g := p.Open()
	member, err := p.Keys.GenerateSigner("member", config.Member)
	Must(t, err)
	line, err := member.FormatLine()
	Must(t, err)
	roster, err := g.ReadFile(events.RosterFile)
	Must(t, err)
	setRoster := func(actor, text string) gateway.Draft {
		return gateway.Draft{
			Cause: g.State().Head().ID, Actor: events.Actor{Name: actor}, Payload: &events.Reconfiguration{},
			Writes: []gateway.Write{{Path: events.RosterFile, Text: text}},
		}
	}
	appendDraft := func(draft gateway.Draft) error {
		return g.Append(t.Context(), func(tx *gateway.Tx) error { _, err := tx.Add(draft); return err })
	}
	key, err := p.Keys.LoadKey(&member)
	Must(t, err)

	commitForgery(t, p, g, Forgery{Draft: setRoster("member", string(roster)+strings.Replace(line, "@member", "@owner", 1)), SigningKey: key})
	checkRefusedByReaders(t, g, rules.Signer)
	p.RunGit("update-ref", store.BranchRef(store.Main), g.State().Head().Commit.String())

	Must(t, appendDraft(setRoster(Owner, string(roster)+line)))
	_, err = WriteArtifact(t, g, "member", "pitches/ferry.md", "A ferry.\n")
	Must(t, err)
	checkViolation(t, "a member's change to the roster", appendDraft(setRoster("member", string(roster))), rules.Emits)

	Must(t, appendDraft(setRoster(Owner, string(roster))))
	_, err = WriteArtifact(t, g, "member", "pitches/tram.md", "A tram.\n")
	checkViolation(t, "a removed member", err, rules.Signer)
	p.VerifyRepo()
}
