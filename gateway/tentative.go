package gateway

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"spiral/events"
	"spiral/events/state"
)

// TentativeAppend is an append whose events take effect only once the remote has them. If events from another clone arrive first
// and invalidate one of them, all are dropped instead of being superseded.
type TentativeAppend struct {
	Gateway *Gateway
	// ShouldRedraft causes the build function to run again if the events are dropped.
	ShouldRedraft bool
	// IsDropped reports, after Close, that the timeline contains neither the events nor replacements for them.
	IsDropped bool

	build func(*Tx) error
	ids   []events.ID
}

// Append calls Gateway.Append. If ShouldRedraft is set, build may run again on another goroutine until Close.
func (t *TentativeAppend) Append(ctx context.Context, build func(*Tx) error) error {
	t.build = func(tx *Tx) error {
		tx.tentativeAppend = t
		defer func() { tx.tentativeAppend = nil }()
		return build(tx)
	}
	return t.Gateway.Append(ctx, t.build)
}

func (t *TentativeAppend) trackEvent(id events.ID) {
	if t == nil {
		return
	}
	if t.Gateway.tentativeByEventID == nil {
		t.Gateway.tentativeByEventID = map[events.ID]*TentativeAppend{}
	}
	t.Gateway.tentativeByEventID[id], t.ids = t, append(t.ids, id)
}

// Close turns the events that are still unpushed into ordinary events.
func (t *TentativeAppend) Close() {
	t.Gateway.mu.Lock()
	defer t.Gateway.mu.Unlock()
	for _, id := range t.ids {
		delete(t.Gateway.tentativeByEventID, id)
	}
}

var errTentativeInvalid = errors.New("a tentative event is no longer valid")

// retryTentative reappends the tentative events at the start of unpushedCommits, and returns their count, or zero if the event
// firstID is not tentative.
func (r *reappender) retryTentative(ctx context.Context, firstID events.ID, unpushedCommits []events.Hash) (eventCount int, err error) {
	tentative := r.gateway.tentativeByEventID[firstID]
	if tentative == nil {
		return 0, nil
	}
	var entries []*events.Entry
	var drafts []Draft
	for _, hash := range unpushedCommits {
		entry, draft, err := r.gateway.readDraft(hash)
		if err != nil {
			return 0, err
		}
		if !slices.Contains(tentative.ids, entry.ID) {
			break
		}
		entries, drafts = append(entries, entry), append(drafts, draft)
	}
	err = r.runAtomically(func(*Tx) error {
		for i, entry := range entries {
			if reason, err := r.tryReappend(ctx, entry, drafts[i]); err != nil || reason != "" {
				return cmp.Or(err, errTentativeInvalid)
			}
		}
		return nil
	})
	if !errors.Is(err, errTentativeInvalid) {
		return len(entries), err
	}
	for _, entry := range entries {
		r.causeByDroppedID[entry.ID] = cmp.Or(r.causeByDroppedID[entry.Cause], entry.Cause)
	}
	tentative.IsDropped = !tentative.ShouldRedraft || r.runAtomically(tentative.build) != nil
	return len(entries), nil
}

// markDuplicateWakes invalidates the unpushed wakes of tasks that another machine has woken since the common event. The cost of
// their calls still counts.
func (r *reappender) markDuplicateWakes(unpushedCommits []events.Hash, commonState *state.State) error {
	// Count the local wakes that the remote already contains, so that they are not attributed to another machine.
	pushedWakeCountByTask := map[events.TaskID]int{}
	for _, hash := range unpushedCommits {
		entry, _, err := r.gateway.ReadEntry(hash)
		if err != nil {
			return err
		}
		if entry.Trace == "" {
			continue
		}
		_, isPushed := r.state.GetEvent(entry.ID)
		for _, wake := range entry.ListWakes() {
			commonTask, _ := commonState.GetTask(wake.Task)
			currentTask, _ := r.state.GetTask(wake.Task)
			if isPushed {
				pushedWakeCountByTask[wake.Task]++
			} else if currentTask.WakeCount > commonTask.WakeCount+pushedWakeCountByTask[wake.Task] {
				r.invalidTraces[entry.Trace] = true
			}
		}
	}
	return nil
}
