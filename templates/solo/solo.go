// Package solo is the experimental control for the film council: one department that writes every artifact, on the same harness
// and log. It has the film's tasks, skills, shared context and code, and neither a Director nor checks between departments.
package solo

import (
	"embed"
	"io/fs"
	"strings"
	"sync"
	"testing/fstest"

	"spiral/events"
	"spiral/events/config"
	"spiral/events/lazy"
	"spiral/harness"
	"spiral/harness/assets"
	"spiral/templates"
	"spiral/templates/film"
	"spiral/templates/film/edit"
)

// Name is the name of the template and of its only department.
const Name = "solo"

//go:embed department
var embeddedDepartment embed.FS

// loadWithAllTasks loads the council in directory as if it had a language model, which enables every task.
func loadWithAllTasks(directory fs.FS) (*config.Council, error) {
	return config.LoadUnsigned(func(path string) ([]byte, error) {
		data, err := fs.ReadFile(directory, path)
		if path == events.SettingsFile {
			data = []byte(config.WithSetting(string(data), "", "model", harness.ExternalModel))
		}
		return data, err
	})
}

// filmCouncil loads the film's council, which cannot fail because its files are embedded and tested.
var filmCouncil = sync.OnceValue(func() *config.Council {
	council, _ := loadWithAllTasks(film.CouncilFS())
	return council
})

// NewTemplate returns the solo template.
func NewTemplate() *templates.Template {
	template := film.NewTemplate()
	template.Name, template.ReadFiles, template.Orders = Name, CouncilFS, ListOrders
	return template
}

// CouncilFS returns spiral.toml and the department's directory. The settings, tasks, skill and rubric are derived from the film's, so
// that the two cannot diverge and bias a comparison.
func CouncilFS() fs.FS {
	readFile := func(directory fs.FS, path string) string {
		data, _ := fs.ReadFile(directory, path) // reading an embedded file cannot fail
		return string(data)
	}
	directory, department := fstest.MapFS{}, &config.Department{Name: Name}
	addFile := func(path, text string) { directory[path] = &fstest.MapFile{Data: []byte(text)} }
	skill, rubric, subscriptions := readFile(embeddedDepartment, "department/SKILL.md"), "", ""
	for _, filmDepartment := range filmCouncil().Departments {
		parsedSkill, _ := config.ParseSkill("", readFile(film.CouncilFS(), filmDepartment.FilePath(config.SkillFile)))
		filmRubric := readFile(film.CouncilFS(), filmDepartment.FilePath(config.RubricFile))
		// Each [[task]] table is a paragraph of its file.
		tables := strings.Split(readFile(film.CouncilFS(), filmDepartment.FilePath("subscriptions.toml")), "\n\n")
		for i, task := range filmDepartment.Tasks {
			if task.Target == "" || task.IsRulingTask(&filmDepartment) {
				continue
			}
			generalText, taskText := config.SplitSections(parsedSkill.Body, task.Name, filmDepartment.ListTaskNames())
			skill += "\n" + strings.Replace(taskText, "\n", "\n\n"+generalText+"\n", 1) + "\n"
			if subscriptions += removeCrossChecks(tables[i]) + "\n"; filmRubric != "" {
				rubric += "## " + task.Name + "\n\n" + filmRubric + "\n"
			}
		}
		references, _ := fs.Glob(film.CouncilFS(), filmDepartment.FilePath(config.ReferencesDir+"*"))
		for _, path := range references {
			addFile(department.FilePath(strings.TrimPrefix(path, filmDepartment.FilePath(""))), readFile(film.CouncilFS(), path))
		}
	}
	addFile(department.FilePath(config.SkillFile), skill)
	addFile(department.FilePath(config.RubricFile), rubric)
	addFile(department.FilePath("subscriptions.toml"), subscriptions)
	addFile(department.FilePath("allowlist.toml"), readFile(embeddedDepartment, "department/allowlist.toml"))
	settings := config.WithSetting(readFile(film.CouncilFS(), events.SettingsFile), "", "template", Name)
	addFile(events.SettingsFile, strings.Replace(settings, strings.Join(filmCouncil().Order, `", "`), Name, 1))
	return directory
}

// crossCheckPattern matches the checks that raise FLAGs on another department's work, and comments.
var crossCheckPattern = lazy.Regexp(`(?m)^(checks = \["(one-spelling|shot-matches-scene|no-contradiction)"\]|#.*)\n`)

func removeCrossChecks(table string) string {
	return crossCheckPattern().ReplaceAllString(strings.TrimSpace(table)+"\n", "")
}

// ListOrders returns the film's orders, reassigned to the single department.
func ListOrders(project assets.Project) ([]assets.Order, error) {
	orders, err := edit.ListOrders(project)
	for i := range orders {
		orders[i].Department = Name
	}
	return orders, err
}
