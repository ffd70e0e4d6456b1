package reinit

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"spiral/events"
	"spiral/events/config"
	"spiral/events/fault"
	"spiral/events/state"
	"spiral/gateway"
)

// builder drafts the events of a new log.
type builder struct {
	*Plan
	tx      *gateway.Tx
	owner   string
	genesis events.ID
}

// BuildLog writes the new log's objects, signed by owner, and returns its head. It updates no ref. configWrites replace or add
// configuration files, such as a new roster.
func (p *Plan) BuildLog(ctx context.Context, owner string, configWrites []gateway.Write) (state.Head, error) {
	newState, err := p.gateway.BuildLog(func(tx *gateway.Tx) error {
		b := &builder{Plan: p, tx: tx, owner: owner}
		pinningFiles, err := b.addGenesis(configWrites)
		if err != nil {
			return err
		}
		if err := b.addCarriedEvents(ctx); err != nil {
			return err
		}
		for _, step := range []func() error{b.addAssets, b.addSpending, b.addState, b.addDeletions} {
			if err := step(); err != nil {
				return err
			}
		}
		return b.addPinnedFiles(pinningFiles)
	})
	if err != nil {
		return state.Head{}, err
	}
	return newState.Head(), p.checkScrubbed(ctx, newState.Head().Commit)
}

func (b *builder) addDraft(draft gateway.Draft) error {
	draft.Actor, draft.Cause = events.Actor{Name: b.owner}, cmp.Or(draft.Cause, b.genesis)
	if _, err := b.tx.Add(draft); err != nil {
		return err
	}
	return b.tx.SpillObjects()
}

func (f *plannedFile) toWrite() gateway.Write {
	if f.blob == f.lock.Blob {
		return gateway.Write{Path: f.lock.Path, Blob: f.blob, Mode: f.lock.Mode}
	}
	return gateway.Write{Path: f.lock.Path, Text: f.text, Mode: f.lock.Mode}
}

// addGenesis adds the genesis event, and returns the files that pin the old genesis commit, such as CI workflows. Those can be
// added only after the new genesis has a hash.
func (b *builder) addGenesis(configWrites []gateway.Write) (pinningFiles []gateway.Write, _ error) {
	writeByPath := map[string]gateway.Write{}
	for path, file := range b.fileByPath {
		if !events.IsConfig(path) || !file.lock.Exists() || file.isRemoved {
			continue
		}
		text, err := b.gateway.ReadText(file.lock.Blob)
		if err != nil {
			return nil, err
		}
		writeByPath[path] = gateway.Write{Path: path, Text: cmp.Or(file.text, text), Mode: file.lock.Mode}
	}
	for _, replacement := range configWrites {
		if replacement.Text = b.scrubber.scrubText(replacement.Path, replacement.Text); !b.isRemoved(replacement.Path) {
			writeByPath[replacement.Path] = replacement
		}
	}
	var writes []gateway.Write
	for _, path := range slices.Sorted(maps.Keys(writeByPath)) {
		write := writeByPath[path]
		if path == events.SettingsFile {
			write.Text = config.WithCurrentFormat(write.Text)
		}
		if strings.HasPrefix(path, ".") && path != events.RosterFile && strings.Contains(write.Text, b.Previous.Genesis.String()) {
			pinningFiles = append(pinningFiles, write)
		} else {
			writes = append(writes, write)
		}
	}
	oldGenesisEntry, _, err := b.gateway.ReadEntry(b.Previous.Genesis)
	if err != nil {
		return nil, err
	}
	genesis := &events.Genesis{Previous: &b.Previous}
	if original, ok := oldGenesisEntry.Payload.(*events.Genesis); ok {
		genesis.Template = b.scrubber.scrubString(original.Template)
	}
	id := events.NewID()
	err = b.addDraft(gateway.Draft{ID: id, Payload: genesis, Writes: writes})
	b.genesis = id
	return pinningFiles, err
}

func (b *builder) addPinnedFiles(pinningFiles []gateway.Write) error {
	if len(pinningFiles) == 0 {
		return nil
	}
	for i := range pinningFiles {
		pinningFiles[i].Text = strings.ReplaceAll(pinningFiles[i].Text, b.Previous.Genesis.String(), b.tx.State().Head().Genesis.String())
	}
	return b.addDraft(gateway.Draft{Payload: &events.Reconfiguration{Summary: "Pinned the new genesis commit."}, Writes: pinningFiles})
}

