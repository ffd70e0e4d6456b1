package actions

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"spiral/events"
	"spiral/events/config"
	"spiral/events/fault"
	"spiral/events/state"
	"spiral/gateway"
)

// edit is a person's change to one file, rebased onto the log's current version.
type edit struct {
	gateway.Write
	replacedBlob events.Hash
}

func (p *Person) checkText(path, storedText string) error {
	if !slices.ContainsFunc(p.TextOnlyPrefixes, func(prefix string) bool { return strings.HasPrefix(path, prefix) }) {
		return nil
	}
	switch {
	case strings.TrimSpace(config.DecodeText([]byte(storedText))) == "":
		return fault.New(fault.Failed, "%s is empty", path).WithHint("Check that the file was saved, or delete the file.").WithStep(fault.Commit)
	case !config.IsText([]byte(storedText)):
		return fault.New(fault.Failed, "%s is not UTF-8 text", path).WithHint("Save the file as plain UTF-8 text, or move it out of the project.").WithStep(fault.Commit)
	}
	return nil
}

// editSet holds the changes that one action of a person records.
type editSet struct {
	edits     []edit
	manifests []*events.Manifest
	summary   string
	// keys are the idempotency keys of the configuration event and the artifact event.
	keys [2]events.Key
	// mergedBy is the MergedBy field of the configuration event.
	mergedBy string
}

// errConcurrentEdit is wrapped by the error for an edit whose file changed after the edit was merged.
var errConcurrentEdit = errors.New("concurrently")

// recordEdits appends the events of set. The configuration event is first, so that the later events are checked against it.
func (p *Person) recordEdits(ctx context.Context, set editSet) (recordedEvents []events.Event, err error) {
	var configEdits, artifactEdits []edit
	for _, fileEdit := range set.edits {
		if events.IsConfig(fileEdit.Path) {
			configEdits = append(configEdits, fileEdit)
		} else {
			artifactEdits = append(artifactEdits, fileEdit)
		}
	}
	configEdits, newSigners, err := p.prepareCouncil(configEdits)
	if err != nil {
		return nil, err
	}
	err = p.Gateway.Append(ctx, func(tx *gateway.Tx) error {
		for i, group := range [][]edit{configEdits, artifactEdits} {
			if len(group) == 0 {
				continue
			}
			draft, err := set.draftEvent(tx.State(), group, set.keys[i])
			if err != nil {
				return err
			}
			if set.summary == "" {
				if err := p.summarizeRevision(tx.State(), &draft); err != nil {
					return err
				}
			}
			event, err := p.addDraft(tx, draft)
			if err != nil {
				return err
			}
			recordedEvents = append(recordedEvents, *event)
		}
		for _, manifest := range set.manifests {
			event := events.Event{Cause: tx.State().GetLock(events.SettingsFile).LastWrite.ID, Gate: tx.State().CurrentGateName(), Actor: events.Actor{Name: p.Name, Via: p.Via}, Payload: manifest}
			if event.ID, err = tx.AddManifest(event, manifest); err != nil {
				return err
			}
			recordedEvents = append(recordedEvents, event)
		}
		return nil
	})
	// Remove the new keys only after a refusal. After any other failure, the events may have been written.
	if kind := fault.FindKind(err); err != nil && kind == fault.Refused {
		return nil, cmp.Or(p.Gateway.Keys.RemoveKeys(newSigners), err)
	}
	return recordedEvents, err
}

// summarizeRevision replaces the default summary of draft with a description of its changes, if draft modifies an artifact.
func (p *Person) summarizeRevision(s *state.State, draft *gateway.Draft) error {
	revision, isRevision := draft.Payload.(*events.Revision)
	if !isRevision {
		return nil
	}
	description, err := p.Gateway.SummarizeWrites(s, draft.Writes)
	if description != "" {
		revision.Summary, revision.Rationale = description, revision.Summary
	}
	return err
}

// draftEvent drafts the event of group, with key unless the timeline already has that key.
func (set *editSet) draftEvent(s *state.State, group []edit, key events.Key) (gateway.Draft, error) {
	draft, err := draftEdits(s, group, set.summary)
	if payload, isConfig := draft.Payload.(*events.Reconfiguration); isConfig {
		payload.MergedBy = set.mergedBy
	}
	if !s.HasKey(key) {
		draft.Key = key
	}
	return draft, err
}

