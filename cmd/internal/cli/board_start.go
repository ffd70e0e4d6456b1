package cli

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"spiral/events"
	"spiral/events/fault"
	"spiral/harness/project"
	"spiral/render/board"
)

// boardStarter implements the start page in the directory of -C.
type boardStarter struct{ *app }

func (s boardStarter) DescribeChoices() (choices board.StartChoices, err error) {
	if choices.Directory, err = filepath.Abs(s.env.Dir); err != nil {
		return choices, err
	}
	entries, err := os.ReadDir(choices.Directory)
	if err != nil {
		return choices, err
	}
	choices.IsEmpty = len(entries) == 0
	for _, entry := range entries {
		if _, err := os.Stat(filepath.Join(choices.Directory, entry.Name(), filepath.FromSlash(events.RosterFile))); err == nil {
			choices.Projects = append(choices.Projects, entry.Name())
		}
	}
	for _, template := range s.registry.Templates {
		if template.Importer.Import != nil {
			choices.Templates = append(choices.Templates, template.Name)
		}
	}
	services, programs := s.env.NewOfflineCatalog().ListTextProviders()
	programs = slices.DeleteFunc(programs, s.isCommandModel)
	choices.ModelNames = strings.Join(append([]string{"PROVIDER:NAME (" + strings.Join(services, ", ") + ")"}, programs...), ", ")
	return choices, nil
}

func (s boardStarter) isCommandModel(model string) bool {
	prefix, _, _ := strings.Cut(model, ":")
	driver := s.env.Providers.FindDriver(prefix)
	return driver != nil && driver.IsCommand
}

func (s boardStarter) FindProject(ctx context.Context, name string) (board.StartResult, error) {
	choices, err := s.DescribeChoices()
	if err != nil {
		return board.StartResult{}, err
	}
	if !slices.Contains(choices.Projects, name) {
		return board.StartResult{}, fault.New(fault.Usage, "%s has no project %q", choices.Directory, name)
	}
	directory := filepath.Join(choices.Directory, name)
	err = s.env.WithProject(ctx, project.Location{Dir: directory}, func(*project.Project) error { return nil })
	return board.StartResult{Directory: directory}, err
}

// CreateProject accepts only registered templates and no `command:` model, so that the Board's token cannot run a program.
func (s boardStarter) CreateProject(ctx context.Context, request *board.StartRequest) (board.StartResult, error) {
	choices, err := s.DescribeChoices()
	if err != nil {
		return board.StartResult{}, err
	}
	options := project.CreateOptions{Dir: choices.Directory, Template: cmp.Or(request.Template, defaultTemplate), Model: request.Model}
	switch {
	case !slices.Contains(choices.Templates, options.Template):
		return board.StartResult{}, fault.New(fault.Usage, "unknown template %q", options.Template).WithHint("Choose from: %s.", strings.Join(choices.Templates, ", "))
	case s.isCommandModel(options.Model):
		return board.StartResult{}, fault.New(fault.Refused, "a model that runs a command cannot be chosen on the Board").WithHint("In a terminal, run `spiral init DIR --model MODEL`.")
	case request.File == nil && request.Brief == "":
		return board.StartResult{}, fault.New(fault.Usage, "the council has nothing to start from").WithStep(fault.GiveBriefOrScript)
	}
	if request.Brief != "" {
		options.BriefFile, options.BriefData = "the brief", []byte(request.Brief)
	}
	if request.File != nil {
		options.ImportFile, options.ImportData = request.File.Name, request.File.Data
	}
	if !choices.IsEmpty {
		name := cmp.Or(project.MakeSlug(request.Name), project.MakeSlug(strings.TrimSuffix(options.ImportFile, filepath.Ext(options.ImportFile))), options.Template)
		options.Dir = filepath.Join(choices.Directory, name)
		if _, err := os.Lstat(options.Dir); err == nil {
			return board.StartResult{}, fault.New(fault.Refused, "the name %q is in use in %s", name, choices.Directory).WithHint("Nothing was replaced. Choose another name.")
		}
	}
	result, err := project.Create(ctx, s.env, options)
	if err != nil {
		return board.StartResult{}, err
	}
	s.printLine("Made %s. You sign as %s. Without your keys nobody can add to this log, so back up\n%s", result.Dir, result.Owner, result.KeyDir)
	_ = s.stdout.Flush() // the project exists, and the last flush reports a write error
	return board.StartResult{Directory: result.Dir, Import: result.Import, KeyDirectory: result.KeyDir}, nil
}
