// Package checks implements the film's deterministic critics, which apply to text from any model or person.
//
// The reason of each FLAG starts with its [Kind] and contains no shot number. The same defect therefore has the same reason on
// every wake, and can be matched to an earlier ruling.
package checks

import (
	"slices"
	"strings"

	"spiral/events"
	"spiral/events/bundle"
)

// Kind is a class of defect that a check reports.
type Kind string

// The Kind values.
const (
	TwoSpellings   Kind = "Two spellings"
	WrongSetting   Kind = "Wrong setting"
	WrongTime      Kind = "Wrong time of day"
	NotInScene     Kind = "Not in the scene"
	OnlyHeard      Kind = "Only heard"
	DualInSingle   Kind = "Dual dialogue in singles"
	CallInOneFrame Kind = "Call in one frame"
	TooLong        Kind = "Too long"
	AcrossScenes   Kind = "Contradiction"
)

var kinds = []Kind{TwoSpellings, WrongSetting, WrongTime, NotInScene, OnlyHeard, DualInSingle, CallInOneFrame, TooLong, AcrossScenes}

// ParseKind returns the Kind that prefixes a FLAG's reason, or "" if no check wrote the reason.
func ParseKind(reason string) Kind {
	if kind, _, _ := strings.Cut(reason, ": "); slices.Contains(kinds, Kind(kind)) {
		return Kind(kind)
	}
	return ""
}

func (k Kind) formatReason(detail string) string { return string(k) + ": " + detail }

// ListChecks returns the checks, keyed by the names that subscriptions.toml uses.
func ListChecks() map[string]bundle.Check {
	return map[string]bundle.Check{
		"well-formed":        checkWellFormed,
		"drawable":           checkDrawable,
		"one-spelling":       checkSpelling,
		"shot-matches-scene": checkShotsMatchScene,
		"speeches-covered":   checkSpeechesCovered,
		"passages-exist":     checkPassagesExist,
		"no-contradiction":   checkNoContradiction,
		"verdicts-cited":     checkVerdictsCited,
		"requirements-met":   checkRequirementsMet,
		"cut-fits-brief":     checkRunningTime,
	}
}

// listProposedFiles returns the task's own files with the proposal applied.
func listProposedFiles(request *bundle.Request) []events.File {
	files, replacedPaths := request.ListFiles(bundle.Proposed), map[string]bool{}
	for _, file := range files {
		replacedPaths[file.Path] = true
	}
	for _, file := range request.ListFiles(bundle.Current) {
		if !replacedPaths[file.Path] && !slices.Contains(request.Deleted, file.Path) {
			files = append(files, file)
		}
	}
	return files
}

// listCheckedFiles returns the task's own files with the proposal applied, and its inputs.
func listCheckedFiles(request *bundle.Request) []events.File {
	return append(listProposedFiles(request), request.ListFiles(bundle.Input)...)
}

func findFileText(files []events.File, path string) (string, bool) {
	if i := slices.IndexFunc(files, func(f events.File) bool { return f.Path == path }); i >= 0 {
		return files[i].Text, true
	}
	return "", false
}

// findLineContaining returns the first line of text that contains substring, trimmed, or "".
func findLineContaining(text, substring string) string {
	for line := range strings.Lines(text) {
		if substring != "" && strings.Contains(line, substring) {
			return strings.TrimSpace(line)
		}
	}
	return ""
}
