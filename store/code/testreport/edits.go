package testreport

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"spiral/events/lazy"
)

var (
	// commentPattern matches a blank line or a line comment, but no compiler directive.
	commentPattern  = lazy.Regexp(`^\s*($|// |# )`)
	importPattern   = lazy.Regexp(`^\s*((import|from|use) |(const|let|var) [^=]+= require\([^)]*\)[.\w]*;?$|(\w+ )?"[\w./-]+"$)`)
	wordPattern     = lazy.Regexp(`"[^"]*"|'[^']*'|\w+`)
	functionPattern = lazy.Regexp(`\b(func|function|def|fn)\b|=>|^\s*\w+\(\) *\{$`)
	// bypassPattern matches code that can keep the statements after it from running or from failing.
	bypassPattern = lazy.Regexp(`(?i:\b(return|exit|continue|break|goto|try|recover|x?fail|skip(now|f|test)?|ignore|todo)\b)|/\*|^\s*//go:build|^\s*(if|while) .*:$`)
)

// IsPureAddition reports whether diff, a unified diff of a test file, appears only to add tests. That is a heuristic: it rejects
// a diff that removes a line of code, or that inserts an early exit or an unbalanced block into existing code.
func IsPureAddition(diff string) bool {
	hunks := strings.Split(diff, "\n@@ ")[1:]
	return len(hunks) > 0 && !slices.ContainsFunc(hunks, canWeakenTest)
}

func canWeakenTest(hunk string) bool {
	var removedLines, addedLines []string
	for _, line := range strings.Split(hunk, "\n")[1:] {
		if text, isRemoved := strings.CutPrefix(line, "-"); isRemoved {
			removedLines = append(removedLines, text)
		} else if text, isAdded := strings.CutPrefix(line, "+"); isAdded {
			addedLines = append(addedLines, text)
		}
	}
	addedWords := wordPattern().FindAllString(strings.Join(addedLines, " "), -1)
	isDropped := func(word string) bool { return !slices.Contains(addedWords, word) }
	for _, line := range removedLines {
		// A line that only gains a comma or a line break, or is realigned, is kept. So is an import that gains names.
		switch index := slices.IndexFunc(addedLines, func(addedLine string) bool { return normalizeLine(addedLine) == normalizeLine(line) }); {
		case index >= 0:
			addedLines = slices.Delete(addedLines, index, index+1)
		case commentPattern().MatchString(line) && !strings.Contains(strings.ToLower(line), "output:"):
		case !importPattern().MatchString(line) || slices.ContainsFunc(wordPattern().FindAllString(line, -1), isDropped):
			return true
		}
	}
	return canBypassCode(slices.DeleteFunc(addedLines, commentPattern().MatchString))
}

// canBypassCode reports whether addedLines, outside the functions that they define, can keep existing code from running.
func canBypassCode(addedLines []string) bool {
	// functionIndent is the indentation of the added function that encloses the current line, or -1.
	functionIndent, braceDepth := -1, 0
	for _, line := range addedLines {
		code, indent := quotedTextPattern().ReplaceAllString(line, "_"), len(line)-len(strings.TrimLeft(line, " \t"))
		if braceDepth += strings.Count(line, "{") - strings.Count(line, "}"); functionIndent >= 0 && indent > functionIndent {
			continue
		}
		functionIndent = -1
		if location := functionPattern().FindStringIndex(code); location != nil && !strings.Contains(code, "defer ") {
			functionIndent, code = indent, code[:location[0]]
		}
		if bypassPattern().MatchString(code) || strings.Count(line, `"""`) == 1 {
			return true
		}
	}
	return braceDepth != 0
}

var quotedTextPattern = lazy.Regexp(`"(\\.|[^"\\])*"|'(\\.|[^'\\])*'`)

func normalizeLine(line string) string {
	return strings.TrimSuffix(strings.Join(strings.Fields(line), " "), ",")
}

// suiteKeys are the keys of a package.json that define its commands or configure a test runner.
var suiteKeys = strings.Fields("scripts config jest mocha ava tap vitest nyc c8")

// RestoreScripts returns the package.json changedText with the scripts and test configuration of baseText, and otherwise with its
// own bytes. isValid is false if either text is not a JSON object.
func RestoreScripts(baseText, changedText []byte) (mergedText []byte, isValid bool) {
	byteOrderMark := []byte("\uFEFF")
	if text, hasMark := bytes.CutPrefix(changedText, byteOrderMark); hasMark {
		mergedText, changedText = byteOrderMark, text
	}
	var baseValueByKey, changedValueByKey map[string]json.RawMessage
	if json.Unmarshal(bytes.TrimPrefix(baseText, byteOrderMark), &baseValueByKey) != nil || json.Unmarshal(changedText, &changedValueByKey) != nil || len(changedValueByKey) == 0 {
		return nil, false
	}
	maps.DeleteFunc(baseValueByKey, func(key string, _ json.RawMessage) bool { return !slices.Contains(suiteKeys, key) })
	decoder, copiedLength := json.NewDecoder(bytes.NewReader(changedText)), 0
	for _, _ = decoder.Token(); decoder.More(); { // the text is a valid object
		token, _ := decoder.Token()
		var value json.RawMessage
		_ = decoder.Decode(&value)
		if key, _ := token.(string); slices.Contains(suiteKeys, key) {
			baseValue, end := baseValueByKey[key], int(decoder.InputOffset())
			if baseValue == nil {
				baseValue = []byte("{}")
			} else if isSameJSON(baseValue, value) {
				continue // a package manager reformats the file when it adds a dependency
			}
			mergedText, copiedLength = slices.Concat(mergedText, changedText[copiedLength:end-len(value)], baseValue), end
		}
	}
	mergedText = append(mergedText, changedText[copiedLength:]...)
	for _, key := range slices.Sorted(maps.Keys(baseValueByKey)) {
		if changedValueByKey[key] == nil {
			mergedText = bytes.Replace(mergedText, []byte("{"), []byte(`{"`+key+`":`+string(baseValueByKey[key])+","), 1)
		}
	}
	return mergedText, true
}

// isSameJSON reports whether two valid JSON values differ only in white space.
func isSameJSON(first, second []byte) bool {
	var compactFirst, compactSecond bytes.Buffer
	return json.Compact(&compactFirst, first) == nil && json.Compact(&compactSecond, second) == nil && compactFirst.String() == compactSecond.String()
}
