package reinit

import (
	"cmp"
	"context"
	"slices"

	"spiral/events"
	"spiral/events/state"
	"spiral/gateway"
)

// history indexes the events of the old log.
type history struct {
	// ids holds the event IDs, indexed by position, which starts at 1.
	ids []events.ID
	// eventIDsByItem maps each work item to its events, oldest first.
	eventIDsByItem map[string][]events.ID
	// unusedCallsByTask maps each task to its answered calls since its last wake, newest first.
	unusedCallsByTask map[events.TaskID][]settledCall
	// rationaleBySummary maps each summary that code computed to its author's own. summaryByProposal has each proposal's summary.
	rationaleBySummary map[string]string
	summaryByProposal  map[events.ID]string
}

type settledCall struct {
	reservation, settlement events.ID
	request                 events.Hash
	shares                  []events.CallShare
}

func readHistory(ctx context.Context, g *gateway.Gateway, head state.Head) (*history, error) {
	h := &history{
		ids:            make([]events.ID, head.Position+1),
		eventIDsByItem: map[string][]events.ID{}, unusedCallsByTask: map[events.TaskID][]settledCall{},
		rationaleBySummary: map[string]string{}, summaryByProposal: map[events.ID]string{},
	}
	wokenTasks, settlementByReservation := map[events.TaskID]bool{}, map[events.ID]events.ID{}
	for position, commit := head.Position, head.Commit; position > 0; position-- {
		entry, parent, err := g.ReadEntry(commit)
		if err != nil {
			return nil, err
		}
		h.ids[position], commit = entry.ID, parent
		payload := events.UnwrapCarried(entry.Payload)
		switch body := payload.(type) {
		case *events.Wake:
			for _, wake := range (&events.Event{Payload: body}).ListWakes() {
				wokenTasks[wake.Task] = true
			}
		case *events.Revision:
			h.rationaleBySummary[body.Summary] = body.Rationale
		case *events.Proposal:
			h.summaryByProposal[entry.ID] = body.Summary
		case *events.Settlement:
			if body.Problem == "" {
				settlementByReservation[entry.Cause] = entry.ID
			}
		case *events.Reservation:
			if settlement, isSettled := settlementByReservation[entry.ID]; isSettled && body.Task != "" && !wokenTasks[body.Task] {
				h.unusedCallsByTask[body.Task] = append(h.unusedCallsByTask[body.Task], settledCall{entry.ID, settlement, body.Request, body.Shares})
			}
			delete(settlementByReservation, entry.ID)
		}
		if name, isItem := events.ParseItemName(entry.Target); isItem && payload.Type().IsItemEvent() && !payload.Type().IsBookkeeping() {
			h.eventIDsByItem[name] = append(h.eventIDsByItem[name], entry.ID)
		}
	}
	for _, ids := range h.eventIDsByItem {
		slices.Reverse(ids)
	}
	return h, ctx.Err()
}

func (h *history) findID(position int64) events.ID { return h.ids[position] }

// removeComputedSummaries restores the authors' own summaries in carriedState, because a computed one quotes replaced text.
func (h *history) removeComputedSummaries(carriedState *events.CarriedState) {
	for i := range carriedState.Flags {
		flag := &carriedState.Flags[i]
		flag.Resolution = cmp.Or(h.rationaleBySummary[flag.Resolution], flag.Resolution)
	}
	for i := range carriedState.Asks {
		ask := &carriedState.Asks[i].Body
		if summary, isKnown := h.summaryByProposal[ask.Proposal]; isKnown && ask.Kind == events.Consent {
			ask.Done = summary
		}
	}
}
