package provider

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"time"
)

// BatchProvider is a Provider with a batch API. Its errors are an *Error or ctx.Err().
type BatchProvider interface {
	// SubmitBatch creates a batch. An unbilled *Error means that none was created. After any other error the outcome is unknown.
	SubmitBatch(ctx context.Context, entries []BatchEntry) (batchID string, err error)
	// PollBatch returns the result of each entry by its ID, or a nil map while the batch is in progress. The error's kind is
	// NoModel if the provider has no such batch, or no longer has its results.
	PollBatch(ctx context.Context, batchID string) (map[string]BatchResult, error)
	// ListBatches returns the IDs of the batches that were created after startTime and have at most MaxBatchEntries entries.
	ListBatches(ctx context.Context, startTime time.Time) (batchIDs []string, err error)
}

// MaxBatchEntries is the size of the largest batch that is submitted.
const MaxBatchEntries = 200

// BatchEntry is one prompt of a batch.
type BatchEntry struct {
	// ID is unique, and has at most 64 letters, digits, hyphens and underscores.
	ID     string
	Prompt *Prompt
}

// BatchResult is the outcome of one entry. Err is nil unless the entry failed.
type BatchResult struct {
	Reply Reply
	Err   *Error
}

// RunRequest is like RunExchange, for requests whose JSON response is not a model's reply and is decoded by sendRequest.
func RunRequest(ctx context.Context, sendRequest func(context.Context) error) error {
	_, err := RunExchange(ctx, &Prompt{}, func(ctx context.Context, call *Call) error {
		call.passesJSON = true
		if err := sendRequest(ctx); err != nil || call.readErr != nil {
			// Treat the outcome as unknown after a server or gateway error, because the request may have taken effect.
			if call.responseErr != nil && slices.Contains([]int{http.StatusInternalServerError, http.StatusBadGateway, http.StatusGatewayTimeout}, call.status) {
				call.responseErr.Unbilled = false
			}
			return errors.Join(err, call.readErr)
		}
		call.Reply.Stop = Finished
		return nil
	})
	return err
}
