package program

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"spiral/gateway/providers"
	"spiral/gateway/providers/provider"
)

const schema = `{"type":"object"}`

type providerConstructor func(path string, env []string) provider.Provider

func openCommand(path string, env []string) provider.Provider { return NewCommand([]string{path}, env) }

func openClaude(path string, env []string) provider.Provider { return NewClaude(path, env, "") }

func newPrompt(model string) *provider.Prompt {
	return &provider.Prompt{Model: model, System: "Be brief.", Parts: []provider.Part{{Text: "A. ", IsCacheBreakpoint: true}, {Text: "B."}}, Schema: json.RawMessage(schema)}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func expectErrorKind(t *testing.T, err error, kind provider.ErrorKind) {
	t.Helper()
	if failure, ok := errors.AsType[*provider.Error](err); !ok || failure.Kind != kind {
		t.Errorf("got %v, expected %s", err, kind)
	}
}

func TestAnswer(t *testing.T) {
	t.Setenv("ANTHROPIC_API_KEY", "planted")
	usage := &provider.Usage{Input: 3, CacheRead: 20, Output: 7}
	for _, test := range []struct {
		role, model string
		newProvider providerConstructor
		expected    invocation
		usage       *provider.Usage
	}{
		{"claude", "--opus", openClaude, invocation{Model: "--opus", System: "Be brief.", Schema: schema, Input: "A. B.", Env: claudeVariables}, usage},
		{"claude", "", openClaude, invocation{System: "Be brief.", Schema: schema, Input: "A. B.", Env: claudeVariables}, usage},
		{"codex", "default", NewCodex, invocation{Schema: schema, Input: "Be brief.\n\nA. B."}, usage},
		{"command", "", openCommand, invocation{Input: "Be brief.\n\nA. B." + provider.SchemaPreamble + schema + "\n"}, nil},
	} {
		env := []string{"FAKE_PROGRAM=" + test.role}
		reply, err := test.newProvider(os.Args[0], env).SendPrompt(t.Context(), newPrompt(test.model))
		must(t, err)
		var actual invocation
		must(t, json.Unmarshal([]byte(reply.Text), &actual))
		test.expected.WorkDir, test.expected.Env = actual.WorkDir, slices.Concat(env, test.expected.Env)
		if !reflect.DeepEqual(actual, test.expected) || !reflect.DeepEqual(reply.Usage, test.usage) || reply.Stop != provider.Finished {
			t.Errorf("%s gave %+v with %+v", test.role, reply, reply.Usage)
		}
		if _, err := os.Stat(filepath.Dir(actual.WorkDir)); !errors.Is(err, os.ErrNotExist) {
			t.Errorf("%s was not removed: %v", actual.WorkDir, err)
		}
	}
}

func TestImagesReachEachProgram(t *testing.T) {
	prompt := &provider.Prompt{Parts: []provider.Part{{Text: "1\n", Image: []byte("one")}, {Text: "2\n", Image: []byte("two")}}}
	for role, newProvider := range map[string]providerConstructor{"claude": openClaude, "codex": NewCodex, "command": openCommand} {
		reply, err := newProvider(os.Args[0], []string{"FAKE_PROGRAM=" + role}).SendPrompt(t.Context(), prompt)
		must(t, err)
		var actual invocation
		must(t, json.Unmarshal([]byte(reply.Text), &actual))
		const claudeInput = `{"type":"user","message":{"role":"user","content":[` +
			`{"type":"text","text":"1\n"},{"type":"image","source":{"type":"base64","media_type":"image/jpeg","data":"b25l"}},` +
			`{"type":"text","text":"2\n"},{"type":"image","source":{"type":"base64","media_type":"image/jpeg","data":"dHdv"}}]}}` + "\n"
		if role == "claude" && actual.Input != claudeInput || role != "claude" && !slices.Equal(actual.Images, []string{"one", "two"}) {
			t.Errorf("%s received %q and the images %q", role, actual.Input, actual.Images)
		}
	}
}

func TestClaudeGetsItsSubscriptionToken(t *testing.T) {
	reply, err := NewClaude(os.Args[0], []string{"FAKE_PROGRAM=claude"}, "test-token").SendPrompt(t.Context(), newPrompt(""))
	must(t, err)
	if !strings.Contains(reply.Text, claudeTokenVariable+"=test-token") {
		t.Errorf("the program's environment lacks the token: %s", reply.Text)
	}
	if env := providers.FilterEnvironment([]string{claudeTokenVariable + "=test-token"}); len(env) > 0 {
		t.Errorf("other programs get %q", env)
	}
}

func TestFailures(t *testing.T) {
	formatClaudeError := func(message string) string {
		return `{"type":"result","subtype":"success","is_error":true,"result":"` + message + `"}`
	}
	formatCodexError := func(message string) string { return `{"type":"turn.failed","error":{"message":"` + message + `"}}` }
	for _, test := range []struct {
		newProvider    providerConstructor
		stdout, stderr string
		expected       provider.ErrorKind
	}{
		{openClaude, formatClaudeError("Not logged in · Please run /login"), "", provider.BadKey},
		{openClaude, `{"type":"assistant","error":"billing_error"}` + "\n" + formatClaudeError("No."), "", provider.NoQuota},
		{openClaude, formatClaudeError("You've hit your limit · resets 3pm"), "", provider.NoQuota},
		{openClaude, formatClaudeError("API Error: 500 Internal"), "", provider.Busy},
		{openClaude, formatClaudeError("Prompt is too long"), "", provider.TooLong},
		{openClaude, "", "error: unknown option '--json-schema'", provider.Invalid},
		{NewCodex, formatCodexError("unexpected status 401 Unauthorized"), "", provider.BadKey},
		{NewCodex, formatCodexError("You've hit your usage limit."), "", provider.NoQuota},
		{NewCodex, formatCodexError("stream disconnected before completion"), "", provider.Busy},
		{NewCodex, formatCodexError("Codex ran out of room in the model's context window."), "", provider.TooLong},
		{openCommand, "half an answer", "it broke", provider.Invalid},
		{openCommand, "", strings.Repeat("noise ", 9000) + "rate limit", provider.Busy},
	} {
		env := []string{"FAKE_PROGRAM=print", "FAKE_STDOUT=" + test.stdout, "FAKE_STDERR=" + test.stderr}
		_, err := test.newProvider(os.Args[0], env).SendPrompt(t.Context(), newPrompt(""))
		expectErrorKind(t, err, test.expected)
	}
}

func TestNoAnswer(t *testing.T) {
	_, err := NewClaude(os.Args[0], []string{"FAKE_PROGRAM=print", "FAKE_STDOUT=not JSON"}, "").SendPrompt(t.Context(), newPrompt(""))
	expectErrorKind(t, err, provider.Busy)
	for _, argv := range [][]string{nil, {filepath.Join(t.TempDir(), "absent")}} {
		_, err = NewCommand(argv, nil).SendPrompt(t.Context(), newPrompt(""))
		expectErrorKind(t, err, provider.NoModel)
	}
}

func TestEndlessOutputIsTruncated(t *testing.T) {
	reply, err := openCommand(os.Args[0], []string{"FAKE_PROGRAM=endless"}).SendPrompt(t.Context(), newPrompt(""))
	if err != nil || reply.Stop != provider.Truncated {
		t.Errorf("got %s, %v", reply.Stop, err)
	}
}

func TestTimeout(t *testing.T) {
	sleepingProgram := openCommand(os.Args[0], []string{"FAKE_PROGRAM=sleeps"}).(program)
	sleepingProgram.timeout /= 10_000
	_, err := sleepingProgram.SendPrompt(t.Context(), newPrompt(""))
	expectErrorKind(t, err, provider.Busy)
}

func TestEnvironmentContainsNoSecret(t *testing.T) {
	actual := providers.FilterEnvironment([]string{"HOME=/h", "OPENAI_API_KEY=k", "https_proxy=p", "CODEX_API_KEY=k", "ANTHROPIC_AUTH_TOKEN=k", "GIT_DIR=g"})
	if !slices.Equal(actual, []string{"HOME=/h", "https_proxy=p"}) {
		t.Errorf("got %q", actual)
	}
}
