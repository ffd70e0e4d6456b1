package cli

import (
	"context"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"spiral/events"
	"spiral/events/fault"
	"spiral/events/plan"
	"spiral/gateway"
	"spiral/gateway/actions"
	"spiral/harness/project"
	"spiral/render/terminal"
	"spiral/store"
)

func (a *app) newForkCommand() *cobra.Command {
	var options project.ForkOptions
	var shouldClose bool
	command := &cobra.Command{
		Use:   "fork [NAME]",
		Short: "Start another timeline from any event, or list the timelines",
		Long: "Start another timeline just after an event: a git branch, fork/NAME, with its own ledger. " +
			"It spends only an allowance, which is debited on main first. Without a NAME, list the timelines.",
		Example: "  spiral fork wide --at 7K3QZ9XW\n  spiral --timeline wide answer 7K3QZ9XW \"2.39:1\"\n  spiral --timeline wide run",
		Args:    cobra.MaximumNArgs(1),
	}
	flags := command.Flags()
	flags.StringVar(&options.BaseEventName, "at", "", "fork just after `EVENT`; the default is the newest")
	flags.StringVar(&options.Allowance, "allowance", "", "the amount in `USD` that the fork may spend; the default is half of main's remaining budget")
	flags.BoolVar(&shouldClose, "close", false, "refund the unspent allowance of the fork NAME to main")
	command.MarkFlagsMutuallyExclusive("close", "at")
	command.MarkFlagsMutuallyExclusive("close", "allowance")
	a.completeFlag(command, "at", listRecentEvents)
	command.RunE = func(command *cobra.Command, args []string) error {
		ctx := command.Context()
		if len(args) == 0 && (shouldClose || options != project.ForkOptions{}) {
			return fault.New(fault.Usage, "missing argument NAME for the fork").WithHint("Run `spiral fork --help`.")
		} else if len(args) == 0 {
			return a.withProject(ctx, func(p *project.Project) error { return a.printTimelines(ctx, p) })
		}
		if options.Name = args[0]; shouldClose {
			timeline, err := project.ParseForkName(options.Name)
			if err != nil {
				return err
			}
			return a.withPerson(ctx, func(person *actions.Person) error { return a.closeFork(ctx, person, timeline) })
		}
		return a.withProject(ctx, func(p *project.Project) error {
			return p.Act(ctx, func(person *actions.Person) error { return a.startFork(ctx, person, options) })
		})
	}
	return command
}

func (a *app) startFork(ctx context.Context, person *actions.Person, options project.ForkOptions) error {
	fork, err := a.project.Fork(ctx, person, options)
	if err != nil {
		return err
	}
	a.printJSON(fork)
	name := strings.TrimPrefix(fork.Name, store.ForkPrefix)
	a.printLine("Started %s after %s.", fork.Name, fork.BaseEventID.Short())
	if fork.Allowance > 0 {
		a.printLine("It may spend %s, which main has set aside. `spiral promote %s` or `spiral fork --close %[2]s` gives back the rest.", terminal.FormatMoney(fork.Allowance), name)
	}
	a.printLine("Next: add --timeline %s to any command, as in `spiral calls --timeline %[1]s`, or `git switch %s` to work in its files", name, fork.Name)
	return nil
}

func (a *app) closeFork(ctx context.Context, person *actions.Person, timeline string) error {
	switch isRefunded, err := a.project.CloseFork(ctx, person, timeline); {
	case err != nil:
		return err
	case isRefunded:
		a.printLine("Refunded the unspent allowance of %s to main. Its events remain, and other timelines can reuse its recorded answers.", timeline)
	default:
		a.printLine("%s pays for nothing more. Main gets back what it did not spend once an owner runs `spiral fork --close %s`.", timeline, strings.TrimPrefix(timeline, store.ForkPrefix))
	}
	return nil
}

func (a *app) printTimelines(ctx context.Context, p *project.Project) error {
	timelines, err := p.ListTimelines(ctx)
	if err != nil {
		return err
	}
	a.printJSON(timelines...)
	for _, info := range timelines {
		stage := "at " + info.Status.Gate
		if info.Status.Done {
			stage = "done"
		}
		a.printLine("%-24s %-18s %s of %s", info.Name, stage, terminal.FormatSpent(info.Status.Ledger), terminal.FormatMoney(info.Allowance))
	}
	return nil
}

