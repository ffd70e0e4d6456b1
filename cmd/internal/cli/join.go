package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"spiral/events"
	"spiral/harness/project"
)

func (a *app) newJoinCommand() *cobra.Command {
	var options project.JoinOptions
	command := &cobra.Command{
		Use:   "join [URL [DIR]]",
		Short: "Clone a project, and print the command that adds you to its roster",
		Long:  "Clone and verify a project, and print the command that an owner must run to add your key to the roster. Without a URL, use the clone in the current directory.",
		Args:  cobra.MaximumNArgs(2),
		RunE: func(command *cobra.Command, args []string) error {
			args = append(args, "", "")
			options.URL, options.Dir = args[0], args[1]
			joinResult, err := project.Join(command.Context(), a.env, a.selectLocation(), options)
			if err == nil {
				a.printJoined(joinResult, options.ForgeLogin)
			}
			return err
		},
	}
	flags := command.Flags()
	flags.StringVar(&options.Name, "name", "", "your `NAME` on the roster (default: git's user.name)")
	flags.StringVar(&options.KeyFile, "key", "", keyFlagUsage)
	flags.StringVar(&options.ForgeLogin, "forge-user", "", "your `LOGIN` on the forge, so that your comments and merges are recorded")
	return command
}

func (a *app) printJoined(joinResult *project.JoinResult, forgeLogin string) {
	var ownerCommand string
	if joinResult.NeedsOwner {
		if ownerCommand = fmt.Sprintf("spiral key add %s %q", joinResult.Name, joinResult.PublicKey); forgeLogin != "" {
			ownerCommand += " --forge-user " + forgeLogin
		}
	}
	if a.isJSONOutput {
		a.printJSON(struct {
			*project.JoinResult
			Command string `json:"command,omitempty"`
		}{joinResult, ownerCommand})
		return
	}
	a.printLine("Verified %s in %s. Check with an owner that its genesis is %s.", events.FormatCount(joinResult.EventCount, "event"), joinResult.Dir, joinResult.Genesis.Short())
	if joinResult.UnrecordedErr != nil {
		a.printWarning(joinResult.UnrecordedErr)
	}
	if !joinResult.NeedsOwner {
		a.printLine("You sign as %s. Next: spiral status", joinResult.Name)
		return
	}
	if joinResult.IsNameTaken {
		a.printProblem(joinResult.Name+" is on the roster already, so adding your key would let it sign as them", "If that is someone else, run `spiral join --name NAME` in the clone.")
	}
	a.printLine("To add you to the roster, an owner (%s) runs:\n\n  %s && spiral sync\n", joinResult.Owner, ownerCommand)
	a.printLine("Your key is in %s. Once they have, next: spiral sync", joinResult.KeyDir)
}
