package provider

import (
	"bytes"
	"cmp"
	"encoding/json"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"spiral/store/retry"
)

// kindPatterns classify errors whose status is ambiguous: Google rejects a key with 400, Anthropic reports exhausted credit with
// 400, and all providers use 429 for both a rate limit and a quota. The first match wins.
var kindPatterns = []struct {
	kind    ErrorKind
	phrases []string
}{
	{BadKey, []string{
		"api_key_invalid", "api key not valid", "api key expired", "invalid_api_key", "authentication_error",
		"authentication_failed", "not logged in", "run /login", "codex login", "sign in again",
	}},
	{NoQuota, []string{
		"insufficient_quota", "billing_error", "billing_not_active", "credit balance", "credits are depleted",
		"usage limit", "usage_limit", "spend limit", "spend_limit", "spending cap", "key limit exceeded", "hit your",
		"perday", "per day", "per-day", "limit: 0",
	}},
	{TooLong, []string{
		"context_length_exceeded", "context length", "context window", "context size", "context limit",
		"prompt is too long", "exceeds the maximum number of tokens", "request too large", "request_too_large",
	}},
	{NoModel, []string{"model_not_found", "not a valid model", "issue with the selected model"}},
	// OpenRouter returns 404 if no host of a model supports structured output, and 403 for input blocked by moderation.
	{Invalid, []string{"can handle the requested parameters", "flagged_input"}},
}

// statusPatterns infer an HTTP status from the message of an error that has no status.
var statusPatterns = []struct {
	status  int
	phrases []string
}{
	{http.StatusBadRequest, []string{"invalid_request"}},
	{http.StatusForbidden, []string{"permission_error"}},
	{http.StatusNotFound, []string{"not_found_error"}},
	{http.StatusServiceUnavailable, []string{
		"rate_limit", "rate limit", "overloaded", "server_error", "at capacity", "high demand", "disconnected",
		"connection", "unable to connect", "timed out",
	}},
}

// ClassifyError returns the Error for a provider's message and HTTP status, which is zero if unknown. The error's kind is
// fallbackKind if neither message nor status identifies a kind.
func ClassifyError(status int, message string, fallbackKind ErrorKind) *Error {
	return &Error{Kind: classifyMessage(status, strings.ToLower(message), fallbackKind), Message: TruncateMessage(message)}
}

func classifyMessage(status int, message string, fallbackKind ErrorKind) ErrorKind {
	contains := func(phrase string) bool { return strings.Contains(message, phrase) }
	for _, pattern := range kindPatterns {
		if slices.ContainsFunc(pattern.phrases, contains) {
			return pattern.kind
		}
	}
	for _, pattern := range statusPatterns {
		if status == 0 && slices.ContainsFunc(pattern.phrases, contains) {
			status = pattern.status
		}
	}
	if status < http.StatusBadRequest {
		return fallbackKind
	}
	return classifyStatus(status)
}

func classifyStatus(status int) ErrorKind {
	switch status {
	case http.StatusUnauthorized, http.StatusForbidden:
		return BadKey
	case http.StatusPaymentRequired:
		return NoQuota
	case http.StatusNotFound:
		return NoModel
	case http.StatusRequestEntityTooLarge:
		return TooLong
	case http.StatusRequestTimeout, http.StatusConflict, http.StatusTooManyRequests:
		return Busy
	}
	if status >= http.StatusInternalServerError && status != http.StatusNotImplemented {
		return Busy
	}
	return Invalid
}

const maxMessageBytes = 2000

// errorBody is an error response. Most servers nest the detail under "error", and some put it at the top level.
type errorBody struct {
	Error   *errorDetail
	Message string
}

type errorDetail struct {
	Message string
	// Code is an HTTP status for Google, OpenRouter and llama.cpp, and a string for OpenAI.
	Code json.RawMessage
	// Details holds Google's RetryInfo.
	Details []struct{ RetryDelay string }
	// Metadata holds the message of OpenRouter's upstream provider.
	Metadata struct{ Raw string }
}

// UnmarshalJSON decodes the fields that have the expected type, or Ollama's plain string error.
func (d *errorDetail) UnmarshalJSON(data []byte) error {
	type fields errorDetail
	if json.Unmarshal(data, (*fields)(d)) != nil && d.Message == "" {
		d.Message = strings.Trim(string(data), `"`)
		if text, err := strconv.Unquote(string(data)); err == nil {
			d.Message = text
		}
	}
	return nil
}

func parseErrorBody(body []byte) errorBody {
	// Strip the array in which Google wraps the error of a stream.
	body = bytes.TrimSuffix(bytes.TrimPrefix(bytes.TrimSpace(body), []byte("[")), []byte("]"))
	var parsedBody errorBody
	if json.Unmarshal(body, &parsedBody) != nil {
		return errorBody{Error: parsedBody.Error}
	}
	return parsedBody
}

// ParseError reads an error that arrived inside a successful response, and so may be billed.
func ParseError(body []byte) *Error { return parseErrorWithStatus(0, body) }

func parseErrorWithStatus(status int, body []byte) *Error {
	parsedBody := parseErrorBody(body)
	detail := cmp.Or(parsedBody.Error, &errorDetail{})
	if code, err := strconv.Atoi(string(detail.Code)); err == nil && status == 0 {
		status = code
	}
	message := cmp.Or(detail.Message, parsedBody.Message, string(body))
	if detail.Metadata.Raw != "" {
		message += ": " + detail.Metadata.Raw
	}
	failure := ClassifyError(status, string(body), Busy)
	failure.Message = TruncateMessage(message)
	for _, item := range detail.Details {
		delay, _ := retry.ParseDelay(strings.TrimSuffix(item.RetryDelay, "s"), time.Second)
		failure.RetryAfter = max(failure.RetryAfter, delay)
	}
	return failure
}

// TruncateMessage shortens a message at white space, because redaction would miss a partial secret.
func TruncateMessage(message string) string {
	message = strings.TrimSpace(message)
	if len(message) > maxMessageBytes {
		message = message[:strings.LastIndexAny(message[:maxMessageBytes], " \n")+1] + "…"
	}
	return strings.ToValidUTF8(message, "?")
}
