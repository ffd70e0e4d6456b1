package models

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"spiral/events"
	"spiral/events/bundle"
	"spiral/events/config"
	"spiral/events/fault"
	"spiral/gateway/providers"
	"spiral/gateway/providers/prices"
	"spiral/gateway/providers/provider"
	"spiral/harness"
	"spiral/store/consent"
)

// defaultMaxOutputTokens is the output limit in tokens of a model whose limit is unknown.
const defaultMaxOutputTokens = 16_000

// Route is the driver, address and price that a model's name resolves to. It holds no key.
type Route struct {
	Driver *providers.Driver
	// Model is the provider's own name for the model, or a command line.
	Model string
	// BaseURL is empty for the provider's default address.
	BaseURL     string
	KeyVariable string
	// Grant is the consent that the route needs, or empty.
	Grant consent.Grant
	Price prices.Price
	// IsPricedByTable means that Price is from the price table, and not from a [[price]].
	IsPricedByTable bool
	Traits          bundle.Traits
	Features        provider.Features
}

// FindRoute resolves a language model's name, such as anthropic:NAME, without using the network.
// It returns nil for a model that has no provider.
func (c *Catalog) FindRoute(name string, council *config.Council) (*Route, error) {
	switch {
	case name == harness.Builtin && council.Template != "" && c.FindRules(council.Template) == nil && c.FindRules(strings.ToLower(council.Template)) != nil:
		return nil, fault.New(fault.Failed, "`template` is %q, but template names are in lower case", council.Template).
			WithHint("Write template = %q.", strings.ToLower(council.Template))
	case name == harness.Builtin && council.Template != "" && c.FindRules(council.Template) == nil:
		return nil, fault.New(fault.Failed, "the %s model supports only the councils that ship with Spiral, and has no rules for `template` %q", name, council.Template).
			WithStep(fault.ChooseModel, ScriptedName, events.SettingsFile)
	case name == harness.Builtin && c.FindRules(council.Template) == nil:
		return nil, fault.New(fault.Failed, "the %s model supports only the councils that ship with Spiral", name).
			WithStep(fault.ChooseModel, ScriptedName, events.SettingsFile)
	case name == harness.Builtin || name == ScriptedName || name == harness.ExternalModel:
		return nil, nil
	}
	route := c.resolveEndpoint(name, council, func(driver *providers.Driver) bool { return driver.Text != nil })
	if route == nil || strings.TrimSpace(route.Model) == "" && !route.Driver.Text.HasDefaultModel {
		return nil, c.newUnknownModelError(name)
	}
	route.Price, route.IsPricedByTable = prices.FindPrice(route.Driver.Name, route.Model, time.Now())
	if customDriver := c.Providers.FindDriver(""); customDriver != nil && route.Driver.Text.FallsBackToCustom && route.BaseURL != "" && !route.IsPricedByTable {
		route.Driver = customDriver
	}
	route.setTraits(route.applyPriceOverrides(name, council))
	if c.QuotesEconomyPrices {
		route.Price = route.Price.ApplyEconomyTier(route.Features)
	}
	return route, nil
}

// ListTextProviders returns the providers whose models are named PROVIDER:NAME, and the name formats of the other providers.
func (c *Catalog) ListTextProviders() (services, programs []string) {
	for _, driver := range c.Providers {
		switch {
		case driver.Text == nil || driver.Name == "":
		case driver.IsCommand:
			programs = append(programs, driver.Name+":PROGRAM")
		case driver.Text.HasDefaultModel:
			programs = append(programs, driver.Name)
		default:
			services = append(services, driver.Name)
		}
	}
	return services, programs
}

func (c *Catalog) newUnknownModelError(name string) error {
	services, programs := c.ListTextProviders()
	return fault.New(fault.Failed, "unknown model %q", name).WithHint("Specify PROVIDER:NAME, where PROVIDER is %s or a [[provider]] of %s; or %s or %s.",
		strings.Join(services, ", "), events.SettingsFile, strings.Join(append(programs, harness.ExternalModel, harness.Builtin), ", "), ScriptedName)
}

