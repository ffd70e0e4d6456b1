package models

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"spiral/events"
	"spiral/events/config"
	"spiral/events/fault"
	"spiral/gateway/calls"
	"spiral/gateway/providers"
	"spiral/gateway/providers/prices"
	"spiral/store/consent"
)

// findMediaRoute returns the route of a media model, or nil if no driver supports the model.
func (c *Catalog) findMediaRoute(choice config.MediaChoice, council *config.Council) *Route {
	route := c.resolveEndpoint(choice.Model, council, func(*providers.Driver) bool { return true })
	if route == nil || !route.Driver.RunsWorkflows() {
		return route
	}
	// A workflow can read and write files on its server, so the grant covers only this version of it.
	grant := fmt.Sprintf("run the workflow %q (version %s) on the server %q", route.Model, events.NewKey(choice.Input), cmp.Or(route.BaseURL, route.Driver.Media.WorkflowURL))
	if route.Grant != "" {
		grant += ", and " + string(route.Grant)
	}
	route.Grant = consent.Grant(grant)
	return route
}

// FindLocalGrant returns the grant to run the command or the workflow of a media model, or "" if the model needs none or if the
// council chooses where it is sent.
func (c *Catalog) FindLocalGrant(choice config.MediaChoice, council *config.Council) consent.Grant {
	route := c.findMediaRoute(choice, council)
	if route == nil || !route.Driver.IsCommand && !route.Driver.RunsWorkflows() ||
		slices.ContainsFunc(council.Providers, func(provider config.Provider) bool { return provider.Name == route.Driver.Name }) {
		return ""
	}
	return route.Grant
}

// findUnitPrice returns the configured or listed price of a media model, or nil if it is unknown. A retired model is never called,
// so it needs no price.
func (c *Catalog) findUnitPrice(choice config.MediaChoice) *events.USD {
	prefix, model, _ := strings.Cut(choice.Model, ":")
	if driver := c.Providers.FindDriver(prefix); driver != nil && driver.Media != nil {
		if listedModel, isListed := driver.Media.Models[model]; isListed || driver.IsCommand || driver.RunsWorkflows() || c.IsRetired(choice.Model) {
			return cmp.Or(choice.USD, &listedModel.Price)
		}
	}
	return choice.USD
}

// OpenMediaModel returns the external model of a media tool. If the model is retired, or a key or consent is missing, the model can
// still adapt and price recipes, and its CheckAvailable method returns the error.
func (c *Catalog) OpenMediaModel(choice config.MediaChoice, council *config.Council) (calls.MediaModel, error) {
	route, price := c.findMediaRoute(choice, council), c.findUnitPrice(choice)
	if route == nil || route.Driver.Media == nil || !slices.Contains(route.Driver.Media.Tools, choice.Tool) || strings.TrimSpace(route.Model) == "" {
		return nil, c.newUnknownMediaModelError(choice)
	}
	if listedModel, isListed := route.Driver.Media.Models[route.Model]; isListed && listedModel.Tool != choice.Tool {
		return nil, fault.New(fault.Failed, "%s is a model of the %s tool, not of the %s tool", choice.Model, listedModel.Tool, choice.Tool).
			WithHint("Specify %s.", describeListedModels(route.Driver, choice.Tool))
	}
	if price == nil {
		return nil, fault.New(fault.Failed, "the price of %s is unknown, so no cap can limit its cost", choice.Model).
			WithHint("Specify %s, or set `usd` in the model's [[media]] table; docs/generators.md lists the units.", describeListedModels(route.Driver, choice.Tool))
	}
	settings, settingsErr := c.loadSettings(choice.Model, route, true)
	model, err := route.Driver.Media.NewModel(providers.MediaSettings{Settings: settings, Choice: choice, UnitPrice: *price, KeyName: route.KeyVariable})
	if c.IsRetired(choice.Model) {
		settingsErr = c.newRetiredError(choice.Model)
	}
	if err == nil && settingsErr != nil {
		model = unavailableMediaModel{model, settingsErr}
	}
	return model, err
}

// describeListedModels names the driver's models of tool that have a price and no announced shutdown.
func describeListedModels(driver *providers.Driver, tool events.MediaTool) string {
	var names []string
	for _, name := range slices.Sorted(maps.Keys(driver.Media.Models)) {
		if _, isAnnounced := prices.FindRetirement(driver.Name, name); driver.Name != "" && driver.Media.Models[name].Tool == tool && !isAnnounced {
			names = append(names, driver.Name+":"+name)
		}
	}
	if len(names) == 0 {
		return "another provider"
	}
	return "one of " + strings.Join(names, ", ")
}

// unavailableMediaModel adapts and prices recipes, but cannot be called from this machine.
type unavailableMediaModel struct {
	calls.MediaModel
	cause error
}

func (m unavailableMediaModel) CheckAvailable() error { return m.cause }

func (c *Catalog) newUnknownMediaModelError(choice config.MediaChoice) error {
	var nameFormats []string
	for _, driver := range c.Providers {
		switch {
		case driver.Media == nil || driver.Name == "":
		case driver.IsCommand:
			nameFormats = append(nameFormats, driver.Name+":PROGRAM")
		case driver.RunsWorkflows():
			nameFormats = append(nameFormats, driver.Name+":WORKFLOW")
		default:
			tools := strings.Trim(fmt.Sprint(driver.Media.Tools), "[]")
			nameFormats = append(nameFormats, fmt.Sprintf("%s:NAME (%s)", driver.Name, strings.ReplaceAll(tools, " ", ", ")))
		}
	}
	return fault.New(fault.Failed, "unknown %s model %q", choice.Tool, choice.Model).WithHint("Specify one of %s.", strings.Join(nameFormats, ", "))
}

// ListExternalMedia returns the media models of a council that are not built in.
func ListExternalMedia(council *config.Council) []config.MediaChoice {
	return slices.DeleteFunc(slices.Clone(council.Media), isBuiltinMedia)
}

// HasPaidMedia reports whether any of a council's media models has a price above zero.
func (c *Catalog) HasPaidMedia(council *config.Council) bool {
	return slices.ContainsFunc(council.Media, func(choice config.MediaChoice) bool {
		price := c.findUnitPrice(choice)
		return choice.Model != config.BuiltinMedia && price != nil && *price > 0
	})
}

// CheckMedia returns an error unless the model and the critic of choice exist.
func (c *Catalog) CheckMedia(choice config.MediaChoice, council *config.Council) error {
	if isBuiltinMedia(choice) {
		return nil
	}
	if _, err := c.OpenMediaModel(choice, council); err != nil {
		return err
	}
	if choice.Critic == "" || choice.Critic == config.NoCritic {
		return nil
	}
	_, err := c.SelectCritic(council, choice.Department, choice)
	return err
}

func isBuiltinMedia(choice config.MediaChoice) bool {
	return choice.Model == config.BuiltinMedia && choice.Tool != events.Video
}

// CheckMediaAvailable returns an error unless a media model can be called from this machine.
func (c *Catalog) CheckMediaAvailable(choice config.MediaChoice, council *config.Council) error {
	model, err := c.OpenMediaModel(choice, council)
	if checker, ok := model.(calls.AvailabilityChecker); ok {
		return checker.CheckAvailable()
	}
	return err
}

// CheckRetiredMedia returns an error that names the successor if a media model of council is retired.
func (c *Catalog) CheckRetiredMedia(council *config.Council) error {
	for _, choice := range ListExternalMedia(council) {
		if c.IsRetired(choice.Model) {
			return c.newRetiredError(choice.Model)
		}
	}
	return nil
}
