package cli

import (
	"context"

	"github.com/spf13/cobra"

	"spiral/events"
	"spiral/harness/project"
	"spiral/render/terminal"
)

type runOptions struct {
	project.RunOptions
	projectsFile    string
	dryRun, useTmux bool
}

func (a *app) newRunCommand() *cobra.Command {
	var options runOptions
	command := &cobra.Command{
		Use:   "run",
		Short: "Run the council until the work is done or needs a person",
		Long:  "Run the council until the work is done (exit code 0) or needs a person (exit code 4, after printing the call sheet). A run can be interrupted at any point and restarted.",
		Args:  cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			if options.projectsFile != "" {
				return a.runProjects(command.Context(), options)
			}
			return a.runProject(command.Context(), options)
		},
	}
	flags := command.Flags()
	flags.BoolVar(&options.Watch, "watch", false, "keep running, and continue whenever there is a new commit")
	flags.BoolVar(&options.TakeGuesses, "take-guesses", false, "answer each ASK with the council's guess; a cap is never raised")
	flags.BoolVar(&options.IsEconomy, "economy", false, "pay half price through the providers' flex tiers and batch APIs; a call can take up to a day")
	flags.StringVar(&options.Until, "until", "", "do not open the gates after `GATE`")
	flags.StringArrayVar(&options.OnlyPaths, "only", nil, "run every gate for only the subject of `PATH`, such as one scene; repeatable")
	flags.BoolVar(&options.dryRun, "dry-run", false, "estimate the cost of the remaining work, without calling a model")
	flags.BoolVar(&options.Offline, "offline", false, "do not contact the remote; another machine may then duplicate paid calls")
	flags.BoolVar(&options.TakeOver, "take-over", false, "end another machine's claim on the run; its allowance is counted as spent")
	flags.BoolVar(&options.Unattended, "unattended", false, "for CI and cron: after a failed run, do no work until a person has acted")
	flags.BoolVar(&options.RetryFailed, "retry-failed", false, "with --unattended, retry the failed tasks now")
	flags.BoolVar(&options.IsShared, "beside", false, "share the work items with other runs of this clone that use this flag")
	flags.BoolVar(&options.useTmux, "tmux", false, "show a tmux pane for each running task")
	flags.StringVar(&options.projectsFile, "projects", "", "run all the projects that `FILE` lists, within one concurrency limit")
	command.MarkFlagsMutuallyExclusive("offline", "take-over")
	markConflictingFlags(command, "dry-run", "watch", "only")
	addEngineFlags(command, &options.RunOptions)
	command.MarkFlagsMutuallyExclusive("tmux", "projects", "dry-run")
	command.MarkFlagsMutuallyExclusive("tmux", "engine")
	markConflictingFlags(command, "projects", "engine", "until", "only", "take-over", "beside")
	markConflictingFlags(command, "unattended", "watch", "engine")
	a.completeFlag(command, "until", listGateNames)
	return command
}

func (a *app) runProject(ctx context.Context, options runOptions) error {
	return a.withProject(ctx, func(p *project.Project) error {
		if options.dryRun {
			return a.printEstimate(p, options.IsEconomy)
		}
		a.progress, options.ReportCost = a.newProgress(p), !a.isJSONOutput
		if options.useTmux {
			options.OnStart = func() error { return a.openPanes(ctx, p) }
			defer a.closePanes()
		}
		result, err := p.Run(ctx, options.RunOptions)
		if result == nil {
			return err
		}
		if a.printRunResult(result); err == nil && result.Outcome.NeedsPerson() {
			return errWaiting
		}
		return err
	})
}

func (a *app) newProgress(p *project.Project) *terminal.Progress {
	return &terminal.Progress{
		Printer:       a.out,
		HasStatusLine: a.ownsTerminal(),
		Spent:         func() string { return terminal.FormatSpent(p.ViewLatestState().SumLedger()) },
		Question: func(id events.ID) string {
			ask, _ := p.Gateway.State().GetAsk(id)
			return ask.Body.Question
		},
		IsNote: func(id events.ID) bool {
			flag, _ := p.Gateway.State().GetFlag(id)
			return flag.ByPerson
		},
		IsWithdrawal: func(id events.ID) bool {
			flag, _ := p.Gateway.State().GetFlag(id)
			return flag.IsWithdrawal()
		},
		FindUnroutedNote: func(id events.ID) (string, bool) {
			s := p.Gateway.State()
			flag, _ := s.GetFlag(id)
			return flag.Body.Reason, s.IsUnroutedNote(&flag)
		},
	}
}

// printProgress prints a run update. It avoids withOutputLock, which clears the status line, since Progress throttles redraws.
// printCommand shows a model's command during a run. Other commands have no progress.
func (a *app) printCommand(update project.CommandProgress) {
	a.outputMu.Lock()
	defer a.outputMu.Unlock()
	switch {
	case a.progress == nil:
	case !a.isJSONOutput:
		a.progress.PrintCommand(update.Item, update.Run, update.Event != nil)
	case update.Event != nil:
		_ = a.printEventsJSON(a.project, *update.Event) // as in printProgress
	}
	_ = a.stdout.Flush() // as in printProgress
}

func (a *app) printProgress(update project.RunProgress) {
	a.outputMu.Lock()
	defer a.outputMu.Unlock()
	if a.panes != nil {
		a.panes.ShowTasks(update.RunningTasks)
	}
	if a.isJSONOutput {
		_ = a.printEventsJSON(a.project, update.Events...) // an unreadable event must not abort the run
	} else {
		a.progress.PrintEvents(update.Events)
		a.progress.UpdateStatusLine(update.RunningTasks, update.DueCount)
	}
	_ = a.stdout.Flush() // bufio retains the error, and Execute's final Flush reports it
}

// printVerification shows what a run is verifying. Other commands, and JSON output, have no progress.
func (a *app) printVerification(update project.VerificationProgress) {
	a.outputMu.Lock()
	defer a.outputMu.Unlock()
	if a.progress != nil && !a.isJSONOutput {
		a.progress.PrintVerification(update.Subject, update.Commands, update.Elapsed)
		_ = a.stdout.Flush() // as in printProgress
	}
}
