package cli

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"spiral/events"
	"spiral/events/query"
	"spiral/gateway/actions"
	"spiral/harness/project"
)

func (a *app) newWorkCommand() *cobra.Command {
	command := &cobra.Command{Use: "work", Short: "Add, list and manage the work items of a software project", Args: cobra.NoArgs, RunE: requireSubcommand}
	command.AddCommand(
		a.newWorkAddCommand(), a.newWorkListCommand(), a.newWorkShowCommand(),
		a.newItemActionCommand(events.Comment, "comment ITEM TEXT", "Request a revision of an item's change", cobra.ExactArgs(2)),
		a.newItemActionCommand(events.RetryItem, "retry ITEM [TEXT]", "Reset an item's fix cycles, or reopen a cancelled item", cobra.RangeArgs(1, 2)),
		a.newItemActionCommand(events.Cancel, "cancel ITEM", "Cancel an item; its branch and pull request are kept", cobra.ExactArgs(1)),
	)
	return command
}

func (a *app) newWorkListCommand() *cobra.Command {
	var stateNames []string
	command := &cobra.Command{Use: "list", Short: "List the items by state, with route, risk and evidence", Args: cobra.NoArgs}
	command.Flags().StringSliceVar(&stateNames, "state", nil, "list only the items in `STATE`")
	return a.bindQuery(command, func(ctx context.Context, timeline query.Timeline, _ []string) error {
		states, err := query.ParseItemStates(stateNames)
		if err != nil {
			return err
		}
		switch items, err := timeline.ListItems(-1, states...); {
		case err != nil:
			return err
		case len(items) == 0 && len(states) > 0:
			a.printLine("No item is %s. Next: spiral work list", strings.Join(stateNames, " or "))
			return nil
		case len(items) == 0:
			a.printLine(`No items. Next: spiral work add "TITLE"`)
			return nil
		default:
			a.printJSON(items...)
			return a.printPaged(ctx, func() { a.out.PrintItems(items) })
		}
	})
}

func (a *app) newWorkShowCommand() *cobra.Command {
	command := &cobra.Command{Use: "show ITEM", Short: "Show an item's risk, evidence, verdicts and diff", Args: cobra.ExactArgs(1), ValidArgsFunction: a.completeArgument(listItemNames)}
	return a.bindQuery(command, func(ctx context.Context, timeline query.Timeline, args []string) error {
		item, err := timeline.ReadItemDetail(args[0])
		if err != nil {
			return err
		}
		a.printJSON(item)
		return a.printPaged(ctx, func() { a.out.PrintItem(item) })
	})
}

func (a *app) newItemActionCommand(action events.SteeringAction, usageLine, shortHelp string, validateArgs cobra.PositionalArgs) *cobra.Command {
	command := &cobra.Command{Use: usageLine, Short: shortHelp, Args: validateArgs, ValidArgsFunction: a.completeArgument(listItemNames)}
	return a.bindAction(command, func(ctx context.Context, person *actions.Person, args []string) error {
		event, err := person.SteerItem(ctx, args[0], &events.Steering{Action: action, Text: strings.Join(args[1:], "")})
		if err != nil {
			return err
		}
		return a.printItemEvent(event)
	})
}

func (a *app) printItemEvent(event *events.Event) error {
	a.printLine("Recorded: %s (%s).", event.FormatHeadline(), event.ID.Short())
	a.suggestRun()
	return a.printEventsJSON(a.project, *event)
}

func listItemNames(timeline query.Timeline) (names []string) {
	for _, item := range timeline.State.ListOpenItems() {
		names = append(names, cobra.CompletionWithDesc(item.Name, events.TruncateLine(item.Title, maxDescriptionLength)))
	}
	return names
}

func (a *app) newWorkAddCommand() *cobra.Command {
	var options project.AddItemOptions
	command := &cobra.Command{
		Use: "add [TITLE]", Short: "Add a work item, from arguments or from an issue or a pull request", Args: cobra.MaximumNArgs(1),
		Example: "  spiral work add \"Retry uploads on 503\" --accept \"Gives up after five tries\"\n  spiral work add --issue 42\n  spiral work add --pull 57",
	}
	flags := command.Flags()
	flags.StringVar(&options.Item.Body, "body", "", "the item's description, as `TEXT`")
	flags.StringVar(&options.BodyFile, "body-file", "", "read the description from `FILE`")
	flags.StringArrayVar(&options.Item.Criteria, "accept", nil, "an acceptance `CRITERION`; repeatable")
	flags.StringArrayVar(&options.Item.Paths, "path", nil, "a `FILE` of the code that you expect to change; repeatable")
	flags.StringVar(&options.Issue, "issue", "", "take the title and body from the issue with this `NUMBER` or URL, on the code's forge")
	flags.StringVar(&options.Pull, "pull", "", "verify and review the pull request with this `NUMBER` or URL, without changing it")
	command.MarkFlagsMutuallyExclusive("body", "body-file", "issue", "pull")
	return a.bindAction(command, func(ctx context.Context, person *actions.Person, args []string) error {
		options.Item.Title = strings.Join(args, "")
		event, err := a.project.AddItem(ctx, person, options)
		if err != nil {
			return err
		}
		return a.printItemEvent(event)
	})
}
