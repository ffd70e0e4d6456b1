package cli

import (
	"io"
	"strings"

	"github.com/spf13/cobra"

	"spiral/events"
	"spiral/events/config"
	"spiral/events/fault"
	"spiral/harness/project"
)

func (a *app) newReinitCommand() *cobra.Command {
	var options project.ReinitOptions
	var textFile, genesis string
	command := &cobra.Command{
		Use:   "reinit",
		Short: "Replace the log with a new one, to remove a secret from the history",
		Long: "Replace the log, locally and on the remote, with a new one that has the current artifacts, decisions and spending. The new log omits the history, " +
			"every detected credential, and the paths and texts that you name. Rotate any published secret first. The command shows its plan and asks for confirmation. " +
			"Other clones then switch to the new log with --follow.",
		Example: "  spiral reinit --dry-run\n  spiral reinit --path notes/contract.md --text-file secrets.txt\n  spiral reinit --new-owner ann\n  spiral reinit --follow",
		Args:    cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) (err error) {
			if genesis != "" && (!options.Follow || options.TrustedGenesis.UnmarshalText([]byte(genesis)) != nil) {
				return fault.New(fault.Usage, "--genesis requires --follow, and takes 40 hexadecimal digits").WithHint("The new log's owner can print the genesis hash with `spiral verify --json`.")
			}
			if options.Texts, err = a.readTextsToRemove(options.Texts, textFile); err != nil {
				return err
			}
			report, err := project.Reinit(command.Context(), a.env, a.selectLocation(), options)
			if err != nil {
				return err
			}
			return a.printReinitReport(report, options.DryRun)
		},
	}
	flags := command.Flags()
	flags.StringArrayVar(&options.Paths, "path", nil, "remove the file or directory at `PATH`, relative to the project's root; repeatable")
	flags.StringArrayVar(&options.Texts, "text", nil, "remove every occurrence of `TEXT`; repeatable")
	flags.StringVar(&textFile, "text-file", "", "remove every occurrence of each line of `FILE`; - is standard input")
	flags.StringVar(&options.NewOwner, "new-owner", "", "if every owner's key is lost: make `NAME` an owner, and replace the keys that this machine lacks")
	flags.BoolVar(&options.DryRun, "dry-run", false, dryRunFlagUsage)
	flags.BoolVar(&options.Follow, "follow", false, "switch this clone to the new log on the remote, keeping your unpushed edits, or finish an interrupted reinit")
	flags.StringVar(&genesis, "genesis", "", "with --follow: trust the new log whose first commit is this full `HASH`, even if no known owner signed it")
	markConflictingFlags(command, "follow", "new-owner", "dry-run")
	return command
}

// readTextsToRemove returns the values of --text and the non-blank lines of --text-file, trimmed.
func (a *app) readTextsToRemove(values []string, textFile string) (texts []string, _ error) {
	for _, text := range values {
		texts = append(texts, strings.TrimSpace(text))
	}
	if textFile == "" {
		return texts, nil
	}
	data, err := a.readFileOrStdin(textFile, textFile == "-")
	if err != nil {
		return nil, err
	}
	for line := range strings.Lines(config.DecodeText(data)) {
		if line = strings.TrimSpace(line); line != "" {
			texts = append(texts, line)
		}
	}
	if len(texts) == len(values) {
		return nil, fault.New(fault.Failed, "%s contains no text", textFile).WithHint("Put each text to remove on its own line.")
	}
	return texts, nil
}

func (a *app) readFileOrStdin(name string, isStdin bool) ([]byte, error) {
	if isStdin {
		return io.ReadAll(io.LimitReader(a.streams.In, project.MaxInputSize))
	}
	return a.env.ReadInput(name)
}

func (a *app) confirmReinit(report *project.ReinitReport) bool {
	a.printReinitPlan(report)
	return a.assumeYes || a.askConfirmation("Has each secret been rotated, and should the log be replaced?")
}

func (a *app) printReinitReport(report *project.ReinitReport, isDryRun bool) error {
	a.printJSON(report)
	switch {
	case isDryRun:
		a.printReinitPlan(report)
		a.printLine("The log was not replaced. To do that, run the same command without --dry-run.")
	case report.MoveResult == nil:
		return fault.New(fault.Refused, "the log was not replaced").WithHint("Once each secret is rotated, run the same command with --yes.")
	case !a.isJSONOutput:
		a.printReinitResult(report)
	}
	return report.ConflictErr
}

