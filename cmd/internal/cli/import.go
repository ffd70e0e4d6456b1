package cli

import (
	"context"
	"encoding/json"
	"strings"

	"github.com/spf13/cobra"

	"spiral/events/query"
	"spiral/gateway/actions"
)

// maxPrintedWarnings limits the importer's warnings that are printed as text.
const maxPrintedWarnings = 20

func (a *app) newImportCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "import FILE",
		Short: "Import a new draft of the screenplay",
		Long:  "Import a new draft of the screenplay, as PDF, Word, Final Draft, Fountain or plain text. Scenes are matched by content, so only the changed scenes are processed again.",
		Args:  cobra.ExactArgs(1),
	}
	return a.bindAction(command, func(ctx context.Context, person *actions.Person, args []string) error {
		importer, err := a.env.FindImporter(person.Gateway.State().Council())
		if err != nil {
			return err
		}
		data, err := a.env.ReadCheckedInput(person.Gateway.Keys, args[0])
		if err != nil {
			return err
		}
		importResult, err := person.ImportFile(ctx, importer, args[0], data)
		if err != nil {
			return err
		}
		a.printImportReport(importResult.Report)
		if importResult.Event == nil {
			a.printLine("The draft is unchanged. Nothing was recorded.")
			return a.printImportJSON(importResult)
		}
		for _, group := range []struct {
			verb  string
			paths []string
		}{{"added  ", importResult.AddedPaths}, {"changed", importResult.ChangedPaths}, {"removed", importResult.RemovedPaths}} {
			if len(group.paths) > 0 {
				a.printLine("  %s %s", group.verb, strings.Join(group.paths, "\n          "))
			}
		}
		if len(importResult.Changes) > 0 {
			a.printLine("What the draft changes:\n  %s", strings.Join(importResult.Changes, "\n  "))
		}
		a.printLine("Imported %s (%s)", args[0], importResult.Event.ID.Short())
		a.suggestRun()
		return a.printImportJSON(importResult)
	})
}

func (a *app) printImportReport(report actions.ImportReport) {
	for _, line := range report.Summary {
		a.printLine("%s", line)
	}
	if len(report.Warnings) > 0 {
		a.printLine("Check these against the original:")
	}
	for _, warning := range report.Warnings[:min(len(report.Warnings), maxPrintedWarnings)] {
		a.printLine("  %s", warning)
	}
	if extraCount := len(report.Warnings) - maxPrintedWarnings; extraCount > 0 {
		a.printLine("  and %d more, which --json lists", extraCount)
	}
}

// printImportJSON prints the import's event, if there is one, with the importer's report as an additional field.
func (a *app) printImportJSON(result actions.ImportResult) error {
	output := struct {
		*query.Event
		Import  json.RawMessage `json:"import,omitempty"`
		Changes []string        `json:"department_changes,omitempty"`
	}{Import: result.Report.JSON, Changes: result.Changes}
	if result.Event != nil {
		event, err := a.project.ViewLatestState().ReadEventByID(result.Event.ID)
		if err != nil {
			return err
		}
		output.Event = &event
	}
	a.printJSON(output)
	return nil
}
