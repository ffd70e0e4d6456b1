// Package models resolves the model names in spiral.toml to a provider's model, a template's rules or
// scripted replies. It also prices an estimate.
package models

import (
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	"spiral/events"
	"spiral/events/bundle"
	"spiral/events/config"
	"spiral/gateway"
	"spiral/gateway/calls"
	"spiral/gateway/providers"
	"spiral/gateway/providers/provider"
	"spiral/gateway/tools"
	"spiral/harness"
	"spiral/store/consent"
)

// Catalog resolves the model names in spiral.toml.
type Catalog struct {
	Providers providers.Registry
	// Environ is the environment, in the format of os.Environ.
	Environ  []string
	Consents consent.List
	// FindRules returns the builtin model of a template, or nil.
	FindRules func(template string) Rules
	// QuotesEconomyPrices makes each route's price that of its discounted tier. It is only for estimates.
	QuotesEconomyPrices bool
	// Now, if set, replaces time.Now as the time at which a model counts as retired.
	Now func() time.Time

	mu sync.Mutex
	// textModelByName caches the open models of council, so that all tasks share each model's circuit breaker.
	textModelByName map[string]*calls.TextModel
	council         *config.Council
}

// Getenv returns the value of a variable in Environ.
func (c *Catalog) Getenv(name string) string {
	for _, variable := range c.Environ {
		if value, ok := strings.CutPrefix(variable, name+"="); ok && name != "" {
			return value
		}
	}
	return ""
}

// ListNames lists the models that a council uses.
func ListNames(council *config.Council) (names []string) {
	for _, department := range council.Departments {
		for _, role := range []events.Role{events.Generator, events.Critic, events.Resolver} {
			if !department.IsImplicit {
				names = append(names, council.SelectModel(department.Name, role))
			}
		}
	}
	for _, choice := range council.Media {
		if choice.Critic != "" && choice.Critic != config.NoCritic {
			names = append(names, choice.Critic)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// HasPaidModels reports whether any of a council's language or media models costs money or tokens.
func (c *Catalog) HasPaidModels(council *config.Council) bool {
	return c.HasPaidMedia(council) || slices.ContainsFunc(ListNames(council), func(name string) bool {
		route, _ := c.FindRoute(name, council) // ignore the error: a model without a route is free
		return route != nil
	})
}

// ListMissingGrants returns the grants that a timeline's council needs and the user has not given.
func (c *Catalog) ListMissingGrants(g *gateway.Gateway) (grants []consent.Grant, err error) {
	s := g.State()
	for _, name := range ListNames(s.Council()) {
		route, err := c.FindRoute(name, s.Council())
		if err != nil {
			return nil, err
		}
		if route != nil && route.Grant != "" && !slices.Contains(grants, route.Grant) {
			grants = append(grants, route.Grant)
		}
	}
	grants = append(grants, tools.ListGrants(s)...)
	for _, choice := range ListExternalMedia(s.Council()) {
		if route := c.findMediaRoute(choice, s.Council()); route != nil && route.Grant != "" && !slices.Contains(grants, route.Grant) {
			grants = append(grants, route.Grant)
		}
	}
	return slices.DeleteFunc(grants, c.Consents.Has), s.Err()
}

// CheckAvailable returns an error unless every model of a timeline can be called from this machine.
func (c *Catalog) CheckAvailable(g *gateway.Gateway) error {
	missingGrants, err := c.ListMissingGrants(g)
	if err != nil {
		return err
	}
	if len(missingGrants) > 0 {
		return missingGrants[0].NewMissingError()
	}
	for _, name := range ListNames(g.State().Council()) {
		if _, err := c.OpenModel(g, name); err != nil {
			return err
		}
	}
	for _, choice := range ListExternalMedia(g.State().Council()) {
		if err := c.CheckMediaAvailable(choice, g.State().Council()); err != nil {
			return err
		}
	}
	return nil
}

// OpenModel returns the language model with the given name.
func (c *Catalog) OpenModel(g *gateway.Gateway, name string) (bundle.Model, error) {
	council := g.State().Council()
	switch route, err := c.FindRoute(name, council); {
	case err != nil:
		return nil, err
	case route != nil:
		return c.openTextModel(g, name, route)
	case name == harness.Builtin:
		return c.FindRules(council.Template), nil
	default:
		return Scripted{Files: g.ReadFile}, nil
	}
}

// ResetProviders discards the circuit breakers, so that unavailable providers are tried again.
func (c *Catalog) ResetProviders() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.textModelByName = nil
}

func (c *Catalog) openTextModel(g *gateway.Gateway, name string, route *Route) (bundle.Model, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if council := g.State().Council(); c.textModelByName == nil || c.council != council {
		c.textModelByName, c.council = map[string]*calls.TextModel{}, council
	}
	if model := c.textModelByName[name]; model != nil {
		return model, nil
	}
	settings, err := c.loadSettings(name, route, !route.IsProgram())
	if err != nil {
		return nil, err
	}
	g.Keys.Secrets.Add(route.KeyVariable, settings.Key)
	client, err := route.Driver.Text.NewClient(settings)
	if err != nil {
		return nil, err
	}
	batches, _ := client.(provider.BatchProvider)
	c.textModelByName[name] = &calls.TextModel{
		Provider: client, Batches: batches, Name: route.Model, KeyVariable: route.KeyVariable, Price: route.Price, Capabilities: route.Traits, Features: route.Features,
		Redact: g.Keys.Secrets.Redact, Assets: g.Assets(),
	}
	return c.textModelByName[name], nil
}

// OpenReplayModel is like OpenModel, but defers a missing-key error to the first call, since a replay may make no call.
func (c *Catalog) OpenReplayModel(g *gateway.Gateway, name string) (bundle.Model, error) {
	model, err := c.OpenModel(g, name)
	route, _ := c.FindRoute(name, g.State().Council()) // ignore the error, which OpenModel also returned
	if err == nil || route == nil {
		return model, err
	}
	return unavailableTextModel{&calls.TextModel{Name: route.Model, Price: route.Price, Capabilities: route.Traits, Features: route.Features}, err}, nil
}

// unavailableTextModel has a model's traits, so that its requests can be rebuilt, and fails every call.
type unavailableTextModel struct {
	*calls.TextModel
	cause error
}

func (m unavailableTextModel) WaitUntilReady(context.Context, *bundle.Request) error { return m.cause }
