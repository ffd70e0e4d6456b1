package models_test

import (
	"testing"

	"spiral/events"
	"spiral/events/config"
	"spiral/gateway/providers"
	"spiral/gateway/providers/provider"
	"spiral/harness/models"
)

func TestDefaultCriticIsATextModelThatIsKnownToAcceptImages(t *testing.T) {
	catalog := &models.Catalog{Providers: providers.Registry{{Name: "acme", Text: &providers.TextDriver{
		DescribeModel: func(model string) provider.Features { return provider.Features{AcceptsImages: model == "vision"} },
	}}}}
	for _, test := range []struct{ councilModel, roleModel, setting, expected string }{
		{"acme:vision", "", "", "acme:vision"},
		{"acme:text", "acme:vision", "", "acme:vision"},
		{"acme:text", "", "", ""},
		{"mcp", "", "", ""},
		{"acme:vision", "", config.NoCritic, ""},
		{"acme:vision", "", "acme:unlisted", "acme:unlisted"},
	} {
		council := &config.Council{Model: test.councilModel}
		if test.roleModel != "" {
			council.Models = []config.ModelChoice{{Role: events.Critic, Model: test.roleModel}}
		}
		if actual, err := catalog.SelectCritic(council, "writer", config.MediaChoice{Critic: test.setting}); err != nil || actual != test.expected {
			t.Errorf("%+v: got %q and %v", test, actual, err)
		}
	}
}
