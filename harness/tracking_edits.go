package harness

import (
	"maps"
	"path"
	"slices"

	"spiral/events"
	"spiral/events/passage"
	"spiral/events/state"
	"spiral/gateway"
)

// fileDestination is the path of a protected file after a revision.
type fileDestination struct {
	lock state.Lock
	// path is empty until it is assigned. hasPassage is set if the proposed file at path contains this file's passage.
	path       string
	hasPassage bool
	// isObsolete is set if the file's passage was removed, or is now in another protected file.
	isObsolete bool
}

// moveProtectedFiles rewrites the wake's writes, so that each file that a person wrote, deleted or froze moves to the proposed
// path that contains its passage. Proposed changes to the file's content require consent.
func (t *passageTracker) moveProtectedFiles() {
	var destinations []*fileDestination
	for _, lock := range t.protectedLocks {
		if t.isTracked(lock.Path) {
			destinations = append(destinations, &fileDestination{lock: lock})
		}
	}
	if len(destinations) == 0 {
		return
	}
	baseTextByPath, proposedTextByPath := t.listBaseFiles(destinations), t.listProposedTexts()
	passages := t.listPassages(baseTextByPath)
	alignment := passage.AlignFiles(passages, t.listPassages(proposedTextByPath))
	usedPaths := map[string]bool{}
	for _, destination := range destinations {
		t.assignByPassage(destination, alignment, t.readPassage(destination.lock.Path, baseTextByPath[destination.lock.Path]), usedPaths)
	}
	for _, destination := range destinations {
		if destination.path == "" {
			t.assignAfterNeighbor(destination, findPrecedingFileMove(alignment, passages, destination.lock.Path, t.Tracker.ComparePaths), proposedTextByPath, usedPaths)
		}
	}
	t.rewriteWrites(destinations)
}

// listBaseFiles returns the tracked files as the council last wrote them, since a person's edit may have reworded a passage.
func (t *passageTracker) listBaseFiles(destinations []*fileDestination) map[string]string {
	files, existingAlignment := maps.Clone(t.originalTextByPath), passage.AlignFiles(t.listPassages(t.originalTextByPath), nil)
	for _, destination := range destinations {
		if destination.lock.Base.IsZero() {
			continue
		}
		// Skip a deleted file if an existing file now contains its passage.
		base := t.readBlob(destination.lock.Base)
		if destination.lock.Exists() || !existingAlignment.WasCovered(passage.File{Segments: t.readPassage(destination.lock.Path, base)}) || t.isPendingDeletion(destination.lock) {
			files[destination.lock.Path] = base
		}
	}
	return files
}

func (t *passageTracker) isPendingDeletion(lock state.Lock) bool {
	return slices.ContainsFunc(t.listDeletions(), func(deletedLock state.Lock) bool { return deletedLock.Path == lock.Path })
}

func (t *passageTracker) assignByPassage(destination *fileDestination, alignment *passage.Alignment, segments []string, usedPaths map[string]bool) {
	write, isRewritten := t.findWrite(destination.lock.Path)
	matchedPath := alignment.LocatePassage(passage.File{Path: destination.lock.Path, Segments: segments}).Path
	if _, isWritten := t.findWrite(matchedPath); !isWritten && !isRewritten {
		matchedPath = ""
	}
	// If the source is unchanged, an unmatched file is a duplicate from a promotion or an older format, so search all proposed
	// files.
	if matchedPath == "" && isRewritten && !t.hasSourceChanged() {
		matchedPath = passage.AlignFiles(nil, t.listPassages(t.listProposedTexts())).LocatePassage(passage.File{Path: destination.lock.Path, Segments: segments}).Path
	}
	// If the source is unchanged, treat any new text at the same path as a rewrite of the file.
	if matchedPath == "" && isRewritten && !write.Delete && (segments == nil && destination.lock.Exists() || !t.hasSourceChanged() && (alignment.IsNew(write.Path) || !destination.lock.Exists())) {
		matchedPath = write.Path
	}
	if matchedPath != "" && !usedPaths[matchedPath] {
		destination.path, destination.hasPassage, usedPaths[matchedPath] = matchedPath, true, true
		return
	}
	isRemoved := passage.IsInSource(t.evaluatedSource, segments) && !passage.IsInSource(t.source, segments)
	destination.isObsolete = destination.lock.Exists() && (matchedPath != "" || write.Delete || isRemoved || t.awaitsDeletion(destination.lock))
}

