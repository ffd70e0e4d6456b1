package items

import (
	"testing"

	"spiral/events"
	"spiral/events/routing"
	"spiral/events/work"
)

func TestEstimateCoversLoopsAndNarrowsWithPastItems(t *testing.T) {
	const requestTokens = 2000
	simulateLoop := func(turnCount int64) (u usage) {
		u.addRun(conversationShape{turnCount, 900, 300}, requestTokens)
		return u
	}
	if actual, expected := simulateLoop(3).Cost, (events.Cost{In: 2000 + 2900 + 3800, Cached: 2000 + 2900, Out: 900}); actual != expected {
		t.Errorf("three turns use %+v, expected %+v", actual, expected)
	}
	requireCovered := func(usages [scenarioCount]usage, turnCounts ...int64) {
		t.Helper()
		for _, turnCount := range turnCounts {
			if tokens := simulateLoop(turnCount).In; tokens < usages[lowScenario].In || tokens > usages[highScenario].In {
				t.Errorf("%d turns use %d tokens, outside %+v", turnCount, tokens, usages)
			}
		}
	}
	prior := predictUsage(new(work.Item), routing.Implement, requestTokens, true, nil)
	requireCovered(prior, 3, 30)

	pastItems := make([]work.Item, 20)
	for index := range pastItems {
		pastItems[index].AddSpending(routing.Implement, 1, simulateLoop(int64(10+index%5)).Cost)
	}
	adjusted := predictUsage(new(work.Item), routing.Implement, requestTokens, true, pastItems)
	requireCovered(adjusted, 8, 17)
	if expected := adjusted[expectedScenario].In; adjusted[highScenario].In > 8*adjusted[lowScenario].In || expected < simulateLoop(10).In || expected > simulateLoop(14).In {
		t.Errorf("after 20 items of 10 to 14 turns, the estimate is %+v", adjusted)
	}
}
