package cli

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"spiral/events"
	"spiral/events/fault"
	"spiral/events/query"
	"spiral/gateway/actions"
	"spiral/harness/project"
)

func (a *app) newKeyCommand() *cobra.Command {
	command := &cobra.Command{Use: "key", Short: "Manage the roster of signing keys", Args: cobra.NoArgs, RunE: showHelp}
	listCommand := &cobra.Command{Use: "list", Short: "List the roster, with the location of each private key", Args: cobra.NoArgs}
	command.AddCommand(a.bindQuery(listCommand, a.listKeys), a.newKeyAddCommand(), a.newKeyRotateCommand(), a.newKeyRevokeCommand(), a.newKeyExportCommand(), a.newKeyImportCommand())
	return command
}

func (a *app) listKeys(_ context.Context, timeline query.Timeline, _ []string) error {
	roster, err := a.project.ListKeys(timeline)
	if err != nil {
		return err
	}
	a.printJSON(roster...)
	a.out.PrintKeys(roster)
	return nil
}

func (a *app) newKeyAddCommand() *cobra.Command {
	var options project.AddKeyOptions
	command := &cobra.Command{
		Use:   "add NAME [KEY]",
		Short: "Add a person to the roster, or add a key, role or forge login for one",
		Long: "Add a person to the roster. For a person already on it, add a key or change the role or forge login. KEY is an SSH public key, or a file that contains one. " +
			"A person who only reviews on the forge needs no key.",
		Example: "  spiral key add ann ann.pub --forge-user ann-lee\n  spiral key add ann --role owner",
		Args:    cobra.MinimumNArgs(1),
	}
	command.Flags().StringVar(&options.Role, "role", "", "`ROLE` is member (the default) or owner; an owner may also change the configuration and the roster")
	command.Flags().StringVar(&options.ForgeLogin, "forge-user", "", "the person's `LOGIN` on the forge, so that their comments and merges are recorded")
	return a.bindAction(command, func(ctx context.Context, person *actions.Person, args []string) error {
		if err := checkKeyArgument(args); err != nil {
			return err
		}
		options.Name, options.PublicKey = args[0], strings.Join(args[1:], " ")
		return a.printRosterChange(a.project.AddKey(ctx, person, options))
	})
}

// printRosterChange prints the event of an action on the roster, or returns the action's error.
func (a *app) printRosterChange(event *events.Event, err error) error {
	if err != nil {
		return err
	}
	if event == nil {
		a.printLine("The roster is unchanged. Nothing was recorded.")
		return nil
	}
	a.printLine("%s (%s)", event.Payload.FormatDescription(), event.ID.Short())
	if a.project.HasRemote() {
		a.printLine("Next: spiral sync")
	}
	return a.printEventsJSON(a.project, *event)
}

func (a *app) newKeyRevokeCommand() *cobra.Command {
	command := &cobra.Command{Use: "revoke NAME|FINGERPRINT", Short: "Remove a person or one key from the roster; earlier events stay valid", Args: cobra.ExactArgs(1)}
	return a.bindAction(command, func(ctx context.Context, person *actions.Person, args []string) error {
		return a.printRosterChange(person.RevokeSigner(ctx, args[0]))
	})
}

func (a *app) newKeyRotateCommand() *cobra.Command {
	var allDepartments bool
	command := &cobra.Command{
		Use:   "rotate [NAME [KEY]]",
		Short: "Replace the signing key of a person or a department",
		Long:  "Replace your own key or a department's with one generated on this machine, or replace another person's with the public KEY that they send you.",
	}
	command.Flags().BoolVar(&allDepartments, "departments", false, "replace every department's key, so that only this machine can run the council")
	return a.bindAction(command, func(ctx context.Context, person *actions.Person, args []string) error {
		if err := checkKeyArgument(args); err != nil {
			return err
		}
		names, publicKey := []string{person.Name}, ""
		switch {
		case allDepartments && len(args) > 0:
			return fault.New(fault.Usage, "--departments takes no NAME").WithHint("Specify either --departments or NAME.")
		case allDepartments:
			names = a.project.Council().Order
		case len(args) > 0:
			names, publicKey = args[:1], strings.Join(args[1:], " ")
		}
		event, pendingKey, err := a.project.RotateKeys(ctx, person, names, publicKey)
		switch {
		case err != nil:
			return err
		case pendingKey != "":
			a.out.Out = a.stdout // the new key has no JSON form, so it is printed even with --json
			a.printLine("Made a new key. Your old one signs until an owner runs:\n\n  spiral key rotate %s %q && spiral sync", person.Name, pendingKey)
			return nil
		case publicKey == "":
			defer a.printLine("Back up the new keys in %s. Any CI secret needs `spiral key export` again.", person.Gateway.Keys.Dir)
		}
		return a.printRosterChange(event, nil)
	})
}

func (a *app) newKeyExportCommand() *cobra.Command {
	return &cobra.Command{
		Use:               "export [DEPARTMENT]...",
		Short:             "Print the departments' private keys, for another runner, a worker or a CI secret",
		Example:           "  spiral key export | ssh runner spiral -C film key import\n  spiral key export | gh secret set " + project.KeysVariable,
		ValidArgsFunction: a.completeArgument(listDepartmentNames),
		RunE: func(command *cobra.Command, departments []string) error {
			if a.asTerminal(a.streams.Out) != nil && !a.assumeYes {
				return fault.New(fault.Usage, "refusing to print private keys to a terminal").WithHint("Redirect the output, or add --yes.")
			}
			return a.withProject(command.Context(), func(p *project.Project) error {
				exportedKeys, err := p.Gateway.Keys.ExportKeys(p.Council(), departments...)
				if err == nil {
					_, err = a.stdout.Write(exportedKeys)
				}
				return err
			})
		},
	}
}

func (a *app) newKeyImportCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "import [FILE]",
		Short: "Store the keys that `key export` printed, from a file or standard input",
		Args:  cobra.MaximumNArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			exportedKeys, err := a.readFileOrStdin(strings.Join(args, ""), len(args) == 0)
			if err != nil {
				return err
			}
			return a.withProject(command.Context(), func(p *project.Project) error {
				keyCount, err := p.Gateway.Keys.ImportKeys(p.Council().Roster, string(exportedKeys))
				if err == nil {
					a.printLine("Stored %s in %s. Next: spiral run", events.FormatCount(keyCount, "key"), p.Gateway.Keys.Dir)
				}
				return err
			})
		},
	}
}

// checkKeyArgument rejects an empty KEY after NAME, such as an unset shell variable, which would otherwise mean that no key was given.
func checkKeyArgument(args []string) error {
	if len(args) == 2 && args[1] == "" {
		return fault.New(fault.Usage, "the KEY argument is empty").WithStep(fault.GivePublicKey)
	}
	return nil
}
