package forge

import (
	"errors"
	"net/url"
	"regexp"
	"strconv"

	"spiral/events/fault"
	"spiral/events/lazy"
)

// Issue is an issue on a forge. Its Title and Body are untrusted. Author is an account name.
type Issue struct {
	Number                   int64
	URL, Title, Body, Author string
}

// issuePathPattern matches an issue's URL path, including GitLab's /-/ separator and its work_items form.
var issuePathPattern = lazy.Regexp(`^((?:/[^/]+){2,}?)(?:/-/work_items|(?:/-)?/issues)/([1-9][0-9]*)/?$`)

// pullPathPattern matches a pull request's URL path, including that of its tabs.
var pullPathPattern = lazy.Regexp(`^((?:/[^/]+){2,}?)(?:/-/merge_requests|/pulls?)/([1-9][0-9]*)(?:/(?:files|changes|diffs|commits)?)?$`)

// ParseIssue splits an issue's URL into its number and its repository's URL, which [Drivers.Locate] accepts.
func ParseIssue(address string) (repositoryURL string, number int64, ok bool) {
	return parseNumberedURL(issuePathPattern(), address)
}

// ParsePull is ParseIssue for the URL of a pull request.
func ParsePull(address string) (repositoryURL string, number int64, ok bool) {
	return parseNumberedURL(pullPathPattern(), address)
}

func parseNumberedURL(pathPattern *regexp.Regexp, address string) (repositoryURL string, number int64, ok bool) {
	parsedURL, err := url.Parse(address)
	if err != nil || parsedURL.Hostname() == "" || parsedURL.Scheme != "https" && parsedURL.Scheme != "http" {
		return "", 0, false
	}
	match := pathPattern.FindStringSubmatch(parsedURL.Path)
	if match == nil {
		return "", 0, false
	}
	if number, err = strconv.ParseInt(match[2], 10, 64); err != nil {
		return "", 0, false
	}
	return (&url.URL{Scheme: parsedURL.Scheme, Host: parsedURL.Host, Path: match[1]}).String(), number, true
}

// NewIssueError returns the error for an issue request that failed with err or, if err is nil, returned a pull request.
func NewIssueError(number int64, err error) error {
	switch {
	case err == nil:
		return fault.New(fault.Usage, "issue %d was %w: the number belongs to a pull request", number, ErrNotFound).WithHint("Specify an issue.")
	case errors.Is(err, ErrNotFound):
		return fault.New(fault.Failed, "issue %d was %w", number, ErrNotFound).WithHint("Check the issue's URL, and that the forge's token can read the repository's issues.")
	}
	return UnwrapError(err)
}
