package calls

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"spiral/events"
	"spiral/gateway/providers/provider"
)

const (
	// batchWindow is how long a batch stays open after its last entry. It is submitted at most maxBatchWindow after its first.
	batchWindow, maxBatchWindow = 500 * time.Millisecond, 5 * time.Second
	// maxBatchBytes keeps a batch far below the providers' size limits, and its upload within submitTimeout.
	maxBatchBytes = 16 << 20
	// submitTimeout limits a submission, which continues after an interruption so that its batch ID can be recorded.
	submitTimeout = 5 * time.Minute
)

// queuedEntry is a prompt that waits to be submitted.
type queuedEntry struct {
	provider.BatchEntry
	prefixes  []prefix
	byteCount int
}

// openBatch collects the entries of one submission.
type openBatch struct {
	entries   []*queuedEntry
	byteCount int
	deadline  time.Time
	timer     *time.Timer
	// isClosed is true once the submission has begun, after which entries does not change.
	isClosed bool
	// done is closed after id and err are set.
	done chan struct{}
	id   string
	err  error
}

// batchQueue groups the concurrent calls to one model into batches. The zero value is ready for use.
type batchQueue struct {
	mu      sync.Mutex
	current *openBatch
	// submittedIDs has a key for each batch that this queue created.
	submittedIDs sync.Map
}

// submitEntry adds entry to a batch, and returns that batch's ID once it is submitted. If it returns ctx.Err(), the entry was not
// sent.
func (q *batchQueue) submitEntry(ctx context.Context, client provider.BatchProvider, entry *queuedEntry) (batchID string, err error) {
	batch := q.addEntry(context.WithoutCancel(ctx), client, entry)
	select {
	case <-batch.done:
	case <-ctx.Done():
		if q.removeEntry(batch, entry) {
			return "", ctx.Err()
		}
		<-batch.done
	}
	return batch.id, copyError(batch.err)
}

// copyError copies a provider's error that several calls receive, because each call redacts its message.
func copyError(err error) error {
	if failure, ok := errors.AsType[*provider.Error](err); ok {
		return new(*failure)
	}
	return err
}

func (q *batchQueue) addEntry(ctx context.Context, client provider.BatchProvider, entry *queuedEntry) *openBatch {
	q.mu.Lock()
	defer q.mu.Unlock()
	batch := q.current
	if batch == nil || batch.isClosed || len(batch.entries) == provider.MaxBatchEntries || batch.byteCount+entry.byteCount > maxBatchBytes {
		batch = &openBatch{deadline: time.Now().Add(maxBatchWindow), done: make(chan struct{})}
		batch.timer, q.current = time.AfterFunc(batchWindow, func() { q.submitBatch(ctx, client, batch) }), batch
	} else if batch.timer.Stop() {
		batch.timer.Reset(min(batchWindow, time.Until(batch.deadline)))
	}
	batch.entries, batch.byteCount = append(batch.entries, entry), batch.byteCount+entry.byteCount
	return batch
}

// removeEntry reports whether entry was removed before the submission of batch began.
func (q *batchQueue) removeEntry(batch *openBatch, entry *queuedEntry) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	if !batch.isClosed {
		batch.entries = slices.DeleteFunc(batch.entries, func(other *queuedEntry) bool { return other == entry })
	}
	return !batch.isClosed
}

func (q *batchQueue) submitBatch(ctx context.Context, client provider.BatchProvider, batch *openBatch) {
	defer close(batch.done)
	q.mu.Lock()
	batch.isClosed = true
	q.mu.Unlock()
	if len(batch.entries) == 0 {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, submitTimeout)
	defer cancel()
	if batch.id, batch.err = client.SubmitBatch(ctx, prepareEntries(batch.entries)); batch.err == nil {
		q.submittedIDs.Store(batch.id, true)
	}
}

// prepareEntries sets a cache breakpoint only where entries share a prefix, because a cache entry expires before the next batch.
func prepareEntries(queuedEntries []*queuedEntry) (entries []provider.BatchEntry) {
	countByKey := map[events.Key]int{}
	for _, entry := range queuedEntries {
		for _, p := range entry.prefixes {
			countByKey[p.key]++
		}
	}
	for _, entry := range queuedEntries {
		setBreakpoints(entry.Prompt, slices.DeleteFunc(entry.prefixes, func(p prefix) bool { return !p.isShared || countByKey[p.key] < 2 }))
		entries = append(entries, entry.BatchEntry)
	}
	return entries
}
