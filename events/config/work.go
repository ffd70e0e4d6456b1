package config

import (
	"slices"
	"time"

	"spiral/events"
	"spiral/events/routing"
	"spiral/events/work"
)

// LandingMode is the method by which a finished change reaches the base branch.
type LandingMode string

// The landing modes.
const (
	PullRequest LandingMode = "pull-request"
	FastForward LandingMode = "fast-forward"
)

// Work is the [work] table: the team's code repository, and the limits of an item.
type Work struct {
	// Repo is the path of a clone of the code, relative to the project directory. Remote is empty if the clone has no remote.
	Repo    string      `toml:"repo"`
	Remote  string      `toml:"remote"`
	Base    string      `toml:"base"`
	Landing LandingMode `toml:"landing"`
	// Lease is the duration after which a worker's claim on a step expires unless it is renewed.
	Lease time.Duration `toml:"lease"`
	work.Limits
	Triggers
	// IgnoreChecks lists the name prefixes of the CI checks whose failure starts no fix cycle. "*" matches every check.
	IgnoreChecks []string            `toml:"ignore_checks"`
	Verify       Verify              `toml:"verify"`
	Files        routing.FileClasses `toml:"files"`
}

// Triggers selects the actions on the code's forge that open an item. An empty field disables its trigger.
type Triggers struct {
	Label string `toml:"label"`
	// Mention is a forge account, without the "@".
	Mention string `toml:"mention"`
}

// Verify contains the repository's build and test commands and their sandbox settings.
type Verify struct {
	Fetch []string `toml:"fetch"`
	// Resolve updates the manifests and lock files when a model changes the dependencies.
	Resolve []string `toml:"resolve"`
	Build   []string `toml:"build"`
	Test    []string `toml:"test"`
	// Container is a command to use instead of bubblewrap. Mounts lists additional directories that the commands may read.
	Container []string      `toml:"container"`
	Mounts    []string      `toml:"mounts"`
	Timeout   time.Duration `toml:"timeout"`
	// Retries is the number of times that a run with a new failure, or with a new test, is repeated.
	Retries int `toml:"retries"`
}

const (
	maxFixCycles = 20
	maxRetries   = 10
)

// newDefaultWork returns the defaults of [work] in a log format. The router reads the limits, so those of format 2 must not change.
func newDefaultWork(format int) *Work {
	defaults := &Work{
		Landing: PullRequest, Lease: 2 * time.Minute, Verify: Verify{Timeout: 20 * time.Minute, Retries: 2},
		FixCycles: 3, MinConfidence: 0.5, SpikeUSD: 2 * events.Dollar, SpikeTokens: 500_000,
		Hold: routing.ListCIPaths(),
	}
	if format >= 3 {
		// Token counts include cached input, which a conversation reads again in each turn.
		defaults.SpikeUSD, defaults.SpikeTokens = 5*events.Dollar, 3_000_000
	}
	return defaults
}

func (s *Settings) validateRouting() error {
	const file = events.SettingsFile
	if s.Format < 2 && (s.Work != nil || s.Routing != nil || s.Shadow != nil) {
		return newFileError(file, "[work], [routing] and [shadow] need the line `format = 2`")
	}
	if s.Work != nil && s.Routing == nil {
		s.Routing = new(routing.Policy)
	}
	if s.Shadow != nil && s.Routing == nil {
		return newFileError(file, "[shadow] requires a [routing] table")
	}
	for i, policy := range []*routing.Policy{s.Routing, s.Shadow} {
		if policy == nil {
			continue
		}
		policy.IsFormat2 = s.Format < 3
		err := policy.Validate()
		if err == nil && s.Work == nil {
			err = policy.ValidateForRevisions()
		}
		if err != nil {
			return newFileError(file, "%s %w", [...]string{"[routing]", "[shadow]"}[i], err)
		}
	}
	return nil
}

