package loadtest_test

import (
	"fmt"
	"testing"

	. "spiral/gateway/gatewaytest"
	"spiral/harness/project"
	"spiral/templates/film/loadtest"
)

// checkEstimate runs p, and requires that the estimate's range holds the run's calls, input tokens and cost.
func checkEstimate(t *testing.T, p *loadtest.Project, scenario string, options project.RunOptions, latency loadtest.Latency) loadtest.Usage {
	t.Helper()
	headBefore := p.Gateway.State().Head()
	estimate, err := p.Estimate(options.IsEconomy)
	if Must(t, err); p.Gateway.State().Head() != headBefore {
		t.Errorf("%s: the estimate appended an event", scenario)
	}
	usage, err := p.MeasureRun(t.Context(), options, latency)
	Must(t, err)
	total, callCount, inputTokens := estimate.Total, int64(len(usage.Calls)+len(usage.StoryboardCalls)), usage.In+usage.StoryboardCost.In
	report := fmt.Sprintf("%s: %d calls (%d to %d), %d input tokens (%d to %d), $%s ($%s to $%s)", scenario,
		callCount, total.Calls, total.MaxCalls, inputTokens, total.Low.In, total.High.In, usage.USD, total.Low.USD, total.High.USD)
	if callCount < total.Calls || callCount > total.MaxCalls || inputTokens < total.Low.In || inputTokens > total.High.In || usage.USD < total.Low.USD || usage.USD > total.High.USD {
		t.Error("outside the range: " + report)
	} else {
		t.Log(report)
	}
	return usage
}

func TestEstimateHoldsTheCostOfANewProject(t *testing.T) {
	for scenario, options := range map[string]loadtest.Options{
		"two scenes from a brief":    {Brief: "A 30-second film in 2 scenes. Ida, a porter, loses a red umbrella."},
		"six scenes from a brief":    {Brief: "A 180-second film in 6 scenes. Tom, a ferryman, returns a red suitcase. It is funny and quiet."},
		"twelve scenes from a brief": {Brief: "A 600-second film in 12 scenes, at 16:9. Ada, a nurse, keeps a red notebook. Nobody dies."},
		"screenplay with a brief":    {ScriptFile: exampleScreenplay, Brief: "A sad film of at most four minutes."},
		"solo from a brief":          {Template: "solo", Brief: loadtest.ShortBrief},
		"solo from a screenplay":     {Template: "solo", ScriptFile: exampleScreenplay},
		"newsroom":                   {Template: "../../../examples/newsroom"},
	} {
		t.Run(scenario, func(t *testing.T) {
			if usage := checkEstimate(t, openProject(t, options), scenario, project.RunOptions{}, loadtest.Latency{}); len(usage.Calls) == 0 {
				t.Error("the run made no call")
			}
		})
	}
}

func TestEstimateHoldsTheCostOfEachChange(t *testing.T) {
	p, ctx := openProject(t, loadtest.Options{ScriptFile: exampleScreenplay}), t.Context()
	checkEstimate(t, p, "screenplay", project.RunOptions{}, loadtest.Latency{})
	scenes, err := p.ListScenes()
	Must(t, err)
	for _, change := range []struct {
		scenario string
		apply    func() error
	}{
		{"no change", func() error { return nil }},
		{"edited action", func() error { return p.AppendToScene(ctx, 2, loadtest.ActionEdit) }},
		{"note on a shot", func() error { return p.AddNote(ctx, "shots/"+scenes[1]+"/01.md", "Hold it longer.") }},
		{"note on a scene", func() error { return p.AddNote(ctx, "script/"+scenes[3]+".fountain", "A gull lands on the rail.") }},
		{"note on the look bible", func() error { return p.AddNote(ctx, "look/bible.md", "More grain.") }},
	} {
		Must(t, change.apply())
		checkEstimate(t, p, change.scenario, project.RunOptions{}, loadtest.Latency{})
	}
}
