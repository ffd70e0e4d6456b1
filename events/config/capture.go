package config

import (
	"fmt"
	"slices"
	"strings"
)

// AnyValue, as a subject or as one value of a subject, matches every value that the capture allows. No path contains it.
const AnyValue = "*"

// capture is the wildcard {name}, {name=a,b} or {name!=a,b}.
type capture struct {
	name string
	// values is the comma-separated list of the only values allowed or, if isExclusion is set, of the values not allowed.
	values      string
	isExclusion bool
}

// parseCapture parses a wildcard that includes its braces.
func parseCapture(wildcard string) (c capture) {
	var hasValues bool
	if c.name, c.values, hasValues = strings.Cut(wildcard[1:len(wildcard)-1], "="); hasValues {
		c.name, c.isExclusion = strings.CutSuffix(c.name, "!")
	}
	return c
}

func (c capture) isList() bool { return c.values != "" && !c.isExclusion }

func (c capture) listValues() []string { return strings.Split(c.values, ",") }

// allowsValue reports whether c matches value. An exclusion ignores case, as some file systems do.
func (c capture) allowsValue(value string) bool {
	if c.values == "" {
		return value != ""
	}
	for listedValue := range strings.SplitSeq(c.values, ",") {
		if listedValue == value || c.isExclusion && strings.ToLower(listedValue) == strings.ToLower(value) { //nolint:staticcheck // Overlaps uses the same mapping
			return !c.isExclusion
		}
	}
	return c.isExclusion && value != ""
}

// listCaptures returns the captures of p, from left to right.
func (p Pattern) listCaptures() (captures []capture) {
	for name := range strings.SplitSeq(string(p), "/") {
		if _, wildcard, _ := splitName(name); len(wildcard) > 1 {
			captures = append(captures, parseCapture(wildcard))
		}
	}
	return captures
}

// ListCaptureNames returns the sorted names of the captures of p, without braces.
func (p Pattern) ListCaptureNames() (names []string) {
	for _, c := range p.listCaptures() {
		names = append(names, c.name)
	}
	slices.Sort(names)
	return names
}

// Capture returns the captures of p in canonical form: "", "{page}", or "{language}/{page}" with the names sorted.
func (p Pattern) Capture() string {
	start, end := strings.IndexByte(string(p), '{'), strings.LastIndexByte(string(p), '}')
	if start < 0 {
		return ""
	}
	if span := string(p[start : end+1]); !strings.ContainsAny(span, "/=") {
		return span
	}
	return formatCapture(p.ListCaptureNames())
}

func formatCapture(sortedNames []string) string {
	if len(sortedNames) == 0 {
		return ""
	}
	return "{" + strings.Join(sortedNames, "}/{") + "}"
}

// findCaptureProblem returns a description of the first capture of p that format does not allow, or "".
func (p Pattern) findCaptureProblem(format int) string {
	names := p.ListCaptureNames()
	switch {
	case format < 3 && len(names) > 1:
		return fmt.Sprintf("pattern %q has more than one {capture}, which needs format 3, and the project has format %d", p, format)
	case format < 3:
		return ""
	case len(slices.Compact(slices.Clone(names))) < len(names):
		return fmt.Sprintf("pattern %q captures one name twice", p)
	}
	for _, c := range p.listCaptures() {
		isInvalidValue := func(value string) bool {
			return value == "" || value[0] == '.' || value != strings.TrimSpace(value) || strings.ContainsAny(value, `<>:"|?*`)
		}
		if c.name == "" || strings.HasSuffix(c.name, " ") || strings.Contains(string(p), "=}") || c.values != "" && slices.ContainsFunc(c.listValues(), isInvalidValue) {
			return fmt.Sprintf("pattern %q has an invalid capture: expected {name}, {name=a,b} or {name!=a,b}, without spaces", p)
		}
	}
	return ""
}

// BuildSubject returns the subject that gives each name of capture, which is in canonical form, the value that getValue returns.
// With one name, the subject is the value. With several, it has the form "language=fr/page=intro".
func BuildSubject(capture string, getValue func(name string) string) string {
	names := Pattern(capture).ListCaptureNames()
	if len(names) == 1 {
		return getValue(names[0])
	}
	for i, name := range names {
		names[i] = name + "=" + getValue(name)
	}
	return strings.Join(names, "/")
}

// GetSubjectValue returns the value of the capture name in subject, or "". A subject with a single value has it for every name.
func GetSubjectValue(subject, name string) string {
	if !strings.Contains(subject, "/") {
		return subject
	}
	for assignment := range strings.SplitSeq(subject, "/") {
		if assignedName, value, _ := strings.Cut(assignment, "="); assignedName == name {
			return value
		}
	}
	return ""
}

// ProjectSubject returns the part of subject that concerns the names of capture.
func ProjectSubject(subject, capture string) string {
	if !strings.Contains(subject, "/") {
		return subject
	}
	return BuildSubject(capture, func(name string) string { return GetSubjectValue(subject, name) })
}

// BindPath returns subject, whose names are those of capture, with the values that p captures from path.
func (p Pattern) BindPath(path, capture, subject string) (boundSubject string, isMatch bool) {
	matchedSubject, isMatch := p.Match(path)
	if !isMatch || p.Capture() == capture {
		return matchedSubject, isMatch
	}
	names := p.ListCaptureNames()
	return BuildSubject(capture, func(name string) string {
		if slices.Contains(names, name) {
			return GetSubjectValue(matchedSubject, name)
		}
		return GetSubjectValue(subject, name)
	}), true
}

// AllowsSubject reports whether each capture of p allows its value in subject.
func (p Pattern) AllowsSubject(subject string) bool {
	return !strings.Contains(string(p), "=") || !slices.ContainsFunc(p.listCaptures(), func(c capture) bool {
		value := GetSubjectValue(subject, c.name)
		return value != AnyValue && !c.allowsValue(value)
	})
}

// ExcludeOverlap returns p with a value excluded from one capture, so that it does not overlap other. It returns p if there is
// no such value, or if other has the same capture.
func (p Pattern) ExcludeOverlap(other Pattern) Pattern {
	if !p.Overlaps(other) {
		return p
	}
	names, otherNames := strings.Split(string(p), "/"), strings.Split(string(other), "/")
	for i := range min(len(names), len(otherNames)) {
		before, wildcard, after := splitName(names[i])
		value, _, isMatch := matchName(names[i], otherNames[i])
		if len(wildcard) <= 1 || !isMatch || strings.ContainsAny(otherNames[i], "*{,") {
			continue
		}
		if c := parseCapture(wildcard); !c.isList() && !slices.Contains(other.ListCaptureNames(), c.name) {
			names[i] = before + "{" + c.name + "!=" + strings.TrimPrefix(c.values+","+value, ",") + "}" + after
			return Pattern(strings.Join(names, "/"))
		}
	}
	return p
}

// AreSubjectsRelated reports whether two subjects are equal, or one is a single value of the other.
func AreSubjectsRelated(a, b string) bool {
	return a == b || strings.Contains(a, "/") != strings.Contains(b, "/") && (strings.Contains(a+"/", "="+b+"/") || strings.Contains(b+"/", "="+a+"/"))
}