// printList prints a labelled list on one line, or nothing if it is empty.
func (a *app) printList(label string, names []string) {
	const maxListedNames = 8
	if len(names) > maxListedNames {
		a.printLine("  %s: %s, and %d more", label, strings.Join(names[:maxListedNames], ", "), len(names)-maxListedNames)
	} else if len(names) > 0 {
		a.printLine("  %s: %s", label, strings.Join(names, ", "))
	}
}

func (a *app) printReinitPlan(report *project.ReinitReport) {
	plan := report.Plan
	a.printLine("Rotate each secret at its issuer first. A new log cannot recall the copies that others have fetched.")
	a.printLeaks(plan.Credentials)
	a.printLine("\nA new log continues from %s, with %s, %s, %s and $%s of spending. The history, with its prompts and answers, is left out.", plan.Previous.Head.Short(),
		events.FormatCount(plan.FileCount, "file"), events.FormatCount(plan.AssetCount, "asset"), events.FormatCount(plan.DecisionCount, "decision"), plan.Spent.USD)
	a.printList("removed, with the notes and OFFERs about them", plan.RemovedFiles)
	a.printList("kept, with a placeholder for the secret", plan.RedactedFiles)
	a.printList("assets dropped, and rendered again by a run that needs them", plan.DroppedAssets)
	a.printList("work items that start again", plan.RestartedItems)
	a.printList("forks that are not carried over, unless you promote them first", plan.Forks)
	if plan.OpenJobCount > 0 {
		a.printLine("  %s in flight would be lost, unless `spiral run` collects them first", events.FormatCount(plan.OpenJobCount, "paid job"))
	}
	if report.FromFormat < report.ToFormat {
		a.printLine("  the log format rises from %d to %d, so every clone, hook and CI job needs this version of Spiral", report.FromFormat, report.ToFormat)
	}
	if report.NewOwner != "" {
		a.printLine("  %s becomes an owner, with a key on this machine", report.NewOwner)
		a.printList("departments that get new keys", report.RekeyedDepartments)
	}
	if report.Remote != nil {
		a.printLine("It replaces main on %s by a forced push.", report.RemoteURL)
		a.printList("branches deleted there", report.Remote.DeletedBranches)
		a.printList("branches left there, which may hold the old history", report.Remote.KeptBranches)
		if report.Remote.ForeignCount > 0 {
			a.printLine("  %s on it would be dropped", events.FormatCount(report.Remote.ForeignCount, "foreign commit"))
		}
	}
}

func (a *app) printReinitResult(report *project.ReinitReport) {
	migration := report.MoveResult
	a.printLine("\nThis clone is on the new log, which starts at %s.", report.Genesis)
	a.printList("your edits, uncommitted in the work tree", migration.EditedPaths)
	a.printList("conflicts to resolve", migration.ConflictPaths)
	a.printList("redacted, since they held what the new log removed", migration.RedactedItems)
	a.printList("not carried over, since the new log removed them", migration.WithheldPaths)
	for _, fork := range migration.Forks {
		a.printLine("  %s is left behind, with its edits: `git log -p %sspiral/%[1]s` shows them", fork, migration.BackupRefPrefix)
	}
	if migration.ReappendedCount > 0 {
		a.printLine("  recorded again: %s", events.FormatCount(migration.ReappendedCount, "unpushed action"))
	}
	for _, reason := range migration.RefusalReasons {
		a.printProblem("not recorded again: "+reason, "")
	}
	if migration.BackupRefPrefix != "" {
		a.printLine("The old log and your original edits, with all that was removed, stay on this disk under %s. To delete them, clone again and delete this directory.", migration.BackupRefPrefix)
	}
	if report.IsBuiltHere && report.RemoteURL != "" {
		a.printLine("A forge keeps the old commits, pull requests and LFS objects until you purge them or delete the repository; docs/secrets.md has the steps. Protect main and approved again.")
		a.printLine("Every other clone runs `spiral reinit --follow --genesis %s`.", report.Genesis)
	}
	if report.HasWorkItems {
		a.printLine("Consent to work on the code is given to one log, so each machine that runs this one needs `spiral allow`.")
	}
	nextCommand := "spiral status"
	switch {
	case len(migration.EditedPaths) > 0:
		nextCommand = "spiral commit"
	case !report.IsBuiltHere:
		nextCommand = "spiral sync"
	case report.NeedsUpgrade:
		nextCommand = "spiral upgrade"
	}
	a.printLine("Next: %s", nextCommand)
}
