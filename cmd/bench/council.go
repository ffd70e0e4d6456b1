package main

import (
	"fmt"
	"path"
	"strings"

	"spiral/events"
	"spiral/events/config"
	"spiral/harness/models"
)

const (
	scriptDir = "script"
	// reportDir is the directory of the last artifact that newChainCouncil's tasks write for a scene.
	reportDir = "producer/reports"
)

var departments = []string{"producer", "director", "story", "look", "characters", "camera", "sound", "unit", "editorial"}

// settingsTemplate is the settings file. No task writes release.md, so its gate never closes.
const settingsTemplate = `format = 3
model = %q
concurrency = 256
departments = ["%s"]

[[gate]]
name = "work"
requires = ["release.md"]
`

const rulingTask = `[[task]]
name = "rule"
events = ["flag.raised"]
target = "director/rulings/"
`

func scenePath(dir string, index int) string { return fmt.Sprintf("%s/scene-%03d.md", dir, index+1) }

func outputDir(department string) string { return department + "/scenes" }

func departmentPath(department, file string) string {
	return path.Join(events.DepartmentsDir, department, file)
}

// newCouncil returns the files of a council whose departments have a rubric and no tasks.
func newCouncil(source *textSource) fileSet {
	council := fileSet{events.SettingsFile: fmt.Sprintf(settingsTemplate, models.ScriptedName, strings.Join(departments, `", "`))}
	for _, name := range departments {
		council[departmentPath(name, config.SkillFile)] = fmt.Sprintf("---\nname: %s\ndescription: A department of the benchmark.\n---\n%s", name, source.nextText(2048))
		council[departmentPath(name, config.RubricFile)] = source.nextText(512)
		council[departmentPath(name, "allowlist.toml")] = fmt.Sprintf("writes = [%q]\n", name+"/")
	}
	council[departmentPath("producer", "allowlist.toml")] += `powers = ["producer"]`
	return council
}

// newFanOutCouncil returns a council in which a scene wakes all departments concurrently.
func newFanOutCouncil(source *textSource) fileSet {
	council := newCouncil(source)
	for _, name := range departments {
		addTask(council, name, scriptDir, outputDir(name))
		// Only a spiral process reads the scripted reply. In-process runs use instantModel.
		council[departmentPath(name, "replies.toml")] = fmt.Sprintf("[[reply]]\nfiles = [{ path = %q, text = %q }]\n", outputDir(name)+"/{subject}.md", source.nextText(artifactBytes))
	}
	return council
}

// newChainCouncil returns a council that passes a scene through all departments and back to the Producer, in chainLength tasks.
func newChainCouncil(source *textSource) fileSet {
	council, inputDir := newCouncil(source), scriptDir
	for _, name := range departments {
		addTask(council, name, inputDir, outputDir(name))
		inputDir = outputDir(name)
	}
	addTask(council, "producer", inputDir, reportDir)
	council[departmentPath("director", "allowlist.toml")] += `powers = ["director"]`
	council[departmentPath("director", "subscriptions.toml")] += rulingTask
	return council
}

func addTask(council fileSet, department, inputDir, targetDir string) {
	council[departmentPath(department, "subscriptions.toml")] +=
		fmt.Sprintf("[[task]]\nname = %q\npaths = [%q]\ntarget = %q\n", path.Base(targetDir), inputDir+"/{scene}.md", targetDir+"/{scene}.md")
}