func (s *Settings) validateWork() error {
	const file = events.SettingsFile
	switch w := s.Work; {
	case w == nil:
	case w.Landing != PullRequest && w.Landing != FastForward:
		return newFileError(file, "[work] landing must be %q or %q", PullRequest, FastForward)
	case w.FixCycles < 0 || w.FixCycles > maxFixCycles || !(0 <= w.MinConfidence && w.MinConfidence <= 1):
		return newFileError(file, "[work] needs fix_cycles from 0 to %d, and min_confidence from 0 to 1", maxFixCycles)
	case w.Lease < time.Second || w.Verify.Timeout < time.Second:
		return newFileError(file, `[work] lease and [work.verify] timeout must be durations of at least one second, such as "5m"`)
	case s.Format < 3 && (w.Triggers != Triggers{} || w.IgnoreChecks != nil):
		return newFileError(file, "[work] label, mention and ignore_checks need the line `format = 3`")
	case w.Mention != "" && !IsValidLogin(w.Mention):
		return newFileError(file, `[work] mention must be the name of a forge account without "@", such as "spiral-bot"`)
	case slices.Contains(w.IgnoreChecks, ""):
		return newFileError(file, `[work] ignore_checks must not contain an empty name; "*" matches every check`)
	case w.Verify.Retries < 0 || w.Verify.Retries > maxRetries:
		return newFileError(file, "[work.verify] retries must be from 0 to %d", maxRetries)
	case slices.Contains(w.Hold, ""):
		return newFileError(file, "[work] hold must not contain an empty path")
	default:
		if err := w.Files.Validate(); err != nil {
			return newFileError(file, "[work.files] %w", err)
		}
	}
	return nil
}

// RoutesRevisions reports whether [routing] applies to the proposals of artifact tasks. With [work], it applies to items.
func (s *Settings) RoutesRevisions() bool { return s.Routing != nil && s.Work == nil }

// ItemName returns the name of the work item that an event's target denotes, if the council has items.
func (s *Settings) ItemName(target string) (name string, isItem bool) {
	name, isItem = events.ParseItemName(target)
	return name, isItem && s.Work != nil
}

// FindStepTask returns the task that runs step for item, or an empty ID if there is none.
func (c *Council) FindStepTask(step routing.Step, item string) events.TaskID {
	for i := range c.Departments {
		if task := c.Departments[i].FindTask(string(step)); task != nil && task.Routed {
			return events.NewTaskID(c.Departments[i].Name, task.Name, item)
		}
	}
	return ""
}

// checkSteps verifies that every step that the router can request has exactly one task, and that only the Producer verifies and
// merges.
func (c *Council) checkSteps() error {
	for department, task := range c.ListSubscriptions() {
		switch step, file := routing.Step(task.Name), department.FilePath(subscriptionsFile); {
		case !task.Routed:
		case c.Work == nil:
			return newFileError(file, "task %q is routed, and %s has no [work]", step, events.SettingsFile)
		case c.FindStepTask(step, "").Department() != department.Name:
			return newFileError(file, "%s already has the routed task %q", c.FindStepTask(step, "").Department(), step)
		case step.IsDeterministic() != department.HasPower(Producer):
			return newFileError(file, "routed task %q is in the wrong department: the Producer must have exactly the steps that run without a model", step)
		}
	}
	if c.Work == nil {
		return nil
	}
	requiredSteps := append(routing.ListImplicitSteps(), routing.Escalate)
	for _, route := range c.Routing.ListRoutes() {
		requiredSteps = append(requiredSteps, route.Steps...)
	}
	for _, step := range requiredSteps {
		if c.FindStepTask(step, "") == "" {
			return newFileError(events.SettingsFile, "the router needs the step %q, and no department has a task of that name with `routed = true`", step)
		}
	}
	return nil
}

// ReadPolicy reads the [routing] table of a file, which may be a whole spiral.toml.
func ReadPolicy(path string, data []byte) (*routing.Policy, error) {
	var settings Settings
	if err := decodeFile(path, data, &settings); err != nil {
		return nil, err
	}
	if settings.Routing == nil {
		return nil, newFileError(path, "missing [routing] table or [[routing.route]]")
	}
	if err := settings.Routing.Validate(); err != nil {
		return nil, newFileError(path, "[routing] %w", err)
	}
	return settings.Routing, nil
}
