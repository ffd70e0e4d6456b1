// Package delta describes in one line how text files changed, as in "Budget: Total 40 to 55". It recognizes a Markdown title and
// "- Key: value" fields, and compares any other line word by word. The result depends only on the texts.
package delta

import (
	"fmt"
	"path"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/aymanbagabas/go-udiff"

	"spiral/events"
	"spiral/events/lazy"
)

const (
	// maxTextBytes is the size above which a file is not compared.
	maxTextBytes = 256 << 10
	// maxQuoteLength is the length of the longest text that a description quotes. Longer text is omitted, never truncated.
	maxQuoteLength = 60
	// maxPhrases is the number of changes that are listed for one file, and maxGroups the number of distinct descriptions in a summary.
	maxPhrases, maxGroups = 3, 3
)

// Kind is the way in which a file changed.
type Kind string

// The values of Kind.
const (
	Modified Kind = "modified"
	Added    Kind = "added"
	Deleted  Kind = "deleted"
)

// Classify returns the kind of a change from oldBlob to newBlob.
func Classify(oldBlob, newBlob events.Hash) Kind {
	switch {
	case oldBlob.IsZero():
		return Added
	case newBlob.IsZero():
		return Deleted
	}
	return Modified
}

// File is one changed file.
type File struct {
	Path string
	// Label is the file's display name. If it is empty, the name is taken from the file.
	Label            string
	Kind             Kind
	OldText, NewText string
}

// Name returns the file's label, or else its Markdown title, or its base name if it has no short title.
func (f *File) Name() string {
	if f.Label != "" {
		return f.Label
	}
	text := f.NewText
	if f.Kind == Deleted {
		text = f.OldText
	}
	firstLine, _, _ := strings.Cut(text, "\n")
	if title, isTitle := strings.CutPrefix(normalizeLine(firstLine), "# "); isTitle && isQuotable(title) {
		return title
	}
	return path.Base(f.Path)
}

// Describe returns the changes to the file, without its name.
func (f *File) Describe() string {
	if f.Kind != Modified {
		return string(f.Kind)
	}
	if !isComparable(f.OldText) || !isComparable(f.NewText) {
		return "replaced"
	}
	var fields, prose lineChanges
	for _, edit := range udiff.Lines(f.OldText, f.NewText) {
		oldFields, oldProse := splitLines(f.OldText[edit.Start:edit.End])
		newFields, newProse := splitLines(edit.New)
		fields.removedLines, fields.addedLines = append(fields.removedLines, oldFields...), append(fields.addedLines, newFields...)
		prose.removedLines, prose.addedLines = append(prose.removedLines, oldProse...), append(prose.addedLines, newProse...)
	}
	phrases := append(fields.withoutMoves().describeFields(), prose.withoutMoves().describeProse()...)
	switch {
	case len(phrases) == 0:
		return "only spacing or line order changed"
	case len(phrases) > maxPhrases:
		phrases = append(phrases[:maxPhrases], events.FormatCount(len(phrases)-maxPhrases, "more change"))
	}
	return strings.Join(phrases, "; ")
}

// Summarize describes files in one line. Files with the same description are listed together. unreadCount is the number of further
// changed files.
func Summarize(files []File, unreadCount int) string {
	var descriptions, sentences []string
	namesByDescription := map[string][]string{}
	for i := range files {
		description := files[i].Describe()
		if namesByDescription[description] == nil {
			descriptions = append(descriptions, description)
		}
		namesByDescription[description] = append(namesByDescription[description], files[i].Name())
	}
	for i, description := range descriptions {
		if names := namesByDescription[description]; i < maxGroups {
			sentences = append(sentences, joinNames(names)+": "+description+".")
		} else {
			unreadCount += len(names)
		}
	}
	if unreadCount > 0 {
		sentences = append(sentences, events.FormatCount(unreadCount, "more file")+" changed.")
	}
	return strings.Join(sentences, " ")
}

func joinNames(names []string) string {
	if len(names) > 3 {
		return fmt.Sprintf("%s, %s and %d more", names[0], names[1], len(names)-2)
	}
	return strings.Join(names, ", ")
}

func isComparable(text string) bool {
	return len(text) <= maxTextBytes && utf8.ValidString(text) && !strings.ContainsRune(text, 0)
}

func isQuotable(text string) bool { return utf8.RuneCountInString(text) <= maxQuoteLength }

func normalizeLine(line string) string { return events.TruncateLine(line, maxTextBytes) }

var (
	fieldPattern = lazy.Regexp(`^[-*+] (\pL[\pL -]{0,30}): (.+)$`)
	// quantityPattern matches a number with a unit, which identifies its field without the key.
	quantityPattern = lazy.Regexp(`^[\d.]+(\pL+)$`)
)

// splitLines returns the lines of text that are fields, and the other lines that are not blank.
func splitLines(text string) (fieldLines, proseLines []string) {
	for line := range strings.Lines(text) {
		if line = normalizeLine(line); fieldPattern().MatchString(line) {
			fieldLines = append(fieldLines, line)
		} else if line != "" {
			proseLines = append(proseLines, line)
		}
	}
	return fieldLines, proseLines
}

