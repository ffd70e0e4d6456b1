package forge

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"spiral/events/fault"
)

const testToken = "the-secret-token"

// fakeResponse is one scripted response or transport failure.
type fakeResponse struct {
	status     int
	header     []string
	body       string
	err        error
	shouldHang bool
}

// fakeTransport replaces the network under synctest's clock. It repeats its last response.
type fakeTransport struct {
	responses     []fakeResponse
	requestBodies []string
}

func (s *fakeTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	scriptedResponse := s.responses[min(len(s.requestBodies), len(s.responses)-1)]
	body, _ := readRequestBody(request)
	s.requestBodies = append(s.requestBodies, string(body))
	if scriptedResponse.shouldHang {
		<-request.Context().Done()
		return nil, request.Context().Err()
	}
	if scriptedResponse.err != nil {
		return nil, scriptedResponse.err
	}
	response := &http.Response{StatusCode: scriptedResponse.status, Header: http.Header{}, Body: io.NopCloser(strings.NewReader(scriptedResponse.body))}
	for _, line := range scriptedResponse.header {
		name, value, _ := strings.Cut(line, ": ")
		response.Header.Set(name, value)
	}
	return response, nil
}

func (s *fakeTransport) newRequestFunc(t *testing.T) func(ctx context.Context, method string) error {
	driver := &Driver{
		TokenVariables: []string{"GH_ENTERPRISE_TOKEN"}, Permissions: "write access to pull requests",
		WriteQuotas: []Quota{{80, time.Minute}, {500, time.Hour}},
	}
	client, err := NewClient(Address{driver, "https://forge.example/api/v3", "studio/film"}, testToken+"\n")
	if err != nil {
		t.Fatal(err)
	}
	client.Transport.(*transport).next = s
	return func(ctx context.Context, method string) error {
		request, _ := http.NewRequestWithContext(ctx, method, "https://forge.example/api/v3/a", strings.NewReader("text"))
		response, err := client.Do(request)
		if err == nil {
			err = response.Body.Close()
		}
		return UnwrapError(err)
	}
}

