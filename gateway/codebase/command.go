package codebase

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"spiral/events"
	"spiral/events/bundle"
	"spiral/events/lazy"
	"spiral/store/code/sandbox"
	"spiral/store/disk"
)

const (
	maxCommandBytes = 64 << 10
	// maxOutputBytes is how much of a command's output a model receives.
	maxOutputBytes = 10_000
	// maxCommandTimeout limits one command, unless the verification's timeout is shorter.
	maxCommandTimeout = 10 * time.Minute
	maxListedPaths    = 12
)

// CommandRecord is everything that is needed to repeat the effects of a command without running it.
type CommandRecord struct {
	events.CommandRun
	// Output is the text that the model receives. Patch is the command's accepted changes.
	Output, Patch string
}

// CommandLog stores the commands of one step.
type CommandLog interface {
	// FindCommand returns the record that has the given CommandRun.Request, or nil.
	FindCommand(request events.Key) (*CommandRecord, error)
	// BeginCommand is called before a command that has no record is run.
	BeginCommand(command string)
	// RecordCommand makes record durable.
	RecordCommand(ctx context.Context, record *CommandRecord) error
	// Scope distinguishes the step from every other step of its item, and is the same when the step resumes.
	Scope() string
}

// CommandFunc runs a program on the files in workspace.TreeDirectory(). A failure of the program is a Result, not an error.
type CommandFunc func(ctx context.Context, runner sandbox.Runner, workspace sandbox.Workspace) (sandbox.Result, error)

var gitCommandPattern = lazy.Regexp(`\bgit\b`)

func (s *Session) runShellCommand(ctx context.Context, commandLine string) (bundle.ToolResult, error) {
	if strings.TrimSpace(commandLine) == "" || len(commandLine) > maxCommandBytes || strings.ContainsRune(commandLine, 0) {
		return bundle.ToolResult{Text: fmt.Sprintf("input must be a shell command of at most %d bytes.", maxCommandBytes), IsFailure: true}, nil
	}
	return s.RunCommand(ctx, commandLine, func(ctx context.Context, runner sandbox.Runner, workspace sandbox.Workspace) (sandbox.Result, error) {
		// Export the history only on demand, because that takes time in a large repository.
		if gitCommandPattern().MatchString(commandLine) {
			workspace.GitHead, workspace.GitKey = s.Base, events.NewKey(s.Base.String(), s.Log.Scope())
			if err := workspace.EnsureHistory(func(dir string) error { return s.code.ExportHistory(ctx, s.Base, dir) }); err != nil {
				return sandbox.Result{}, err
			}
		}
		return runner.RunCommand(ctx, workspace, commandLine)
	})
}

// RunCommand calls run on the session's files, keeps the allowed changes, and records the outcome with label as its command. If
// the log already has that record, it applies the recorded changes instead.
func (s *Session) RunCommand(ctx context.Context, label string, run CommandFunc) (bundle.ToolResult, error) {
	s.commandCount++
	request := events.NewKey(s.Log.Scope(), strconv.Itoa(s.commandCount), s.head.String(), label)
	record, err := s.Log.FindCommand(request)
	if err != nil {
		return bundle.ToolResult{}, err
	}
	if record == nil {
		s.Log.BeginCommand(label)
		if record, err = s.executeCommand(ctx, run); err != nil {
			return bundle.ToolResult{}, err
		}
		record.Request, record.Command = request, s.code.secrets.Redact(label)
		if err := s.Log.RecordCommand(ctx, record); err != nil {
			return bundle.ToolResult{}, err
		}
	}
	// Apply the patch even after a new run, so that a resumed session has the same commits.
	if record.Patch != "" {
		if s.head, err = s.code.ApplyPatch(ctx, s.Base, s.head, record.Patch); err != nil {
			return bundle.ToolResult{}, err
		}
	}
	return bundle.ToolResult{Text: s.code.secrets.Redact(record.Output), IsFailure: record.ExitCode != 0 || strings.Contains(record.Output, refusalHeading)}, nil
}

const refusalHeading = "[These changes were reverted:]\n"

