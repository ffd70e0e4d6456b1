// Package git is the only wrapper around the git executable.
package git

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"

	"spiral/events/fault"
	"spiral/store/proc"
	"spiral/store/retry"
)

// Git runs git in one directory, with the user's configuration but without repository-specific environment variables.
type Git struct {
	Dir string
	// Env is added to the environment.
	Env []string
	// Interactive lets git and ssh ask for credentials on the terminal.
	Interactive bool
	// ProjectGitDir, if set, is the git directory of a Spiral project. Git then syncs its writes, and stale ref locks left by a
	// crash are removed.
	ProjectGitDir string
}

// maxLockAttempts limits the attempts of a command. A crash can leave several stale locks, and git reports one per attempt.
const maxLockAttempts = 8

// Run runs one git command and returns its output.
func (g Git) Run(ctx context.Context, args ...string) (string, error) {
	return g.RunWithInput(ctx, "", args...)
}

// RunWithInput is like Run, and passes stdin as standard input.
func (g Git) RunWithInput(ctx context.Context, stdin string, args ...string) (out string, err error) {
	err = retry.Do(ctx, retry.Policy{MaxAttempts: maxLockAttempts}, func() (err error) {
		out, err = g.runOnce(ctx, stdin, args)
		if exit, isExitError := errors.AsType[*proc.ExitError](err); isExitError && g.ProjectGitDir != "" && g.clearRefLocks(exit.Stderr) {
			return retry.MarkTransient(err)
		}
		return err
	})
	return out, err
}

func (g Git) runOnce(ctx context.Context, stdin string, args []string) (string, error) {
	configArgs := []string{"-c", "core.hooksPath=" + os.DevNull, "-c", "core.fsmonitor=false", "-c", "gc.auto=0", "-c", "maintenance.auto=false"}
	if g.ProjectGitDir != "" {
		configArgs = append(configArgs, "-c", "core.fsync=all")
	}
	env := append(buildEnvironment(), g.Env...)
	if !g.Interactive {
		env = append(env, "GIT_TERMINAL_PROMPT=0")
	}
	out, err := proc.Run(ctx, proc.Command{
		Path: "git", Args: append(configArgs, args...), Dir: g.Dir, Env: env, Stdin: []byte(stdin), Foreground: g.Interactive,
	})
	if errors.Is(err, exec.ErrNotFound) {
		return "", fault.New(fault.Failed, "git is not installed").WithHint("Install git %s or newer, and put it on PATH.", MinVersion)
	}
	if err != nil {
		err = fmt.Errorf("git %s: %w", args[0], err)
	}
	return string(out), err
}

// inheritedPrefixes lists the prefixes of the GIT_ variables that are passed on. They locate git's configuration and configure
// remote access.
var inheritedPrefixes = []string{
	"GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM", "GIT_CONFIG_NOSYSTEM", "GIT_CONFIG_COUNT", "GIT_CONFIG_KEY_", "GIT_CONFIG_VALUE_",
	"GIT_EXEC_PATH", "GIT_SSH", "GIT_SSL_", "GIT_ASKPASS", "GIT_PROXY_", "GIT_HTTP_", "GIT_ALLOW_PROTOCOL",
}

// buildEnvironment returns the environment without variables such as GIT_DIR, which would select another repository. It disables
// git-lfs downloads during checkout, because Spiral transfers assets itself.
func buildEnvironment() []string {
	env := slices.DeleteFunc(os.Environ(), func(variable string) bool {
		return strings.HasPrefix(variable, "GIT_") && !slices.ContainsFunc(inheritedPrefixes, func(prefix string) bool { return strings.HasPrefix(variable, prefix) })
	})
	return append(env, "LC_ALL=C", "GIT_NO_REPLACE_OBJECTS=1", "GIT_LITERAL_PATHSPECS=1", "GIT_LFS_SKIP_SMUDGE=1")
}
