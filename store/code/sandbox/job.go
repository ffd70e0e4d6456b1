package sandbox

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"spiral/events"
	"spiral/events/fault"
	"spiral/store/disk"
	"spiral/store/proc"
)

const (
	// maxOutputBytes is the output size at which the commands are stopped. maxResultBytes is how much of the output a Result
	// keeps.
	maxOutputBytes = 32 << 20
	maxResultBytes = 24 << 10
)

var errTimeLimit = errors.New("time limit")

// job is one invocation of the sandbox.
type job struct {
	Runner
	// dir is the work directory on the host, and guestDir is its path inside the sandbox.
	dir, guestDir string
	scratchDir    string
	// outputLimit, if not zero, replaces maxOutputBytes. lastOutput and exitErr are the unmodified results of the last command.
	outputLimit int64
	lastOutput  string
	exitErr     error
	hasNetwork  bool
	mounts      []mount
	env         []string
	// credentials are redacted from the output, like the passwords of the URLs in env.
	credentials []string
	// isVerification is true if the command lines are Build followed by Test.
	isVerification bool
}

// mount maps a host path to a path inside the sandbox.
type mount struct {
	hostPath, guestPath string
	isWritable          bool
}

func (r Runner) newJob(ctx context.Context, dir, scratchDir string) (j *job, err error) {
	if dir, err = filepath.Abs(dir); err == nil {
		dir, err = filepath.EvalSymlinks(dir)
	}
	if err != nil {
		return nil, err
	}
	j = &job{Runner: r, dir: dir, scratchDir: scratchDir}
	for _, name := range []string{"home", "tmp"} {
		if err := os.Mkdir(filepath.Join(scratchDir, name), 0o700); err != nil {
			return nil, err
		}
	}
	j.setEnv("TMPDIR", j.addMount(filepath.Join(scratchDir, "tmp"), "/tmp", true))
	j.setEnv("HOME", j.addMount(filepath.Join(scratchDir, "home"), "/spiral/home", true))
	j.guestDir = j.addMount(dir, "/spiral/work", true)
	j.setEnv("GIT_CEILING_DIRECTORIES", filepath.Dir(j.guestDir))
	j.env = append(j.env, "CI=true", "NO_COLOR=1", "LANG=C.UTF-8", "TZ=UTC", "GOTOOLCHAIN=local", "COREPACK_ENABLE_NETWORK=0",
		"npm_config_update_notifier=false", "YARN_NODE_LINKER=node-modules")
	// Set pnpm's settings only where it is used, because npm prints a warning for each.
	if disk.Exists(filepath.Join(dir, "pnpm-lock.yaml")) {
		j.env = append(j.env, "npm_config_manage_package_manager_versions=false", "npm_config_ignore_pnpmfile=true", "npm_config_block_exotic_subdeps=true")
	}
	if err := j.mountConfiguredPaths(); err != nil || r.selectMode() == modeContainer {
		return j, err
	}
	return j, j.mountToolchains(ctx)
}

func (j *job) setEnv(name, value string) { j.env = append(j.env, name+"="+value) }

// addMount mounts hostPath at guestPath, and returns the path that the commands must use.
func (j *job) addMount(hostPath, guestPath string, isWritable bool) string {
	if j.Unconfined {
		return hostPath
	}
	j.mounts = append(j.mounts, mount{hostPath, guestPath, isWritable})
	return guestPath
}

// bootstrapScript reads the script from standard input, so that other users cannot see a proxy password in the arguments.
const bootstrapScript = `read -r script && eval "$script"`

// buildScript returns a script that runs commandLines until one fails that is not a test command. marker separates their outputs,
// and endMarker distinguishes a failed command from a failed sandbox.
func (j *job) buildScript(marker, endMarker string, commandLines []string) string {
	steps := []string{
		`nl=$(printf '\n.'); nl=${nl%.}`,
		// Kill the process group at EOF on standard input, which is how a container detects that Spiral has exited.
		`exec 3<&0 </dev/null; trap '' HUP TERM; { { read -r line <&3; kill -s KILL 0; } >/dev/null 2>&1 & }; exec 3<&-`,
		// Trap signals, because a test that cleans up with `kill 0` also signals this shell.
		"trap : HUP INT TERM; trap 'echo " + endMarker + "' EXIT",
	}
	for _, variable := range j.env {
		steps = append(steps, "export "+quoteShell(variable))
	}
	steps = append(steps, "cd "+quoteShell(j.guestDir)+" || exit")
	steps = append(steps, "code=0")
	for i, line := range commandLines {
		onFailure := "exit"
		if j.isTestCommand(i) {
			onFailure = "{ code=$?; echo " + marker + exitCodeSeparator + "$code; }"
		}
		steps = append(steps, "echo "+marker, "/bin/sh -ec "+quoteShell(line)+" 2>&1 || "+onFailure)
	}
	return strings.Join(steps, "; ") + "; exit $code\n"
}

