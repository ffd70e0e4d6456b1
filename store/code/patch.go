package code

import (
	"slices"
	"strings"
	"unicode"

	"spiral/events/routing"
)

// measurePatch returns the metrics of patch, which holds the hunks of one file in unified format.
func measurePatch(patch string) (metrics routing.PatchMetrics) {
	isInHunk := false
	for line := range strings.Lines(patch) {
		if line[0] == '\\' {
			continue // the marker of a missing final newline
		}
		isChanged := line[0] == '+' || line[0] == '-'
		if isChanged && !isInHunk {
			metrics.HunkCount++
		}
		isInHunk = isChanged
		if text := strings.TrimSpace(line[1:]); line[0] == '+' && !isBlankOrComment(text) {
			if metrics.CodeLineCount++; containsBranch(text) {
				metrics.BranchLineCount++
			}
		}
	}
	return metrics
}

var (
	// commentMarkers start a comment if a space or the end of the line follows. That excludes directives such as //go:build and
	// #include, and dereferences.
	commentMarkers = strings.Fields("// /// //! # ## /* /** * */")
	branchKeywords = strings.Fields("if elif else for while case switch and or")
)

// isBlankOrComment reports whether line, which has no surrounding space, is empty or starts with a comment marker.
func isBlankOrComment(line string) bool {
	marker, rest, _ := strings.Cut(line, " ")
	_, afterComment, _ := strings.Cut(rest, "*/")
	return line == "" || slices.Contains(commentMarkers, marker) && afterComment == ""
}

// containsBranch reports whether line has a keyword or an operator of a condition or a loop, in any common language.
func containsBranch(line string) bool {
	for word := range strings.FieldsFuncSeq(line, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) && r != '_' }) {
		if slices.Contains(branchKeywords, word) {
			return true
		}
	}
	return strings.Contains(line, "&&") || strings.Contains(line, "||") || strings.Contains(line, " ? ")
}
