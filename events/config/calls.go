package config

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"

	"spiral/events"
)

const (
	defaultContextTokens = 12_000
	defaultBatchTokens   = 4_000
	maxConfiguredTokens  = 1_000_000
)

// Context is the [context] table of spiral.toml: what every department's language model reads first. Since format 3.
type Context struct {
	// Paths are included in order, each whole, up to the first that exceeds the remainder of Tokens.
	Paths  []Pattern `toml:"paths"`
	Tokens int       `toml:"tokens"`
	// SubjectOrder is the path of a file that lists subjects, one a line. Batches follow that order.
	SubjectOrder string `toml:"subject_order"`
}

// TokenLimit returns Tokens or its default.
func (c *Context) TokenLimit() int { return cmp.Or(c.Tokens, defaultContextTokens) }

func (s *Settings) validateContext() error {
	switch context := &s.Context; {
	case s.Format < 3 && !reflect.ValueOf(*context).IsZero():
		return newFileError(events.SettingsFile, "[context] needs format 3, and the project has format %d", s.Format)
	case context.Tokens < 0 || context.Tokens > maxConfiguredTokens:
		return newFileError(events.SettingsFile, "[context] tokens must be from 1 to %d", maxConfiguredTokens)
	case slices.ContainsFunc(context.Paths, func(p Pattern) bool { return p.Capture() != "" }):
		return newFileError(events.SettingsFile, "[context] paths are the same for every subject, so they cannot have a {capture}; use *")
	}
	return nil
}

// Effort is how much a model that reasons should think.
type Effort string

// The effort levels.
const (
	LowEffort    Effort = "low"
	MediumEffort Effort = "medium"
	HighEffort   Effort = "high"
)

// CodeUse is the part of a task that the template's code performs.
type CodeUse string

const (
	// AllByCode means that a language model is called only for a note or a FLAG that the code cannot apply.
	AllByCode CodeUse = "all"
	// FieldsByCode means that the code fills in derived fields, and updates them without a call.
	FieldsByCode CodeUse = "fields"
)

// CallOptions are the keys of a [[task]] that determine when it calls a model, and with what. Since format 3.
type CallOptions struct {
	// Stage orders tasks before the order of departments does.
	Stage int     `toml:"stage"`
	Code  CodeUse `toml:"code"`
	// Critic is false if only the checks review the task's work.
	Critic *bool  `toml:"critic"`
	Effort Effort `toml:"effort"`
	// BatchTokens limits the total size of the subjects that share a call. Zero gives each subject its own call.
	BatchTokens *int `toml:"batch_tokens"`
	// Mentions matches files that join a language model's bundle if one of the subject's inputs contains their title.
	Mentions []Pattern `toml:"mentions"`
	// IsPartial allows a language model's bundle to omit unchanged inputs when they are large.
	IsPartial bool `toml:"partial"`
	// WakesOnNotes makes each note on the whole project wake the task.
	WakesOnNotes bool `toml:"notes"`
	// InvitesOffers asks the task's model for an OFFER once a gate.
	InvitesOffers bool `toml:"offers"`
	// OutputTokens, if not zero, is the expected size of the answer for one subject. It counts towards BatchTokens and in estimates.
	OutputTokens int `toml:"output_tokens"`
	// ReplacesTool, if set, is the media tool whose work the task does with a language model. See [Settings.IsTaskEnabled].
	ReplacesTool events.MediaTool `toml:"replaces_tool"`
}

// AllowsCritic reports whether a model may act as the task's critic.
func (o *CallOptions) AllowsCritic() bool { return o.Critic == nil || *o.Critic }

// BatchTokenLimit returns BatchTokens or its default.
func (o *CallOptions) BatchTokenLimit() int {
	if o.BatchTokens == nil {
		return defaultBatchTokens
	}
	return *o.BatchTokens
}

func (s *Subscription) findCallProblem(settings *Settings) string {
	switch {
	case settings.Format < 3 && !reflect.ValueOf(s.CallOptions).IsZero():
		return fmt.Sprintf("has a key that needs format 3, and the project has format %d", settings.Format)
	case s.Stage < 0:
		return "needs a `stage` of 0 or more"
	case !slices.Contains([]CodeUse{"", AllByCode, FieldsByCode}, s.Code):
		return fmt.Sprintf("has `code = %q`: expected %q or %q", s.Code, AllByCode, FieldsByCode)
	case s.Code != "" && (settings.Template == "" && len(settings.Gates) > 0 || s.Target == ""): // settings that could not be read have no gates
		return "has `code`, so it needs a target, and spiral.toml needs a `template`"
	case !slices.Contains([]Effort{"", LowEffort, MediumEffort, HighEffort}, s.Effort):
		return fmt.Sprintf("has `effort = %q`: expected %s, %s or %s", s.Effort, LowEffort, MediumEffort, HighEffort)
	case s.BatchTokenLimit() < 0 || s.BatchTokenLimit() > maxConfiguredTokens:
		return fmt.Sprintf("needs `batch_tokens` from 0 to %d", maxConfiguredTokens)
	case s.OutputTokens < 0 || s.OutputTokens > maxConfiguredTokens:
		return fmt.Sprintf("needs `output_tokens` from 0 to %d", maxConfiguredTokens)
	case s.ReplacesTool != "" && !s.ReplacesTool.IsValid():
		return fmt.Sprintf("has `replaces_tool = %q`: expected %s", s.ReplacesTool, mediaTools)
	}
	return ""
}

// The names of the models that are not language models.
const (
	BuiltinModel  = "builtin"
	ScriptedModel = "scripted"
)

// IsTaskEnabled reports whether department's task is part of the council. A task that replaces a tool requires a language model as
// its generator, and that no [[media]] entry applies to the tool.
func (s *Settings) IsTaskEnabled(department string, task *Subscription) bool {
	model := s.SelectModel(department, events.Generator)
	return task.ReplacesTool == "" || model != BuiltinModel && model != ScriptedModel && !slices.ContainsFunc(s.Media, func(choice MediaChoice) bool {
		return choice.Tool == task.ReplacesTool && (choice.Department == "" || choice.Department == department)
	})
}

// OrderedTask is a subscription with its department.
type OrderedTask struct {
	Department *Department
	*Subscription
}

// ListOrderedTasks returns every subscription by stage, and then in the order of the configuration.
func (c *Council) ListOrderedTasks() (tasks []OrderedTask) {
	for department, subscription := range c.ListSubscriptions() {
		tasks = append(tasks, OrderedTask{department, subscription})
	}
	slices.SortStableFunc(tasks, func(a, b OrderedTask) int { return a.Stage - b.Stage })
	return tasks
}

// ListContext returns the patterns of the shared context that reader receives: those that only earlier tasks of an earlier stage
// or gate write. The reader waits for those tasks, so its context does not depend on timing. The Director's rulings alternate with
// all other work, so its task receives every pattern.
func (c *Council) ListContext(department *Department, reader *Subscription) []Pattern {
	if len(c.Context.Paths) == 0 || reader.IsRulingTask(department) {
		return c.Context.Paths
	}
	patterns, isBeforeReader := slices.Clone(c.Context.Paths), true
	for _, writer := range c.ListOrderedTasks() {
		isBeforeReader = isBeforeReader && writer.Subscription != reader
		isEarlier := isBeforeReader && (writer.Stage < reader.Stage || writer.Gate != "" && c.GateIndex(writer.Gate) < c.GateIndex(reader.Gate))
		if !isEarlier && writer.Target != "" {
			patterns = slices.DeleteFunc(patterns, writer.Target.Overlaps)
		}
	}
	return patterns
}
