package edit

import (
	"testing"

	"spiral/events"
	"spiral/events/config"
	"spiral/events/state/statetest"
	"spiral/gateway/calls"
	"spiral/harness/assets"
)

// capableModel is a media model that only declares its capabilities.
type capableModel struct {
	calls.MediaModel
	capabilities calls.Capabilities
}

func (m capableModel) Capabilities() calls.Capabilities { return m.capabilities }

// newFilmProject returns a film with the given files. Each tool in capabilitiesByTool has a model.
func newFilmProject(t testing.TB, textByPath map[string]string, capabilitiesByTool map[events.MediaTool]calls.Capabilities) assets.Project {
	log := statetest.New(t)
	council := *log.Council()
	for tool := range capabilitiesByTool {
		council.Media = append(council.Media, config.MediaChoice{Tool: tool, Model: "test:model"})
	}
	var locks []events.Lock
	textByBlob := map[events.Hash]string{}
	for path, text := range textByPath {
		locks, textByBlob[statetest.HashText(text)] = append(locks, events.Lock{Path: path, Blob: statetest.HashText(text)}), text
	}
	pipeline := assets.Pipeline{NewGenerator: func(choice config.MediaChoice) (calls.MediaModel, error) {
		return capableModel{capabilities: capabilitiesByTool[choice.Tool]}, nil
	}}
	project := pipeline.NewProject(log.WithOverrides(&council, locks), true)
	project.ReadText = func(blob events.Hash) (string, error) { return textByBlob[blob], nil }
	return project
}

// planFilm returns the orders of newFilmProject's film, by name.
func planFilm(t testing.TB, textByPath map[string]string, capabilitiesByTool map[events.MediaTool]calls.Capabilities) map[string]assets.Order {
	orders, err := ListOrders(newFilmProject(t, textByPath, capabilitiesByTool))
	if err != nil {
		t.Fatal(err)
	}
	orderByName := map[string]assets.Order{}
	for _, order := range orders {
		orderByName[order.Name] = order
	}
	return orderByName
}
