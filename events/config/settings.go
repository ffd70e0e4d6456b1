package config

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/BurntSushi/toml"

	"spiral/events"
	"spiral/events/config/tomledit"
	"spiral/events/lazy"
	"spiral/events/routing"
)

// Format is the newest log format that this build reads. docs/log-format.md lists what each format adds.
const Format = 3

const (
	maxRoundCap                        = 100
	defaultConcurrency, maxConcurrency = 8, 256
)

// Settings is the content of spiral.toml.
type Settings struct {
	Format int `toml:"format"`
	// Template names the built-in template, if any, that imports files and implements the builtin model.
	Template    string          `toml:"template"`
	Model       string          `toml:"model"`
	Order       []string        `toml:"departments"`
	RoundCap    int             `toml:"round_cap"`
	Concurrency int             `toml:"concurrency"`
	Models      []ModelChoice   `toml:"models"`
	Media       []MediaChoice   `toml:"media"`
	Budget      Budget          `toml:"budget"`
	Prices      []ModelOverride `toml:"price"`
	Providers   []Provider      `toml:"provider"`
	Gates       []Gate          `toml:"gate"`
	Forge       Forge           `toml:"forge"`
	// Autonomy lists the initial autonomy levels of the departments. A later entry overrides an earlier entry.
	Autonomy []events.AutonomyChange `toml:"autonomy"`
	// Work is nil in a project without work items. Routing is nil if every change runs the same steps.
	Work    *Work           `toml:"work"`
	Routing *routing.Policy `toml:"routing"`
	// Shadow is a candidate policy, whose routes are only logged.
	Shadow  *routing.Policy `toml:"shadow"`
	Context Context         `toml:"context"`
	Checks  []Check         `toml:"check"`
	Sandbox Sandbox         `toml:"sandbox"`
}

// Forge configures the forge integration. The forge's URL comes from the clone's git remote.
type Forge struct {
	// Kind is required if it cannot be inferred from the host name.
	Kind string `toml:"kind"`
	// AutoReview opens a pull request whenever a gate closes.
	AutoReview bool `toml:"auto_review"`
	// Committer is the "Name <address>" of the forge account on which the departments' signing keys are registered.
	Committer string `toml:"committer"`
}

var (
	identityPattern = lazy.Regexp(`^[^<>\p{Cc}]+ <[^<>\s\p{Cc}]+>$`)
	// forgeKindPattern checks only syntax, because a log's validity must not depend on which forges a program registers.
	forgeKindPattern = lazy.Regexp(`^[a-z0-9-]*$`)
)

func (s *Settings) validateForge() error {
	f := &s.Forge
	// Formats 1 and 2 were released with a closed list of kinds.
	if !forgeKindPattern().MatchString(f.Kind) || s.Format < 3 && !slices.Contains([]string{"", "github", "gitlab", "gitea"}, f.Kind) {
		return newFileError(events.SettingsFile, "invalid [forge] kind %q: expected a name such as github, gitlab or gitea (which is also Forgejo)", f.Kind)
	}
	if f.Committer != "" && !identityPattern().MatchString(f.Committer) {
		return newFileError(events.SettingsFile, `[forge] committer must look like "Name <address>"`)
	}
	return nil
}

// ModelChoice sets the model of a department, of a role, or of one department's role.
type ModelChoice struct {
	Department string      `toml:"department"`
	Role       events.Role `toml:"role"`
	Model      string      `toml:"model"`
}

// Gate is one stage of the work.
type Gate struct {
	Name string `toml:"name"`
	// Requires are the artifacts that must exist for the gate to close, and that closing freezes.
	Requires []Pattern `toml:"requires"`
	// Freezes are additional, optional artifacts that closing freezes.
	Freezes []Pattern `toml:"freezes"`
	// Review prevents the gate from closing until the artifacts are approved.
	Review bool `toml:"review"`
}

// GateIndex returns the index of the named gate, or -1.
func (s *Settings) GateIndex(name string) int {
	return slices.IndexFunc(s.Gates, func(g Gate) bool { return g.Name == name })
}

// SelectModel returns the model for role in department. The most specific choice takes precedence.
func (s *Settings) SelectModel(department string, role events.Role) string {
	for _, candidate := range []ModelChoice{{Department: department, Role: role}, {Department: department}, {Role: role}} {
		for _, choice := range s.Models {
			if choice.Department == candidate.Department && choice.Role == candidate.Role {
				return choice.Model
			}
		}
	}
	return s.Model
}

func (s *Settings) listGateNames() (names []string) {
	for _, gate := range s.Gates {
		names = append(names, gate.Name)
	}
	return names
}

