// Package tomledit splits a TOML text into tables, entries and list elements, so that a program can
// change some of them and keep the comments and layout of the rest.
package tomledit

import (
	"slices"
	"strings"

	"github.com/BurntSushi/toml"
)

// Document is a parsed text. [Document.String] returns that text, with a final newline.
type Document struct {
	// Tables[0] is the root table, which has no header.
	Tables []Table
	// Footer is the comment and blank lines after the last statement.
	Footer []string
}

// Table is a header and the entries below it.
type Table struct {
	// Comments is the comment and blank lines above the header.
	Comments []string
	// Header is the complete header line. Path is the normalized key of the table, such as "work.verify".
	Header, Path string
	// IsArrayElement is true for a [[header]].
	IsArrayElement bool
	Entries        []Entry
	// Line is the line number of the header, or zero for the root.
	Line int
}

// Entry is one key and its value. Its text is Prefix, Value and Suffix, in that order.
type Entry struct {
	// Comments is the comment and blank lines above the entry.
	Comments []string
	// Key is the normalized key, relative to the table.
	Key string
	// Prefix ends with the equals sign and the spaces after it. Suffix is the spaces and comment after Value.
	Prefix, Value, Suffix string
	// Line is the line number at which the entry starts.
	Line int
}

// Parse returns an error if text is not valid TOML. The text must have LF line endings and no byte-order mark.
func Parse(text string) (*Document, error) {
	if err := CheckNesting(text); err != nil {
		return nil, err
	}
	if _, err := toml.Decode(text, &struct{}{}); err != nil {
		return nil, err
	}
	document := &Document{Tables: []Table{{}}}
	maskedText, lineNumber := maskText(text), 1
	for text != "" {
		end := findSeparator(maskedText, '\n')
		if err := document.addStatement(text[:end], maskedText[:end], lineNumber); err != nil {
			return nil, err
		}
		lineNumber += strings.Count(text[:end], "\n") + 1
		end = min(end+1, len(text))
		text, maskedText = text[end:], maskedText[end:]
	}
	return document, nil
}

func (d *Document) addStatement(text, maskedText string, lineNumber int) error {
	start, end := findCode(maskedText)
	if start == end {
		d.Footer = append(d.Footer, text)
		return nil
	}
	comments := d.Footer
	d.Footer = nil
	if maskedText[start] == '[' {
		path, err := normalizeKey(strings.Trim(text[start:end], "[]"))
		d.Tables = append(d.Tables, Table{Comments: comments, Header: text, Path: path, IsArrayElement: strings.HasPrefix(maskedText[start:], "[["), Line: lineNumber})
		return err
	}
	name, maskedValue, _ := strings.Cut(maskedText, "=")
	valueStart := len(maskedText) - len(strings.TrimLeft(maskedValue, " \t"))
	key, err := normalizeKey(text[:len(name)])
	if err != nil {
		return err
	}
	table := &d.Tables[len(d.Tables)-1]
	table.Entries = append(table.Entries, Entry{Comments: comments, Key: key, Prefix: text[:valueStart], Value: text[valueStart:end], Suffix: text[end:], Line: lineNumber})
	return nil
}

// normalizeKey returns a dotted key without optional quotes and spaces.
func normalizeKey(key string) (string, error) {
	metadata, err := toml.Decode(key+"=0", &struct{}{})
	if err != nil {
		return "", err
	}
	keys := metadata.Keys()
	return keys[len(keys)-1].String(), nil
}

func (d *Document) String() string {
	var text strings.Builder
	for i := range d.Tables {
		text.WriteString(d.Tables[i].String())
	}
	return text.String() + joinLines(d.Footer...)
}

func (t *Table) String() string {
	var text strings.Builder
	text.WriteString(joinLines(t.Comments...))
	if t.Header != "" {
		text.WriteString(joinLines(t.Header))
	}
	for _, entry := range t.Entries {
		text.WriteString(joinLines(entry.Comments...) + joinLines(entry.Prefix+entry.Value+entry.Suffix))
	}
	return text.String()
}

func joinLines(lines ...string) string {
	if len(lines) == 0 {
		return ""
	}
	return strings.Join(lines, "\n") + "\n"
}

// FindTable returns the first table at path, which is empty for the root, or nil.
func (d *Document) FindTable(path string) *Table {
	if i := slices.IndexFunc(d.Tables, func(table Table) bool { return table.Path == path }); i >= 0 {
		return &d.Tables[i]
	}
	return nil
}

// FindEntry returns the entry for key, or nil if t is nil or has no such entry. Like the decoder, it ignores case.
func (t *Table) FindEntry(key string) *Entry {
	if t == nil {
		return nil
	}
	if i := slices.IndexFunc(t.Entries, func(entry Entry) bool { return strings.EqualFold(entry.Key, key) }); i >= 0 {
		return &t.Entries[i]
	}
	return nil
}

// SetValue sets key in the table at path, which is empty for the root. It adds the table or entry if needed.
// The value is TOML text.
func (d *Document) SetValue(path, key, value string) {
	if d.FindTable(path) == nil {
		d.Tables, d.Footer = append(d.Tables, Table{Comments: append(d.Footer, ""), Header: "[" + path + "]", Path: path}), nil
	}
	table := d.FindTable(path)
	if entry := table.FindEntry(key); entry != nil {
		entry.Value = value
		return
	}
	table.Entries = append(table.Entries, Entry{Key: key, Prefix: key + " = ", Value: value})
}
