package harness

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"spiral/events"
	"spiral/events/bundle"
	"spiral/gateway/calls"
	"spiral/gateway/rules"
)

// wakeBatch is the wakes of one department that share their calls and their wake.recorded event. All have the same snapshot.
type wakeBatch struct {
	wakes []*artifactWake
	// failure is the error of the first wake that failed alone. That wake is not recorded.
	failure error
	// remainingFailures is the number of wakes that may still fail alone in the current role. At zero, the wakes that lack that
	// role's answer are left to a later batch, which limits the cost of a model that fails every task.
	remainingFailures int
	// commandFailureCount is the number of wakes whose command or check could not be completed.
	commandFailureCount int
}

func newWakeBatch(contexts []*WakeContext) *wakeBatch {
	b, cache := new(wakeBatch), new(contextCache)
	for _, wake := range contexts {
		b.wakes = append(b.wakes, &artifactWake{WakeContext: wake, cache: cache, proposal: RoleResponse{Actor: wake.RecorderActor()}})
	}
	return b
}

// computeResults sets each wake's outcome and writes.
func (b *wakeBatch) computeResults(ctx context.Context) error {
	for _, w := range b.wakes {
		if err := w.prepareWake(); err != nil {
			return err
		}
	}
	for _, w := range b.selectWakes(nil) {
		if err := w.authorizeCommands(ctx); err != nil {
			return err
		}
	}
	if err := b.runRoles(ctx); err != nil {
		return err
	}
	for _, w := range b.selectWakes(nil) {
		if err := w.reconcileProposal(); err != nil {
			return err
		}
	}
	return b.runCommands(ctx, slices.DeleteFunc(slices.Clone(b.wakes), func(w *artifactWake) bool {
		return w.isAbandoned || w.Outcome == events.Early || w.Outcome == events.Idle || !w.hasCommandChecks() || w.Snapshot.IsRetired(w.Task)
	}), (*artifactWake).checkRecordedFiles)
}

// selectWakes returns the wakes that run roles, have not failed, and satisfy isSelected if it is not nil.
func (b *wakeBatch) selectWakes(isSelected func(*artifactWake) bool) []*artifactWake {
	return slices.DeleteFunc(slices.Clone(b.wakes), func(w *artifactWake) bool {
		return w.request == nil || w.isAbandoned || isSelected != nil && !isSelected(w)
	})
}

// abandonWake excludes w from the batch. The task stays due.
func (b *wakeBatch) abandonWake(w *artifactWake, cause error) {
	if w.isAbandoned = true; b.failure == nil {
		if taskErr, isTaskError := errors.AsType[*TaskError](cause); isTaskError {
			cause = taskErr.Cause
		}
		b.failure = &TaskError{Task: w.Task, Cause: cause, IsIsolated: true}
	}
}

// requestAnswers obtains the answer of role for each of wakes: from code, from a replayed recording, or from shared calls.
func (b *wakeBatch) requestAnswers(ctx context.Context, role events.Role, wakes []*artifactWake) error {
	var pendingTurns []*turn
	for _, w := range wakes {
		if w.usesCode(role) {
			if err := w.answerByCode(role); err != nil {
				b.abandonWake(w, err)
			}
			continue
		}
		t, err := w.newTurn(role)
		if err == nil {
			err = t.addToolDescriptions(ctx)
		}
		if err != nil {
			return err
		}
		switch isReused, err := w.recording.reuseAnswer(t.conversation); {
		case err != nil:
			return err
		case isReused:
			w.isResolverReplayed = role == events.Resolver
			t.acceptResponse(t.conversation, t.response)
		default:
			pendingTurns = append(pendingTurns, t)
		}
	}
	// A later batch has a different request, so it would pay for the generator's answers again. One failure of a later role
	// therefore does not end the batch.
	if b.remainingFailures = 2; role == events.Generator {
		b.remainingFailures = 1
	}
	return b.callInBatch(ctx, pendingTurns)
}

// turn is one wake's request to one role, as a conversation that could be held alone.
type turn struct {
	*conversation
	wake *artifactWake
}

// acceptResponse gives the wake its response, and the tool results of source for its later roles.
func (t *turn) acceptResponse(source *conversation, response RoleResponse) {
	for _, part := range source.Bundle.Parts {
		if part.TaskNumbers = nil; part.Kind == bundle.Read {
			addRead(t.wake.request, part)
		}
	}
	t.wake.acceptResponse(t.Role, response)
}

func (b *wakeBatch) callAlone(ctx context.Context, t *turn) error {
	switch err := t.runConversation(ctx); {
	case err == nil:
		t.acceptResponse(t.conversation, t.response)
	case IsTaskError(err) && !IsUnavailable(err):
		b.remainingFailures--
		b.abandonWake(t.wake, err)
	default:
		return err
	}
	return nil
}

// callInBatch makes one call for all of turns, or for each half if that call is unusable. Each invalid entry is then requested
// alone.
func (b *wakeBatch) callInBatch(ctx context.Context, turns []*turn) error {
	if b.remainingFailures == 0 || len(turns) == 0 {
		for _, t := range turns {
			t.wake.isAbandoned = true
		}
		return nil
	}
	if len(turns) == 1 {
		return b.callAlone(ctx, turns[0])
	}
	c := mergeConversations(turns)
	err := c.runConversation(ctx)
	for _, t := range turns {
		t.CallIDs = append(t.CallIDs, c.CallIDs...)
	}
	if errors.Is(err, errBatchUnusable) {
		if err := b.callInBatch(ctx, turns[:len(turns)/2]); err != nil {
			return err
		}
		return b.callInBatch(ctx, turns[len(turns)/2:])
	} else if err != nil {
		return err
	}
	for i, t := range turns {
		response := c.response
		if response.Answer = c.entries[i].answer; c.entries[i].err == nil {
			t.acceptResponse(c, response)
			continue
		}
		// Redact the error, because a decoding error quotes the entry after its JSON escapes are resolved.
		t.rejections = []string{events.TruncateLine(c.Gateway.Keys.Secrets.Redact(c.entries[i].err.Error()), maxRejectionLength)}
		if err := b.callInBatch(ctx, turns[i:i+1]); err != nil {
			return err
		}
	}
	return nil
}

// recordResults appends the results of all wakes in one transaction. If a rule refuses that transaction, it appends each wake
// separately, so that only the wakes at fault fail.
func (b *wakeBatch) recordResults(ctx context.Context) ([]events.Event, error) {
	wakes := slices.DeleteFunc(slices.Clone(b.wakes), func(w *artifactWake) bool { return w.isAbandoned })
	if len(wakes) == 0 {
		return nil, b.failure
	}
	recordedEvents, err := recordWakes(ctx, wakes)
	if _, isViolation := errors.AsType[*rules.Violation](err); !isViolation || len(b.wakes) == 1 {
		if errors.Is(err, calls.ErrSuperseded) {
			return nil, cmp.Or(b.failure, err)
		}
		return recordedEvents, cmp.Or(err, b.failure)
	}
	for _, w := range wakes {
		wakeEvents, err := recordWakes(ctx, []*artifactWake{w})
		recordedEvents = append(recordedEvents, wakeEvents...)
		if _, isViolation := errors.AsType[*rules.Violation](err); isViolation {
			b.abandonWake(w, err)
		} else if err != nil && !errors.Is(err, calls.ErrSuperseded) {
			return recordedEvents, err
		}
	}
	return recordedEvents, b.failure
}
