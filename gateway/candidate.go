package gateway

import (
	"errors"
	"fmt"
	"strings"

	"spiral/events"
	"spiral/events/config"
	"spiral/gateway/rules"
	"spiral/store/objects"
)

// readCandidate decodes the event and the changes of commit. It needs no state, so commits can be read in parallel.
func readCandidate(reader objects.Reader, hash events.Hash, commit *objects.Commit, parentTree events.Hash) (*rules.Candidate, error) {
	event, err := events.Decode(commit.Message)
	switch {
	case errors.Is(err, events.ErrNoEvent):
		return nil, errPlainCommit
	case err != nil:
		return nil, rules.NewViolation(rules.Encoding, "%v", err)
	case len(commit.Parents) > 2 || (len(commit.Parents) == 2) != event.Type().IsMerge():
		return nil, rules.NewViolation(rules.Chain, "an event must have one parent commit, except %s, %s and %s, which must have two", events.ForeignAbsorbed, events.ForeignMerged, events.ForkPromoted)
	case commit.UnsupportedFeature != "":
		return nil, rules.NewViolation(rules.Encoding, "the commit has an unexpected %s", commit.UnsupportedFeature)
	}
	candidate := &rules.Candidate{
		Event: event, Commit: hash, Time: commit.Time,
		Tree: commit.Tree, SecondParent: commit.SecondParent(), Files: newTreeSource(reader, commit.Tree),
	}
	if err := readChanges(reader, candidate, parentTree); err != nil {
		return nil, rules.NewViolation(rules.Tree, "%v", err)
	}
	for _, changes := range [][]events.Change{candidate.Changes, candidate.RecordChanges} {
		if err := checkBlobs(reader, changes); err != nil {
			return nil, rules.NewViolation(rules.Tree, "%v", err)
		}
	}
	return candidate, nil
}

var errPlainCommit = rules.NewViolation(rules.Encoding, "plain commit, not an event")

func newTreeSource(reader objects.Reader, tree events.Hash) config.Source {
	return func(path string) ([]byte, error) { return objects.ReadFile(reader, tree, path) }
}

func readChanges(reader objects.Reader, candidate *rules.Candidate, parentTree events.Hash) error {
	changes, err := objects.DiffTrees(reader, parentTree, candidate.Tree)
	if err != nil {
		return err
	}
	for _, change := range changes {
		if strings.HasPrefix(change.Path, events.RecordDir+"/") {
			candidate.RecordChanges = append(candidate.RecordChanges, change)
		} else {
			candidate.Changes = append(candidate.Changes, change)
		}
	}
	if candidate.Type().HasRecord() {
		var record objects.Entry
		record, err = objects.LookupPath(reader, candidate.Tree, events.RecordDir)
		candidate.Record = record.Hash
	}
	return err
}

// checkBlobs verifies that the new blob of each change exists and is readable.
func checkBlobs(reader objects.Reader, changes []events.Change) error {
	for _, change := range changes {
		if change.NewMode == events.RegularFile || change.NewMode == events.ExecutableFile {
			if _, err := reader.Read(change.New, objects.BlobType); err != nil {
				return fmt.Errorf("%s: %w", change.Path, err)
			}
		}
	}
	return nil
}
