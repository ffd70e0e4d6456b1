package project

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"spiral/events"
	"spiral/events/config"
	"spiral/events/fault"
	"spiral/gateway"
	"spiral/harness/models"
	"spiral/store/consent"
)

// workflowsDir contains the workflows that Create copies into a project.
const workflowsDir = events.DepartmentsDir + "/workflows/"

// MediaOptions are the media models of a new project. An empty model leaves the template's choice.
type MediaOptions struct {
	Image, Video, Speech, Sound, Music string
	// Voices are the voices of the Speech model.
	Voices []string
}

func (o *MediaOptions) listChoices() []config.MediaChoice {
	return slices.DeleteFunc([]config.MediaChoice{
		{Tool: events.Image, Model: o.Image}, {Tool: events.Video, Model: o.Video}, {Tool: events.Speech, Model: o.Speech, Voices: o.Voices},
		{Tool: events.Sound, Model: o.Sound}, {Tool: events.Music, Model: o.Music},
	}, func(choice config.MediaChoice) bool { return choice.Model == "" })
}

// readMediaChoices returns the [[media]] tables that options describe, and the workflow files that those tables name. For a
// provider that runs workflows, the model is PROVIDER:FILE.
func (e *Environment) readMediaChoices(options *MediaOptions) (choices []config.MediaChoice, files []gateway.Write, _ error) {
	if len(options.Voices) > 0 && options.Speech == "" {
		return nil, nil, fault.New(fault.Usage, "voices require a speech model").WithHint("Specify the speech model, or remove the voices.")
	}
	for _, choice := range options.listChoices() {
		prefix, file, _ := strings.Cut(choice.Model, ":")
		if driver := e.Providers.FindDriver(prefix); driver != nil && driver.RunsWorkflows() {
			data, err := os.ReadFile(e.ResolvePath(file))
			if err != nil {
				return nil, nil, fault.New(fault.Failed, "cannot read the %s workflow: %w", choice.Tool, err).WithHint("Specify %s:FILE, where FILE is a workflow in API format.", prefix)
			}
			choice.Model, choice.InputFile = prefix+":"+strings.TrimSuffix(filepath.Base(file), ".json"), workflowsDir+string(choice.Tool)+".json"
			files = append(files, gateway.Write{Path: choice.InputFile, Text: config.DecodeText(data)})
		}
		choices = append(choices, choice)
	}
	return choices, files, nil
}

// checkNewMedia returns an error if a new council has a retired media model, or if no department can use one of choices.
func (e *Environment) checkNewMedia(council *config.Council, choices []config.MediaChoice) error {
	for _, choice := range choices {
		if !slices.ContainsFunc(council.Departments, func(department config.Department) bool { return department.CanUseTool(choice.Tool) }) {
			return fault.New(fault.Usage, "no department of template %s may use the %s tool", council.Template, choice.Tool).
				WithHint("Remove the %s model, or list the tool under `tools` in a department's allowlist.toml.", choice.Tool)
		}
	}
	return e.NewOfflineCatalog().CheckRetiredMedia(council)
}

// grantMediaConsents grants the commands and workflows that the user named in options. It grants none of the template's own.
func (e *Environment) grantMediaConsents(consents consent.List, council *config.Council, options *MediaOptions) error {
	catalog := &models.Catalog{Providers: e.Providers, Environ: e.Variables}
	for _, choice := range options.listChoices() {
		if grant := catalog.FindLocalGrant(council.SelectMedia("", choice.Tool), council); grant != "" {
			if err := consents.Add(grant); err != nil {
				return err
			}
		}
	}
	return nil
}
