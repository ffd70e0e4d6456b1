package items

import (
	"context"
	"crypto/rand"

	"spiral/events"
	"spiral/events/bundle"
	"spiral/events/fault"
	"spiral/gateway"
	"spiral/gateway/codebase"
)

// RunTrialCommand runs commandLine in the sandbox, on an item's change with edits applied. It keeps and records nothing.
func (h *Handler) RunTrialCommand(ctx context.Context, g *gateway.Gateway, department, name string, edits *bundle.Answer, commandLine string) (string, error) {
	code, item, err := h.OpenItem(ctx, g, name)
	if err != nil {
		return "", err
	}
	if item.EndState != "" {
		return "", fault.New(fault.Refused, "item %s is %s, so it has no work tree", item.Name, item.EndState).WithHint("Specify an open item.")
	}
	options := codebase.SessionOptions{Base: item.Base, Start: item.Head(), Directory: code.LocateWorkspace(g, item.Name, department), Log: discardedLog{}}
	editedCommit, refusal, err := code.OpenSession(options).PreviewEdits(ctx, listEdits(edits))
	if err != nil {
		return "", err
	} else if refusal != "" {
		return "", fault.New(fault.Refused, "the edits cannot be applied:\n%s", refusal)
	}
	options.Start = editedCommit
	results, err := code.OpenSession(options).UseTools(ctx, []bundle.ToolUse{{Tool: bundle.CIRun, Input: commandLine}}, nil)
	if err != nil {
		return "", err
	}
	return results[0].Text, nil
}

// discardedLog is the log of a trial, which its caller records as a tool call.
type discardedLog struct{}

func (discardedLog) Scope() string                                                { return rand.Text() }
func (discardedLog) FindCommand(events.Key) (*codebase.CommandRecord, error)      { return nil, nil }
func (discardedLog) BeginCommand(string)                                          {}
func (discardedLog) RecordCommand(context.Context, *codebase.CommandRecord) error { return nil }
