package reinit_test

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"spiral/events"
	"spiral/events/config"
	"spiral/events/fault"
	"spiral/events/query"
	"spiral/events/state"
	. "spiral/gateway/gatewaytest"
	"spiral/gateway/reinit"
	"spiral/gateway/remote"
	"spiral/store"
	"spiral/store/disk"
	"spiral/store/media/mediatest"
)

const (
	password     = "swordfish-blue"
	leakingText  = "The ferry.\n\nIt sails at night.\n\nThe password is " + password + ".\n"
	redactedText = "The ferry.\n\nIt sails at night.\n\nThe password is (withheld: text).\n"
)

var passwordRemoval = reinit.Removal{Texts: []string{password}}

// newTeamWithPassword returns a remote whose Story contains password, and two clones of that remote.
func newTeamWithPassword(t *testing.T) (server *Project, owner, member *Clone) {
	server, owner = NewTeam(t)
	owner.CommitFile(Story, leakingText)
	return server, owner, owner.AddPerson("bob", config.Member)
}

// replaceLog builds a new log that omits the data in removal, pushes it, and moves the owner's clone to it.
func replaceLog(t *testing.T, owner *Clone, removal reinit.Removal) reinit.Preview {
	t.Helper()
	remotePlan, err := reinit.PlanRemote(t.Context(), owner.Remote)
	Must(t, err)
	plan, err := reinit.NewPlan(t.Context(), owner.Gateway, removal)
	Must(t, err)
	head, err := plan.BuildLog(t.Context(), Owner, nil)
	Must(t, err)
	Must(t, remotePlan.ReplaceLog(t.Context(), head.Commit))
	_, err = moveClone(t, owner, plan.Previous.Head, head, removal)
	Must(t, err)
	return plan.Preview
}

// followNewLog moves c to the new log that replaced c's log on the remote.
func followNewLog(t *testing.T, c *Clone, removal reinit.Removal) (*reinit.MoveResult, error) {
	t.Helper()
	c.Reopen()
	head, base, err := reinit.FindNewLog(t.Context(), c.Remote, events.Hash{})
	Must(t, err)
	return moveClone(t, c, base, head, removal)
}

func moveClone(t *testing.T, c *Clone, base events.Hash, head state.Head, removal reinit.Removal) (*reinit.MoveResult, error) {
	t.Helper()
	moveResult, err := reinit.MoveToNewLog(t.Context(), c.Gateway, base, head, removal)
	if err != nil {
		return nil, err
	}
	c.Close()
	Must(t, moveResult.DiscardCaches(c.OpenRepo(disk.Disk{})))
	c.Reopen()
	Must(t, moveResult.FinishMove(t.Context(), c.Gateway))
	c.UpdateCheckout()
	return moveResult, nil
}

func pushEdits(c *Clone) {
	c.CommitEdits()
	c.MustSync()
}

// requireOnlyNote fails the test unless the log of clone has exactly one note, with the expected text.
func requireOnlyNote(t *testing.T, clone *Project, expected string) {
	t.Helper()
	g := clone.Open()
	if notes := slices.Collect(g.State().ListOpenFlags()); len(notes) != 1 || notes[0].Body.Reason != expected {
		t.Errorf("got the notes %+v, expected only %q", notes, expected)
	}
	_, err := query.Timeline{State: g.State(), Log: g}.BuildCallSheet()
	Must(t, err)
}

func TestNewLogKeepsTheStateAndStopsOtherClonesFromPushing(t *testing.T) {
	server, owner, member := newTeamWithPassword(t)
	askID, oldHead := owner.OpenAsk(), owner.Head()
	preview := replaceLog(t, owner, passwordRemoval)
	if preview.Previous.Head != oldHead || !slices.Equal(preview.RedactedFiles, []string{Story}) {
		t.Errorf("got %+v, expected the previous head %s and only %s redacted", preview, oldHead, Story)
	}
	member.AddNote(Story, "Shorter.")
	_, err := member.Remote.SyncEvents(t.Context(), true)
	RequireFault(t, err, fault.Refused, fault.FollowReinit)
	if replacedErr, ok := errors.AsType[*remote.ReplacedError](err); !ok || replacedErr.Owner != Owner {
		t.Errorf("got error %v, expected a ReplacedError that names the owner", err)
	}

	freshClone := server.CloneBranch(store.Main).OpenClone()
	freshClone.VerifyRepo()
	freshClone.RequireInNoObject(password)
	freshClone.RequireFile(Story, redactedText)
	if ask, _ := freshClone.Gateway.State().GetAsk(askID); !ask.IsOpen() || !freshClone.Gateway.State().GetLock(Story).ByPerson {
		t.Errorf("got %+v and %+v, expected an open ASK and a person's version", ask, freshClone.Gateway.State().GetLock(Story))
	}
}

