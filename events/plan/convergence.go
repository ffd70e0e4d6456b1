package plan

import (
	"fmt"
	"slices"
	"strings"

	"spiral/events/config"
	"spiral/events/state"
	"spiral/events/work"
)

// Convergence lists the conditions that prevent the current gate from closing.
type Convergence struct {
	// DueTaskCount is the number of tasks that have a pending wake reason.
	DueTaskCount int `json:"owed"`
	// Flags is the number of open FLAGs of severity revise or block.
	Flags int `json:"flags"`
	// Asks is the number of open blocking ASKs.
	Asks int `json:"asks"`
	// MissingPaths lists the absent artifacts that the current gate or, since format 3, a closed gate requires.
	MissingPaths []string `json:"missing,omitempty"`
	// NeedsApproval is true if the gate requires a review and some artifact has changed since the last approval.
	NeedsApproval bool `json:"unapproved,omitempty"`
	// SubmittedItemCount is the number of work items that are submitted and not yet merged.
	SubmittedItemCount int `json:"submitted,omitempty"`
}

// ComputeConvergence evaluates the convergence conditions for s.
func ComputeConvergence(s *state.State) (c Convergence) {
	for range s.ListDueTasks() {
		c.DueTaskCount++
	}
	for flag := range s.ListOpenFlags() {
		if flag.IsBlocking() {
			c.Flags++
		}
	}
	for ask := range s.ListOpenAsks() {
		if ask.Body.Blocking {
			c.Asks++
		}
	}
	c.SubmittedItemCount = s.CountItems(work.Submitted)
	gates := s.Council().Gates
	index, _ := s.FindCurrentGate()
	c.MissingPaths = ListMissingClosedRequirements(s)
	if index < len(gates) {
		c.MissingPaths = append(c.MissingPaths, listMissingArtifacts(s, gates[index].Requires)...)
		c.NeedsApproval = gates[index].Review && s.Head().Fork == "" && !s.IsApproved()
	}
	return c
}

// ListMissingClosedRequirements returns the missing artifacts that closed gates require. It returns nil before format 3.
func ListMissingClosedRequirements(s *state.State) []string {
	if !s.HasUnmetRequirement() {
		return nil
	}
	return listMissingArtifacts(s, s.ListClosedRequirements())
}

// IsConverged reports whether all convergence conditions are met.
func (c Convergence) IsConverged() bool { return c.IsReadyForReview() && !c.NeedsApproval }

// IsReadyForReview reports whether all convergence conditions except approval are met.
func (c Convergence) IsReadyForReview() bool {
	return c.DueTaskCount+c.Flags+c.Asks+c.SubmittedItemCount+len(c.MissingPaths) == 0
}

// String lists the unmet conditions.
func (c Convergence) String() string {
	var parts []string
	appendCount := func(n int, singular, plural string) {
		if n == 1 {
			parts = append(parts, "1 "+singular)
		} else if n > 1 {
			parts = append(parts, fmt.Sprintf("%d %s", n, plural))
		}
	}
	appendCount(c.DueTaskCount, "task is due", "tasks are due")
	appendCount(c.Flags, "FLAG is open", "FLAGs are open")
	appendCount(c.Asks, "ASK waits", "ASKs wait")
	appendCount(c.SubmittedItemCount, "item waits to be merged", "items wait to be merged")
	if len(c.MissingPaths) > 0 {
		appendCount(len(c.MissingPaths), "required artifact is missing", "required artifacts are missing")
		parts[len(parts)-1] += " (" + strings.Join(c.MissingPaths[:min(len(c.MissingPaths), 3)], ", ") + ")"
	}
	if c.NeedsApproval {
		parts = append(parts, "the work awaits approval")
	}
	return strings.Join(parts, ", ")
}

// IsDone reports whether every gate has closed and c has converged.
func IsDone(s *state.State, c Convergence) bool {
	index, _ := s.FindCurrentGate()
	return index == len(s.Council().Gates) && c.IsConverged()
}

func listMissingArtifacts(s *state.State, requiredPatterns []config.Pattern) (missingPaths []string) {
	subjectsByCapture := map[string][]string{}
	for _, pattern := range requiredPatterns {
		captureSubjects, isCached := subjectsByCapture[pattern.Capture()]
		if !isCached {
			captureSubjects = ListSubjects(s, pattern.Capture())
			subjectsByCapture[pattern.Capture()] = captureSubjects
		}
		if len(captureSubjects) == 0 {
			if !s.HasMatch(pattern, config.AnyValue) {
				missingPaths = append(missingPaths, string(pattern))
			}
		}
		for _, subject := range captureSubjects {
			if pattern.AllowsSubject(subject) && !s.HasMatch(pattern, subject) {
				missingPaths = append(missingPaths, pattern.Expand(subject))
			}
		}
	}
	return missingPaths
}

// ListSubjects returns the values of capture across all subscriptions. Since format 3 only source files count, so leftover
// output does not make its deleted source required again.
func ListSubjects(s *state.State, capture string) (subjects []string) {
	if s.Council().Format >= 3 {
		return s.ListSourceSubjects(capture)
	}
	for department, subscription := range s.Council().ListSubscriptions() {
		if capture == "" || subscription.Capture() != capture {
			continue
		}
		for id := range s.ListTaskInstances(department.Name, subscription.Name) {
			if _, _, subject := id.Split(); !s.IsRetired(id) {
				subjects = append(subjects, subject)
			}
		}
	}
	slices.Sort(subjects)
	return slices.Compact(subjects)
}
