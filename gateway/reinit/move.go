package reinit

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"spiral/events"
	"spiral/events/fault"
	"spiral/events/state"
	"spiral/gateway"
	"spiral/store"
	"spiral/store/checkout"
)

// replacedRefPrefix is the prefix under which a clone keeps the refs of replaced logs. Spiral never pushes them.
const replacedRefPrefix = "refs/spiral-replaced/"

// MoveResult describes the local work of a clone that the new log lacks.
type MoveResult struct {
	// BackupRefPrefix is the prefix of the refs that keep the old timelines, the old branch and the uncommitted edits.
	BackupRefPrefix string `json:"backup"`
	// EditedPaths lists the files whose edits are in the work tree. ConflictPaths lists those that have conflict markers.
	EditedPaths   []string `json:"edits"`
	ConflictPaths []string `json:"conflicts"`
	// ReappendedCount is the number of unpushed notes, answers and other actions that were appended to the new log.
	// RefusalReasons explains each action that was not appended.
	ReappendedCount int      `json:"repeated"`
	RefusalReasons  []string `json:"refused"`

	// RedactedItems lists the edited files and the actions in which removed text was replaced by a placeholder.
	RedactedItems []string `json:"redacted"`
	// WithheldPaths lists the edited or untracked files kept only in the backup, because they are removed files or their copies.
	WithheldPaths []string `json:"withheld"`
	// Forks lists the forks, which are kept only in the backup, with their edits.
	Forks []string `json:"forks"`

	pendingWork pendingWork
}

// CheckMovable returns an error unless the clone's work tree can move to a new log now.
func CheckMovable(g *gateway.Gateway) error {
	if g.Timeline != store.Main {
		return fault.New(fault.Usage, "a new log can replace only %s, not a fork", store.Main).WithStep(fault.SwitchBranch, store.Main)
	}
	if busyReason := g.Checkout().DescribeBusyState(); busyReason != "" && g.Repo.WorkTree != "" {
		return fault.New(fault.Failed, "cannot switch the work tree to a new log in its current state").WithHint("%s.", busyReason)
	}
	return nil
}

// MoveToNewLog switches the clone of g to the new log at head. base is the last event of g that the new log includes. The local
// work is scrubbed of knownRemoval, and of any other data that the new log is found to omit. The caller must then close g, call
// DiscardCaches, and call FinishMove with the new timeline.
func MoveToNewLog(ctx context.Context, g *gateway.Gateway, base events.Hash, head state.Head, knownRemoval Removal) (*MoveResult, error) {
	result := &MoveResult{BackupRefPrefix: replacedRefPrefix + g.State().Head().Commit.Short() + "/", pendingWork: pendingWork{Genesis: head.Genesis, SpendingID: events.NewID()}}
	// Ignore cancellation: a partial checkout would look like a person's edits.
	ctx = context.WithoutCancel(ctx)
	return result, g.Checkout().RunExclusively(ctx, func() error {
		if err := g.Refresh(ctx); err != nil {
			return err
		}
		if err := refuseReset(ctx, g, head.Genesis); err != nil {
			return err
		}
		baseState, err := g.NewCursor().StateAfter(ctx, base)
		if err != nil {
			return err
		}
		s, err := inferScrubber(ctx, g, baseState, head, knownRemoval)
		if err != nil {
			return err
		}
		editedPaths, err := result.collectUnpushedWork(g, s, base)
		if err != nil {
			return err
		}
		if err := result.collectSpending(ctx, g, baseState); err != nil {
			return err
		}
		if g.Repo.WorkTree != "" {
			if err := result.moveWorkTree(ctx, g, s, base, editedPaths, head.Tree); err != nil {
				return err
			}
		}
		if err := result.saveJournal(g.Repo); err != nil {
			return err
		}
		return result.moveRefs(ctx, g.Repo, head.Commit)
	})
}

// collectUnpushedWork collects the people's actions after base, and returns the paths that people changed since base.
func (m *MoveResult) collectUnpushedWork(g *gateway.Gateway, s *scrubber, base events.Hash) (editedPaths []string, _ error) {
	for commit := g.State().Head().Commit; commit != base && !commit.IsZero(); {
		entry, parent, err := g.ReadEntry(commit)
		if err != nil {
			return nil, err
		}
		commit = parent
		if row, _ := g.State().GetEvent(entry.ID); !row.IsByPerson() {
			continue
		}
		if err := g.LoadChanges(entry); err != nil {
			return nil, err
		}
		if isReappendable(entry) {
			if err := m.addAction(s, entry); err != nil {
				return nil, err
			}
			continue
		}
		for _, change := range entry.Changes {
			editedPaths = append(editedPaths, change.Path)
		}
	}
	slices.Reverse(m.pendingWork.Actions)
	return editedPaths, nil
}

// collectSpending sets m.Forks, and records the clone's spending since baseState as pending.
func (m *MoveResult) collectSpending(ctx context.Context, g *gateway.Gateway, baseState *state.State) (err error) {
	if m.Forks, err = listForks(g.Repo); err != nil {
		return err
	}
	isBuiltLocally, err := WasLogBuiltLocally(g.Repo, m.pendingWork.Genesis)
	if err != nil {
		return err
	}
	uncountedForks := m.Forks
	if isBuiltLocally {
		uncountedForks = nil // the plan already counted this clone's forks
	}
	m.pendingWork.Spending = sumUnpushedSpending(ctx, g, baseState, uncountedForks)
	return nil
}

