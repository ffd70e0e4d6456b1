package forge

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"spiral/events/fault"
	"spiral/store/retry"
)

const (
	requestTimeout   = time.Minute
	maxResponseBytes = 64 << 20
	maxRedirects     = 5
	maxReadAttempts  = 3
	// maxRateLimitAttempts limits the attempts of a request that is repeatedly rate-limited.
	maxRateLimitAttempts = 5
)

// Connect returns the forge at the address without sending a request.
func (a Address) Connect(token string) (Forge, error) {
	client, err := NewClient(a, token)
	if err != nil {
		return nil, err
	}
	return a.Driver.New(a, client)
}

// NewClient returns the HTTP client for a driver's SDK. The client, not the SDK, adds the token, waits for rate limits to expire
// and retries. It returns every failure as an error for [UnwrapError], never as a response.
func NewClient(address Address, token string) (*http.Client, error) {
	root, ok := parseAPI(address.API)
	if !ok || address.Driver == nil || len(splitPath(address.Repository)) < 2 {
		return nil, fault.New(fault.Usage, "incomplete forge address for repository %q", address.Repository).
			WithHint("Specify the forge's kind, the http or https root URL of its API, and a repository as OWNER/NAME.")
	}
	if token = strings.TrimSpace(token); token == "" {
		return nil, fault.New(fault.Failed, "missing token for %s", root.Host).WithHint("Set %s.", address.ListTokenVariables()[0])
	}
	t := &transport{address: address, root: root, token: token, next: http.DefaultTransport}
	t.limiter.quotas = address.Driver.WriteQuotas
	return &http.Client{Transport: t, CheckRedirect: t.checkRedirect}, nil
}

type transport struct {
	address Address
	root    *url.URL
	token   string
	next    http.RoundTripper
	limiter rateLimiter
}

// checkRedirect rejects a redirect that turns a write into a GET, which would appear to succeed.
func (t *transport) checkRedirect(request *http.Request, via []*http.Request) error {
	if request.Method != via[0].Method || len(via) > maxRedirects {
		return t.newRedirectError(request.URL)
	}
	return nil
}

func (t *transport) RoundTrip(request *http.Request) (*http.Response, error) {
	body, err := readRequestBody(request)
	if err != nil {
		return nil, err
	}
	if encode := t.address.Driver.EncodeBody; encode != nil {
		body = encode(body)
	}
	if request.URL.Scheme != t.root.Scheme || !strings.EqualFold(request.URL.Host, t.root.Host) {
		return nil, t.newRedirectError(request.URL)
	}
	ctx, isWrite := request.Context(), request.Method != http.MethodGet
	var response *http.Response
	rateLimitCount, failureCount := 0, 0
	err = retry.Do(ctx, retry.Policy{}, func() (err error) {
		if err := t.limiter.waitUntilAllowed(ctx, t.root.Host, isWrite); err != nil {
			return err
		}
		var responseBody []byte
		switch response, responseBody, err = t.sendOnce(request, body); { //nolint:bodyclose // sendOnce has closed the connection's body
		case ctx.Err() != nil && err != nil:
			return ctx.Err()
		case err == nil && response.StatusCode < http.StatusBadRequest:
			t.limiter.observeHeaders(response.Header)
			return nil
		case err == nil && isRateLimit(response, responseBody):
			// The forge did not process the request, so even a write can be retried.
			delay := max(parseRetryDelay(response.Header), backoffDelay(rateLimitCount))
			t.limiter.delayRequests(delay)
			if rateLimitCount++; rateLimitCount == maxRateLimitAttempts {
				return newRateLimitError(t.root.Host, delay)
			}
			return retry.MarkTransient(ErrRateLimited)
		case err == nil && response.StatusCode < http.StatusInternalServerError:
			return t.newStatusError(response.StatusCode, responseBody)
		}
		err = t.newUnavailableError(isWrite, response, err)
		if failureCount++; isWrite || failureCount == maxReadAttempts {
			return err
		}
		return retry.MarkTransientAfter(backoffDelay(failureCount-1), err)
	})
	if err != nil {
		return nil, err
	}
	return response, nil
}

// sendOnce makes one attempt, and reads the whole response body within requestTimeout.
func (t *transport) sendOnce(request *http.Request, body []byte) (*http.Response, []byte, error) {
	ctx, cancel := context.WithTimeout(request.Context(), requestTimeout)
	defer cancel()
	attemptRequest := request.Clone(ctx)
	if len(body) > 0 {
		attemptRequest.Body, attemptRequest.ContentLength = io.NopCloser(bytes.NewReader(body)), int64(len(body))
	}
	attemptRequest.Header.Del("Private-Token")
	attemptRequest.Header.Set("Authorization", "Bearer "+t.token)
	attemptRequest.Header.Set("User-Agent", "spiral")
	response, err := t.next.RoundTrip(attemptRequest)
	if err != nil {
		return nil, nil, err
	}
	responseBody, err := io.ReadAll(http.MaxBytesReader(nil, response.Body, maxResponseBytes))
	if err = errors.Join(err, response.Body.Close()); err != nil {
		return nil, nil, err
	}
	response.Body, response.Request = io.NopCloser(bytes.NewReader(responseBody)), request
	return response, responseBody, nil
}

func readRequestBody(request *http.Request) ([]byte, error) {
	if request.Body == nil {
		return nil, nil
	}
	body, err := io.ReadAll(request.Body)
	return body, errors.Join(err, request.Body.Close())
}
