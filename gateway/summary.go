package gateway

import (
	"slices"

	"spiral/events/delta"
	"spiral/events/state"
	"spiral/store/objects"
)

// maxSummarizedFiles limits the number of files that SummarizeWrites reads.
const maxSummarizedFiles = 60

// SummarizeWrites describes how writes change the files of s, with credentials redacted. It returns "" if they modify no existing
// file, or if the log's format cannot record [events.Revision.Rationale].
func (g *Gateway) SummarizeWrites(s *state.State, writes []Write) (string, error) {
	isModification := func(write Write) bool { return !write.Delete && s.GetLock(write.Path).Exists() }
	if s.Council().Format < 3 || !slices.ContainsFunc(writes, isModification) {
		return "", nil
	}
	var files []delta.File
	for _, write := range writes[:min(len(writes), maxSummarizedFiles)] {
		oldBlob, newBlob, newText := s.GetLock(write.Path).Blob, write.Blob, write.Text
		oldText, err := g.ReadText(oldBlob)
		if err != nil {
			return "", err
		}
		if !newBlob.IsZero() {
			if newText, err = g.ReadText(newBlob); err != nil {
				return "", err
			}
		} else if !write.Delete {
			newBlob = objects.BlobHash(newText)
		}
		files = append(files, delta.File{Path: write.Path, Kind: delta.Classify(oldBlob, newBlob), OldText: g.Keys.Secrets.Redact(oldText), NewText: g.Keys.Secrets.Redact(newText)})
	}
	return g.Keys.Secrets.Redact(delta.Summarize(files, len(writes)-len(files))), nil
}
