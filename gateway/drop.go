package gateway

import (
	"cmp"
	"context"
	"slices"

	"spiral/events"
	"spiral/events/fault"
	"spiral/events/state"
	"spiral/store"
	"spiral/store/objects"
)

// DropResult describes the events that DropReset removed.
type DropResult struct {
	// Events are the removed events, oldest first. First is the commit of the oldest event.
	Events []events.Event
	First  events.Hash
	// RequiredEvents are the events of the reset that could not be removed.
	RequiredEvents []events.Event
	// CarriedSpending is the cost of the removed calls, or nil.
	CarriedSpending *events.CarriedSpending
}

// DropReset removes a reset's events from the log, together with the council's later work, which may quote them. Other events by
// people are reappended, and person signs an event for the cost of the removed calls. It returns nil if there is no reset.
func (g *Gateway) DropReset(ctx context.Context, person string) (result *DropResult, err error) {
	err = g.Repo.NewLock("sync").WithLock(func() error {
		return g.Checkout().RunExclusively(ctx, func() error {
			reset, err := g.FindReset(ctx)
			if reset == nil {
				return err
			}
			result = new(DropResult)
			if err := g.rewriteLog(ctx, func() error { return g.dropEvents(ctx, reset, person, result) }); err != nil {
				return err
			}
			return g.clearReset(ctx)
		})
	})
	return result, err
}

func (g *Gateway) dropEvents(ctx context.Context, reset *Reset, person string, result *DropResult) error {
	previousState := g.workingProjection.state.Snapshot()
	result.First = reset.Events[len(reset.Events)-1].Commit
	_, base, err := g.ReadEntry(result.First)
	if err != nil {
		return err
	}
	_, laterCommits, err := walkFirstParents(ctx, g.Repo.Objects, previousState.Head().Commit, func(hash events.Hash, _ *objects.Commit) bool { return hash == base })
	if err != nil {
		return err
	}
	if err := g.workingProjection.rewindTo(ctx, g.Repo.Objects, base); err != nil {
		return err
	}
	if g.workingProjection.state.Head().IsCarryingOver {
		return fault.New(fault.Refused, "event %s was carried into this log by a reinit, and cannot be dropped", reset.Events[len(reset.Events)-1].ID.Short()).
			WithStep(fault.Restore)
	}
	r := newReappender(&Tx{gateway: g, state: g.workingProjection.state, batch: objects.NewBatch(g.Repo.Objects)})
	resetEventIDs := map[events.ID]bool{}
	for _, entry := range reset.Events {
		resetEventIDs[entry.ID] = true
	}
	for _, hash := range laterCommits {
		entry, draft, err := g.readDraft(hash)
		if err != nil {
			return err
		}
		isKept, err := r.reappendIfRetained(ctx, entry, draft, resetEventIDs[entry.ID])
		if err != nil {
			return err
		}
		if !isKept {
			r.causeByDroppedID[entry.ID], result.Events = cmp.Or(r.causeByDroppedID[entry.Cause], entry.Cause), append(result.Events, entry.Event)
		} else if resetEventIDs[entry.ID] {
			result.RequiredEvents = append(result.RequiredEvents, entry.Event)
		}
	}
	if result.CarriedSpending = state.ComputeSpendingSince(r.state, previousState, "The cost of events that were dropped after a reset."); result.CarriedSpending != nil {
		draft := Draft{Cause: r.state.Head().ID, Gate: r.state.CurrentGateName(), Actor: events.Actor{Name: person}, Payload: result.CarriedSpending}
		if _, err := r.Add(draft); err != nil {
			return fault.New(fault.Refused, "the cost of the dropped calls cannot be recorded: %w", err).
				WithStep(fault.RestoreAndReinit)
		}
	}
	if err := r.saveConflicts(); err != nil {
		return err
	}
	return g.writer.Commit(r.batch, previousState.Head().Commit, r.state.Head().Commit)
}

// reappendIfRetained reappends entry if the drop does not remove it. Events that start a fork, record funding or spending, or change
// only the roster are always kept, because other timelines and key files depend on them.
func (r *reappender) reappendIfRetained(ctx context.Context, entry *events.Entry, draft Draft, isReset bool) (isKept bool, err error) {
	isRequired := slices.Contains([]events.Type{events.ForkStarted, events.ForkFunded, events.BudgetCarried}, entry.Type()) ||
		len(entry.Changes) == 1 && entry.Changes[0].Path == events.RosterFile
	if !isRequired && (isReset || !r.isOwnEvent(entry)) {
		return false, nil
	}
	reason, err := r.tryReappend(ctx, entry, draft)
	switch {
	case err != nil || reason == "":
		return err == nil, err
	case isRequired:
		return false, fault.New(fault.Refused, "event %s (%s) must be kept, and is invalid without the dropped events: %s", entry.ID.Short(), entry.Type(), reason).
			WithStep(fault.RestoreAndReset)
	}
	return false, r.collectConflicts(entry, entry.Changes)
}

// RestoreReset resolves a reset by keeping its events, so that the branch can be updated to the log again. It returns nil if
// there is no reset.
func (g *Gateway) RestoreReset(ctx context.Context) (reset *Reset, err error) {
	err = g.Checkout().RunExclusively(ctx, func() error {
		if reset, err = g.FindReset(ctx); reset == nil {
			return err
		}
		return g.clearReset(ctx)
	})
	return reset, err
}

func (g *Gateway) clearReset(ctx context.Context) error {
	_, err := g.Repo.Git().Run(ctx, "update-ref", "-d", store.CheckoutRef(g.Timeline))
	return err
}