func TestPlanRejectsARemovalThatMatchesNothing(t *testing.T) {
	c := NewClone(t, nil)
	for _, removal := range []reinit.Removal{passwordRemoval, {Paths: []string{"pitches/missing.md"}}} {
		_, err := reinit.NewPlan(t.Context(), c.Gateway, removal)
		RequireFault(t, err, fault.Failed)
	}
}

func TestNewLogOmitsACommittedImage(t *testing.T) {
	for _, path := range []string{"pitches/look", "pitches/look/ref.png", "files/pitches/look/ref.png"} {
		t.Run(path, func(t *testing.T) {
			server, owner := NewTeam(t)
			owner.WriteFile("pitches/look/ref.png", string(mediatest.SamplePNG(1)))
			owner.WriteFile("pitches/lookout/kept.png", string(mediatest.SamplePNG(2)))
			pushEdits(owner)
			if droppedAssets := replaceLog(t, owner, reinit.Removal{Paths: []string{path}}).DroppedAssets; !slices.Equal(droppedAssets, []string{"files/pitches/look/ref.png"}) {
				t.Errorf("dropped the assets %q, expected only ref.png", droppedAssets)
			}
			// Commit another edit, which must not store the work tree's copy of ref.png again.
			owner.WriteFile("pitches/seals.md", "Seals.\n")
			pushEdits(owner)
			freshClone := server.CloneBranch(store.Main)
			freshClone.RequireInNoObject("pitches/look/ref.png")
			if !freshClone.Open().State().GetNamedAsset("files/pitches/lookout/kept.png").IsUsable() {
				t.Error("the new log lacks kept.png")
			}
		})
	}
}

func TestNewLogRedactsTextInAUTF16File(t *testing.T) {
	server, owner := NewTeam(t)
	content, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String("The password is " + password + ".\r\n")
	Must(t, err)
	owner.CommitFile("pitches/keys.md", content)
	replaceLog(t, owner, passwordRemoval)
	if text := server.RunGit("show", "main:pitches/keys.md"); text != "The password is (withheld: text)." {
		t.Errorf("the new log has %q, expected the redacted text", text)
	}
}

func TestFollowRedactsUnpushedWork(t *testing.T) {
	for name, isBehind := range map[string]bool{"up to date": false, "behind": true} {
		t.Run(name, func(t *testing.T) {
			server, owner, member := newTeamWithPassword(t)
			member.AddNote(Story, "Cut "+password+" please")
			member.CommitFile(Story, leakingText+"It is late.\n")
			member.WriteFile("pitches/copy.md", "Untracked, with "+strings.ToUpper(password)+".\n")
			owner.WriteFile("pitches/harbour.md", "Unrecorded, with "+password+".\n")
			expected := redactedText + "It is late.\n"
			if isBehind {
				owner.CommitFile(Story, strings.Replace(leakingText, "The ferry.", "The old ferry.", 1))
				expected = strings.Replace(expected, "The ferry.", "The old ferry.", 1)
			}
			replaceLog(t, owner, passwordRemoval)
			pushEdits(owner)

			moveResult, err := followNewLog(t, member, reinit.Removal{})
			if Must(t, err); moveResult.ReappendedCount != 1 || !slices.Contains(moveResult.RedactedItems, Story) || !slices.Contains(moveResult.RedactedItems, "pitches/copy.md") {
				t.Errorf("got %+v, expected one repeated action and both files redacted", moveResult)
			}
			member.RequireFile(Story, expected)
			pushEdits(member)
			freshClone := server.CloneBranch(store.Main)
			freshClone.RequireInNoObject(password)
			freshClone.RequireFile("pitches/copy.md", "Untracked, with (withheld: text).\n")
			requireOnlyNote(t, freshClone, "Cut (withheld: text) please")
		})
	}
}

