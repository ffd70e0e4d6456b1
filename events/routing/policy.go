// Package routing scores the risk of a change and selects the review steps that it requires. It is pure: a [Policy] is data, and
// the same [Change] always gets the same [Route].
package routing

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// Step is one stage of the work on a change.
type Step string

// The steps that a route may name. Any other name is a custom review step.
const (
	Design    Step = "design"
	Implement Step = "implement"
	Test      Step = "test"
	Review    Step = "review"
	Security  Step = "security"
	Adversary Step = "adversary"
	Accept    Step = "accept"
	Escalate  Step = "escalate"
	Merge     Step = "merge"
)

// The steps that the router adds to every route, where they are needed.
const (
	Triage    Step = "triage"
	Verify    Step = "verify"
	Prove     Step = "prove"
	Research  Step = "research"
	Supervise Step = "supervise"
)

// ListImplicitSteps returns the steps that the router adds itself. A route can neither name nor skip them.
func ListImplicitSteps() []Step { return []Step{Triage, Verify, Prove, Research, Supervise} }

// IsDeterministic reports whether the Producer runs the step without a model.
func (s Step) IsDeterministic() bool {
	return s == Triage || s == Verify || s == Prove || s == Escalate || s == Merge
}

// IsEdit reports whether the step changes the code.
func (s Step) IsEdit() bool { return s == Implement || s == Test }

// IsReview reports whether the step ends in a verdict.
func (s Step) IsReview() bool {
	return !s.IsDeterministic() && !s.IsEdit() && s != Design && s != Research && s != Supervise
}

// Route is the list of steps for changes whose risk is at least From.
type Route struct {
	Name  string  `toml:"name"`
	From  float64 `toml:"from"`
	Steps []Step  `toml:"steps"`
}

// HasStep reports whether the route names a step.
func (r Route) HasStep(step Step) bool { return slices.Contains(r.Steps, step) }

// Routes is a non-empty list in ascending order of From.
type Routes []Route

// DefaultRoutes returns the routes that apply without configuration.
func DefaultRoutes() Routes {
	return Routes{
		{"short", 0, []Step{Implement, Review, Merge}},
		{"standard", 0.2, []Step{Implement, Review, Test, Merge}},
		{"long", 0.6, []Step{Design, Implement, Review, Test, Security, Adversary, Accept, Merge}},
	}
}

// SelectByRisk returns the route for risk. NaN selects the last route.
func (routes Routes) SelectByRisk(risk float64) Route {
	if index := slices.IndexFunc(routes, func(r Route) bool { return risk < r.From }); index >= 0 {
		return routes[max(index-1, 0)]
	}
	return routes[len(routes)-1]
}

// FormatSteps returns steps as a comma-separated list.
func FormatSteps(steps []Step) string {
	names := make([]string, len(steps))
	for i, step := range steps {
		names[i] = string(step)
	}
	return strings.Join(names, ", ")
}

// The presets.
const (
	ByRisk  = "by-risk"
	Uniform = "uniform"
)

// Policy is a [routing] or [shadow] table. Its zero value is the default policy.
type Policy struct {
	// Preset selects the routes to use if Routes is empty.
	Preset  string   `toml:"preset"`
	Routes  Routes   `toml:"route"`
	Caution *float64 `toml:"caution"`
	Unknown *float64 `toml:"unknown"`
	// Sensitive adds path classes. A class with the name of a default class replaces it.
	Sensitive []SensitiveClass `toml:"sensitive"`
	// IsFormat2 is true if the policy belongs to a project of log format 2, whose presets have their own routes.
	IsFormat2 bool `toml:"-"`
}

// Decision is the risk and route that a policy assigns to a change.
type Decision struct {
	Risk
	RouteName string `json:"route_name"`
	Route     []Step `json:"route"`
}

// ListRoutes returns p.Routes, or the routes of p.Preset if p.Routes is empty.
func (p *Policy) ListRoutes() Routes {
	switch {
	case len(p.Routes) > 0:
		return p.Routes
	case p.IsFormat2:
		return listFormat2Routes(p.Preset)
	case p.Preset == Uniform:
		// The uniform preset is the baseline: a single route that runs every review step.
		return Routes{{Uniform, 0, []Step{Implement, Review, Security, Adversary, Accept, Merge}}}
	}
	return DefaultRoutes()
}

