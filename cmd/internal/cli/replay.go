package cli

import (
	"strings"

	"github.com/spf13/cobra"

	"spiral/events"
	"spiral/events/fault"
	"spiral/events/query"
	"spiral/harness/project"
)

func (a *app) newReplayCommand() *cobra.Command {
	var options project.ReplayOptions
	var skills, models []string
	var showDiff bool
	command := &cobra.Command{
		Use:   "replay [DEPT...]",
		Short: "Repeat a department's recorded wakes with another skill or model",
		Long: "Repeat a department's recorded wakes, each on its original bundle, and report the added and removed FLAGs, the changed proposals and the cost. " +
			"No artifact changes. An unchanged request reuses its recorded answer. Other paid calls are recorded in the ledger and count toward the caps. " +
			"The exit status is 0 for no difference, and 3 for any.",
		Example: "  spiral replay --skill camera=../camera-v8\n  spiral replay --model camera=anthropic:NAME -n 10",
		RunE: func(command *cobra.Command, args []string) error {
			options.Departments = args
			if err := parseSubstitutes(&options, skills, models); err != nil {
				return err
			}
			return a.withProject(command.Context(), func(p *project.Project) error {
				report, err := p.Replay(command.Context(), options)
				if err != nil {
					return err
				}
				return a.printReplay(&report, showDiff)
			})
		},
	}
	flags := command.Flags()
	flags.StringArrayVar(&skills, "skill", nil, "`DEPT=DIR` with the skill, rubric and references to substitute")
	flags.StringArrayVar(&models, "model", nil, "the `[DEPT=]MODEL` to substitute in every role")
	flags.StringVar(&options.TargetPath, "only", "", "replay only the wakes whose target is at `PATH`")
	flags.IntVarP(&options.MaxWakes, "max-count", "n", -1, "replay only the newest `N` wakes")
	flags.BoolVar(&showDiff, "diff", false, "print the diff of each changed proposal")
	return command
}

// parseSubstitutes stores the values of --skill and --model in options.
func parseSubstitutes(options *project.ReplayOptions, skills, models []string) error {
	options.SkillDirByDepartment, options.ModelByDepartment = map[string]string{}, map[string]string{}
	for _, value := range skills {
		department, dir, hasDepartment := strings.Cut(value, "=")
		if !hasDepartment {
			return fault.New(fault.Usage, "invalid --skill value: expected DEPT=DIR").WithHint("For example: --skill camera=departments/camera.")
		}
		options.SkillDirByDepartment[department] = dir
	}
	for _, value := range models {
		// A model's name, as in command:PROGRAM, may itself contain "=".
		if department, model, hasDepartment := strings.Cut(value, "="); hasDepartment && !strings.Contains(department, ":") {
			options.ModelByDepartment[department] = model
		} else {
			options.DefaultModel = value
		}
	}
	return nil
}

// printReplay prints report, and returns an error if any wake differed.
func (a *app) printReplay(report *query.Replay, showDiff bool) error {
	a.printJSON(report)
	a.out.PrintReplay(report, showDiff)
	if len(report.Differences) == 0 {
		return nil
	}
	return fault.New(fault.Refused, "%d of %s had a different result", len(report.Differences), events.FormatCount(report.Wakes, "wake")).
		WithHint("To adopt a skill, copy it into departments/ and run `spiral commit`.")
}
