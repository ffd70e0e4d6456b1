package cli

import (
	"context"
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"spiral/events/fault"
	"spiral/gateway/actions"
	"spiral/harness/project"
)

func (a *app) newUpgradeCommand() *cobra.Command {
	var options project.UpgradeOptions
	var preferences []string
	var showDiffs bool
	command := &cobra.Command{
		Use:   "upgrade",
		Short: "Upgrade the log format, and merge the current template into the project",
		Long: "Upgrade the log format, and do a three-way merge of the current template into spiral.toml, departments/ and the generated CI files, keeping your changes. " +
			"Before asking for confirmation, it shows the files that change, the tasks that must be redone and their cost. Only an owner can upgrade.",
		Example: "  spiral upgrade --dry-run --diff\n  spiral upgrade --prefer departments/camera/rubric.md=project\n  spiral upgrade --template ../my-council",
		Args:    cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) (err error) {
			ctx := command.Context()
			if options.PreferredSides, err = project.ParsePreferredSides(preferences); err != nil {
				return err
			}
			options.Quiet = a.isJSONOutput // the preview must be the only JSON object
			if !options.DryRun {
				return a.withPerson(ctx, func(person *actions.Person) error { return a.upgradeProject(ctx, person, options, showDiffs) })
			}
			return a.withProject(ctx, func(p *project.Project) error {
				person, err := p.IdentifyPerson()
				if err != nil {
					return err
				}
				return a.upgradeProject(ctx, person, options, showDiffs)
			})
		},
	}
	flags := command.Flags()
	flags.BoolVar(&options.DryRun, "dry-run", false, dryRunFlagUsage)
	flags.BoolVar(&showDiffs, "diff", false, "print the diff of each file")
	flags.StringVar(&options.Template, "template", "", "merge this `DIRECTORY`, a built-in template, or "+templateURLUsage+" (default: the project's built-in template)")
	flags.StringArrayVar(&preferences, "prefer", nil, "resolve conflicts in favour of one side, given as `[PATH=]SIDE` where SIDE is project or template; repeatable")
	return command
}

func (a *app) upgradeProject(ctx context.Context, person *actions.Person, options project.UpgradeOptions, showDiffs bool) error {
	upgradePlan, err := a.project.PlanUpgrade(ctx, person, options)
	if conflict, found := errors.AsType[*project.UpgradeConflictError](err); found {
		a.out.PrintConflicts(conflict.UnresolvedConflicts)
		a.printJSON(conflict.Preview)
	}
	if err != nil {
		return err
	}
	preview := upgradePlan.Preview
	if preview.IsUpToDate {
		a.printLine("The project is up to date. Nothing was recorded.")
		if preview.Template == "" && options.Template == "" {
			a.printLine("To merge a later version of your own council, add --template DIRECTORY.")
		}
		a.printJSON(preview)
		return nil
	}
	a.printUpgradePlan(upgradePlan, showDiffs)
	if options.DryRun {
		a.printLine("Nothing was recorded. To upgrade, run the same command without --dry-run.")
		a.printJSON(preview)
		return nil
	}
	if !a.assumeYes && !a.askConfirmation("Upgrade?") {
		a.printJSON(preview)
		return fault.New(fault.Refused, "the upgrade was not confirmed, and nothing was changed").WithHint("To proceed, run the same command with --yes.")
	}
	if err := a.project.RecordUpgrade(ctx, upgradePlan); err != nil {
		return err
	}
	a.printJSON(preview)
	a.printLine("Upgraded the project (%s).", preview.Event.Short())
	a.out.PrintOutdated(a.project.ViewLatestState().ListOutdatedDepartments())
	if !a.project.HasRemote() {
		a.suggestRun()
		return nil
	}
	if len(preview.AddedDepartments) > 0 {
		a.printLine("The keys of %s are on this machine. A runner elsewhere needs them, from `spiral key export`.", strings.Join(preview.AddedDepartments, ", "))
	}
	a.printLine("Next: spiral sync")
	return nil
}

func (a *app) printUpgradePlan(upgradePlan *project.UpgradePlan, showDiffs bool) {
	preview := upgradePlan.Preview
	a.out.PrintUpgrade(preview, showDiffs)
	if len(preview.Stale.Wake) > 0 && len(a.project.Council().Media) > 0 {
		a.printLine("Renders are not in that cost. An artifact that changes is rendered again, under the same cap.")
	}
	if !a.project.HasRemote() {
		return
	}
	if preview.FromFormat != preview.ToFormat {
		a.printLine("Every clone, server hook and CI job then needs this version of Spiral to read the log.")
	}
	if upgradePlan.PushesWorkflows {
		a.printLine("The upgrade is pushed at once, because the branch `approved` needs the new CI files too.")
	}
}
