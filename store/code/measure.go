package code

import (
	"context"
	"errors"
	"slices"

	"spiral/events"
	"spiral/events/routing"
)

// Span is the change from Base to Head. Only Base and its ancestors count as its history, and Head supplies its
// message. A zero Base is the empty repository.
type Span struct{ Base, Head events.Hash }

// Span returns the change from the commit's first parent to the commit.
func (c *Commit) Span() Span { return Span{c.parent, c.Hash} }

// spansPerBatch is the maximum number of spans measured together. It bounds memory, and each batch runs three git processes.
const spansPerBatch = 500

// MeasureSpans returns the metrics of each span. The results are independent of each other, but adjacent spans share most of the
// work.
func (r *Repo) MeasureSpans(ctx context.Context, spans ...Span) (changes []routing.Change, err error) {
	for batch := range slices.Chunk(spans, spansPerBatch) {
		batchChanges, err := r.measureBatch(ctx, batch)
		if err != nil {
			return nil, err
		}
		changes = append(changes, batchChanges...)
	}
	return changes, nil
}

func (r *Repo) measureBatch(ctx context.Context, spans []Span) (_ []routing.Change, err error) {
	changes, heads, histories := make([]routing.Change, len(spans)), make([]*Commit, len(spans)), make([]history, len(spans))
	// spanPairs holds each span's base and head trees. graphTransitions holds the previous span's base tree and this span's.
	spanPairs, graphTransitions := make([]treePair, len(spans)), make([]treePair, len(spans))
	graphTree := r.graph.tree
	for i, span := range spans {
		if heads[i], err = r.ReadCommit(span.Head); err != nil {
			return nil, err
		}
		if histories[i], err = r.readHistory(span.Base); err != nil {
			return nil, err
		}
		spanPairs[i] = treePair{histories[i].baseTree(), heads[i].tree}
		if changes[i].IsUnreadable = histories[i].isTruncated && len(histories[i].commits) == 0; changes[i].IsUnreadable {
			spanPairs[i] = treePair{graphTree, graphTree}
		}
		graphTransitions[i], graphTree = treePair{graphTree, spanPairs[i].oldTree}, spanPairs[i].oldTree
	}
	// Diff the histories concurrently with building the graph.
	historyDiffResult := make(chan error)
	go func() { historyDiffResult <- r.diffHistories(ctx, histories) }()
	if err := errors.Join(r.addFileMetrics(ctx, changes, spanPairs, graphTransitions), <-historyDiffResult); err != nil {
		return nil, err
	}
	for i, head := range heads {
		changes[i].IsFix, changes[i].IsModelWritten = head.IsFix, modelTrailerPattern().MatchString(head.body)
		histories[i].addStatistics(&changes[i])
	}
	return changes, nil
}

// addFileMetrics sets the changed files of each of changes, with their kinds and patch metrics.
func (r *Repo) addFileMetrics(ctx context.Context, changes []routing.Change, spanPairs, graphTransitions []treePair) error {
	diffs, err := r.diffTrees(ctx, spanPairs, append([]string{"--patch", "--unified=0"}, renameOptions...)...)
	if err != nil {
		return err
	}
	transitionDiffs, err := r.diffTrees(ctx, graphTransitions, "--no-renames")
	if err != nil {
		return err
	}
	for i := 0; i < len(changes) && ctx.Err() == nil; i++ {
		for _, file := range diffs[i] {
			changes[i].Files = append(changes[i].Files, routing.ChangedFile{Path: file.path, Before: file.oldPath, AddedLines: file.addedLineCount, RemovedLines: file.removedLineCount, IsBinary: file.isBinaryOrSubmodule})
		}
		r.graph.moveToTree(graphTransitions[i].newTree, transitionDiffs[i])
		r.graph.addKinds(&changes[i], diffs[i])
		for j := range changes[i].Files {
			if file := &changes[i].Files[j]; file.ClassifyKind() == routing.SourceFile {
				file.Patch = new(measurePatch(diffs[i][j].patch))
			}
		}
	}
	return ctx.Err()
}

// EstimateChange returns the metrics of a hypothetical change on base, which adds addedLineCount lines to each of paths.
func (r *Repo) EstimateChange(ctx context.Context, base events.Hash, paths []string, addedLineCount int) (change routing.Change, err error) {
	baseHistory, err := r.readHistory(base)
	if err != nil {
		return change, err
	}
	transitionDiffs, err := r.diffTrees(ctx, []treePair{{r.graph.tree, baseHistory.baseTree()}}, "--no-renames")
	if err = errors.Join(err, r.diffHistories(ctx, []history{baseHistory})); err != nil {
		return change, err
	}
	for _, path := range paths {
		change.Files = append(change.Files, routing.ChangedFile{Path: path, Before: path, AddedLines: addedLineCount})
	}
	r.graph.moveToTree(baseHistory.baseTree(), transitionDiffs[0])
	r.graph.addKinds(&change, nil)
	baseHistory.addStatistics(&change)
	return change, nil
}
