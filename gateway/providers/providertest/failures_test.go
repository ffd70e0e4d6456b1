package providertest_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"spiral/events"
	"spiral/events/bundle"
	"spiral/gateway/calls"
	"spiral/gateway/providers/prices"
	"spiral/gateway/providers/provider"
	"spiral/gateway/providers/providertest"
)

func TestErrorStatuses(t *testing.T) {
	runForEachProvider(t, func(t *testing.T, p testProvider) {
		for failure, kind := range map[providertest.Failure]provider.ErrorKind{
			providertest.BadKey: provider.BadKey, providertest.NoQuota: provider.NoQuota, providertest.RateLimit: provider.Busy,
			providertest.Overloaded: provider.Busy, providertest.NoModel: provider.NoModel, providertest.TooLong: provider.TooLong,
			providertest.Invalid: provider.Invalid,
		} {
			_, err := p.sendToScriptedServer(t, providertest.Script{Fail: failure, RetryAfter: 1500 * time.Millisecond})
			expectEqual(t, expectError(t, err, kind, true).RetryAfter, 1500*time.Millisecond)
		}
		_, err := p.sendToScriptedServer(t, providertest.Script{Status: http.StatusBadGateway, Message: `a "proxy" broke`})
		expectEqual(t, expectError(t, err, provider.Busy, true).Message, `a "proxy" broke`)
	})
}

func TestBrokenStreams(t *testing.T) {
	runForEachProvider(t, func(t *testing.T, p testProvider) {
		for _, failure := range []providertest.Failure{providertest.MidStream, providertest.Dropped, providertest.EndsEarly} {
			reply, err := p.sendToScriptedServer(t, providertest.Script{Text: answer, Fail: failure, Message: "Sorry."})
			expectEqual(t, expectError(t, err, provider.Busy, false).Message == "Sorry.", failure == providertest.MidStream)
			progress := reply.Progress
			expectEqual(t, reply, provider.Reply{Text: answer, Progress: progress})
			if progress.Unsent || progress.NoOutput || progress.OutputBytes < int64(len(answer)) {
				t.Errorf("%s: the progress %+v leaves out the output that arrived", failure, progress)
			}
			if p.protocol == providertest.Anthropic || p.protocol == providertest.Gemini {
				expectEqual(t, progress.Usage.Input, int64(10))
			}
		}
		_, err := p.sendToScriptedServer(t, providertest.Script{Unstreamed: true, Fail: providertest.MidStream, Message: "Sorry."})
		expectEqual(t, expectError(t, err, provider.Busy, false).Message, "Sorry.")
	})
}

func TestABrokenStreamCostsItsUsageAndABound(t *testing.T) {
	request := &bundle.Request{MaxOutput: 12_000, Parts: []bundle.Part{{Kind: bundle.Instructions, Text: "Be a botanist."}, {Kind: bundle.Input, Text: "A banana."}}}
	runForEachProvider(t, func(t *testing.T, p testProvider) {
		for _, failure := range []providertest.Failure{providertest.MidStream, providertest.Dropped, providertest.EndsEarly} {
			client, _ := p.startScriptedServer(t, providertest.Script{Text: answer, Fail: failure, Usage: &provider.Usage{Input: 777, Output: 3}})
			model := &calls.TextModel{Provider: client, Name: p.model, Price: prices.Price{Rates: prices.Rates{Output: events.Dollar}}, Redact: strings.Clone}
			_, charge, err := model.Call(t.Context(), request)
			expectError(t, err, provider.Busy, false)
			if charge.Basis != events.Estimated || charge.In == 0 || charge.USD == 0 || charge.Out < int64(len(answer)) || charge.Out > request.MaxOutput/2 {
				t.Errorf("%s: the call is charged %v (%s)", failure, charge.Cost, charge.Basis)
			}
			// Check the input count only for these protocols, because the others report no usage before the stream ends.
			if p.protocol == providertest.Anthropic || p.protocol == providertest.Gemini {
				expectEqual(t, charge.In, 777)
			}
		}
	})
}

func TestStall(t *testing.T) {
	runForEachProvider(t, func(t *testing.T, p testProvider) {
		t.Parallel()
		model, _ := p.startScriptedServer(t, providertest.Script{Text: answer, Fail: providertest.Stalls})
		_, err := model.SendPrompt(provider.WithIdleTimeout(t.Context(), 200*time.Millisecond), p.newPrompt())
		if err == nil || err.Error() != "busy: idle timeout: the server stopped sending" {
			t.Errorf("got %v", err)
		}
	})
}

func TestCancel(t *testing.T) {
	runForEachProvider(t, func(t *testing.T, p testProvider) {
		model, _ := p.startScriptedServer(t, providertest.Script{Text: answer, Fail: providertest.Stalls})
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		prompt := p.newPrompt()
		prompt.OnText = func(string) { cancel() }
		if reply, err := model.SendPrompt(ctx, prompt); !errors.Is(err, context.Canceled) || reply.Text == "" {
			t.Errorf("got %q, %v", reply.Text, err)
		}
	})
}

