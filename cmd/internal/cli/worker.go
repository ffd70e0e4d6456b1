package cli

import (
	"log/slog"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"spiral/events/fault"
	"spiral/harness/distributed"
	"spiral/harness/project"
	"spiral/render/terminal"
)

func (a *app) newWorkerCommand() *cobra.Command {
	var options project.WorkerOptions
	var pushesPerMinute int
	command := &cobra.Command{
		Use:   "worker [CLONE|URL]...",
		Short: "Execute the tasks of `run --engine temporal`, together with other workers",
		Long: "Serve projects for `spiral run --engine temporal` until stopped. Each is a clone, or a remote that is cloned under SPIRAL_HOME; " +
			"the default is the clone in the current directory. The log is written to standard error as JSON Lines.",
		Example: "  spiral worker\n  spiral worker --task-queue gpu --listen 127.0.0.1:9464 git@example.com:team/film.git",
		RunE: func(command *cobra.Command, projects []string) error {
			if pushesPerMinute < 0 {
				return fault.New(fault.Usage, "--pushes-per-minute cannot be negative").WithHint("Specify 0 to disable the limit.")
			} else if command.Flags().Changed("pushes-per-minute") {
				options.PushesPerMinute = &pushesPerMinute
			}
			if options.Concurrency < 1 || options.PollInterval <= 0 || options.GracePeriod < 0 {
				return fault.New(fault.Usage, "--concurrency and --poll must be positive, and --grace must not be negative").WithHint("Run `spiral worker --help` for the defaults.")
			}
			if err := checkQueue(options.Queue); err != nil {
				return err
			}
			if options.Projects = projects; len(projects) == 0 {
				options.Projects = []string{"."}
			}
			a.reserveMemory(len(options.Projects))
			a.assumeYes = false // --yes must not grant permissions to every project that a worker serves
			options.Timeline = a.timeline
			options.Log = slog.New(slog.NewJSONHandler(a.streams.Err, &slog.HandlerOptions{ReplaceAttr: describeRemedyAttr}))
			return project.RunWorker(command.Context(), a.env, options)
		},
	}
	addTemporalFlags(command, &options.TemporalOptions)
	flags := command.Flags()
	flags.IntVar(&options.Concurrency, "concurrency", 16, "the maximum number of concurrent wakes, over all projects")
	flags.IntVar(&pushesPerMinute, "pushes-per-minute", 0, "the push rate limit for each remote, or 0 for none; the default is 3, or none for a remote on this machine")
	flags.DurationVar(&options.PollInterval, "poll", 20*time.Second, "how often to check each remote for new commits")
	flags.DurationVar(&options.GracePeriod, "grace", 30*time.Second, "how long running tasks may continue after SIGINT or SIGTERM")
	flags.StringVar(&options.ListenAddress, "listen", "", "serve /healthz and /metrics at `HOST:PORT`")
	return command
}

// describeRemedyAttr replaces a log attribute that holds a fault.Remedy with the remedy's text.
func describeRemedyAttr(_ []string, attr slog.Attr) slog.Attr {
	if remedy, ok := attr.Value.Any().(fault.Remedy); ok {
		return slog.String(attr.Key, terminal.DescribeRemedy(remedy))
	}
	return attr
}

const localEngine, temporalEngine = "local", "temporal"

// addTemporalFlags adds the Temporal flags, whose values must be the same for a run and its workers.
func addTemporalFlags(command *cobra.Command, options *project.TemporalOptions) {
	flags := command.Flags()
	flags.StringVar(&options.Address, "address", "", "Temporal's `HOST:PORT`; the default is TEMPORAL_ADDRESS, or localhost:7233")
	flags.StringVar(&options.Namespace, "namespace", "", "Temporal's `NAMESPACE`; the default is TEMPORAL_NAMESPACE, or default")
	flags.StringVar(&options.Queue, "task-queue", distributed.DefaultQueue, "the `NAME` of the workers' task queue")
}

// addEngineFlags adds the flags that select the execution engine. With --engine temporal, they set options.Workers.
func addEngineFlags(command *cobra.Command, options *project.RunOptions) {
	var engine string
	var workerOptions project.WorkerRunOptions
	addTemporalFlags(command, &workerOptions.TemporalOptions)
	flags := command.Flags()
	flags.StringVar(&engine, "engine", localEngine, "where tasks run: `local` (this process) or temporal (the processes of 'spiral worker')")
	flags.StringToStringVar(&workerOptions.Routes, "route", nil, "send a department's work, or the renders of media, to another task queue, as `NAME=QUEUE`")
	flags.BoolVar(&workerOptions.Detach, "detach", false, "start 'run --watch' on the Temporal workers, and exit")
	_ = command.RegisterFlagCompletionFunc("engine", cobra.FixedCompletions([]string{localEngine, temporalEngine}, cobra.ShellCompDirectiveNoFileComp)) // fails only for an undefined flag
	command.MarkFlagsMutuallyExclusive("detach", "dry-run")
	command.PreRunE = func(*cobra.Command, []string) error {
		if engine != localEngine && engine != temporalEngine {
			return fault.New(fault.Usage, "unknown engine %q", engine).WithHint("Choose %s or %s.", localEngine, temporalEngine)
		}
		for _, name := range []string{"address", "namespace", "task-queue", "route", "detach"} {
			if flags.Changed(name) && engine == localEngine {
				return fault.New(fault.Usage, "--%s applies only to workers", name).WithHint("Add --engine temporal, or omit that flag.")
			}
		}
		if engine == temporalEngine && flags.Changed("offline") {
			return fault.New(fault.Usage, "--offline cannot be combined with --engine temporal, since workers require the remote").WithHint("Omit --offline or --engine.")
		}
		if engine == temporalEngine {
			options.Workers = &workerOptions
		}
		return checkQueue(workerOptions.Queue)
	}
}

func checkQueue(name string) error {
	if strings.TrimSpace(name) == "" {
		return fault.New(fault.Usage, "--task-queue is empty").WithHint("Specify a task queue name, or omit --task-queue.")
	}
	return nil
}
