//go:build linux

package crash_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"spiral/store/objects"
)

// scenario is a command to inject faults into, with the user's recovery steps and the checks that must pass afterwards.
type scenario struct {
	name    string
	prepare func(project)
	command []string
	// expectedOperation is the prefix of a file operation that proves that command takes the code path under test.
	expectedOperation string
	recover           func(p project, hasSucceeded bool)
	check             func(p project, log []event, hasSucceeded bool)
}

func newNewsroom(t *testing.T) project {
	p := newProject(t, filepath.Join(t.TempDir(), "paper"), "--template", findExample(t, "newsroom"))
	p.runSpiral("run", "--take-guesses")
	p.runGit("repack", "-adq")
	return p
}

func buildNoteArgs(text string) []string { return []string{"note", "drafts/ferry.md", text, "--json"} }

func addSecondNote(p project, _ bool) { p.runSpiral(buildNoteArgs("Second note.")...) }

func checkNotes(p project, log []event, hasSucceeded bool) {
	if count := countEventsWithText(log, "First note."); count > 1 || hasSucceeded && count == 0 || countEventsWithText(log, "Second note.") != 1 {
		p.Errorf("expected the first note at most once (got %d), and the second note exactly once", count)
	}
}

func (p project) expectOnce(log []event, texts ...string) {
	for _, text := range texts {
		if count := countEventsWithText(log, text); count != 1 {
			p.Errorf("%q occurs %d times in the log, expected once", text, count)
		}
	}
}

var scenarios = []scenario{
	{
		name: "append", prepare: func(project) {}, command: buildNoteArgs("First note."), expectedOperation: "rename .git/refs/spiral/main",
		recover: addSecondNote, check: checkNotes,
	},
	{
		name: "repack", command: buildNoteArgs("First note."), expectedOperation: "rename .git/objects/tmp_spiral_merge",
		prepare: func(p project) {
			for i := range objects.PacksPerMerge - 2 {
				p.runSpiral(buildNoteArgs(fmt.Sprint("Filler ", i))...)
			}
		},
		recover: addSecondNote, check: checkNotes,
	},
	{
		name: "commit", command: []string{"commit", "-m", "An edit."}, expectedOperation: "create .git/index.lock",
		prepare: func(p project) { p.writeFile("pitches/ferry.md", "The ferry is late.\n") },
		recover: func(p project, _ bool) { p.runSpiral("commit", "-m", "An edit.") },
		check: func(p project, log []event, _ bool) {
			if p.expectOnce(log, "An edit."); p.runGit("show", "HEAD:pitches/ferry.md") != "The ferry is late." {
				p.Error("the edit is missing from HEAD")
			}
		},
	},
	{
		name: "sync", prepare: divergeFromRemote, command: []string{"sync"}, expectedOperation: "create pitches/gulls.md",
		recover: func(p project, _ bool) { p.runSpiral("sync") },
		check: func(p project, log []event, _ bool) {
			p.expectOnce(log, "Remote edit.", "Local note.")
			if p.runGit("-C", "../server.git", "rev-parse", "main") != p.runGit("rev-parse", "refs/spiral/main") {
				p.Error("the remote is not at the log's head")
			}
		},
	},
	{
		name: "fork", prepare: func(project) {}, command: []string{"fork", "wide", "--allowance", "1"}, expectedOperation: "rename .git/refs/spiral/fork/wide",
		recover: addSecondNote,
		check: func(p project, log []event, hasSucceeded bool) {
			fundingCount, forkExists := countEventsWithText(log, "fork/wide"), strings.Contains(p.runSpiral("fork", "--json"), "fork/wide")
			if fundingCount > 1 || forkExists != (fundingCount == 1) || hasSucceeded && !forkExists {
				p.Fatalf("inconsistent fork: %d funding events on main, exists = %v", fundingCount, forkExists)
			}
			if !forkExists {
				p.runSpiral("fork", "wide", "--allowance", "1")
			}
			p.runSpiral("verify", "--timeline", "wide")
		},
	},
}

// divergeFromRemote pushes an edit from a second clone, and adds an unpushed note to p.
func divergeFromRemote(p project) {
	p.runGit("init", "-q", "--bare", "../server.git")
	p.runSpiral("publish", "../server.git")
	otherClone := project{p.T, p.TempDir(), p.home}
	p.runGit("clone", "-q", "-b", "main", filepath.Join(p.dir, "../server.git"), otherClone.dir)
	otherClone.writeFile("pitches/gulls.md", "The gulls are back.\n")
	otherClone.writeFile("pitches/seals.md", "The seals have left.\n")
	otherClone.runSpiral("commit", "-m", "Remote edit.")
	otherClone.runSpiral("sync")
	p.runSpiral(buildNoteArgs("Local note.")...)
	// The relative URL gives each copy of the project its own copy of the remote.
	p.runGit("remote", "set-url", "origin", "../server.git")
}
