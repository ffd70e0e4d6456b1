// Package cli is the command line. Each command parses its flags, calls package project, and prints the result.
package cli

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"os/signal"
	"runtime/debug"
	"sync"
	"syscall"

	"github.com/spf13/cobra"

	"spiral/events"
	"spiral/events/fault"
	"spiral/harness/project"
	"spiral/render/markdown"
	"spiral/render/panes"
	"spiral/render/terminal"
	"spiral/templates"
)

// app holds the state of one command invocation.
type app struct {
	registry Registry
	streams  Streams
	env      *project.Environment
	// project is the open project. It is set only while withProject runs.
	project *project.Project

	timeline     string
	isJSONOutput bool
	assumeYes    bool
	atEvent      string

	stdout *bufio.Writer
	// out prints text to stdout, or discards it if isJSONOutput is set. Commands always call both out and printJSON.
	out *terminal.Printer
	// jsonErr is the first error of printJSON.
	jsonErr error
	// outputMu serializes output during a run, where notices arrive from several goroutines.
	outputMu sync.Mutex
	progress *terminal.Progress
	// panes is the tmux window of `run --tmux`, or nil.
	panes *panes.Window
	// hasValidArguments is set once the arguments pass validation. Errors before that are reported as usage errors.
	hasValidArguments bool
}

// errWaiting is returned by a run that is waiting for a person and has already printed the call sheet.
var errWaiting = errors.New("waiting for a person")

// Streams are the standard streams of an invocation.
type Streams struct {
	In       io.Reader
	Out, Err io.Writer
}

// newApp returns an app with a copy of env whose Reporter writes to streams.
func (r Registry) newApp(env project.Environment, streams Streams) *app {
	env.Extensions = r.Extensions
	env.DescribeRemedy = terminal.DescribeRemedy
	env.Templates, env.ReviewFormatter, env.DescribeItem = r.Templates.ForEngine(), markdown.ReviewFormatter{}, markdown.FormatItemPullRequest
	a := &app{registry: r, streams: streams, env: &env, stdout: bufio.NewWriterSize(streams.Out, 64<<10)}
	a.out = a.newPrinter(a.stdout, streams.Out)
	env.Reporter = terminalReporter{a}
	return a
}

// Registry holds the extensions and templates that a program registers with the command line.
type Registry struct {
	// Extensions.Templates is set from Templates.
	Extensions project.Extensions
	Templates  templates.Set
	// ReserveMemory, if set, is called before the process serves projectCount projects at once.
	ReserveMemory func(projectCount int)
}

// Main runs the command in os.Args with this process's streams and environment variables, and returns its exit code.
func (r Registry) Main() int {
	return r.Execute(newInterruptContext(), project.Environment{Variables: os.Environ()}, Streams{os.Stdin, os.Stdout, os.Stderr}, os.Args[1:])
}

// Execute runs the command in args, and returns its exit code. The registry replaces env.Extensions.
func (r Registry) Execute(ctx context.Context, env project.Environment, streams Streams, args []string) int {
	a := r.newApp(env, streams)
	root := a.newRootCommand()
	root.SetArgs(append([]string{}, args...)) // cobra reads os.Args if given nil
	root.SetErr(streams.Err)
	command, err := root.ExecuteContextC(ctx)
	err = cmp.Or(err, a.jsonErr, a.stdout.Flush())
	switch {
	case err == nil:
		return 0
	case errors.Is(err, errWaiting):
		return int(fault.Waiting)
	case ctx.Err() != nil:
		err = fault.New(fault.Interrupted, "interrupted").WithHint("Nothing recorded is lost. Run the command again to continue.")
	case !a.hasValidArguments:
		err = newUsageError(command, err)
	}
	remedy := project.FindRemedy(err)
	if remedy.Has(fault.ListTimelines) {
		a.out.Timeline = "" // the suggested command must not select the timeline that was not found
	}
	a.printProblem(err.Error(), terminal.DescribeRemedy(remedy))
	return int(fault.FindKind(err))
}

