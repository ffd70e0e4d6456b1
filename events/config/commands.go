package config

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"
	"time"

	"spiral/events"
	"spiral/events/lazy"
)

const (
	defaultCommandTimeout = time.Minute
	maxCommandTimeout     = time.Hour
	maxCommandLength      = 4000
)

// ShellCommand is a shell command line that runs in the sandbox. Since format 3.
type ShellCommand struct {
	Command string        `toml:"command"`
	Timeout time.Duration `toml:"timeout"`
}

// TimeLimit returns Timeout or its default.
func (c *ShellCommand) TimeLimit() time.Duration { return cmp.Or(c.Timeout, defaultCommandTimeout) }

// Check is one [[check]] of spiral.toml: a command that tasks name in `checks`. Since format 3.
type Check struct {
	Name string `toml:"name"`
	ShellCommand
	// Inputs matches the files that the command receives in addition to the files that it checks.
	Inputs []Pattern `toml:"inputs"`
}

// Sandbox is the [sandbox] table of spiral.toml, which applies to checks, command tasks and scripts. Its keys have the same
// meaning as those of [Verify]. Since format 3.
type Sandbox struct {
	Container []string `toml:"container"`
	Mounts    []string `toml:"mounts"`
}

// FindCheck returns the [[check]] of that name, or nil.
func (s *Settings) FindCheck(name string) *Check {
	return findFirst(s.Checks, func(check *Check) bool { return check.Name == name })
}

// ListCommandChecks returns the checks of task that are commands, in the order of its `checks`.
func (s *Settings) ListCommandChecks(task *Subscription) (checks []*Check) {
	for _, name := range task.Checks {
		if check := s.FindCheck(name); check != nil {
			checks = append(checks, check)
		}
	}
	return checks
}

// ListCheckInputs returns the `inputs` of all command checks of task.
func (s *Settings) ListCheckInputs(task *Subscription) (patterns []Pattern) {
	for _, check := range s.ListCommandChecks(task) {
		patterns = append(patterns, check.Inputs...)
	}
	return patterns
}

// ListCheckedPatterns returns the patterns of the files that the task's checks examine: its target, or else its `paths`.
func (s *Subscription) ListCheckedPatterns() []Pattern {
	if s.Target == "" {
		return s.Paths
	}
	return []Pattern{s.Target}
}

// IsByCode reports whether a command or the template's code performs the whole task.
func (s *Subscription) IsByCode() bool { return s.Code == AllByCode || s.Command != "" }

var scriptsDirectoryPattern = lazy.Regexp(events.DepartmentsDir + `/[a-z0-9][a-z0-9_-]*/scripts\b`)

// ListScriptDirectories returns the departments' scripts directories that commandLine names, sorted and with a trailing slash.
func ListScriptDirectories(commandLine string) (directories []string) {
	for _, match := range scriptsDirectoryPattern().FindAllString(commandLine, -1) {
		directories = append(directories, match+"/")
	}
	slices.Sort(directories)
	return slices.Compact(directories)
}

const commandHint = "Correct the entry; docs/council-commands.md describes its keys."

func (r *Report) checkCommands(s *Settings) {
	for i := range s.Checks {
		if problem := s.findCheckProblem(&s.Checks[i], r.Files); problem != "" {
			r.AddError(Location{File: events.SettingsFile, Table: "check", Index: i, Key: "command"}, commandHint, "check %q %s", s.Checks[i].Name, problem)
		}
	}
	if problem := s.findSandboxProblem(); problem != "" {
		r.AddError(settingsLocation.WithKey("sandbox"), commandHint, "%s", problem)
	}
}

// findCheckProblem returns a description of the first invalid field of check, or "".
func (s *Settings) findCheckProblem(check *Check, read Source) string {
	switch {
	case s.Format < 3:
		return fmt.Sprintf("needs format 3, and the project has format %d", s.Format)
	case !namePattern().MatchString(check.Name) || s.FindCheck(check.Name) != check:
		return "needs a unique name; " + nameRule
	case slices.ContainsFunc(check.Inputs, func(p Pattern) bool { return events.IsConfig(string(p)) }):
		return "has an input in the configuration; put such a file in the scripts/ directory that the command names"
	}
	return check.findShellProblem(read)
}

