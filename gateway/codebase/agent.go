package codebase

import (
	"context"
	"strconv"
	"strings"

	"spiral/events"
	"spiral/events/bundle"
)

// AgentSession is a [Session] whose tools an agent program calls. The program's turns are not on the log, so each call is
// recorded as a command, with its result and its patch. Those records restore the files.
type AgentSession struct {
	session   *Session
	log       CommandLog
	callCount int
}

// NewAgentSession returns the agent's view of s, which must have a Log. Once it is used, s must run no commands of its own.
func (s *Session) NewAgentSession() *AgentSession { return &AgentSession{session: s, log: s.Log} }

func (a *AgentSession) computeNextKey() events.Key {
	return events.NewKey(a.log.Scope(), "agent", strconv.Itoa(a.callCount))
}

// RestoreFiles applies the patches of the calls that earlier runs of the step recorded.
func (a *AgentSession) RestoreFiles(ctx context.Context) error {
	for s := a.session; ; a.callCount++ {
		record, err := a.log.FindCommand(a.computeNextKey())
		if err != nil || record == nil {
			return err
		}
		if record.Patch != "" {
			if s.head, err = s.code.ApplyPatch(ctx, s.Base, s.head, record.Patch); err != nil {
				return err
			}
		}
	}
}

// commandCapture is a CommandLog that keeps the one command of a call in memory.
type commandCapture struct {
	CommandLog
	record CommandRecord
}

func (*commandCapture) FindCommand(events.Key) (*CommandRecord, error) { return nil, nil }

func (c *commandCapture) RecordCommand(_ context.Context, record *CommandRecord) error {
	c.record = *record
	return nil
}

// UseTool is [Session.UseTools] for one use, which it records before it returns. If isFirstCall, the result also names the files
// that an earlier process of the program changed.
func (a *AgentSession) UseTool(ctx context.Context, use bundle.ToolUse, isFirstCall bool, useOtherTool func(context.Context, bundle.ToolUse) (string, error)) (result bundle.ToolResult, err error) {
	s, oldHead := a.session, a.session.head
	capture := &commandCapture{CommandLog: a.log}
	s.Log = capture
	results, err := s.UseTools(ctx, []bundle.ToolUse{use}, useOtherTool)
	if err != nil {
		return result, err
	}
	if result = results[0]; isFirstCall && oldHead != s.Start {
		_, paths, err := s.code.DiffFiles(ctx, s.Start, oldHead)
		if err != nil {
			return result, err
		}
		result.Text = "[You were interrupted in this step, and your changes to these files are kept: " + strings.Join(paths, " ") + "]\n" + result.Text
	}
	result.Text = s.code.secrets.Redact(result.Text)
	record := &capture.record
	if record.Command == "" {
		record.Command = events.TruncateLine(s.code.secrets.Redact(strings.Join([]string{string(use.Tool), use.Path, use.Input}, " ")), maxResolveBytes)
		if result.IsFailure {
			record.ExitCode = 1
		}
		if record.Patch, record.ChangedPaths, err = s.code.DiffFiles(ctx, oldHead, s.head); err != nil {
			return result, err
		}
	}
	record.Request, record.Output = a.computeNextKey(), result.Text
	a.callCount++
	return result, a.log.RecordCommand(ctx, record)
}
