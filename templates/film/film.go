// Package film is the council that turns a screenplay into a timed cut. It provides the council's files, the builtin model's
// rules, the deterministic checks, and the importer.
package film

import (
	"embed"
	"errors"
	"io/fs"

	"spiral/events"
	"spiral/gateway/actions"
	"spiral/gateway/calls"
	"spiral/harness/assets"
	"spiral/harness/project"
	"spiral/templates"
	"spiral/templates/film/animatic"
	"spiral/templates/film/artifact"
	"spiral/templates/film/assist"
	"spiral/templates/film/checks"
	"spiral/templates/film/edit"
	"spiral/templates/film/export"
	"spiral/templates/film/foley"
	"spiral/templates/film/production"
	"spiral/templates/film/rules"
	"spiral/templates/film/screenplay"
	"spiral/templates/film/storyboard"
	"spiral/templates/film/view"
	"spiral/templates/released"
)

// NewTemplate returns the film template.
func NewTemplate() *templates.Template {
	return &templates.Template{
		Template: project.Template{
			Name: "film", ReadFiles: CouncilFS, ReadReleased: released.ReadTemplate,
			Rules: rules.AnswerRequest, Assistant: assist.Assistant{}, CheckAnswer: rules.CheckAnswer, Checks: checks.ListChecks(), Tracker: artifact.Tracker{},
			Importer: actions.Importer{
				Paths: []string{"script/", screenplay.OrderPath}, Import: ImportScreenplay,
				DescribeChanges: production.DescribeChanges, ContextPaths: production.SheetPaths(),
			},
			Outliner:            view.Film{},
			Orders:              edit.ListOrders,
			AssumeOrders:        edit.AssumeOrders,
			Generators:          map[events.MediaTool]calls.MediaModel{events.Image: storyboard.Generator{}, events.Speech: foley.SpeechSynthesiser{}, events.Sound: foley.Synthesiser{}, events.Music: foley.ScoreSynthesiser{}},
			CheckReferencePath:  edit.CheckReferencePath,
			ListMissingPrograms: listMissingPrograms,
		},
		Viewer: view.Film{}, Player: export.Player{}, Exporters: export.ListExporters(),
	}
}

func listMissingPrograms() (programs []*assets.UnavailableError) {
	for _, err := range []error{animatic.CheckFFmpeg(), foley.SpeechSynthesiser{}.CheckAvailable()} {
		if unavailableErr, ok := errors.AsType[*assets.UnavailableError](err); ok {
			programs = append(programs, unavailableErr)
		}
	}
	return programs
}

//go:embed council
var embeddedCouncil embed.FS

// CouncilFS returns spiral.toml and the departments' directories.
func CouncilFS() fs.FS {
	// Sub fails only on a malformed name.
	directory, _ := fs.Sub(embeddedCouncil, "council")
	return directory
}
