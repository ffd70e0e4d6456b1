package harness

import (
	"context"
	"slices"

	"spiral/events"
	"spiral/events/bundle"
)

// resumeConversation skips the calls that an earlier run replaced with other requests, because repeating them would pay for a
// recorded answer again. It returns errBatchUnusable if that run split the batch.
func (c *conversation) resumeConversation(ctx context.Context) error {
	if c.traits == nil {
		return nil
	}
	answered, failures, err := c.findAnsweredAttempt(ctx)
	switch {
	case err != nil:
		return err
	case answered != nil:
		c.rejections, c.maxRequestBytes, c.maxOutputTokens = answered.rejections, answered.maxRequestBytes, answered.maxOutputTokens
		c.CallIDs = append(c.CallIDs, failures...)
		return nil
	}
	return c.checkEarlierSplit(ctx)
}

// checkEarlierSplit returns errBatchUnusable if the log has an answer for a first half of the batch.
func (c *conversation) checkEarlierSplit(ctx context.Context) error {
	for taskCount := len(c.turns) / 2; taskCount > 0; taskCount /= 2 {
		firstTasks := c.turns[0].conversation
		if taskCount > 1 {
			firstTasks = mergeConversations(c.turns[:taskCount])
		}
		switch answered, _, err := firstTasks.findAnsweredAttempt(ctx); {
		case answered != nil || IsTaskError(err):
			return errBatchUnusable
		case err != nil:
			return err
		}
	}
	return nil
}

// findAnsweredAttempt returns c, or a copy of c that is prepared for a retry, if the log has an answer to its request. Otherwise
// answered is nil. failures lists the settlements of the attempts that preceded that retry.
func (c *conversation) findAnsweredAttempt(ctx context.Context) (answered *conversation, failures []events.ID, _ error) {
	request, err := c.buildRequest()
	if err != nil {
		return nil, nil, err
	}
	hash, err := c.hashRequest(request)
	if err != nil {
		return nil, nil, err
	}
	if c.hasRecordedAnswer(ctx, hash) {
		return c, nil, nil
	}
	failure, hasFailed := c.Gateway.State().GetLastFailure(hash)
	if !hasFailed || c.turns != nil || len(c.rejections) == maxRepairs {
		return nil, nil, nil
	}
	problem, err := c.readProblem(failure)
	if err != nil {
		return nil, nil, err
	}
	// A settlement does not record the kind of its failure, so look up each request that prepareRetry could have made.
	for _, adjustLimits := range []func(*conversation){func(*conversation) {}, (*conversation).raiseOutputLimit, (*conversation).reduceRequestLimit} {
		retry := new(*c)
		retry.rejections = append(slices.Clip(c.rejections), problem)
		adjustLimits(retry)
		if answered, failures, err = retry.findAnsweredAttempt(ctx); answered != nil {
			return answered, slices.Insert(failures, 0, failure), nil
		} else if err != nil && !IsTaskError(err) {
			return nil, nil, err
		}
	}
	return nil, nil, nil
}

// readProblem returns the problem that settlement records, or "" if settlement is superseded or not on this timeline.
func (w *WakeContext) readProblem(settlement events.ID) (string, error) {
	row, found := w.Gateway.State().GetEvent(settlement)
	if !found {
		return "", nil
	}
	entry, _, err := w.Gateway.ReadEntry(row.Commit)
	if err != nil {
		return "", err
	}
	if payload, isSettlement := entry.Payload.(*events.Settlement); isSettlement {
		return payload.Problem, nil
	}
	return "", nil
}

// hasRecordedAnswer reports whether any timeline has an answer to request, or a provider is still working on one.
func (w *WakeContext) hasRecordedAnswer(ctx context.Context, request events.Hash) bool {
	_, isRecorded := w.Gateway.State().GetRecordedResponse(request)
	if !isRecorded {
		_, isRecorded = w.Gateway.State().GetOpenJob(request)
	}
	if !isRecorded && w.Executor.FindAnswer != nil {
		_, isRecorded = w.Executor.FindAnswer(ctx, request)
	}
	return isRecorded
}

func (h *Harness) hashRequest(request *bundle.Request) (events.Hash, error) {
	record, err := request.EncodeRecord()
	if err != nil {
		return events.Hash{}, err
	}
	return h.Gateway.HashRecord(record)
}
