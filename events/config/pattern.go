package config

import (
	"fmt"
	"slices"
	"strings"
)

// Pattern matches paths. Within one path component, * matches any text, and {name} matches any non-empty text and captures it.
// {name=a,b} matches only the listed values, and {name!=a,b} all others. The captured values form the subject: see [BuildSubject].
// A trailing slash matches everything under a directory.
type Pattern string

// UnmarshalText reads a pattern, and accepts "dir/**" for "dir/".
func (p *Pattern) UnmarshalText(text []byte) error {
	pattern := string(text)
	if strings.HasSuffix(pattern, "/**") {
		pattern = strings.TrimSuffix(pattern, "**")
	}
	for name := range strings.SplitSeq(strings.TrimSuffix(pattern, "/"), "/") {
		before, wildcard, after := splitName(name)
		if name == "" || name == "." || name == ".." || strings.Contains(name, `\`) {
			return fmt.Errorf("pattern %q must be a path inside the project, with / as the separator", text)
		}
		if wildcard == "{}" || strings.Count(name, "{") > 1 || strings.ContainsAny(before+after, "*{}") {
			return fmt.Errorf("pattern %q must have at most one * or {capture} in each path component", text)
		}
	}
	*p = Pattern(pattern)
	return nil
}

// splitName splits one path component of a pattern at its wildcard.
func splitName(name string) (before, wildcard, after string) {
	start := strings.IndexAny(name, "*{")
	if start < 0 {
		return name, "", ""
	}
	end := start
	if name[start] == '{' {
		if end = strings.IndexByte(name, '}'); end < start {
			return name, "", ""
		}
	}
	return name[:start], name[start : end+1], name[end+1:]
}

// Match returns the captured subject and reports whether path matches p.
func (p Pattern) Match(path string) (subject string, ok bool) {
	var valueByName map[string]string
	if strings.Count(string(p), "{") > 1 {
		valueByName = map[string]string{}
	}
	if !p.matchCaptures(path, func(name, value string) bool {
		if subject = value; valueByName != nil {
			valueByName[name] = value
		}
		return true
	}) {
		return "", false
	}
	if valueByName != nil {
		subject = BuildSubject(p.Capture(), func(name string) string { return valueByName[name] })
	}
	return subject, true
}

// matchCaptures reports whether path matches p, and acceptValue returns true for the value of each capture.
func (p Pattern) matchCaptures(path string, acceptValue func(name, value string) bool) bool {
	for pattern := string(p); ; {
		namePattern, patternRest, patternHasMore := strings.Cut(pattern, "/")
		name, pathRest, pathHasMore := strings.Cut(path, "/")
		matchedText, captureName, ok := matchName(namePattern, name)
		if !ok || patternHasMore != pathHasMore || captureName != "" && !acceptValue(captureName, matchedText) {
			return false
		}
		if patternRest == "" {
			return true
		}
		pattern, path = patternRest, pathRest
	}
}

func matchName(namePattern, name string) (matchedText, captureName string, ok bool) {
	before, wildcard, after := splitName(namePattern)
	if wildcard == "" {
		return "", "", namePattern == name
	}
	matchedText, hasBefore := strings.CutPrefix(name, before)
	matchedText, hasAfter := strings.CutSuffix(matchedText, after)
	if wildcard == "*" || !hasBefore || !hasAfter {
		return matchedText, "", hasBefore && hasAfter
	}
	c := parseCapture(wildcard)
	return matchedText, c.name, c.allowsValue(matchedText)
}

// MatchesSubject reports whether path matches, and each capture of p has the value that it has in subject.
func (p Pattern) MatchesSubject(path, subject string) bool {
	return p.matchCaptures(path, func(name, value string) bool {
		expectedValue := GetSubjectValue(subject, name)
		return expectedValue == value || expectedValue == AnyValue
	})
}

// Expand replaces each capture with its value in subject. The result is a file or directory path if it has no *.
func (p Pattern) Expand(subject string) string {
	expandedText, rest := "", string(p)
	for {
		start, end := strings.IndexByte(rest, '{'), strings.IndexByte(rest, '}')
		if start < 0 {
			return expandedText + rest
		}
		expandedText += rest[:start] + GetSubjectValue(subject, parseCapture(rest[start:end+1]).name)
		rest = rest[end+1:]
	}
}

// Prefix returns the common prefix of all paths that match p for subject.
func (p Pattern) Prefix(subject string) string {
	prefix, _, _ := strings.Cut(p.Expand(subject), "*")
	return prefix
}

// Overlaps reports whether some path could match both patterns on a case-insensitive file system.
func (p Pattern) Overlaps(other Pattern) bool {
	for a, b := strings.ToLower(string(p)), strings.ToLower(string(other)); a != "" && b != ""; {
		nameA, restA, hasMoreA := strings.Cut(a, "/")
		nameB, restB, hasMoreB := strings.Cut(b, "/")
		if hasMoreA != hasMoreB || !namesOverlap(nameA, nameB) {
			return false
		}
		a, b = restA, restB
	}
	return true
}

func namesOverlap(a, b string) bool {
	beforeA, wildcardA, afterA := splitName(a)
	beforeB, wildcardB, afterB := splitName(b)
	if wildcardB == "" {
		_, _, ok := matchName(a, b)
		return ok
	}
	if len(wildcardB) > 1 && parseCapture(wildcardB).isList() {
		return slices.ContainsFunc(parseCapture(wildcardB).listValues(), func(value string) bool { return namesOverlap(a, beforeB+value+afterB) })
	}
	if wildcardA == "" || len(wildcardA) > 1 && parseCapture(wildcardA).isList() {
		return namesOverlap(b, a)
	}
	// Each name matches infinitely many texts, so exclusions cannot remove an overlap.
	return (strings.HasPrefix(beforeA, beforeB) || strings.HasPrefix(beforeB, beforeA)) &&
		(strings.HasSuffix(afterA, afterB) || strings.HasSuffix(afterB, afterA))
}

// MatchAny reports whether path matches one of the patterns, for any subject.
func MatchAny(patterns []Pattern, path string) bool {
	for _, pattern := range patterns {
		if pattern.MatchesSubject(path, AnyValue) {
			return true
		}
	}
	return false
}
