// Package providers defines how a provider of text or media models registers.
//
// A provider's package exports a [Driver], and cmd/spiral lists it in a [Registry]. Everything else derives from that
// list: model names, key redaction, consent, prices, configuration checks and diagnostics.
package providers

import (
	"slices"

	"spiral/events"
	"spiral/events/config"
	"spiral/gateway/calls"
	"spiral/gateway/providers/provider"
)

// Driver describes one provider.
type Driver struct {
	// Name is the prefix of its models' names, as in NAME:MODEL. The driver with an empty Name serves
	// each [[provider]] of spiral.toml that has no driver of its own.
	Name string
	// KeyVariables are the environment variables that can hold its API key, in order of priority.
	KeyVariables []string
	// URLVariable is the environment variable that overrides its base URL, or empty.
	URLVariable string
	// NormalizeURL, if set, converts the value of URLVariable to a URL.
	NormalizeURL func(value string) string
	// IsCommand means that MODEL is a command line. Running it needs the user's consent, and is free by default.
	IsCommand bool
	// Text and Media are nil if the provider has no models of that kind.
	Text  *TextDriver
	Media *MediaDriver
}

// RunsWorkflows reports whether the provider's media models are the user's workflows.
func (d *Driver) RunsWorkflows() bool { return d.Media != nil && d.Media.WorkflowURL != "" }

// Settings are what a driver needs to reach one model.
type Settings struct {
	provider.Endpoint
	// Model is the provider's own name for the model, or a command line.
	Model string
	// Env is the environment for a child process. It holds no credentials.
	Env []string
}

// TextDriver describes a provider's language models.
type TextDriver struct {
	// NewClient returns a client without using the network or starting a process.
	NewClient func(settings Settings) (provider.Provider, error)
	// SupportsTools reports whether a model accepts tools together with an output schema. If it is nil, no model does.
	SupportsTools func(model string) bool
	// DescribeModel returns the optional features of a model. If it is nil, no model has any.
	DescribeModel func(model string) provider.Features
	// DefaultContextTokens is the context window size of a model that is not in the price table.
	DefaultContextTokens int64
	// IsProgram means that the models run as child processes, and need no key.
	IsProgram bool
	// HasDefaultModel allows a name without MODEL.
	HasDefaultModel bool
	// LocalURL is the default address of a server that the user runs, or empty.
	LocalURL string
	// IsHosted reports whether a third party bills each call. If it is nil, a model is hosted unless IsProgram or LocalURL is
	// set.
	IsHosted func(baseURL, model string) bool
	// FallsBackToCustom routes a model that has a base URL and is not in the price table to the driver with an empty Name.
	FallsBackToCustom bool
}

// MediaDriver describes a provider's media models.
type MediaDriver struct {
	Tools []events.MediaTool
	// Models lists the models whose price is known. Any other model needs a price in its [[media]] table.
	Models map[string]ListedModel
	// WorkflowURL, if set, is the default address of a server that the user runs, and that executes the [[media]] table's input as
	// a workflow. Running a workflow needs the user's consent, and is free by default.
	WorkflowURL string
	// NewModel returns a model without using the network or starting a process.
	NewModel func(settings MediaSettings) (calls.MediaModel, error)
}

// ListedModel describes a known media model.
type ListedModel struct {
	Tool events.MediaTool
	// Price is the price of the model's unit, such as an image, a second of video or 1,000 characters of speech.
	Price events.USD
}

// MediaSettings are the Settings of a media model.
type MediaSettings struct {
	Settings
	// Choice is the model's [[media]] table.
	Choice    config.MediaChoice
	UnitPrice events.USD
	// KeyName is the environment variable that Key was read from.
	KeyName string
}

// KeyVariable returns KeyName. Media models that embed their settings inherit it, so that key errors can name the variable.
func (s MediaSettings) KeyVariable() string { return s.KeyName }

// Registry is the drivers of a program, in the order in which messages list them.
type Registry []*Driver

// FindDriver returns the driver with the given name, or nil.
func (r Registry) FindDriver(name string) *Driver {
	if i := slices.IndexFunc(r, func(driver *Driver) bool { return driver.Name == name }); i >= 0 {
		return r[i]
	}
	return nil
}

// ListKeyVariables returns every environment variable that can hold an API key for council, which may be nil.
func (r Registry) ListKeyVariables(council *config.Council) (names []string) {
	for _, driver := range r {
		names = append(names, driver.KeyVariables...)
	}
	if council != nil {
		for _, customProvider := range council.Providers {
			names = append(names, customProvider.KeyEnv)
		}
	}
	return names
}
