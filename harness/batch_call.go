package harness

import (
	"context"
	"errors"
	"slices"

	"spiral/events"
	"spiral/events/bundle"
	"spiral/gateway/calls"
	"spiral/gateway/rules"
)

// maxRejectionLength is the maximum length of the reason that a model receives for an invalid entry.
const maxRejectionLength = 2000

// errBatchUnusable means that a batch's request exceeds the model's context window, or that its call failed as a whole. Each half
// is then requested separately, which costs no more than a retry and isolates a task that the provider refuses.
var errBatchUnusable = errors.New("the batch's call has no usable answer")

// batchEntry is the result of validating one task's entry of a batch's answer.
type batchEntry struct {
	answer bundle.Answer
	err    error
}

// mergeConversations returns the conversation that answers all of turns.
func mergeConversations(turns []*turn) *conversation {
	c := new(*turns[0].conversation)
	c.WakeContext = new(*c.WakeContext)
	c.CallIDs, c.turns = nil, turns
	requests := make([]*bundle.Request, len(turns))
	for i, t := range turns {
		requests[i] = t.Bundle
	}
	if c.Bundle = bundle.MergeRequests(requests); c.traits == nil {
		c.model = perTaskModel{c.model, turns}
	}
	return c
}

// parseEntries validates each task's entry separately. It returns an error only if text as a whole is unusable.
func (c *conversation) parseEntries(ctx context.Context, text string) (err error) {
	c.entries, c.response.Answer, c.hasStrayEntry = nil, bundle.Answer{}, false
	entryTexts, err := bundle.SplitAnswer(text, len(c.turns))
	if err != nil {
		return newSyntaxError(err)
	}
	if entryTexts[0] == entryTexts[1] && entryTexts[0] != "" {
		c.response.Answer, err = c.parseEntry(ctx, entryTexts[0]) // equal entries are a request for reads
		return err
	}
	c.entries = make([]batchEntry, len(c.turns))
	for i, t := range c.turns {
		entry := &c.entries[i]
		if entry.answer, entry.err = t.parseEntry(ctx, entryTexts[i]); entry.err == nil && len(entry.answer.Reads) > 0 {
			entry.err = errors.New(`"reads" belongs beside "tasks", not in an entry`)
		}
	}
	usedEntryCount := len(slices.DeleteFunc(entryTexts, func(entry string) bool { return entry == "" }))
	if c.hasStrayEntry = bundle.CountEntries(text) > usedEntryCount; usedEntryCount == 0 && !c.hasStrayEntry {
		return newSyntaxError(errors.New(`"tasks" has no entries`))
	}
	return nil
}

// listDenials returns the attempts in the latest answer's entries that a rule refuses.
func (c *conversation) listDenials() (denials []calls.Denial) {
	for i, entry := range c.entries {
		if forbiddenErr, isForbidden := errors.AsType[*calls.ForbiddenError](entry.err); isForbidden {
			denials = append(denials, calls.Denial{Event: c.turns[i].NewEvent(c.response.Actor, forbiddenErr.AttemptedPayload), Violation: forbiddenErr.Violation})
		}
	}
	if c.hasStrayEntry {
		violation := rules.NewViolation(rules.Work, "each entry of the answer must have a distinct task number from 1 to %d", len(c.turns))
		denials = append(denials, calls.Denial{Event: c.NewEvent(c.response.Actor, new(events.Revision)), Violation: violation})
	}
	return denials
}

// listShares weights each task of a batch by the size of the parts that only it has.
func (c *conversation) listShares() (shares []events.CallShare) {
	for _, t := range c.turns {
		shares = append(shares, events.CallShare{Task: t.Task, Target: t.NewEvent(events.Actor{}, nil).Target, Weight: 1})
	}
	for _, part := range c.Bundle.Parts {
		if len(part.TaskNumbers) == 1 {
			shares[part.TaskNumbers[0]-1].Weight += int64(len(part.Text))
		}
	}
	return shares
}

// perTaskModel answers a batch by calling a model that is not a language model once for each of turns. It omits the entry of a
// task for which that model fails, so the task is requested alone and reports the failure.
type perTaskModel struct {
	bundle.Model
	// turns have each task's own request, because merging requests changes the order of their parts.
	turns []*turn
}

func (m perTaskModel) Call(ctx context.Context, _ *bundle.Request) (string, events.Charge, error) {
	var totalCharge events.Charge
	entries := make([]string, len(m.turns))
	for i, t := range m.turns {
		request, err := t.buildRequest()
		if err != nil {
			return "", totalCharge, err
		}
		text, charge, err := m.Model.Call(ctx, request)
		if totalCharge.Cost = totalCharge.Add(charge.Cost); err == nil {
			entries[i] = text
		} else if ctx.Err() != nil {
			return "", totalCharge, ctx.Err()
		}
	}
	// A complete answer is returned even if ctx is canceled, so that the next run reuses it.
	return bundle.JoinEntries(entries), totalCharge, nil
}
