package cli

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"

	"github.com/spf13/cobra"

	"spiral/events/fault"
)

const dryRunFlagUsage = "print the plan without changing anything"

// explainArguments makes the argument errors of command and its subcommands name the expected arguments, instead of their count.
func explainArguments(command *cobra.Command) {
	for _, child := range command.Commands() {
		explainArguments(child)
	}
	validateArgs := command.Args
	if validateArgs == nil || command.HasSubCommands() {
		return
	}
	command.Args = func(command *cobra.Command, args []string) error {
		if validateArgs(command, args) == nil {
			return nil
		}
		name, expectedArguments, _ := strings.Cut(command.Use, " ")
		return fmt.Errorf("%s takes %s", name, cmp.Or(expectedArguments, "no arguments"))
	}
}

func newUsageError(command *cobra.Command, err error) error {
	usageErr := fault.New(fault.Usage, "%w", err)
	// Parse the error message, since cobra does not otherwise expose the unknown command's name.
	if match := regexp.MustCompile(`^unknown command "(.+)" for`).FindStringSubmatch(err.Error()); match != nil {
		if suggestions := command.SuggestionsFor(match[1]); len(suggestions) > 0 {
			return usageErr.WithHint("Did you mean `%s %s`?", command.CommandPath(), suggestions[0])
		}
	}
	return usageErr.WithHint("Run `%s --help`.", command.CommandPath())
}

// markConflictingFlags makes flag mutually exclusive with each of otherFlags, which may still be combined with each other.
func markConflictingFlags(command *cobra.Command, flag string, otherFlags ...string) {
	for _, otherFlag := range otherFlags {
		command.MarkFlagsMutuallyExclusive(flag, otherFlag)
	}
}

func showHelp(command *cobra.Command, _ []string) error { return command.Help() }

func requireSubcommand(command *cobra.Command, _ []string) error {
	var names []string
	for _, subcommand := range command.Commands() {
		names = append(names, subcommand.Name())
	}
	return fault.New(fault.Usage, "%s needs one of: %s", command.CommandPath(), strings.Join(names, ", ")).WithHint("Run `%s --help`.", command.CommandPath())
}
