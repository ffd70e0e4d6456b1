package events

import (
	"bytes"
	"encoding/json/jsontext"
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode"
	"unicode/utf8"
)

// IsControlRune reports whether a terminal would interpret r instead of displaying it.
func IsControlRune(r rune) bool {
	if r < utf8.RuneSelf {
		return r < ' ' || r == 0x7f
	}
	return unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r) || r == '\u2028' || r == '\u2029'
}

// TruncateLine collapses whitespace and control characters in text to single spaces, and truncates the result to limit runes.
func TruncateLine(text string, limit int) string {
	text = strings.Join(strings.FieldsFunc(strings.ToValidUTF8(text, "\uFFFD"), func(r rune) bool {
		return unicode.IsSpace(r) || IsControlRune(r)
	}), " ")
	if utf8.RuneCountInString(text) <= limit {
		return text
	}
	return string([]rune(text)[:limit-1]) + "…"
}

// isForgeTrigger reports whether text[i] would trigger a forge action in a commit message: a user mention, an issue reference
// (#1, GH-1, a URL), or a CI directive ([skip ci], ***NO_CI***).
func isForgeTrigger(text string, i int) bool {
	before, after := text[:i], text[i+1:]
	digitFollows := after != "" && '0' <= after[0] && after[0] <= '9'
	switch text[i] {
	case '@':
		return before == "" || !isAlphanumeric(before[len(before)-1])
	case '#', '[':
		return true
	case '!':
		return digitFollows
	case '-':
		return digitFollows && len(before) >= 2 && strings.EqualFold(before[len(before)-2:], "gh")
	case '/':
		return strings.HasSuffix(before, ":")
	case '*':
		return strings.HasPrefix(after, "NO_CI")
	}
	return false
}

func isAlphanumeric(b byte) bool {
	return '0' <= b && b <= '9' || 'a' <= b|0x20 && b|0x20 <= 'z'
}

// SanitizeLine converts text to one line of about limit runes at most that triggers no forge action.
func SanitizeLine(text string, limit int) string {
	return neutralizeForgeSyntax(TruncateLine(text, limit))
}

// neutralizeForgeSyntax rewrites line so that it triggers no forge action.
func neutralizeForgeSyntax(line string) string {
	var out strings.Builder
	out.Grow(len(line))
	for i := range len(line) {
		switch {
		case line[i] == '[':
			out.WriteByte('(')
		case line[i] == ']':
			out.WriteByte(')')
		case isForgeTrigger(line, i):
			out.WriteByte(line[i])
			out.WriteByte(' ')
		default:
			out.WriteByte(line[i])
		}
	}
	return out.String()
}

// escapeUnsafeJSON escapes the characters in JSON strings that a forge or a terminal would interpret. The decoded value is
// unchanged.
func escapeUnsafeJSON(encoded []byte) string {
	text := string(encoded)
	var out strings.Builder
	out.Grow(len(text))
	inString, isEscaped := false, false
	for i, r := range text {
		// Escape every @: after an escape sequence such as \n, the decoded @ does not follow a letter and would be a mention.
		if inString && !isEscaped && (r == '@' || isForgeTrigger(text, i)) {
			fmt.Fprintf(&out, `\u%04x`, r)
			continue
		}
		inString = inString != (r == '"' && !isEscaped)
		isEscaped = r == '\\' && !isEscaped
		out.WriteRune(r)
	}
	return EscapeControlRunes(out.String())
}

// EscapeControlRunes escapes the control characters that compact JSON leaves unescaped. The decoded value is unchanged.
func EscapeControlRunes(text string) string {
	index := strings.IndexFunc(text, IsControlRune)
	if index < 0 {
		return text
	}
	var out strings.Builder
	for ; index >= 0; index = strings.IndexFunc(text, IsControlRune) {
		r, size := utf8.DecodeRuneInString(text[index:])
		fmt.Fprintf(&out, `%s\u%04x`, text[:index], r)
		text = text[index+size:]
	}
	return out.String() + text
}

// escapeTrailerValue percent-encodes the characters of value that are unsafe in a trailer.
func escapeTrailerValue(value string) string {
	var out strings.Builder
	out.Grow(len(value))
	for i, r := range value {
		if r != '%' && !unicode.IsSpace(r) && !IsControlRune(r) && !isForgeTrigger(value, i) {
			out.WriteRune(r)
			continue
		}
		for _, b := range []byte(string(r)) {
			fmt.Fprintf(&out, "%%%02X", b)
		}
	}
	return out.String()
}

// MapJSONStrings returns document with each string value replaced by the result of mapValue. Object keys are unchanged.
func MapJSONStrings(document []byte, mapValue func(value string) string) ([]byte, error) {
	var mappedDocument []byte
	decoder, copiedLength := jsontext.NewDecoder(bytes.NewBuffer(document)), 0
	for {
		raw, err := readJSONString(decoder)
		if errors.Is(err, io.EOF) {
			if copiedLength == 0 {
				return document, nil
			}
			return append(mappedDocument, document[copiedLength:]...), nil
		} else if err != nil {
			return nil, err
		}
		value, err := jsontext.AppendUnquote(nil, raw)
		if err != nil {
			return nil, err
		}
		if replacement := mapValue(string(value)); replacement != string(value) {
			end := int(decoder.InputOffset())
			if mappedDocument, err = jsontext.AppendQuote(append(mappedDocument, document[copiedLength:end-len(raw)]...), replacement); err != nil {
				return nil, err
			}
			copiedLength = end
		}
	}
}

// readJSONString skips to the next string that is not an object's name, and returns it with its quotes.
func readJSONString(decoder *jsontext.Decoder) (jsontext.Value, error) {
	for {
		container, length := decoder.StackIndex(decoder.StackDepth())
		if isName := container == '{' && length%2 == 0; decoder.PeekKind() == '"' && !isName {
			return decoder.ReadValue()
		}
		if _, err := decoder.ReadToken(); err != nil {
			return nil, err
		}
	}
}

// FormatCount formats count with a pluralized noun, as in "1 call" or "3 calls".
func FormatCount[N int | int64](count N, noun string) string {
	return FormatIrregularCount(count, noun, noun+"s")
}

// FormatIrregularCount is like [FormatCount], for a noun whose plural is not formed by adding "s".
func FormatIrregularCount[N int | int64](count N, singular, plural string) string {
	if count == 1 {
		return "1 " + singular
	}
	return fmt.Sprintf("%d %s", count, plural)
}
