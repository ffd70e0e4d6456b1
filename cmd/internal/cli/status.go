package cli

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"spiral/events"
	"spiral/events/query"
	"spiral/harness/project"
	"spiral/render/terminal"
)

// statusJSON is what `status --json` prints. project.CloneStatus documents the added fields.
type statusJSON struct {
	query.Status
	Running   bool     `json:"running,omitempty"`
	Behind    string   `json:"behind,omitempty"`
	Conflicts []string `json:"conflicts,omitempty"`
	Unpushed  int64    `json:"unpushed,omitempty"`
	Upgrade   string   `json:"upgrade,omitempty"`
}

func (a *app) newStatusCommand() *cobra.Command {
	command := &cobra.Command{Use: "status", Short: "Show the state of each gate and department, and what blocks the work", Args: cobra.NoArgs}
	return a.bindQuery(command, func(ctx context.Context, timeline query.Timeline, _ []string) error {
		status, err := timeline.GetStatus()
		if err != nil {
			return err
		}
		cloneStatus := new(project.CloneStatus)
		if a.atEvent == "" {
			if cloneStatus, err = a.project.ReadCloneStatus(ctx); err != nil {
				return err
			}
		}
		a.printJSON(statusJSON{status, cloneStatus.IsRunning, describeCheckout(cloneStatus), cloneStatus.ConflictPaths, cloneStatus.UnpushedCount, cloneStatus.UpgradeReason})
		a.out.PrintStatus(&status)
		a.printCloneStatus(cloneStatus)
		switch {
		case a.atEvent != "":
		case status.Asks > 0:
			a.printLine("Next: spiral calls")
		case cloneStatus.IsRunning:
			a.printLine("A runner is alive.")
		case !status.Done:
			a.suggestRun()
		}
		return nil
	})
}

// describeCheckout returns why the work tree differs from the log, or "" if they match or a runner is about to update it.
func describeCheckout(cloneStatus *project.CloneStatus) string {
	switch unrecordedCommits := cloneStatus.UnrecordedCommits; {
	case cloneStatus.CheckoutError != nil:
		return strings.TrimSuffix(terminal.DescribeError(cloneStatus.CheckoutError), ".")
	case unrecordedCommits != nil && unrecordedCommits.IsPlain():
		return "the branch has " + events.FormatCount(len(unrecordedCommits.Commits), "plain commit") + "; `spiral commit` records yours"
	case unrecordedCommits != nil && unrecordedCommits.IsFetched:
		return "the log ends before " + unrecordedCommits.Refusal.Error() + "; `spiral sync` takes in what is valid"
	case unrecordedCommits != nil:
		return "the log ends before " + unrecordedCommits.Refusal.Error() + "; `spiral verify` says what to do"
	case cloneStatus.IsCheckoutStale && !cloneStatus.IsRunning:
		return "`spiral run` brings them up to date"
	}
	return ""
}

func (a *app) printCloneStatus(cloneStatus *project.CloneStatus) {
	if difference := describeCheckout(cloneStatus); difference != "" {
		a.out.PrintLine(terminal.Yellow, "Your files and the log differ: %s.", difference)
	}
	if cloneStatus.ConflictError != nil {
		a.out.PrintLine(terminal.Yellow, "Conflict: %s", terminal.DescribeError(cloneStatus.ConflictError))
	}
	if cloneStatus.PendingEditsError != nil {
		a.out.PrintLine(terminal.Yellow, "Pending: %s", terminal.DescribeError(cloneStatus.PendingEditsError))
	}
	if cloneStatus.UnpushedCount > 0 && !cloneStatus.IsRunning {
		a.printLine("The remote lacks %s, which `spiral sync` pushes.", events.FormatCount(cloneStatus.UnpushedCount, "event"))
	}
	if cloneStatus.UpgradeReason != "" {
		a.out.PrintLine(terminal.Yellow, "An upgrade is pending: %s. An owner runs `spiral upgrade`.", cloneStatus.UpgradeReason)
	}
}
