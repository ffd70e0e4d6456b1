package screenplay

import (
	"slices"
	"strings"
	"unicode"

	"spiral/templates/film/sheet"
)

var standardKeys = []string{
	"title", "credit", "author", "authors", "source", "draft date", "date",
	"contact", "copyright", "notes", "revision", "language",
}

// parseTitlePage returns the title page's fields, if any, and the index of the line after them.
func parseTitlePage(lines []line) ([]sheet.Field, int) {
	start := slices.IndexFunc(lines, func(l line) bool { return l.text != "" })
	if start < 0 || !isFieldStart(lines[start]) {
		return nil, 0
	}
	end := start + 1
	for end < len(lines) && !lines[end].isBlank() && (isIndented(lines[end]) || !isHeading(lines, end)) {
		end++
	}
	// Require a standard key, because lines such as "FADE IN:" and "SUPER: 1944" also parse as fields.
	if fields := parseFields(lines[start:end]); slices.ContainsFunc(fields, hasStandardKey) {
		return fields, end
	}
	return nil, 0
}

func parseFields(lines []line) []sheet.Field {
	var fields []sheet.Field
	for len(lines) > 0 {
		key, firstLine, _ := strings.Cut(lines[0].text, ":")
		valueLines := []string{stripEmphasis(strings.TrimSpace(firstLine))}
		for lines = lines[1:]; len(lines) > 0 && !isFieldStart(lines[0]); lines = lines[1:] {
			valueLines = append(valueLines, stripEmphasis(lines[0].text))
		}
		fields = append(fields, sheet.Field{Key: strings.TrimSpace(key), Value: strings.TrimSpace(strings.Join(valueLines, "\n"))})
	}
	return fields
}

func isFieldStart(l line) bool {
	key, _, found := strings.Cut(l.text, ":")
	return found && key != "" && !isIndented(l) && !hasHeadingPrefix(key) &&
		!strings.ContainsFunc(key, func(r rune) bool { return !unicode.IsLetter(r) && r != ' ' })
}

func hasStandardKey(f sheet.Field) bool { return slices.Contains(standardKeys, strings.ToLower(f.Key)) }

func isIndented(l line) bool {
	return strings.HasPrefix(l.source, "\t") || strings.HasPrefix(l.source, "   ")
}
