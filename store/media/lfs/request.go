package lfs

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"spiral/events"
	"spiral/store/retry"
)

// maxAttempts is the maximum number of attempts of a request that fails with a connection error or a transient status.
const maxAttempts = 4

// request is an HTTP request that can be sent more than once.
type request struct {
	method string
	link
	// openBody is nil for a request without a body. readResponse is nil if the response body is not needed.
	openBody     func() (io.ReadCloser, error)
	size         int64
	readResponse func(io.Reader) error
}

func newPost(target link, body []byte, readResponse func(io.Reader) error) request {
	openReader := func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(body)), nil }
	return request{method: http.MethodPost, link: target, openBody: openReader, size: int64(len(body)), readResponse: readResponse}
}

type statusError struct {
	status int
	body   string
}

func (e *statusError) Error() string {
	return fmt.Sprintf("the LFS server returned status %d: %s", e.status, e.body)
}

// Is reports whether target is ErrRefused and e.status is not a transient status.
func (e *statusError) Is(target error) bool {
	return target == ErrRefused && !slices.Contains([]int{
		http.StatusRequestTimeout, http.StatusTooManyRequests, http.StatusInternalServerError,
		http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout,
	}, e.status)
}

func hasStatus(err error, statuses ...int) bool {
	statusErr, ok := errors.AsType[*statusError](err)
	return ok && slices.Contains(statuses, statusErr.status)
}

// sendRequest sends a request until it succeeds, is refused, or has failed maxAttempts times.
func (s *session) sendRequest(ctx context.Context, r request) error {
	return retry.Do(ctx, retry.Policy{MaxAttempts: maxAttempts, InitialDelay: 500 * time.Millisecond, Multiplier: 1.5, Jitter: 0.5}, func() error {
		err := s.sendOnce(ctx, r)
		if errors.Is(err, ErrRefused) {
			return err
		}
		return retry.MarkTransient(err)
	})
}

// sendOnce sends r without retries. It adds the session's credentials only if r is for the session's own server.
func (s *session) sendOnce(ctx context.Context, r request) error {
	httpRequest, err := http.NewRequestWithContext(ctx, r.method, r.Href, nil)
	if err != nil {
		return err
	}
	if r.openBody != nil {
		if httpRequest.Body, err = r.openBody(); err != nil {
			return err
		}
		httpRequest.GetBody, httpRequest.ContentLength = r.openBody, r.size
	}
	switch r.method {
	case http.MethodPost:
		httpRequest.Header = http.Header{"Accept": {mediaType}, "Content-Type": {mediaType}}
	case http.MethodPut:
		httpRequest.Header.Set("Content-Type", "application/octet-stream")
	}
	headers := []map[string]string{r.Header}
	if strings.HasPrefix(s.Href, httpRequest.URL.Scheme+"://"+httpRequest.URL.Host+"/") {
		headers = []map[string]string{s.Header, r.Header}
	}
	for _, header := range headers {
		for name, value := range header {
			httpRequest.Header.Set(name, value)
		}
	}
	response, err := http.DefaultClient.Do(httpRequest)
	if cause, ok := errors.AsType[*url.Error](err); ok {
		return cause.Err // omit the URL, which may contain a token
	}
	defer response.Body.Close() //nolint:errcheck // it was only read
	if response.StatusCode >= http.StatusMultipleChoices {
		body, _ := io.ReadAll(io.LimitReader(response.Body, 1024)) // the body is optional detail for the error
		return &statusError{response.StatusCode, events.TruncateLine(string(body), 200)}
	}
	if r.readResponse == nil {
		return nil
	}
	return r.readResponse(response.Body)
}
