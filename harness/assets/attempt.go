package assets

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"spiral/events"
	"spiral/events/fault"
	"spiral/events/state"
	"spiral/gateway"
	"spiral/gateway/calls"
	"spiral/store/media"
)

// maxAttempts is the number of failed renders and rejecting verdicts for one order before the council opens an ASK.
const maxAttempts = 3

// errAwaitingAnswer reports that an order waits for a person's answer, or that the person has skipped it.
var errAwaitingAnswer = errors.New("the order is waiting for a person's answer")

// errModelSuspended reports that an order is not retried, because another order has suspended its model.
var errModelSuspended = errors.New("the model is suspended")

// renderWithRetry attempts item until it has an asset or needs a person's answer.
func (p *renderPass) renderWithRetry(ctx context.Context, item *Item) error {
	if checker, ok := item.generator.(calls.AvailabilityChecker); ok {
		if err := checker.CheckAvailable(); err != nil {
			return err
		}
	}
	orderLock, _ := p.orderLocks.LoadOrStore(item.Key, new(sync.Mutex))
	orderLock.(*sync.Mutex).Lock()
	defer orderLock.(*sync.Mutex).Unlock()
	defer p.removeHeartbeat(item.Name)
	retryCount := 0
	for ctx.Err() == nil {
		if item.hasResult(p.Gateway.State()) {
			item.Status = Current
			return nil
		}
		err := p.advanceOrder(ctx, item, &retryCount)
		if errors.Is(err, errAwaitingAnswer) || errors.Is(err, errModelSuspended) {
			return nil
		}
		if _, isRejected := errors.AsType[*calls.RejectedError](err); err != nil && !isRejected && !errors.Is(err, errRetryAfterAnswer) {
			return err
		}
	}
	return ctx.Err()
}

// hasResult reports whether the item's asset is a result of its order or a person's file.
func (i *Item) hasResult(currentState *state.State) bool {
	namedAsset := currentState.GetNamedAsset(i.Name)
	return namedAsset.IsUsable() && (namedAsset.ByPerson || namedAsset.Order == i.Key)
}

// isReadyForReview reports whether the item has pending candidates, and no further one may be rendered before their verdict.
func (i *Item) isReadyForReview(currentState *state.State) bool {
	pendingCount := len(listPendingCandidates(currentState, i.Key))
	return pendingCount >= i.CandidateCount() || pendingCount > 0 && currentState.GetAttempts(i.Key).ConsecutiveRejections >= maxAttempts
}

// advanceOrder takes the item's next step: it uses a selected candidate, records a verdict, or renders once.
func (p *renderPass) advanceOrder(ctx context.Context, item *Item, retryCount *int) error {
	currentState := p.Gateway.State()
	if _, isSelected := currentState.FindSelectedCandidate(item.Key); isSelected {
		return p.Gateway.Append(ctx, func(tx *gateway.Tx) error {
			manifestEvents, err := p.addSelectedManifest(tx, item)
			p.recordEvents(manifestEvents...)
			return err
		})
	}
	if item.isReadyForReview(currentState) {
		return p.reviewCandidates(ctx, item, listPendingCandidates(currentState, item.Key))
	}
	return p.attemptRender(ctx, item, retryCount)
}

// attemptRender makes one render call. It adds the call's retries after busy errors to retryCount, the total for the order.
func (p *renderPass) attemptRender(ctx context.Context, item *Item, retryCount *int) error {
	currentState := p.Gateway.State()
	attempts := currentState.GetAttempts(item.Key)
	call := p.buildMediaCall(ctx, currentState, item, attempts)
	if attempts.ConsecutiveRejections >= maxAttempts {
		if err := p.askAboutFailures(ctx, call, item, attempts); err != nil {
			return err
		}
	} else if err := p.checkNotSuspended(item); err != nil {
		return err
	}
	if err := requireFrozenLocks(currentState, item, call.Render.Locks); err != nil {
		return err
	}
	if err := p.EnsureLocal(ctx, item.Recipe.ListInputs()); err != nil {
		return err
	}
	call.RetryCount = *retryCount
	call.CheckRetry = func() error {
		if err := p.checkNotSuspended(item); err != nil {
			return err
		}
		return requireFrozenLocks(p.Gateway.State(), item, call.Render.Locks)
	}
	err := p.Executor.RenderAsset(ctx, p.Gateway, call)
	*retryCount = call.RetryCount
	if outcomeErr, ok := errors.AsType[*calls.UnknownOutcomeError](err); ok {
		return p.askAboutOutcome(ctx, call, item, outcomeErr)
	}
	return err
}

func requireFrozenLocks(currentState *state.State, item *Item, locks []events.Lock) error {
	if path := currentState.FindUnfrozenPath(locks); path != "" && item.Recipe.Tool == events.Video && item.ComputePrice() > 0 {
		return fault.New(fault.Waiting, "%s is not frozen, and paid video requires frozen locks", path).
			WithStep(fault.FreezeAndRun, path)
	}
	return nil
}

// EnsureLocal fetches the assets that are missing from this machine, and returns an error if any is still missing.
func (p *Pipeline) EnsureLocal(ctx context.Context, assets []events.Asset) error {
	missingAssets := p.Gateway.Assets().ListMissing(assets)
	if len(missingAssets) > 0 && p.Fetch != nil {
		if err := p.Fetch(ctx, missingAssets); err != nil {
			return err
		}
	}
	if missingAssets = p.Gateway.Assets().ListMissing(missingAssets); len(missingAssets) > 0 {
		return fault.New(fault.Failed, "assets recorded in the log are missing from this clone (%d, such as %s)", len(missingAssets), missingAssets[0].SHA256).
			WithStep(fault.SyncAssets)
	}
	return nil
}

