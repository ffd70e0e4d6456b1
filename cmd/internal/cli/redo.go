package cli

import (
	"context"

	"github.com/spf13/cobra"

	"spiral/events"
	"spiral/events/fault"
	"spiral/gateway/actions"
)

func (a *app) newRedoCommand() *cobra.Command {
	var isDryRun bool
	command := &cobra.Command{
		Use: "redo [DEPARTMENT|TASK|PATH...]", Short: "Redo the work that was made with an earlier version of a skill", Args: cobra.ArbitraryArgs,
		Long: "Show the artifacts that were made with an earlier version of a skill, a rubric or a reference, and the cost of redoing them. After confirmation, " +
			"make their tasks due for the next run. Files that you edited or froze change only with your consent.",
		Example:           "  spiral redo --dry-run\n  spiral redo translator\n  spiral redo docs/fr/ --yes",
		ValidArgsFunction: a.completeArgument(listDepartmentNames),
	}
	command.Flags().BoolVar(&isDryRun, "dry-run", false, dryRunFlagUsage)
	return a.bindAction(command, func(ctx context.Context, person *actions.Person, scopes []string) error {
		preview, err := a.project.PreviewRedo(scopes)
		if err != nil {
			return err
		}
		a.out.PrintRedo(&preview)
		if a.printJSON(preview); preview.IsZero() {
			return nil
		}
		if isDryRun {
			a.printLine("Nothing was recorded. To redo the work, run the same command without --dry-run.")
			return nil
		}
		if !a.assumeYes && !a.askConfirmation("Redo it?") {
			return fault.New(fault.Refused, "the redo was not confirmed, and nothing was recorded").WithHint("To proceed, run the same command with --yes.")
		}
		if _, err := person.RequestRedo(ctx, preview.Stale.Wake); err != nil {
			return err
		}
		a.printLine("Made %s due.", events.FormatCount(len(preview.Stale.Wake), "task"))
		a.suggestRun()
		return nil
	})
}
