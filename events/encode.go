package events

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
)

const (
	trailerPrefix     = "Spiral-"
	maxHeadlineLength = 100
	maxBodyLength     = 600
	// MaxMessageSize is the maximum size of a commit message in bytes. It bounds the time that readers spend on one event.
	MaxMessageSize = 4 << 20
)

// FormatHeadline returns a short description of the event, used as the commit subject.
func (e *Event) FormatHeadline() string {
	headline := e.Payload.formatHeadline(e.Target)
	if t := e.Type(); t == GateOpened || t == GateClosed {
		headline += " " + e.Gate
	}
	return strings.TrimSpace(headline)
}

// Encode writes the event as a commit message.
func (e *Event) Encode() ([]byte, error) {
	payload, err := json.Marshal(e.Payload)
	if err != nil {
		return nil, fmt.Errorf("encode %s: %w", e.Type(), err)
	}
	out := make([]byte, 0, 512+len(payload))
	out = append(out, neutralizeForgeSyntax(e.Actor.Name+": "+TruncateLine(e.FormatHeadline(), maxHeadlineLength))...)
	out = append(out, "\n\n"...)
	if description := neutralizeForgeSyntax(TruncateLine(e.Payload.FormatDescription(), maxBodyLength)); description != "" {
		// Prefix the description with "> ", so that git does not parse the line as a trailer or a patch divider.
		out = append(append(append(out, "> "...), description...), "\n\n"...)
	}
	appendTrailer := func(name, value string, isPresent bool) {
		if isPresent {
			out = append(append(append(append(append(out, trailerPrefix...), name...), ": "...), value...), '\n')
		}
	}
	appendTrailer("Event", e.ID.String(), true)
	appendTrailer("Type", string(e.Type()), true)
	appendTrailer("Cause", e.Cause.String(), !e.Cause.IsZero())
	appendTrailer("Gate", escapeTrailerValue(e.Gate)+"/"+strconv.Itoa(e.Round), e.Gate != "")
	appendTrailer("Actor", e.Actor.encode(), true)
	appendTrailer("Target", escapeTrailerValue(e.Target), e.Target != "")
	if e.Against.Path != "" {
		appendTrailer("Against", escapeTrailerValue(e.Against.Path)+"@"+e.Against.Blob.String(), true)
	}
	appendTrailer("Key", e.Key.String(), !e.Key.IsZero())
	if e.Cost != nil {
		appendTrailer("Cost", e.Cost.String(), true)
	}
	appendTrailer("Trace", escapeTrailerValue(e.Trace), e.Trace != "")
	appendTrailer("Payload", escapeUnsafeJSON(payload), true)
	return out, nil
}

// WithSkipCI inserts a "[skip ci]" paragraph into an encoded event, so that a push does not start CI. Decode ignores the
// paragraph.
func WithSkipCI(message []byte) []byte {
	return bytes.Replace(message, []byte("\n\n"), []byte("\n\n[skip ci]\n\n"), 1)
}

func (a Actor) encode() string {
	var text strings.Builder
	text.WriteString(escapeTrailerValue(a.Name))
	for _, field := range [...][2]string{{"role", string(a.Role)}, {"model", a.Model}, {"skill", a.Skill}, {"via", a.Via}} {
		if field[1] != "" {
			text.WriteString(" " + field[0] + "=" + escapeTrailerValue(field[1]))
		}
	}
	return text.String()
}
