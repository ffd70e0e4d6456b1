// Package tools implements the operations that a model or an external agent may request from the gateway.
package tools

import (
	"encoding/json"
	"fmt"
	"strings"

	"spiral/events"
	"spiral/events/config"
	"spiral/events/query"
)

const (
	maxListedFiles  = 500
	maxEvents       = 40
	maxDetailLength = 1000
)

// NormalizeText returns storedText with its encoding and line endings normalized for a model, or a placeholder if it is binary.
func NormalizeText(storedText string) string {
	text := config.DecodeText([]byte(storedText))
	if strings.ContainsRune(text, 0) {
		return fmt.Sprintf("(a file of %d bytes that is not text)\n", len(storedText))
	}
	return text
}

// ReadFile returns the file or the directory listing at path. It reads the log, never the disk. A missing path yields a message
// for the model, not an error.
func ReadFile(timeline query.Timeline, path string) (string, error) {
	path = strings.Trim(strings.TrimPrefix(path, "./"), "/")
	if lock := timeline.State.GetLock(path); lock.Exists() {
		text, err := timeline.Log.ReadText(lock.Blob)
		return NormalizeText(text), err
	}
	directory := path + "/"
	if path == "" || path == "." {
		directory = ""
	}
	var names []string
	for lock := range timeline.State.ListLocks(directory) {
		name := directory + strings.SplitAfterN(lock.Path[len(directory):], "/", 2)[0]
		if len(names) == maxListedFiles {
			names = append(names, "(and more)")
			break
		}
		if len(names) == 0 || names[len(names)-1] != name {
			names = append(names, name)
		}
	}
	if len(names) == 0 {
		return "There is no such file or folder.\n", timeline.State.Err()
	}
	return strings.Join(names, "\n") + "\n", timeline.State.Err()
}

// ReadEvents describes events, newest first: those about the path name, or the event name and its causes, or the latest events
// if name is empty. It omits IDs, times and costs, so that bundles stay deterministic.
func ReadEvents(timeline query.Timeline, name string) (string, error) {
	eventSequence := timeline.ListEvents()
	if path, isKnownPath := timeline.ResolvePath(name); isKnownPath {
		eventSequence = timeline.ListPathHistory(path)
	} else if name != "" {
		row, err := timeline.ResolveEventName(name)
		if err != nil {
			return "There is no such path or event.\n", timeline.State.Err()
		}
		eventSequence = timeline.ListCauses(row.Commit)
	}
	var out strings.Builder
	eventCount := 0
	for event, err := range eventSequence {
		if err != nil || eventCount == maxEvents {
			return out.String(), err
		}
		if !event.Type.IsBookkeeping() {
			eventCount++
			writeEventSummary(&out, &event)
		}
	}
	return out.String(), nil
}

func writeEventSummary(out *strings.Builder, event *query.Event) {
	actor := event.Actor.Name
	if event.Actor.IsPerson {
		actor += " (a person)"
	}
	fmt.Fprintf(out, "%s, %s: %s\n", event.Type, actor, event.Headline)
	details := []string{event.Question, event.Payload.FormatDescription()}
	switch payload := event.Payload.(type) {
	case *events.Flag:
		details = append(details, payload.Suggested)
		for _, quote := range event.ListQuotes() {
			details = append(details, quote.Path+": "+quote.Text)
		}
	case *events.Offer:
		details = append(details, payload.Preview)
	case *events.Ask:
		options, _ := json.Marshal(payload.Options) // cannot fail for a slice of strings
		details = append(details, string(options))
	}
	for _, detail := range details {
		if detail != "" && !isBudgetAsk(event) {
			fmt.Fprintf(out, "  %s\n", events.TruncateLine(detail, maxDetailLength))
		}
	}
}

func isBudgetAsk(event *query.Event) bool {
	ask, ok := event.Payload.(*events.Ask)
	return ok && ask.Kind == events.OverBudget
}
