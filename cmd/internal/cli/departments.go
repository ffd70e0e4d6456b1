package cli

import (
	"context"
	"slices"

	"github.com/spf13/cobra"

	"spiral/events"
	"spiral/events/fault"
	"spiral/events/query"
	"spiral/gateway/actions"
)

func (a *app) newAutonomyCommand() *cobra.Command {
	var gate string
	command := &cobra.Command{
		Use: "autonomy [DEPARTMENT approve|ask|guess]", Short: "Show or set each department's autonomy level", Args: cobra.MaximumNArgs(2),
		Example:           "  spiral autonomy look guess\n  spiral autonomy story approve --gate ideation",
		ValidArgsFunction: a.completeArgument(listDepartmentNames),
	}
	command.Flags().StringVar(&gate, "gate", "", "show or set the level at `GATE` only (default: every gate)")
	a.completeFlag(command, "gate", listGateNames)
	runSet := a.bindAction(new(cobra.Command), func(ctx context.Context, person *actions.Person, args []string) error {
		change := events.AutonomyChange{Department: args[0], Gate: gate, Level: events.Autonomy(args[1])}
		event, err := person.SetAutonomy(ctx, change)
		if err != nil {
			return err
		}
		if event == nil {
			a.printLine("%s is at %s already. Nothing was recorded.", change.Department, change.Level)
			return nil
		}
		return a.printActionResult(event, "Set %s to %s: %s", change.Department, change.Level, change.Level.Describe())
	}).RunE
	runShow := a.bindQuery(command, func(_ context.Context, timeline query.Timeline, args []string) error {
		return a.showAutonomy(timeline, gate, args)
	}).RunE
	command.RunE = func(command *cobra.Command, args []string) error {
		if len(args) < 2 {
			return runShow(command, args)
		}
		if a.atEvent != "" {
			return fault.New(fault.Usage, "--at cannot be used to set a level").WithHint("Remove the --at flag.")
		}
		return runSet(command, args)
	}
	return command
}

func (a *app) showAutonomy(timeline query.Timeline, gate string, departments []string) error {
	levels := slices.DeleteFunc(timeline.ListAutonomyLevels(), func(level events.AutonomyChange) bool {
		return gate != "" && level.Gate != gate || len(departments) > 0 && level.Department != departments[0]
	})
	if len(levels) == 0 {
		return fault.New(fault.Failed, "the specified department or gate is not in the council").WithHint("Run `spiral autonomy` to list the departments and gates.")
	}
	a.printJSON(levels...)
	a.out.PrintAutonomy(levels)
	a.printLine("Next: spiral autonomy DEPARTMENT LEVEL, with --gate GATE for one gate")
	return nil
}

func (a *app) newStopCommand() *cobra.Command {
	var stop events.Stop
	command := &cobra.Command{
		Use: "stop DEPARTMENT", Short: "Pause one department, and cancel its running calls", Args: cobra.ExactArgs(1),
		Long:              "Make the active runner cancel a department's running calls. Recorded answers are kept. The department is paused until --resume, or the next `spiral run`.",
		ValidArgsFunction: a.completeArgument(listDepartmentNames),
	}
	command.Flags().BoolVar(&stop.Resume, "resume", false, "resume a stopped department")
	return a.bindAction(command, func(ctx context.Context, person *actions.Person, args []string) error {
		stop.Department = args[0]
		switch event, err := person.StopDepartment(ctx, stop, a.project.IsRunning()); {
		case err != nil:
			return err
		case event == nil && stop.Resume:
			a.printLine("No runner has paused %s. Nothing was recorded.", stop.Department)
		case event == nil:
			a.printLine("No runner is alive, so %s is not working. Nothing was recorded.", stop.Department)
		case stop.Resume:
			return a.printActionResult(event, "Resumed %s", stop.Department)
		default:
			return a.printActionResult(event, "Stopped %s until the next run, or `spiral stop %[1]s --resume`", stop.Department)
		}
		return nil
	})
}