func TestFollowRedactsRenamedFilesAndWithholdsRemovedOnes(t *testing.T) {
	const annFile, cyFile = "drafts/harbour/ann.md", "drafts/harbour/cy.md"
	server, owner, member := newTeamWithPassword(t)
	owner.WriteFile(annFile, "Ann is paid 40,000.\n")
	owner.WriteFile(cyFile, "Cy is paid 50,000.\n")
	pushEdits(owner)
	member.MustSync()
	member.AddNote(annFile, "Too generous.")
	member.AddNote(Story, "Remember: Cy is paid 50,000.")
	member.RunGit("mv", Story, "pitches/boat.md")
	member.RunGit("mv", annFile, "pitches/ann.md")
	member.WriteFile(cyFile, "Cy is paid 60,000.\n")
	member.CommitEdits()
	replaceLog(t, owner, reinit.Removal{Texts: []string{password}, Paths: []string{annFile, cyFile}})

	moveResult, err := followNewLog(t, member, reinit.Removal{})
	if Must(t, err); !slices.Equal(moveResult.WithheldPaths, []string{cyFile, "pitches/ann.md"}) {
		t.Errorf("withheld %q, expected the edited and the renamed file", moveResult.WithheldPaths)
	}
	member.RequireFile("pitches/boat.md", redactedText)
	pushEdits(member)
	server.CloneBranch(store.Main).RequireInNoObject(password, "is paid", "generous")
}

func TestFollowRedactsAdditionalText(t *testing.T) {
	server, owner, member := newTeamWithPassword(t)
	member.AddNote(Story, "Cut marlin-green please")
	replaceLog(t, owner, passwordRemoval)
	_, err := followNewLog(t, member, reinit.Removal{Texts: []string{"marlin-green"}})
	Must(t, err)
	member.MustSync()
	freshClone := server.CloneBranch(store.Main)
	freshClone.RequireInNoObject("marlin-green")
	requireOnlyNote(t, freshClone, "Cut (withheld: text) please")
}

func TestFollowRefusesAnUnresolvedReset(t *testing.T) {
	server, owner, member := newTeamWithPassword(t)
	member.AddNote(Story, "A private remark.")
	member.RunGit("reset", "--quiet", "--hard", "HEAD~1")
	replaceLog(t, owner, reinit.Removal{})
	_, err := followNewLog(t, member, reinit.Removal{})
	RequireFault(t, err, fault.Refused, fault.RestoreOrDrop)
	member.RunGit("reset", "--quiet", "--hard", "origin/main")
	_, err = followNewLog(t, member, reinit.Removal{})
	RequireFault(t, err, fault.Refused, fault.ResetAndDrop)

	member.RunGit("reset", "--quiet", "--keep", fault.FindRemedy(err).Steps[0].Arguments[0])
	member.Reopen()
	_, err = member.Gateway.DropReset(t.Context(), member.Person.Name)
	Must(t, err)
	_, err = followNewLog(t, member, reinit.Removal{})
	Must(t, err)
	member.MustSync()
	server.CloneBranch(store.Main).RequireInNoObject("private remark")
}

func TestFollowAcceptsAResetToTheNewLog(t *testing.T) {
	server, owner, member := newTeamWithPassword(t)
	member.AddNote(Story, "Mention gulls.")
	replaceLog(t, owner, reinit.Removal{})
	member.RunGit("fetch", "--quiet")
	member.RunGit("reset", "--quiet", "--hard", "origin/main")
	moveResult, err := followNewLog(t, member, reinit.Removal{})
	if Must(t, err); moveResult.ReappendedCount != 1 {
		t.Errorf("repeated %d actions, expected 1", moveResult.ReappendedCount)
	}
	member.MustSync()
	requireOnlyNote(t, server.CloneBranch(store.Main), "Mention gulls.")
}
