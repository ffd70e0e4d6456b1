package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"spiral/gateway/providers/provider"
	"spiral/gateway/providers/providertest"
)

// relayFile, in the home directory, holds the URL from which the fake programs fetch their answers.
const relayFile = "relay"

func TestFilmThroughEachProgram(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"claude", "codex:gpt-5.4", "command:plain-model --quiet"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			model := loadRecordedFilmWithRead(t)
			film := model.newProject(name, "ANTHROPIC_API_KEY="+modelKey, "OPENAI_API_KEY="+modelKey)
			relay := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
				var modelRequest providertest.Request
				if err := json.NewDecoder(request.Body).Decode(&modelRequest); err != nil {
					t.Error(err)
				} else if err := json.NewEncoder(w).Encode(model.serveRequest(modelRequest)); err != nil {
					t.Error(err)
				}
			}))
			defer relay.Close()
			film.writeFile(filepath.Join(film.root, "home", relayFile), relay.URL)
			film.runIdeation()
			film.runToCompletion()
			film.assertContains(film.runSpiral("ledger"), "unpriced")
			if !strings.HasPrefix(name, "command:") {
				film.checkLedger(rates{})
			}
		})
	}
}

func TestProgramsThatCannotRun(t *testing.T) {
	t.Parallel()
	film := loadRecordedFilm(t).newProject("command:no-such-model")
	film.assertContains(film.runWithEnv(1, "run"), `cannot find the program "no-such-model"`)
	film.replaceInFile("spiral.toml", "no-such-model", "plain-model")
	film.runSpiral("commit")
	film.assertContains(film.runWithEnv(3, "run"), `run the command "plain-model"`, "spiral allow")
}

// newFakeProgram returns a main function that relays its prompt to the test and prints the answer with formatAnswer.
func newFakeProgram(parseRequest func(input string) (providertest.Request, error), formatAnswer func(providertest.Script) string) func() {
	return func() {
		input, inputErr := io.ReadAll(os.Stdin)
		modelRequest, readErr := parseRequest(string(input))
		script, err := fetchScript(modelRequest)
		if strings.Contains(strings.Join(os.Environ(), " "), modelKey) {
			err = errors.New("the program was given a key")
		}
		if err = errors.Join(inputErr, readErr, err); err != nil {
			log.Fatal(err)
		}
		fmt.Println(formatAnswer(script))
	}
}

func fetchScript(modelRequest providertest.Request) (script providertest.Script, err error) {
	url, urlErr := os.ReadFile(filepath.Join(os.Getenv("HOME"), relayFile))
	body, err := json.Marshal(modelRequest)
	if err = errors.Join(urlErr, err); err != nil {
		return script, err
	}
	response, err := http.Post(string(url), "application/json", bytes.NewReader(body)) //nolint:noctx // the request ends with the process
	if err != nil {
		return script, err
	}
	defer response.Body.Close() //nolint:errcheck // It was only read.
	return script, json.NewDecoder(response.Body).Decode(&script)
}

func findFlagValue(flag string) string { return os.Args[slices.Index(os.Args, flag)+1] }

var (
	fakeClaude = newFakeProgram(func(input string) (providertest.Request, error) {
		system, err := os.ReadFile(findFlagValue("--system-prompt-file"))
		return providertest.Request{System: string(system), User: input, Schema: json.RawMessage(findFlagValue("--json-schema"))}, err
	}, func(s providertest.Script) string {
		return fmt.Sprintf(`{"type":"result","subtype":"success","is_error":false,"structured_output":%s,`+
			`"usage":{"input_tokens":%d,"cache_read_input_tokens":%d,"output_tokens":%d}}`, s.Text, s.Usage.Input, s.Usage.CacheRead, s.Usage.Output)
	})
	fakeCodex = newFakeProgram(func(input string) (providertest.Request, error) {
		schema, err := os.ReadFile(findFlagValue("--output-schema"))
		return providertest.Request{User: input, Schema: schema}, err
	}, func(s providertest.Script) string {
		text, _ := json.Marshal(s.Text) // marshalling a string cannot fail
		return fmt.Sprintf(`{"type":"item.completed","item":{"type":"agent_message","text":%s}}`+"\n"+
			`{"type":"turn.completed","usage":{"input_tokens":%d,"cached_input_tokens":%d,"output_tokens":%d}}`,
			text, s.Usage.Input+s.Usage.CacheRead, s.Usage.CacheRead, s.Usage.Output)
	})
	fakePlainModel = newFakeProgram(func(input string) (providertest.Request, error) {
		message, schema, _ := strings.Cut(input, provider.SchemaPreamble)
		return providertest.Request{User: message, Schema: json.RawMessage(schema)}, nil
	}, func(s providertest.Script) string { return s.Text })
)
