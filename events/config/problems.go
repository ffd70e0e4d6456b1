package config

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"spiral/events"
	"spiral/events/config/tomledit"
	"spiral/events/fault"
)

// Problem is one error or warning in a council's files.
type Problem struct {
	File string `json:"file"`
	// Line is zero if the file does not exist.
	Line      int          `json:"line,omitempty"`
	Message   string       `json:"message"`
	IsWarning bool         `json:"warning,omitempty"`
	Remedy    fault.Remedy `json:"-"`
	cause     error
}

// String returns the problem as FILE:LINE: MESSAGE.
func (p Problem) String() string {
	text := p.File
	if p.Line > 0 {
		text += fmt.Sprintf(":%d", p.Line)
	}
	if p.IsWarning {
		text += ": warning"
	}
	return text + ": " + p.Message
}

// Problems is a list of problems, and the cause of an error that reports them.
type Problems []Problem

// CountErrors returns the number of problems that are not warnings.
func (p Problems) CountErrors() (errorCount int) {
	for _, problem := range p {
		if !problem.IsWarning {
			errorCount++
		}
	}
	return errorCount
}

// Err returns an error that lists all of p, or nil if p has only warnings.
func (p Problems) Err() error {
	if p.CountErrors() == 0 {
		return nil
	}
	kind := fault.Failed
	if slices.ContainsFunc(p.Unwrap(), func(cause error) bool { return fault.FindKind(cause) == fault.Refused }) {
		kind = fault.Refused
	}
	err := fault.New(kind, "%w", p)
	if len(p) == 1 {
		return err.WithRemedy(p[0].Remedy)
	}
	for _, problem := range p {
		for _, step := range problem.Remedy.Steps {
			if !err.Remedy.Has(step.Action) {
				err = err.WithSteps(step)
			}
		}
	}
	return err.WithHint("Fix the files and try again.")
}

func (p Problems) Error() string {
	if len(p) == 1 {
		return p[0].String()
	}
	text := "the council has " + events.FormatCount(p.CountErrors(), "error")
	for _, problem := range p {
		if text += "\n" + problem.String(); problem.Remedy.Hint != "" {
			text += "\n  " + problem.Remedy.Hint
		}
	}
	return text
}

func (p Problems) Unwrap() (causes []error) {
	for _, problem := range p {
		if problem.cause != nil {
			causes = append(causes, problem.cause)
		}
	}
	return causes
}

// newFileError returns an error in the file at path. [Report.Add] adds its line.
func newFileError(path, format string, args ...any) error {
	return newLineError(path, 0, fmt.Errorf(format, args...), "Fix "+path+" and try again.")
}

func newLineError(path string, line int, cause error, hint string) error {
	return Problems{{File: path, Line: line, Message: cause.Error(), Remedy: fault.Remedy{Hint: hint}, cause: cause}}.Err()
}

// Location identifies a part of a TOML file. Only File is required.
type Location struct {
	File string
	// Table is the path of a table, or empty for the root. Index selects an element of an array of tables.
	Table string
	Index int
	// Key is an entry or a subtable of the table. Value is a string in that entry.
	Key, Value string
}

// WithKey returns the location of the entry key in the table of l.
func (l Location) WithKey(key string) Location {
	l.Key = key
	return l
}

// WithValue returns the location of value in the entry key.
func (l Location) WithValue[T ~string](key string, value T) Location {
	l.Key, l.Value = key, string(value)
	return l
}

// Report collects the problems of a council's files.
type Report struct {
	Files    Source
	Problems Problems
	// invalidKeys lists the entries that are misspelled or have the wrong type. Their absence is not reported as well.
	invalidKeys []Location
}

// Add records err, unless it is nil, as an error at location. An error that lists [Problems] keeps their files and lines.
func (r *Report) Add(location Location, err error) {
	if err == nil || slices.Contains(r.invalidKeys, location.WithValue(location.Key, "")) {
		return
	}
	problems, hasProblems := errors.AsType[Problems](err)
	if !hasProblems {
		problems = Problems{{File: location.File, Message: err.Error(), Remedy: fault.FindRemedy(err), cause: err}}
	}
	for _, problem := range problems {
		if problem.File != location.File {
			problem.Line = cmp.Or(problem.Line, r.findLine(Location{File: problem.File}))
		} else if problem.Line == 0 {
			problem.Line = r.findLine(location)
		}
		r.Problems = append(r.Problems, problem)
	}
}

// AddError records an error at location. hint is the next step.
func (r *Report) AddError(location Location, hint, format string, args ...any) {
	r.Add(location, fault.New(fault.Failed, format, args...).WithHint("%s", hint))
}

// AddWarning records a warning at location. hint is the next step.
func (r *Report) AddWarning(location Location, hint, format string, args ...any) {
	r.Problems = append(r.Problems, Problem{
		File: location.File, Line: r.findLine(location), Message: fmt.Sprintf(format, args...), IsWarning: true, Remedy: fault.Remedy{Hint: hint},
	})
}

// ListSortedProblems returns the problems by file and line, with spiral.toml first.
func (r *Report) ListSortedProblems() Problems {
	getSortKey := func(p Problem) string { return strings.TrimPrefix(p.File, events.SettingsFile) }
	return slices.SortedStableFunc(slices.Values(r.Problems), func(a, b Problem) int {
		return cmp.Or(cmp.Compare(getSortKey(a), getSortKey(b)), cmp.Compare(a.Line, b.Line))
	})
}

// findLine returns the line of the most specific part of location that exists, or zero if the file does not.
func (r *Report) findLine(location Location) int {
	data, err := r.Files(location.File)
	if err != nil {
		return 0
	}
	if location.Table == "" && location.Key == "" || len(data) > MaxFileSize {
		return 1
	}
	document, err := tomledit.Parse(DecodeText(data))
	if err != nil {
		return 1
	}
	return max(document.FindLine(location.Table, location.Index, location.Key, location.Value), 1)
}

// DescribeChoices returns a hint that suggests the choice most similar to name or, if none is similar, lists the choices.
func DescribeChoices(name string, choices []string) string {
	if choice := FindSimilar(name, choices); choice != "" {
		return fmt.Sprintf("Did you mean %q?", choice)
	}
	return "Choose from: " + strings.Join(choices, ", ") + "."
}

// FindSimilar returns the choice with the least edit distance from name, or "" if none is within a third of its length.
func FindSimilar(name string, choices []string) (similarChoice string) {
	const maxNameLength = 100
	if len(name) > maxNameLength {
		return ""
	}
	minDistance := max(len(name)/3, 1) + 1
	for _, choice := range choices {
		if distance := measureEditDistance(strings.ToLower(name), choice); distance < minDistance {
			similarChoice, minDistance = choice, distance
		}
	}
	return similarChoice
}

// measureEditDistance counts the insertions, deletions, substitutions and transpositions of bytes that turn a into b.
func measureEditDistance(a, b string) int {
	distances := make([][]int, len(a)+1)
	for i := range distances {
		distances[i] = make([]int, len(b)+1)
		for j := range distances[i] {
			switch {
			case i == 0 || j == 0:
				distances[i][j] = i + j
			case a[i-1] == b[j-1]:
				distances[i][j] = distances[i-1][j-1]
			case i > 1 && j > 1 && a[i-1] == b[j-2] && a[i-2] == b[j-1]:
				distances[i][j] = 1 + min(distances[i-2][j-2], distances[i-1][j], distances[i][j-1])
			default:
				distances[i][j] = 1 + min(distances[i-1][j-1], distances[i-1][j], distances[i][j-1])
			}
		}
	}
	return distances[len(a)][len(b)]
}
