package sandbox

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/BurntSushi/toml"

	"spiral/events/lazy"
)

const (
	// gatheredRequirementsFile is the sanitized requirements file that is generated for a fetch. A repository's own files could
	// make pip run a package's build code.
	gatheredRequirementsFile = "spiral-requirements.txt"
	// sitePackages is the directory of a fetch that is added to the tests' PYTHONPATH.
	sitePackages = "site-packages"
)

var (
	requirementFiles = []string{
		"requirements.txt", "requirements-dev.txt", "requirements_dev.txt", "requirements-test.txt", "requirements_test.txt",
		"dev-requirements.txt", "test-requirements.txt", "requirements/test.txt", "requirements/tests.txt", "tests/requirements.txt",
	}
	commentPattern = lazy.Regexp(`(^|\s)#.*`)
	includePattern = lazy.Regexp(`^(?:-r|--requirement)[\s=]*(\S+)$`)
	// ignoredLinePattern matches the repository itself, which the tests find on PYTHONPATH, and the options that the user's
	// settings override.
	ignoredLinePattern = lazy.Regexp(`^((-e\s*)?\./?(\[.*\])?$|-[cif]|--(constraint|index-url|extra-index-url|find-links|trusted-host|require-hashes))`)
	hashOptionPattern  = lazy.Regexp(`\s+--hash[= ]\w+:\w+`)
	// namedRequirementPattern matches a name with extras, versions and markers, but no URL.
	namedRequirementPattern = lazy.Regexp(`^([A-Za-z0-9][\w.-]*)\s*(\[[\w\s,.-]*\])?\s*(\(?[<>=!~][\w\s<>=!~.,*+-]*\)?)?\s*(;[\w\s<>=!~.,'"()*-]*)?$`)
	archivePattern          = lazy.Regexp(`(?i)\.(zip|whl|tar|t[gbxl]z|gz|bz2|xz|lz|lzma)\b`)
)

// gatherRequirements returns the packages that a Python repository and its tests need, by name, one per line.
func gatherRequirements(files fs.FS) ([]byte, error) {
	lines, err := readProjectRequirements(files)
	if err != nil {
		return nil, err
	}
	for queue, i := slices.Clone(requirementFiles), 0; i < len(queue); i++ {
		data, err := fs.ReadFile(files, queue[i])
		if err != nil && i >= len(requirementFiles) {
			return nil, err
		}
		for line := range strings.Lines(strings.NewReplacer("\\\r\n", " ", "\\\n", " ", "\uFEFF", "").Replace(string(data))) {
			line = strings.TrimSpace(commentPattern().ReplaceAllString(line, ""))
			if match := includePattern().FindStringSubmatch(line); match == nil {
				lines = append(lines, line)
			} else if name := path.Join(path.Dir(queue[i]), match[1]); !slices.Contains(queue, name) {
				queue = append(queue, name)
			}
		}
	}
	var requirements []byte
	for _, line := range lines {
		// Strip hashes: if one package has a hash, pip requires one for every package.
		if line = strings.Join(strings.Fields(hashOptionPattern().ReplaceAllString(line, "")), " "); line == "" || ignoredLinePattern().MatchString(line) {
			continue
		}
		if !namedRequirementPattern().MatchString(line) || archivePattern().MatchString(line) || strings.Contains(line, " -") {
			return nil, fmt.Errorf("the requirement %q is not a package's name and version, so fetching it could run its code", line)
		}
		requirements = append(requirements, line+"\n"...)
	}
	return requirements, nil
}

func readProjectRequirements(files fs.FS) (lines []string, err error) {
	var file struct {
		Project struct {
			Name         string
			Dependencies []string
			Extras       map[string][]string `toml:"optional-dependencies"`
		}
		Groups map[string][]toml.Primitive `toml:"dependency-groups"`
	}
	metadata, err := toml.DecodeFS(files, "pyproject.toml", &file)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, fmt.Errorf("pyproject.toml: %w", err)
	}
	lines = file.Project.Dependencies
	for _, group := range []string{"test", "tests", "testing", "dev"} {
		lines = append(lines, file.Project.Extras[group]...)
		for _, member := range file.Groups[group] {
			// Skip a member that is not a string: it is a table that includes another group.
			if line := ""; metadata.PrimitiveDecode(member, &line) == nil {
				lines = append(lines, line)
			}
		}
	}
	// Remove requirements on the project itself, since the tests must use its source and not its published version.
	return slices.DeleteFunc(lines, func(line string) bool {
		match := namedRequirementPattern().FindStringSubmatch(line)
		return match != nil && strings.EqualFold(match[1], file.Project.Name)
	}), nil
}
