package calls

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"spiral/events"
	"spiral/gateway/providers/provider"
	"spiral/store/retry"
)

const (
	// A batch is polled after a tenth of the time that it has been awaited, within these bounds.
	minPollInterval, maxPollInterval = 200 * time.Millisecond, time.Minute
	// batchPollTimeout is how long polling may fail before the batch is left for a later run.
	batchPollTimeout = time.Hour
	// maxClockSkew is the assumed maximum difference between the provider's clock and this machine's.
	maxClockSkew = time.Hour
	// defaultLookupDelay is the default of TextModel.LookupDelay.
	defaultLookupDelay = 30 * time.Second
)

// errNotSubmitted means that no batch of the provider contains a reservation's entry.
var errNotSubmitted = errors.New("the provider has no batch with this request, so it was not billed")

// batchWatch is the polling state of one batch, which all calls that wait for the batch share.
type batchWatch struct {
	// waiterCount is guarded by batchWatches.mu.
	waiterCount int

	mu                                   sync.Mutex
	startTime, nextPollTime, successTime time.Time
	resultByID                           map[string]provider.BatchResult
}

// batchWatches has a batchWatch for each batch that a call waits for. The zero value is ready for use.
type batchWatches struct {
	mu        sync.Mutex
	watchByID map[string]*batchWatch
}

// joinWatch returns the watch of batchID, and reports whether it is new. The caller must call leaveWatch.
func (w *batchWatches) joinWatch(batchID string) (watch *batchWatch, isNew bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if watch = w.watchByID[batchID]; watch == nil {
		if w.watchByID == nil {
			w.watchByID = map[string]*batchWatch{}
		}
		watch, isNew = &batchWatch{startTime: time.Now(), successTime: time.Now()}, true
		w.watchByID[batchID] = watch
	}
	watch.waiterCount++
	return watch, isNew
}

func (w *batchWatches) leaveWatch(batchID string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.watchByID[batchID].waiterCount--; w.watchByID[batchID].waiterCount == 0 {
		delete(w.watchByID, batchID)
	}
}

// pollIfDue returns the batch's results, or else the delay until the next poll. It returns no transient error until polls have
// failed for batchPollTimeout.
func (w *batchWatch) pollIfDue(ctx context.Context, client provider.BatchProvider, batchID string) (_ map[string]provider.BatchResult, delay time.Duration, err error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.resultByID == nil && !time.Now().Before(w.nextPollTime) {
		w.resultByID, err = client.PollBatch(ctx, batchID)
		if err == nil {
			w.successTime = time.Now()
		} else if !hasKind(err, provider.Busy) || time.Since(w.successTime) > batchPollTimeout {
			return nil, 0, err
		}
		w.nextPollTime = time.Now().Add(min(max(time.Since(w.startTime)/10, minPollInterval), maxPollInterval))
	}
	return w.resultByID, time.Until(w.nextPollTime), nil
}

// waitForEntry waits until one of batchIDs has ended with a result for entryID. It returns errNotSubmitted if all have ended
// without one. It calls onWait for each batch in progress that no other call waits for.
func (m *TextModel) waitForEntry(ctx context.Context, batchIDs []string, entryID string, onWait func(batchID string)) (batchID string, _ provider.BatchResult, _ error) {
	watchByID, isUnreported := map[string]*batchWatch{}, map[string]bool{}
	for _, id := range batchIDs {
		watchByID[id], isUnreported[id] = m.watches.joinWatch(id)
		defer m.watches.leaveWatch(id)
	}
	for {
		minDelay := maxPollInterval
		for id, watch := range watchByID {
			resultByID, delay, err := watch.pollIfDue(ctx, m.Batches, id)
			if result, found := resultByID[entryID]; found || err != nil {
				return id, result, err
			}
			if resultByID != nil {
				delete(watchByID, id)
			} else if minDelay = min(minDelay, delay); isUnreported[id] {
				isUnreported[id] = false
				onWait(id)
			}
		}
		if len(watchByID) == 0 {
			return "", provider.BatchResult{}, errNotSubmitted
		}
		if err := retry.Sleep(ctx, minDelay); err != nil {
			return "", provider.BatchResult{}, err
		}
	}
}

// findEntry looks for the entry of reservation in the provider's recent batches, after a submission with an unknown outcome. A
// batch reveals its entries only when it ends, so this waits for each candidate.
func (m *TextModel) findEntry(ctx context.Context, reservation events.ID, onWait func(batchID string)) (batchID string, result provider.BatchResult, err error) {
	var searchedIDs []string
	// Search twice, because the provider may still be creating the batch during the first search.
	for _, delay := range []time.Duration{0, cmp.Or(m.LookupDelay, defaultLookupDelay)} {
		if err := retry.Sleep(ctx, delay); err != nil {
			return "", result, err
		}
		batchIDs, err := m.Batches.ListBatches(ctx, reservation.Time().Add(-maxClockSkew))
		if err != nil {
			return "", result, err
		}
		batchIDs = slices.DeleteFunc(batchIDs, func(id string) bool {
			_, isOwn := m.queue.submittedIDs.Load(id)
			return isOwn || slices.Contains(searchedIDs, id)
		})
		if batchID, result, err = m.waitForEntry(ctx, batchIDs, reservation.String(), onWait); !errors.Is(err, errNotSubmitted) {
			return batchID, result, err
		}
		searchedIDs = batchIDs
	}
	return "", result, errNotSubmitted
}
