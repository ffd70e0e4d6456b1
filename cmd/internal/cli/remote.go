package cli

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"spiral/events"
	"spiral/events/fault"
	"spiral/gateway/actions"
	"spiral/harness/project"
	"spiral/render/terminal"
)

func (a *app) newPublishCommand() *cobra.Command {
	var options project.PublishOptions
	command := &cobra.Command{
		Use:     "publish URL",
		Short:   "Push the project to a new repository on a forge or a git server",
		Example: "  spiral publish git@github.com:example/film.git\n  spiral publish https://git.example.com/team/film.git --forge gitea --forge-user ann-lee",
		Args:    cobra.ExactArgs(1),
	}
	command.Flags().StringVar(&options.ForgeKind, "forge", "", "the `KIND` of a self-hosted forge, if it is not detected: "+strings.Join(a.env.Forges.Kinds(), ", "))
	command.Flags().StringVar(&options.ForgeLogin, "forge-user", "", "your `LOGIN` on the forge, if the token belongs to another account")
	return a.bindAction(command, func(ctx context.Context, person *actions.Person, args []string) error {
		publishResult, err := a.project.Publish(ctx, person, args[0], options)
		if err == nil {
			a.printPublished(publishResult, person.Name)
		}
		return err
	})
}

func (a *app) confirmPublish(request project.PublishRequested) bool {
	a.printLine("The log is permanent. Whoever can read %s can read every draft, prompt and answer in it, and removing anything means replacing the whole log.", request.URL)
	if access := request.Forge; access != nil && access.TokenVariable != "" {
		a.printLine("The forge's kind is %s. Spiral sends the token in %s to %s.", access.Driver.Kind, access.TokenVariable, access.API)
	}
	return !a.isInteractive() || a.assumeYes || a.askConfirmation("Publish?")
}

func (a *app) printPublished(publishResult *project.PublishResult, personName string) {
	a.printJSON(struct {
		*project.PublishResult
		Superseded int `json:"superseded"`
	}{PublishResult: publishResult})
	a.printLine("Published %s to %s.\n", events.FormatCount(publishResult.PushedCount, "event"), publishResult.URL)
	a.printLine("Protect main against force pushes and deletion, and nothing else: required checks or pull requests there would block the runner.")
	a.printLine("Reviews are pull requests into the branch approved. Require a check on that one; `spiral hooks workflow` writes it.")
	if publishResult.Forge == nil {
		a.printLine("On your own server, `spiral hooks install BARE_REPO` rejects invalid pushes. No forge was detected; for pull requests, publish again with --forge KIND.")
		a.printLine("\nNext: others run `spiral join %s`", publishResult.URL)
		return
	}
	if publishResult.Forge.TokenVariable == "" {
		a.printLine("Set %s, and Spiral opens them for you.", publishResult.Forge.ListTokenVariables()[0])
	}
	if publishResult.BindingErr != nil {
		a.printLine("\nYour account was not found: %s", terminal.DescribeError(publishResult.BindingErr))
	}
	if publishResult.Login != "" {
		a.printLine("\nComments and merges by the forge account %s count as yours (%s).", publishResult.Login, personName)
	} else {
		a.printLine("\nYour own comments and merges count only after `spiral key add %s --forge-user LOGIN`.", personName)
	}
	a.printLine("A colleague who only uses the forge needs no key: `spiral key add NAME --forge-user LOGIN`.")
	a.printLine("\nNext: `spiral review` opens the pull request, and others with Spiral run `spiral join %s`", publishResult.URL)
}

func (a *app) printSkippedAction(action project.ReviewActionSkipped) {
	login := events.TruncateLine(action.Login, 100)
	switch {
	case action.AwaitsAnswer:
		a.printLine("Asked %s whether a comment requests a change: %s", login, action.URL)
	case login == "":
		a.printLine("Ignored a change by an unknown account: %s", action.URL)
	default:
		a.printLine("Ignored %s, who is not on the roster: %s\n  An owner adds the account with `spiral key add NAME --forge-user %[1]s`.", login, action.URL)
	}
}

func (a *app) newSyncCommand() *cobra.Command {
	var options project.SyncOptions
	command := &cobra.Command{
		Use:   "sync",
		Short: "Pull the remote's events, and push yours after them",
		Long:  "Record your plain git commits, pull the remote's valid events, and push yours after them. A conflicting edit is left in the work tree with conflict markers, and the exit code is 3.",
		Args:  cobra.NoArgs,
	}
	command.Flags().BoolVar(&options.Restore, "restore", false, "push again the events that a rolled-back remote has lost")
	return a.bindProject(command, func(ctx context.Context, p *project.Project, _ []string) error {
		// If result is not nil, the sync completed and syncErr only reports conflicts.
		result, syncErr := p.Sync(ctx, options)
		if result == nil {
			return syncErr
		}
		a.printJSON(result)
		prefix := "In step with"
		if syncErr != nil {
			prefix = "Synced with"
		}
		a.printLine("%s %s: took in %s, pushed %d.", prefix, result.RemoteURL, events.FormatCount(result.ReceivedCount, "event"), result.PushedCount)
		if result.ReappendedCount+result.SupersededCount > 0 {
			a.printLine("The remote had new events: %s re-appended, %d superseded.", events.FormatCount(result.ReappendedCount, "local event"), result.SupersededCount)
		}
		return syncErr
	})
}

