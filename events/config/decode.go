package config

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/BurntSushi/toml"

	"spiral/events/config/tomledit"
	"spiral/events/lazy"
)

// maxDecodingProblems limits the problems that are reported for one file.
const maxDecodingProblems = 50

// decodingErrorPrefix matches the position that the TOML decoder puts before its messages.
var decodingErrorPrefix = lazy.Regexp(`^toml: (line \d+)? ?(\(last key "(\\.|[^"])*"\))?:? ?`)

// DecodeTOML decodes text, the content of the file at path, into destination. Unknown keys are an error.
func DecodeTOML[T any](path, text string, destination *T) error {
	report := Report{Files: func(string) ([]byte, error) { return []byte(text), nil }}
	report.decodeText(path, text, destination)
	return report.Problems.Err()
}

// decodeText decodes the valid entries of text into destination, and reports the others. It returns false for a syntax error.
func (r *Report) decodeText[T any](path, text string, destination *T) (isDecoded bool) {
	file := Location{File: path}
	if err := tomledit.CheckNesting(text); err != nil {
		r.Add(file, newFileError(path, "%s", err))
		return false
	}
	metadata, err := toml.Decode(text, destination)
	if err == nil && len(metadata.Undecoded()) == 0 {
		return true
	}
	document, syntaxErr := tomledit.Parse(text)
	if syntaxErr != nil {
		parseErr, _ := errors.AsType[toml.ParseError](syntaxErr)
		r.Add(file, newLineError(path, 1+strings.Count(text[:min(max(parseErr.Position.Start, 0), len(text))], "\n"), describeDecodingError(syntaxErr), "Fix the TOML syntax. Text needs quotes, and a list needs brackets and commas."))
		return false
	}
	problemCount := len(r.Problems)
	validText := (&entryChecker[T]{Report: r, path: path, maxProblemCount: problemCount + maxDecodingProblems}).checkTables(document)
	if len(r.Problems) == problemCount { // each entry is valid by itself
		r.Add(file, newFileError(path, "%w", describeDecodingError(errors.Join(err, newUnknownKeyError(metadata.Undecoded())))))
		return false
	}
	_, err = toml.Decode(validText, destination)
	return err == nil && len(r.Problems) < problemCount+maxDecodingProblems
}

func describeDecodingError(err error) error {
	return errors.New(strings.ReplaceAll(decodingErrorPrefix().ReplaceAllString(err.Error(), ""), `'\u00a0'`, "a no-break space"))
}

func newUnknownKeyError(keys []toml.Key) error {
	if len(keys) == 0 {
		return nil
	}
	return fmt.Errorf("unknown setting %q", keys[0].String())
}

// entryChecker decodes each header and entry of a file separately into a T, because the decoder stops at its first error and does
// not know the line of an entry in an array of tables.
type entryChecker[T any] struct {
	*Report
	path            string
	maxProblemCount int
}

// checkTables reports the invalid headers and entries of document, and returns the text of the others.
func (c *entryChecker[T]) checkTables(document *tomledit.Document) (validText string) {
	var parents []tomledit.Table
	countByPath := map[string]int{}
	for _, table := range document.Tables {
		parents = slices.DeleteFunc(parents, func(parent tomledit.Table) bool { return !strings.HasPrefix(table.Path, parent.Path+".") })
		parents = append(parents, table)
		headers := ""
		for _, parent := range parents {
			headers += parent.Header + "\n"
		}
		location := Location{File: c.path, Table: table.Path, Index: countByPath[table.Path]}
		if countByPath[table.Path]++; !c.checkStatement(Location{File: c.path, Key: table.Path}, table.Line, headers) {
			continue
		}
		table.Entries = slices.DeleteFunc(table.Entries, func(entry tomledit.Entry) bool {
			return !c.checkStatement(location.WithKey(entry.Key), entry.Line, headers+entry.Prefix+entry.Value)
		})
		validText += table.String()
	}
	return validText
}