// awaitsDeletion reports whether an open ASK proposes to delete lock's file. Such an ASK closes unless each wake renews it.
func (t *passageTracker) awaitsDeletion(lock state.Lock) bool {
	return slices.ContainsFunc(t.TaskState.Asks, func(id events.ID) bool {
		ask, _ := t.Snapshot.GetAsk(id)
		proposal, _ := t.Snapshot.GetProposal(ask.Body.Proposal)
		return ask.IsOpen() && slices.Contains(proposal.PendingFiles, events.PendingFile{Path: lock.Path, Old: lock.Blob})
	})
}

// findPrecedingFileMove returns the move of the nearest file before filePath whose passage is still proposed, or the zero Move.
func findPrecedingFileMove(alignment *passage.Alignment, basePassages []passage.File, filePath string, comparePaths func(a, b string) int) events.Move {
	for _, file := range slices.Backward(basePassages) {
		if comparePaths(file.Path, filePath) >= 0 {
			continue
		}
		if matchedFile := alignment.LocatePassage(file); matchedFile.Path != "" {
			return events.Move{From: file.Path, To: matchedFile.Path}
		}
	}
	return events.Move{}
}

// assignAfterNeighbor sets destination.path for a file whose passage is not in the proposal, preserving the file order.
func (t *passageTracker) assignAfterNeighbor(destination *fileDestination, neighbor events.Move, proposedTextByPath map[string]string, usedPaths map[string]bool) {
	isFree := func(candidate string) bool {
		_, isWritten := proposedTextByPath[candidate]
		return !isWritten && !usedPaths[candidate] && (candidate == destination.lock.Path || !t.isProtected(candidate))
	}
	destination.path = destination.lock.Path
	if !isFree(destination.path) || neighbor.From != neighbor.To && destination.lock.Exists() {
		directory := path.Dir(destination.lock.Path)
		for destination.path = t.Tracker.GenerateNextPath(directory, neighbor.To); !isFree(destination.path); {
			destination.path = t.Tracker.GenerateNextPath(directory, destination.path)
		}
	}
	usedPaths[destination.path] = true
}

func (t *passageTracker) rewriteWrites(destinations []*fileDestination) {
	writes := map[string]gateway.Write{}
	for _, write := range t.writes {
		writes[write.Path] = write
	}
	for _, destination := range destinations {
		if _, isWritten := writes[destination.lock.Path]; !isWritten {
			writes[destination.lock.Path] = gateway.Write{Path: destination.lock.Path, Delete: true}
		}
	}
	for _, destination := range destinations {
		protectedWrite := gateway.Write{Path: destination.path, Text: t.originalTextByPath[destination.lock.Path], Delete: !destination.lock.Exists()}
		proposedWrite, isChange := t.proposeChange(destination)
		if writes[destination.path] = protectedWrite; destination.path != destination.lock.Path {
			t.moves = append(t.moves, events.Move{From: destination.lock.Path, To: destination.path})
			if isChange {
				t.writesAfterMoves = append(t.writesAfterMoves, proposedWrite)
			}
		} else if isChange {
			writes[destination.path] = proposedWrite
		}
	}
	t.writes = nil
	for _, filePath := range slices.Sorted(maps.Keys(writes)) {
		t.writes = append(t.writes, writes[filePath])
	}
}

// proposeChange returns the proposed write at destination. isChange is false if the write repeats the version that the person
// edited, or restores a deleted file for which an ASK was already opened.
func (t *passageTracker) proposeChange(destination *fileDestination) (_ gateway.Write, isChange bool) {
	if destination.isObsolete {
		return gateway.Write{Path: destination.path, Delete: true}, true
	}
	write, isWritten := t.findWrite(destination.path)
	if !isWritten || !destination.hasPassage || destination.lock.Exists() && t.Tracker.EqualContent(write.Text, t.originalTextByPath[destination.lock.Path]) {
		return write, false
	}
	isDisputed := slices.ContainsFunc(t.anchors, func(a *anchor) bool { return a.flag != nil && a.flag.Open && a.Path == destination.lock.Path })
	if isDisputed || destination.lock.Base.IsZero() || t.isPendingDeletion(destination.lock) {
		return write, true
	}
	return write, destination.lock.Exists() && !t.Tracker.EqualContent(write.Text, t.readBlob(destination.lock.Base))
}
