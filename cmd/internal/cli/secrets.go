package cli

import (
	"context"

	"github.com/spf13/cobra"

	"spiral/events"
	"spiral/events/fault"
	"spiral/gateway"
	"spiral/gateway/actions"
	"spiral/harness/project"
)

func (a *app) newSecretsCommand() *cobra.Command {
	command := &cobra.Command{Use: "secrets", Short: "Find credentials in the log or in files, and allow false positives", Args: cobra.NoArgs, RunE: showHelp}
	command.AddCommand(a.bindProject(&cobra.Command{
		Use:   "scan [FILE...]",
		Short: "List the credentials in the log's history, or in files",
		Long:  "List the file, line and fingerprint of each credential, without its text. Without a FILE, scan every commit of every timeline. The exit code is 3 if any is found.",
	}, a.scanSecrets), &cobra.Command{
		Use:   "allow FINGERPRINT...",
		Short: "Add a false positive to the project's allowlist",
		Args:  cobra.MinimumNArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			// Use withPerson, which does not record plain git commits first, because one of them may contain the match.
			return a.withPerson(command.Context(), func(person *actions.Person) error { return a.allowMatches(command.Context(), person, args) })
		},
	})
	return command
}

func (a *app) scanSecrets(ctx context.Context, p *project.Project, files []string) error {
	leaks, err := p.ScanSecrets(ctx, files)
	if err != nil {
		return err
	}
	if len(leaks) == 0 {
		a.printLine("No credential was found.")
		return nil
	}
	a.printLeaks(leaks)
	a.printJSON(leaks...)
	hint := "Remove each from its file."
	if len(files) == 0 {
		hint = "Rotate each at its issuer, then remove it from the log with `spiral reinit`."
	}
	return fault.New(fault.Refused, "found %s", events.FormatCount(len(leaks), "credential")).
		WithHint("%s If a match is not a secret, an owner allows it with `spiral secrets allow FINGERPRINT`.", hint)
}

func (a *app) printLeaks(leaks []gateway.Leak) {
	for _, leak := range leaks {
		if leak.Fingerprint == "" {
			a.printLine("%v", leak.Err())
		} else {
			a.printLine("%v (fingerprint %s)", leak.Err(), leak.Fingerprint)
		}
	}
}

func (a *app) allowMatches(ctx context.Context, person *actions.Person, fingerprints []string) error {
	switch path, event, err := a.project.AllowMatches(ctx, person, fingerprints); {
	case err != nil:
		return err
	case event == nil:
		a.printLine("%s already lists that.", path)
	default:
		a.printLine("Added it to %s (%s). Next: run the refused command again", path, event.ID.Short())
		return a.printEventsJSON(a.project, *event)
	}
	return nil
}
