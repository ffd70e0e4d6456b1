package cli

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"spiral/events"
	"spiral/events/fault"
	"spiral/events/query"
	"spiral/gateway/actions"
)

func (a *app) newCallsCommand() *cobra.Command {
	command := &cobra.Command{Use: "calls", Short: "Show the call sheet: the open questions, guesses and OFFERs", Args: cobra.NoArgs}
	return a.bindQuery(command, func(_ context.Context, timeline query.Timeline, _ []string) error {
		sheet, err := timeline.BuildCallSheet()
		if err != nil {
			return err
		}
		if len(sheet) == 0 {
			a.printLine("Nothing waits for you.")
		}
		a.printJSON(sheet...)
		a.out.PrintCallSheet(sheet)
		if notes := timeline.State.ListNotes(); len(notes) > 0 && timeline.State.HasProjectNotes() {
			a.out.PrintBlankLine()
			a.printLine("`spiral notes` lists %s.", events.FormatCount(len(notes), "standing note"))
		}
		return nil
	})
}

func (a *app) newAnswerCommand() *cobra.Command {
	command := &cobra.Command{
		Use:               "answer ASK TEXT",
		Short:             "Answer an ASK, or override a guess",
		Example:           `  spiral answer 7K3QZ9XW "2.39:1"`,
		Args:              cobra.MinimumNArgs(2),
		ValidArgsFunction: a.completeArgument(listCallSheetIDs(query.AskItem, query.GuessItem)),
	}
	return a.bindAction(command, func(ctx context.Context, person *actions.Person, args []string) error {
		ask, err := a.project.ViewLatestState().FindEvent(args[0])
		if err != nil {
			return fault.New(fault.FindKind(err), "%w", err).WithHint("Run `spiral calls` to see the questions and their ids.")
		}
		event, err := person.AnswerAsk(ctx, ask.ID, strings.Join(args[1:], " "))
		if err != nil {
			return err
		}
		return a.printActionResult(event, "Answered %q", event.Payload.FormatDescription())
	})
}

func (a *app) newOfferCommand() *cobra.Command {
	command := &cobra.Command{Use: "offer", Short: "Try or dismiss an OFFER, a suggestion from a department", Args: cobra.NoArgs, RunE: showHelp}
	command.AddCommand(
		a.newOfferDecisionCommand("try", "Ask the department that writes the target file to apply an OFFER", "Trying", (*actions.Person).TryOffer),
		a.newOfferDecisionCommand("dismiss", "Remove an OFFER from the call sheet", "Dismissed", (*actions.Person).DismissOffer),
	)
	return command
}

func (a *app) newOfferDecisionCommand(verb, shortHelp, doneLabel string, decide func(*actions.Person, context.Context, events.ID) (*events.Event, error)) *cobra.Command {
	command := &cobra.Command{Use: verb + " OFFER", Short: shortHelp, Args: cobra.ExactArgs(1), ValidArgsFunction: a.completeArgument(listCallSheetIDs(query.OfferItem))}
	return a.bindAction(command, func(ctx context.Context, person *actions.Person, args []string) error {
		offer, err := a.project.ViewLatestState().FindEvent(args[0])
		if err != nil {
			return err
		}
		event, err := decide(person, ctx, offer.ID)
		if err != nil {
			return err
		}
		return a.printActionResult(event, "%s the offer for %s", doneLabel, event.Target)
	})
}