// quoteShell quotes text as a single shell word without line breaks.
func quoteShell(text string) string {
	return "'" + strings.NewReplacer("'", `'\''`, "\n", `'"$nl"'`).Replace(text) + "'"
}

func (j *job) runCommands(ctx context.Context, commandLines []string) (Result, error) {
	command, err := j.buildCommand()
	if err != nil {
		return Result{}, err
	}
	marker, endMarker := rand.Text(), rand.Text()
	command.Args = append(command.Args, "-c", bootstrapScript)
	command.Dir, command.Stdin, command.KeepStdinOpen = j.scratchDir, []byte(j.buildScript(marker, endMarker, commandLines)), true
	timeoutCtx, cancel := context.WithTimeoutCause(ctx, j.timeout(), errTimeLimit)
	defer cancel()
	out, err := proc.RunContained(timeoutCtx, command, cmp.Or(j.outputLimit, maxOutputBytes))
	if ctx.Err() != nil {
		return Result{}, context.Cause(ctx)
	}
	beforeMarker, afterMarker, hasEndMarker := strings.Cut(string(out), endMarker+"\n")
	outputs := strings.SplitN(beforeMarker+afterMarker, marker+"\n", len(commandLines)+1)[1:]
	exit, isExitError := errors.AsType[*proc.ExitError](err)
	if len(outputs) == 0 {
		cause := cmp.Or(err, fmt.Errorf("%s was given a command, but ended without running it", command.Path))
		return Result{}, j.newConfinementError(events.TruncateLine(cause.Error(), 400))
	}
	result := Result{Command: commandLines[len(outputs)-1], Exit: -1, Confinement: j.selectMode()}
	j.lastOutput, j.exitErr = outputs[len(outputs)-1], err
	var note string
	switch {
	case hasEndMarker && err == nil && len(outputs) == len(commandLines):
		result.Passed, result.Command, result.Exit = true, "", 0
	case errors.Is(err, errTimeLimit):
		note = "\n[stopped at the time limit of " + j.timeout().String() + "]\n"
	case errors.Is(err, proc.ErrTooMuchOutput):
		note = "\n[stopped for writing more than " + strconv.Itoa(maxOutputBytes>>20) + " MiB]\n"
	case hasEndMarker && isExitError && exit.Code > 0:
		result.Exit = exit.Code
	default:
		return Result{}, fault.New(fault.Failed, "the sandbox exited unexpectedly while running %q: %w", result.Command, cmp.Or(err, io.ErrUnexpectedEOF)).
			WithHint("Check that the machine has enough free memory, and try again.")
	}
	if j.isVerification {
		outputs = j.readReport(&result, marker, commandLines, outputs)
	}
	result.Output = j.formatTranscript(commandLines, outputs) + note
	return result, nil
}

// formatTranscript interleaves commandLines and outputs. Truncation keeps more of the end, where failures are summarized.
func (j *job) formatTranscript(commandLines, outputs []string) string {
	var transcript strings.Builder
	for i, output := range outputs {
		transcript.WriteString("$ " + commandLines[i] + "\n" + output)
		if output != "" && !strings.HasSuffix(output, "\n") {
			transcript.WriteByte('\n')
		}
	}
	text := j.relativizePaths(j.redactCredentials(transcript.String()))
	text = strings.ToValidUTF8(text, "\uFFFD")
	if omittedBytes := len(text) - maxResultBytes; omittedBytes > 0 {
		head, tail := text[:maxResultBytes/3], text[maxResultBytes/3+omittedBytes:]
		text = strings.ToValidUTF8(fmt.Sprintf("%s\n[%d bytes left out]\n%s", head, omittedBytes, tail), "")
	}
	return text
}

// relativizePaths makes the paths in output relative to the work directory, and removes NUL bytes.
func (j *job) relativizePaths(output string) string {
	return strings.NewReplacer(j.guestDir+"/", "", j.guestDir, ".", "\x00", "").Replace(output)
}
