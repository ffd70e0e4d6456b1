package cli

import (
	"context"

	"github.com/spf13/cobra"

	"spiral/harness/project"
)

func (a *app) newAllowCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "allow",
		Short: "Grant this project permission to run a program or send a key to another address",
		Long: "List the permissions that this project's configuration needs on this machine, and ask you to grant them: sending a key to an address " +
			"other than its provider's, running a command as a model, running a check, a command task or a department's scripts, calling an MCP server, or working on a code repository. Your answers are kept outside the project.",
		Args: cobra.NoArgs,
	}
	isUnconfined := command.Flags().Bool("unconfined", false, "with --yes, also permit commands to run without a sandbox if none starts")
	return a.bindProject(command, func(ctx context.Context, p *project.Project, _ []string) error {
		addedGrants, err := p.GrantConsents(ctx, !a.assumeYes || *isUnconfined)
		if err == nil {
			a.printGrants(addedGrants)
		}
		return err
	})
}

func (a *app) confirmGrants(request project.GrantsRequested) bool {
	for _, grant := range request.Grants {
		a.printLine("This project wants to %s.", grant)
	}
	return a.assumeYes || a.askConfirmation("Allow that?")
}

func (a *app) printGrants(addedGrants project.GrantsAdded) {
	a.printJSON(addedGrants.Grants...)
	if len(addedGrants.Grants) > 0 {
		a.printLine("Allowed. To revoke a permission, delete its line in %s. Next: spiral run", addedGrants.File)
	} else if !addedGrants.OmitsUnconfined {
		a.printLine("This project wants nothing that you have not allowed.")
	}
}
