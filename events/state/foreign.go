package state

import (
	"cmp"
	"slices"

	"spiral/events"
	"spiral/events/table"
)

var foreignCommits = table.NewGrowing[ForeignCommit]('{') // key: commit

// ForeignCommit is a commit that is not an event, and that a foreign.merged or foreign.decided event lists.
type ForeignCommit struct {
	Commit events.Hash
	// Event is the newest event that lists Commit. Index is the index of Commit in that list.
	Event EventRef
	Index int
	// IsDecided is false until a foreign.decided event lists Commit.
	IsDecided bool
	// AwaitsOwner is set for the newest commit of a decision whose held configuration an owner has yet to accept or reject.
	AwaitsOwner bool
}

// GetForeignCommit returns the row of commit, if an event lists it.
func (s *State) GetForeignCommit(commit events.Hash) (ForeignCommit, bool) {
	return foreignCommits.Get(s.view, string(commit[:]))
}

// ListPendingForeignCommits returns the commits that are undecided or await an owner, oldest first. A fork has none, because only
// main decides them.
func (s *State) ListPendingForeignCommits() (pendingCommits []ForeignCommit) {
	if s.head.Fork != "" {
		return nil
	}
	for row := range foreignCommits.ScanValues(s.view, "") {
		if !row.IsDecided || row.AwaitsOwner {
			pendingCommits = append(pendingCommits, row)
		}
	}
	slices.SortFunc(pendingCommits, func(a, b ForeignCommit) int {
		return cmp.Or(cmp.Compare(a.Event.Position, b.Event.Position), cmp.Compare(a.Index, b.Index))
	})
	return pendingCommits
}

func (f *reducer) applyForeignMerge(merge *events.ForeignMerge) {
	for i, commit := range merge.Commits {
		// Keep an existing row, because two clones may merge the same commit before either has pushed.
		if _, exists := f.GetForeignCommit(commit); !exists {
			foreignCommits.Put(f.view, string(commit[:]), ForeignCommit{Commit: commit, Event: f.ref, Index: i})
		}
	}
}

func (f *reducer) applyForeignDecision(decision *events.ForeignDecision) {
	for i, commit := range decision.Commits {
		row := ForeignCommit{Commit: commit, Event: f.ref, Index: i, IsDecided: true, AwaitsOwner: decision.AwaitsOwner && commit == decision.Tip()}
		foreignCommits.Put(f.view, string(commit[:]), row)
	}
}
