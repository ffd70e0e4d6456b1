package anthropic

import (
	"context"
	"errors"
	"time"

	sdk "github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/anthropics/anthropic-sdk-go/v2/packages/param"

	"spiral/gateway/providers/provider"
)

const batchesPerPage = 100

func (c *client) SubmitBatch(ctx context.Context, entries []provider.BatchEntry) (batchID string, err error) {
	var params sdk.MessageBatchNewParams
	var prompts []*provider.Prompt
	for _, entry := range entries {
		prompts = append(prompts, entry.Prompt)
		params.Requests = append(params.Requests, sdk.MessageBatchNewParamsRequest{
			CustomID: entry.ID, Params: param.Override[sdk.MessageBatchNewParamsRequestParams](buildRequest(entry.Prompt)),
		})
	}
	err = provider.RunRequest(ctx, func(ctx context.Context) error {
		batch, err := c.messages.Batches.New(ctx, params, listBetaOptions(prompts...)...)
		if err != nil {
			return err
		}
		if batch == nil || batch.ID == "" {
			return errors.New("the response has no batch ID")
		}
		batchID = batch.ID
		return nil
	})
	return batchID, err
}

func (c *client) PollBatch(ctx context.Context, batchID string) (resultByID map[string]provider.BatchResult, err error) {
	err = provider.RunRequest(ctx, func(ctx context.Context) error {
		batch, err := c.messages.Batches.Get(ctx, batchID, sdk.MessageBatchGetParams{})
		switch {
		case err != nil || batch == nil || batch.ProcessingStatus != sdk.MessageBatchProcessingStatusEnded:
			return err
		case !batch.ArchivedAt.IsZero():
			return &provider.Error{Kind: provider.NoModel, Message: "the batch's results are no longer available"}
		}
		resultByID = map[string]provider.BatchResult{}
		stream := c.messages.Batches.ResultsStreaming(ctx, batchID, sdk.MessageBatchResultsParams{})
		for stream.Next() {
			entry := stream.Current()
			resultByID[entry.CustomID] = convertBatchResult(&entry.Result)
		}
		if err := errors.Join(stream.Err(), stream.Close()); err != nil || int64(len(resultByID)) >= countEntries(batch) {
			return err
		}
		return errors.New("the batch's results are incomplete")
	})
	if err != nil {
		return nil, err
	}
	return resultByID, nil
}

// convertBatchResult marks each failure as unbilled, because Anthropic bills only the entries that succeed.
func convertBatchResult(result *sdk.MessageBatchResultUnion) provider.BatchResult {
	var failure *provider.Error
	switch result.Type {
	case "succeeded":
		var call provider.Call
		readMessage(&result.Message, &call)
		call.Reply.Text, call.Reply.Progress = call.Text(), provider.Progress{}
		return provider.BatchResult{Reply: call.Reply}
	case "errored":
		failure = provider.ParseError([]byte(result.Error.RawJSON()))
	case "expired":
		failure = &provider.Error{Kind: provider.Busy, Message: "the batch expired before this request was processed"}
	default:
		failure = &provider.Error{Kind: provider.Canceled, Message: "the batch was canceled before this request was processed"}
	}
	failure.Unbilled = true
	return provider.BatchResult{Err: failure}
}

func countEntries(batch *sdk.MessageBatch) int64 {
	counts := batch.RequestCounts
	return counts.Processing + counts.Succeeded + counts.Errored + counts.Canceled + counts.Expired
}

func (c *client) ListBatches(ctx context.Context, startTime time.Time) (batchIDs []string, err error) {
	err = provider.RunRequest(ctx, func(ctx context.Context) error {
		// Stop at the first older batch, because the API lists the newest batch first.
		pager := c.messages.Batches.ListAutoPaging(ctx, sdk.MessageBatchListParams{Limit: sdk.Int(batchesPerPage)})
		for pager.Next() && pager.Current().CreatedAt.After(startTime) {
			if batch := pager.Current(); countEntries(&batch) <= provider.MaxBatchEntries {
				batchIDs = append(batchIDs, batch.ID)
			}
		}
		return pager.Err()
	})
	return batchIDs, err
}
