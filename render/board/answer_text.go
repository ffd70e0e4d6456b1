package board

import (
	"encoding/json/jsontext"
	"strings"

	"spiral/events/bundle"
)

// maxOutlineDepth limits the nesting that formatAnswer indents, so that its result is proportional to its input.
const maxOutlineDepth = 16

// formatAnswer converts a JSON answer to an indented outline whose strings are unescaped. It returns any other text unchanged.
func formatAnswer(answer string) string {
	value := jsontext.Value(bundle.StripCodeFence(answer))
	if !value.IsValid() {
		return answer
	}
	return strings.Join(formatOutline(jsontext.NewDecoder(strings.NewReader(string(value)))), "\n")
}

// formatOutline returns the lines for the next value of decoder, whose input must be valid. An empty value has no line.
func formatOutline(decoder *jsontext.Decoder) (lines []string) {
	if decoder.StackDepth() == maxOutlineDepth {
		value, _ := decoder.ReadValue()
		return []string{string(value)}
	}
	token, _ := decoder.ReadToken()
	kind := token.Kind()
	switch {
	case kind == 'n' || token.String() == "":
		return nil
	case kind != '{' && kind != '[':
		return strings.Split(strings.TrimSuffix(token.String(), "\n"), "\n")
	}
	for decoder.PeekKind() != '}' && decoder.PeekKind() != ']' {
		if kind == '[' {
			lines = appendIndented(lines, "- ", formatOutline(decoder))
			continue
		}
		nameToken, _ := decoder.ReadToken()
		label := nameToken.String() + ":"
		if valueLines := formatOutline(decoder); len(valueLines) == 1 {
			lines = append(lines, label+" "+valueLines[0])
		} else if len(valueLines) > 1 {
			lines = appendIndented(append(lines, label), "  ", valueLines)
		}
	}
	_, _ = decoder.ReadToken() // the closing delimiter
	return lines
}

// appendIndented appends newLines to lines, the first after firstPrefix and the others after two spaces.
func appendIndented(lines []string, firstPrefix string, newLines []string) []string {
	for i, line := range newLines {
		lines = append(lines, chooseString(i == 0, firstPrefix, "  ")+line)
	}
	return lines
}
