package config

import (
	"fmt"
	"slices"
	"strings"

	"spiral/events"
)

// Subscription is one [[task]] of subscriptions.toml.
type Subscription struct {
	Name   string        `toml:"name"`
	Gate   string        `toml:"gate"`
	Paths  []Pattern     `toml:"paths"`
	Reads  []Pattern     `toml:"reads"`
	Events []events.Type `toml:"events"`
	Target Pattern       `toml:"target"`
	Checks []string      `toml:"checks"`
	// Own makes the output of the department's earlier tasks wake this task in formats 1 and 2. Format 3 ignores it.
	Own bool `toml:"own"`
	// Directions lists the options that the task may present as treatments for a person to choose from.
	Directions []string `toml:"directions"`
	// Routed makes the task implement the step of the same name, which the router assigns for each work item.
	Routed bool `toml:"routed"`
	// Assets lists the assets that are generated from the task's files. Since format 3.
	Assets []AssetOrder `toml:"asset"`
	CallOptions
	// ShellCommand, if set, writes the target in place of a model.
	ShellCommand
	// InstructionsKey identifies the text of the skill and the rubric that the task's models receive. It is zero before format 3.
	InstructionsKey events.Key `toml:"-"`
	// TableIndex is the task's index in subscriptions.toml.
	TableIndex int `toml:"-"`
}

// TaskKind selects the handler that executes a task.
type TaskKind string

const (
	// ArtifactKind tasks write or review artifacts.
	ArtifactKind TaskKind = "artifact"
	// StepKind tasks are the steps of work items.
	StepKind TaskKind = "step"
)

// Kind returns the kind of the subscription's tasks.
func (s *Subscription) Kind() TaskKind {
	if s.Routed {
		return StepKind
	}
	return ArtifactKind
}

// TaskKind returns the kind of a task, or ArtifactKind if the council does not define it.
func (c *Council) TaskKind(id events.TaskID) TaskKind {
	if _, subscription := c.FindSubscription(id); subscription != nil {
		return subscription.Kind()
	}
	return ArtifactKind
}

// ListTaskKinds returns the distinct kinds of the council's tasks, sorted.
func (c *Council) ListTaskKinds() (kinds []TaskKind) {
	for _, task := range c.ListSubscriptions() {
		kinds = append(kinds, task.Kind())
	}
	slices.Sort(kinds)
	return slices.Compact(kinds)
}

// ExpandTarget returns the target of the task for subject: a file, a directory, a work item or "".
func (s *Subscription) ExpandTarget(subject string) string {
	if s.Routed {
		return events.ItemsDir + subject
	}
	return s.Target.Expand(subject)
}

// SubscribesTo reports whether events of type t wake the task.
func (s *Subscription) SubscribesTo(t events.Type) bool { return slices.Contains(s.Events, t) }

// UsesPath reports whether the task for a subject reads or writes a path.
func (s *Subscription) UsesPath(path, subject string) bool {
	return slices.ContainsFunc(slices.Concat(s.Paths, s.Reads, []Pattern{s.Target}), func(p Pattern) bool { return p != "" && p.MatchesSubject(path, subject) })
}

// IsRulingTask reports whether s is the Director's task that wakes once for each flagged path.
func (s *Subscription) IsRulingTask(d *Department) bool {
	return d.HasPower(Director) && s.SubscribesTo(events.FlagRaised)
}

// IsObserver reports whether the task has no inputs and no target, and only records events.
func (s *Subscription) IsObserver() bool { return len(s.Paths) == 0 && s.Target == "" }

// checkTask reports each invalid field of the task s.
func (r *Report) checkTask(d *Department, s *Subscription, settings *Settings) {
	location, defaultHint := d.LocateTask(s), "Correct the task; docs/council-reference.md describes its keys."
	addProblem := func(location Location, problem, hint string) {
		if problem != "" {
			r.AddError(location, hint, "task %q %s", s.Name, problem)
		}
	}
	if !namePattern().MatchString(s.Name) || d.FindTask(s.Name) != s {
		addProblem(location.WithKey("name"), "needs a unique name", "In `name`, "+nameRule+".")
	}
	if s.Gate != "" && len(settings.Gates) > 0 && settings.GateIndex(s.Gate) < 0 {
		hint := DescribeChoices(s.Gate, settings.listGateNames()) + " A new gate needs a [[gate]] in " + events.SettingsFile + "."
		addProblem(location.WithKey("gate"), fmt.Sprintf("names the gate %q, which spiral.toml does not have", s.Gate), hint)
	}
	for _, t := range s.Events {
		if !t.IsValidInFormat(settings.Format) || t.IsBookkeeping() {
			addProblem(location.WithValue("events", t), fmt.Sprintf("cannot wake on the unknown or bookkeeping event type %q", t), suggestEventType(t))
		}
	}
	if problem := s.findTriggerProblem(d); problem != "" {
		addProblem(location.WithKey("paths"), problem, defaultHint)
	} else if !slices.Contains(r.invalidKeys, location.WithKey("paths")) {
		addProblem(location.WithKey("target"), s.findCaptureProblem(settings.Format), "Use the same captures in `paths` and `target`. To read all files in one task, use * instead of a capture.")
	}
	targetProblem, hint := s.findTargetProblem(d)
	addProblem(location.WithKey("target"), targetProblem, hint)
	addProblem(location, s.findCallProblem(settings), defaultHint)
	addProblem(location.WithKey("command"), s.findCommandProblem(d, settings, r.Files), commandHint)
	addProblem(location.WithKey("directions"), s.findDirectionsProblem(d), defaultHint)
	addProblem(location.WithKey("asset"), s.findAssetsProblem(d, settings), defaultHint)
}

