package config

import (
	"slices"
	"strings"

	"spiral/events"
)

// SplitSections divides a skill or a rubric for one task. A task's section starts at the heading "## NAME", and ends at the next
// heading of that level or higher. generalText is text without the sections of taskNames, and taskText is the section of task.
func SplitSections(text, task string, taskNames []string) (generalText, taskText string) {
	var general, own strings.Builder
	section, isInFence := "", false
	for line := range strings.Lines(text) {
		if strings.HasPrefix(strings.TrimSpace(line), "```") {
			isInFence = !isInFence
		}
		if heading, isHeading := strings.CutPrefix(line, "## "); !isInFence && (isHeading || strings.HasPrefix(line, "# ")) {
			if section = strings.ToLower(strings.Trim(heading, " `\r\n")); !slices.Contains(taskNames, section) {
				section = ""
			}
		}
		switch section {
		case "":
			general.WriteString(line)
		case task:
			own.WriteString(line)
		}
	}
	return strings.TrimSpace(general.String()), strings.TrimSpace(own.String())
}

// deriveInstructionKeys sets the InstructionsKey of each task from the body of the skill and from the rubric.
func (d *Department) deriveInstructionKeys(skill, rubric string) {
	taskNames := d.ListTaskNames()
	for i := range d.Tasks {
		task := &d.Tasks[i]
		generalSkill, taskSkill := SplitSections(skill, task.Name, taskNames)
		var generalRubric, taskRubric string
		if task.AllowsCritic() {
			generalRubric, taskRubric = SplitSections(rubric, task.Name, taskNames)
		}
		task.InstructionsKey = events.NewKey(generalSkill, taskSkill, generalRubric, taskRubric)
	}
}