func TestRetryAfterDate(t *testing.T) {
	endpoint := startFixedServer(t, http.StatusTooManyRequests, http.Header{"Retry-After": {"Sat, 02 Jan 2027 10:01:30 GMT"}, "Date": {"Sat, 02 Jan 2027 10:00:00 GMT"}}, "")
	_, err := testProviders[0].newClient(endpoint).SendPrompt(t.Context(), testProviders[0].newPrompt())
	expectEqual(t, expectError(t, err, provider.Busy, true).RetryAfter, 90*time.Second)
}

func TestWrongAddresses(t *testing.T) {
	runForEachProvider(t, func(t *testing.T, p testProvider) {
		send := func(endpoint provider.Endpoint) error {
			_, err := p.newClient(endpoint).SendPrompt(t.Context(), p.newPrompt())
			return err
		}
		closedServer := httptest.NewServer(nil)
		closedServer.Close()
		expectError(t, send(provider.Endpoint{BaseURL: closedServer.URL}), provider.Busy, true)
		expectError(t, send(provider.Endpoint{BaseURL: strings.Replace(closedServer.URL, "http", "ftp", 1)}), provider.Invalid, true)
		for _, page := range []string{"\n<html>Sign in</html>", "\uFEFF<!DOCTYPE html>", "Please sign in: press a button", `{"captive":true}`} {
			expectError(t, send(startFixedServer(t, http.StatusOK, nil, page)), provider.WrongServer, true)
		}
		expectError(t, send(startFixedServer(t, http.StatusNetworkAuthenticationRequired, nil, "<html>Sign in</html>")), provider.WrongServer, true)

		untrustedServer := httptest.NewUnstartedServer(nil)
		untrustedServer.Config.ErrorLog = log.New(io.Discard, "", 0)
		untrustedServer.StartTLS()
		defer untrustedServer.Close()
		expectError(t, send(provider.Endpoint{BaseURL: untrustedServer.URL}), provider.WrongServer, true)
	})
}

func TestRedirectIsNotFollowed(t *testing.T) {
	otherServer := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("the redirect was followed") }))
	defer otherServer.Close()
	runForEachProvider(t, func(t *testing.T, p testProvider) {
		_, err := p.newClient(startFixedServer(t, http.StatusTemporaryRedirect, http.Header{"Location": {otherServer.URL}}, "")).SendPrompt(t.Context(), p.newPrompt())
		expectError(t, err, provider.WrongServer, true)
	})
}

func TestEnvironmentIsIgnored(t *testing.T) {
	otherServer := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("a base URL was read from the environment") }))
	defer otherServer.Close()
	for value, names := range map[string]string{
		"planted": "ANTHROPIC_API_KEY ANTHROPIC_AUTH_TOKEN ANTHROPIC_PROFILE OPENAI_API_KEY OPENAI_ADMIN_KEY OPENAI_ORG_ID " +
			"OPENAI_PROJECT_ID GEMINI_API_KEY GOOGLE_CLOUD_PROJECT GOOGLE_CLOUD_LOCATION GOOGLE_GENAI_API_VERSION",
		"X-Extra: planted": "ANTHROPIC_CUSTOM_HEADERS OPENAI_CUSTOM_HEADERS",
		"true":             "GOOGLE_GENAI_USE_VERTEXAI GOOGLE_GENAI_USE_ENTERPRISE",
		otherServer.URL:    "ANTHROPIC_BASE_URL OPENAI_BASE_URL GOOGLE_GEMINI_BASE_URL GOOGLE_VERTEX_BASE_URL OLLAMA_HOST",
	} {
		for name := range strings.FieldsSeq(names) {
			t.Setenv(name, value)
		}
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		sentRequest := fmt.Sprint(r.URL, r.Header)
		if strings.Contains(sentRequest, "planted") || strings.Contains(sentRequest, "Api-Key") || strings.Contains(sentRequest, "Authorization") {
			t.Errorf("a call without a key sent %s", sentRequest)
		}
		w.WriteHeader(http.StatusUnauthorized)
	}))
	defer server.Close()
	runForEachProvider(t, func(t *testing.T, p testProvider) {
		_, err := p.newClient(provider.Endpoint{BaseURL: server.URL}).SendPrompt(t.Context(), p.newPrompt())
		expectError(t, err, provider.BadKey, true)
		_, err = p.sendToScriptedServer(t, providertest.Script{})
		must(t, err)
	})
}

func TestCancelBeforeConnectingSendsNothing(t *testing.T) {
	runForEachProvider(t, func(t *testing.T, p testProvider) {
		model, _ := p.startScriptedServer(t, providertest.Script{Text: answer})
		ctx, cancel := context.WithCancel(t.Context())
		cancel()
		if reply, err := model.SendPrompt(ctx, p.newPrompt()); !errors.Is(err, context.Canceled) || !reply.Progress.Unsent {
			t.Errorf("got %+v, %v", reply, err)
		}
	})
}