// readSettings reads spiral.toml. isDecoded is false if the file is missing or has a syntax error.
func (r *Report) readSettings() (settings Settings, isDecoded bool) {
	settings = Settings{Model: BuiltinModel, Forge: Forge{AutoReview: true}, RoundCap: 3, Concurrency: defaultConcurrency, Budget: Budget{USD: 5 * events.Dollar, UnpricedTokens: 1_000_000, Offers: 1}}
	// Decode the format first, because a newer format may have keys that this build would reject as unknown.
	var version struct{ Format int }
	if text, err := r.Files.readText(events.SettingsFile); err == nil && tomledit.CheckNesting(text) == nil {
		if metadata, err := toml.Decode(text, &version); err == nil && metadata.IsDefined("work") {
			settings.Work = newDefaultWork(version.Format)
		}
	}
	if version.Format > Format {
		r.AddError(settingsLocation.WithKey("format"), "Upgrade Spiral.", "unsupported project format %d: this version of Spiral reads up to format %d", version.Format, Format)
		return Settings{Format: version.Format}, false
	}
	if !r.readFile(events.SettingsFile, cmp.Or(version.Format, Format), false, &settings) {
		return settings, false
	}
	if settings.Format < 1 {
		r.AddError(settingsLocation.WithKey("format"), "Add it at the top of the file.", "missing line `format = %d`", Format)
		settings.Format = Format
	}
	if len(settings.Gates) == 0 && settings.Format >= 3 && !slices.Contains(r.invalidKeys, settingsLocation.WithKey("gate")) {
		settings.Gates = []Gate{{Name: defaultGateName}}
	}
	r.checkSettings(&settings)
	return settings, true
}

func (r *Report) checkSettings(s *Settings) {
	const file = events.SettingsFile
	if s.RoundCap < 1 || s.RoundCap > maxRoundCap {
		r.Add(settingsLocation.WithKey("round_cap"), newFileError(file, "round_cap must be from 1 to %d", maxRoundCap))
	}
	if s.Concurrency < 1 || s.Concurrency > maxConcurrency {
		r.Add(settingsLocation.WithKey("concurrency"), newFileError(file, "concurrency must be from 1 to %d", maxConcurrency))
	}
	if len(s.Order) == 0 {
		r.AddError(settingsLocation.WithKey("departments"), `Add a line such as departments = ["writer"] above the first [table].`, "`departments` must list the departments in order")
	}
	if len(s.Gates) == 0 {
		r.Add(settingsLocation.WithKey("gate"), newFileError(file, "at least one [[gate]] is required"))
	}
	var validNames []string
	for _, name := range s.Order {
		if !namePattern().MatchString(name) || slices.Contains(validNames, name) {
			r.Add(settingsLocation.WithValue("departments", name), newFileError(file, "department %q must be listed once, and %s", name, nameRule))
		} else {
			validNames = append(validNames, name)
		}
	}
	s.Order = validNames
	for i, gate := range s.Gates {
		if !namePattern().MatchString(gate.Name) || s.GateIndex(gate.Name) != i {
			r.Add(LocateGate(i).WithKey("name"), newFileError(file, "gate %q must be listed once, and %s", gate.Name, nameRule))
		}
	}
	r.checkModelChoices(s)
	r.checkCommands(s)
	r.checkMedia(s)
	r.checkSpending(s)
	for i, change := range s.Autonomy {
		if err := s.CheckAutonomy(change); err != nil {
			r.Add(Location{File: file, Table: "autonomy", Index: i}, newFileError(file, "in [[autonomy]], %v", err))
		}
	}
	r.Add(settingsLocation.WithKey("forge"), s.validateForge())
	r.Add(settingsLocation.WithKey("routing"), s.validateRouting())
	r.Add(settingsLocation.WithKey("work"), s.validateWork())
	r.Add(settingsLocation.WithKey("context"), s.validateContext())
}

func (r *Report) checkModelChoices(s *Settings) {
	roles := []string{string(events.Generator), string(events.Critic), string(events.Resolver)}
	for i, choice := range s.Models {
		location := Location{File: events.SettingsFile, Table: "models", Index: i}
		if choice.Model == "" || choice.Department == "" && choice.Role == "" {
			r.Add(location, newFileError(events.SettingsFile, "each [[models]] needs a model, and a department or a role"))
		}
		if choice.Department != "" && !slices.Contains(s.Order, choice.Department) {
			r.AddError(location.WithKey("department"), DescribeChoices(choice.Department, s.Order), "[[models]] names %q, which is not in `departments`", choice.Department)
		}
		if choice.Role != "" && !slices.Contains(roles, string(choice.Role)) {
			r.AddError(location.WithKey("role"), DescribeChoices(string(choice.Role), roles), "[[models]] role %q is not generator, critic or resolver", choice.Role)
		}
	}
}

// CheckAutonomy returns an error if change names an unknown department, gate or level.
func (s *Settings) CheckAutonomy(change events.AutonomyChange) error {
	switch {
	case !slices.Contains(s.Order, change.Department):
		return fmt.Errorf("unknown department %q: expected one of %s", change.Department, strings.Join(s.Order, ", "))
	case change.Gate != "" && s.GateIndex(change.Gate) < 0:
		return fmt.Errorf("unknown gate %q", change.Gate)
	case change.Level.Rank() < 0:
		return fmt.Errorf("invalid level %q: expected %s, %s or %s", change.Level, events.Supervised, events.Asking, events.Guessing)
	}
	return nil
}