// checkStatement reports whether text, which ends with the statement at location, can be decoded.
func (c *entryChecker[T]) checkStatement(location Location, line int, text string) (isValid bool) {
	if len(c.Problems) >= c.maxProblemCount {
		return false
	}
	metadata, err := toml.Decode(text, new(T))
	var hint string
	switch unknownKeys := metadata.Undecoded(); {
	case err != nil:
		err, hint = fmt.Errorf("invalid `%s`: %w", location.Key, describeDecodingError(err)), describeType(reflect.TypeFor[T](), location)
	case len(unknownKeys) > 0:
		err = newUnknownKeyError(unknownKeys)
		location.Key, hint = suggestKey(reflect.TypeFor[T](), unknownKeys[0])
	default:
		return true
	}
	c.Add(Location{File: c.path}, newLineError(c.path, line, err, hint))
	if location.Key != "" {
		c.invalidKeys = append(c.invalidKeys, location)
	}
	return false
}

// suggestKey returns the key of fileType that is similar to the unknown key, if any, and a hint.
func suggestKey(fileType reflect.Type, key toml.Key) (similarKey, hint string) {
	name := key[len(key)-1]
	knownKeys := listKeys(findKeyType(fileType, key[:len(key)-1]))
	switch similarKey = FindSimilar(name, knownKeys); {
	case slices.Contains(listKeys(fileType), name):
		return "", "Move it above the file's first [table]."
	case slices.Contains(listKeys(reflect.TypeFor[Allowlist]()), name) && fileType == reflect.TypeFor[subscriptionList]():
		return "", "Move it to " + allowlistFile + "."
	case len(key) == 1 && slices.Contains(listKeys(reflect.TypeFor[Subscription]()), name) && fileType == reflect.TypeFor[subscriptionList]():
		return "", "Put the line [[task]] above it."
	}
	return similarKey, DescribeChoices(name, knownKeys)
}

// describeType returns a hint that states the type of the entry at location.
func describeType(fileType reflect.Type, location Location) string {
	path := strings.TrimPrefix(location.Table+"."+location.Key, ".")
	switch keyType := findKeyType(fileType, strings.Split(path, ".")); {
	case keyType == nil:
	case keyType.Kind() == reflect.Slice && keyType.Elem().Kind() == reflect.Struct:
		return fmt.Sprintf("Start each entry with the line [[%s]].", path)
	case keyType.Kind() == reflect.Slice:
		return fmt.Sprintf(`Write a list, as in %s = ["a", "b"].`, location.Key)
	case keyType.Kind() == reflect.String:
		return fmt.Sprintf(`Write one string, as in %s = "a".`, location.Key)
	case keyType.Kind() == reflect.Bool:
		return "Write true or false, without quotes."
	}
	return "Fix " + location.File + " and try again."
}

// listFieldsByKey maps the TOML keys of a struct type, or of a list of structs, to their types.
func listFieldsByKey(tableType reflect.Type) map[string]reflect.Type {
	for tableType != nil && (tableType.Kind() == reflect.Pointer || tableType.Kind() == reflect.Slice) {
		tableType = tableType.Elem()
	}
	typeByKey := map[string]reflect.Type{}
	if tableType == nil || tableType.Kind() != reflect.Struct {
		return typeByKey
	}
	for _, field := range reflect.VisibleFields(tableType) {
		if key, _, _ := strings.Cut(field.Tag.Get("toml"), ","); field.IsExported() && !field.Anonymous && key != "-" {
			typeByKey[cmp.Or(key, strings.ToLower(field.Name))] = field.Type
		}
	}
	return typeByKey
}

func listKeys(tableType reflect.Type) []string {
	return slices.Sorted(maps.Keys(listFieldsByKey(tableType)))
}

// findKeyType returns the type of the value at path in a file of fileType, or nil.
func findKeyType(fileType reflect.Type, path []string) reflect.Type {
	for _, key := range path {
		fileType = listFieldsByKey(fileType)[strings.ToLower(key)]
	}
	return fileType
}