// BuildRiskModel returns the default risk model with the policy's overrides applied.
func (p *Policy) BuildRiskModel() *RiskModel {
	model := DefaultRiskModel()
	if p.Caution != nil {
		model.CautionPoints = *p.Caution
	}
	if p.Unknown != nil {
		model.Unknown = *p.Unknown
	}
	if routes := p.ListRoutes(); len(routes) > 1 {
		// A change to the test commands, the dependencies or CI never takes the first route, whatever the thresholds are.
		for i, class := range model.SensitiveClasses {
			if class.isMember != nil {
				model.SensitiveClasses[i].Floor = routes[1].From
			}
		}
	}
	for _, class := range p.Sensitive {
		model.SensitiveClasses = append(slices.DeleteFunc(model.SensitiveClasses, func(other SensitiveClass) bool { return other.Name == class.Name }), class)
	}
	return model
}

// RouteChange scores a change, and picks its route.
func (p *Policy) RouteChange(change *Change) Decision {
	return p.SelectRoute(p.BuildRiskModel().ScoreChange(change))
}

// SelectRoute returns the decision for risk.
func (p *Policy) SelectRoute(risk Risk) Decision {
	route := p.ListRoutes().SelectByRisk(risk.Score)
	return Decision{Risk: risk, RouteName: route.Name, Route: route.Steps}
}

// Validate returns an error if the policy is invalid.
func (p *Policy) Validate() error {
	if p.Preset != "" && (p.Preset != ByRisk && p.Preset != Uniform || len(p.Routes) > 0) {
		return fmt.Errorf("requires either explicit routes, or `preset` set to %q or %q", ByRisk, Uniform)
	}
	model := p.BuildRiskModel()
	if !isInRange(model.CautionPoints, -maxPoints, maxPoints) || !isInRange(model.Unknown, 0, maxPoints) {
		return fmt.Errorf("requires `caution` from -%d to %[1]d, and `unknown` from 0 to %[1]d", maxPoints)
	}
	for _, class := range p.Sensitive {
		isLowerCaseWord := func(word string) bool { return slices.Equal(splitPathWords(word), []string{word}) }
		if class.Name == "" || !isInRange(class.Floor, 0, 1) || !isInRange(class.Points, 0, maxPoints) || slices.Contains(class.Paths, "") ||
			slices.ContainsFunc(class.Words, func(word string) bool { return !isLowerCaseWord(word) }) {
			return fmt.Errorf("needs each sensitive class to have a name, words of lower-case letters, no empty path, a floor from 0 to 1, and points from 0 to %d", maxPoints)
		}
	}
	for i, route := range p.Routes {
		if route.Name == "" || slices.IndexFunc(p.Routes, func(other Route) bool { return other.Name == route.Name }) != i {
			return errors.New("needs a unique name for each route")
		}
		if i == 0 && route.From != 0 || i > 0 && route.From <= p.Routes[i-1].From || !isInRange(route.From, 0, 1) {
			return fmt.Errorf("has an invalid `from` in route %q: values must start at 0 and rise to at most 1", route.Name)
		}
		if err := route.validateSteps(); err != nil {
			return fmt.Errorf("has the route %q, which %w", route.Name, err)
		}
	}
	return nil
}

const maxPoints = 20

func isInRange(x, low, high float64) bool { return low <= x && x <= high }

func (r Route) validateSteps() error {
	if !r.HasStep(Implement) || !r.HasStep(Merge) {
		return fmt.Errorf("lacks %q or %q", Implement, Merge)
	}
	for i, step := range r.Steps {
		if slices.Contains(ListImplicitSteps(), step) {
			return fmt.Errorf("names %q: the router adds that step itself", step)
		}
		if slices.Index(r.Steps, step) != i {
			return fmt.Errorf("names %q twice", step)
		}
	}
	return nil
}
