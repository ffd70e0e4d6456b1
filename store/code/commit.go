package code

import (
	"errors"
	"fmt"
	"strings"

	"spiral/events"
	"spiral/events/lazy"
	"spiral/store/objects"
)

// Commit holds the properties of a commit that the risk model uses. A merge commit represents the merged branch.
type Commit struct {
	Hash    events.Hash
	Subject string
	// IsFix is true if the commit message describes a bug fix.
	IsFix bool

	tree, parent, secondParent events.Hash
	body                       string
	// changedFiles is the diff against the first parent. It is valid once isDiffed is set.
	changedFiles []fileDiff
	isDiffed     bool
}

var (
	fixPattern          = lazy.Regexp(`\b(fix(e[sd]|ing)?|bug(s|fix)?|hotfix|regression|crash(es)?|panics?)\b`)
	cosmeticPattern     = lazy.Regexp(`\b(typos?|spelling|docs?|documentation|docstrings?|readme|changelog|comments?|lint(er|ing)?|formatting|style|chore|ci|tests?)\b`)
	modelTrailerPattern = lazy.Regexp(`(?im)^(spiral-item:|(assisted|generated)-by:|co-authored-by:.*(noreply@anthropic\.com|copilot|cursoragent|codex|aider))`)
)

func isFixTitle(title string) bool {
	title = strings.ToLower(title)
	return fixPattern().MatchString(title) && !cosmeticPattern().MatchString(title)
}

// ReadCommit returns the commit with the given hash, and caches it.
func (r *Repo) ReadCommit(hash events.Hash) (*Commit, error) {
	if c, ok := r.commits[hash]; ok {
		return c, nil
	}
	c, err := r.parseCommit(hash)
	if err != nil {
		return nil, err
	}
	title := c.Subject
	if !c.secondParent.IsZero() {
		// Include the body's first line, where a forge puts the pull request's title in a merge commit.
		firstBodyLine, _, _ := strings.Cut(strings.TrimSpace(c.body), "\n")
		title += " " + firstBodyLine
		if tip, err := r.parseCommit(c.secondParent); err == nil {
			c.body += "\n" + tip.body
		} else if !errors.Is(err, objects.ErrMissing) {
			return nil, err
		}
	}
	c.IsFix, r.commits[hash] = isFixTitle(title), c
	return c, nil
}

// parseCommit parses a commit leniently. It accepts the unusual headers of old histories, which objects.ParseCommit refuses.
func (r *Repo) parseCommit(hash events.Hash) (*Commit, error) {
	rawCommit, err := r.db.Read(hash, objects.CommitType)
	if err != nil {
		return nil, err
	}
	c := &Commit{Hash: hash}
	headers, message, _ := strings.Cut(string(rawCommit), "\n\n")
	c.Subject, c.body, _ = strings.Cut(strings.TrimSpace(message), "\n")
	for line := range strings.SplitSeq(headers, "\n") {
		switch name, value, _ := strings.Cut(line, " "); {
		case name == "tree":
			err = c.tree.UnmarshalText([]byte(value))
		case name == "parent" && c.parent.IsZero():
			err = c.parent.UnmarshalText([]byte(value))
		case name == "parent":
			err = c.secondParent.UnmarshalText([]byte(value))
		}
		if err != nil {
			return nil, fmt.Errorf("commit %s: %w", hash, err)
		}
	}
	return c, nil
}
