package remote_test

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"reflect"
	"sync"
	"testing"

	"spiral/events"
	"spiral/events/config"
	"spiral/events/fault"
	"spiral/events/query"
	"spiral/gateway/actions"
	. "spiral/gateway/gatewaytest"
	"spiral/gateway/remote"
	"spiral/store"
)

func requireRemoteHead(t *testing.T, server *Project, expected events.Hash) {
	t.Helper()
	if head := server.RunGit("rev-parse", store.Main); head != expected.String() {
		t.Fatalf("the remote is at %s, expected %s", head, expected)
	}
}

func TestSyncReappendsLocalEventsAfterTheRemoteEvents(t *testing.T) {
	server, owner := NewTeam(t)
	member := owner.AddPerson("bob", config.Member)
	localNote, remoteNote := member.AddNote(Story, "Longer."), owner.AddNote(Story, "Shorter.")
	owner.MustSync()

	if report := member.MustSync(); !reflect.DeepEqual(report, remote.Report{ReceivedCount: 1, ReappendedCount: 1, PushedCount: 1}) {
		t.Errorf("got %+v, expected one event received, one reappended and one pushed", report)
	}
	if notes := ListEvents[*events.Flag](t, member.Gateway); len(notes) != 2 || notes[0].ID != localNote || notes[1].ID != remoteNote {
		t.Errorf("got the notes %+v, expected %s and then %s", notes, remoteNote, localNote)
	}
	requireRemoteHead(t, server, member.Head())
	member.RequireCleanCheckout()
	member.VerifyRepo()
	if report := member.MustSync(); !reflect.DeepEqual(report, remote.Report{}) {
		t.Errorf("a second sync reported %+v, expected no transfer", report)
	}
}

func TestSyncSupersedesARevisionOfAReplacedVersion(t *testing.T) {
	server, firstClone := NewTeam(t)
	secondClone := firstClone.CloneWithKeys()
	firstClone.WriteAsDepartment(Story, "The first clone's text.\n")
	lateRevision := secondClone.WriteAsDepartment(Story, "The second clone's text.\n")
	firstClone.MustSync()

	if superseded := secondClone.MustSync().SupersededEvents; len(superseded) != 1 || superseded[0].ID != lateRevision {
		t.Errorf("got the superseded events %+v, expected %s", superseded, lateRevision)
	}
	secondClone.RequireFile(Story, "The first clone's text.\n")
	requireRemoteHead(t, server, secondClone.Head())
}

func TestSyncSupersedesAnEventRelayedForARevokedPerson(t *testing.T) {
	server, owner := NewTeam(t)
	owner.AddForgeUser("alice")
	secondOwner := owner.AddPerson("bob", config.Owner)
	_, err := secondOwner.Person.RevokeSigner(t.Context(), "alice")
	Must(t, err)
	secondOwner.MustSync()
	_, err = (&actions.Person{Gateway: owner.Gateway, Name: "alice", Via: "editor"}).AddNote(t.Context(), Story, "", "Mention gulls.")
	Must(t, err)

	if report := owner.MustSync(); len(report.SupersededEvents) != 1 {
		t.Fatalf("got %+v, expected one superseded event", report)
	}
	freshClone := server.CloneBranch(store.Main).OpenClone()
	freshClone.VerifyRepo()
	newestEntry, _, err := freshClone.Gateway.ReadEntry(freshClone.Head())
	Must(t, err)
	if superseded, ok := newestEntry.Payload.(*events.Superseded); !ok || !bytes.Contains(superseded.Payload, []byte("Mention gulls.")) {
		t.Errorf("the remote's newest event is %+v, expected the superseded note", newestEntry.Payload)
	}
}

func TestSyncKeepsEventsWhileTheRemoteIsUnreachable(t *testing.T) {
	server, owner := NewTeam(t)
	owner.AddNote(Story, "Shorter.")
	Must(t, os.Rename(server.Dir, server.Dir+".moved"))
	_, err := owner.Sync()
	RequireFault(t, err, fault.Failed, fault.Sync)
	if _, ok := errors.AsType[*remote.UnreachableError](err); !ok {
		t.Errorf("got error %v, expected an UnreachableError", err)
	}
	if count, err := owner.Remote.CountUnpushed(t.Context()); count != 1 || err != nil {
		t.Errorf("CountUnpushed() = %d, %v; expected 1", count, err)
	}

	Must(t, os.Rename(server.Dir+".moved", server.Dir))
	owner.MustSync()
	requireRemoteHead(t, server, owner.Head())
}

func TestConcurrentWritersInThreeClonesLoseNoEvent(t *testing.T) {
	const writerCount, roundCount = 10, 4
	server, owner := NewTeam(t)
	clones := []*Clone{owner, owner.AddPerson("bob", config.Member), owner.AddPerson("cy", config.Member)}
	clones[2].RunGit("remote", "set-url", store.RemoteName, server.Dir+".missing")

	for round := range roundCount {
		isLastRound := round == roundCount-1
		if isLastRound {
			clones[2].RunGit("remote", "set-url", store.RemoteName, server.Dir)
		}
		var writers sync.WaitGroup
		for index := range writerCount {
			writer, isOffline := clones[index%len(clones)].OpenClone(), index%len(clones) == 2 && !isLastRound
			writers.Go(func() {
				defer writer.Close()
				if _, err := writer.Person.AddNote(t.Context(), Story, "", fmt.Sprint("Note ", round*writerCount+index)); err != nil {
					t.Errorf("AddNote: %v", err)
				}
				if _, err := writer.Sync(); isOffline != (err != nil) {
					t.Errorf("Sync returned %v, and isOffline is %t", err, isOffline)
				}
			})
		}
		writers.Wait()
	}

	freshClone := server.CloneBranch(store.Main).OpenClone()
	freshClone.VerifyRepo()
	countByNoteText := map[string]int{}
	for _, note := range ListEvents[*events.Flag](t, freshClone.Gateway) {
		countByNoteText[note.Payload.(*events.Flag).Reason]++
	}
	for index := range writerCount * roundCount {
		if count := countByNoteText[fmt.Sprint("Note ", index)]; count != 1 {
			t.Errorf("the log has note %d %d times, expected once", index, count)
		}
	}
	if superseded := ListEvents[*events.Superseded](t, freshClone.Gateway); len(superseded) > 0 {
		t.Errorf("%d events were superseded, expected none", len(superseded))
	}
	for _, clone := range clones {
		clone.Reopen()
		clone.MustSync()
		clone.RequireCleanCheckout()
		requireRemoteHead(t, server, clone.Head())
		if actual, expected := readStatus(t, clone), readStatus(t, freshClone); !reflect.DeepEqual(actual, expected) {
			t.Errorf("the clone of %s has the status %+v, expected %+v", clone.Person.Name, actual, expected)
		}
	}
}

func readStatus(t *testing.T, c *Clone) query.Status {
	status, err := query.Timeline{State: c.Gateway.State(), Log: c.Gateway}.GetStatus()
	Must(t, err)
	return status
}
