package cli

import (
	"cmp"
	"context"
	"strings"

	"github.com/spf13/cobra"

	"spiral/events"
	"spiral/events/fault"
	"spiral/events/query"
	"spiral/harness/project"
)

type logOptions struct {
	causesOf, effectsOf string
	maxCount            int
	includeBookkeeping  bool
}

func (a *app) newLogCommand() *cobra.Command {
	var options logOptions
	command := &cobra.Command{
		Use:               "log [PATH]",
		Short:             "List events: all, those of a path, or the causes or effects of one",
		Example:           "  spiral log script/\n  spiral log --why shots/rooftop/02.md:5\n  spiral log --effects 7K3QZ9XW",
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: cobra.FixedCompletions(nil, cobra.ShellCompDirectiveDefault),
	}
	flags := command.Flags()
	flags.StringVar(&options.causesOf, "why", "", "list the decisions that `EVENT|PATH[:LINE]|TIMECODE` rests on, and its chain of causes")
	flags.StringVar(&options.effectsOf, "effects", "", "list the events that `EVENT` caused")
	flags.IntVarP(&options.maxCount, "max-count", "n", -1, "list at most `N` events")
	flags.BoolVar(&options.includeBookkeeping, "all", false, "include wakes and calls, as --json always does; with --why, search every input")
	a.completeFlag(command, "effects", listRecentEvents)
	return a.bindQuery(command, func(ctx context.Context, timeline query.Timeline, args []string) error {
		if err := options.validate(args); err != nil {
			return err
		}
		if options.causesOf != "" {
			return a.printExplanation(ctx, a.newHistory(timeline), &options)
		}
		eventSequence, err := selectEvents(a.newHistory(timeline), &options, args)
		if err != nil {
			return err
		}
		return a.withPager(ctx, func() error { return a.printEvents(ctx, eventSequence, &options) })
	})
}

// newHistory returns the History of timeline. Its SeekTimecode function also prints a description of the frame.
func (a *app) newHistory(timeline query.Timeline) project.History {
	history := project.History{Project: a.project, Timeline: timeline}
	if template := a.registry.Templates.FindPlayable(timeline.State.Council().Template); template != nil {
		history.SeekTimecode = func(timeline query.Timeline, timecode string) (events.Hash, error) {
			frame, err := template.Player.Seek(a.newSource(timeline), timecode)
			if err != nil || frame == nil {
				return events.Hash{}, err
			}
			a.printLine("%s\n", frame.Description)
			return frame.Commit, nil
		}
	}
	return history
}

func (o *logOptions) validate(args []string) error {
	switch {
	case o.causesOf != "" && o.effectsOf != "":
		return fault.New(fault.Usage, "--why and --effects are mutually exclusive").WithHint("Specify only one of the two flags.")
	case len(args) > 0 && o.causesOf+o.effectsOf != "":
		return fault.New(fault.Usage, "--why and --effects take no PATH argument").WithHint("Run `spiral log --help`.")
	}
	return nil
}

func selectEvents(history project.History, options *logOptions, args []string) (query.Events, error) {
	if options.effectsOf != "" {
		return history.ListEffects(options.effectsOf)
	}
	return history.ListEvents(strings.Join(args, ""))
}

// printExplanation prints the result of --why. As JSON it is the events of the chain, of which the first has the explanation's
// fields too.
func (a *app) printExplanation(ctx context.Context, history project.History, options *logOptions) error {
	explanation, err := history.Explain(ctx, options.causesOf, options.includeBookkeeping)
	if err != nil {
		return err
	}
	if options.maxCount >= 0 {
		explanation.Chain = explanation.Chain[:min(options.maxCount, len(explanation.Chain))]
		explanation.Grounds = explanation.Grounds[:min(options.maxCount, len(explanation.Grounds))]
	}
	if !a.isJSONOutput {
		return a.printPaged(ctx, func() { a.out.PrintExplanation(explanation) })
	}
	for _, event := range explanation.Chain {
		if err := a.writeJSON(struct {
			query.Event
			*query.Explanation
		}{event, explanation}); err != nil {
			return err
		}
		explanation = nil
	}
	return nil
}

func (a *app) printEvents(ctx context.Context, eventSequence query.Events, options *logOptions) error {
	printedCount := 0
	for event, err := range eventSequence {
		if err != nil || printedCount == options.maxCount || ctx.Err() != nil {
			return cmp.Or(err, ctx.Err())
		}
		if a.isJSONOutput {
			err = a.writeJSON(event)
		} else if options.includeBookkeeping || !event.Type.IsBookkeeping() || event.Type == events.ToolDenied || event.Type == events.CommandRan {
			a.out.PrintEvent(&event)
			_, err = a.stdout.Write(nil) // returns the error of a closed pipe
		} else {
			continue
		}
		if printedCount++; err != nil {
			return err
		}
	}
	return nil
}

func (a *app) newShowCommand() *cobra.Command {
	var showWholeCall bool
	command := &cobra.Command{
		Use:               "show EVENT",
		Short:             "Show an event with its changes and its model's input bundle",
		Long:              "Show an event with its changes and its model's input bundle. EVENT is an event id, a unique suffix of one, a commit hash, or a path, which selects the event that last wrote it.",
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: a.completeArgument(listRecentEvents),
	}
	command.Flags().BoolVar(&showWholeCall, "whole-call", false, "print the exact prompt and the whole answer of a call that several tasks shared")
	return a.bindQuery(command, func(ctx context.Context, timeline query.Timeline, args []string) error {
		origin, err := a.newHistory(timeline).FindEvent(args[0])
		if err != nil {
			return err
		}
		detail, err := origin.Timeline.ReadEventDetail(origin.Event.Commit)
		if err != nil {
			return err
		}
		a.printJSON(detail)
		return a.printPaged(ctx, func() { a.out.PrintEventDetail(&detail, showWholeCall) })
	})
}
