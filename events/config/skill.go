package config

import (
	"errors"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v4"

	"spiral/events"
	"spiral/events/lazy"
)

// Skill is a SKILL.md file in the Agent Skills format.
type Skill struct {
	Name        string `yaml:"name"`
	Description string `yaml:"description"`
	// Body is the instructions after the front matter.
	Body string `yaml:"-"`
}

// maxFrontMatterSize is the maximum front matter size in bytes. YAML decoding time is quadratic in the number of keys.
const maxFrontMatterSize = 64 << 10

const frontMatterHint = "Start the file with four lines: `---`, `name: NAME`, `description: TEXT` and `---`."

// yamlLinePattern matches the line number in an error of the YAML decoder.
var yamlLinePattern = lazy.Regexp(`(?:line |\bL)(\d{1,6})`)

var frontMatterPattern = lazy.Regexp(`(?s)\A\s*---[ \t]*\n(.*?\n)---[ \t]*(?:\n|\z)`)

// ParseSkill parses the SKILL.md at path. It accepts extra keys and a name that differs from the directory name.
func ParseSkill(path, text string) (Skill, error) {
	var skill Skill
	match := frontMatterPattern().FindStringSubmatch(text)
	if match == nil {
		return skill, newLineError(path, 1, errors.New("missing front matter: expected `name` and `description` between two lines of ---"), frontMatterHint)
	}
	if len(match[1]) > maxFrontMatterSize {
		return skill, newFileError(path, "front matter exceeds %d KiB", maxFrontMatterSize>>10)
	}
	// Prepend a newline, so that YAML errors report the file's line numbers. Replace no-break spaces, which text copied from a
	// web page may contain.
	if err := yaml.Unmarshal([]byte("\n"+strings.ReplaceAll(match[1], "\u00a0", " ")), &skill); err != nil {
		line := 1
		if lineMatch := yamlLinePattern().FindStringSubmatch(err.Error()); lineMatch != nil {
			line, _ = strconv.Atoi(lineMatch[1]) // the pattern matches only small numbers
		}
		cause := errors.New("front matter is not valid YAML: " + strings.Join(strings.Fields(err.Error()), " "))
		return skill, newLineError(path, line, cause, "Fix "+path+" and try again. Quote any value that contains a colon.")
	}
	skill.Description = strings.TrimSpace(skill.Description)
	if strings.TrimSpace(skill.Name) == "" || skill.Description == "" {
		return skill, newLineError(path, 1, errors.New("front matter needs both `name` and `description`"), frontMatterHint)
	}
	skill.Body = strings.TrimSpace(text[len(match[0]):])
	return skill, nil
}

// ShortDescription returns the description on one line, truncated to the format's limit.
func (s *Skill) ShortDescription() string {
	return events.TruncateLine(s.Description, maxDescriptionLength)
}