// addCarriedEvents adds the old events that the state refers to, each with its origin, in their original order. The order of
// people's events and freezes determines what the council may change, so it must be preserved.
func (b *builder) addCarriedEvents(ctx context.Context) error {
	filesByEvent := map[events.ID][]*plannedFile{}
	for _, path := range slices.Sorted(maps.Keys(b.fileByPath)) {
		if file := b.fileByPath[path]; !events.IsConfig(path) && !file.isOmitted {
			filesByEvent[file.lock.LastWrite.ID] = append(filesByEvent[file.lock.LastWrite.ID], file)
		}
	}
	itemEventIDs := map[events.ID]bool{}
	for _, ids := range b.history.eventIDsByItem {
		for _, id := range ids {
			itemEventIDs[id] = true
		}
	}
	ids := slices.AppendSeq(slices.AppendSeq(slices.AppendSeq(b.carriedState.ListEvents(), maps.Keys(filesByEvent)), maps.Keys(itemEventIDs)), maps.Keys(b.recordByEventID))
	var positions []int64
	for _, id := range ids {
		if row, found := b.oldState.GetEvent(id); found {
			positions = append(positions, row.Position, row.Origin)
		}
	}
	slices.Sort(positions)
	for _, position := range slices.Compact(positions) {
		id := b.history.findID(position)
		if err := b.addCarriedEvent(id, filesByEvent[id], itemEventIDs[id]); err != nil {
			return fmt.Errorf("carry over event %s: %w", id.Short(), err)
		}
		if err := ctx.Err(); err != nil {
			return err
		}
	}
	return nil
}

func (b *builder) addCarriedEvent(id events.ID, files []*plannedFile, isItemEvent bool) error {
	row, _ := b.oldState.GetEvent(id)
	entry, err := b.gateway.ReadFullEntry(row.Commit)
	if err != nil {
		return err
	}
	body, err := b.buildCarriedPayload(entry, row, isItemEvent)
	if err != nil {
		return err
	}
	draft := gateway.Draft{ID: id, Key: entry.Key, Payload: body, Record: b.recordByEventID[id]}
	if !b.isRemoved(entry.Target) {
		draft.Target = entry.Target
	}
	if b.oldState.Council().GateIndex(entry.Gate) >= 0 {
		draft.Gate, draft.Round = entry.Gate, entry.Round
	}
	if _, isCarried := b.tx.State().GetEvent(entry.Cause); isCarried {
		draft.Cause = entry.Cause
	} else if !row.IsByPerson() {
		draft.Cause = b.history.findID(row.Origin)
	}
	for _, file := range files {
		lock := file.lock
		body.Files = append(body.Files, events.CarriedFile{Path: lock.Path, Writer: lock.Writer, ByPerson: lock.ByPerson, WasByPerson: lock.WasByPerson, IsEventTriggered: lock.IsEventTriggered, Base: file.base})
		if lock.Exists() {
			draft.Writes = append(draft.Writes, file.toWrite())
		}
	}
	return b.addDraft(draft)
}

// selectCarriedSummary returns the description of payload without quotations of replaced text, which the new log must not contain.
func selectCarriedSummary(payload events.Payload) string {
	if revision, isRevision := payload.(*events.Revision); isRevision {
		return revision.AuthorSummary()
	}
	return payload.FormatDescription()
}

// buildCarriedPayload returns the payload that carries entry over. It omits the text of an event about a removed file, because that
// text may quote the file.
func (b *builder) buildCarriedPayload(entry *events.Entry, row state.EventRow, isItemEvent bool) (body *events.CarriedEvent, err error) {
	body = &events.CarriedEvent{OriginalType: entry.Type(), By: entry.Actor.Name, ByPerson: row.IsByPerson(), Headline: entry.FormatHeadline(), Summary: selectCarriedSummary(entry.Payload)}
	if previouslyCarried, ok := entry.Payload.(*events.CarriedEvent); ok {
		body.OriginalType, body.By, body.Headline = previouslyCarried.OriginalType, previouslyCarried.By, previouslyCarried.Headline
	}
	if b.isRemoved(entry.Target) || slices.ContainsFunc(entry.Changes, func(change events.Change) bool { return b.isRemoved(change.Path) }) {
		body.Headline, body.Summary = "act on a file that has been removed", ""
	}
	original := events.UnwrapCarried(entry.Payload)
	_, isAnswer := original.(*events.Answer)
	isCall := body.OriginalType.HasCost()
	if original.Type() == body.OriginalType && (isItemEvent || isAnswer || isCall) {
		if body.Payload, err = json.Marshal(original); err != nil {
			return nil, err
		}
	}
	_, err = scrubValue(b.scrubber, body)
	return body, err
}

