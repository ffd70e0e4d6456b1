package cli

import (
	"slices"

	"github.com/spf13/cobra"

	"spiral/events"
	"spiral/events/query"
	"spiral/harness/project"
)

const (
	maxCompletions       = 30
	maxDescriptionLength = 70
)

// completeArgument returns a completion function for the first argument. It calls listCandidates on the open project, and
// returns no candidates outside a project.
func (a *app) completeArgument(listCandidates func(query.Timeline) []string) cobra.CompletionFunc {
	return func(command *cobra.Command, args []string, _ string) (candidates []string, _ cobra.ShellCompDirective) {
		if len(args) == 0 {
			_ = a.withProject(command.Context(), func(p *project.Project) error {
				candidates = listCandidates(p.ViewLatestState())
				return nil
			})
		}
		return candidates, cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveKeepOrder
	}
}

func (a *app) completeFlag(command *cobra.Command, flag string, listCandidates func(query.Timeline) []string) {
	_ = command.RegisterFlagCompletionFunc(flag, a.completeArgument(listCandidates)) // fails only if command does not define flag
}

func listGateNames(timeline query.Timeline) (names []string) {
	for _, gate := range timeline.State.Council().Gates {
		names = append(names, gate.Name)
	}
	return names
}

func listCallSheetIDs(kinds ...query.ItemKind) func(query.Timeline) []string {
	return func(timeline query.Timeline) (ids []string) {
		sheet, _ := timeline.BuildCallSheet()
		for _, item := range sheet {
			if slices.Contains(kinds, item.Kind) {
				ids = append(ids, cobra.CompletionWithDesc(item.ID.Short(), events.TruncateLine(item.Question, maxDescriptionLength)))
			}
		}
		return ids
	}
}

func listRecentEvents(timeline query.Timeline) (ids []string) {
	for event, err := range timeline.ListEvents() {
		if err != nil || len(ids) == maxCompletions {
			break
		}
		if !event.Type.IsBookkeeping() {
			ids = append(ids, cobra.CompletionWithDesc(event.ID.Short(), events.TruncateLine(event.Actor.Name+": "+event.Headline, maxDescriptionLength)))
		}
	}
	return ids
}

func listDepartmentNames(timeline query.Timeline) []string { return timeline.State.Council().Order }
