package cli

import (
	"strings"

	"github.com/spf13/cobra"

	"spiral/events"
	"spiral/events/config"
	"spiral/events/fault"
	"spiral/render/terminal"
)

const templateURLUsage = "a git URL with an optional #REF:SUBDIRECTORY"

func (a *app) newCouncilCommand() *cobra.Command {
	command := &cobra.Command{Use: "council", Short: "Scaffold or validate a council of your own", Args: cobra.NoArgs, RunE: func(command *cobra.Command, _ []string) error { return command.Help() }}
	command.AddCommand(a.newScaffoldCommand(), a.newValidateCommand())
	return command
}

func (a *app) newScaffoldCommand() *cobra.Command {
	return &cobra.Command{
		Use: "new DIR", Short: "Write a small council that runs without an API key", Args: cobra.ExactArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			dir := args[0]
			paths, err := a.env.ScaffoldCouncil(dir)
			if err != nil {
				return err
			}
			a.printJSON(struct {
				Dir   string   `json:"dir"`
				Files []string `json:"files"`
			}{dir, paths})
			a.printLine("Wrote a council to %s:\n  %s", dir, strings.Join(paths, "\n  "))
			if a.registry.Templates.ForEngine().Find(dir) != nil {
				dir = "./" + dir
			}
			a.printLine("Edit the files, and check them with `spiral council validate %s`.\nNext: spiral init PROJECT --template %[1]s", dir)
			return nil
		},
	}
}

func (a *app) newValidateCommand() *cobra.Command {
	return &cobra.Command{
		Use: "validate [COUNCIL]", Short: "Report every error in a council's files, and show who wakes whom", Args: cobra.MaximumNArgs(1),
		Long: "Report every error and warning in a council's files, each with its file and line. If there is no error, show which tasks wake which. COUNCIL is a directory, " +
			"a built-in template, or " + templateURLUsage + ". The default is the project's work tree. Nothing is run or recorded.",
		Example: "  spiral council validate my-council\n  spiral council validate https://example.com/team/councils.git#v2:docs --json",
		RunE: func(command *cobra.Command, args []string) error {
			validation, err := a.env.ValidateCouncil(command.Context(), strings.Join(args, ""))
			if err != nil {
				return err
			}
			a.printJSON(terminal.NewValidationJSON(validation.Problems, validation.Graph))
			a.out.PrintValidation(validation.Problems, validation.Graph)
			return newValidationError(validation.Problems)
		},
	}
}

func newValidationError(problems config.Problems) error {
	if errorCount := problems.CountErrors(); errorCount > 0 {
		return fault.New(fault.Failed, "the council has %s", events.FormatCount(errorCount, "error")).WithHint("Fix the files and try again.")
	}
	return nil
}