func draftEdits(s *state.State, edits []edit, summary string) (draft gateway.Draft, err error) {
	revision := &events.Revision{Summary: cmp.Or(summary, describeEdits(edits))}
	draft.Cause, draft.Target, draft.Payload = s.GetLock(events.SettingsFile).LastWrite.ID, edits[0].Path, revision
	for _, fileEdit := range edits {
		lock := s.GetLock(fileEdit.Path)
		if lock.Blob != fileEdit.replacedBlob {
			return draft, fault.New(fault.Refused, "%s changed %s %w", lock.Writer, fileEdit.Path, errConcurrentEdit).WithHint("Run the command again.")
		}
		if lock.Exists() {
			draft.Cause, revision.ReplacedVersions = lock.LastWrite.ID, append(revision.ReplacedVersions, events.Lock{Path: lock.Path, Blob: lock.Blob})
		}
		draft.Writes, draft.Target = append(draft.Writes, fileEdit.Write), findCommonDirectory(draft.Target, fileEdit.Path)
	}
	if revision.IsDeletion = gateway.HasOnlyDeletes(draft.Writes); events.IsConfig(edits[0].Path) {
		draft.Payload = &events.Reconfiguration{Summary: revision.Summary}
	} else if draft.Target == "" {
		draft.Target = findCommonDirectory(edits[0].Path, path.Dir(edits[0].Path)+"/")
	}
	return draft, nil
}

// findCommonDirectory returns a if it equals or contains b, or else the deepest directory that contains both.
func findCommonDirectory(a, b string) string {
	for a != b && a != "" && (!strings.HasSuffix(a, "/") || !strings.HasPrefix(b, a)) {
		a, _ = path.Split(strings.TrimSuffix(a, "/"))
	}
	return a
}

func describeEdits(edits []edit) string {
	verb := "Edited"
	if edits[0].Delete {
		verb = "Deleted"
	} else if edits[0].replacedBlob.IsZero() {
		verb = "Added"
	}
	if len(edits) == 1 {
		return fmt.Sprintf("%s %s.", verb, edits[0].Path)
	}
	return fmt.Sprintf("%s %s, and changed %d more.", verb, edits[0].Path, len(edits)-1)
}

// prepareCouncil checks an edited council, and adds the roster lines of any new departments.
func (p *Person) prepareCouncil(edits []edit) (_ []edit, addedSigners []config.Signer, err error) {
	if len(edits) == 0 {
		return nil, nil, nil
	}
	if err := checkSnapshotUnchanged(edits); err != nil {
		return nil, nil, err
	}
	readFile := func(path string) ([]byte, error) {
		i := slices.IndexFunc(edits, func(e edit) bool { return e.Path == path })
		if i < 0 {
			return p.Gateway.ReadFile(path)
		}
		if edits[i].Delete {
			return nil, fs.ErrNotExist
		}
		return []byte(edits[i].Text), nil
	}
	var paths []string
	for lock := range p.Gateway.State().ListLocks(events.DepartmentsDir + "/") {
		paths = append(paths, lock.Path)
	}
	for _, fileEdit := range edits {
		if paths = append(paths, fileEdit.Path); fileEdit.Delete {
			paths = slices.DeleteFunc(paths, func(path string) bool { return path == fileEdit.Path })
		}
	}
	council, err := p.CheckCouncil.LoadValidCouncil(readFile, paths)
	if err != nil {
		return nil, nil, err
	}
	council.Roster, err = config.ReadRoster(readFile)
	if err != nil {
		return nil, nil, err
	}
	lines, addedSigners, err := createDepartmentKeys(p.Gateway.Keys.GenerateSigner, council.Order, council.Roster)
	if err != nil || len(addedSigners) == 0 {
		return edits, nil, err
	}
	roster, err := readFile(events.RosterFile)
	edits = slices.DeleteFunc(edits, func(e edit) bool { return e.Path == events.RosterFile })
	write := gateway.Write{Path: events.RosterFile, Text: strings.TrimRight(string(roster), "\r\n") + "\n" + lines}
	return append(edits, edit{write, p.Gateway.State().GetLock(events.RosterFile).Blob}), addedSigners, err
}
