package gateway

import (
	"encoding/json"

	"spiral/events"
	"spiral/events/bundle"
	"spiral/store/credentials"
	"spiral/store/keys"
)

// checkDraftSecrets returns an error if draft contains a secret. This is not a rule of the log: only this machine knows its own
// credentials, and the patterns change between releases. Model and tool output is redacted before this check.
func (g *Gateway) checkDraftSecrets(draft *Draft) error {
	for _, write := range draft.Writes {
		if write.Delete {
			continue
		}
		if err := g.CheckSecrets("a file's path", write.Path); err != nil {
			return err
		}
		if err := g.CheckSecrets(write.Path, write.Text); err != nil {
			return err
		}
	}
	for _, file := range draft.Record {
		if err := forEachRecordText(file.Name, file.Text, func(text string) error { return g.CheckSecrets("the record's "+file.Name, text) }); err != nil {
			return err
		}
	}
	source := "the text of " + string(draft.Type())
	return forEachEventText(&draft.Event, func(text string) error { return g.CheckSecrets(source, text) })
}

// CheckSecrets returns an error if text contains a secret. source is the file's path or a description of text.
func (g *Gateway) CheckSecrets(source, text string) error {
	return g.Keys.Secrets.CheckText(source, text)
}

// isAllowedMatch reports whether the allowlist at the timeline's head contains fingerprint.
func (g *Gateway) isAllowedMatch(fingerprint credentials.Fingerprint) bool {
	text, _ := g.ReadFile(keys.AllowlistFile) // an allowlist that is absent or unreadable allows nothing
	return keys.ParseAllowlist(string(text))(fingerprint)
}

// forEachEventText visits each free-text field of event separately and unescaped, so that line numbers match the author's text
// and a keyword in one field cannot make a hash in the next look like a credential. It stops at the first error.
func forEachEventText(event *events.Event, visit func(text string) error) error {
	for _, text := range []string{event.Target, event.Against.Path, event.Actor.Model} {
		if err := visit(text); err != nil {
			return err
		}
	}
	payload, err := json.Marshal(event.Payload)
	if err != nil {
		return err
	}
	return forEachJSONString(payload, visit)
}

// forEachRecordText calls visit with each JSON string of text if name is the request file, and otherwise with text.
func forEachRecordText(name, text string, visit func(text string) error) error {
	if name == bundle.RequestFile && json.Valid([]byte(text)) {
		return forEachJSONString([]byte(text), visit)
	}
	return visit(text)
}

func forEachJSONString(document []byte, visit func(text string) error) error {
	var visitErr error
	_, err := events.MapJSONStrings(document, func(value string) string {
		if visitErr == nil {
			visitErr = visit(value)
		}
		return value
	})
	if err != nil {
		return visit(string(document))
	}
	return visitErr
}
