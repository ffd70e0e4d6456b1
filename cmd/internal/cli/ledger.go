package cli

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"spiral/events"
	"spiral/events/fault"
	"spiral/events/query"
	"spiral/gateway/actions"
	"spiral/render/sheet"
	"spiral/render/terminal"
)

const byShot = "shot"

func (a *app) newLedgerCommand() *cobra.Command {
	var groupBy string
	var isCSV bool
	command := &cobra.Command{Use: "ledger", Short: "Show the number and cost of model calls", Args: cobra.NoArgs}
	command.Flags().StringVar(&groupBy, "by", string(query.ByDepartment), "group by one of: "+strings.Join(query.ListDimensions(), ", ")+", or "+byShot+" for renders only")
	command.Flags().BoolVar(&isCSV, "csv", false, "print CSV, with exact amounts")
	a.completeFlag(command, "by", func(query.Timeline) []string { return append(query.ListDimensions(), byShot) })
	command.AddCommand(a.newLedgerCallsCommand(), a.newLedgerCorrectCommand())
	return a.bindQuery(command, func(_ context.Context, timeline query.Timeline, _ []string) error {
		renders, renderTotal, err := timeline.ListRenderCosts()
		switch {
		case err != nil:
			return err
		case groupBy == byShot && isCSV:
			return sheet.WriteRenders(a.stdout, renders)
		case groupBy == byShot:
			a.printJSON(renders...)
			a.out.PrintRenders(renders, renderTotal)
			return nil
		}
		lines, err := timeline.ListLedgerLines(query.Dimension(groupBy))
		if err != nil {
			return err
		}
		if isCSV {
			return sheet.WriteLedger(a.stdout, query.Dimension(groupBy), lines)
		}
		a.printJSON(lines...)
		a.out.PrintLedger(query.Dimension(groupBy), lines, timeline.SumLedger(), timeline.ListCaps())
		a.out.PrintRenderSummary(renderTotal)
		return nil
	})
}

func (a *app) newLedgerCallsCommand() *cobra.Command {
	var includeReported bool
	command := &cobra.Command{Use: "calls", Short: "List the calls whose cost is estimated, unknown or carried over", Args: cobra.NoArgs}
	command.Flags().BoolVar(&includeReported, "all", false, "also list the paid calls whose cost was reported or corrected")
	return a.bindQuery(command, func(_ context.Context, timeline query.Timeline, _ []string) error {
		calls, err := timeline.ListLedgerCalls(includeReported)
		switch {
		case err != nil:
			return err
		case len(calls) > 0:
			a.printJSON(calls...)
			a.out.PrintCalls(calls)
			a.printLine("Next: spiral show CALL, or spiral ledger correct CALL USD")
		case includeReported:
			a.printLine("No call has been paid for.")
		default:
			a.printLine("No call has an estimated or unknown cost. `spiral ledger calls --all` lists every paid call.")
		}
		return nil
	})
}

func (a *app) newLedgerCorrectCommand() *cobra.Command {
	var reason string
	var inputTokens, outputTokens uint32
	command := &cobra.Command{
		Use:   "correct CALL USD",
		Short: "Correct the cost of one call, to match the provider's invoice",
		Long: "Correct the cost of one call. The ledger and every spending cap then use that amount. Only an owner can do this. " +
			"CALL is the event id of the call's reservation or settlement. It may also be the id of carried-over spending, whose total is then corrected.",
		Example:           `  spiral ledger correct 7K3QZ9XW 0.02 --reason "January's invoice"`,
		Args:              cobra.ExactArgs(2),
		ValidArgsFunction: a.completeArgument(listUnreportedCallIDs),
	}
	flags := command.Flags()
	flags.StringVar(&reason, "reason", "", "record `TEXT` as the source of the amount")
	flags.Uint32Var(&inputTokens, "input-tokens", 0, "also set the call's input tokens to `N`")
	flags.Uint32Var(&outputTokens, "output-tokens", 0, "also set the call's output tokens to `N`")
	return a.bindAction(command, func(ctx context.Context, person *actions.Person, args []string) error {
		usd, err := events.ProjectScope.ParseAmount(args[1])
		if err != nil {
			return fault.New(fault.Usage, "%w", err).WithHint("Specify the call's total cost in US dollars, such as 0.09.")
		}
		booking, err := a.project.ViewLatestState().FindBooking(args[0])
		if err != nil {
			return err
		}
		cost := booking.Charge.Cost
		cost.USD = events.USD(usd)
		if flags.Changed("input-tokens") {
			cost.In = int64(inputTokens)
		}
		if flags.Changed("output-tokens") {
			cost.Out = int64(outputTokens)
		}
		cost.Cached = min(cost.Cached, cost.In)
		event, err := person.CorrectCost(ctx, booking.Event, events.Correction{Cost: cost, Reason: reason})
		if err != nil {
			return err
		}
		return a.printActionResult(event, "Corrected call %s from %s to %s", booking.Event.Short(), terminal.FormatMoney(booking.Charge.USD), terminal.FormatMoney(cost.USD))
	})
}

func listUnreportedCallIDs(timeline query.Timeline) (ids []string) {
	calls, _ := timeline.ListLedgerCalls(false) // on error, return no completion candidates
	for _, call := range calls {
		ids = append(ids, call.ID.Short())
	}
	return ids
}