func TestClientRetriesAndReportsErrors(t *testing.T) {
	const get, post = http.MethodGet, http.MethodPost
	serverTime := time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	dateHeader, resetTime := "Date: "+serverTime.Format(http.TimeFormat), serverTime.Add(30*time.Second)
	resetHeader := "RateLimit-Reset: " + strconv.FormatInt(resetTime.Unix(), 10)
	newResponse := func(status int, header ...string) fakeResponse { return fakeResponse{status: status, header: header} }
	okResponse := newResponse(200)
	for name, c := range map[string]struct {
		method         string
		responses      []fakeResponse
		requestCount   int
		elapsedSeconds int
		expected       string
	}{
		"retry after":             {post, []fakeResponse{newResponse(429, "Retry-After: 7"), okResponse}, 2, 7, ""},
		"retry after a date":      {get, []fakeResponse{newResponse(429, dateHeader, "Retry-After: "+resetTime.Format(http.TimeFormat)), okResponse}, 2, 30, ""},
		"GitHub's reset":          {get, []fakeResponse{newResponse(403, dateHeader, "X-RateLimit-Remaining: 0", "X-"+resetHeader), okResponse}, 2, 30, ""},
		"GitLab's reset":          {get, []fakeResponse{newResponse(429, dateHeader, "RateLimit-Remaining: 0", resetHeader), okResponse}, 2, 30, ""},
		"secondary limit":         {post, []fakeResponse{{status: 403, body: "a secondary rate limit"}, okResponse}, 2, 60, ""},
		"long limit":              {get, []fakeResponse{newResponse(429, "Retry-After: 1800")}, 1, 0, "rate limit exceeded. Try again in 30 min"},
		"endless limit":           {get, []fakeResponse{newResponse(429, "Retry-After: 0")}, 5, 11, "rate limit exceeded"},
		"read after an outage":    {get, []fakeResponse{newResponse(502), {err: io.ErrUnexpectedEOF}, okResponse}, 3, 1, ""},
		"read that hangs":         {get, []fakeResponse{{shouldHang: true}}, 3, 181, "is unavailable"},
		"write in an outage":      {post, []fakeResponse{newResponse(502), okResponse}, 1, 0, "may have been applied"},
		"write that hangs":        {post, []fakeResponse{{shouldHang: true}, okResponse}, 1, 60, "may have been applied"},
		"write never sent":        {post, []fakeResponse{{err: &net.OpError{Op: "dial", Err: io.EOF}}}, 1, 0, "is unavailable"},
		"redirect on the host":    {post, []fakeResponse{newResponse(307, "Location: /api/v3/b"), okResponse}, 2, 0, ""},
		"redirect off the host":   {get, []fakeResponse{newResponse(302, "Location: https://sub.forge.example/"+testToken), okResponse}, 1, 0, "sub.forge.example/[token]"},
		"redirect to a port":      {get, []fakeResponse{newResponse(302, "Location: https://forge.example:8443/"), okResponse}, 1, 0, "does not follow"},
		"redirect out of TLS":     {get, []fakeResponse{newResponse(302, "Location: http://forge.example/"), okResponse}, 1, 0, "does not follow"},
		"redirect losing a write": {post, []fakeResponse{newResponse(301, "Location: /api/v3/b"), okResponse}, 1, 0, "does not follow"},
		"echoed token":            {get, []fakeResponse{{status: 401, body: `{"message":"no \u001b[2J` + testToken + `"}`}}, 1, 0, "no  [2J[token]"},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				s, start := &fakeTransport{responses: c.responses}, time.Now()
				err := s.newRequestFunc(t)(t.Context(), c.method)
				hint := fault.FindRemedy(err).Hint
				if text := fmt.Sprint(err, ". ", hint); (err == nil) != (c.expected == "") || !strings.Contains(text, c.expected) || strings.Contains(text, testToken) {
					t.Errorf("got %q, expected %q", text, c.expected)
				}
				if len(s.requestBodies) != c.requestCount || time.Since(start) != time.Duration(c.elapsedSeconds)*time.Second {
					t.Errorf("%d requests in %v, expected %d in %d s", len(s.requestBodies), time.Since(start), c.requestCount, c.elapsedSeconds)
				}
				if lastBody := s.requestBodies[len(s.requestBodies)-1]; lastBody != "text" {
					t.Errorf("the last request's body is %q", lastBody)
				}
			})
		})
	}
}

func TestWriteQuotasAreEnforced(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		sendRequest, start := (&fakeTransport{responses: []fakeResponse{{status: 201}}}).newRequestFunc(t), time.Now()
		for n := range 500 {
			if err := sendRequest(t.Context(), http.MethodPost); err != nil || time.Since(start) != time.Duration(n/80)*time.Minute {
				t.Fatalf("write %d: %v after %v", n, err, time.Since(start))
			}
		}
		if writeErr, readErr := sendRequest(t.Context(), http.MethodPost), sendRequest(t.Context(), http.MethodGet); !errors.Is(writeErr, ErrRateLimited) || readErr != nil {
			t.Errorf("after the hourly quota, a write returned %v and a read returned %v", writeErr, readErr)
		}
	})
}

func TestExhaustedRateLimitDelaysNextRequestUntilCanceled(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := &fakeTransport{responses: []fakeResponse{{status: 200, header: []string{"X-RateLimit-Remaining: 0", fmt.Sprint("X-RateLimit-Reset: ", time.Now().Unix()+90)}}}}
		ctx, cancel := context.WithCancel(t.Context())
		time.AfterFunc(time.Minute, cancel)
		sendRequest := s.newRequestFunc(t)
		if firstErr, secondErr := sendRequest(ctx, http.MethodGet), sendRequest(ctx, http.MethodGet); firstErr != nil || !errors.Is(secondErr, context.Canceled) || len(s.requestBodies) != 1 {
			t.Errorf("got %v, then %v, in %d requests", firstErr, secondErr, len(s.requestBodies))
		}
	})
}

func TestUnboundedPaginationFails(t *testing.T) {
	if items, err := CollectItems(func(int) ([]int, int, error) { return []int{1}, 2, nil }); err == nil || items != nil {
		t.Errorf("got %d items and %v", len(items), err)
	}
}
