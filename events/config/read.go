package config

import (
	"errors"
	"io/fs"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"spiral/events/lazy"
)

// MaxFileSize is the maximum size of a configuration file in bytes.
const MaxFileSize = 1 << 20

// Source reads a project file. It returns fs.ErrNotExist if the file is missing.
type Source func(path string) ([]byte, error)

var namePattern = lazy.Regexp(`^[a-z0-9][a-z0-9_-]{0,63}$`)

const nameRule = "use lower-case letters, digits, - and _"

// DecodeText decodes data according to its byte-order mark, or as UTF-8, and normalizes line endings to LF.
func DecodeText(data []byte) string {
	// Ignore the error: the decoder replaces invalid sequences instead of failing.
	text, _, _ := transform.Bytes(unicode.BOMOverride(unicode.UTF8.NewDecoder()), data)
	return strings.ReplaceAll(strings.ReplaceAll(string(text), "\r\n", "\n"), "\r", "\n")
}

// DecodeUTF16 returns the result of [DecodeText] and true if content starts with a UTF-16 byte-order mark.
func DecodeUTF16(content string) (text string, isUTF16 bool) {
	if !strings.HasPrefix(content, "\xff\xfe") && !strings.HasPrefix(content, "\xfe\xff") {
		return "", false
	}
	return DecodeText([]byte(content)), true
}

// IsText reports whether [DecodeText] decodes data without loss.
func IsText(data []byte) bool {
	text := DecodeText(data)
	return !strings.ContainsRune(text, 0) && (utf8.Valid(data) || !strings.ContainsRune(text, utf8.RuneError))
}

func (read Source) readText(path string) (string, error) {
	data, err := read(path)
	if errors.Is(err, fs.ErrNotExist) {
		return "", newLineError(path, 0, fs.ErrNotExist, "Add the file; docs/councils.md lists the required files.")
	}
	if len(data) > MaxFileSize {
		return "", newFileError(path, "file size exceeds %d bytes", MaxFileSize)
	}
	return DecodeText(data), err
}

func readTOML[T any](read Source, path string, destination *T) error {
	text, err := read.readText(path)
	if err != nil {
		return err
	}
	return DecodeTOML(path, text, destination)
}

// decodeFile decodes the TOML in data, which was read from path, into destination.
func decodeFile[T any](path string, data []byte, destination *T) error {
	return readTOML(func(string) ([]byte, error) { return data, nil }, path, destination)
}
