package tools

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"spiral/events"
	"spiral/events/bundle"
	"spiral/events/config"
	"spiral/events/state"
	"spiral/gateway"
	"spiral/store/code/sandbox"
	"spiral/store/consent"
	"spiral/store/objects"
)

const (
	// maxRecordedOutputBytes is how much of a command's output is recorded.
	maxRecordedOutputBytes = 256 << 10
	// maxQuotedOutputBytes is how much of the end of a command's output an error or a finding quotes.
	maxQuotedOutputBytes = 1200
)

// command is a check, a command task or a department's scripts: the unit of consent.
type command struct {
	config.ShellCommand
	// description is a noun phrase such as `the check "links"`.
	description string
}

func listTaskCommands(council *config.Council, department *config.Department, task *config.Subscription) (commands []*command) {
	if task.Command != "" {
		commands = append(commands, newTaskCommand(department, task))
	}
	for _, check := range council.ListCommandChecks(task) {
		commands = append(commands, newCheckCommand(check))
	}
	return commands
}

// listCommands returns each command that council may run, once.
func listCommands(council *config.Council) (commands []*command) {
	for department, task := range council.ListSubscriptions() {
		for _, candidate := range listTaskCommands(council, department, task) {
			if !slices.ContainsFunc(commands, func(other *command) bool { return *other == *candidate }) {
				commands = append(commands, candidate)
			}
		}
	}
	for i := range council.Departments {
		if department := &council.Departments[i]; len(department.Scripts) > 0 {
			commands = append(commands, newScriptsCommand(department))
		}
	}
	return commands
}

// buildGrant returns the consent for c, which any change to its command line, its scripts or the sandbox invalidates.
func (c *command) buildGrant(s *state.State) consent.Grant {
	confinement := "the sandbox"
	if settings := s.Council().Sandbox; len(settings.Container) > 0 {
		confinement = fmt.Sprintf("the container %q", settings.Container)
	}
	if mounts := s.Council().Sandbox.Mounts; len(mounts) > 0 {
		confinement += fmt.Sprintf(", which may also read %q", mounts)
	}
	return consent.Grant(fmt.Sprintf("run %s in %s: %q%s", c.description, confinement, c.Command, describeScripts(s, listScripts(s, c.Command))))
}

// Workspace is the task that runs a command, and the project files that the command receives.
type Workspace struct {
	Host         *Host
	Gateway      *gateway.Gateway
	State        *state.State
	Department   *config.Department
	Subscription *config.Subscription
	Subject      string

	fileByPath map[string]workspaceFile
}

// workspaceFile is a version of a file. Unless isStored is set, the log lacks blob, and text is its content.
type workspaceFile struct {
	blob     events.Hash
	text     string
	isStored bool
}

func (w *Workspace) putFile(path string, file workspaceFile) {
	if w.fileByPath == nil {
		w.fileByPath = map[string]workspaceFile{}
	}
	w.fileByPath[path] = file
}

// AddMatchingFiles adds the artifacts that match patterns for the workspace's subject.
func (w *Workspace) AddMatchingFiles(patterns ...config.Pattern) {
	for _, pattern := range patterns {
		for lock := range w.State.ListMatchingLocks(pattern, w.Subject) {
			w.putFile(lock.Path, workspaceFile{blob: lock.Blob, isStored: true})
		}
	}
}

// ApplyWrites adds, replaces and deletes files as writes do.
func (w *Workspace) ApplyWrites(writes ...gateway.Write) {
	for _, write := range writes {
		switch {
		case write.Delete:
			delete(w.fileByPath, write.Path)
		case write.Blob.IsZero():
			w.putFile(write.Path, workspaceFile{blob: objects.BlobHash(write.Text), text: write.Text})
		default:
			w.putFile(write.Path, workspaceFile{blob: write.Blob, isStored: true})
		}
	}
}

// IsEmpty reports whether the workspace has no file.
func (w *Workspace) IsEmpty() bool { return len(w.fileByPath) == 0 }

func (w *Workspace) hasFile(path string) bool { return !w.fileByPath[path].blob.IsZero() }

