package github

import (
	"context"
	"fmt"
	"strings"

	sdk "github.com/google/go-github/v93/github"

	"spiral/events"
	"spiral/store/forge"
)

// ListChecks returns both the check runs and the commit statuses.
func (r *repository) ListChecks(ctx context.Context, commit events.Hash) (checks []forge.Check, _ error) {
	runs, err := forge.CollectItems(newPageFunc(func(page sdk.ListOptions) ([]*sdk.CheckRun, *sdk.Response, error) {
		results, response, err := r.newAPI().Checks.ListCheckRunsForRef(ctx, r.owner, r.name, commit.String(), &sdk.ListCheckRunsOptions{ListOptions: page})
		return results.GetCheckRuns(), response, err
	}))
	if err != nil {
		return nil, err
	}
	for _, run := range runs {
		checks = append(checks, convertCheckRun(run))
	}
	statuses, err := forge.CollectItems(newPageFunc(func(page sdk.ListOptions) ([]*sdk.RepoStatus, *sdk.Response, error) {
		combined, response, err := r.newAPI().Repositories.GetCombinedStatus(ctx, r.owner, r.name, commit.String(), &page)
		return combined.GetStatuses(), response, err
	}))
	for _, status := range statuses {
		checks = append(checks, forge.Check{Name: status.GetContext(), Description: status.GetDescription(), State: forge.ParseCheckState(status.GetState())})
	}
	return checks, err
}

func convertCheckRun(run *sdk.CheckRun) forge.Check {
	output := run.GetOutput()
	check := forge.Check{Name: run.GetName(), State: forge.CheckPassed, Description: strings.TrimSpace(output.GetTitle() + "\n" + output.GetSummary() + "\n" + output.GetText())}
	if output.GetAnnotationsCount() > 0 {
		check.OutputID = run.GetID()
	}
	if run.GetStatus() != "completed" {
		check.State = forge.CheckPending
	} else if conclusion := run.GetConclusion(); conclusion == "failure" || conclusion == "timed_out" {
		check.State = forge.CheckFailed
	}
	return check
}

// FetchCheckOutput returns the first page of annotations. GitHub serves a job's log from another host, which the client does not
// contact.
func (r *repository) FetchCheckOutput(ctx context.Context, check *forge.Check) (string, error) {
	if check.OutputID == 0 {
		return "", nil
	}
	annotations, _, err := r.newAPI().Checks.ListCheckRunAnnotations(ctx, r.owner, r.name, check.OutputID, &sdk.ListOptions{PerPage: pageSize})
	var output strings.Builder
	for _, annotation := range annotations {
		fmt.Fprintf(&output, "%s:%d: %s\n", annotation.GetPath(), annotation.GetStartLine(), annotation.GetMessage())
	}
	return output.String(), forge.UnwrapError(err)
}
