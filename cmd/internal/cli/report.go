package cli

import (
	"context"

	"github.com/spf13/cobra"

	"spiral/events/query"
	"spiral/render/markdown"
)

func (a *app) newReportCommand() *cobra.Command {
	var includeSingleOccurrences bool
	command := &cobra.Command{Use: "report", Short: "List recurring defects by skill version, and the critics' disagreement rate", Args: cobra.NoArgs}
	command.Flags().BoolVar(&includeSingleOccurrences, "all", false, "also list the defects that were found once, as --json always does")
	return a.bindQuery(command, func(_ context.Context, timeline query.Timeline, _ []string) error {
		report, err := timeline.BuildReport()
		if err != nil {
			return err
		}
		minOccurrences := 2
		if includeSingleOccurrences {
			minOccurrences = 1
		}
		a.printJSON(report)
		a.out.PrintReport(&report, minOccurrences)
		a.printLine("Next: edit a skill or rubric in departments/, and try it with `spiral replay`")
		return nil
	})
}

func (a *app) newDailiesCommand() *cobra.Command {
	var includeAllGates bool
	command := &cobra.Command{
		Use: "dailies [GATE]", Short: "Show a gate's summary: its changes, debates, guesses and OFFERs", Args: cobra.MaximumNArgs(1),
		Long:              "Show a gate's summary as of the time it closed. The default is the last gate that closed. For an open gate, the summary covers the work so far.",
		ValidArgsFunction: a.completeArgument(listGateNames),
	}
	command.Flags().BoolVar(&includeAllGates, "all", false, "show every gate that has opened")
	return a.bindQuery(command, func(ctx context.Context, timeline query.Timeline, args []string) error {
		gates, err := timeline.SelectGates(args, includeAllGates)
		if err != nil {
			return err
		}
		if len(gates) == 0 {
			a.printLine("No gate has opened. Next: spiral run")
			return nil
		}
		for _, gate := range gates {
			dailies, err := a.project.ReadDailies(ctx, timeline, gate)
			if err != nil {
				return err
			}
			a.printJSON(dailies)
			a.printLine("%s", markdown.UnescapeText(markdown.FormatDailies(&dailies)))
		}
		a.printLine("Next: spiral log --why ID, for any item; spiral dailies GATE or --all, for the other gates")
		return nil
	})
}
