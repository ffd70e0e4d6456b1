package cli

import (
	"cmp"

	"github.com/spf13/cobra"

	"spiral/events/fault"
	"spiral/harness/project"
)

func (a *app) newRiskCommand() *cobra.Command {
	var options project.RoutingOptions
	command := &cobra.Command{
		Use:     "risk REV...",
		Short:   "Score the risk of commits in any git repository; needs no project or model",
		Example: "  spiral risk HEAD\n  spiral risk --repo ../service main..topic",
		Args:    cobra.MinimumNArgs(1),
		RunE: func(command *cobra.Command, revisions []string) error {
			options.Revisions = revisions
			scoredCommits, err := project.ScoreCommits(command.Context(), a.env, a.selectLocation(), options)
			if err != nil {
				return err
			}
			a.printJSON(scoredCommits...)
			return a.printPaged(command.Context(), func() { a.out.PrintRisks(scoredCommits) })
		},
	}
	command.Flags().StringVar(&options.CodeRepo, "repo", "", "the `PATH` of the code repository (default: the project's, or else the current directory)")
	command.Flags().StringVar(&options.Policy, "policy", "", "score with the [routing] table in `FILE` instead of the project's or the default")
	return command
}

func (a *app) newRouteCommand() *cobra.Command {
	var options project.RoutingOptions
	var maxCount int
	replayCommand := &cobra.Command{
		Use:     "replay [REV...]",
		Short:   "Show how a routing policy would have routed past items or commits, and its cost",
		Example: "  spiral route replay --policy uniform\n  spiral route replay --policy stricter.toml --repo ../service -n 500",
		RunE: func(command *cobra.Command, revisions []string) error {
			if options.Revisions = revisions; maxCount < 1 {
				return fault.New(fault.Usage, "-n must be 1 or more").WithHint("Specify the number of items or commits to replay.")
			}
			result, err := project.ReplayRouting(command.Context(), a.env, a.selectLocation(), options, maxCount)
			if err != nil {
				return err
			}
			a.printJSON(result.Rerouting)
			noun := "item"
			if result.ReplaysCommits {
				noun = "commit"
			}
			a.out.PrintRerouting(result.Rerouting, noun, cmp.Or(result.CandidateName, "the shadow policy"))
			return nil
		},
	}
	flags := replayCommand.Flags()
	flags.StringVar(&options.Policy, "policy", "", "the policy to test: by-risk, uniform, or a `FILE` with a [routing] table (default: the project's [shadow], or else uniform)")
	flags.StringVar(&options.CodeRepo, "repo", "", "replay the commits of the repository at `PATH`; needs no project")
	flags.IntVarP(&maxCount, "max-count", "n", 200, "replay the last `N` items or commits")
	command := &cobra.Command{Use: "route", Short: "Test a routing policy without calling a model", Args: cobra.NoArgs, RunE: requireSubcommand}
	command.AddCommand(replayCommand)
	return command
}
