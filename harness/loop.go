package harness

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"spiral/events"
	"spiral/events/bundle"
	"spiral/harness/prompt"
)

const (
	// maxLoopTurns is the number of turns after which a tool loop must end, whatever budget remains.
	maxLoopTurns = 150
	// maxUnpricedLoopTokens is the estimated number of input tokens after which the tool loop of a model without a price must end.
	maxUnpricedLoopTokens = 3_000_000
	// maxLoopRequestBytes limits a tool loop's request in a larger context window, because each turn pays for all of it.
	maxLoopRequestBytes = 400 << 10
	maxCallsPerTurn     = 32
	loopBytesPerToken   = 4
)

// ToolRunner runs the calls of one turn in order, and returns a result for each. It passes the tools that it does not implement
// to useOtherTool.
type ToolRunner func(ctx context.Context, calls []bundle.ToolUse, useOtherTool func(context.Context, bundle.ToolUse) (string, error)) ([]bundle.ToolResult, error)

// loopState is the progress of a tool loop: a conversation whose requests contain the transcript of all earlier turns. It is a
// function of the recorded answers and tool results, so a restarted wake rebuilds it.
type loopState struct {
	completedTurns, inputTokens int
	// previousRecord and previousParts are the record and the parts of the last answered request.
	previousRecord events.Hash
	previousParts  []bundle.Part
}

func (c *conversation) isLoop() bool { return c.RunTools != nil }

// prepareLoopRequest appends the transcript to request, which has all its other parts.
func (c *conversation) prepareLoopRequest(request *bundle.Request) {
	request.Turn, request.HasFollowUp = c.loop.completedTurns+1, true
	// Move the transcript to the end, so that the parts of each request start with those of the previous one.
	isTranscript := func(part bundle.Part) bool { return part.Kind.IsTranscript() }
	transcript := slices.DeleteFunc(slices.Clone(request.Parts), func(part bundle.Part) bool { return !isTranscript(part) })
	request.Parts = slices.DeleteFunc(slices.Clone(request.Parts), isTranscript)
	if c.traits != nil {
		fixedParts := bundle.Request{Turn: 1, Parts: request.Parts}
		transcript = prompt.CompactTranscript(transcript, min(c.maxRequestBytes, maxLoopRequestBytes)-fixedParts.Size())
	}
	request.Parts = append(request.Parts, transcript...)
}

// validateCalls returns an error if the calls of an answer cannot be run.
func (c *conversation) validateCalls(answer *bundle.Answer) error {
	if remainingTurns := c.Bundle.RemainingReads; remainingTurns != nil && *remainingTurns == 0 && !answer.IsDone {
		return fmt.Errorf("it is not final, and turn %d is the last", c.loop.completedTurns+1)
	}
	if len(answer.Calls) > maxCallsPerTurn {
		return fmt.Errorf("a turn may have %d calls", maxCallsPerTurn)
	}
	if len(answer.Edits)+len(answer.Files)+len(answer.Delete) > 0 && !answer.IsDone {
		return fmt.Errorf("only a final answer may have edits outside its calls; use %s", bundle.RepoEdit)
	}
	return c.validateToolNames(answer.Calls)
}

// runTurn runs the calls of the last response, and reports whether that response is final. Otherwise it extends the transcript.
func (c *conversation) runTurn(ctx context.Context) (isFinal bool, err error) {
	answer := &c.response.Answer
	results, err := c.RunTools(ctx, answer.Calls, c.runTool)
	if err != nil {
		return false, err
	}
	var turn []bundle.Part
	if remark := strings.TrimSpace(answer.Summary); remark != "" {
		turn = append(turn, bundle.Part{Kind: bundle.Remark, Text: remark})
	}
	for i, call := range answer.Calls {
		result := results[i].Text
		if len(result) > maxReadBytes {
			result = strings.ToValidUTF8(result[:maxReadBytes], "") + "\n(cut here: the rest does not fit)\n"
		}
		turn = append(turn, bundle.Part{Kind: bundle.Call, Text: c.Sanitize(formatCall(call))}, bundle.Part{Kind: bundle.Result, Text: c.Sanitize(result)})
	}
	isLastTurn := c.Bundle.RemainingReads != nil && *c.Bundle.RemainingReads == 0
	if answer.IsDone {
		// Accept a last turn whose calls failed, because the work so far would otherwise be lost.
		problem := errCallFailed
		if isLastTurn || !slices.ContainsFunc(results, func(result bundle.ToolResult) bool { return result.IsFailure }) {
			problem = c.validateFinalAnswer(ctx, answer)
		}
		if problem == nil {
			return true, nil
		} else if isLastTurn {
			return false, c.newUnusableError(problem)
		}
		turn = append(turn, bundle.Part{Kind: bundle.Result, Text: "The step goes on, because your answer is not final: " + c.Sanitize(problem.Error())})
	}
	return false, c.advanceLoop(turn)
}

var errCallFailed = errors.New("a call failed")

// advanceLoop appends turn to the transcript, and computes how many turns remain.
func (c *conversation) advanceLoop(turn []bundle.Part) error {
	request, err := c.buildRequest()
	if err != nil {
		return err
	}
	if c.loop.previousRecord, err = c.hashRequest(request); err != nil {
		return err
	}
	requestTokens := max(request.Size()/loopBytesPerToken, 1)
	c.loop.previousParts, c.loop.completedTurns, c.loop.inputTokens = request.Parts, c.loop.completedTurns+1, c.loop.inputTokens+requestTokens
	c.Bundle.Parts, c.rejections = append(slices.Clip(c.Bundle.Parts), turn...), nil
	remainingTurns := maxLoopTurns - c.loop.completedTurns - 1
	if c.traits != nil && c.traits.Unpriced {
		remainingTurns = min(remainingTurns, max((maxUnpricedLoopTokens-c.loop.inputTokens)/requestTokens-1, 1))
	}
	if previous := c.Bundle.RemainingReads; previous != nil && *previous == 1 {
		remainingTurns = 0
	}
	c.Bundle.RemainingReads = &remainingTurns
	return nil
}

// formatCall returns the JSON form of call, without its empty arguments.
func formatCall(call bundle.ToolUse) string {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(call) // a ToolUse has only strings
	return strings.Replace(text.String(), `,"path":""`, "", 1)
}
