package mcp

import (
	"context"
	"fmt"

	"spiral/events/fault"
	"spiral/events/query"
	"spiral/gateway/tools"
)

// pageSize is the maximum number of characters in one tool result. It is well below the limits of MCP clients.
const pageSize = 40_000

// maxGrounds limits the result of the tool why.
const maxGrounds = 30

type fileQuery struct {
	Path   string `json:"path,omitempty" jsonschema:"a file or directory, relative to the project root; empty lists the root"`
	Offset int    `json:"offset,omitempty" jsonschema:"the character to start from, to go on in a long file"`
}

type eventQuery struct {
	About string `json:"about,omitempty" jsonschema:"a path, or an event's id; empty gives the latest events"`
}

type whyQuery struct {
	About string `json:"about" jsonschema:"a path, PATH:LINE, items/NAME, or an event's id"`
}

func (s *server) listReadTools() []registrableTool {
	return []registrableTool{
		tool[fileQuery, textResult]{
			name: "read_file", title: "Read a file or directory", handler: s.handleReadFile,
			description: "Read any file of the project as the log has it, or list a directory. Each department's skill, rubric and references are under departments/.",
		},
		tool[eventQuery, textResult]{
			name: "read_events", title: "Read events", handler: s.handleReadEvents,
			description: "Read what happened, newest first: the commits, FLAGs, rulings and ASKs about a path; or one event and its causes; or the latest events.",
		},
		tool[whyQuery, textResult]{
			name: "why", title: "Explain a line, a file or an event", handler: s.handleWhy,
			description: "The decisions that something rests on, as JSON, the most relevant first: answers, guesses, notes, rulings, passages and people's edits.",
		},
		tool[struct{}, textResult]{
			name: "status", title: "Show the project's status", handler: s.handleStatus,
			description: "The project at a glance, as JSON: the current gate, what keeps it from closing, what each department owes, and the cost so far.",
		},
	}
}

func (s *server) queryTimeline() query.Timeline {
	return query.Timeline{State: s.gateway.State(), Log: s.gateway}
}

func (s *server) handleReadFile(_ context.Context, in fileQuery) (textResult, error) {
	storedText, err := tools.ReadFile(s.queryTimeline(), in.Path)
	if err != nil {
		return "", err
	}
	// Redact before paginating, so that a secret that spans two pages is still redacted.
	characters := []rune(s.redactSecrets(storedText))
	if in.Offset < 0 || in.Offset > len(characters) {
		return "", fault.New(fault.Usage, "offset %d is out of range: the text has %d characters", in.Offset, len(characters)).WithHint("Specify an offset from 0 to the text's length.")
	}
	if end := in.Offset + pageSize; end < len(characters) {
		return textResult(fmt.Sprintf("%s\n(cut here: go on with offset %d of %d)\n", string(characters[in.Offset:end]), end, len(characters))), nil
	}
	return textResult(characters[in.Offset:]), nil
}

func (s *server) handleReadEvents(_ context.Context, in eventQuery) (textResult, error) {
	description, err := tools.ReadEvents(s.queryTimeline(), in.About)
	return textResult(description), err
}

func (s *server) handleWhy(_ context.Context, in whyQuery) (textResult, error) {
	timeline := s.queryTimeline()
	explanation, err := timeline.Explain(timeline.ParseSubject(in.About))
	if err != nil {
		return "", err
	}
	if len(explanation.Grounds) > maxGrounds {
		explanation.Grounds, explanation.IsTruncated = explanation.Grounds[:maxGrounds], true
	}
	encodedExplanation, err := encodeJSON(explanation)
	return textResult(encodedExplanation), err
}

func (s *server) handleStatus(context.Context, struct{}) (textResult, error) {
	status, err := s.queryTimeline().GetStatus()
	if err != nil {
		return "", err
	}
	encodedStatus, err := encodeJSON(status)
	return textResult(encodedStatus), err
}
