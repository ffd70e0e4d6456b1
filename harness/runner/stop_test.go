package runner_test

import (
	"context"
	"slices"
	"testing"

	"spiral/events"
	. "spiral/gateway/gatewaytest"
	"spiral/harness/runner"
)

func TestStopPausesRenderingUntilTheNextRun(t *testing.T) {
	c := newFixture(t, map[string]string{"departments/writer/allowlist.toml": "writes = ['drafts/']\ntools = ['image']"}, replyValid)
	otherProcess, passCount := c.newOwner(), 0
	otherProcess.Gateway = c.Open()
	options := runner.Options{Render: func(ctx context.Context) ([]events.Event, error) {
		if passCount++; passCount > 1 {
			return nil, nil
		}
		if _, err := otherProcess.StopDepartment(ctx, events.Stop{Department: "writer"}, true); err != nil {
			return nil, err
		}
		<-ctx.Done()
		return nil, ctx.Err()
	}}
	result, err := c.runWithOptions(t.Context(), options)
	Must(t, err)
	if gateClosings := c.listEvents(events.GateClosed); !slices.Equal(result.StoppedDepartments, []string{"writer"}) || passCount != 1 || len(gateClosings) > 0 {
		t.Fatalf("stopped %v after %d passes, with %d gates closed", result.StoppedDepartments, passCount, len(gateClosings))
	}
	result, err = c.runWithOptions(t.Context(), options)
	Must(t, err)
	c.requireDone(result)
}
