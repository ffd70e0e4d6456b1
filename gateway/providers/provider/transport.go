package provider

import (
	"bufio"
	"bytes"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptrace"
	"slices"
	"strings"

	"spiral/store/retry"
)

const (
	// maxStreamBytes limits a response body. It is large because a stream uses a few hundred bytes per token.
	maxStreamBytes    = 128 << 20
	maxErrorBodyBytes = 64 << 10
)

var errStreamTooLarge = fmt.Errorf("the response exceeds the stream size limit of %d MiB", maxStreamBytes>>20)

// NewHTTPClient returns the client for every SDK. It works only inside RunExchange. It follows no redirect, so a key is sent to
// only one address.
func NewHTTPClient() *http.Client { return &http.Client{Transport: transport{}} }

// transport checks responses before an SDK sees them, so that all providers return the same errors.
type transport struct{}

func (transport) RoundTrip(request *http.Request) (*http.Response, error) {
	call, ok := request.Context().Value(callKey{}).(*Call)
	if !ok {
		return nil, errors.New("a request was made outside provider.RunExchange")
	}
	ctx := httptrace.WithClientTrace(request.Context(), &httptrace.ClientTrace{
		GetConn: func(string) { call.hasDialed.Store(true) },
		GotConn: func(httptrace.GotConnInfo) { call.hasConnected.Store(true) },
	})
	response, err := http.DefaultTransport.RoundTrip(request.WithContext(ctx))
	if err != nil {
		return nil, err
	}
	call.resetIdleTimer()
	call.status = response.StatusCode
	body := bufio.NewReader(&monitoredBody{call: call, source: response.Body})
	if call.responseErr = call.checkResponse(response, body); call.responseErr != nil {
		return nil, errors.Join(call.responseErr, response.Body.Close())
	}
	response.Body = struct {
		io.Reader
		io.Closer
	}{body, response.Body}
	return response, nil
}

// checkResponse returns the error in a response, if any, and stores a plain JSON body in c.JSONBody.
func (c *Call) checkResponse(response *http.Response, body *bufio.Reader) *Error {
	if response.StatusCode >= http.StatusMultipleChoices {
		return parseErrorResponse(response, c.readAll(io.LimitReader(body, maxErrorBodyBytes)))
	}
	switch firstByte, contentType := peekFirstByte(body), response.Header.Get("Content-Type"); {
	case firstByte == '<':
		return NewNotAPIError("a web page")
	case firstByte == 0, c.passesJSON, strings.Contains(contentType, "ndjson"):
		return nil
	case firstByte != '{' && firstByte != '[':
		if strings.Contains(contentType, "event-stream") || startsEventStream(body) {
			return nil
		}
		return NewNotAPIError("text that is neither JSON nor an event stream")
	}
	c.JSONBody = c.readAll(body)
	if parsedBody := parseErrorBody(c.JSONBody); parsedBody.Error != nil {
		return ParseError(c.JSONBody)
	}
	return nil
}

// NewNotAPIError returns an unbilled WrongServer error, for a response that did not come from the provider's API.
func NewNotAPIError(responseDescription string) *Error {
	return &Error{Kind: WrongServer, Message: TruncateMessage("the server answered with " + responseDescription), Unbilled: true}
}

// startsEventStream recognizes server-sent events that lack their content type.
func startsEventStream(body *bufio.Reader) bool {
	bodyPrefix, _ := body.Peek(len("event:")) // ignore the error: a short body yields a shorter prefix
	field, _, found := strings.Cut(string(bodyPrefix), ":")
	return found && slices.Contains([]string{"", "data", "event", "id", "retry"}, field)
}

func parseErrorResponse(response *http.Response, body []byte) *Error {
	if response.StatusCode < http.StatusBadRequest {
		return NewNotAPIError("a redirect to " + response.Header.Get("Location") + ", which is not followed")
	}
	if response.StatusCode == http.StatusNetworkAuthenticationRequired {
		return NewNotAPIError("the network's login page")
	}
	if len(bytes.TrimSpace(body)) == 0 {
		body = []byte(response.Status)
	}
	failure := parseErrorWithStatus(response.StatusCode, body)
	delay, _ := retry.ParseRetryAfter(response.Header)
	failure.RetryAfter, failure.Unbilled = max(failure.RetryAfter, delay), true
	return failure
}

func (c *Call) readAll(body io.Reader) json.RawMessage {
	data, err := io.ReadAll(body)
	if err != nil {
		c.readErr = err
	}
	return data
}

// peekFirstByte discards leading white space, which some servers send as a keep-alive, and returns the next byte or zero.
func peekFirstByte(body *bufio.Reader) byte {
	for {
		peekedBytes, err := body.Peek(1)
		if err != nil {
			return 0
		}
		if len(bytes.TrimSpace(peekedBytes)) > 0 {
			return peekedBytes[0]
		}
		if _, err := body.Discard(1); err != nil {
			return 0
		}
	}
}

// monitoredBody resets the idle timer and limits a body's size. It saves a read error for RunExchange and returns io.EOF
// instead, because Google's SDK would print the error on the terminal.
type monitoredBody struct {
	call      *Call
	source    io.Reader
	bytesRead int
}

func (b *monitoredBody) Read(buffer []byte) (int, error) {
	n, err := b.source.Read(buffer)
	b.call.resetIdleTimer()
	if b.bytesRead += n; b.bytesRead > maxStreamBytes {
		n, err = 0, errStreamTooLarge
	}
	if err != nil && !errors.Is(err, io.EOF) {
		b.call.readErr, err = err, io.EOF
	}
	return n, err
}

// isTLSError reports whether err is a TLS failure, which a retry cannot fix.
func isTLSError(err error) bool {
	_, isCertificateError := errors.AsType[*tls.CertificateVerificationError](err)
	_, isPlaintext := errors.AsType[tls.RecordHeaderError](err)
	return isCertificateError || isPlaintext || errors.Is(err, http.ErrSchemeMismatch)
}
