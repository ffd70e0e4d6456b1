package board

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"

	"spiral/events"
)

const (
	// heartbeatInterval is the maximum interval between messages. A client treats a much longer interval as a lost connection.
	heartbeatInterval = 5 * time.Second
	// maxDisplayedOutputBytes is the number of trailing bytes of a call's output that the feed displays.
	maxDisplayedOutputBytes = 420
)

// streamMessage is the only server-sent message type. Each message contains the full state, so a client can miss messages.
type streamMessage struct {
	SnapshotID string               `json:"stamp"`
	Outputs    map[events.ID]string `json:"outputs"`
	ResumeKey  string               `json:"key"`
}

// writeTo sends the message as one server-sent event.
func (m streamMessage) writeTo(w http.ResponseWriter) error {
	w.Header().Set("Content-Type", "text/event-stream")
	data, _ := json.Marshal(m) // marshaling this type cannot fail
	if _, err := fmt.Fprintf(w, "retry: 500\ndata: %s\n\n", data); err != nil {
		return err
	}
	return http.NewResponseController(w).Flush()
}

func (b *Board) serveEvents(w http.ResponseWriter, request *http.Request) {
	r, err := b.openSession(parseAddress("", request.URL.Query()).Timeline)
	if err == nil {
		_, _, err = r.refreshSnapshot(request.Context())
	}
	if err != nil {
		http.Error(w, err.Error(), http.StatusNotFound)
		return
	}
	r.addSubscribers(+1)
	defer r.addSubscribers(-1)
	for {
		currentSnapshot, outputs, changeSignal := r.latestSnapshot()
		message := streamMessage{SnapshotID: currentSnapshot.id, Outputs: map[events.ID]string{}, ResumeKey: b.resumeKey}
		for call, text := range outputs {
			message.Outputs[call] = truncateToTail(extractJSONStrings(text))
		}
		if message.writeTo(w) != nil {
			return
		}
		select {
		case <-request.Context().Done():
			return
		case <-changeSignal:
		case <-time.After(heartbeatInterval):
		}
	}
}

// extractJSONStrings returns the string values of a JSON object, which may be truncated at any byte. Other output is returned
// unchanged.
func extractJSONStrings(output string) string {
	rest := strings.TrimLeft(strings.TrimPrefix(strings.TrimSpace(output), "```json"), " \r\n")
	if !strings.HasPrefix(rest, "{") {
		return output
	}
	var values strings.Builder
	for {
		start := strings.IndexByte(rest, '"')
		if start < 0 {
			return values.String()
		}
		end := start + 1
		for ; end < len(rest) && rest[end] != '"'; end++ {
			if rest[end] == '\\' {
				end++
			}
		}
		text := rest[start+1 : min(end, len(rest))]
		if rest = rest[min(end+1, len(rest)):]; strings.HasPrefix(strings.TrimSpace(rest), ":") {
			continue
		}
		if unquoted, err := strconv.Unquote(`"` + text + `"`); err == nil {
			text = unquoted
		}
		if text != "" {
			values.WriteString(text + "\n")
		}
	}
}

func truncateToTail(text string) string {
	if text = strings.TrimSpace(text); len(text) <= maxDisplayedOutputBytes {
		return text
	}
	return "…" + strings.ToValidUTF8(text[len(text)-maxDisplayedOutputBytes:], "")
}
