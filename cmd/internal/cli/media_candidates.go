package cli

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"spiral/events/fault"
	"spiral/events/query"
	"spiral/gateway/actions"
	"spiral/templates"
)

func (a *app) newMediaCandidatesCommand() *cobra.Command {
	var shouldSave bool
	command := &cobra.Command{Use: "candidates NAME", Short: "List an asset's candidates with the critic's reasons", Args: cobra.ExactArgs(1)}
	command.Flags().BoolVar(&shouldSave, "save", false, "also write each candidate to the project's "+templates.ExportsDirectory+"/")
	return a.bindQuery(command, func(ctx context.Context, timeline query.Timeline, args []string) error {
		set, err := timeline.ReadCandidateSet(args[0])
		if err != nil {
			return err
		}
		if len(set.Candidates) == 0 {
			return fault.New(fault.Failed, "asset %q has no candidates: only the results of a model other than builtin are candidates", args[0]).WithStep(fault.ListAssets)
		}
		var files []string
		for i := 0; shouldSave && i < len(set.Candidates); i++ {
			file, err := a.saveAsset(ctx, timeline, set.Candidates[i].Asset, "", fmt.Sprintf("%s-candidate-%d.%s", strings.ReplaceAll(set.Name, "/", "-"), i+1, set.Candidates[i].Asset.Format))
			if err != nil {
				return err
			}
			files = append(files, file)
		}
		a.printJSON(set)
		a.out.PrintCandidates(&set, files)
		a.printLine("Next: spiral media pick %s NUMBER", set.Name)
		return nil
	})
}

func (a *app) newMediaPickCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "pick NAME NUMBER", Short: "Use another candidate of an asset, even one that the critic rejected", Args: cobra.ExactArgs(2),
		Example: "  spiral media candidates takes/stern/04 --save\n  spiral media pick takes/stern/04 2",
	}
	return a.bindAction(command, func(ctx context.Context, person *actions.Person, args []string) error {
		number, err := strconv.Atoi(args[1])
		if err != nil {
			return fault.New(fault.Usage, "invalid candidate number %q", args[1]).WithHint("Run `spiral media candidates %s` to see the numbers.", args[0])
		}
		event, err := a.project.SelectCandidate(ctx, person, args[0], number)
		if err != nil {
			return err
		}
		return a.printActionResult(event, "Picked candidate %d of %s", number, args[0])
	})
}
