package runner_test

import (
	"encoding/json"
	"testing"

	"spiral/events"
	. "spiral/gateway/gatewaytest"
	"spiral/harness/runner"
)

// Workflows started by earlier releases store SchedulerState under these JSON keys, so the keys must not change.
func TestSchedulerStateKeepsItsJSONKeys(t *testing.T) {
	storedJSON := `{"Began":7,"Council":"` + events.NewKey("council").String() + `","Running":{"writer/draft":true},` +
		`"Parking":{"Parked":{"checker/check":{"Outside":true,"Told":"failed","Position":9}},"Failures":{"checker":1}},` +
		`"Rendering":{"At":8,"Started":6,"Setback":{"Position":8}}}`
	var state runner.SchedulerState
	Must(t, events.DecodeJSON(storedJSON, &state))
	encodedJSON, err := json.Marshal(state)
	if Must(t, err); string(encodedJSON) != storedJSON {
		t.Errorf("decoded and encoded again, the state is\n%s\nexpected\n%s", encodedJSON, storedJSON)
	}
}
