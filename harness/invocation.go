package harness

import (
	"context"
	"slices"

	"spiral/events"
	"spiral/events/bundle"
	"spiral/gateway"
	"spiral/gateway/calls"
	"spiral/gateway/tools"
)

// newWorkspace returns an empty workspace for the wake's commands and tool calls.
func (w *WakeContext) newWorkspace() *tools.Workspace {
	return &tools.Workspace{Host: w.Host, Gateway: w.Gateway, State: w.Snapshot, Department: w.Department, Subscription: w.Subscription, Subject: w.Subject}
}

// runInvocation returns the result of invocation and its settlement, which is zero in a replay. It runs invocation only if the log
// has no result. A failure or a missing consent is a *TaskError.
func (w *WakeContext) runInvocation(ctx context.Context, invocation *tools.Invocation) (result string, call events.ID, err error) {
	var authorizeErr error
	call, err = w.Executor.CallModel(ctx, w.Gateway, &calls.TextCall{
		EventTemplate: w.NewEvent(w.newActor(events.Script, invocation.Request.Model), nil), Task: w.Task, Model: invocation, Request: invocation.Request,
		Authorize:      func(ctx context.Context) error { authorizeErr = invocation.Authorize(ctx); return authorizeErr },
		ValidateAnswer: func(text string) error { result = text; return nil },
	})
	if err != nil && ctx.Err() == nil && (authorizeErr != nil || !call.IsZero()) {
		err = &TaskError{Task: w.Task, Cause: err}
	}
	return result, call, err
}

// runToolInvocation is runInvocation for a tool that the conversation's model requested.
func (c *conversation) runToolInvocation(ctx context.Context, invocation *tools.Invocation) (string, error) {
	result, call, err := c.runInvocation(ctx, invocation)
	if !call.IsZero() && !slices.Contains(c.CallIDs, call) {
		c.CallIDs = append(c.CallIDs, call)
	}
	return result, err
}

// runScript runs one of the department's scripts, with the project files of the bundle.
func (c *conversation) runScript(ctx context.Context, toolUse bundle.ToolUse) (string, error) {
	workspace := c.newWorkspace()
	for _, kind := range []bundle.Kind{bundle.Input, bundle.Current, bundle.Proposed} {
		for _, file := range c.Bundle.ListFiles(kind) {
			if !events.IsConfig(file.Path) {
				workspace.ApplyWrites(gateway.Write{Path: file.Path, Text: file.Text})
			}
		}
	}
	return c.runToolInvocation(ctx, workspace.NewScriptRun(c.normalizeScriptName(toolUse.Path), toolUse.Input))
}
