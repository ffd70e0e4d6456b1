package tools

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"strings"
	"unicode/utf8"

	"spiral/events"
	"spiral/events/bundle"
	"spiral/events/config"
	"spiral/events/fault"
	"spiral/store/code/sandbox"
)

// maxTaskResultBytes limits the total size of a command task's files, so that their encoding fits in one record.
const maxTaskResultBytes = 8 << 20

// TaskResult is the recorded result of a command task.
type TaskResult struct {
	Output string `json:"output,omitempty"`
	// Files lists every file that the command wrote inside the task's target.
	Files []events.File `json:"files"`
}

func newTaskCommand(department *config.Department, task *config.Subscription) *command {
	return &command{task.ShellCommand, fmt.Sprintf("the command of task %s/%s", department.Name, task.Name)}
}

// NewTaskRun returns the invocation of the task's command. The result is a [TaskResult] in JSON.
func (w *Workspace) NewTaskRun() *Invocation {
	c, target := newTaskCommand(w.Department, w.Subscription), w.Subscription.ExpandTarget(w.Subject)
	var result TaskResult
	program := sandbox.Program{Directories: []string{path.Dir(target)}, ReadResults: func(directory fs.FS) (err error) {
		result.Files, err = readTargetFiles(directory, target)
		return err
	}}
	return w.newInvocation(c, bundle.CommandModel, w.Subscription.Name, program, func(exitCode int, output string, err error) (string, error) {
		if err == nil && exitCode != 0 {
			err = errors.New(describeExit(exitCode, output))
		}
		for i := 0; i < len(result.Files) && err == nil; i++ {
			if secret := w.Gateway.Keys.Secrets.DescribeFirstSecret(result.Files[i].Text); secret != "" {
				err = fmt.Errorf("wrote %q, which holds %s", result.Files[i].Path, secret)
			}
		}
		if err != nil {
			return output, fault.New(fault.Failed, "its command failed, so %s is unchanged: %w", target, err).
				WithHint("Correct the task's inputs, its `command` in %s, or its script.", w.Department.SubscriptionsPath()).WithStep(fault.Commit)
		}
		var text strings.Builder
		encoder := json.NewEncoder(&text)
		encoder.SetEscapeHTML(false)
		result.Output = output
		err = encoder.Encode(result)
		return text.String(), err
	})
}

// readTargetFiles returns the file target or, if target ends with a slash, the files under it.
func readTargetFiles(directory fs.FS, target string) (files []events.File, err error) {
	root, isDirectory := strings.CutSuffix(target, "/")
	info, err := fs.Lstat(directory, root)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("did not write %s", target)
	} else if err != nil {
		return nil, err
	}
	if info.IsDir() != isDirectory || info.Mode().Type() == fs.ModeSymlink {
		return nil, fmt.Errorf("wrote %s as a link, or as the wrong one of a file and a directory", root)
	}
	var totalBytes int64
	err = fs.WalkDir(directory, root, func(filePath string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		text, err := readTextFile(directory, filePath, entry)
		if files, totalBytes = append(files, events.File{Path: filePath, Text: text}), totalBytes+int64(len(text)); len(files) > bundle.MaxFiles || totalBytes > maxTaskResultBytes {
			return fmt.Errorf("wrote more than %d files or %d MiB", bundle.MaxFiles, maxTaskResultBytes>>20)
		}
		return err
	})
	if err == nil && len(files) == 0 {
		err = fmt.Errorf("wrote no file in %s", target)
	}
	return files, err
}

func readTextFile(directory fs.FS, filePath string, entry fs.DirEntry) (string, error) {
	info, err := entry.Info()
	switch {
	case err != nil:
		return "", err
	case !info.Mode().IsRegular():
		return "", fmt.Errorf("wrote %q, which is a link or a special file", filePath)
	case info.Size() > bundle.MaxFileSize:
		return "", fmt.Errorf("wrote %q with %d bytes, and an artifact may have %d", filePath, info.Size(), bundle.MaxFileSize)
	}
	data, err := fs.ReadFile(directory, filePath)
	if text := string(data); err != nil || utf8.ValidString(text) && !strings.ContainsRune(text, 0) {
		return text, err
	}
	return "", fmt.Errorf("wrote the binary file %q, and an artifact must be UTF-8 text", filePath)
}
