package events

import (
	"fmt"
	"strings"

	"spiral/events/routing"
)

// CommandRun records a command that a model ran in a work item's work tree. The record's first file is the command's output, and
// the second, if ChangedPaths is not empty, is the patch of its changes.
type CommandRun struct {
	Step routing.Step `json:"step"`
	// Request is the hash of the command, its position in the step and the files that it started from.
	Request Key    `json:"request"`
	Command string `json:"command"`
	// ExitCode is -1 if the command was stopped or could not start.
	ExitCode       int      `json:"exit"`
	DurationMillis int64    `json:"millis"`
	ChangedPaths   []string `json:"changed,omitempty"`
}

const maxCommandHeadlineLength = 100

func (*CommandRun) Type() Type { return CommandRan }

func (p *CommandRun) formatHeadline(string) string {
	return "run " + TruncateLine(p.Command, maxCommandHeadlineLength)
}

// FormatDescription returns the exit code, the duration and the changed paths.
func (p *CommandRun) FormatDescription() string {
	description := fmt.Sprintf("exit %d in %.1f s", p.ExitCode, float64(p.DurationMillis)/1000)
	if len(p.ChangedPaths) > 0 {
		description += ", changed " + TruncateLine(strings.Join(p.ChangedPaths, ", "), 2*maxCommandHeadlineLength)
	}
	return description
}
