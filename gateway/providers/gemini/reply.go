package gemini

import (
	"encoding/json"
	"errors"
	"iter"
	"slices"

	"google.golang.org/genai"

	"spiral/gateway/providers/provider"
)

func readStream(stream iter.Seq2[*genai.GenerateContentResponse, error], reader *reader) error {
	for chunk, err := range stream {
		if err != nil {
			return convertAPIError(err)
		}
		if err := reader.readChunk(chunk); err != nil {
			return err
		}
	}
	if reader.call.JSONBody != nil {
		return reader.readJSONBody()
	}
	return nil
}

func convertAPIError(err error) error {
	failure, ok := errors.AsType[genai.APIError](err)
	if !ok {
		return err
	}
	body, err := json.Marshal(struct{ Error genai.APIError }{failure})
	if err != nil {
		return err
	}
	return provider.ParseError(body)
}

type reader struct {
	call   *provider.Call
	isFlex bool
	// isFinished is true once a finish or block reason is received, after which the reported usage is final.
	isFinished bool
}

// readJSONBody reads one response, or the array of responses that a stream becomes without server-sent events.
func (r *reader) readJSONBody() error {
	body := r.call.JSONBody
	if body[0] != '[' {
		body = slices.Concat([]byte("["), body, []byte("]"))
	}
	var chunks []genai.GenerateContentResponse
	err := json.Unmarshal(body, &chunks)
	for i := 0; err == nil && i < len(chunks); i++ {
		err = r.readChunk(&chunks[i])
	}
	return err
}

func (r *reader) readChunk(chunk *genai.GenerateContentResponse) (err error) {
	r.call.MarkStarted()
	if counts := chunk.UsageMetadata; counts != nil && counts.PromptTokenCount > 0 {
		r.call.Reply.Progress.Usage = provider.NewUsage(int64(counts.PromptTokenCount)+int64(counts.ToolUsePromptTokenCount),
			int64(counts.CachedContentTokenCount), 0, int64(counts.CandidatesTokenCount)+int64(counts.ThoughtsTokenCount))
	}
	if counts := chunk.UsageMetadata; r.isFlex && counts != nil && counts.ServiceTier == genai.ServiceTierStandard {
		r.call.Reply.IsStandardTier = true
	}
	if chunk.PromptFeedback != nil && chunk.PromptFeedback.BlockReason != "" {
		r.call.Reply.Stop, r.isFinished = provider.Refused, true
	} else if len(chunk.Candidates) > 0 && chunk.Candidates[0] != nil {
		err = r.readCandidate(chunk.Candidates[0])
	}
	if r.isFinished {
		r.call.Reply.Usage = r.call.Reply.Progress.Usage
	}
	return err
}

func (r *reader) readCandidate(candidate *genai.Candidate) (err error) {
	if candidate.Content != nil {
		for _, part := range candidate.Content.Parts {
			if err := r.readPart(part); err != nil {
				return err
			}
		}
	}
	if reason := candidate.FinishReason; reason != "" && reason != genai.FinishReasonUnspecified {
		r.isFinished = true
		r.call.Reply.Stop, err = convertFinishReason(reason)
	}
	return err
}

func (r *reader) readPart(part *genai.Part) (err error) {
	if part == nil {
		return nil
	}
	if part.Thought {
		r.call.CountOutput(part.Text)
		return nil
	}
	r.call.AppendText(part.Text)
	if function := part.FunctionCall; function != nil {
		arguments := []byte("{}")
		if function.Args != nil {
			arguments, err = json.Marshal(function.Args)
		}
		r.call.Reply.ToolCalls = append(r.call.Reply.ToolCalls, provider.ToolCall{Name: function.Name, Arguments: string(arguments)})
	}
	return err
}

func convertFinishReason(reason genai.FinishReason) (provider.StopReason, error) {
	switch reason {
	case genai.FinishReasonStop:
		return provider.Finished, nil
	case genai.FinishReasonMaxTokens, genai.FinishReasonContinuation:
		return provider.Truncated, nil
	case genai.FinishReasonMalformedFunctionCall, genai.FinishReasonMalformedResponse,
		genai.FinishReasonUnexpectedToolCall, genai.FinishReasonTooManyToolCalls:
		return provider.Malformed, nil
	case genai.FinishReasonOther:
		return "", &provider.Error{Kind: provider.Busy, Message: "the model stopped with " + string(reason)}
	}
	return provider.Refused, nil
}
