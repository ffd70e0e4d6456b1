package providertest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"math"
	"net/http"
	"net/http/httptest"
	"strings"
	"time"

	"spiral/gateway/providers/provider"
)

// protocolHandler implements one provider protocol. Bodies and events are JSON text.
type protocolHandler interface {
	// describeRoute returns the base URL's path and the pattern of the one request that is served.
	describeRoute() (basePath, pattern string)
	readKey(request *http.Request) string
	parseRequest(request *http.Request) (Request, error)
	// findError returns the real server's status, error name and message for a failure.
	findError(failure Failure) apiError
	formatErrorBody(apiErr apiError, script Script) string
	formatBody(script Script) string
	// formatStream returns the events that contain the answer, and the events that terminate the stream.
	formatStream(script Script) (contentEvents, finalEvents []string)
	frameEvent(event string) (contentType, framedEvent string)
}

type apiError struct {
	status        int
	name, message string
}

// Owner is the part of [testing.TB] that a server uses, so that a benchmark program can also start one.
type Owner interface {
	Helper()
	Cleanup(func())
	Logf(format string, args ...any)
	Fatalf(format string, args ...any)
}

type server struct {
	protocolHandler
	t            Owner
	apiKey       string
	selectScript func(Request) Script
	// cache is nil without WithCache.
	cache *promptCache
	// batches is nil without WithBatches.
	batches *Batches
}

// StartServer runs a server until the test ends, and returns its base URL. The server requires exactly key, or no key if key is
// empty. It calls selectScript concurrently.
func StartServer(t Owner, protocol Protocol, key string, selectScript func(Request) Script, options ...Option) (baseURL string) {
	t.Helper()
	handler, ok := map[Protocol]protocolHandler{
		Anthropic: anthropic{}, Gemini: gemini{}, OpenAI: openai{isOfficial: true}, Compatible: openai{}, Ollama: ollama{},
	}[protocol]
	if !ok {
		t.Fatalf("unknown protocol %q", protocol)
	}
	basePath, pattern := handler.describeRoute()
	mux := http.NewServeMux()
	s := server{protocolHandler: handler, t: t, apiKey: key, selectScript: selectScript}
	for _, option := range options {
		option(&s)
	}
	if mux.Handle(pattern, s); s.batches != nil {
		s.addBatchRoutes(mux)
	}
	httpServer := httptest.NewServer(mux)
	t.Cleanup(func() {
		httpServer.CloseClientConnections()
		httpServer.Close()
	})
	return httpServer.URL + basePath
}

func (s server) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	if s.readKey(request) != s.apiKey {
		s.writeError(w, Script{Fail: BadKey})
		return
	}
	parsedRequest, err := s.parseRequest(request)
	if err == nil {
		err = parsedRequest.validateRequest()
	}
	if err != nil {
		s.writeError(w, Script{Fail: Invalid, Message: err.Error()})
		return
	}
	parsedRequest.User = strings.TrimSuffix(parsedRequest.User, provider.SchemaPreamble+string(parsedRequest.Schema))
	switch script := s.runScript(parsedRequest); {
	case s.isHTTPError(script):
		s.writeError(w, script)
	case script.Unstreamed && script.Fail == MidStream:
		s.writeChunk(w, "application/json", s.formatOverloadError(script))
	case script.Unstreamed:
		s.writeChunk(w, "application/json", s.formatBody(script))
	default:
		s.writeStream(w, request, script)
	}
}

func (s server) isHTTPError(script Script) bool {
	return script.Status != 0 || s.findError(script.Fail).status != 0
}

// runScript selects the response to request, and simulates the cache.
func (s server) runScript(request Request) Script {
	commitWrites, lookback := func() {}, 0
	if _, isAnthropic := s.protocolHandler.(anthropic); isAnthropic {
		lookback = anthropicLookback
	}
	if s.cache != nil {
		request.Usage, commitWrites = s.cache.lookUp(&request, lookback)
	}
	request.details = requestDetails{}
	script := s.selectScript(request).withDefaults(request)
	if !s.isHTTPError(script) {
		commitWrites()
	}
	return script
}

func (s server) writeError(w http.ResponseWriter, script Script) {
	apiErr := s.findError(script.Fail)
	apiErr.status = cmp.Or(script.Status, apiErr.status)
	apiErr.message = cmp.Or(script.Message, apiErr.message, http.StatusText(apiErr.status))
	// Omit the Retry-After headers for Gemini, which reports the delay only in the body.
	if _, isGemini := s.protocolHandler.(gemini); script.RetryAfter > 0 && !isGemini {
		w.Header().Set("Retry-After", fmt.Sprint(math.Ceil(script.RetryAfter.Seconds())))
		w.Header().Set("Retry-After-Ms", fmt.Sprint(script.RetryAfter.Milliseconds()))
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(apiErr.status)
	s.writeChunk(w, "application/json", s.formatErrorBody(apiErr, script))
}

func (s server) formatOverloadError(script Script) string {
	apiErr := s.findError(Overloaded)
	apiErr.message = cmp.Or(script.Message, apiErr.message)
	return s.formatErrorBody(apiErr, script)
}

func (s server) writeStream(w http.ResponseWriter, request *http.Request, script Script) {
	events, finalEvents := s.formatStream(script)
	switch script.Fail {
	case "":
		events = append(events, finalEvents...)
	case MidStream:
		events = append(events, s.formatOverloadError(script))
	}
	for i, event := range events {
		if i == len(events)-len(finalEvents) {
			time.Sleep(script.StreamDuration)
		}
		contentType, framedEvent := s.frameEvent(event)
		s.writeChunk(w, contentType, framedEvent)
	}
	switch script.Fail {
	case Dropped:
		panic(http.ErrAbortHandler)
	case Stalls:
		<-request.Context().Done()
	}
}

func (s server) writeChunk(w http.ResponseWriter, contentType, text string) {
	w.Header().Set("Content-Type", contentType)
	_, err := io.WriteString(w, text)
	if err := cmp.Or(err, http.NewResponseController(w).Flush()); err != nil {
		s.t.Logf("the client disconnected: %v", err)
	}
}

// quoteJSON writes a string as JSON.
func quoteJSON(text string) string {
	data, err := json.Marshal(text)
	if err != nil {
		panic(err)
	}
	return string(data)
}

func readBearerToken(request *http.Request) string {
	return strings.TrimPrefix(request.Header.Get("Authorization"), "Bearer ")
}
