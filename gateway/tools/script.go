package tools

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"spiral/events/bundle"
	"spiral/events/config"
	"spiral/store/code/sandbox"
)

const scriptTimeout = 30 * time.Second

func newScriptsCommand(department *config.Department) *command {
	var paths []string
	for _, name := range department.Scripts {
		paths = append(paths, department.FilePath(config.ScriptsDir+name))
	}
	return &command{config.ShellCommand{Command: strings.Join(paths, "; "), Timeout: scriptTimeout}, "the scripts of " + department.Name + ", at its models' request,"}
}

// NewScriptRun returns the invocation of the department's script called name. The result is the script's output, followed by the
// reason for any failure.
func (w *Workspace) NewScriptRun(name, stdin string) *Invocation {
	program := sandbox.Program{CommandLine: "./'" + strings.ReplaceAll(name, "'", `'\''`) + "'", WorkingDirectory: w.Department.FilePath(config.ScriptsDir), Stdin: stdin}
	return w.newInvocation(newScriptsCommand(w.Department), bundle.ScriptModel, name, program, func(exitCode int, output string, err error) (string, error) {
		if limitErr, isStopped := errors.AsType[*sandbox.LimitError](err); isStopped {
			return fmt.Sprintf("%s\n(stopped: the script %s)\n", output, limitErr.Reason), nil
		}
		if err == nil && exitCode != 0 {
			output += fmt.Sprintf("\n(%s exited with %d)\n", name, exitCode)
		}
		return output, err
	})
}
