package main

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"sync/atomic"
	"time"

	"spiral/events"
	"spiral/events/bundle"
)

// taskPattern matches the role and the target in a JSON-encoded prompt.
var taskPattern = regexp.MustCompile(`task department=\\"[^\\]*\\" role=\\"([^\\]*)\\" name=\\"[^\\]*\\" subject=\\"[^\\]*\\" target=\\"([^\\]*)\\"`)

// httpModel serves the answers of instantModel to other processes, as chat completions.
type httpModel struct {
	text                          *textSource
	latencyNanoseconds, callCount atomic.Int64
}

func (m *httpModel) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	timer := time.After(time.Duration(m.latencyNanoseconds.Load()))
	body, err := io.ReadAll(request.Body)
	match := taskPattern.FindSubmatch(body)
	if err != nil || match == nil {
		http.Error(w, "missing task element in the request", http.StatusBadRequest)
		return
	}
	m.callCount.Add(1)
	answer := (&instantModel{text: m.text}).buildAnswer(&bundle.Request{Role: events.Role(match[1]), Target: string(match[2])})
	answer.Summary = m.text.nextText(remarkBytes)
	answerJSON, _ := json.Marshal(answer) // an Answer is always encodable
	content, _ := json.Marshal(string(answerJSON))
	<-timer
	w.Header().Set("Content-Type", "text/event-stream")
	// Ignore a write error, because measureWakeRate detects a disconnected worker from callCount.
	_, _ = fmt.Fprintf(w, `data: {"choices":[{"index":0,"delta":{"content":%s},"finish_reason":"stop"}],"usage":{"prompt_tokens":%d,"completion_tokens":%d}}`+"\n\ndata: [DONE]\n\n",
		content, len(body)/bytesPerToken, len(answerJSON)/bytesPerToken)
}
