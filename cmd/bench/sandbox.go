package main

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"spiral/harness/project"
	"spiral/templates"
	"spiral/templates/film"
	"spiral/templates/solo"
)

// sandbox holds the directories and the environment of one run.
type sandbox struct {
	// tempDir is deleted when the run ends.
	tempDir string
	// historyDir contains the generated histories and their keys.
	historyDir string
	env        *project.Environment
	// originalEnv is the process's environment before enterSandbox. It is passed only to npm, for the registry settings.
	originalEnv []string
}

var inheritedVariables = []string{"PATH", "PATHEXT", "SYSTEMROOT", "TMPDIR", "TEMP", "TMP"}

// enterSandbox creates a temporary directory, and replaces the process's environment with a clean one.
func enterSandbox(keepDir string) (*sandbox, error) {
	tempDir, err := os.MkdirTemp("", "spiral-bench-")
	if err != nil {
		return nil, err
	}
	historyDir, err := filepath.Abs(cmp.Or(keepDir, tempDir))
	home := filepath.Join(historyDir, "spiral-home")
	s := &sandbox{tempDir: tempDir, historyDir: historyDir, env: &project.Environment{Home: home}, originalEnv: os.Environ()}
	s.env.Templates = templates.Set{film.NewTemplate(), solo.NewTemplate()}.ForEngine()
	variables := slices.DeleteFunc(os.Environ(), func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		return !slices.Contains(inheritedVariables, strings.ToUpper(name))
	})
	os.Clearenv()
	for _, variable := range append(variables, "HOME="+tempDir, "USERPROFILE="+tempDir, "SPIRAL_HOME="+home, "GIT_CONFIG_NOSYSTEM=1", "LC_ALL=C") {
		name, value, _ := strings.Cut(variable, "=")
		err = errors.Join(err, os.Setenv(name, value))
	}
	if err != nil {
		return nil, errors.Join(err, os.RemoveAll(tempDir))
	}
	return s, nil
}

func (s *sandbox) tempPath(name string) string { return filepath.Join(s.tempDir, name) }

// fileSet maps slash-separated relative paths to file contents.
type fileSet map[string]string

// writeTo writes the files under dir, and creates the missing directories.
func (files fileSet) writeTo(dir string) error {
	for name, text := range files {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o750); err != nil {
			return err
		}
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			return err
		}
	}
	return nil
}
