package cli

import (
	"context"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"spiral/events"
	"spiral/events/fault"
	"spiral/gateway/actions"
	"spiral/harness/project"
	"spiral/hooks"
	"spiral/store"
)

func (a *app) newHooksCommand() *cobra.Command {
	command := &cobra.Command{Use: "hooks", Short: "Validate pushes with a server hook or a forge's required check", Args: cobra.NoArgs, RunE: showHelp}
	command.AddCommand(a.newHooksInstallCommand(), a.newPreReceiveCommand(), a.newCheckCommand(), a.newWorkflowCommand())
	return command
}

func (a *app) newHooksInstallCommand() *cobra.Command {
	var allowReinit bool
	command := &cobra.Command{
		Use:   "install BARE_REPO",
		Short: "Install the pre-receive hook in a repository on a git server, Gitea or GitLab",
		Args:  cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			program, err := os.Executable()
			if err != nil {
				return err
			}
			installResult, err := hooks.InstallPreReceive(command.Context(), a.env.ResolvePath(args[0]), program, allowReinit)
			if err != nil {
				return err
			}
			a.printJSON(installResult)
			a.printLine("Every push is now checked, by %s.", installResult.File)
			if installResult.PreviousHook != "" {
				a.printLine("The existing hook runs after it, as %s.", installResult.PreviousHook)
			}
			nextStep := "spiral publish URL"
			if allowReinit {
				a.printLine("Anyone who may push can now replace the log, once. To revoke that, run this command without --allow-reinit.")
				nextStep = "an owner runs `spiral reinit`"
			}
			a.printLine("It runs %s, which must remain executable by the server's user. Next: %s", program, nextStep)
			return nil
		},
	}
	command.Flags().BoolVar(&allowReinit, "allow-reinit", false, "accept one push of a new log that replaces the current one")
	return command
}

func (a *app) newPreReceiveCommand() *cobra.Command {
	return &cobra.Command{
		Use: "pre-receive", Short: "Validate a push; git runs this as its pre-receive hook", Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			updates, err := hooks.ReadUpdates(a.streams.In)
			if err != nil {
				return err
			}
			return a.withRepo(func(repo *store.Repo) error {
				if quarantine := a.env.Getenv("GIT_QUARANTINE_PATH"); quarantine != "" {
					repo.AddQuarantineDirectory(quarantine)
				}
				return hooks.ValidatePush(command.Context(), repo, updates)
			})
		},
	}
}

func (a *app) newCheckCommand() *cobra.Command {
	var genesis, ref, oldRevision string
	var allowsForeignCommits bool
	command := &cobra.Command{Use: "check --genesis HASH COMMIT", Short: "Validate a push or a pull request; CI runs this as the required check", Args: cobra.ExactArgs(1)}
	flags := command.Flags()
	flags.StringVar(&genesis, "genesis", "", "the full `HASH` of the project's first commit")
	flags.StringVar(&ref, "ref", store.BranchRef(store.Main), "the `REF` that COMMIT was pushed to, or would be merged into")
	flags.BoolVar(&allowsForeignCommits, "allow-foreign", false, "accept commits at the end of main that are not events, such as edits on the forge")
	flags.StringVar(&oldRevision, "old", "", "the `COMMIT` that the ref pointed to before")
	command.RunE = func(command *cobra.Command, args []string) error {
		var genesisHash events.Hash
		if genesisHash.UnmarshalText([]byte(strings.TrimSpace(genesis))) != nil || genesisHash.IsZero() || !strings.HasPrefix(ref, "refs/") {
			return fault.New(fault.Usage, "check needs --genesis as 40 hexadecimal digits, and --ref as a full name under refs/").WithHint("`spiral verify --json` prints the genesis.")
		}
		return a.withRepo(func(repo *store.Repo) (err error) {
			ctx, update := command.Context(), hooks.Update{Ref: ref, AllowsForeignCommits: allowsForeignCommits}
			if update.Old, err = repo.ResolveCommit(ctx, oldRevision); err != nil {
				return err
			}
			if update.New, err = repo.ResolveCommit(ctx, args[0]); err != nil {
				return err
			}
			if err = hooks.ValidateUpdate(ctx, repo, genesisHash, update); err == nil {
				a.printLine("Commit %s is valid for %s.", update.New.Short(), ref)
			}
			return err
		})
	}
	return command
}

func (a *app) newWorkflowCommand() *cobra.Command {
	var hasRunner bool
	command := &cobra.Command{
		Use:       "workflow " + strings.Join(a.env.Forges.Kinds(), "|"),
		Short:     "Generate and record the CI files for the required check",
		Args:      cobra.ExactArgs(1),
		ValidArgs: a.env.Forges.Kinds(),
	}
	command.Flags().BoolVar(&hasRunner, "runner", false, "also run the council in CI, on each push and comment and on a schedule")
	return a.bindAction(command, func(ctx context.Context, person *actions.Person, args []string) error {
		files, setupSteps, err := a.project.AddWorkflows(ctx, person, project.WorkflowOptions{ForgeKind: args[0], IncludeRunner: hasRunner, Overwrite: a.assumeYes})
		if err != nil {
			return err
		}
		a.printJSON(files...)
		for _, file := range files {
			a.printLine("Recorded %s", file.Path)
		}
		a.printLine("\n%s", strings.Join(setupSteps, "\n"))
		return nil
	})
}