// findSandboxProblem returns a description of the first invalid key of [sandbox], or "".
func (s *Settings) findSandboxProblem() string {
	switch container := s.Sandbox.Container; {
	case s.Format < 3 && len(container)+len(s.Sandbox.Mounts) > 0:
		return fmt.Sprintf("[sandbox] needs format 3, and the project has format %d", s.Format)
	case len(container) > 0 && (!slices.Contains(container, "{mounts}") || !strings.Contains(strings.Join(container, " "), "{network}")):
		return "[sandbox] container must be a list of arguments that has {mounts} and {network}"
	}
	return ""
}

// findCommandProblem returns a description of the first problem with the task's command or command checks, or "".
func (s *Subscription) findCommandProblem(d *Department, settings *Settings, read Source) string {
	for _, check := range settings.ListCommandChecks(s) {
		if s.IsRulingTask(d) || s.IsObserver() {
			return fmt.Sprintf("has no files for the check %q to examine", check.Name)
		}
		for _, input := range check.Inputs {
			if slices.ContainsFunc(input.ListCaptureNames(), func(name string) bool { return !strings.Contains(s.Capture(), "{"+name+"}") }) {
				return fmt.Sprintf("lacks a capture of %q, which is an input of the check %q; use * there", input, check.Name)
			}
		}
	}
	switch {
	case s.ShellCommand == ShellCommand{}:
		return ""
	case settings.Format < 3:
		return fmt.Sprintf("has a key that needs format 3, and the project has format %d", settings.Format)
	case s.Command != "" && (s.Target == "" || len(s.Paths) == 0 || s.Code != "" || len(s.Directions) > 0 || s.ReplacesTool != ""):
		return "has a `command`, so it needs `paths` and a `target`, and cannot have `code`, `directions` or `replaces_tool`"
	}
	return s.findShellProblem(read)
}

func (c *ShellCommand) findShellProblem(read Source) string {
	if strings.TrimSpace(c.Command) == "" || len(c.Command) > maxCommandLength || strings.ContainsRune(c.Command, 0) {
		return fmt.Sprintf("needs a `command`: a shell command line of at most %d bytes", maxCommandLength)
	}
	if problem := findTimeoutProblem(c.Timeout); problem != "" {
		return problem
	}
	for _, words := range splitCommands(c.Command) {
		if program := findProjectProgram(words); program != "" {
			return fmt.Sprintf("runs %q, which someone other than an owner could change; run a file by its full path in departments/NAME/scripts/", program)
		}
		if problem := findScriptProblem(words, read); problem != "" {
			return problem
		}
	}
	return ""
}

func findTimeoutProblem(timeout time.Duration) string {
	if timeout != 0 && (timeout < time.Second || timeout > maxCommandTimeout) {
		return `needs a ` + "`timeout`" + ` from "1s" to "1h"`
	}
	return ""
}

// isScriptPath reports whether word is the path of a department's scripts directory, or of a file in it.
func isScriptPath(word string) bool {
	location := scriptsDirectoryPattern().FindStringIndex(path.Clean(word))
	return location != nil && location[0] == 0
}

// findScriptProblem describes the first of words that names a script that is missing or has unusable line ends, or returns "".
func findScriptProblem(words []string, read Source) string {
	for i, word := range words {
		if !isScriptPath(word) || strings.ContainsAny(word, "*?[$") {
			continue
		}
		switch data, err := read(path.Clean(word)); {
		case path.Ext(word) != "" && errors.Is(err, fs.ErrNotExist):
			return fmt.Sprintf("names %s, which does not exist", word)
		case (i == 0 || path.Ext(word) == ".sh") && bytes.Contains(data, []byte("\r\n")):
			return fmt.Sprintf("runs %s, which has Windows line ends (CRLF); save it with LF line ends", word)
		}
	}
	return ""
}
