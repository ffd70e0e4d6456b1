package query

import (
	"slices"

	"spiral/events"
	"spiral/events/state"
)

// Origin is an event together with the timeline that has it, which may be a promoted fork.
type Origin struct {
	Timeline Timeline
	Event    Event
	// Transfers lists the promotions, undos and renames that later carried the event's result unchanged, newest first.
	Transfers []Origin

	// path, version and line are the content that Event wrote, if the origin is that of a file.
	path    string
	version state.PathEvent
	line    *lineRef
}

// FindPromotion returns the promotion that brought the event's result from a fork, or nil.
func (o Origin) FindPromotion() *Event {
	for _, transfer := range o.Transfers {
		if transfer.Event.Type == events.ForkPromoted {
			return &transfer.Event
		}
	}
	return nil
}

// openPromotedFork returns the fork at the head that the commit promotion merged.
func (t Timeline) openPromotedFork(promotion events.Hash) (Timeline, error) {
	forkState, err := t.Log.LoadPromotedState(promotion)
	return Timeline{State: forkState, Log: t.Log}, err
}

// LocateEvent finds an event by any name that ResolveEventName accepts, on this timeline or else on a fork that it has promoted.
func (t Timeline) LocateEvent(name string) (Origin, error) {
	event, lookupErr := t.FindEvent(name)
	if lookupErr == nil || t.State.Err() != nil {
		return Origin{Timeline: t, Event: event}, lookupErr
	}
	for _, row := range slices.Backward(slices.Collect(t.State.ListPromotions())) {
		fork, err := t.openPromotedFork(row.Commit)
		if err != nil {
			return Origin{}, err
		}
		// An event that both timelines have was not found above because its name is ambiguous.
		if event, err := fork.FindEvent(name); err == nil && !t.hasEvent(event.ID) {
			promotion, err := t.ReadEvent(row.Commit)
			return Origin{Timeline: fork, Event: event, Transfers: []Origin{{Timeline: t, Event: promotion}}}, err
		}
	}
	return Origin{}, lookupErr
}

func (t Timeline) hasEvent(id events.ID) bool {
	_, found := t.State.GetEvent(id)
	return found
}

// traceContent returns the event that first wrote line of path, or the version of path at maxPosition if line is nil. It
// continues past promotions, undos and renames. The origin's version is zero if path had no such content.
func (t Timeline) traceContent(path string, maxPosition int64, line *lineRef) (origin Origin, _ error) {
	for {
		version, olderLine, err := t.blameContent(path, maxPosition, line)
		if err != nil || version.Version == 0 {
			return origin, err
		}
		event, err := t.ReadEvent(version.Commit)
		if err != nil {
			return origin, err
		}
		transfers := origin.Transfers
		if origin.version.Version > 0 {
			transfers = append(transfers, origin)
		}
		origin, line = Origin{Timeline: t, Event: event, Transfers: transfers, path: path, version: version, line: olderLine}, olderLine
		switch sourcePath := findMoveSource(event.Payload, path); {
		case event.Type == events.ForkPromoted:
			if t, err = t.openPromotedFork(event.Commit); err != nil {
				return origin, err
			}
			maxPosition = anyPosition
		case event.isUndo():
			undoneEvent, _ := t.State.GetEvent(*event.CausedBy)
			maxPosition = undoneEvent.Position - 1
		case sourcePath != "":
			path, maxPosition = sourcePath, version.Position-1
		default:
			return origin, nil
		}
	}
}

// findMoveSource returns the path that payload renames to path, or "".
func findMoveSource(payload events.Payload, path string) string {
	if revision, isRevision := payload.(*events.Revision); isRevision {
		for _, move := range revision.Moves {
			if move.To == path {
				return move.From
			}
		}
	}
	return ""
}

// FindOriginal returns o or, if its event is a promotion's copy of an asset's event, the event on the fork.
func (o Origin) FindOriginal() (Origin, error) {
	if !isAssetCopy(o.Event.Payload) {
		return o, nil
	}
	promotion := o.Event
	for isAssetCopy(promotion.Payload) {
		var err error
		if promotion, err = o.Timeline.ReadEventByID(*promotion.CausedBy); err != nil {
			return o, err
		}
	}
	if promotion.Type != events.ForkPromoted {
		return o, nil // the copy is from a replaced log
	}
	fork, err := o.Timeline.openPromotedFork(promotion.Commit)
	if err != nil {
		return o, err
	}
	commit := findCopiedCommit(fork.State, o.Event.Payload)
	if commit.IsZero() {
		return o, fork.State.Err()
	}
	event, err := fork.ReadEvent(commit)
	return Origin{Timeline: fork, Event: event, Transfers: append(slices.Clip(o.Transfers), Origin{Timeline: o.Timeline, Event: promotion})}, err
}

func isAssetCopy(payload events.Payload) bool {
	switch payload := payload.(type) {
	case *events.Manifest:
		return payload.Creator != ""
	case *events.Candidate:
		return payload.Creator != ""
	case *events.AssetVerdict:
		return payload.Creator != ""
	}
	return false
}

// findCopiedCommit returns the commit on fork that assetCopy is a copy of, or zero.
func findCopiedCommit(fork *state.State, assetCopy events.Payload) events.Hash {
	switch payload := assetCopy.(type) {
	case *events.Manifest:
		return fork.GetNamedAsset(payload.Name).Commit
	case *events.Candidate:
		candidate, _ := fork.FindCandidate(payload.Order, payload.Call)
		return candidate.Commit
	case *events.AssetVerdict:
		for _, judgedCandidate := range payload.Candidates {
			if candidate, found := fork.FindCandidate(payload.Order, judgedCandidate.Render); found {
				return candidate.Review.Commit
			}
		}
	}
	return events.Hash{}
}

// FindChainStart returns the newest event that carried the result and is not a promotion, or else o.
func (o Origin) FindChainStart() Origin {
	for _, transfer := range o.Transfers {
		if transfer.Event.Type != events.ForkPromoted {
			return transfer
		}
	}
	return o
}

// listChain returns the promotions that carried the result, and then the causal chain from FindChainStart.
func (o Origin) listChain() (chain []Event, _ error) {
	start := o.FindChainStart()
	for _, transfer := range o.Transfers {
		if transfer.Event.ID == start.Event.ID {
			break
		}
		chain = append(chain, transfer.Event)
	}
	for event, err := range start.Timeline.ListCauses(start.Event.Commit) {
		if err != nil {
			return nil, err
		}
		chain = append(chain, event)
	}
	return chain, nil
}
