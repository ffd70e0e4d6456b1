package cli

import (
	"github.com/spf13/cobra"

	"spiral/events/fault"
	"spiral/harness/project"
)

func (a *app) newMcpCommand() *cobra.Command {
	var department string
	command := &cobra.Command{
		Use:   "mcp --as NAME",
		Short: "Serve MCP on standard input and output, for an external agent that acts as one department",
		Args:  cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			if department == "" {
				return fault.New(fault.Usage, "mcp requires --as with a department name").WithHint("Add --as NAME; `spiral status` lists the departments.")
			}
			ctx := command.Context()
			return a.withProject(ctx, func(p *project.Project) error {
				return p.ServeMCP(ctx, department, a.streams.In, a.streams.Out)
			})
		},
	}
	command.Flags().StringVar(&department, "as", "", "the department's `NAME`")
	a.completeFlag(command, "as", listDepartmentNames)
	return command
}
