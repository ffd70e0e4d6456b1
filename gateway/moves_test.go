package gateway_test

import (
	"errors"
	"strings"
	"testing"

	"spiral/events"
	"spiral/gateway"
	"spiral/gateway/gatewaytest"
	"spiral/gateway/rules"
)

func TestDepartmentMovesAPersonsFileOnlyUnchanged(t *testing.T) {
	const sourcePath, destinationPath, otherPath, text = "drafts/harbour/01.md", "drafts/harbour/02.md", "drafts/harbour/03.md", "The owner's words.\n"
	for name, c := range map[string]struct {
		format, destination, text string
		// violatedRule is empty if the move is allowed.
		violatedRule rules.Name
	}{
		"unchanged":                  {"3", destinationPath, text, ""},
		"changed during the move":    {"3", destinationPath, "Other words.\n", rules.Protected},
		"over another person's file": {"3", otherPath, text, rules.Protected},
		"in format 2":                {"2", destinationPath, text, rules.Encoding},
	} {
		settings := strings.Replace(gatewaytest.CouncilFiles()["spiral.toml"], "format = 3", "format = "+c.format, 1)
		g := gatewaytest.New(t, map[string]string{"spiral.toml": settings}).Open()
		appendRevision := func(actor string, moves []events.Move, writes ...gateway.Write) error {
			return g.Append(t.Context(), func(tx *gateway.Tx) error {
				revision := &events.Revision{Summary: "Revised.", Moves: moves}
				for _, write := range writes {
					if lock := tx.State().GetLock(write.Path); lock.Exists() {
						revision.ReplacedVersions = append(revision.ReplacedVersions, events.Lock{Path: lock.Path, Blob: lock.Blob})
					}
				}
				_, err := tx.Add(gateway.Draft{Actor: events.Actor{Name: actor}, Cause: tx.State().Head().ID, Gate: "draft", Payload: revision, Writes: writes})
				return err
			})
		}
		gatewaytest.Must(t, appendRevision(gatewaytest.Owner, nil, gateway.Write{Path: sourcePath, Text: text}, gateway.Write{Path: otherPath, Text: "More words.\n"}))

		err := appendRevision("writer", []events.Move{{From: sourcePath, To: c.destination}},
			gateway.Write{Path: sourcePath, Text: "The writer's words.\n"}, gateway.Write{Path: c.destination, Text: c.text})
		violation, isViolation := errors.AsType[*rules.Violation](err)
		switch s := g.State(); {
		case c.violatedRule == "" && (err != nil || !s.GetLock(destinationPath).ByPerson || s.GetLock(sourcePath).ByPerson):
			t.Errorf("%s: got error %v, or the protection did not move", name, err)
		case c.violatedRule != "" && (!isViolation || violation.Rule != c.violatedRule):
			t.Errorf("%s: got %v, expected a violation of rule %s", name, err, c.violatedRule)
		}
	}
}
