package models

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"spiral/events"
	"spiral/events/bundle"
	"spiral/events/config"
	"spiral/gateway/calls"
)

// Rules is a pure function used as a model. It does not support the critic role, which the task's checks perform.
type Rules func(request *bundle.Request) (bundle.Answer, error)

// SupportsRole reports true for every role except the critic.
func (Rules) SupportsRole(role events.Role) bool { return role != events.Critic }

// EstimateMaxCost returns zero, because rules use no tokens.
func (Rules) EstimateMaxCost(*bundle.Request) events.Cost { return events.Cost{} }

// Call returns the answer of r to request, encoded as JSON.
func (r Rules) Call(_ context.Context, request *bundle.Request) (string, events.Charge, error) {
	answer, err := r(request)
	if err != nil {
		return "", events.Charge{}, err
	}
	text, err := json.Marshal(answer)
	return string(text), events.Charge{}, err
}

// ScriptedName is the scripted model's name in spiral.toml.
const ScriptedName = calls.ScriptedName

// RepliesFile is the name of the file in a department's directory that the scripted model answers from.
const RepliesFile = "replies.toml"

// Scripted is a model that returns the answers in each department's replies.toml.
type Scripted struct{ Files config.Source }

type reply struct {
	Role         events.Role
	Task         string
	Subject      string
	When, Unless []string
	// Turn, if set, is the only turn of a tool loop that the reply matches.
	Turn int
	bundle.Answer
}

// SupportsRole reports that every role can be scripted.
func (Scripted) SupportsRole(events.Role) bool { return true }

// EstimateMaxCost returns zero, because scripted replies use no tokens.
func (Scripted) EstimateMaxCost(*bundle.Request) events.Cost { return events.Cost{} }

// HasCriticReply reports whether the replies file of department has a reply for the critic, or is invalid, so that Call reports it.
func (s Scripted) HasCriticReply(department string) bool {
	replies, err := s.loadReplies((&config.Department{Name: department}).FilePath(RepliesFile))
	return err != nil || slices.ContainsFunc(replies, func(r reply) bool { return r.Role == events.Critic })
}

// CheckReplies records in report the problems in a department's replies file.
func (s Scripted) CheckReplies(report *config.Report, department *config.Department) {
	path := department.FilePath(RepliesFile)
	replies, err := s.loadReplies(path)
	report.Add(config.Location{File: path}, err)
	roles := []string{string(events.Generator), string(events.Critic), string(events.Resolver)}
	for i, reply := range replies {
		location := config.Location{File: path, Table: "reply", Index: i}
		if reply.Role != "" && !slices.Contains(roles, string(reply.Role)) {
			report.AddError(location.WithKey("role"), config.DescribeChoices(string(reply.Role), roles), "invalid role %q", reply.Role)
		}
		if taskNames := department.ListTaskNames(); reply.Task != "" && !slices.Contains(taskNames, reply.Task) && !department.IsIncomplete {
			report.AddWarning(location.WithKey("task"), config.DescribeChoices(reply.Task, taskNames), "the reply is never used: %s has no task %q", department.Name, reply.Task)
		}
	}
}

func (s Scripted) loadReplies(path string) ([]reply, error) {
	data, err := s.Files(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	var script struct {
		Replies []reply `toml:"reply"`
	}
	if err == nil {
		err = config.DecodeTOML(path, config.DecodeText(data), &script)
	}
	return script.Replies, err
}

// Call returns the first reply that matches the request.
func (s Scripted) Call(_ context.Context, request *bundle.Request) (string, events.Charge, error) {
	path := (&config.Department{Name: request.Department}).FilePath(RepliesFile)
	replies, err := s.loadReplies(path)
	if err != nil {
		return "", events.Charge{}, err
	}
	text, valueByPlaceholder := request.FormatText(), map[string]string{"{subject}": request.Subject}
	for _, name := range config.ReadCaptureNames(s.Files, request.Department, request.Task) {
		valueByPlaceholder["{"+name+"}"] = config.GetSubjectValue(request.Subject, name)
	}
	for _, candidate := range replies {
		if candidate.matchesRequest(request, text, valueByPlaceholder) {
			candidate.citeChangedLine(request)
			answer, err := candidate.renderAnswer(valueByPlaceholder)
			return answer, events.Charge{}, err
		}
	}
	if request.Role == events.Critic {
		return "{}", events.Charge{}, nil
	}
	return "", events.Charge{}, fmt.Errorf("%s has no [[reply]] that matches this request", path)
}

func (r *reply) matchesRequest(request *bundle.Request, text string, valueByPlaceholder map[string]string) bool {
	replacer := newPlaceholderReplacer(valueByPlaceholder, func(value string) string { return value })
	containsPhrase := func(phrase string) bool { return strings.Contains(text, replacer.Replace(phrase)) }
	hasOtherValue := func(assignment string) bool {
		name, value, _ := strings.Cut(assignment, "=")
		return value == "" || valueByPlaceholder["{"+name+"}"] != value
	}
	matchesSubject := r.Subject == "" || r.Subject == request.Subject || !slices.ContainsFunc(strings.Split(r.Subject, "/"), hasOtherValue)
	return cmp.Or(r.Role, events.Generator) == request.Role && cmp.Or(r.Task, request.Task) == request.Task && matchesSubject && cmp.Or(r.Turn, request.Turn) == request.Turn &&
		!slices.ContainsFunc(r.When, func(phrase string) bool { return !containsPhrase(phrase) }) && !slices.ContainsFunc(r.Unless, containsPhrase)
}

// citeChangedLine adds the first changed line to a verdict that cites only named evidence, because a reply that is written in
// advance cannot know the lines of a change.
func (r *reply) citeChangedLine(request *bundle.Request) {
	isLocation := func(name string) bool { return strings.Contains(name, ":") }
	if len(r.Evidence) > 0 && len(request.ChangedLines) > 0 && !slices.ContainsFunc(r.Evidence, isLocation) {
		r.Evidence = append(r.Evidence, request.ChangedLines[0])
	}
}

func (r *reply) renderAnswer(valueByPlaceholder map[string]string) (string, error) {
	answer, err := json.Marshal(r.Answer)
	escapeValue := func(value string) string {
		quotedValue, _ := json.Marshal(value) // Marshal cannot fail for a string
		return string(quotedValue[1 : len(quotedValue)-1])
	}
	return newPlaceholderReplacer(valueByPlaceholder, escapeValue).Replace(string(answer)), err
}

func newPlaceholderReplacer(valueByPlaceholder map[string]string, escapeValue func(string) string) *strings.Replacer {
	var pairs []string
	for placeholder, value := range valueByPlaceholder {
		pairs = append(pairs, placeholder, escapeValue(value))
	}
	return strings.NewReplacer(pairs...)
}