// listVariables returns the environment variables that identify the task: its target, and the value of each capture.
func (w *Workspace) listVariables() (variables []string) {
	for _, name := range config.Pattern(w.Subscription.Capture()).ListCaptureNames() {
		variableName := strings.Map(func(r rune) rune {
			if 'A' <= r && r <= 'Z' || '0' <= r && r <= '9' {
				return r
			}
			return '_'
		}, strings.ToUpper(name))
		variables = append(variables, "SPIRAL_CAPTURE_"+variableName+"="+config.GetSubjectValue(w.Subject, name))
	}
	return append(variables, "SPIRAL_TARGET="+w.Subscription.ExpandTarget(w.Subject))
}

// resultFormatter returns the text to record for the result of [sandbox.Runner.RunProgram]. If it returns an error, the run is
// recorded as a failure, and is not reused.
type resultFormatter func(exitCode int, output string, err error) (string, error)

// newInvocation returns the invocation that runs program with the consent of c. Its request lists the hash of every file that
// program can read, so that only an identical run reuses the result. name identifies the run in the log.
func (w *Workspace) newInvocation(c *command, kind, name string, program sandbox.Program, formatResult resultFormatter) *Invocation {
	fileByPath := map[string]workspaceFile{}
	maps.Copy(fileByPath, w.fileByPath)
	for _, script := range listScripts(w.State, c.Command) {
		fileByPath[script.Path] = workspaceFile{blob: script.Blob, isStored: true}
	}
	var manifest strings.Builder
	for _, path := range slices.Sorted(maps.Keys(fileByPath)) {
		fmt.Fprintf(&manifest, "%s %s\n", fileByPath[path].blob, path)
	}
	program.CommandLine, program.Variables = cmp.Or(program.CommandLine, c.Command), w.listVariables()
	request := &bundle.Request{Model: kind, Department: w.Department.Name, Role: events.Script, Task: w.Subscription.Name, Subject: w.Subject, Target: name}
	for _, part := range []events.File{
		{Path: "command", Text: program.CommandLine}, {Path: "container", Text: strings.Join(w.State.Council().Sandbox.Container, " ")},
		{Path: "environment", Text: strings.Join(program.Variables, "\n")}, {Path: "files", Text: manifest.String()}, {Path: "standard input", Text: program.Stdin},
	} {
		if part.Text != "" {
			request.Parts = append(request.Parts, bundle.Part{Kind: bundle.Argument, Path: part.Path, Text: part.Text})
		}
	}
	var runner sandbox.Runner
	return &Invocation{
		Request: request,
		Authorize: func(ctx context.Context) (err error) {
			runner, err = w.Host.selectRunner(ctx, w.State, c)
			return err
		},
		run: func(ctx context.Context) (_ string, err error) {
			if program.Files, err = readFiles(w.Gateway, fileByPath); err != nil {
				return "", err
			}
			exitCode, output, err := runner.RunProgram(ctx, &program)
			if ctx.Err() != nil {
				return "", ctx.Err()
			}
			return formatResult(exitCode, truncateText(w.Gateway.Keys.Secrets.Redact(output), maxRecordedOutputBytes), err)
		},
	}
}

// readFiles returns the contents of fileByPath. Only scripts are executable.
func readFiles(g *gateway.Gateway, fileByPath map[string]workspaceFile) (files []sandbox.File, err error) {
	for path, file := range fileByPath {
		if file.isStored {
			if file.text, err = g.ReadText(file.blob); err != nil {
				return nil, err
			}
		}
		files = append(files, sandbox.File{Path: path, Text: file.text, IsExecutable: events.IsConfig(path)})
	}
	return files, nil
}

func truncateText(text string, maxBytes int) string {
	if len(text) <= maxBytes {
		return text
	}
	return fmt.Sprintf("%s\n(cut after %d of %d bytes)\n", strings.ToValidUTF8(text[:maxBytes], ""), maxBytes, len(text))
}

// describeExit returns a predicate that states exitCode and quotes the end of output.
func describeExit(exitCode int, output string) string {
	if output = strings.TrimSpace(output); output == "" {
		return fmt.Sprintf("exited with %d and printed nothing", exitCode)
	}
	if omittedBytes := len(output) - maxQuotedOutputBytes; omittedBytes > 0 {
		output = "…" + strings.ToValidUTF8(output[omittedBytes:], "")
	}
	return fmt.Sprintf("exited with %d and printed: %s", exitCode, output)
}
