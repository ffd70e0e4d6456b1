package events

import (
	"fmt"
	"strings"
)

// Adoption describes the commits that people added to an item's branch.
type Adoption struct {
	// People lists the roster names of those who pushed the commits, according to the forge or to the commits' signatures.
	People []string `json:"people,omitempty"`
	// UntrustedCommit is the oldest commit of the branch that no person on the roster is known to have pushed or accepted, or zero.
	UntrustedCommit Hash `json:"untrusted,omitzero"`
	// UntrustedAccount is the forge account that pushed UntrustedCommit. It is empty if that account is unknown.
	UntrustedAccount string `json:"account,omitempty"`
	// LaterUntrusted lists the other such commits, oldest first.
	LaterUntrusted []PushedCommit `json:"later_untrusted,omitempty"`
}

// PushedCommit is a commit, and the forge account that pushed it if that is known.
type PushedCommit struct {
	Commit  Hash   `json:"commit"`
	Account string `json:"account,omitempty"`
}

// ListUntrusted returns the untrusted commits, oldest first.
func (a *Adoption) ListUntrusted() []PushedCommit {
	if a.UntrustedCommit.IsZero() {
		return nil
	}
	return append([]PushedCommit{{a.UntrustedCommit, a.UntrustedAccount}}, a.LaterUntrusted...)
}

// AddUntrusted adds commit as the newest untrusted commit.
func (a *Adoption) AddUntrusted(commit PushedCommit) {
	if a.UntrustedCommit.IsZero() {
		a.UntrustedCommit, a.UntrustedAccount = commit.Commit, commit.Account
	} else {
		a.LaterUntrusted = append(a.LaterUntrusted, commit)
	}
}

// FormatPushers returns the people and the untrusted account, for use after "by".
func (a *Adoption) FormatPushers() string {
	names := append([]string{}, a.People...)
	switch {
	case a.UntrustedAccount != "":
		names = append(names, "the account "+a.UntrustedAccount)
	case len(names) == 0 || !a.UntrustedCommit.IsZero():
		names = append(names, "an unknown account")
	}
	return strings.Join(names, " and ")
}

func (p *CodeChange) formatAdoptionHeadline(target string) string {
	headline := fmt.Sprintf("adopt %s by %s for %s", p.BranchTip.Short(), p.Adoption.FormatPushers(), trimItemPrefix(target))
	if p.Routing == nil {
		return headline + ": only the base changes"
	}
	return fmt.Sprintf("%s: %s", headline, p.Routing)
}

// PullRef identifies a person's pull request, which an item verifies and reviews but never changes.
type PullRef struct {
	Number int64 `json:"number"`
	// Ref is the forge's ref for the head of the pull request, and Head is its commit when the item was opened.
	Ref  string `json:"ref"`
	Head Hash   `json:"head"`
	// Author is the forge account that opened the pull request.
	Author string `json:"author"`
}
