package mediagen

import (
	"bufio"
	"bytes"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"spiral/events"
	"spiral/gateway/calls"
	"spiral/gateway/providers/provider"
	"spiral/store/media"
	"spiral/store/retry"
)

const (
	requestTimeout = 10 * time.Minute
	// maxJSONBytes limits a JSON response, and allows for the largest base64 image. maxResultBytes limits a downloaded file.
	maxJSONBytes, maxResultBytes = 64 << 20, 4 << 30
	// maxInlineBytes limits an asset that is embedded in a request.
	maxInlineBytes = 20 << 20
	// sniffBytes is the number of leading bytes that http.DetectContentType reads.
	sniffBytes = 512
)

// statusError is an HTTP error status.
type statusError struct {
	status     int
	body       string
	retryAfter time.Duration
}

func newStatusError(response *http.Response) *statusError {
	body, _ := io.ReadAll(io.LimitReader(response.Body, 16<<10)) // ignore a read error: the status code is sufficient
	delay, _ := retry.ParseRetryAfter(response.Header)
	return &statusError{response.StatusCode, string(body), delay}
}

func (r *statusError) Error() string {
	return fmt.Sprintf("status %d: %s", r.status, provider.TruncateMessage(r.body))
}

func newRejectedError(format string, args ...any) error {
	return &calls.RejectedError{Reason: fmt.Errorf(format, args...)}
}

func (s service) isServiceURL(address *url.URL) bool {
	return strings.HasPrefix(s.BaseURL+"/", address.Scheme+"://"+address.Host+"/")
}

// sendRequest makes one HTTP request. It sends the API key only to the service's host, even after a redirect to another host.
func (s service) sendRequest(ctx context.Context, method, address, contentType string, body []byte, readBody func(io.Reader) error) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, method, address, bytes.NewReader(body))
	if err != nil {
		return err
	}
	if contentType != "" {
		request.Header.Set("Content-Type", contentType)
	}
	if s.Key != "" && s.isServiceURL(request.URL) {
		request.Header.Set(s.keyHeader, s.keyPrefix+s.Key)
	}
	client := http.Client{CheckRedirect: func(redirectRequest *http.Request, via []*http.Request) error {
		if redirectRequest.Header.Del(s.keyHeader); method != http.MethodGet || len(via) > 5 {
			return http.ErrUseLastResponse
		}
		if s.isServiceURL(redirectRequest.URL) {
			redirectRequest.Header.Set(s.keyHeader, s.keyPrefix+s.Key)
		}
		return nil
	}}
	response, err := client.Do(request)
	if urlErr, ok := errors.AsType[*url.Error](err); ok {
		return urlErr.Err // omit the URL from the error, because a result's URL may contain a token
	}
	defer response.Body.Close() //nolint:errcheck // it was only read
	if response.StatusCode >= http.StatusMultipleChoices {
		return newStatusError(response)
	}
	result := bufio.NewReader(response.Body)
	bodyPrefix, _ := result.Peek(sniffBytes) // ignore the error, which readBody also receives
	if strings.HasPrefix(http.DetectContentType(bodyPrefix), "text/html") || strings.HasPrefix(response.Header.Get("Content-Type"), "text/html") {
		return provider.NewNotAPIError("a web page")
	}
	return readBody(result)
}

// submitRequest sends a billable request. Once started it ignores cancellation, which would leave the outcome unknown.
func (s service) submitRequest(ctx context.Context, path, contentType string, body []byte, readBody func(io.Reader) error) error {
	if err := ctx.Err(); err != nil {
		return &provider.Error{Kind: provider.Busy, Message: err.Error(), Unbilled: true}
	}
	var isConnected atomic.Bool
	ctx = httptrace.WithClientTrace(context.WithoutCancel(ctx), &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { isConnected.Store(true) }})
	err := s.sendRequest(ctx, http.MethodPost, s.BaseURL+path, contentType, body, readBody)
	statusErr, hasStatus := errors.AsType[*statusError](err)
	switch {
	case err != nil && !isConnected.Load():
		return &provider.Error{Kind: provider.Busy, Message: err.Error(), Unbilled: true}
	case hasStatus && (statusErr.status < http.StatusBadRequest || statusErr.status == http.StatusNetworkAuthenticationRequired):
		return provider.NewNotAPIError(statusErr.Error())
	// Return any other server or proxy error without marking it as unbilled, because the job may have run.
	case !hasStatus || statusErr.status >= http.StatusInternalServerError && statusErr.status != http.StatusServiceUnavailable:
		return err
	}
	return classifyUnbilledError(statusErr)
}

