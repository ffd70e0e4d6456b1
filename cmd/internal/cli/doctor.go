package cli

import (
	"github.com/spf13/cobra"

	"spiral/events"
	"spiral/events/fault"
	"spiral/events/query"
	"spiral/harness/project"
	"spiral/render/terminal"
)

func (a *app) newDoctorCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "doctor",
		Short: "Check git, keys, models, media programs, the remote and its hook",
		Long: "Check that this machine has what the project needs, and print a remedy for each problem. " +
			"It records nothing, calls no model, and connects only to the project's remote and the configured model servers. " +
			"The exit code is 1 if there is a problem, and 0 if there are only warnings.",
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			problemCount := 0
			isInProject := project.RunDiagnostics(command.Context(), a.env, a.selectLocation(), func(diagnosis query.Diagnosis) {
				if diagnosis.Health == query.Problem {
					problemCount++
				}
				a.withOutputLock(func() { a.printDiagnosis(diagnosis) })
			})
			if !isInProject {
				a.printLine("There is no project here. In one, `spiral doctor` also checks its keys, models and remote.")
			}
			if problemCount > 0 {
				return fault.New(fault.Failed, "found %s", events.FormatCount(problemCount, "problem")).WithHint("Follow each remedy, and run `spiral doctor` again.")
			}
			return nil
		},
	}
}

func (a *app) printDiagnosis(diagnosis query.Diagnosis) {
	a.out.PrintDiagnosis(&diagnosis)
	a.printJSON(struct {
		query.Diagnosis
		Remedy string `json:"remedy,omitempty"`
	}{diagnosis, terminal.DescribeRemedy(diagnosis.Remedy)})
}
