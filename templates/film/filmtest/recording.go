// Package filmtest replays a recorded, model-written run of the film council, and of a later note.
package filmtest

import (
	_ "embed"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"spiral/events"
	"spiral/events/bundle"
	"spiral/gateway/providers/provider"
	"spiral/gateway/providers/providertest"
)

//go:embed the-mitten.txtar
var recordedRun []byte

// answerKey identifies the answers to one task in the first run, or in the run after the note.
type answerKey struct {
	taskName    string
	isAfterNote bool
}

// Recording selects an answer by task name and request count, so that it depends neither on the wording of prompts nor on how
// tasks are batched.
type Recording struct {
	// Brief is the input of the first run. Note is the note on the whole film that caused the second run.
	Brief, Note  string
	t            testing.TB
	answersByKey map[answerKey][]bundle.Answer

	mu sync.Mutex
	// messagesByKey lists the distinct user messages of each task. A repeated message receives the same answer.
	messagesByKey       map[answerKey][]string
	hasServedNote       bool
	cachedSystemPrompts map[string]bool
	latestTextByPath    map[string]string
}

// LoadRecording returns a recording that has served no request.
func LoadRecording(t testing.TB) *Recording {
	archive := txtar.Parse(recordedRun)
	r := &Recording{
		Brief: string(archive.Files[0].Data), t: t, answersByKey: map[answerKey][]bundle.Answer{},
		messagesByKey: map[answerKey][]string{}, cachedSystemPrompts: map[string]bool{}, latestTextByPath: map[string]string{},
	}
	var latestAnswer *bundle.Answer
	for _, section := range archive.Files[1:] {
		switch {
		case section.Name == "note.txt":
			r.Note = strings.TrimSpace(string(section.Data))
		case strings.Contains(section.Name, " "):
			key := answerKey{section.Name, r.Note != ""}
			answers := append(r.answersByKey[key], bundle.Answer{})
			r.answersByKey[key], latestAnswer = answers, &answers[len(answers)-1]
			if err := json.Unmarshal(section.Data, latestAnswer); err != nil {
				t.Fatalf("%s: %v", section.Name, err)
			}
		default:
			latestAnswer.Files = append(latestAnswer.Files, events.File{Path: section.Name, Text: string(section.Data)})
		}
	}
	return r
}

// AddReadTurn makes the first run's first answer to taskName a request to read path. The task must be the first of its batch.
func (r *Recording) AddReadTurn(taskName, path string) {
	key := answerKey{taskName: taskName}
	r.answersByKey[key] = slices.Insert(r.answersByKey[key], 0, bundle.Answer{Reads: []bundle.ToolUse{{Tool: bundle.ReadFile, Path: path}}})
}

// AddAsk adds ask to the first run's first answer to taskName.
func (r *Recording) AddAsk(taskName string, ask bundle.Ask) {
	answer := &r.answersByKey[answerKey{taskName: taskName}][0]
	answer.Asks = append(answer.Asks, ask)
}

// ServeRequest returns the recorded answer to each task of request. It bills one token per four bytes, and a repeated system prompt
// as a cache read.
func (r *Recording) ServeRequest(request providertest.Request) providertest.Script {
	r.mu.Lock()
	defer r.mu.Unlock()
	isAfterNote, isComplete := r.Note != "" && strings.Contains(request.User, r.Note), true
	r.hasServedNote = r.hasServedNote || isAfterNote
	var toolCalls []provider.ToolCall
	text := providertest.AnswerTasks(request.User, func(task providertest.Task) string {
		answer, isRecorded := r.serveTask(answerKey{FormatTaskName(task), isAfterNote}, task.Message)
		isComplete = isComplete && isRecorded
		for _, read := range answer.Reads {
			toolCalls = append(toolCalls, provider.ToolCall{Name: string(read.Tool), Arguments: `{"path":"` + read.Path + `"}`})
		}
		entry, _ := json.Marshal(answer) // Marshaling an Answer cannot fail.
		return string(entry)
	})
	if !isComplete {
		return providertest.Script{Fail: providertest.NoModel}
	}
	script := providertest.Script{Text: text}
	if len(toolCalls) > 0 && len(request.Tools) > 0 {
		script = providertest.Script{ToolCalls: toolCalls}
	}
	script.Usage = &provider.Usage{Input: int64(len(request.System)+len(request.User)+len(request.Schema)) / 4, Output: int64(len(script.Text))/4 + 1}
	if r.cachedSystemPrompts[request.System] {
		script.Usage.CacheRead = int64(len(request.System)) / 4
		script.Usage.Input -= script.Usage.CacheRead
	}
	r.cachedSystemPrompts[request.System] = true
	return script
}

// serveTask returns the answer to message. If there is none, it fails the test. The caller must hold r.mu.
func (r *Recording) serveTask(key answerKey, message string) (answer bundle.Answer, isRecorded bool) {
	if !slices.Contains(r.messagesByKey[key], message) {
		r.messagesByKey[key] = append(r.messagesByKey[key], message)
	}
	answerIndex := slices.Index(r.messagesByKey[key], message)
	if answerIndex >= len(r.answersByKey[key]) {
		r.t.Errorf("the recording has no answer %d for %+v. The message ends with:\n%s", answerIndex+1, key, message[max(len(message)-2000, 0):])
		return answer, false
	}
	answer = r.answersByKey[key][answerIndex]
	for _, file := range answer.Files {
		r.latestTextByPath[file.Path] = file.Text
	}
	return answer, true
}

// ListMessages returns the distinct user messages that the first run sent for a task name, oldest first.
func (r *Recording) ListMessages(taskName string) []string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.messagesByKey[answerKey{taskName: taskName}])
}

// CheckComplete fails the test unless every answer was served, and each file in projectDirectory has every line and table cell
// of its last recorded text. Code may add others. The answers to the note are required once any request has contained the note.
func (r *Recording) CheckComplete(projectDirectory string) {
	r.t.Helper()
	r.mu.Lock()
	defer r.mu.Unlock()
	for key, answers := range r.answersByKey {
		if requestCount := len(r.messagesByKey[key]); requestCount < len(answers) && (r.hasServedNote || !key.isAfterNote) {
			r.t.Errorf("%+v was requested %d times, and the recording has %d answers", key, requestCount, len(answers))
		}
	}
	for path, recordedText := range r.latestTextByPath {
		data, err := os.ReadFile(filepath.Join(projectDirectory, path))
		if err != nil {
			r.t.Error(err)
			continue
		}
		for _, fragment := range strings.FieldsFunc(recordedText, func(c rune) bool { return c == '\n' || c == '|' }) {
			if !strings.Contains(string(data), fragment) {
				r.t.Errorf("%s lacks the recorded text %q", path, fragment)
			}
		}
	}
}
