package reinit

import (
	"cmp"
	"context"
	"crypto/sha256"
	"slices"
	"strings"
	"unicode/utf8"

	"spiral/events"
	"spiral/events/state"
	"spiral/gateway"
	"spiral/gateway/actions"
	"spiral/store/objects"
)

// inference determines what a new log removed by comparing it with the old log, because the new log does not record that.
type inference struct {
	gateway  *gateway.Gateway
	scrubber *scrubber
	// oldState is this clone's state at the last event that the new log includes. isComplete is true if the new log includes no
	// later event.
	oldState   *state.State
	isComplete bool
	// lastCarriedCommit is the new log's commit that completes the carried state, before any deletion or later work.
	lastCarriedCommit events.Hash
	// carriedFileByPath holds the artifacts that the new log names, including those that the old log had deleted.
	carriedFileByPath map[string]events.CarriedFile
	// candidateTexts are the texts that the new log may have removed.
	candidateTexts []string
}

// inferScrubber returns a scrubber for knownRemoval, and for the texts, paths and assets of oldState that the new log omits.
func inferScrubber(ctx context.Context, g *gateway.Gateway, oldState *state.State, head state.Head, knownRemoval Removal) (*scrubber, error) {
	previousLog, err := gateway.ReadPreviousLog(g.Repo, head.Genesis)
	if err != nil {
		return nil, err
	}
	n := &inference{gateway: g, oldState: oldState, isComplete: previousLog.Head == oldState.Head().Commit, carriedFileByPath: map[string]events.CarriedFile{}}
	if n.scrubber, err = newScrubber(&g.Keys.Secrets, knownRemoval); err != nil {
		return nil, err
	}
	if err := n.compareEvents(head.Commit); err != nil {
		return nil, err
	}
	carriedTree, err := g.ReadTreeHash(n.lastCarriedCommit)
	if err != nil {
		return nil, err
	}
	for lock := range oldState.ListAllLocks() {
		if err := n.compareFile(lock, carriedTree, head.Tree); err != nil {
			return nil, err
		}
	}
	if err := n.compareAssets(carriedTree); err != nil {
		return nil, err
	}
	if err := n.addCandidates(ctx); err != nil {
		return nil, err
	}
	return n.scrubber, n.scrubber.compilePattern()
}

// compareEvents reads the new log back from head, and compares each carried event with its original.
func (n *inference) compareEvents(head events.Hash) error {
	for commit := head; !commit.IsZero(); {
		entry, parent, err := n.gateway.ReadEntry(commit)
		if err != nil {
			return err
		}
		switch body := entry.Payload.(type) {
		case *events.CarriedState:
			n.lastCarriedCommit = cmp.Or(n.lastCarriedCommit, commit)
		case *events.CarriedEvent:
			for _, carriedFile := range body.Files {
				n.carriedFileByPath[carriedFile.Path] = carriedFile
			}
			if row, found := n.oldState.GetEvent(entry.ID); found {
				original, _, err := n.gateway.ReadEntry(row.Commit)
				if err != nil {
					return err
				}
				n.candidateTexts = append(n.candidateTexts, findRedactedTexts(selectCarriedSummary(original.Payload), body.Summary, true)...)
			}
		}
		commit = parent
	}
	return nil
}

func (n *inference) compareFile(lock state.Lock, carriedTree, headTree events.Hash) error {
	if !isCarriedPath(lock.Path) {
		return nil
	}
	newEntry, err := objects.LookupPath(n.gateway.Repo.Objects, carriedTree, lock.Path)
	if err != nil {
		return err
	}
	carriedFile, isNamed := n.carriedFileByPath[lock.Path]
	if events.IsConfig(lock.Path) {
		// Fall back to headTree, because a file that pins the genesis commit is added after the carried state.
		if newEntry.Hash.IsZero() {
			if newEntry, err = objects.LookupPath(n.gateway.Repo.Objects, headTree, lock.Path); err != nil {
				return err
			}
		}
		isNamed = !newEntry.Hash.IsZero() || !lock.Exists()
	}
	if !isNamed || newEntry.Hash != lock.Blob && newEntry.Hash == objects.BlobHash(removedFileText) {
		return n.addRemovedFile(lock)
	}
	if err := n.compareBlobs(lock.Blob, newEntry.Hash); err != nil {
		return err
	}
	return n.compareBlobs(lock.Base, carriedFile.Base)
}

func (n *inference) compareBlobs(oldBlob, newBlob events.Hash) error {
	if oldBlob == newBlob || oldBlob.IsZero() || newBlob.IsZero() {
		return nil
	}
	original, err := n.gateway.ReadText(oldBlob)
	if err != nil {
		return err
	}
	redactedText, err := n.gateway.ReadText(newBlob)
	if err != nil {
		return err
	}
	n.candidateTexts = append(n.candidateTexts, findRedactedTexts(original, redactedText, n.isComplete)...)
	return nil
}

// addRemovedFile marks a file for removal: its path, its content under any other path, and its lines in any other text.
func (n *inference) addRemovedFile(lock state.Lock) error {
	text, err := n.gateway.ReadText(lock.Blob)
	if err != nil {
		return err
	}
	n.scrubber.removedPaths[lock.Path] = true
	if strings.TrimSpace(text) != "" {
		n.scrubber.sizeByRemovedDigest[sha256.Sum256([]byte(text))] = int64(len(text))
	}
	if utf8.ValidString(text) {
		n.candidateTexts = slices.AppendSeq(n.candidateTexts, strings.Lines(text))
	}
	return nil
}

// compareAssets finds the media files that people committed and the new log lacks.
func (n *inference) compareAssets(carriedTree events.Hash) error {
	for asset := range n.oldState.ListAssets(actions.FileAssetPrefix) {
		pointer, err := objects.LookupPath(n.gateway.Repo.Objects, carriedTree, asset.Asset.PointerPath(asset.Name))
		if err != nil {
			return err
		}
		if asset.IsUsable() && pointer.Hash.IsZero() {
			n.scrubber.sizeByRemovedDigest[asset.Asset.SHA256] = asset.Asset.Size
		}
	}
	return nil
}

// addCandidates adds candidateTexts to the scrubber. It skips the texts that occur in the carried part of the new log, which
// contains no removed text.
func (n *inference) addCandidates(ctx context.Context) error {
	if len(n.candidateTexts) == 0 {
		return nil
	}
	normalize := func(text string) string { return strings.Join(strings.Fields(strings.ToLower(text)), " ") }
	var publishedText strings.Builder
	err := n.gateway.WalkHistory(ctx, []string{n.lastCarriedCommit.String()}, func(historyText gateway.HistoryText) error {
		publishedText.WriteString(normalize(historyText.Text) + "\n")
		return nil
	})
	if err != nil {
		return err
	}
	slices.Sort(n.candidateTexts)
	for _, candidate := range slices.Compact(n.candidateTexts) {
		for _, text := range placeholderPattern.Split(candidate, -1) {
			if text = strings.TrimSpace(text); isRemovableText(text) && !strings.Contains(publishedText.String(), normalize(text)) {
				n.scrubber.addText(text)
			}
		}
	}
	return nil
}
