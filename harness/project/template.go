package project

import (
	"context"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"spiral/events"
	"spiral/events/bundle"
	"spiral/events/config"
	"spiral/events/fault"
	"spiral/events/query"
	"spiral/events/state"
	"spiral/gateway/actions"
	"spiral/gateway/calls"
	"spiral/harness"
	"spiral/harness/assets"
	"spiral/harness/models"
	"spiral/store/git"
)

// Template is a council's files and the code that the engine runs for it. Only Name and ReadFiles are required.
type Template struct {
	// Name is the value of `template` in the settings.
	Name string
	// ReadFiles returns the settings file and the departments' directories.
	ReadFiles func() fs.FS
	// ReadReleased returns the files that projects of an older format started with, or nil.
	ReadReleased func(name string, format int) fs.FS

	// Rules implements the builtin model's generator and resolver roles.
	Rules models.Rules
	// CheckAnswer rejects a free-text answer to ask that Rules cannot process.
	CheckAnswer func(ask *events.Ask, answer string) error
	// Checks are deterministic checks by name. Any council may use them.
	Checks map[string]bundle.Check
	// Tracker keeps notes, edits and OFFERs attached to the passages that they refer to.
	Tracker bundle.Tracker
	// Assistant performs the tasks, or the parts of tasks, that the key `code` assigns to code.
	Assistant bundle.Assistant
	// Importer converts a person's file to artifacts.
	Importer actions.Importer

	// Outliner divides the artifacts into the sections that a review and the README list.
	Outliner query.Outliner

	// Orders lists the assets that the artifacts require, and Generators are the builtin media tools.
	Orders     assets.Planner
	Generators map[events.MediaTool]calls.MediaModel
	// CheckReferencePath returns an error unless Orders uses the reference files of the artifact at path.
	CheckReferencePath func(path string) error
	// AssumeOrders, if set, describes the orders of the artifacts that are not written yet, for an estimate.
	AssumeOrders func(assets.Project) (assets.Assumption, error)
	// ListMissingPrograms returns an error for each external program that Generators or an export needs and cannot find.
	ListMissingPrograms func() []*assets.UnavailableError
}

// Templates is the set of registered templates.
type Templates []*Template

// Find returns the template with the given name, or nil.
func (templates Templates) Find(name string) *Template {
	if i := slices.IndexFunc(templates, func(t *Template) bool { return t.Name == name }); i >= 0 {
		return templates[i]
	}
	return nil
}

// ReadCurrent returns the files of the named template, or nil.
func (templates Templates) ReadCurrent(name string) fs.FS {
	if template := templates.Find(name); template != nil {
		return template.ReadFiles()
	}
	return nil
}

// ReadReleased returns the files that the named template had in an older format, or nil.
func (templates Templates) ReadReleased(name string, format int) fs.FS {
	if template := templates.Find(name); template != nil && template.ReadReleased != nil {
		return template.ReadReleased(name, format)
	}
	return nil
}

// ListMissingPrograms returns an error for each distinct program that a template needs and cannot find.
func (templates Templates) ListMissingPrograms() (programs []*assets.UnavailableError) {
	for _, template := range templates {
		if template.ListMissingPrograms == nil {
			continue
		}
		for _, missingProgram := range template.ListMissingPrograms() {
			if !slices.ContainsFunc(programs, func(listedProgram *assets.UnavailableError) bool { return *listedProgram == *missingProgram }) {
				programs = append(programs, missingProgram)
			}
		}
	}
	return programs
}

// ListChecks returns ExtraChecks and every template's checks, by name.
func (e *Extensions) ListChecks() map[string]bundle.Check {
	checks := map[string]bundle.Check{}
	for _, template := range e.Templates {
		maps.Copy(checks, template.Checks)
	}
	maps.Copy(checks, e.ExtraChecks)
	return checks
}

// lookupTemplate returns the registered template with the given name, or an empty one.
func (e *Environment) lookupTemplate(name string) *Template {
	if template := e.Templates.Find(name); template != nil {
		return template
	}
	return new(Template)
}

func (p *Project) template() *Template { return p.env.lookupTemplate(p.Council().Template) }

func (e *Environment) findRules(name string) models.Rules { return e.lookupTemplate(name).Rules }

// CheckAnswer rejects an answer to ask that the template's builtin model cannot use,
// if that model generates every task that waits for the answer.
func (e *Environment) CheckAnswer(s *state.State, ask *state.Ask, answer string) error {
	check := e.lookupTemplate(s.Council().Template).CheckAnswer
	if check == nil || ask.WaiterCount == 0 || slices.Contains(ask.Body.Options, answer) {
		return nil
	}
	for _, department := range s.ListAskingDepartments(ask) {
		if s.Council().SelectModel(department, events.Generator) != harness.Builtin {
			return nil
		}
	}
	return check(&ask.Body, answer)
}

// openTemplateDirectory returns the name and files of a registered template, or of the council in a directory or at a git URL.
func (e *Environment) openTemplateDirectory(ctx context.Context, nameOrPath string) (name string, _ fs.FS, _ error) {
	if files := e.Templates.ReadCurrent(nameOrPath); files != nil {
		return nameOrPath, files, nil
	}
	if git.IsURL(nameOrPath) {
		return e.downloadTemplate(ctx, nameOrPath)
	}
	dir, err := filepath.Abs(e.ResolvePath(nameOrPath))
	if err == nil {
		_, err = os.Stat(filepath.Join(dir, events.SettingsFile))
	}
	if err != nil {
		var names []string
		for _, template := range e.Templates {
			names = append(names, template.Name)
		}
		return "", nil, fault.New(fault.Failed, "%q is neither a template nor a directory with a %s", nameOrPath, events.SettingsFile).
			WithStep(fault.ChooseTemplate, strings.Join(names, ", "))
	}
	return filepath.Base(dir), os.DirFS(dir), nil
}

// downloadTemplate returns the files of the council at a git URL, and a name that contains none of the URL's credentials.
func (e *Environment) downloadTemplate(ctx context.Context, rawURL string) (name string, _ fs.FS, _ error) {
	tree, err := git.ParseTreeURL(rawURL)
	if err != nil {
		return "", nil, err
	}
	files, omittedPaths, err := git.Git{Interactive: e.selectReporter().IsInteractive()}.DownloadTree(ctx, tree)
	if err != nil {
		return "", nil, err
	}
	if _, err := fs.Stat(files, events.SettingsFile); err != nil {
		return "", nil, fault.New(fault.Failed, "%s has no %s at %s", tree, path.Join(tree.Directory, events.SettingsFile), tree.Ref).WithHint("Append #REF:DIRECTORY or #:DIRECTORY to the URL.")
	}
	if len(omittedPaths) > 0 {
		e.warn(fault.New(fault.Failed, "omitted %s: %s", events.FormatIrregularCount(len(omittedPaths), "symbolic link or submodule", "symbolic links or submodules"), events.TruncateLine(strings.Join(omittedPaths, ", "), 200)).
			WithHint("A council can have only regular files."))
	}
	return tree.BaseName(), files, nil
}

// FindImporter returns the importer of council's template.
func (e *Environment) FindImporter(council *config.Council) (actions.Importer, error) {
	importer := e.lookupTemplate(council.Template).Importer
	if importer.Import == nil {
		return actions.Importer{}, fault.New(fault.Failed, "the council's template has no importer").WithHint("Put your files in the project's directories.").WithStep(fault.Commit)
	}
	return importer, nil
}
