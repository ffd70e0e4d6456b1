package events

import (
	"fmt"
	"strings"
)

// ForeignMerge makes commits that are not events ancestors of the log, so that the remote can be fast-forwarded. It applies none
// of their changes: each commit is pending until a ForeignDecision lists it.
type ForeignMerge struct {
	// Commits lists the merged first-parent chain, oldest first. The last is the second parent of the event's commit.
	Commits []Hash `json:"commits"`
}

func (*ForeignMerge) Type() Type { return ForeignMerged }
func (p *ForeignMerge) formatHeadline(string) string {
	return "merge " + FormatCount(len(p.Commits), "foreign commit")
}
func (*ForeignMerge) FormatDescription() string { return "" }

// ForeignDecision records the forge's evidence of who made a sequence of commits, and which of their changes were not applied.
// The applied changes are the events that precede it.
type ForeignDecision struct {
	// Commits is a first-parent chain, oldest first.
	Commits []Hash `json:"commits"`
	Branch  string `json:"branch,omitempty"`
	// Pusher is the forge account that pushed or merged Commits, or empty if the forge has no record or was not asked.
	Pusher string `json:"pusher,omitempty"`
	// PullNumber and PullAuthor identify the merged pull request, if any, and the account that opened it.
	PullNumber int64  `json:"pull,omitempty"`
	PullAuthor string `json:"pull_author,omitempty"`
	// Person is the person on the roster whose edit the commits are. If it is empty, no change was applied.
	Person    string     `json:"person,omitempty"`
	HeldFiles []HeldFile `json:"held,omitempty"`
	// AwaitsOwner is true if a held file is configuration, which an owner must accept or reject.
	AwaitsOwner bool `json:"awaits_owner,omitempty"`
}

// HeldFile is a file whose change in a foreign commit was not applied.
type HeldFile struct {
	Path   string `json:"path"`
	Reason string `json:"reason"`
}

// Tip returns the newest commit, or zero.
func (p *ForeignDecision) Tip() Hash {
	if len(p.Commits) == 0 {
		return Hash{}
	}
	return p.Commits[len(p.Commits)-1]
}

// DescribeSource names the pull request or the newest commit.
func (p *ForeignDecision) DescribeSource() string {
	if p.PullNumber != 0 {
		return fmt.Sprintf("pull request %d", p.PullNumber)
	}
	return "commit " + p.Tip().Short()
}

func (*ForeignDecision) Type() Type { return ForeignDecided }
func (p *ForeignDecision) formatHeadline(string) string {
	switch {
	case p.Person == "":
		return "decline " + p.DescribeSource()
	case len(p.HeldFiles) > 0:
		return fmt.Sprintf("hold %s of %s's %s", FormatCount(len(p.HeldFiles), "file"), p.Person, p.DescribeSource())
	}
	return fmt.Sprintf("take in %s's %s", p.Person, p.DescribeSource())
}

func (p *ForeignDecision) FormatDescription() string {
	var sentences []string
	switch {
	case p.Branch == "":
	case p.Pusher == "":
		sentences = append(sentences, fmt.Sprintf("The forge has no record of who pushed commit %s to %s.", p.Tip().Short(), p.Branch))
	case p.PullNumber != 0:
		sentences = append(sentences, fmt.Sprintf("The account %s opened it, and %s merged it into %s as commit %s.", p.PullAuthor, p.Pusher, p.Branch, p.Tip().Short()))
	default:
		sentences = append(sentences, fmt.Sprintf("The account %s pushed it to %s.", p.Pusher, p.Branch))
	}
	if p.Person == "" && p.Pusher != "" {
		sentences = append(sentences, p.Pusher+" is not on the roster.")
	}
	for _, file := range p.HeldFiles {
		sentences = append(sentences, file.Path+": "+file.Reason)
	}
	return strings.Join(sentences, " ")
}

// IsSkillFile reports whether path is a Markdown file of a department: its skill, rubric or a reference.
func IsSkillFile(path string) bool {
	return strings.HasPrefix(path, DepartmentsDir+"/") && strings.HasSuffix(path, ".md")
}