func (s *Subscription) findTriggerProblem(d *Department) string {
	switch {
	case s.Routed && (len(s.Paths)+len(s.Events)+len(s.Checks) > 0 || s.Gate != "" || s.Target != ""):
		return "is routed, so it has no `paths`, `events`, `checks`, `gate` or `target`"
	case len(s.Paths) == 0 && len(s.Events) == 0 && !s.Routed:
		return "needs `paths` or `events` to wake it"
	case s.IsRulingTask(d) && (len(s.Paths) > 0 || len(s.Events) > 1 || s.Gate != "" || !strings.HasSuffix(string(s.Target), "/")):
		return "rules on FLAGs, so it needs a directory as its target, and no `paths`, `gate` or other events"
	}
	return ""
}

// findCaptureProblem returns a description of a capture that has no values, or that the target lacks, or "".
func (s *Subscription) findCaptureProblem(format int) string {
	definedNames := s.listNamesWithValues()
	for i, pattern := range s.Paths {
		if i == 0 || format >= 3 {
			definedNames = append(definedNames, pattern.ListCaptureNames()...)
		}
	}
	for _, pattern := range slices.Concat(s.Paths, s.Reads, s.Mentions, []Pattern{s.Target}) {
		for _, name := range pattern.ListCaptureNames() {
			switch {
			case !slices.Contains(definedNames, name) && format < 3:
				return fmt.Sprintf("uses {%s}, which the first of its `paths` does not capture", name)
			case !slices.Contains(definedNames, name) || len(s.Paths) == 0:
				return fmt.Sprintf("uses {%s}, which none of its `paths` captures", name)
			case !slices.Contains(Pattern(s.Capture()).ListCaptureNames(), name):
				return fmt.Sprintf("has one task for each {%s}, so its target must use it too", name)
			}
		}
	}
	return ""
}

// TreatmentCount is the number of treatments presented in one ASK.
const TreatmentCount = 3

func (s *Subscription) findDirectionsProblem(d *Department) string {
	if len(s.Directions) == 0 {
		return ""
	}
	for i, name := range s.Directions {
		if !namePattern().MatchString(name) || name == events.OtherTreatments || slices.Index(s.Directions, name) != i {
			return fmt.Sprintf("must list the direction %q once, not call it %q, and %s", name, events.OtherTreatments, nameRule)
		}
	}
	if len(s.Directions) < TreatmentCount || len(s.Paths) == 0 || s.Target == "" || !d.CanEmit(events.AskOpened) {
		return fmt.Sprintf("has `directions`, so it needs %d or more of them, `paths`, a target, and permission to emit %s", TreatmentCount, events.AskOpened)
	}
	return ""
}

func (s *Subscription) findTargetProblem(d *Department) (problem, hint string) {
	switch {
	case s.Target == "":
		return "", ""
	case strings.Contains(string(s.Target), "*"):
		return "needs one file or directory as its target, without *", "Use a capture from `paths`, or a directory that ends in /."
	case slices.ContainsFunc(s.listExamplePaths(), events.IsConfig):
		return fmt.Sprintf("has the target %q, which only an owner may write", s.Target), "Choose a path outside the configuration."
	case slices.ContainsFunc(s.listExamplePaths(), func(path string) bool { return !d.CanWrite(path) }):
		return fmt.Sprintf("has the target %q, which is outside `writes` in %s", s.Target, allowlistFile), "Add it to `writes`, or delete `writes`, which defaults to the targets."
	}
	for i := 0; &d.Tasks[i] != s; i++ {
		if other := &d.Tasks[i]; other.Target != "" && other.Target.Overlaps(s.Target) {
			return fmt.Sprintf("has a target that overlaps that of task %q", other.Name), "Give each task its own files or directories."
		}
	}
	return "", ""
}

// listExamplePaths returns a path in the target for each combination of its listed values.
func (s *Subscription) listExamplePaths() (paths []string) {
	for _, subject := range s.BindListedValues(AnyValue) {
		path := strings.ReplaceAll(s.Target.Expand(subject), AnyValue, "subject")
		if strings.HasSuffix(path, "/") {
			path += "file"
		}
		paths = append(paths, path)
	}
	return paths
}