// newEventTemplate returns the common fields of the events that render the item.
func (i *Item) newEventTemplate(cause events.ID) events.Event {
	return events.Event{Cause: cause, Gate: i.Gate, Target: i.Target, Actor: events.Actor{Name: i.Department, Role: events.Renderer, Model: i.Recipe.Model}}
}

func (p *renderPass) buildMediaCall(ctx context.Context, currentState *state.State, item *Item, attempts state.Attempts) *calls.MediaCall {
	locks, cause := item.resolveLocks(currentState)
	if attempts.RejectedCount > 0 {
		cause = attempts.Last
	}
	r := &calls.MediaCall{
		EventTemplate: item.newEventTemplate(cause),
		Render:        events.Render{Tool: item.Recipe.Tool, Name: item.Name, IsRetry: attempts.RejectedCount > 0}, Recipe: item.Recipe, Model: item.generator,
		OnHeartbeat: func(job string) { p.writeHeartbeat(item.Name, job) }, PollTimeout: cmp.Or(p.PollTimeout, 5*time.Minute),
		Validate: func(path string, asset events.Asset) error {
			return media.ValidateOutput(ctx, item.Recipe.Tool, path, asset)
		},
	}
	if item.Recipe.Tool == events.Video {
		r.Render.Locks = locks
	}
	if r.Recipe.Attempt = attempts.NextIndex; r.Recipe.Seed != 0 {
		r.Recipe.Seed += int64(attempts.NextIndex)
	}
	attempts.Remark = item.findRemark(currentState)
	r.Recipe.Prompt = appendRetryNotes(r.Recipe.Prompt, item.Recipe.Tool, attempts)
	r.OnSettled = func(tx *gateway.Tx, settlement events.ID, renderErr error) (err error) {
		event := r.EventTemplate
		manifest := &events.Manifest{Name: item.Name, Asset: tx.State().GetSettlementAsset(settlement), Recipe: r.Recipe, Order: item.Key, Locks: locks, Call: settlement}
		switch _, isRecorded := tx.State().FindCandidate(item.Key, settlement); {
		case renderErr != nil:
			event.Payload = &events.Discard{Name: item.Name, Order: item.Key, Reason: renderErr.Error()}
			event.ID, err = tx.Add(gateway.Draft{Event: event})
		case isRecorded, item.IsBuiltin() && item.hasResult(tx.State()):
			return nil // the asset was added concurrently
		case item.IsBuiltin():
			event.Payload = manifest
			event.ID, err = tx.AddManifest(event, manifest)
		default:
			event.Payload = (*events.Candidate)(manifest)
			_, err = tx.Add(gateway.Draft{Event: event})
			return err
		}
		if err == nil {
			p.recordEvents(event)
		}
		return err
	}
	return r
}

// findRemark returns a person's reasons for rejecting the item's results. The rejected asset may belong to an earlier order, for
// example if one of its inputs was rejected too.
func (i *Item) findRemark(currentState *state.State) string {
	remark := currentState.GetAttempts(i.Key).Remark
	if namedAsset := currentState.GetNamedAsset(i.Name); remark == "" && namedAsset.IsRejected {
		return currentState.GetAttempts(namedAsset.Order).Remark
	}
	return remark
}

// remarkLabel introduces a person's reason for a rejection, which may describe either the rejected result or the expected one.
const remarkLabel = "Feedback on a rejected result (any fault that it describes must be absent, and any change that it requests must be made)"

// appendRetryNotes returns prompt with the reasons for which earlier results were rejected. It adds nothing to a prompt that is
// spoken, and no verdict to a prompt for audio, whose defects are technical. A generator tends to render whatever its prompt names,
// so a verdict's defects are included only if it has no correction.
func appendRetryNotes(prompt string, tool events.MediaTool, attempts state.Attempts) string {
	appendNote := func(label, text string) {
		if text != "" {
			prompt = strings.TrimSuffix(prompt, "\n") + "\n- " + label + ": " + events.TruncateLine(text, maxReasonLength) + "\n"
		}
	}
	if tool != events.Speech {
		appendNote(remarkLabel, attempts.Remark)
	}
	if tool != events.Image && tool != events.Video {
		return prompt
	}
	if appendNote("Required", attempts.Correction); attempts.Correction == "" {
		appendNote("Do not repeat these defects of a rejected result", attempts.Defects)
	}
	return prompt
}

// heartbeatPath returns the file whose modification time is the last heartbeat of the named asset. Heartbeats are only
// informational, and are not committed.
func (p *Pipeline) heartbeatPath(name string) string {
	return p.Gateway.Repo.PrivatePath(filepath.Join("heartbeats", events.NewKey(p.Gateway.Timeline, name).String()))
}

func (p *Pipeline) writeHeartbeat(name, job string) {
	if os.MkdirAll(filepath.Dir(p.heartbeatPath(name)), 0o755) == nil {
		_ = os.WriteFile(p.heartbeatPath(name), []byte(job), 0o644)
	}
}

func (p *Pipeline) removeHeartbeat(name string) { _ = os.Remove(p.heartbeatPath(name)) }

// ReadLastHeartbeat returns the time at which the named asset's job was last reported as running, or the zero time.
func (p *Pipeline) ReadLastHeartbeat(name string) time.Time {
	if info, err := os.Stat(p.heartbeatPath(name)); err == nil {
		return info.ModTime()
	}
	return time.Time{}
}
