package gitea

import (
	"context"
	"strings"

	"spiral/events"
	"spiral/store/forge"
)

func (r *repository) ListChecks(ctx context.Context, commit events.Hash) ([]forge.Check, error) {
	type combinedStatus struct {
		Statuses []struct{ Context, Description, Status string }
	}
	return listUntilEmptyPage(ctx, r, "commits/"+commit.String()+"/status?", func(combined combinedStatus) (checks []forge.Check) {
		for _, status := range combined.Statuses {
			// Gitea Actions ends a name with the event that started the workflow.
			name := strings.TrimSuffix(strings.TrimSuffix(status.Context, " (push)"), " (pull_request)")
			checks = append(checks, forge.Check{Name: name, Description: status.Description, State: forge.ParseCheckState(status.Status)})
		}
		return checks
	})
}

// FetchCheckOutput returns no text, because a commit status on Gitea has only a description.
func (*repository) FetchCheckOutput(context.Context, *forge.Check) (string, error) { return "", nil }
