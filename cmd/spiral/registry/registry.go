// Package registry lists the templates, providers, forges and other SDK-dependent extensions that the spiral command links. It
// is separate from package main so that cmd/dist can import it to generate the manual.
package registry

import (
	"spiral/cmd/internal/cli"
	"spiral/gateway/mcpclient"
	"spiral/gateway/providers"
	"spiral/gateway/providers/anthropic"
	"spiral/gateway/providers/gemini"
	"spiral/gateway/providers/mediagen"
	"spiral/gateway/providers/openai"
	"spiral/gateway/providers/program"
	"spiral/harness/mcp"
	"spiral/harness/project"
	"spiral/harness/telemetry"
	"spiral/harness/temporal"
	"spiral/hooks/workflow"
	"spiral/store/forge"
	"spiral/store/forge/gitea"
	"spiral/store/forge/github"
	"spiral/store/forge/gitlab"
	"spiral/templates"
	"spiral/templates/film"
	"spiral/templates/software"
	"spiral/templates/solo"
)

// New returns the registry of the spiral command.
func New() cli.Registry {
	return cli.Registry{
		Templates: templates.Set{
			film.NewTemplate(),
			solo.NewTemplate(),
			software.NewTemplate(),
		},
		Extensions: project.Extensions{
			Providers: providers.Registry{
				anthropic.Driver,
				openai.Driver,
				gemini.Driver,
				openai.OpenRouterDriver,
				openai.OllamaDriver,
				openai.CompatibleDriver,
				mediagen.ElevenLabsDriver,
				mediagen.FalDriver,
				mediagen.ComfyUIDriver,
				program.ClaudeDriver,
				program.CodexDriver,
				program.CommandDriver,
			},
			Forges: forge.Drivers{
				github.Driver,
				gitlab.Driver,
				gitea.Driver,
			},
			GenerateCI:     workflow.GenerateFiles,
			DialTemporal:   temporal.Dial,
			ServeMCP:       mcp.Serve,
			ServerClient:   mcpclient.Client{},
			StartTelemetry: telemetry.StartTracing,
		},
	}
}
