// Package sheet parses and formats the layout that the film's artifacts share: a Markdown title, a list of "Key: value" fields,
// and at most one table.
//
// Models and people also write these files, so [Parse] accepts any bullet, emphasis or letter case, and skips other text.
package sheet

import (
	"slices"
	"strings"

	"spiral/events/lazy"
)

// Field is one "Key: value" line. A key may repeat.
type Field struct {
	Key, Value string
}

// Sheet is the parsed content of one artifact.
type Sheet struct {
	Title  string
	Fields []Field
	Table
}

// fieldPattern matches a field up to its value, which may be too long to match quickly.
var fieldPattern = lazy.Regexp(`^(?:[-*+•]\s+|\d+[.)]\s+)?[*_]*(\pL[\pL -]{0,30}?)[*_]*\s*[:：](?:\*\*|__|\*\s)?\s*`)

// Parse parses text as a sheet. It cannot fail, because it skips unrecognized lines.
func Parse(text string) Sheet {
	var s Sheet
	for line := range strings.Lines(strings.TrimPrefix(text, "\ufeff")) {
		switch line = strings.TrimSpace(line); {
		case strings.HasPrefix(line, "|"):
			s.parseRow(line)
		case strings.HasPrefix(line, "#"):
			if s.Title == "" {
				s.Title = strings.TrimSpace(strings.TrimLeft(line, "#"))
			}
		default:
			if field, ok := ParseField(line); ok {
				s.Add(field.Key, field.Value)
			}
		}
	}
	return s
}

// ParseField parses line as a field, and reports whether it is one.
func ParseField(line string) (Field, bool) {
	line = strings.ReplaceAll(line, "\u00a0", " ")
	match := fieldPattern().FindStringSubmatch(line)
	if match == nil || strings.Contains(line[len(match[0]):], "\n") {
		return Field{}, false
	}
	return Field{match[1], strings.Trim(line[len(match[0]):], "*` ")}, true
}

// Add appends a field for each value that is not empty.
func (s *Sheet) Add(key string, values ...string) {
	for _, value := range values {
		if value = CollapseSpaces(value); value != "" {
			s.Fields = append(s.Fields, Field{key, value})
		}
	}
}

// AddList appends one field that lists the values, if there are any.
func (s *Sheet) AddList(key string, values []string) { s.Add(key, strings.Join(values, ", ")) }

// Replace sets the value of the first field with key, and reports whether one exists.
func (s *Sheet) Replace(key, value string) bool {
	i := slices.IndexFunc(s.Fields, func(f Field) bool { return strings.EqualFold(f.Key, key) })
	if i >= 0 {
		s.Fields[i].Value = CollapseSpaces(value)
	}
	return i >= 0
}

// SetFields returns text with one field for each value that is not empty, instead of its fields with key. The new fields take the
// position of the first old one, or else follow the last field. All other lines are unchanged.
func SetFields(text, key string, values ...string) string {
	var newFields Sheet
	if newFields.Add(key, values...); slices.Equal(Parse(text).GetAll(key), newFields.GetAll(key)) {
		return text
	}
	var keptLines []string
	insertIndex, lastFieldEnd := -1, -1
	for line := range strings.Lines(strings.TrimSuffix(strings.TrimPrefix(text, "\ufeff"), "\n") + "\n") {
		field, isField := ParseField(strings.TrimSpace(line))
		if !isField || !strings.EqualFold(field.Key, key) {
			keptLines = append(keptLines, line)
		} else if insertIndex < 0 {
			insertIndex = len(keptLines)
		}
		if isField {
			lastFieldEnd = len(keptLines)
		}
	}
	switch {
	case insertIndex >= 0:
	case lastFieldEnd >= 0:
		insertIndex = lastFieldEnd
	default:
		insertIndex = len(keptLines)
	}
	return strings.Join(slices.Insert(keptLines, insertIndex, newFields.String()), "")
}

// GetAll returns the values of the fields that have any of the keys.
func (s Sheet) GetAll(keys ...string) []string {
	var values []string
	for _, field := range s.Fields {
		if indexIgnoringCase(keys, field.Key) >= 0 {
			values = append(values, field.Value)
		}
	}
	return values
}

// Get returns the value of the first of keys that the sheet has, or "".
func (s Sheet) Get(keys ...string) string {
	for _, key := range keys {
		if values := s.GetAll(key); len(values) > 0 {
			return values[0]
		}
	}
	return ""
}

// GetList returns the comma-separated items of the fields that have any of the keys.
func (s Sheet) GetList(keys ...string) []string {
	return SplitList(strings.Join(s.GetAll(keys...), ","))
}

func (s Sheet) String() string {
	var title, fields strings.Builder
	if s.Title != "" {
		title.WriteString("# " + CollapseSpaces(s.Title) + "\n")
	}
	for _, field := range s.Fields {
		fields.WriteString("- " + field.Key + ": " + field.Value + "\n")
	}
	blocks := []string{title.String(), fields.String(), s.formatMarkdown()}
	return strings.Join(slices.DeleteFunc(blocks, func(block string) bool { return block == "" }), "\n")
}

func indexIgnoringCase(list []string, text string) int {
	return slices.IndexFunc(list, func(item string) bool { return strings.EqualFold(item, text) })
}

// Table is a Markdown table. Parse appends the rows of later tables in a file to the first table.
type Table struct {
	Columns []string
	Rows    [][]string
}

// AddRow appends a row.
func (t *Table) AddRow(cells ...string) { t.Rows = append(t.Rows, cells) }

// GetCell returns the cell of row in the first of columns that the table has, or "".
func (t Table) GetCell(row []string, columns ...string) string {
	for _, column := range columns {
		if i := indexIgnoringCase(t.Columns, column); i >= 0 && i < len(row) {
			return row[i]
		}
	}
	return ""
}

func (t *Table) parseRow(line string) {
	if strings.Trim(line, "|-: ") == "" {
		return
	}
	cells := strings.Split(strings.TrimSuffix(line[1:], "|"), "|")
	for i := range cells {
		cells[i] = strings.Trim(cells[i], " \t*`")
	}
	switch {
	case t.Columns == nil:
		t.Columns = cells
	case strings.Join(cells, "|") != strings.Join(t.Columns, "|"):
		t.AddRow(cells...)
	}
}

func (t Table) formatMarkdown() string {
	if len(t.Rows) == 0 {
		return ""
	}
	var text strings.Builder
	writeRow(&text, t.Columns)
	text.WriteString(strings.Repeat("|---", len(t.Columns)) + "|\n")
	for _, row := range t.Rows {
		writeRow(&text, row)
	}
	return text.String()
}

func writeRow(text *strings.Builder, cells []string) {
	for _, cell := range cells {
		text.WriteString("| " + strings.ReplaceAll(CollapseSpaces(cell), "|", "/") + " ")
	}
	text.WriteString("|\n")
}