func (b *builder) addAssets() error {
	for _, asset := range b.assets {
		s := b.tx.State()
		event := events.Event{Cause: cmp.Or(s.GetLock(asset.row.Target).LastWrite.ID, b.genesis), Actor: events.Actor{Name: b.owner}, Target: asset.row.Target}
		var err error
		if event.Cause, err = b.tx.AddReviewHistory(event, asset.history); err != nil {
			return fmt.Errorf("carry over the verdicts on the asset %s: %w", asset.row.Name, err)
		}
		if _, exists := s.GetEvent(asset.row.Manifest.ID); !exists {
			event.ID = asset.row.Manifest.ID
		}
		if _, err := b.tx.AddManifest(event, asset.manifest); err != nil {
			return fmt.Errorf("carry over the asset %s: %w", asset.row.Name, err)
		}
		if err := b.tx.SpillObjects(); err != nil {
			return err
		}
	}
	for _, order := range b.unfinishedOrders {
		event := events.Event{Cause: cmp.Or(b.tx.State().GetLock(order.target).LastWrite.ID, b.genesis), Actor: events.Actor{Name: b.owner}, Target: order.target}
		if _, err := b.tx.AddReviewHistory(event, order.history); err != nil {
			return fmt.Errorf("carry over the candidates for %s: %w", order.target, err)
		}
	}
	return nil
}

func (b *builder) addSpending() error {
	if b.spending == nil {
		return nil
	}
	if _, err := scrubValue(b.scrubber, b.spending); err != nil {
		return err
	}
	return b.addDraft(gateway.Draft{Payload: b.spending})
}

func (b *builder) addState() error {
	parts, err := splitState(b.carriedState, events.MaxMessageSize/4)
	if err != nil {
		return err
	}
	for _, part := range parts {
		if err := b.addDraft(gateway.Draft{Payload: part}); err != nil {
			return err
		}
	}
	return nil
}

// addDeletions deletes the placeholders of removed artifacts, as the owner's own edit.
func (b *builder) addDeletions() error {
	revision := &events.Revision{Summary: "Removed from the log.", IsDeletion: true}
	draft := gateway.Draft{Gate: b.tx.State().CurrentGateName(), Payload: revision}
	for _, path := range slices.Sorted(maps.Keys(b.fileByPath)) {
		if file := b.fileByPath[path]; file.isRemoved && !file.isOmitted {
			draft.Target = cmp.Or(draft.Target, path)
			draft.Writes, revision.ReplacedVersions = append(draft.Writes, gateway.Write{Path: path, Delete: true}), append(revision.ReplacedVersions, events.Lock{Path: path, Blob: file.blob})
		}
	}
	if len(draft.Writes) == 0 {
		return nil
	}
	return b.addDraft(draft)
}

// checkScrubbed reads every object reachable from head, and returns an error if one contains data that must be removed.
func (p *Plan) checkScrubbed(ctx context.Context, head events.Hash) error {
	return p.gateway.WalkHistory(ctx, []string{head.String()}, func(historyText gateway.HistoryText) error {
		isPlaceholder := historyText.Text == removedFileText
		if p.scrubber.scrubText(historyText.Path, historyText.Text) == historyText.Text && (isPlaceholder || historyText.Path == "" || !p.scrubber.isNamedPath(historyText.Path)) {
			return nil
		}
		return fault.New(fault.Refused, "%s of the new log would still contain data that must be removed", cmp.Or(p.scrubber.scrubString(historyText.Path), "an event")).
			WithHint("Nothing was changed. A text to remove may be part of a required name, such as a department's. Specify a longer text.")
	})
}
