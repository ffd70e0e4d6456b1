package forge

import (
	"context"
	"fmt"
	"net/url"
	"strings"

	"spiral/events"
)

// WebRoutes holds the paths of a forge's web pages below a repository's URL. In File and Image, %s is a branch and a path.
type WebRoutes struct {
	File string
	// Image serves a file's content. It must accept the browser's session, so that it works in a private repository.
	Image string
	// Commit is the page of the commit %s.
	Commit       string
	PullRequests string
}

// Links builds the URLs of a repository's web pages. Each method of the zero value returns "".
type Links struct {
	repositoryURL string
	routes        WebRoutes
	// FindCommit returns the commit of an event, or zero. It must be set before ToEvent is called.
	FindCommit func(events.ID) events.Hash
}

// NewLinks returns the links of the repository at a, or the zero value if its driver has no WebRoutes.
func (a Address) NewLinks() Links {
	root, ok := parseAPI(a.API)
	if !ok || a.Driver.WebRoutes == (WebRoutes{}) {
		return Links{}
	}
	// An API without the driver's path is on the subdomain "api" of the web server.
	if mountPath, hasAPIPath := strings.CutSuffix(root.Path, a.Driver.APIPath); hasAPIPath {
		root.Path = mountPath
	} else {
		root.Host = strings.TrimPrefix(root.Host, "api.")
	}
	return Links{repositoryURL: root.String() + "/" + EscapePath(a.Repository), routes: a.Driver.WebRoutes}
}

// WebLocator is implemented by a Forge whose API may be reached at another address than its web pages.
type WebLocator interface {
	// FetchWebURL returns the URL of the repository's front page.
	FetchWebURL(ctx context.Context) (string, error)
}

// Locate returns l with the repository's URL that client reports, if client is a WebLocator.
func (l Links) Locate(ctx context.Context, client Forge) (Links, error) {
	locator, isLocator := client.(WebLocator)
	if !isLocator || l.IsZero() {
		return l, nil
	}
	webURL, err := locator.FetchWebURL(ctx)
	if root, ok := parseAPI(webURL); ok {
		l.repositoryURL = root.Scheme + "://" + root.Host + EscapePath(root.Path)
	}
	return l, err
}

// IsZero reports whether l builds no URLs.
func (l Links) IsZero() bool { return l.repositoryURL == "" }

// ToFile returns the page of a file or directory on branch.
func (l Links) ToFile(branch, path string) string {
	return l.buildURL(fmt.Sprintf(l.routes.File, EscapePath(branch+"/"+strings.TrimSuffix(path, "/"))))
}

// ToImage returns the content of a file on branch.
func (l Links) ToImage(branch, path string) string {
	return l.buildURL(fmt.Sprintf(l.routes.Image, EscapePath(branch+"/"+path)))
}

// ToEvent returns the page of the commit of the event id, or "" if the log lacks the event.
func (l Links) ToEvent(id events.ID) string {
	if l.IsZero() || l.FindCommit(id).IsZero() {
		return ""
	}
	return l.buildURL(fmt.Sprintf(l.routes.Commit, l.FindCommit(id)))
}

// ToPullRequests returns the list of open pull requests.
func (l Links) ToPullRequests() string { return l.buildURL(l.routes.PullRequests) }

func (l Links) buildURL(route string) string {
	if l.IsZero() {
		return ""
	}
	return l.repositoryURL + "/" + route
}

// EscapePath percent-encodes every character of path that has a meaning in a URL, in Markdown or in HTML, except slashes.
func EscapePath(path string) string {
	return strings.NewReplacer("%2F", "/", "+", "%20").Replace(url.QueryEscape(path))
}