// classifyUnbilledError converts a refusal that started no job. A refusal of the recipe itself is a *calls.RejectedError.
func classifyUnbilledError(statusErr *statusError) error {
	failure := provider.ClassifyError(statusErr.status, statusErr.body, provider.Invalid)
	failure.Unbilled, failure.RetryAfter, failure.Message = true, statusErr.retryAfter, statusErr.Error()
	if strings.Contains(statusErr.body, "quota_exceeded") || strings.Contains(statusErr.body, "Exhausted balance") {
		failure.Kind = provider.NoQuota
	}
	if failure.Kind == provider.Invalid || failure.Kind == provider.TooLong {
		return &calls.RejectedError{Reason: failure}
	}
	return failure
}

func submitJSON[Request any](ctx context.Context, s service, path string, request Request, readBody func(io.Reader) error) error {
	body, err := json.Marshal(request)
	if err != nil {
		return newUnsentError(err)
	}
	return s.submitRequest(ctx, path, "application/json", body, readBody)
}

// newUnsentError rejects a recipe that failed before any request was sent.
func newUnsentError(err error) error {
	return &calls.RejectedError{Reason: &provider.Error{Kind: provider.Invalid, Message: err.Error(), Unbilled: true}}
}

func (s service) fetchURL(ctx context.Context, address string, readBody func(io.Reader) error) error {
	err := s.sendRequest(ctx, http.MethodGet, address, "", nil, readBody)
	if statusErr, ok := errors.AsType[*statusError](err); ok && (statusErr.status == http.StatusNotFound || statusErr.status == http.StatusGone) {
		return calls.ErrJobNotFound
	}
	return err
}

func decodeInto[Reply any](reply *Reply) func(io.Reader) error {
	return func(body io.Reader) error { return json.NewDecoder(io.LimitReader(body, maxJSONBytes)).Decode(reply) }
}

func copyTo(out io.Writer) func(io.Reader) error {
	return func(body io.Reader) error {
		size, err := io.Copy(out, io.LimitReader(body, maxResultBytes))
		if size == maxResultBytes {
			return newRejectedError("the result is too large")
		}
		return err
	}
}

func writeBase64(out io.Writer, text string) error {
	data, err := base64.StdEncoding.DecodeString(text)
	if err != nil {
		return newRejectedError("the result is not base 64: %w", err)
	}
	_, err = out.Write(data)
	return err
}

func loadAsset(assets media.Store, asset events.Asset) ([]byte, error) {
	if asset.Size > maxInlineBytes {
		return nil, newUnsentError(fmt.Errorf("asset %s exceeds the limit of %d MB for an inline asset", asset.SHA256, maxInlineBytes>>20))
	}
	var data bytes.Buffer
	if err := assets.CopyAsset(&data, asset); err != nil {
		return nil, newUnsentError(err)
	}
	return data.Bytes(), nil
}

func checkJobID(jobID string, err error) (string, error) {
	if err == nil && (jobID == "" || len(jobID) > 1000) {
		return "", errors.New("the service's response has no valid job ID")
	}
	return jobID, err
}

// escapePath escapes a path that came from a project's file or a service.
func escapePath(path string) string {
	parts := strings.Split(path, "/")
	for i, part := range parts {
		if parts[i] = url.PathEscape(part); part == ".." {
			parts[i] = "_"
		}
	}
	return strings.Join(parts, "/")
}
