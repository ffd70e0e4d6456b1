package events_test

import (
	"encoding/json"
	"testing"

	"spiral/events"
)

func TestFormat3FieldsAreFoundAndRemovedInsideASupersededEvent(t *testing.T) {
	for index, payload := range []events.Payload{
		&events.Wake{Offers: []events.OfferCandidate{{}}}, &events.Wake{Asks: []events.AskWording{{Ask: events.NewID()}}},
		&events.Wake{Relocations: []events.Relocation{{ID: events.NewID()}}},
		&events.Revision{Moves: []events.Move{{}}}, &events.Proposal{Moves: []events.Move{{}}}, &events.Ask{Note: events.NewID()},
		&events.Promotion{ForkPoint: events.NewID(), Relocations: []events.Relocation{{ID: events.NewID()}}},
		&events.Promotion{ForkPoint: events.NewID(), Disputes: []events.AdoptedDispute{{ID: events.NewID(), Anchor: &events.Anchor{}}}},
		&events.Reservation{IsHosted: true}, &events.Settlement{Basis: events.Estimated},
	} {
		encoded, err := json.Marshal(payload)
		if err != nil {
			t.Fatal(err)
		}
		superseded := &events.Superseded{OriginalType: payload.Type(), Payload: encoded}
		if events.MinFormat(payload) != 3 || events.MinFormat(superseded) != 3 {
			t.Errorf("payload %d, %s: expected format 3", index, payload.Type())
		}
		if err := superseded.RestrictToFormat(2); err != nil || superseded.DecodeOriginal() == nil || events.MinFormat(superseded) != 1 {
			t.Errorf("payload %d is %s after RestrictToFormat(2): %v", index, superseded.Payload, err)
		}
	}
}
