package codebase

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"spiral/events"
	"spiral/store/code/changes"
	"spiral/store/credentials"
	"spiral/store/keys"
)

// These constants limit the size of a change, and so of an item's index row and bundles.
const (
	MaxChangedFiles = 200
	MaxPatchBytes   = 1 << 20
)

const (
	maxListedRefusals = 20
	maxNearestBytes   = 1500
)

// secretRefusal is part of the next request's hash, so it cannot use a fault.Remedy.
const secretRefusal = "the diff would show %s; a person lists such matches with `spiral secrets scan FILE`, and can allow a false one"

// SessionOptions are the parameters of [Codebase.OpenSession].
type SessionOptions struct {
	// Base is the team's commit, and Start is the commit whose files the session begins with: Base, or a change on it.
	Base, Start events.Hash
	// Directory is the result of [Codebase.LocateWorkspace]. If it is empty, the session can only read.
	Directory string
	// Log records the commands. If it is nil, the session cannot run any.
	Log CommandLog
	// ReadOther, if set, lets a read return a text that is not a file.
	ReadOther func(ctx context.Context, name string) (text string, found bool, err error)
	// CanResolve offers the tool that changes the dependencies, if the repository has commands for that.
	CanResolve bool
	// CheckPath, if set, returns the reason that path may not be changed, or "".
	CheckPath func(path string) (reason string)
}

// Session is one step's use of the tools. Its state is one commit, which is a function of Start, the edits and the recorded
// commands. The work tree is only a copy of that commit, so it can be deleted at any time. A Session is not safe for concurrent use.
type Session struct {
	SessionOptions
	code         *Codebase
	head         events.Hash
	commandCount int
}

// OpenSession returns a session. It creates no work tree until the first command runs.
func (c *Codebase) OpenSession(options SessionOptions) *Session {
	return &Session{SessionOptions: options, code: c, head: options.Start}
}

// Head returns the commit that has the session's current files.
func (s *Session) Head() events.Hash { return s.head }

// PreviewEdits returns a commit with edits applied to the session's files, or else all the reasons that they are refused. It
// does not change the session.
func (s *Session) PreviewEdits(ctx context.Context, edits []changes.Edit) (commit events.Hash, refusal string, err error) {
	if len(edits) == 0 {
		return s.head, "", nil
	}
	var refusals []error
	var allowedEdits []changes.Edit
	for _, edit := range edits {
		if err := s.checkPath(edit.Path); err != nil {
			refusals = append(refusals, err)
		} else {
			allowedEdits = append(allowedEdits, edit)
		}
	}
	commit, err = s.code.ApplyEdits(ctx, s.Base, s.head, allowedEdits)
	if invalidEdits := changes.ListInvalidEdits(err); len(invalidEdits) > 0 {
		refusals = append(refusals, invalidEdits...)
	} else if err != nil {
		return commit, "", err
	}
	if len(refusals) > 0 {
		return s.head, s.formatRefusals(refusals), nil
	}
	_, refusal, err = s.checkCommit(ctx, commit)
	return commit, refusal, err
}

func (s *Session) checkPath(path string) error {
	reason := ""
	if credentials.IsCredentialFile(path) {
		reason = "changes a file that stores credentials, which only a person may do"
	} else if s.CheckPath != nil {
		reason = s.CheckPath(path)
	}
	if reason == "" {
		return nil
	}
	return &changes.InvalidEditError{Path: path, Reason: reason}
}

// formatRefusals returns a line for each refusal. A mismatch is followed by the nearest text of the file.
func (s *Session) formatRefusals(refusals []error) string {
	var text strings.Builder
	for _, refusal := range refusals[:min(len(refusals), maxListedRefusals)] {
		text.WriteString("- " + refusal.Error() + "\n")
		if mismatch, ok := errors.AsType[*changes.InvalidEditError](refusal); ok && mismatch.NearestText != nil {
			// Redact the whole file, because a part of a secret cannot be detected.
			file := s.code.secrets.RedactFile(mismatch.Path, mismatch.NearestText.File)
			text.WriteString("The nearest text is:\n" + formatLines(file, mismatch.NearestText.FirstLine, mismatch.NearestText.LastLine, ReadOptions{MaxBytes: maxNearestBytes, IsNumbered: true}))
		}
	}
	if omittedCount := len(refusals) - maxListedRefusals; omittedCount > 0 {
		fmt.Fprintf(&text, "- and %d more\n", omittedCount)
	}
	return s.code.secrets.Redact(strings.ToValidUTF8(text.String(), "\uFFFD"))
}

// delta is the difference between two of a session's commits.
type delta struct {
	patch string
	paths []string
}

// checkCommit returns the delta from the session's files to commit, or the reason that the session may not advance to commit.
func (s *Session) checkCommit(ctx context.Context, commit events.Hash) (d delta, refusal string, err error) {
	if d.patch, d.paths, err = s.code.DiffFiles(ctx, s.head, commit); err != nil || d.patch == "" {
		return delta{}, "", err
	}
	patch, paths, err := s.code.DiffFiles(ctx, s.Base, commit)
	if err != nil {
		return delta{}, "", err
	}
	if len(paths) > MaxChangedFiles || len(patch) > MaxPatchBytes {
		return delta{}, fmt.Sprintf("the change would touch %d files in a diff of %d bytes, and the limits are %d and %d", len(paths), len(patch), MaxChangedFiles, MaxPatchBytes), nil
	}
	if name := s.code.secrets.DescribeFirstSecret(d.patch + patch); name != "" {
		return delta{}, fmt.Sprintf(secretRefusal, name), nil
	}
	if path, err := s.code.findCopiedCredentialFile(ctx, s.Base, d.patch); path != "" || err != nil {
		return delta{}, fmt.Sprintf("the diff would copy %s, which stores credentials", path), err
	}
	for line := range strings.Lines(d.patch) {
		if strings.HasPrefix(line, "+") && strings.Contains(line, keys.RedactedPrefix) {
			return delta{}, "a new line has the placeholder of a withheld secret; edit around that line", nil
		}
	}
	return d, "", nil
}