// newInterruptContext returns a context that the first signal cancels. The second signal exits the process. It never calls
// signal.Stop: if the shell had SIGINT ignored, that can leave a starting child process with Go's signal handler, on this
// process's stack.
func newInterruptContext() context.Context {
	ctx, cancel := context.WithCancel(context.Background())
	signals := make(chan os.Signal, 2)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	go func() {
		<-signals
		cancel()
		<-signals
		os.Exit(int(fault.Interrupted))
	}()
	return ctx
}

// BuildCommandTree returns the command tree, for generating the manual.
func (r Registry) BuildCommandTree() *cobra.Command {
	return r.newApp(project.Environment{}, Streams{Out: io.Discard, Err: io.Discard}).newRootCommand()
}

func (a *app) reserveMemory(projectCount int) {
	if a.registry.ReserveMemory != nil {
		a.registry.ReserveMemory(projectCount)
	}
}

func (a *app) newRootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:           "spiral",
		Short:         "Run a council of AI departments on a signed git log",
		Version:       readVersion(),
		SilenceErrors: true,
		SilenceUsage:  true,
		// Disable cobra's suggestions, because newUsageError prints its own on one line.
		DisableSuggestions:         true,
		SuggestionsMinimumDistance: 2,
		PersistentPreRunE: func(command *cobra.Command, _ []string) error {
			if a.isJSONOutput {
				a.out.Out = io.Discard
			}
			err := command.ValidateFlagGroups()
			a.hasValidArguments = err == nil
			return err
		},
	}
	root.SetOut(a.stdout)
	flags := root.PersistentFlags()
	flags.StringVarP(&a.env.Dir, "directory", "C", cmp.Or(a.env.Dir, "."), "run as if started in `DIR`")
	flags.StringVar(&a.timeline, "timeline", "", "the `NAME` of the timeline to use; the default is the checked-out one")
	flags.BoolVar(&a.isJSONOutput, "json", false, "print JSON; a list is printed as one object per line")
	flags.BoolVar(&a.assumeYes, "yes", false, "answer yes to every confirmation prompt")
	for _, group := range []struct {
		title    string
		commands []*cobra.Command
	}{
		{"Create and run a project:", []*cobra.Command{a.newInitCommand(), a.newCouncilCommand(), a.newRunCommand(), a.newBoardCommand(), a.newWorkerCommand(), a.newMcpCommand()}},
		{"Inspect and export:", []*cobra.Command{a.newStatusCommand(), a.newLogCommand(), a.newShowCommand(), a.newLedgerCommand(), a.newMediaCommand(), a.newDailiesCommand(), a.newReportCommand(), a.newExportCommand()}},
		{"Answer, edit and control:", []*cobra.Command{
			a.newCallsCommand(), a.newAnswerCommand(), a.newOfferCommand(), a.newNoteCommand(), a.newNotesCommand(), a.newCommitCommand(), a.newImportCommand(),
			a.newLockCommand(events.Freeze, "Prevent departments from changing a file or directory without asking you", "Froze", "is frozen already"),
			a.newLockCommand(events.Thaw, "Allow departments to change a frozen file or directory again", "Thawed", "is not frozen"),
			a.newUndoCommand(), a.newRedoCommand(), a.newDropCommand(), a.newRestoreCommand(), a.newStopCommand(), a.newAutonomyCommand(),
		}},
		{"Fork, compare and replay:", []*cobra.Command{a.newForkCommand(), a.newCompareCommand(), a.newPromoteCommand(), a.newReplayCommand()}},
		{"Work items and routing:", []*cobra.Command{a.newWorkCommand(), a.newRiskCommand(), a.newRouteCommand(), a.newPaneCommand()}},
		{"Remotes and review:", []*cobra.Command{a.newPublishCommand(), a.newJoinCommand(), a.newSyncCommand(), a.newReviewCommand(), a.newAbsorbCommand(), a.newHooksCommand()}},
		{"Security and maintenance:", []*cobra.Command{a.newVerifyCommand(), a.newDoctorCommand(), a.newUpgradeCommand(), a.newRebuildCommand(), a.newKeyCommand(), a.newAllowCommand(), a.newSecretsCommand(), a.newReinitCommand()}},
	} {
		root.AddGroup(&cobra.Group{ID: group.title, Title: group.title})
		for _, command := range group.commands {
			command.GroupID = group.title
			root.AddCommand(command)
			explainArguments(command)
		}
	}
	return root
}

func readVersion() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}
