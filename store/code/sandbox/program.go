package sandbox

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"spiral/store/disk"
	"spiral/store/proc"
)

// The limits of a [Program].
const (
	maxProgramOutputBytes = 1 << 20
	maxProcessCount       = 128
	// maxThreadCount is a kernel limit for a program that forks faster than its processes are counted. It does not apply to root.
	maxThreadCount = 4096
	// maxFileBlocks limits each file that the program writes, in blocks of 512 bytes.
	maxFileBlocks = 256 << 20 / 512
)

// Program is one shell command line with the only files that it can read. It has no dependencies and no build cache.
type Program struct {
	CommandLine string
	// WorkingDirectory is relative to the directory of Files, whose path is in the variable SPIRAL_PROJECT.
	WorkingDirectory string
	// Variables are additional environment variables, as NAME=VALUE.
	Variables []string
	Stdin     string
	Files     []File
	// Directories are created before the program starts.
	Directories []string
	// ReadResults, if set, is called with the directory of Files after the program has exited with 0.
	ReadResults func(fs.FS) error
}

// File is a file of a [Program], with a slash-separated relative path.
type File struct {
	Path, Text   string
	IsExecutable bool
}

// LimitError reports that a [Program] was stopped.
type LimitError struct {
	// Reason completes a sentence whose subject is the program.
	Reason string
}

func (e *LimitError) Error() string { return e.Reason }

// RunProgram returns the exit code of program, and its standard output and error. If the program exceeds a limit or leaves a
// process running, the error is a [*LimitError].
func (r Runner) RunProgram(ctx context.Context, program *Program) (exitCode int, output string, err error) {
	scratch, err := os.MkdirTemp("", "spiral-command-")
	if err != nil {
		return 0, "", err
	}
	defer func() { _ = disk.RemoveTree(scratch) }() // a failed removal only leaves files in the system's temporary directory
	j, err := r.newProgramJob(ctx, program, scratch)
	if err != nil {
		return 0, "", err
	}
	marker := rand.Text()
	result, err := j.runCommands(ctx, []string{j.buildSupervisor(program, marker)})
	if err != nil {
		return 0, "", err
	}
	output, markedText, isMarked := strings.Cut(j.lastOutput, marker)
	output = strings.ToValidUTF8(strings.NewReplacer(j.guestDir+"/", "", j.guestDir, ".", "\x00", "").Replace(output), "\uFFFD")
	switch {
	case isMarked:
		reason, _, _ := strings.Cut(markedText, "\n")
		return result.Exit, output, &LimitError{reason}
	case errors.Is(j.exitErr, proc.ErrTooMuchOutput):
		return result.Exit, output, &LimitError{fmt.Sprintf("printed more than %d MiB", maxProgramOutputBytes>>20)}
	case result.Exit < 0:
		return result.Exit, output, &LimitError{"exceeded its timeout of " + r.timeout().String()}
	case result.Exit > 0 || program.ReadResults == nil:
		return result.Exit, output, nil
	}
	root, err := os.OpenRoot(j.dir)
	if err != nil {
		return 0, output, err
	}
	defer root.Close()
	return 0, output, program.ReadResults(root.FS())
}

func (r Runner) newProgramJob(ctx context.Context, program *Program, scratch string) (*job, error) {
	dir := filepath.Join(scratch, "work")
	for _, directory := range append([]string{"."}, program.Directories...) {
		if err := os.MkdirAll(filepath.Join(dir, filepath.FromSlash(directory)), 0o700); err != nil {
			return nil, err
		}
	}
	if err := WriteFiles(dir, program.Files); err != nil {
		return nil, err
	}
	j, err := r.newJob(ctx, dir, scratch)
	if err != nil {
		return nil, err
	}
	j.outputLimit, j.env = maxProgramOutputBytes, append(j.env, program.Variables...)
	j.setEnv("SPIRAL_PROJECT", j.guestDir)
	return j, os.WriteFile(filepath.Join(scratch, "tmp", ".stdin"), []byte(program.Stdin), 0o600)
}

// WriteFiles writes files under dir.
func WriteFiles(dir string, files []File) error {
	for _, file := range files {
		localPath, err := filepath.Localize(file.Path)
		if err != nil {
			return fmt.Errorf("invalid path %q: %w", file.Path, err)
		}
		localPath = filepath.Join(dir, localPath)
		if err := os.MkdirAll(filepath.Dir(localPath), 0o700); err != nil {
			return err
		}
		if file.IsExecutable {
			err = proc.WriteProgram(localPath, file.Text)
		} else {
			err = os.WriteFile(localPath, []byte(file.Text), 0o600)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// supervisorScript runs the command %[1]s. If that starts more than %[2]d processes, or leaves one running, it prints the marker
// %[3]s and the reason. It needs a PID namespace, whose end also kills those processes.
const supervisorScript = `set +e
count_processes() { set -- /proc/[0-9]*; count=$#; }
report_limit() { echo "%[3]s$1"; exit 125; }
count_processes; initial_count=$count
trap 'report_limit "started more than %[2]d processes"' USR1
(
	trap 'trap - EXIT; kill $!; wait; exit' TERM
	trap 'kill -s USR1 $$' EXIT
	while count_processes; [ $((count - initial_count)) -le %[2]d ]; do sleep 0.1 & wait; done
) >/dev/null 2>&1 &
watchdog=$!
%[1]s &
wait $!; status=$?
{ kill $watchdog; wait $watchdog; } 2>/dev/null
for attempt in 1 2 3 4 5; do
	count_processes; [ $count -gt $initial_count ] || exit $status
	sleep 0.1
done
report_limit "left a process running"`

// buildSupervisor returns the command line that runs program within its limits.
func (j *job) buildSupervisor(program *Program, marker string) string {
	limits := fmt.Sprintf("ulimit -f %d", maxFileBlocks)
	if j.selectMode() == modeBubblewrap {
		limits += fmt.Sprintf("; ulimit -u %[1]d || ulimit -p %[1]d", maxThreadCount) // dash names this limit -p
	}
	// The supervisor is itself quoted, so it receives the command line through a variable.
	j.setEnv("SPIRAL_COMMAND", program.CommandLine)
	j.setEnv("SPIRAL_DIRECTORY", "./"+program.WorkingDirectory)
	command := `( { ` + limits + `; } 2>/dev/null || :; cd "$SPIRAL_DIRECTORY" && exec /bin/sh -ec "$SPIRAL_COMMAND" <"$TMPDIR/.stdin" )`
	if j.Unconfined {
		return command
	}
	return fmt.Sprintf(supervisorScript, command, maxProcessCount, marker)
}
