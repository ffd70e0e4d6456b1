package models

import (
	"cmp"

	"spiral/events"
	"spiral/events/bundle"
	"spiral/events/config"
	"spiral/events/fault"
	"spiral/gateway"
	"spiral/harness"
	"spiral/harness/assets"
)

// SelectCritic returns the name of the language model that sees a department's results of a media model. It returns "" if only
// code checks them.
func (c *Catalog) SelectCritic(council *config.Council, department string, choice config.MediaChoice) (string, error) {
	switch choice.Critic {
	case config.NoCritic:
		return "", nil
	case harness.ExternalModel:
		return choice.Critic, nil
	case harness.Builtin, ScriptedName:
		return "", fault.New(fault.Failed, "the %s model cannot be the critic of %s, because it accepts no images", choice.Critic, choice.Model).
			WithHint("Set `critic` in [[media]] to a language model that accepts images, or to %q.", config.NoCritic)
	}
	name := cmp.Or(choice.Critic, council.SelectModel(department, events.Critic))
	route, err := c.FindRoute(name, council)
	if route == nil || choice.Critic == "" && !route.Features.AcceptsImages {
		return "", err
	}
	return name, nil
}

// OpenCritic returns the model that SelectCritic names, or nil. A missing key is an error only once the model is called.
func (c *Catalog) OpenCritic(g *gateway.Gateway, department string, choice config.MediaChoice) (*assets.Critic, error) {
	name, err := c.SelectCritic(g.State().Council(), department, choice)
	if name == "" {
		return nil, err
	}
	if name == harness.ExternalModel {
		return &assets.Critic{Name: name, Model: assets.ExternalCritic{}, IsExternal: true}, nil
	}
	model, err := c.OpenReplayModel(g, name)
	if err != nil {
		return nil, err
	}
	return &assets.Critic{Name: name, Model: model.(bundle.LanguageModel)}, nil
}
