package gateway

import (
	"context"
	"errors"
	"net/url"
	"path/filepath"
	"strconv"

	"spiral/events"
	"spiral/events/state"
	"spiral/events/table"
	"spiral/store"
	"spiral/store/index"
	"spiral/store/objects"
)

func schemaDir(repo *store.Repo, schema int) string {
	return repo.PrivatePath("index-" + strconv.Itoa(schema))
}

func indexDir(repo *store.Repo, timeline string) string {
	return filepath.Join(schemaDir(repo, state.Schema), url.PathEscape(timeline))
}

// discardOlderSchemas deletes the indexes of earlier schema versions, which this release never reads.
func discardOlderSchemas(repo *store.Repo) {
	for schema := range state.Schema {
		_ = index.Remove(schemaDir(repo, schema)) // ignore the error: a leftover index only wastes disk space
	}
}

// DiscardIndex deletes the index of timeline, so that the next Open folds the log again. A fork's index shares rows with main's
// index, which is therefore also deleted.
func DiscardIndex(repo *store.Repo, timeline string) error {
	return errors.Join(index.Remove(indexDir(repo, timeline)), index.Remove(indexDir(repo, store.Main)))
}

// openProjection loads the projection of timeline from its index, which it creates if none exists or shouldRebuild is set. A
// fork's new index shares main's rows up to the point where tip diverges from main.
func openProjection(ctx context.Context, repo *store.Repo, timeline string, tip events.Hash, shouldRebuild bool) (*projection, error) {
	var x *index.Index
	var err error
	dir := indexDir(repo, timeline)
	if !shouldRebuild {
		x, err = index.OpenExisting(dir)
	}
	if x == nil {
		discardOlderSchemas(repo)
	}
	switch {
	case x != nil || err != nil:
	case timeline == store.Main:
		x, err = index.Create(dir)
	default:
		x, err = createForkIndex(ctx, repo, dir, tip)
	}
	p, err := loadLatestProjection(x, err)
	if err == nil {
		p.timeline = timeline
	}
	return p, err
}

func createForkIndex(ctx context.Context, repo *store.Repo, dir string, tip events.Hash) (_ *index.Index, err error) {
	main, err := loadLatestProjection(index.Open(indexDir(repo, store.Main)))
	if errors.Is(err, table.ErrCorrupt) {
		return index.Create(dir)
	} else if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, main.close(false)) }()
	sharedCommit, _, err := listNewCommits(ctx, main.state, repo.Objects, tip)
	if err != nil {
		return nil, err
	}
	row, err := readEventRow(main.state, repo.Objects, sharedCommit)
	if err != nil {
		return nil, err
	}
	root, err := main.index.FindCheckpoint(row.Position, newCheckpointFilter(main.state))
	if err != nil {
		return nil, err
	}
	return main.index.CreateChild(dir, root)
}

// readEventRow returns the row of event in timeline, or a zero row for the zero hash.
func readEventRow(timeline *state.State, reader objects.Reader, event events.Hash) (row state.EventRow, err error) {
	if event.IsZero() {
		return row, nil
	}
	commit, err := objects.ReadCommit(reader, event)
	if err != nil {
		return row, err
	}
	return findEventRow(timeline, commit), timeline.Err()
}
