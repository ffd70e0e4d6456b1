package cli

import (
	"context"

	"github.com/spf13/cobra"

	"spiral/events"
	"spiral/events/fault"
	"spiral/gateway/actions"
	"spiral/harness/project"
)

func (a *app) newUndoCommand() *cobra.Command {
	var dryRun bool
	command := &cobra.Command{
		Use: "undo EVENT", Short: "Revert a change, an answer, a freeze, a note or an open FLAG", Args: cobra.ExactArgs(1),
		Long:              "Show which work becomes stale if EVENT is reverted and the cost of redoing it, and then append an event that reverts it. Nothing is deleted, and an undo can itself be undone.",
		ValidArgsFunction: a.completeArgument(listRecentEvents),
	}
	command.Flags().BoolVar(&dryRun, "dry-run", false, dryRunFlagUsage)
	return a.bindAction(command, func(ctx context.Context, person *actions.Person, args []string) error {
		undo, preview, err := a.project.PlanUndo(person, args[0])
		if err != nil {
			return err
		}
		a.out.PrintUndo(&preview)
		if dryRun {
			a.printJSON(preview)
			a.printLine("Nothing was recorded. Next: spiral undo %s", preview.Event.ID.Short())
			return nil
		}
		if !a.assumeYes && !a.askConfirmation("Undo it?") {
			return fault.New(fault.Refused, "nothing was undone").WithHint("To proceed, run `spiral undo %s --yes`.", preview.Event.ID.Short())
		}
		event, err := person.ApplyUndo(ctx, undo)
		if err != nil {
			return err
		}
		return a.printActionResult(event, "Undid %s", preview.Event.ID.Short())
	})
}

// resetResult is the JSON output of `drop` and `restore`.
type resetResult struct {
	DroppedCount  int `json:"dropped"`
	RestoredCount int `json:"restored"`
	// CarriedSpending is the cost of the dropped calls, which remains in the ledger.
	CarriedSpending *events.CarriedSpending `json:"carried,omitempty"`
}

func (a *app) newDropCommand() *cobra.Command {
	return a.bindProject(&cobra.Command{
		Use:   "drop",
		Short: "Delete the unpushed events that `git reset` removed from the branch",
		Long: "Delete from the log the unpushed events that `git reset` removed from the branch, and the departments' work after them. " +
			"The cost of their calls stays in the ledger. Pushed events cannot be dropped.",
		Args: cobra.NoArgs,
	}, a.dropReset)
}

func (a *app) dropReset(ctx context.Context, p *project.Project, _ []string) error {
	dropResult, err := p.DropReset(ctx)
	if err != nil {
		return err
	}
	if dropResult == nil {
		a.printLine("The branch has lost no unpushed event. To choose the events to drop, first run `git reset`.")
		return a.finishReset(ctx, resetResult{})
	}
	a.printLine("Dropped %s.", events.FormatCount(len(dropResult.Events), "event"))
	for _, event := range dropResult.Events {
		if p.Council().FindDepartment(event.Actor.Name) == nil {
			a.printLine("  %s  %s: %s", event.ID.Short(), event.Actor.Name, event.FormatHeadline())
		}
	}
	for _, event := range dropResult.RequiredEvents {
		a.printLine("Kept %s (%s), because forks, spending and keys cannot be dropped.", event.FormatHeadline(), event.ID.Short())
	}
	if dropResult.CarriedSpending != nil {
		a.printLine("What their calls cost stays in `spiral ledger`.")
	}
	return a.finishReset(ctx, resetResult{DroppedCount: len(dropResult.Events), CarriedSpending: dropResult.CarriedSpending})
}

func (a *app) newRestoreCommand() *cobra.Command {
	return a.bindProject(&cobra.Command{
		Use:   "restore",
		Short: "Restore the unpushed events that `git reset` removed from the branch",
		Args:  cobra.NoArgs,
	}, a.restoreReset)
}

func (a *app) restoreReset(ctx context.Context, p *project.Project, _ []string) error {
	reset, err := p.Gateway.RestoreReset(ctx)
	if err != nil {
		return err
	}
	if reset == nil {
		a.printLine("The branch has lost no unpushed event.")
		return a.finishReset(ctx, resetResult{})
	}
	a.printLine("Restored %s.", events.FormatCount(len(reset.Events), "event"))
	return a.finishReset(ctx, resetResult{RestoredCount: len(reset.Events)})
}

// finishReset records the commits that were made after a reset, and moves the checkout to the log's head.
func (a *app) finishReset(ctx context.Context, result resetResult) error {
	a.printJSON(result)
	if err := a.project.RecordCommits(ctx); err != nil {
		return err
	}
	return a.project.UpdateCheckout(ctx)
}
