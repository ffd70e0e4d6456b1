package harness

import (
	"context"
	"errors"
	"fmt"

	"spiral/events"
	"spiral/events/bundle"
	"spiral/gateway/calls"
	"spiral/gateway/providers/provider"
)

// AgentTools are the tools of a loop that an agent program runs itself, within one call.
type AgentTools interface {
	// RestoreFiles repeats the effects of the tool calls that earlier runs recorded.
	RestoreFiles(ctx context.Context) error
	// UseTool runs and records use. It passes the tools that it does not implement to useOtherTool.
	UseTool(ctx context.Context, use bundle.ToolUse, isFirstCall bool, useOtherTool func(context.Context, bundle.ToolUse) (string, error)) (bundle.ToolResult, error)
}

func (c *conversation) isAgentSession() bool {
	return c.AgentTools != nil && c.traits != nil && c.traits.IsAgent
}

// callAgent makes call a session with c.AgentTools. A tool's error, or the loss of the wake, stops the program and is returned.
func (c *conversation) callAgent(ctx context.Context, call *calls.TextCall) (settlement events.ID, err error) {
	sessionCtx, stopSession := context.WithCancelCause(ctx)
	defer stopSession(nil)
	call.StartSession = func() calls.ToolHandler {
		isFirstCall := true
		return func(ctx context.Context, toolCall provider.ToolCall) (string, bool) {
			var use bundle.ToolUse
			if err := events.DecodeJSON(toolCall.Arguments, &use); err != nil {
				return fmt.Sprintf("The arguments of %s are invalid: %v", toolCall.Name, err), true
			}
			use.Tool = bundle.Tool(toolCall.Name)
			if err := c.validateToolNames([]bundle.ToolUse{use}); err != nil {
				return err.Error(), true
			}
			result, err := c.useAgentTool(ctx, use, isFirstCall)
			// Ignore the error of a call that the end of the session interrupted.
			if isFirstCall = false; err != nil && ctx.Err() == nil {
				stopSession(err)
			}
			return result.Text, result.IsFailure || err != nil
		}
	}
	settlement, err = c.Executor.CallModel(sessionCtx, c.Gateway, call)
	if cause := context.Cause(sessionCtx); cause != nil && err != nil {
		return events.ID{}, cause
	}
	return settlement, err
}

func (c *conversation) useAgentTool(ctx context.Context, use bundle.ToolUse, isFirstCall bool) (bundle.ToolResult, error) {
	if c.IsSuperseded != nil && c.IsSuperseded(c.Gateway.State()) {
		return bundle.ToolResult{}, calls.ErrSuperseded
	}
	return c.AgentTools.UseTool(ctx, use, isFirstCall, c.runTool)
}

var errAgentCalls = errors.New("call your tools directly, and give no `calls` or `reads` in the answer")
