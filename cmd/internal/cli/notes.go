package cli

import (
	"context"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"spiral/events"
	"spiral/events/fault"
	"spiral/events/query"
	"spiral/gateway/actions"
)

func (a *app) newNoteCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "note [PATH] TEXT",
		Short: "Leave a note on the whole project, or on one file",
		Long: "Leave a note. With a PATH, the department that writes the file revises it. Without one, the note is on the whole project: " +
			"the Director orders every artifact that it concerns to be revised, and all later work follows it. Put TEXT in quotes.",
		Example: "  spiral note \"Make the mitten blue.\"\n  spiral note shots/rooftop/02.md \"Make this a close-up.\"",
		Args:    cobra.MinimumNArgs(1),
	}
	return a.bindAction(command, func(ctx context.Context, person *actions.Person, args []string) error {
		if len(args) == 1 {
			return a.addProjectNote(ctx, person, args[0])
		}
		path, err := a.resolveNotePath(args[0])
		if err != nil {
			return err
		}
		event, err := person.AddNote(ctx, path, "", strings.Join(args[1:], " "))
		if err != nil {
			return err
		}
		return a.printActionResult(event, "Left a note on %s for %s", path, a.project.Council().FindWriterTask(path).Department())
	})
}

// checkNoteSubcommand returns an error if word is probably meant as a subcommand, so that it does not become a note and start paid work.
func checkNoteSubcommand(word string) error {
	if slices.Contains([]string{"add", "help", "list", "ls", "show", "delete", "remove", "rm", "withdraw"}, word) {
		return fault.New(fault.Usage, "note has no subcommand %q", word).WithHint("Run `spiral notes` to list the notes, or `spiral notes withdraw NOTE` to withdraw one.")
	}
	return nil
}

// resolveNotePath returns the log's path for name, the first of several arguments.
func (a *app) resolveNotePath(name string) (string, error) {
	path, err := a.project.ResolveLogPath(a.project.ViewLatestState(), name)
	if actions.IsPathLike(name) || err == nil && !strings.HasSuffix(path, "/") {
		return path, err
	}
	if err := checkNoteSubcommand(name); err != nil {
		return "", err
	}
	return "", fault.New(fault.Usage, "%q is not a file in the log", name).WithHint("For a note on the whole project, put all of its text in quotes: spiral note \"TEXT\"")
}

func (a *app) addProjectNote(ctx context.Context, person *actions.Person, text string) error {
	if err := checkNoteSubcommand(text); err != nil {
		return err
	}
	_, isInLog := a.project.FindLogPath(a.project.ViewLatestState(), text)
	_, statErr := os.Lstat(a.env.ResolvePath(text))
	if text != "" && (isInLog || statErr == nil || actions.IsPathLike(text)) {
		return fault.New(fault.Usage, "%q is a path, and the note has no text", text).
			WithHint("Run `spiral note PATH \"TEXT\"`, or `spiral note \"TEXT\"` for a note on the whole project.")
	}
	event, err := person.AddProjectNote(ctx, text)
	if err != nil {
		return err
	}
	return a.printActionResult(event, "Left a note on the whole project")
}

func (a *app) newNotesCommand() *cobra.Command {
	command := &cobra.Command{Use: "notes", Short: "List the standing notes, and what was revised for each", Args: cobra.NoArgs}
	command.AddCommand(a.newWithdrawCommand())
	return a.bindQuery(command, func(ctx context.Context, timeline query.Timeline, _ []string) error {
		notes, err := timeline.ListNotes()
		if err != nil {
			return err
		}
		a.printJSON(notes...)
		return a.printPaged(ctx, func() { a.out.PrintNotes(notes) })
	})
}

func (a *app) newWithdrawCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "withdraw NOTE", Short: "Withdraw a note, so that the council reverses what it changed for it", Args: cobra.ExactArgs(1),
		Long:              "Withdraw a note. Later work no longer follows it, and the next run reverses what was changed for it. `spiral undo NOTE` does the same, and first shows the cost.",
		ValidArgsFunction: a.completeArgument(listNoteIDs),
	}
	return a.bindAction(command, func(ctx context.Context, person *actions.Person, args []string) error {
		id, err := a.project.ViewLatestState().ResolveNoteName(args[0])
		if err != nil {
			return err
		}
		event, err := person.WithdrawNote(ctx, id)
		if err != nil {
			return err
		}
		return a.printActionResult(event, "Withdrew note %s", id.Short())
	})
}

func listNoteIDs(timeline query.Timeline) (ids []string) {
	for _, note := range timeline.State.ListNotes() {
		ids = append(ids, cobra.CompletionWithDesc(note.RaiseEvent.ID.Short(), events.TruncateLine(note.Body.Reason, maxDescriptionLength)))
	}
	return ids
}
