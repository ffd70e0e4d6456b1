package forge

import (
	"context"

	"spiral/events"
)

// CheckRecords accesses the results of a repository's CI.
type CheckRecords interface {
	// ListChecks returns the latest result of each check on commit.
	ListChecks(ctx context.Context, commit events.Hash) ([]Check, error)
	// FetchCheckOutput returns what the forge has of the output of check, beyond its Description. The text is untrusted.
	FetchCheckOutput(ctx context.Context, check *Check) (string, error)
}

// CheckState is the result of a check.
type CheckState string

// The CheckState values. CheckPassed also covers a check that was skipped or canceled, or that is allowed to fail.
const (
	CheckPending CheckState = "pending"
	CheckPassed  CheckState = "passed"
	CheckFailed  CheckState = "failed"
)

// Check is a CI job or a commit status. Its Name and Description are untrusted.
type Check struct {
	// Name is the same on a pull request and on its base branch.
	Name, Description string
	State             CheckState
	// OutputID identifies the check's output to FetchCheckOutput. It is zero if there is none.
	OutputID int64
}

// ParseCheckState converts a commit status of GitHub or Gitea.
func ParseCheckState(status string) CheckState {
	switch status {
	case "failure", "error":
		return CheckFailed
	case "pending", "running":
		return CheckPending
	}
	return CheckPassed
}
