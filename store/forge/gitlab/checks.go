package gitlab

import (
	"context"
	"errors"
	"io"
	"slices"

	sdk "gitlab.com/gitlab-org/api/client-go/v3"

	"spiral/events"
	"spiral/store/forge"
)

// ListChecks returns the newest job of each name, because a commit can have several pipelines.
func (p *project) ListChecks(ctx context.Context, commit events.Hash) (checks []forge.Check, _ error) {
	statuses, err := forge.CollectItems(newPageFunc(func(page sdk.ListOptions) ([]*sdk.CommitStatus, *sdk.Response, error) {
		return p.api.Commits.GetCommitStatuses(p.path, commit.String(), &sdk.GetCommitStatusesOptions{ListOptions: page}, sdk.WithContext(ctx))
	}))
	for _, status := range slices.Backward(statuses) { // the default order is by ascending id
		if slices.ContainsFunc(checks, func(check forge.Check) bool { return check.Name == status.Name }) {
			continue
		}
		check := forge.Check{Name: status.Name, Description: status.Description, State: forge.CheckPending, OutputID: status.ID}
		if status.Status == "failed" && !status.AllowFailure {
			check.State = forge.CheckFailed
		} else if slices.Contains([]string{"success", "failed", "canceled", "skipped", "manual"}, status.Status) {
			check.State = forge.CheckPassed
		}
		checks = append(checks, check)
	}
	return checks, err
}

// FetchCheckOutput returns the job's log. A status that an external service reported has none.
func (p *project) FetchCheckOutput(ctx context.Context, check *forge.Check) (string, error) {
	trace, _, err := p.api.Jobs.GetTraceFile(p.path, check.OutputID, sdk.WithContext(ctx))
	if errors.Is(err, forge.ErrNotFound) {
		return "", nil
	} else if err != nil {
		return "", forge.UnwrapError(err)
	}
	output, err := io.ReadAll(trace)
	return string(output), err
}
