package project

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"spiral/events/config"
	"spiral/events/fault"
	"spiral/events/query"
	"spiral/store/keys"
)

// MaxInputSize is the maximum number of bytes read from a user's file. It exceeds every importer's limit, so that the importer
// reports an oversized file.
const MaxInputSize = 64 << 20

// ResolvePath returns the path of a file name that is absolute or relative to e.Dir.
func (e *Environment) ResolvePath(name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(e.Dir, name)
}

// makeRelative returns the slash-separated path from root to a file name that is absolute or relative to e.Dir.
func (e *Environment) makeRelative(root, name string) (string, error) {
	absolutePath, err := filepath.Abs(e.ResolvePath(name))
	if err != nil {
		return "", err
	}
	relativePath, err := filepath.Rel(root, absolutePath)
	return filepath.ToSlash(relativePath), err
}

// ReadInput reads up to MaxInputSize bytes of a user's file.
func (e *Environment) ReadInput(name string) (data []byte, err error) {
	file, err := os.Open(e.ResolvePath(name))
	if err == nil {
		defer file.Close()
		data, err = io.ReadAll(io.LimitReader(file, MaxInputSize))
	}
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	if err != nil {
		return nil, fault.New(fault.Failed, "cannot read %s: %w", name, err).WithHint("Check the file's name.")
	}
	return data, nil
}

// ReadCheckedInput reads a file whose text will be recorded, and rejects it if it contains a secret.
// The error has the line number in that file, which is lost once an importer splits it.
func (e *Environment) ReadCheckedInput(keyring *keys.Keyring, name string) ([]byte, error) {
	return e.loadCheckedInput(keyring, name, nil)
}

// loadCheckedInput is ReadCheckedInput for a file whose content is data. It reads the file only if data is nil.
func (e *Environment) loadCheckedInput(keyring *keys.Keyring, name string, data []byte) (_ []byte, err error) {
	if data == nil {
		if data, err = e.ReadInput(name); err != nil {
			return nil, err
		}
	}
	return data, keyring.Secrets.CheckText(name, string(data))
}

// readTextInput is loadCheckedInput for a non-empty UTF-8 file that becomes one artifact.
func (e *Environment) readTextInput(keyring *keys.Keyring, name string, data []byte) (string, error) {
	data, err := e.loadCheckedInput(keyring, name, data)
	if err != nil {
		return "", err
	}
	if len(data) > config.MaxFileSize {
		return "", fault.New(fault.Failed, "%s is larger than %d MiB", name, config.MaxFileSize>>20).WithHint("Shorten the text.")
	}
	if !config.IsText(data) {
		return "", fault.New(fault.Failed, "%s is not UTF-8 text", name).WithHint("Save the file as plain UTF-8 text.")
	}
	text := strings.TrimSpace(config.DecodeText(data))
	if text == "" {
		return "", fault.New(fault.Failed, "%s is empty", name).WithHint("Write the text in the file, and save it.")
	}
	return text, nil
}

// FindLogPath converts name to a path in timeline's log. Like git, it reads name
// relative to Environment.Dir. If the log has no such path, it tries the project's root.
func (p *Project) FindLogPath(timeline query.Timeline, name string) (path string, found bool) {
	if relativePath, err := p.env.makeRelative(p.Gateway.Repo.WorkTree, name); err == nil {
		if path, found := timeline.ResolvePath(relativePath); found {
			return path, true
		}
	}
	return timeline.ResolvePath(strings.TrimPrefix(filepath.ToSlash(name), "./"))
}

// ResolveLogPath is FindLogPath for a path that must exist.
func (p *Project) ResolveLogPath(timeline query.Timeline, name string) (string, error) {
	path, found := p.FindLogPath(timeline, name)
	if !found {
		return "", fault.New(fault.Failed, "the log has no file or directory %q", name).
			WithStep(fault.CommitNewFile)
	}
	return path, nil
}
