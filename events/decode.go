package events

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
)

// ErrNoEvent is returned by Decode for a commit message that has no Spiral-Event trailer.
var ErrNoEvent = errors.New("the message has no Spiral-Event trailer")

// Decode reads the trailers of a commit message, in any order. The prose above them is ignored.
func Decode(message []byte) (Event, error) {
	message = bytes.TrimRight(message, "\n")
	block := message[bytes.LastIndex(message, []byte("\n\n"))+1:]
	if !bytes.Contains(block, []byte("\n"+trailerPrefix+"Event: ")) {
		return Event{}, ErrNoEvent
	}
	if len(message) > MaxMessageSize || !utf8.Valid(block) {
		return Event{}, fmt.Errorf("the commit message must be UTF-8 of at most %d bytes", MaxMessageSize)
	}
	var d decoder
	seenNames := make([]string, 0, 12)
	for line := range strings.SplitSeq(string(block), "\n") {
		line, hasPrefix := strings.CutPrefix(line, trailerPrefix)
		if !hasPrefix {
			continue
		}
		name, value, _ := strings.Cut(line, ": ")
		if slices.Contains(seenNames, name) {
			return Event{}, fmt.Errorf("duplicate trailer %s%s", trailerPrefix, name)
		}
		seenNames = append(seenNames, name)
		if err := d.parseTrailer(name, value); err != nil {
			return Event{}, fmt.Errorf("trailer %s%s: %w", trailerPrefix, name, err)
		}
	}
	if d.event.Payload = d.kind.NewPayload(); d.event.Payload == nil {
		return Event{}, fmt.Errorf("unknown event type %q", d.kind)
	}
	if err := DecodeJSON(d.payload, d.event.Payload); err != nil {
		return Event{}, fmt.Errorf("payload of %s: %w", d.kind, err)
	}
	return d.event, nil
}

type decoder struct {
	event   Event
	kind    Type
	payload string
}

func (d *decoder) parseTrailer(name, value string) (err error) {
	e := &d.event
	switch name {
	case "Event":
		err = e.ID.UnmarshalText([]byte(value))
	case "Type":
		d.kind = Type(value)
	case "Cause":
		err = e.Cause.UnmarshalText([]byte(value))
	case "Gate":
		e.Gate, e.Round, err = parseGate(value)
	case "Actor":
		e.Actor, err = parseActor(value)
	case "Target":
		e.Target, err = unescapeTrailerValue(value)
	case "Against":
		e.Against, err = parseLock(value)
	case "Key":
		err = e.Key.UnmarshalText([]byte(value))
	case "Cost":
		e.Cost, err = parseCost(value)
	case "Trace":
		e.Trace, err = unescapeTrailerValue(value)
	case "Payload":
		d.payload = value
	default:
		err = errors.New("unknown trailer")
	}
	return err
}

// DecodeJSON decodes exactly one JSON value from text into destination. Unknown fields are an error.
func DecodeJSON[T any](text string, destination T) error {
	reader := json.NewDecoder(strings.NewReader(text))
	reader.DisallowUnknownFields()
	if err := reader.Decode(destination); err != nil {
		return err
	}
	if strings.TrimSpace(text[reader.InputOffset():]) != "" {
		return errors.New("there is text after the JSON value")
	}
	return nil
}

func parseGate(text string) (string, int, error) {
	name, roundText, _ := strings.Cut(text, "/")
	round, err := strconv.ParseUint(roundText, 10, 16)
	if err != nil {
		return "", 0, fmt.Errorf("invalid gate %q: expected GATE/ROUND", text)
	}
	name, err = unescapeTrailerValue(name)
	return name, int(round), err
}

func parseLock(text string) (lock Lock, err error) {
	path, blob, found := strings.CutLast(text, "@")
	if !found || path == "" {
		return lock, fmt.Errorf("invalid lock %q: expected PATH@BLOB", text)
	}
	if lock.Path, err = unescapeTrailerValue(path); err != nil {
		return lock, err
	}
	return lock, lock.Blob.UnmarshalText([]byte(blob))
}

func parseActor(text string) (actor Actor, err error) {
	name, fields, _ := strings.Cut(text, " ")
	if actor.Name, err = unescapeTrailerValue(name); err != nil {
		return actor, err
	}
	for field := range strings.FieldsSeq(fields) {
		name, value, _ := strings.Cut(field, "=")
		if value, err = unescapeTrailerValue(value); err != nil {
			return actor, err
		}
		switch name {
		case "role":
			actor.Role = Role(value)
		case "model":
			actor.Model = value
		case "skill":
			actor.Skill = value
		case "via":
			actor.Via = value
		default:
			return actor, fmt.Errorf("unknown field %q", name)
		}
	}
	return actor, nil
}

func unescapeTrailerValue(text string) (string, error) {
	unescaped, err := url.PathUnescape(text)
	if err == nil && (!utf8.ValidString(unescaped) || strings.ContainsRune(unescaped, 0)) {
		return "", fmt.Errorf("value %q contains invalid UTF-8 or a NUL byte", text)
	}
	return unescaped, err
}
