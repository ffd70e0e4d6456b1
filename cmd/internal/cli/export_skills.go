package cli

import (
	"context"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"spiral/events"
	"spiral/events/fault"
	"spiral/events/query"
	"spiral/render/skills"
)

func (a *app) newExportSkillsCommand() *cobra.Command {
	var outputDirectory string
	command := &cobra.Command{Use: "skills", Short: "Install the departments' skills in the directories that coding agents read", Args: cobra.NoArgs}
	command.Flags().StringVar(&outputDirectory, "out", "", "install into the directory at `PATH` instead of the project's "+strings.Join(skills.ListDirectories(), " and "))
	return a.bindQuery(command, func(_ context.Context, timeline query.Timeline, _ []string) error {
		definitions, err := skills.LoadSkills(timeline)
		if err != nil {
			return err
		}
		destinations, err := a.listSkillDirectories(timeline, outputDirectory)
		if err != nil {
			return err
		}
		var results []skills.Result
		for _, destination := range destinations {
			installResults, err := destination.InstallSkills(definitions)
			if err != nil {
				return fault.New(fault.Failed, "cannot export to %s: %w", destination.Dir, err).WithHint("Set --out to a writable directory.")
			}
			results = append(results, installResults...)
		}
		return a.printSkillResults(results)
	})
}

func (a *app) listSkillDirectories(timeline query.Timeline, outputDirectory string) (destinations []skills.Installer, err error) {
	workTree, genesis := a.project.Gateway.Repo.WorkTree, timeline.State.Head().Genesis
	if outputDirectory == "" && workTree == "" {
		return nil, fault.New(fault.Usage, "cannot export skills: the repository has no work tree").WithHint("Specify a directory with --out PATH.")
	} else if outputDirectory == "" {
		for _, directory := range skills.ListDirectories() {
			destinations = append(destinations, skills.Installer{Dir: filepath.Join(workTree, directory), Project: genesis, WriteGitIgnore: true})
		}
		return destinations, nil
	}
	dir, err := filepath.Abs(a.env.ResolvePath(outputDirectory))
	if err != nil {
		return nil, err
	}
	relativePath, relErr := filepath.Rel(resolveSymlinks(workTree), resolveSymlinks(dir))
	isInWorkTree := relErr == nil && filepath.IsLocal(relativePath)
	// Reject the project root and departments/, where git-ignored skill directories would collide with tracked ones.
	if topDirectory, _, _ := strings.Cut(filepath.ToSlash(relativePath), "/"); isInWorkTree && (topDirectory == "." || topDirectory == events.DepartmentsDir) {
		return nil, fault.New(fault.Usage, "cannot export skills to %s: the directory contains project files", outputDirectory).WithHint("Set --out to a dedicated directory, or omit --out.")
	}
	return []skills.Installer{{Dir: dir, Project: genesis, WriteGitIgnore: isInWorkTree}}, nil
}

func (a *app) printSkillResults(results []skills.Result) error {
	var keptSkills []skills.Result
	for _, result := range results {
		a.printLine("%-7s  %s", result.Outcome, result.Path)
		if result.Outcome == skills.Kept {
			keptSkills = append(keptSkills, result)
		}
	}
	a.printJSON(results...)
	if len(keptSkills) > 0 {
		return fault.New(fault.Refused, "did not overwrite %s, such as %s: %s", events.FormatCount(len(keptSkills), "skill"), keptSkills[0].Path, keptSkills[0].Reason).
			WithHint("To export the council's version, move the skill's directory and export again. Make permanent edits in departments/.")
	}
	a.printLine("Next: give your agent the server `spiral mcp --as NAME`")
	return nil
}
