package forge

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strings"
	"unicode"

	"spiral/events/fault"
)

// Sentinel errors for use with errors.Is.
var (
	ErrRateLimited = errors.New("rate limit exceeded")
	ErrNotFound    = errors.New("not found")
	// ErrRejected is returned for a well-formed request that the forge rejected, such as a note outside the diff.
	ErrRejected = errors.New("rejected the request")
	// ErrUnknownOutcome is returned for a write without a definite response. Read the forge's state before retrying the write.
	ErrUnknownOutcome = errors.New("the write may have been applied")
)

const maxReasonLength = 300

// UnwrapError strips the wrappers that net/http and an SDK add to the client's errors. Any other SDK error is reported as an
// unparseable response.
func UnwrapError(err error) error {
	if faultErr, ok := errors.AsType[*fault.Error](err); ok {
		return faultErr
	}
	if err == nil || errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded) {
		return err
	}
	return fault.New(fault.Failed, "invalid response from the forge's API: %w", err).
		WithHint("Check the forge's kind and the root URL of its API.")
}

func (t *transport) newStatusError(status int, body []byte) error {
	host, repository, reason := t.root.Host, t.address.Repository, t.extractReason(status, body)
	variables := strings.Join(t.address.ListTokenVariables(), " or ")
	switch status {
	case http.StatusUnauthorized:
		return fault.New(fault.Failed, "%s rejected the token (%s)", host, reason).
			WithHint("Set %s to a token that has not expired.", variables)
	case http.StatusForbidden:
		return fault.New(fault.Failed, "%s denied the token permission for repository %s (%s)", host, repository, reason).
			WithHint("Grant the token in %s %s.", variables, t.address.Driver.Permissions)
	case http.StatusNotFound:
		return fault.New(fault.Failed, "repository %s on %s, or its branch or pull request, was %w (%s)", repository, host, ErrNotFound, reason).
			WithHint("Check the remote's URL, and that the token in %s can read the repository.", variables)
	}
	return fault.New(fault.Failed, "%s %w (%s)", host, ErrRejected, reason).
		WithHint("Check the pull request in %s, which may have changed, and try again.", repository)
}

func (t *transport) newUnavailableError(isWrite bool, response *http.Response, err error) error {
	var reason string
	if err != nil {
		reason = t.sanitizeText(err.Error())
	} else {
		reason = t.extractReason(response.StatusCode, nil)
	}
	if opErr, ok := errors.AsType[*net.OpError](err); isWrite && (!ok || opErr.Op != "dial") {
		return fault.New(fault.Failed, "request to %s failed (%s), and %w", t.root.Host, reason, ErrUnknownOutcome).
			WithHint("Try again when the forge is available.")
	}
	return fault.New(fault.Failed, "%s is unavailable (%s)", t.root.Host, reason).WithHint("Check the network, and try again when the forge is available.")
}

func (t *transport) newRedirectError(target *url.URL) error {
	return fault.New(fault.Failed, "%s redirects to %s, which Spiral does not follow", t.root.Host, t.sanitizeText(target.Scheme+"://"+target.Host+target.Path)).
		WithHint("If the repository has moved, set the remote's URL to its new address.")
}

// extractReason joins the status and the error fields of a response body. The field names and types differ between forges.
func (t *transport) extractReason(status int, body []byte) string {
	var payload struct{ Message, Error, Errors json.RawMessage }
	reason := fmt.Sprintf("HTTP %d", status)
	if json.Unmarshal(body, &payload) == nil {
		for _, part := range []json.RawMessage{payload.Message, payload.Error, payload.Errors} {
			message := string(part)
			_ = json.Unmarshal(part, &message) // A value that is not a string is shown as JSON.
			if message != "" && message != "null" {
				reason += ": " + message
			}
		}
	}
	return t.sanitizeText(reason)
}

// sanitizeText redacts the token, replaces unprintable characters and truncates the text, for a terminal or a log.
func (t *transport) sanitizeText(message string) string {
	runes := []rune(strings.ReplaceAll(message, t.token, "[token]"))
	return strings.Map(func(r rune) rune {
		if unicode.IsPrint(r) {
			return r
		}
		return ' '
	}, string(runes[:min(len(runes), maxReasonLength)]))
}
