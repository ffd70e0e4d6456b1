package assets

import (
	"spiral/events"
	"spiral/events/config"
	"spiral/events/state"
	"spiral/gateway/calls"
)

// NewProject returns the input of the pipeline's Planner for currentState. The result is not safe for concurrent use.
func (p *Pipeline) NewProject(currentState *state.State, includeUnopened bool) Project {
	capabilitiesByKey := map[string]calls.Capabilities{}
	findCapabilities := func(choice config.MediaChoice) calls.Capabilities {
		key := choice.Department + " " + string(choice.Tool)
		capabilities, isCached := capabilitiesByKey[key]
		if !isCached {
			// Ignore the error, which planProject returns for each order of this model.
			if generator, err := p.NewGenerator(choice); err == nil {
				capabilities = generator.Capabilities()
			}
			capabilitiesByKey[key] = capabilities
		}
		return capabilities
	}
	return Project{State: currentState, ReadText: p.Gateway.ReadText, IncludeUnopened: includeUnopened, findCapabilities: findCapabilities}
}

// Capabilities returns the capabilities of the model of tool in department. It returns the zero value if the tool has no model, or
// if p is not a result of Pipeline.NewProject.
func (p Project) Capabilities(department string, tool events.MediaTool) calls.Capabilities {
	choice := p.Council().SelectMedia(department, tool)
	if p.findCapabilities == nil || choice.Model == "" {
		return calls.Capabilities{}
	}
	return p.findCapabilities(choice)
}