func parseField(line string) (key, value string) {
	match := fieldPattern().FindStringSubmatch(line)
	return match[1], match[2]
}

// lineChanges holds the lines that only one version of a file has.
type lineChanges struct{ removedLines, addedLines []string }

// withoutMoves omits each line that was both removed and added.
func (c lineChanges) withoutMoves() lineChanges {
	return lineChanges{subtractLines(c.removedLines, c.addedLines), subtractLines(c.addedLines, c.removedLines)}
}

// subtractLines returns the multiset difference of lines and otherLines, in the order of lines.
func subtractLines(lines, otherLines []string) (difference []string) {
	countByLine := map[string]int{}
	for _, line := range otherLines {
		countByLine[line]++
	}
	for _, line := range lines {
		if countByLine[line]--; countByLine[line] < 0 {
			difference = append(difference, line)
		}
	}
	return difference
}

// describeFields lists the changed values, then the added fields, and then the removed fields.
func (c lineChanges) describeFields() []string {
	var changedPhrases, otherPhrases []string
	oldValuesByKey := map[string][]string{}
	for _, line := range c.removedLines {
		key, value := parseField(line)
		oldValuesByKey[key] = append(oldValuesByKey[key], value)
	}
	for _, line := range c.addedLines {
		key, value := parseField(line)
		if oldValues := oldValuesByKey[key]; len(oldValues) > 0 {
			changedPhrases, oldValuesByKey[key] = append(changedPhrases, describeValues(key, oldValues[0], value)), oldValues[1:]
		} else {
			otherPhrases = append(otherPhrases, describeField(key, value)+" added")
		}
	}
	for _, line := range c.removedLines {
		if key, _ := parseField(line); len(oldValuesByKey[key]) > 0 {
			otherPhrases, oldValuesByKey[key] = append(otherPhrases, describeField(key, oldValuesByKey[key][0])+" removed"), oldValuesByKey[key][1:]
		}
	}
	return append(changedPhrases, otherPhrases...)
}

func describeField(key, value string) string {
	if isQuotable(value) {
		return key + " " + quoteText(value)
	}
	return key
}

func describeValues(key, oldValue, newValue string) string {
	oldQuantity, newQuantity := quantityPattern().FindStringSubmatch(oldValue), quantityPattern().FindStringSubmatch(newValue)
	switch {
	case oldQuantity != nil && newQuantity != nil && oldQuantity[1] == newQuantity[1]:
		return oldValue + " to " + newValue
	case !strings.Contains(oldValue+newValue, " ") && isQuotable(oldValue+newValue):
		return key + " " + oldValue + " to " + newValue
	case isQuotable(oldValue + newValue):
		return key + " " + quoteText(oldValue) + " to " + quoteText(newValue)
	}
	if phrase, ok := describeWords(oldValue, newValue); ok {
		return key + " " + phrase
	}
	return key + " rewritten"
}

// describeProse quotes the changed words if a few lines changed, and otherwise counts the lines.
func (c lineChanges) describeProse() (phrases []string) {
	removedCount, addedCount := len(c.removedLines), len(c.addedLines)
	if removedCount == addedCount && addedCount <= maxPhrases {
		for i := range addedCount {
			if phrase, ok := describeWords(c.removedLines[i], c.addedLines[i]); ok {
				phrases = append(phrases, phrase)
			}
		}
		if len(phrases) == addedCount {
			return slices.Compact(phrases)
		}
	}
	if phrase, ok := describeWords(strings.Join(c.removedLines, " "), strings.Join(c.addedLines, " ")); ok {
		return []string{phrase}
	}
	phrases = nil
	if changedCount := min(removedCount, addedCount); changedCount > 0 {
		phrases = append(phrases, events.FormatCount(changedCount, "line")+" changed")
	}
	if addedCount > removedCount {
		phrases = append(phrases, events.FormatCount(addedCount-removedCount, "line")+" added")
	} else if removedCount > addedCount {
		phrases = append(phrases, events.FormatCount(removedCount-addedCount, "line")+" removed")
	}
	return phrases
}

// describeWords quotes the words between the common prefix and the common suffix of two texts. ok is false if they are too long,
// or if the texts have the same words.
func describeWords(oldText, newText string) (phrase string, ok bool) {
	oldWords, newWords := strings.Fields(oldText), strings.Fields(newText)
	for len(oldWords) > 0 && len(newWords) > 0 && oldWords[0] == newWords[0] {
		oldWords, newWords = oldWords[1:], newWords[1:]
	}
	for len(oldWords) > 0 && len(newWords) > 0 && oldWords[len(oldWords)-1] == newWords[len(newWords)-1] {
		oldWords, newWords = oldWords[:len(oldWords)-1], newWords[:len(newWords)-1]
	}
	oldText, newText = strings.Join(oldWords, " "), strings.Join(newWords, " ")
	switch {
	case oldText == newText || !isQuotable(oldText) || !isQuotable(newText):
		return "", false
	case oldText == "":
		return quoteText(newText) + " added", true
	case newText == "":
		return quoteText(oldText) + " removed", true
	}
	return quoteText(oldText) + " to " + quoteText(newText), true
}

func quoteText(text string) string { return "“" + text + "”" }
