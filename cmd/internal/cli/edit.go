package cli

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"spiral/events"
	"spiral/gateway/actions"
	"spiral/harness/project"
)

// maxSkippedShown is the maximum number of skipped untracked files that `spiral commit` lists.
const maxSkippedShown = 10

func (a *app) newCommitCommand() *cobra.Command {
	var message string
	command := &cobra.Command{
		Use:   "commit [PATH...]",
		Short: "Record your edits, new files and deletions in the log",
		Long: "Record your plain git commits, and then your uncommitted edits under each PATH, or all of them. An untracked file is recorded only if it " +
			"is in a department's directory, or you name it. Images, audio and video go into the asset store.",
		Args: cobra.ArbitraryArgs,
	}
	command.Flags().StringVarP(&message, "message", "m", "", "a `MESSAGE` that describes the change")
	return a.bindProject(command, func(ctx context.Context, _ *project.Project, paths []string) error {
		return a.commitEdits(ctx, message, paths)
	})
}

func (a *app) commitEdits(ctx context.Context, message string, paths []string) error {
	result, commitErr := a.project.Commit(ctx, message, paths)
	if err := cmp.Or(a.printRecorded(a.project, "Recorded", result.Events), commitErr); err != nil {
		return err
	}
	if count := len(result.SkippedPaths); count > 0 {
		a.printLine("Not recorded: %s. To record one, run `spiral commit PATH`.", events.FormatCount(count, "untracked file"))
		for _, path := range result.SkippedPaths[:min(count, maxSkippedShown)] {
			a.printLine("  %s", path)
		}
	}
	if err := a.project.Gateway.RefuseConflicts(); err != nil {
		return err
	}
	if len(result.Events) == 0 {
		a.printLine("There are no edits to record.")
		return nil
	}
	if slices.ContainsFunc(result.Events, func(event events.Event) bool { return event.Type() == events.ConfigChanged }) {
		a.out.PrintOutdated(a.project.ViewLatestState().ListOutdatedDepartments())
	}
	a.suggestRun()
	return nil
}

// printRecorded prints a person's new events, each with the files that it changed.
func (a *app) printRecorded(p *project.Project, label string, recordedEvents []events.Event) error {
	if a.isJSONOutput {
		return a.printEventsJSON(p, recordedEvents...)
	}
	for _, event := range recordedEvents {
		if manifest, isManifest := event.Payload.(*events.Manifest); isManifest {
			a.printLine("%s: %s, in the asset store as %s (%s)", label, strings.TrimPrefix(manifest.Name, actions.FileAssetPrefix), manifest.Name, event.ID.Short())
			continue
		}
		row, _ := p.Gateway.State().GetEvent(event.ID)
		entry := &events.Entry{Event: event, Commit: row.Commit}
		if err := p.Gateway.LoadChanges(entry); err != nil {
			return err
		}
		a.printLine("%s: %s (%s)", label, event.FormatHeadline(), event.ID.Short())
		for _, change := range entry.Changes {
			switch {
			case change.Old.IsZero():
				a.printLine("  added     %s", change.Path)
			case change.New.IsZero():
				a.printLine("  deleted   %s", change.Path)
			default:
				a.printLine("  modified  %s", change.Path)
			}
		}
	}
	return nil
}

func (a *app) newLockCommand(action events.LockAction, shortHelp, doneLabel, unchangedLabel string) *cobra.Command {
	command := &cobra.Command{Use: string(action) + " PATH", Short: shortHelp, Args: cobra.ExactArgs(1)}
	return a.bindAction(command, func(ctx context.Context, person *actions.Person, args []string) error {
		path, err := a.project.ResolveLogPath(a.project.ViewLatestState(), args[0])
		if err != nil {
			return err
		}
		event, err := person.SetLock(ctx, path, action)
		if err != nil {
			return err
		}
		if event == nil {
			a.printLine("%s %s. Nothing was recorded.", path, unchangedLabel)
			return nil
		}
		return a.printActionResult(event, "%s %s", doneLabel, path)
	})
}