const noForeignCommitsMessage = "The remote has no foreign commits. Next: spiral sync"

func (a *app) newAbsorbCommand() *cobra.Command {
	var options project.AbsorbOptions
	var shouldDiscard bool
	command := &cobra.Command{
		Use:   "absorb [COMMIT]",
		Short: "Accept or reject commits on the remote that are not valid events",
		Long: "On a forge, sync and run take in the edits of people on the roster. This command is for the rest, and records it as your edit, file by file. " +
			"Without COMMIT, it accepts the configuration that people on the roster changed, and the artifacts and skills in foreign commits (those that are not valid events) whose author is not confirmed. " +
			"With COMMIT, it accepts every change of that commit, whoever made it. " +
			"Foreign commits stay in the history permanently, so this is refused if they contain a credential. In that case, use --discard.",
		Args: cobra.MaximumNArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			ctx := command.Context()
			if options.Commit = strings.Join(args, ""); shouldDiscard && len(args) > 0 {
				return fault.New(fault.Usage, "--discard removes all foreign commits, and takes no COMMIT").WithHint("Omit COMMIT, or use --reject.")
			}
			return a.withPerson(ctx, func(person *actions.Person) error {
				if shouldDiscard {
					return a.discardForeignCommits(ctx, person)
				}
				switch hasForeignCommits, err := a.project.AbsorbForeignCommits(ctx, person, options); {
				case err != nil:
					return err
				case hasForeignCommits:
					a.printLine("Pushed. Next: spiral run")
				default:
					a.printLine(noForeignCommitsMessage)
				}
				return nil
			})
		},
	}
	command.Flags().BoolVar(&options.Reject, "reject", false, "apply none of their changes")
	command.Flags().BoolVar(&shouldDiscard, "discard", false, "remove them from the remote's branch with a forced push")
	command.MarkFlagsMutuallyExclusive("reject", "discard")
	return command
}

func (a *app) printAbsorbed(notice project.ForeignCommitsAbsorbed) error {
	recordedEvents := notice.Events
	if notice.Event != nil {
		recordedEvents = append(recordedEvents, *notice.Event)
		a.printLine("Recorded: %s (%s)", notice.Event.FormatHeadline(), notice.Event.ID.Short())
	}
	for _, path := range notice.AppliedPaths {
		a.printLine("  took %s", path)
	}
	for _, file := range notice.HeldFiles {
		a.printLine("  left %s: %s", file.Path, file.Reason)
	}
	if notice.HasHeldConfiguration {
		a.printLine("To accept the configuration too, run `spiral absorb COMMIT` for the commit that changed it. `git log %s` lists the commits.", notice.Tip.Short())
	}
	return a.printEventsJSON(a.project, recordedEvents...)
}

func (a *app) printForgeEdit(notice project.ForgeEditDecided) error {
	for _, event := range notice.Edits {
		a.printLine("From the forge, %s: %s (%s)", event.Actor.Name, events.TruncateLine(event.FormatHeadline(), 200), event.ID.Short())
	}
	decision := notice.Decision.Payload.(*events.ForeignDecision)
	if decision.Person == "" {
		a.printLine("Declined %s. %s To accept it, an owner runs `spiral absorb %s`.", decision.DescribeSource(), decision.FormatDescription(), decision.Tip().Short())
	}
	for _, file := range decision.HeldFiles {
		a.printLine("Held %s of %s's %s. %s", file.Path, decision.Person, decision.DescribeSource(), file.Reason)
	}
	return a.printEventsJSON(a.project, append(notice.Edits, notice.Decision)...)
}

func (a *app) discardForeignCommits(ctx context.Context, person *actions.Person) error {
	discardResult, err := a.project.DiscardForeignCommits(ctx, person)
	switch {
	case err != nil:
		return err
	case discardResult == nil:
		a.printLine(noForeignCommitsMessage)
		return nil
	}
	a.printJSON(discardResult)
	a.printLine("Removed %s from the remote's %s. The last was %s, and its author's clone still has it.", events.FormatCount(len(discardResult.Commits), "foreign commit"), person.Gateway.Timeline, discardResult.Tip.Short())
	if a.printLeaks(discardResult.Leaks); len(discardResult.Leaks) > 0 {
		a.printLine("Rotate each of these at its issuer: whoever fetched has a copy, and a forge serves a removed commit by its hash until it is purged.")
	}
	a.printLine("If you allowed forced pushes for this, forbid them again. Next: others run `spiral sync`")
	return nil
}
