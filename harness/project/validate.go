package project

import (
	"context"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"

	"spiral/events"
	"spiral/events/config"
	"spiral/events/fault"
	"spiral/events/plan"
	"spiral/gateway/actions"
	"spiral/harness/models"
)

// Validation is the result of ValidateCouncil.
type Validation struct {
	Problems config.Problems
	// Graph is nil if a problem is an error.
	Graph *plan.WakeGraph
}

// ValidateCouncil checks the council of source: a registered template, a git URL, or the directory of a council or of a project.
// If source is empty, it is the project that contains Environment.Dir, or else that directory. It runs and records nothing.
func (e *Environment) ValidateCouncil(ctx context.Context, source string) (*Validation, error) {
	if source == "" {
		source = e.findCouncilDirectory()
	}
	_, directory, err := e.openTemplateDirectory(ctx, source)
	if err != nil {
		return nil, err
	}
	paths, err := listFiles(directory)
	if err != nil {
		return nil, err
	}
	report := &config.Report{Files: func(path string) ([]byte, error) { return fs.ReadFile(directory, path) }}
	var council *config.Council
	if _, statErr := fs.Stat(directory, events.RosterFile); statErr == nil {
		council, err = actions.CouncilCheck(e.CheckCouncil).LoadCouncil(report, paths)
	} else {
		var template *actions.Template
		if template, report.Problems, err = actions.InspectTemplate(directory, config.WithTemplateDefaults, e.CheckCouncil); err == nil {
			council = template.Council
		}
	}
	if err != nil {
		return nil, err
	}
	if report.Problems.CountErrors() > 0 {
		return &Validation{Problems: report.ListSortedProblems()}, nil
	}
	warnOfIdleTasks(report, council, paths)
	return &Validation{Problems: report.ListSortedProblems(), Graph: plan.BuildWakeGraph(council)}, nil
}

// findCouncilDirectory returns Environment.Dir if it has a settings file, or else the work tree of the project that contains it.
func (e *Environment) findCouncilDirectory() string {
	if _, err := os.Stat(e.ResolvePath(events.SettingsFile)); err != nil {
		if repo, _, err := (Location{Dir: e.Dir}).OpenRepo(); err == nil {
			defer repo.Close()
			return repo.WorkTree
		}
	}
	return "."
}

// listFiles returns the paths of the files in directory, except those in hidden directories.
func listFiles(directory fs.FS) (paths []string, _ error) {
	err := fs.WalkDir(directory, ".", func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case !entry.IsDir():
			paths = append(paths, path)
		case path != "." && strings.HasPrefix(entry.Name(), "."):
			return fs.SkipDir
		}
		return nil
	})
	return paths, err
}

// warnOfIdleTasks records a warning for each task of a valid council that cannot do its work. paths lists the existing files.
func warnOfIdleTasks(report *config.Report, council *config.Council, paths []string) {
	report.WarnOfMissingInputs(council, paths)
	for i := range council.Departments {
		department := &council.Departments[i]
		(models.Scripted{Files: report.Files}).CheckReplies(report, department)
		isScripted := council.SelectModel(department.Name, events.Generator) == config.ScriptedModel && council.Template == ""
		taskIndex := slices.IndexFunc(department.Tasks, func(task config.Subscription) bool {
			return task.Target != "" && !task.IsByCode() && !task.IsRulingTask(department)
		})
		if path := department.FilePath(models.RepliesFile); isScripted && taskIndex >= 0 && !slices.Contains(paths, path) {
			report.AddWarning(department.LocateTask(&department.Tasks[taskIndex]), "Add the file, or set `model` in "+events.SettingsFile+" to a language model.",
				"task %q will fail: its model is %s, and %s does not exist", department.Tasks[taskIndex].Name, config.ScriptedModel, path)
		}
	}
}

// warnOfCouncil reports the warnings about the valid council in files. paths lists the existing files.
func (e *Environment) warnOfCouncil(files config.Source, paths []string) {
	report := &config.Report{Files: files}
	warnOfIdleTasks(report, report.LoadCouncil(paths), paths)
	for _, problem := range report.ListSortedProblems() {
		e.warn(fault.New(fault.Failed, "%s", problem).WithRemedy(problem.Remedy))
	}
}

// warnOfChangedCouncil reports the warnings about the project's council if one of newEvents changed it.
func (p *Project) warnOfChangedCouncil(newEvents []events.Event) {
	if !slices.ContainsFunc(newEvents, func(event events.Event) bool { return event.Type() == events.ConfigChanged }) {
		return
	}
	var paths []string
	for lock := range p.Gateway.State().ListLocks("") {
		paths = append(paths, lock.Path)
	}
	p.env.warnOfCouncil(p.Gateway.ReadFile, paths)
}

// warnOfNewCouncil reports the warnings about the council of a new project.
func (e *Environment) warnOfNewCouncil(spec *actions.Project) {
	textByPath := map[string]string{}
	for _, file := range spec.Template.Files {
		textByPath[file.Path] = file.Text
	}
	for _, seed := range spec.Seeds {
		for _, file := range seed.Files {
			textByPath[file.Path] = file.Text
		}
	}
	e.warnOfCouncil(func(path string) ([]byte, error) {
		if text, exists := textByPath[path]; exists {
			return []byte(text), nil
		}
		return nil, fs.ErrNotExist
	}, slices.Collect(maps.Keys(textByPath)))
}
