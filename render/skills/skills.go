// Package skills exports the departments as Agent Skills, for coding agents.
package skills

import (
	"fmt"
	"io/fs"
	"path"
	"strings"

	"go.yaml.in/yaml/v4"

	"spiral/events"
	"spiral/events/config"
	"spiral/events/fault"
	"spiral/events/query"
)

// ListDirectories returns the project directories that coding agents search for skills. Claude Code uses the second, and most
// others the first.
func ListDirectories() []string { return []string{".agents/skills", ".claude/skills"} }

// mcpInstructions is appended to each skill, so that an agent proposes files through MCP instead of writing them to disk.
const mcpInstructions = `

## Working in a Spiral project

This is the skill of the department %[1]s. Act through its MCP server, ` + "`spiral mcp --as %[1]s`" + `: call list_tasks,
then take_wake, then propose. Do not edit the project's files on disk, since that would count as the person's own word.
`

// Skill is a department's directory, converted for a coding agent.
type Skill struct {
	Name  string
	files []file
}

type file struct {
	path, text string
	mode       fs.FileMode
}

// LoadSkills returns the skill of each department, read from the log.
func LoadSkills(timeline query.Timeline) (skills []Skill, err error) {
	council, departmentBySkill := timeline.State.Council(), map[string]string{}
	for i := range council.Departments {
		department := &council.Departments[i]
		if department.IsImplicit {
			continue
		}
		// Skill names allow no underscores, and no leading, trailing or consecutive hyphens.
		name := strings.Join(strings.FieldsFunc(department.Name, func(r rune) bool { return r == '_' || r == '-' }), "-")
		if otherDepartment, exists := departmentBySkill[name]; exists {
			return nil, fault.New(fault.Failed, "departments %s and %s both map to the skill name %s", otherDepartment, department.Name, name).WithHint("Rename one of the departments.")
		}
		departmentBySkill[name] = department.Name
		files, err := readSkillFiles(timeline, department, name)
		if err != nil {
			return nil, err
		}
		skills = append(skills, Skill{Name: name, files: files})
	}
	return skills, timeline.State.Err()
}

func readSkillFiles(timeline query.Timeline, department *config.Department, name string) (files []file, err error) {
	for lock := range timeline.State.ListLocks(department.FilePath("")) {
		skillFile := file{path: strings.TrimPrefix(lock.Path, department.FilePath("")), mode: 0o644}
		// Skip hidden files and top-level TOML files, which configure Spiral or another program.
		if strings.Contains("/"+skillFile.path, "/.") || path.Dir(skillFile.path) == "." && path.Ext(skillFile.path) == ".toml" {
			continue
		}
		if skillFile.text, err = timeline.Log.ReadText(lock.Blob); err == nil && skillFile.path == config.SkillFile {
			skillFile.text, err = rewriteFrontMatter(skillFile.text, department, name, timeline.State.GetLock(department.FilePath(config.RubricFile)).Exists())
		}
		if err != nil {
			return nil, err
		}
		if lock.Mode == events.ExecutableFile {
			skillFile.mode = 0o755
		}
		files = append(files, skillFile)
	}
	return files, nil
}

// rewriteFrontMatter regenerates the front matter with only the known keys. Other keys are invalid or, like allowed-tools and
// hooks, would let a cloned project grant itself permissions in the user's agent.
func rewriteFrontMatter(storedText string, department *config.Department, name string, hasRubric bool) (string, error) {
	skill, err := config.ParseSkill(department.FilePath(config.SkillFile), config.DecodeText([]byte(storedText)))
	if err != nil {
		return "", err
	}
	skill.Name, skill.Description = name, department.Description
	// Disable line wrapping, because some agents parse front matter line by line.
	frontMatter, err := yaml.Dump(skill, yaml.WithLineWidth(-1))
	text := "---\n" + string(frontMatter) + "---\n\n" + skill.Body + fmt.Sprintf(mcpInstructions, department.Name)
	if hasRubric {
		text += "Before you propose, judge your work by [rubric.md](rubric.md).\n"
	}
	return text, err
}