func (a *app) newCompareCommand() *cobra.Command {
	var showAll bool
	command := &cobra.Command{
		Use:     "compare A B",
		Short:   "Show where two timelines diverge, and how decisions, artifacts and cost differ",
		Long:    "Show where two timelines diverge, and how decisions, artifacts and cost differ. Either argument may also be another project's directory.",
		Example: "  spiral compare main wide\n  spiral compare ./film ./solo",
		Args:    cobra.ExactArgs(2),
	}
	command.Flags().BoolVar(&showAll, "all", false, "list every difference, as --json always does")
	command.RunE = func(command *cobra.Command, args []string) error {
		ctx := command.Context()
		return a.withComparisonSide(ctx, args[0], func(firstGateway *gateway.Gateway) error {
			return a.withComparisonSide(ctx, args[1], func(secondGateway *gateway.Gateway) error {
				comparison, err := firstGateway.CompareWith(ctx, secondGateway)
				if comparison.A.Name, comparison.B.Name = args[0], args[1]; err != nil {
					return err
				}
				a.printJSON(comparison)
				a.out.PrintComparison(&comparison, showAll)
				if len(comparison.Differences) > 0 && firstGateway.Repo.CommonDir == secondGateway.Repo.CommonDir {
					a.printLine("Next: git diff %s %s -- PATH, for the texts", firstGateway.Timeline, secondGateway.Timeline)
				}
				return nil
			})
		})
	}
	return command
}

// withComparisonSide calls use with the gateway of name, which is a project directory or else a timeline of this project.
func (a *app) withComparisonSide(ctx context.Context, name string, use func(*gateway.Gateway) error) error {
	location := project.Location{Dir: a.env.Dir, Timeline: name}
	if _, err := os.Stat(filepath.Join(a.env.ResolvePath(name), events.SettingsFile)); err == nil {
		location = project.Location{Dir: a.env.ResolvePath(name)}
	}
	return a.env.WithProject(ctx, location, func(p *project.Project) error { return use(p.Gateway) })
}

func (a *app) newPromoteCommand() *cobra.Command {
	var preferredSide string
	command := &cobra.Command{
		Use:   "promote NAME",
		Short: "Merge a fork's result into main, atomically",
		Long: "Merge a fork's artifacts, answers and rulings into main. They replace the council's work on main, and any answer that differs there. " +
			"Your other edits, notes and answers on main are kept. If the fork's work conflicts with one of them, nothing is promoted.",
		Args: cobra.ExactArgs(1),
	}
	command.Flags().StringVar(&preferredSide, "prefer", "", "resolve every conflict in favour of one `SIDE`: main or fork")
	command.RunE = func(command *cobra.Command, args []string) error {
		side := plan.Side(preferredSide)
		timeline, err := project.ParseForkName(args[0])
		if err != nil {
			return err
		} else if side != "" && side != plan.MainSide && side != plan.ForkSide {
			return fault.New(fault.Usage, "invalid --prefer value %q", preferredSide).WithHint("Use --prefer main or --prefer fork.")
		}
		ctx := command.Context()
		a.timeline = store.Main
		return a.withProject(ctx, func(p *project.Project) error {
			return p.Act(ctx, func(person *actions.Person) error { return a.promoteFork(ctx, person, timeline, side) })
		})
	}
	return command
}

func (a *app) promoteFork(ctx context.Context, person *actions.Person, timeline string, side plan.Side) error {
	promotion, err := a.project.Promote(ctx, person, timeline, plan.Preference{Default: side})
	switch {
	case err != nil:
		return err
	case promotion.Event == nil:
		a.printLine("%s is already promoted. Nothing was recorded.", timeline)
		return nil
	}
	promotedPayload := &promotion.Plan.Payload
	for _, answer := range promotedPayload.Answers {
		ask, _ := person.Gateway.State().GetAsk(answer.Ask)
		a.printLine("  %s → %s", events.TruncateLine(ask.Body.Question, 200), events.TruncateLine(answer.Text, 100))
	}
	a.printDecisions(&promotion.Decisions, timeline)
	return a.printActionResult(promotion.Event, "Promoted %s: %s, %s and %s", timeline,
		events.FormatCount(len(promotion.Plan.Files), "file"), events.FormatCount(len(promotedPayload.Answers), "answer"), events.FormatCount(len(promotedPayload.Disputes), "FLAG"))
}

func (a *app) printDecisions(decisions *actions.PromotedDecisions, timeline string) {
	if decisions.Roster != nil {
		a.printLine("  The roster has the fork's changes; `spiral key list` shows it.")
	}
	for _, change := range decisions.AutonomyChanges {
		a.printLine("  The autonomy of %s at %s is now %s.", change.Department, change.Gate, change.Level)
	}
	for _, item := range decisions.Items {
		a.printLine("  The item %q is now open on main.", item.Title)
	}
	if decisions.OpenOfferCount > 0 {
		a.printLine("  The fork keeps %s that main does not have; `spiral calls --timeline %s` lists them.", events.FormatCount(decisions.OpenOfferCount, "open OFFER"), timeline)
	}
}
