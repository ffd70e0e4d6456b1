package gateway

import (
	"context"

	"spiral/events"
	"spiral/gateway/rules"
	"spiral/store/objects"
)

// ReadEntry returns the event at hash, without its changes, and its parent commit.
func (g *Gateway) ReadEntry(hash events.Hash) (entry *events.Entry, parent events.Hash, err error) {
	commit, err := objects.ReadCommit(g.Repo.Objects, hash)
	if err != nil {
		return nil, parent, err
	}
	event, err := events.Decode(commit.Message)
	return &events.Entry{Event: event, Commit: hash, Time: commit.Time}, commit.Parent(), err
}

// LoadChanges fills in the changes and the record of entry.
func (g *Gateway) LoadChanges(entry *events.Entry) error {
	commit, err := objects.ReadCommit(g.Repo.Objects, entry.Commit)
	if err != nil {
		return err
	}
	parentTree, err := readTreeHash(g.Repo.Objects, commit.Parent())
	if err != nil {
		return err
	}
	candidate := rules.Candidate{Entry: *entry, Tree: commit.Tree}
	candidate.Changes = nil
	err = readChanges(g.Repo.Objects, &candidate, parentTree)
	*entry = candidate.Entry
	return err
}

// ReadFullEntry returns the event at hash with its changes and record.
func (g *Gateway) ReadFullEntry(hash events.Hash) (*events.Entry, error) {
	entry, _, err := g.ReadEntry(hash)
	if err != nil {
		return nil, err
	}
	return entry, g.LoadChanges(entry)
}

// ReadText returns the content of blob, or "" for the zero hash.
func (g *Gateway) ReadText(blob events.Hash) (string, error) {
	if blob.IsZero() {
		return "", nil
	}
	data, err := g.objectReader().Read(blob, objects.BlobType)
	return string(data), err
}

// ReadRecordText reads one file of a record.
func (g *Gateway) ReadRecordText(record events.Hash, name string) (string, error) {
	data, err := objects.ReadFile(g.Repo.Objects, record, name)
	return string(data), err
}

// ExpandHashPrefix lists the objects whose hashes start with prefix.
func (g *Gateway) ExpandHashPrefix(prefix string) ([]events.Hash, error) {
	return g.Repo.Objects.ExpandHashPrefix(prefix)
}

// ReadFile returns the content of path at the timeline's head. It can be used as a config.Source.
func (g *Gateway) ReadFile(path string) ([]byte, error) {
	return objects.ReadFile(g.objectReader(), g.State().Head().Tree, path)
}

// ReadTreeHash returns the tree hash of commit.
func (g *Gateway) ReadTreeHash(commit events.Hash) (events.Hash, error) {
	return readTreeHash(g.Repo.Objects, commit)
}

// FindPosition returns the position of event in the timeline, or zero for the zero hash.
func (g *Gateway) FindPosition(event events.Hash) (int64, error) {
	if event.IsZero() {
		return 0, nil
	}
	commit, err := objects.ReadCommit(g.Repo.Objects, event)
	if err != nil {
		return 0, err
	}
	return findEventRow(g.State(), commit).Position, nil
}

// FindSharedEvent returns the newest event of the timeline on the first-parent chain of tip, or zero.
func (g *Gateway) FindSharedEvent(ctx context.Context, tip events.Hash) (events.Hash, error) {
	base, _, err := listNewCommits(ctx, g.State(), g.Repo.Objects, tip)
	return base, err
}

// FindSharedPosition is like FindSharedEvent, and also returns the event's position.
func (g *Gateway) FindSharedPosition(ctx context.Context, tip events.Hash) (event events.Hash, position int64, err error) {
	if event, err = g.FindSharedEvent(ctx, tip); err == nil {
		position, err = g.FindPosition(event)
	}
	return event, position, err
}

// DiffCommits lists the changes between the trees of two commits.
func (g *Gateway) DiffCommits(from, to events.Hash) ([]events.Change, error) {
	fromTree, err := g.ReadTreeHash(from)
	if err != nil {
		return nil, err
	}
	toTree, err := g.ReadTreeHash(to)
	if err != nil {
		return nil, err
	}
	return objects.DiffTrees(g.Repo.Objects, fromTree, toTree)
}