func (s *Session) executeCommand(ctx context.Context, run CommandFunc) (record *CommandRecord, err error) {
	if err := os.MkdirAll(s.Directory, 0o700); err != nil {
		return nil, err
	}
	workspace := sandbox.Workspace{Directory: s.Directory}
	err = disk.WithLock(ctx, filepath.Join(s.Directory, workspaceLockFile), func() error {
		record, err = s.executeInWorkspace(ctx, workspace, run)
		if _, isPathError := errors.AsType[*fs.PathError](err); isPathError {
			// An earlier command may have left an unreadable file among the ignored ones, so retry once in a new work tree.
			if err := disk.RemoveTree(workspace.TreeDirectory()); err != nil {
				return err
			}
			record, err = s.executeInWorkspace(ctx, workspace, run)
		}
		return err
	})
	return record, err
}

func (s *Session) executeInWorkspace(ctx context.Context, workspace sandbox.Workspace, run CommandFunc) (*CommandRecord, error) {
	if err := s.code.RestoreDirectory(ctx, s.head, workspace.TreeDirectory()); err != nil {
		return nil, err
	}
	runner, startTime := s.code.runner, time.Now()
	if runner.Timeout == 0 || runner.Timeout > maxCommandTimeout {
		runner.Timeout = maxCommandTimeout
	}
	trackedFiles, err := s.code.ListFiles(ctx, s.head)
	if err != nil {
		return nil, err
	}
	runner.TrackedFiles = append([]string{}, trackedFiles...)
	result, err := s.code.retryWithBaseDependencies(ctx, s.Base, func() (sandbox.Result, error) { return run(ctx, runner, workspace) })
	if fetchFailure, ok := errors.AsType[*sandbox.FetchError](err); ok {
		result = sandbox.Result{Exit: -1, Output: "The command did not run, because " + fetchFailure.Error()}
	} else if err != nil {
		return nil, err
	}
	record := &CommandRecord{ExitCode: result.Exit, DurationMillis: time.Since(startTime).Milliseconds()}
	accepted, refusal, err := s.collectChanges(ctx, workspace)
	if err != nil {
		return nil, err
	}
	redact, err := s.code.newOutputRedactor(ctx, s.Base)
	if err != nil {
		return nil, err
	}
	record.Patch, record.ChangedPaths = accepted.patch, accepted.paths
	record.Output = s.code.secrets.Redact(formatOutcome(clipOutput(redact(result.Output)), record, refusal))
	return record, nil
}

// collectChanges returns the allowed part of what a command changed, and the reasons that the rest is refused.
func (s *Session) collectChanges(ctx context.Context, workspace sandbox.Workspace) (_ delta, refusal string, err error) {
	commit, refusals, err := s.code.SnapshotDirectory(ctx, s.Base, s.head, workspace.TreeDirectory(), s.checkPath)
	if err != nil {
		return delta{}, "", err
	}
	accepted, refusal, err := s.checkCommit(ctx, commit)
	if err != nil {
		return delta{}, "", err
	}
	if refusal != "" {
		refusals = append([]error{fmt.Errorf("all of them: %s", refusal)}, refusals...)
	}
	return accepted, s.formatRefusals(refusals), nil
}

// clipOutput keeps the start and, since failures are summarized there, more of the end of a long output.
func clipOutput(output string) string {
	if len(output) <= maxOutputBytes {
		return output
	}
	start, end := output[:maxOutputBytes*2/5], output[len(output)-maxOutputBytes*3/5:]
	return strings.ToValidUTF8(start+"\n[output clipped: narrow the command to see this part]\n"+end, "")
}

func formatOutcome(output string, record *CommandRecord, refusal string) string {
	if output != "" && !strings.HasSuffix(output, "\n") {
		output += "\n"
	}
	output += fmt.Sprintf("[exit %d]\n", record.ExitCode)
	if paths := record.ChangedPaths; len(paths) > maxListedPaths {
		output += fmt.Sprintf("[changed %s and %d more]\n", strings.Join(paths[:maxListedPaths], " "), len(paths)-maxListedPaths)
	} else if len(paths) > 0 {
		output += "[changed " + strings.Join(paths, " ") + "]\n"
	}
	if refusal != "" {
		output += refusalHeading + refusal
	}
	return output
}
