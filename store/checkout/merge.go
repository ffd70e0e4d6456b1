package checkout

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"

	"spiral/store/git"
	"spiral/store/proc"
)

// MergeEdits combines two edits of base, and reports whether they are free of conflicts.
func MergeEdits(ctx context.Context, base, ours, theirs []byte) (mergedText string, isClean bool, err error) {
	if mergedText, isClean, err = mergeWithMarkers(ctx, base, ours, theirs, "theirs"); !isClean {
		mergedText = ""
	}
	return mergedText, isClean, err
}

// mergeWithMarkers is like MergeEdits, but keeps git's markers around each conflict. For binary files it returns ours.
func mergeWithMarkers(ctx context.Context, base, ours, theirs []byte, theirLabel string) (mergedText string, isClean bool, err error) {
	dir, err := os.MkdirTemp("", "spiral-merge-")
	if err != nil {
		return "", false, err
	}
	defer os.RemoveAll(dir)
	for name, text := range map[string][]byte{"base": base, "ours": ours, "theirs": theirs} {
		if err := os.WriteFile(filepath.Join(dir, name), text, 0o600); err != nil {
			return "", false, err
		}
	}
	_, err = git.Git{Dir: dir}.Run(ctx, "merge-file", "-L", "yours", "-L", "base", "-L", theirLabel, "ours", "base", "theirs")
	if _, hasConflict := errors.AsType[*proc.ExitError](err); err != nil && !hasConflict {
		return "", false, err
	}
	isClean = err == nil
	text, err := os.ReadFile(filepath.Join(dir, "ours"))
	return string(text), isClean, err
}

// FindConflictMarker returns the line number of the first conflict marker in text that is not in previousText, or zero.
func FindConflictMarker(previousText, text string) int {
	lineNumber := 0
	for line := range strings.Lines(text) {
		lineNumber++
		if strings.HasPrefix(line, "<<<<<<< ") || strings.HasPrefix(line, ">>>>>>> ") {
			if !strings.Contains("\n"+previousText, "\n"+strings.TrimRight(line, "\r\n")) {
				return lineNumber
			}
		}
	}
	return 0
}
