package program

import (
	"strings"

	"spiral/gateway/providers"
	"spiral/gateway/providers/mediagen"
	"spiral/gateway/providers/provider"
)

// describeAgent returns the features of an agent program, which manages its own cache.
func describeAgent(string) provider.Features {
	return provider.Features{AcceptsEffort: true, AcceptsImages: true, IsAgent: true}
}

// ClaudeDriver registers Claude Code.
var ClaudeDriver = &providers.Driver{
	Name: "claude", KeyVariables: []string{claudeTokenVariable},
	Text: &providers.TextDriver{IsProgram: true, HasDefaultModel: true, DescribeModel: describeAgent, DefaultContextTokens: 200_000, NewClient: func(settings providers.Settings) (provider.Provider, error) {
		path, err := providers.FindProgram("claude")
		return NewClaude(path, settings.Env, settings.Key), err
	}},
}

// CodexDriver registers Codex.
var CodexDriver = &providers.Driver{
	Name: "codex",
	Text: &providers.TextDriver{IsProgram: true, HasDefaultModel: true, DescribeModel: describeAgent, DefaultContextTokens: 200_000, NewClient: func(settings providers.Settings) (provider.Provider, error) {
		path, err := providers.FindProgram("codex")
		return NewCodex(path, settings.Env), err
	}},
}

// CommandDriver registers arbitrary command lines as text and media models.
var CommandDriver = &providers.Driver{
	Name: "command", IsCommand: true, Media: mediagen.Command,
	Text: &providers.TextDriver{IsProgram: true, DefaultContextTokens: 128_000, NewClient: func(settings providers.Settings) (provider.Provider, error) {
		argv := strings.Fields(settings.Model)
		path, err := providers.FindProgram(argv[0])
		return NewCommand(append([]string{path}, argv[1:]...), settings.Env), err
	}},
}