// resolveEndpoint returns a route without price or traits, or nil if no eligible driver supports name. A key variable or URL
// from spiral.toml requires consent, because anyone can edit that file; the user's environment is trusted.
func (c *Catalog) resolveEndpoint(name string, council *config.Council, isEligible func(*providers.Driver) bool) *Route {
	prefix, model, _ := strings.Cut(name, ":")
	var customProvider config.Provider
	if i := slices.IndexFunc(council.Providers, func(p config.Provider) bool { return p.Name == prefix }); i >= 0 {
		customProvider = council.Providers[i]
	}
	driver := c.Providers.FindDriver(prefix)
	if driver == nil || !isEligible(driver) {
		driver = c.Providers.FindDriver("")
	}
	if driver == nil || driver.Name == "" && customProvider.Name == "" {
		return nil
	}
	route := &Route{Driver: driver, Model: model}
	for _, variable := range slices.Backward(driver.KeyVariables) {
		if route.KeyVariable == "" || c.Getenv(variable) != "" {
			route.KeyVariable = variable
		}
	}
	userURL := strings.TrimSpace(c.Getenv(driver.URLVariable))
	if driver.NormalizeURL != nil && userURL != "" {
		userURL = driver.NormalizeURL(userURL)
	}
	route.KeyVariable, route.BaseURL = cmp.Or(customProvider.KeyEnv, route.KeyVariable), cmp.Or(userURL, customProvider.BaseURL)
	switch {
	case driver.IsCommand:
		route.Grant = consent.Grant(fmt.Sprintf("run the command %q as you", model))
	case c.Getenv(route.KeyVariable) != "" && (customProvider.KeyEnv != "" || userURL == "" && customProvider.BaseURL != ""):
		route.Grant = consent.Grant(fmt.Sprintf("send your %q to %q", route.KeyVariable, route.BaseURL))
	}
	return route
}

// applyPriceOverrides applies the council's [[price]] tables for name, and reports whether the model has a price.
func (r *Route) applyPriceOverrides(name string, council *config.Council) (isPriced bool) {
	isPriced = r.IsPricedByTable
	for _, override := range council.Prices {
		if override.Model != name {
			continue
		}
		if override.Input != nil {
			isPriced, r.IsPricedByTable, r.Price.Tiers = true, false, nil
			r.Price.Input, r.Price.Output = *override.Input, *override.Output
			// Default the cache-read price to the input price, and the cache-write price to 1.25 times the input price, as
			// Anthropic does.
			r.Price.CacheRead, r.Price.CacheWrite = *cmp.Or(override.CacheRead, override.Input), *cmp.Or(override.CacheWrite, new(*override.Input*5/4))
		}
		r.Price.ContextTokens, r.Price.MaxOutputTokens = cmp.Or(override.Window, r.Price.ContextTokens), cmp.Or(override.MaxOutput, r.Price.MaxOutputTokens)
	}
	return isPriced
}

func (r *Route) setTraits(isPriced bool) {
	textDriver := r.Driver.Text
	r.Traits = bundle.Traits{
		WindowTokens: cmp.Or(r.Price.ContextTokens, textDriver.DefaultContextTokens), MaxOutputTokens: cmp.Or(r.Price.MaxOutputTokens, defaultMaxOutputTokens), Unpriced: !isPriced,
		IsHosted: !textDriver.IsProgram && textDriver.LocalURL == "", HasNativeTools: textDriver.SupportsTools != nil && textDriver.SupportsTools(r.Model),
	}
	if textDriver.DescribeModel != nil {
		r.Features = textDriver.DescribeModel(r.Model)
		r.Traits.IsAgent = r.Features.IsAgent
	}
	if textDriver.IsHosted != nil {
		r.Traits.IsHosted = textDriver.IsHosted(r.BaseURL, r.Model)
	}
	if r.BaseURL != "" {
		r.Traits.Endpoint = events.NewKey(r.BaseURL).String()
	}
}

// loadSettings returns what a driver needs to reach the model of a route. If the user's consent
// or a required key is missing, it returns settings without a key, and an error.
func (c *Catalog) loadSettings(name string, route *Route, requiresKey bool) (providers.Settings, error) {
	settings := providers.Settings{Endpoint: provider.Endpoint{BaseURL: route.BaseURL}, Model: route.Model, Env: providers.FilterEnvironment(c.Environ)}
	if route.Grant != "" && !c.Consents.Has(route.Grant) {
		return settings, route.Grant.NewMissingError()
	}
	settings.Key = strings.TrimSpace(c.Getenv(route.KeyVariable))
	if requiresKey && settings.Key == "" && route.KeyVariable != "" && route.BaseURL == "" {
		return settings, fault.New(fault.Failed, "%s needs a key, and %s is not set", name, route.KeyVariable).WithHint("Set the environment variable, and run the command again.")
	}
	return settings, nil
}

// IsProgram reports whether the language model runs as a child process.
func (r *Route) IsProgram() bool { return r.Driver.Text.IsProgram }

// ServerURL returns the address of a language model, or an empty string for a hosted provider's default address.
func (r *Route) ServerURL() string { return cmp.Or(r.BaseURL, r.Driver.Text.LocalURL) }
