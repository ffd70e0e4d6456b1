package project

import (
	"maps"
	"slices"
	"strings"

	"spiral/events"
	"spiral/events/config"
	"spiral/events/fault"
	"spiral/harness/models"
)

// CheckCouncil verifies that every model, check and forge that council names exists, before anything is recorded or run. Its error
// lists every problem.
func (e *Environment) CheckCouncil(council *config.Council, files config.Source) error {
	report := &config.Report{Files: files}
	e.checkModelNames(report, council)
	if kind := council.Forge.Kind; kind != "" {
		_, err := e.Forges.Find(kind)
		report.Add(config.Location{File: events.SettingsFile, Table: "forge", Key: "kind"}, err)
	}
	checkGateCaptures(report, council)
	for i := range council.Departments {
		department := &council.Departments[i]
		(models.Scripted{Files: files}).CheckReplies(report, department)
		e.checkCheckNames(report, council, department)
		checkPromptEncoding(report, department)
	}
	// Omit the warnings, which warnOfIdleTasks reports.
	return slices.DeleteFunc(report.ListSortedProblems(), func(problem config.Problem) bool { return problem.IsWarning }).Err()
}

func (e *Environment) checkModelNames(report *config.Report, council *config.Council) {
	catalog := e.NewOfflineCatalog()
	for _, name := range models.ListNames(council) {
		location := config.Location{File: events.SettingsFile, Key: "model"}
		if i := slices.IndexFunc(council.Models, func(choice config.ModelChoice) bool { return choice.Model == name }); i >= 0 {
			location.Table, location.Index = "models", i
		} else if name != council.Model {
			continue // the critic of a media model, which is checked below
		}
		_, err := catalog.FindRoute(name, council)
		report.Add(location, err)
	}
	for i, choice := range council.Media {
		if choice.Tool.IsValid() && choice.Model != "" {
			report.Add(config.Location{File: events.SettingsFile, Table: "media", Index: i, Key: "model"}, catalog.CheckMedia(choice, council))
		}
	}
}

// checkGateCaptures rejects a gate requirement whose captures no task has, since it would always be satisfied.
func checkGateCaptures(report *config.Report, council *config.Council) {
	if slices.ContainsFunc(council.Departments, func(department config.Department) bool { return department.IsIncomplete }) {
		return
	}
	for i, gate := range council.Gates {
		for _, pattern := range gate.Requires {
			if capture := pattern.Capture(); capture != "" && len(council.ListSourceTasks(capture)) == 0 {
				report.AddError(config.LocateGate(i).WithValue("requires", pattern), "Use exactly the captures of one task, or * to require any one file.",
					"gate %s requires %q, and no task captures %s", gate.Name, pattern, strings.ReplaceAll(capture, "/", " and "))
			}
		}
	}
}

// checkPromptEncoding rejects a skill or rubric file that is not UTF-8 text.
func checkPromptEncoding(report *config.Report, department *config.Department) {
	for _, path := range []string{department.FilePath(config.SkillFile), department.FilePath(config.RubricFile)} {
		if data, err := report.Files(path); err == nil && !config.IsText(data) {
			report.AddError(config.Location{File: path}, "Save the file as plain UTF-8 text, and try again.", "the file is not UTF-8 text")
		}
	}
}

func (e *Environment) checkCheckNames(report *config.Report, council *config.Council, department *config.Department) {
	if len(council.Gates) == 0 {
		return // the settings could not be read, so their checks are unknown
	}
	knownNames := slices.Sorted(maps.Keys(e.ListChecks()))
	for _, check := range council.Checks {
		knownNames = append(knownNames, check.Name)
	}
	for i := range department.Tasks {
		task := &department.Tasks[i]
		for _, name := range task.Checks {
			if slices.Contains(knownNames, name) {
				continue
			}
			err := fault.New(fault.Failed, "task %q of %s names the check %q, which Spiral does not have", task.Name, department.Name, name)
			if similarName := config.FindSimilar(name, knownNames); similarName != "" {
				err = err.WithHint("%s", config.DescribeChoices(name, knownNames))
			} else if council.Template != "" {
				err = err.WithStep(fault.UpgradeOrChooseCheck, strings.Join(knownNames, ", "))
			} else {
				err = err.WithHint("Define it with a [[check]] in %s; docs/council-commands.md describes it.", events.SettingsFile)
			}
			report.Add(department.LocateTask(task).WithValue("checks", name), err)
		}
	}
}