// moveWorkTree saves the person's edits durably before it overwrites any file.
func (m *MoveResult) moveWorkTree(ctx context.Context, g *gateway.Gateway, s *scrubber, base events.Hash, editedPaths []string, tree events.Hash) error {
	workTree, gitRunner := g.Checkout(), g.Repo.Git()
	leakingPaths, err := listLeakingFiles(ctx, g, s)
	if err != nil {
		return err
	}
	// Stage these files, so that they are backed up and scrubbed like any other edit.
	if _, err := gitRunner.RunWithInput(ctx, strings.Join(append(leakingPaths, ""), "\x00"), "update-index", "--add", "-z", "--stdin"); err != nil {
		return err
	}
	edits, err := collectEdits(ctx, g, base, editedPaths, tree)
	if err != nil {
		return err
	}
	savedConflicts, err := workTree.ReadConflicts()
	if err != nil {
		return err
	}
	// Skip the written conflicts: they are in the work tree, so edits already includes them.
	savedConflicts = slices.DeleteFunc(savedConflicts, func(conflict checkout.Conflict) bool { return conflict.Written })
	if edits, err = m.scrubEdits(g.Repo.Objects, s, append(savedConflicts, edits...), tree); err != nil {
		return err
	}
	if err := workTree.SaveConflicts(edits); err != nil {
		return err
	}
	// Refresh the index, because git stash fails if its stat data is stale.
	if _, err := gitRunner.Run(ctx, "update-index", "-q", "--unmerged", "--refresh"); err != nil {
		return err
	}
	// Back up the edits with git stash, which also preserves changes that exist only in the index.
	gitRunner.Env = []string{"GIT_AUTHOR_NAME=spiral", "GIT_AUTHOR_EMAIL=spiral@localhost", "GIT_COMMITTER_NAME=spiral", "GIT_COMMITTER_EMAIL=spiral@localhost"}
	stash, err := gitRunner.Run(ctx, "stash", "create")
	if err != nil {
		return err
	}
	if stash = strings.TrimSpace(stash); stash != "" {
		if _, err := gitRunner.Run(ctx, "update-ref", "--create-reflog", m.BackupRefPrefix+"uncommitted", stash); err != nil {
			return err
		}
	}
	_, err = gitRunner.Run(ctx, "read-tree", "--reset", "-u", tree.String())
	return err
}

// moveRefs backs up the old log's refs and points main at head, in one transaction.
func (m *MoveResult) moveRefs(ctx context.Context, repo *store.Repo, head events.Hash) error {
	mainRefs := []string{store.LogRef(store.Main), store.BranchRef(store.Main)}
	listing, err := repo.Git().Run(ctx, "for-each-ref", "--format=%(objectname) %(refname)", store.LogRef(""), mainRefs[1], store.BranchRef(store.ForkPrefix))
	if err != nil {
		return err
	}
	var script strings.Builder
	for line := range strings.Lines(listing) {
		hash, ref, _ := strings.Cut(strings.TrimSpace(line), " ")
		if _, isBranch := store.ParseTimelineRef(ref); isBranch || ref == mainRefs[0] || strings.HasPrefix(ref, store.LogRef(store.ForkPrefix)) {
			fmt.Fprintf(&script, "update %s%s %s\n", m.BackupRefPrefix, strings.TrimPrefix(ref, "refs/"), hash)
		}
		if slices.Contains(mainRefs, ref) {
			fmt.Fprintf(&script, "update %s %s %s\n", ref, head, hash)
		} else {
			fmt.Fprintf(&script, "delete %s %s\n", ref, hash)
		}
	}
	_, err = repo.Git().RunWithInput(ctx, script.String(), "update-ref", "-m", "spiral: move to the new log", "--stdin")
	return err
}

// DiscardCaches deletes the indexes and the live output of the old log's timelines, which may contain removed text.
func (m *MoveResult) DiscardCaches(repo *store.Repo) error {
	err := os.RemoveAll(repo.PrivatePath("live"))
	for _, timeline := range append([]string{store.Main}, m.Forks...) {
		err = errors.Join(err, gateway.DiscardIndex(repo, timeline))
	}
	return err
}

// FinishMove merges the person's edits into the work tree of the new log at g, and reappends their unpushed actions.
func (m *MoveResult) FinishMove(ctx context.Context, g *gateway.Gateway) error {
	workTree := g.Checkout()
	if err := workTree.RunExclusively(ctx, func() error { return m.writeEdits(ctx, workTree, g.State().Head().Tree) }); err != nil {
		return err
	}
	if err := m.reappendActions(ctx, g); err != nil {
		return err
	}
	if err := m.carrySpending(ctx, g); err != nil {
		return err
	}
	return g.Repo.Refs.Disk.Remove(journalPath(g.Repo))
}

// writeEdits writes the saved edits to the work tree. An edit that merges cleanly becomes an ordinary uncommitted edit; the
// others remain conflicts.
func (m *MoveResult) writeEdits(ctx context.Context, workTree checkout.Checkout, tree events.Hash) error {
	if err := workTree.WriteConflicts(ctx, tree); err != nil {
		return err
	}
	savedConflicts, err := workTree.ReadConflicts()
	if err != nil {
		return err
	}
	var unresolvedConflicts []checkout.Conflict
	for _, conflict := range savedConflicts {
		m.EditedPaths = appendUnique(m.EditedPaths, conflict.Path)
		text, _ := os.ReadFile(workTree.AbsolutePath(conflict.Path)) // ignore the error: the edit may have deleted the file
		if !conflict.Written || checkout.FindConflictMarker("", string(text)) > 0 {
			unresolvedConflicts, m.ConflictPaths = append(unresolvedConflicts, conflict), append(m.ConflictPaths, conflict.Path)
		}
	}
	return workTree.SaveConflicts(unresolvedConflicts)
}
