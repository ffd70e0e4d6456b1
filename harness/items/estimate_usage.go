package items

import (
	"math"
	"slices"

	"spiral/events"
	"spiral/events/routing"
	"spiral/events/work"
	"spiral/harness"
)

// The scenarios of an estimate.
const (
	lowScenario = iota
	expectedScenario
	highScenario
	scenarioCount
)

var scenarioBounds = [scenarioCount]harness.Bound{harness.LowBound, harness.ExpectedBound, harness.HighBound}

// conversationShape is the assumed size of one run of a step.
type conversationShape struct {
	turnCount int64
	// growthTokens is what each turn adds to the next request. outputTokens is one turn's output, including reasoning.
	growthTokens, outputTokens int64
}

// profile contains the assumptions for one kind of step.
type profile struct {
	firstRun [scenarioCount]conversationShape
	// fixRun is the further run that one fix cycle causes in the high scenario.
	fixRun conversationShape
}

// assumedDiffTokens is the size of the hunks of a change that does not exist yet.
var assumedDiffTokens = [scenarioCount]int64{100, 800, 3000}

// selectProfile returns the assumptions for the step called name. docs/software.md lists them.
func selectProfile(name routing.Step) profile {
	switch {
	case name == routing.Implement:
		return profile{[scenarioCount]conversationShape{{2, 400, 150}, {6, 1500, 600}, {30, 1000, 800}}, conversationShape{8, 1500, 800}}
	case name == routing.Adversary:
		return profile{[scenarioCount]conversationShape{{1, 0, 150}, {4, 1200, 700}, {10, 1200, 1000}}, conversationShape{4, 1200, 1000}}
	case hasLoop(name):
		return profile{firstRun: [scenarioCount]conversationShape{{1, 0, 150}, {4, 1200, 500}, {10, 1200, 800}}}
	case name.IsReview():
		return profile{[scenarioCount]conversationShape{{1, 0, 60}, {1, 0, 800}, {3, 2000, 2000}}, conversationShape{1, 0, 2000}}
	}
	return profile{firstRun: [scenarioCount]conversationShape{{1, 0, 200}, {2, 3000, 1200}, {6, 3000, 2000}}}
}

// usage is the total of a step's calls for one item.
type usage struct {
	callCount int64
	events.Cost
}

// addRun adds a conversation whose first request has requestTokens. Each later request repeats the previous one from the cache.
func (u *usage) addRun(shape conversationShape, requestTokens int64) {
	for turn := range shape.turnCount {
		inputTokens := requestTokens + turn*shape.growthTokens
		if u.callCount, u.In, u.Out = u.callCount+1, u.In+inputTokens, u.Out+shape.outputTokens; turn > 0 {
			u.Cached += inputTokens - shape.growthTokens
		}
	}
}

// awaitsVersion reports whether implement has yet to write the version of item that will be reviewed.
func awaitsVersion(item *work.Item) bool {
	return item.Change.Version == 0 || item.Next.HasStep(routing.Implement)
}

// predictUsage returns the remaining usage of the step called name in each scenario. If isCertain is false, the low scenario
// omits the step.
func predictUsage(item *work.Item, name routing.Step, requestTokens int64, isCertain bool, pastItems []work.Item) (usages [scenarioCount]usage) {
	assumed, isDue, hasRun := selectProfile(name), item.Next.HasStep(name), item.GetStepSpending(name).RunCount > 0
	isPending := isDue || !hasRun
	switch {
	case name.IsReview():
		isPending = item.FindVerdict(name) == nil || awaitsVersion(item)
	case name == routing.Implement:
		isPending = awaitsVersion(item)
	}
	// The test step runs only if implement wrote no test.
	isOptional := name == routing.Test && !isDue
	for scenario := range usages {
		tokens := requestTokens
		if name.IsReview() && awaitsVersion(item) {
			tokens += assumedDiffTokens[scenario]
		}
		if isPending && (scenario == highScenario || !isOptional && (isCertain || scenario == expectedScenario)) {
			usages[scenario].addRun(assumed.firstRun[scenario], tokens)
		}
		if scenario == highScenario {
			usages[scenario].addRun(assumed.fixRun, tokens)
		}
	}
	if isPending && !hasRun && !isOptional {
		adjustToPastItems(&usages, name, pastItems)
	}
	return usages
}

const (
	// priorItemCount is the number of past items that weigh as much as the assumptions.
	priorItemCount = 3
	// pastMargin widens the range of past items, because a new item often lies outside the range of a few.
	pastMargin = 1.5
)

// adjustToPastItems moves usages towards the totals of the step in pastItems: the low scenario towards the 5th percentile, the
// expected towards the mean, and the high towards the 95th percentile. It uses a weighted geometric mean.
func adjustToPastItems(usages *[scenarioCount]usage, name routing.Step, pastItems []work.Item) {
	var inputTokens, outputTokens []float64
	for index := range pastItems {
		if cost := pastItems[index].GetStepSpending(name).Cost; cost.In > 0 {
			inputTokens, outputTokens = append(inputTokens, float64(cost.In)), append(outputTokens, float64(max(cost.Out, 1)))
		}
	}
	if len(inputTokens) == 0 {
		return
	}
	weight := float64(len(inputTokens)) / float64(len(inputTokens)+priorItemCount)
	pastInput, pastOutput := summarizeSamples(inputTokens), summarizeSamples(outputTokens)
	for scenario := range usages {
		u := &usages[scenario]
		if u.callCount == 0 {
			continue
		}
		inputFactor, outputFactor := math.Pow(pastInput[scenario]/float64(u.In), weight), math.Pow(pastOutput[scenario]/float64(u.Out), weight)
		// The input of a conversation grows with about the square of its turns, and the uncached part linearly.
		uncachedTokens := float64(u.In-u.Cached) * math.Sqrt(inputFactor)
		u.callCount = max(int64(math.Round(float64(u.callCount)*math.Sqrt(inputFactor))), 1)
		if u.In, u.Out = int64(float64(u.In)*inputFactor), int64(float64(u.Out)*outputFactor); u.Cached > 0 {
			u.Cached = max(u.In-int64(uncachedTokens), 0)
		}
	}
}

// summarizeSamples returns the value of samples, which must not be empty, for each scenario.
func summarizeSamples(samples []float64) [scenarioCount]float64 {
	slices.Sort(samples)
	sum, tailCount := 0.0, len(samples)/20
	for _, sample := range samples {
		sum += sample
	}
	mean := sum / float64(len(samples))
	return [scenarioCount]float64{samples[tailCount] / pastMargin, mean, max(samples[len(samples)-1-tailCount], mean) * pastMargin}
}
