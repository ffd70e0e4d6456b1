package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
)

// event is declared apart from the engine's own types, so that renaming a JSON field breaks a test.
type event struct {
	ID       string `json:"id"`
	Commit   string `json:"commit"`
	Type     string `json:"type"`
	CausedBy string `json:"caused_by"`
	Target   string `json:"target"`
	Actor    struct {
		Name   string `json:"name"`
		Role   string `json:"role"`
		Person bool   `json:"person"`
	} `json:"actor"`
	Payload struct {
		Task    string `json:"task"`
		Outcome string `json:"outcome"`
		Request string `json:"request"`
		Batch   []struct {
			Task    string `json:"task"`
			Outcome string `json:"outcome"`
			Cause   string `json:"cause"`
		} `json:"batch"`
	} `json:"payload"`
}

func decodeLines[T any](s shell, text string) (values []T) {
	for _, line := range splitLines(text) {
		var value T
		s.requireNoError(json.Unmarshal([]byte(line), &value))
		values = append(values, value)
	}
	return values
}

// listEvents lists the log, oldest first.
func (s shell) listEvents() []event {
	loggedEvents := decodeLines[event](s, s.runSpiral("log", "--json"))
	slices.Reverse(loggedEvents)
	return loggedEvents
}

func (s shell) countEvents(eventType string) int {
	return len(slices.DeleteFunc(s.listEvents(), func(e event) bool { return e.Type != eventType }))
}

// String omits everything that differs between runs and machines.
func (e event) String() string {
	actor, subject := e.Actor.Name, e.Target
	if e.Actor.Person {
		actor = "person"
	}
	if e.Type == "wake.recorded" {
		subject = e.Payload.Task + " " + e.Payload.Outcome
	}
	return strings.TrimSpace(actor + " " + e.Type + " " + subject)
}

// formatCausalLog returns an "EVENT <- CAUSE" line for each event after afterCommit, oldest first. Each wake of a batch has its
// own line.
func (s shell) formatCausalLog(afterCommit string) string {
	var out strings.Builder
	descriptionByID := map[string]string{}
	for _, e := range s.listEvents() {
		descriptionByID[e.ID] = e.String()
		if afterCommit == "" {
			fmt.Fprintf(&out, "%s <- %s\n", e, cmp.Or(descriptionByID[e.CausedBy], "nothing"))
			for _, wake := range e.Payload.Batch {
				e.Payload.Task, e.Payload.Outcome = wake.Task, wake.Outcome
				fmt.Fprintf(&out, "%s <- %s\n", e, descriptionByID[wake.Cause])
			}
		} else if e.Commit == afterCommit {
			afterCommit = ""
		}
	}
	return out.String()
}

type callSheetEntry struct {
	ID string `json:"id"`
}

func (s shell) findFirstAsk() string {
	sheet := decodeLines[callSheetEntry](s, s.runSpiral("calls", "--json"))
	if len(sheet) == 0 {
		s.Fatalf("the call sheet is empty")
	}
	return sheet[0].ID
}
