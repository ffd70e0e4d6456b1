package edit

import (
	"cmp"
	"math"
	"strconv"
	"strings"

	"spiral/events"
	"spiral/events/config"
	"spiral/harness/assets"
	"spiral/templates/film/artifact"
)

const (
	// scriptWordsPerSecond corresponds to a page of 180 words a minute.
	scriptWordsPerSecond = 3
	// spokenLineLength is the number of characters of a typical line, and typicalPromptLength that of a picture's prompt.
	spokenLineLength, typicalPromptLength = 50, 1500
	typicalCueSeconds                     = 4
)

// pacing holds the assumptions of one bound of a forecast.
type pacing struct {
	// limitShare is the share of the required running time that the film fills, and scriptFactor scales the running time that the
	// script's length implies. defaultSeconds applies if there is neither.
	limitShare, scriptFactor float64
	defaultSeconds           int
	// combineEstimates selects between those two durations if both exist.
	combineEstimates          func(a, b float64) float64
	shotSeconds, sceneSeconds int
	// referenceFactor times the square root of the shot count is the number of references, because later shots reuse entities.
	referenceFactor   float64
	referencesPerShot int
	// endFramesPerShot, linesPerShot and cuesPerShot are averages.
	endFramesPerShot, linesPerShot, cuesPerShot float64
}

var (
	lowPacing  = pacing{limitShare: 0.8, scriptFactor: 0.6, defaultSeconds: 30, combineEstimates: math.Min, shotSeconds: 6, sceneSeconds: 60, referenceFactor: 1, referencesPerShot: 2}
	highPacing = pacing{
		limitShare: 1, scriptFactor: 1.8, defaultSeconds: 360, combineEstimates: math.Max, shotSeconds: 3, sceneSeconds: 15, referenceFactor: 5, referencesPerShot: 6,
		endFramesPerShot: 0.6, linesPerShot: 0.8, cuesPerShot: 1.5,
	}
)

// unplannedPart describes the part of a film that has no shots yet.
type unplannedPart struct {
	// limit is the film's required running time, or zero.
	limit artifact.Seconds
	// sceneCount and wordCount cover the scenes without shots, and totalWordCount all scenes.
	sceneCount, wordCount, totalWordCount int
}

// AssumeOrders returns typical orders for the scenes that have no shots yet, or for the whole film if it has no script. It derives
// their number from the running time.
func AssumeOrders(project assets.Project) (assumption assets.Assumption, _ error) {
	r := newReader(project)
	_, numbersByScene := r.listShotNumbers()
	part := unplannedPart{limit: cmp.Or(artifact.ReadTermsLimit(r.readText(artifact.TermsPath)), artifact.ReadLimit(r.readText(artifact.BriefPath)))}
	for lock := range r.ListMatchingLocks(config.Pattern(artifact.ScriptPath.Expand("*")), "") {
		scene, _ := artifact.ScriptPath.Match(lock.Path)
		wordCount := max(len(strings.Fields(r.readText(lock.Path))), 1)
		if part.totalWordCount += wordCount; len(numbersByScene[scene]) == 0 {
			part.sceneCount, part.wordCount = part.sceneCount+1, part.wordCount+wordCount
		}
	}
	if part.sceneCount == 0 && len(numbersByScene) > 0 {
		return assumption, r.err
	}
	assumption.MinSeconds, assumption.MaxSeconds = part.estimateSeconds(&lowPacing), part.estimateSeconds(&highPacing)
	assumption.Low = r.listTypicalOrders(&lowPacing, assumption.MinSeconds, part.sceneCount)
	assumption.High = r.listTypicalOrders(&highPacing, assumption.MaxSeconds, part.sceneCount)
	return assumption, r.err
}

func (u *unplannedPart) estimateSeconds(p *pacing) int {
	limitSeconds := float64(u.limit) * p.limitShare
	if u.totalWordCount == 0 {
		return cmp.Or(int(math.Ceil(limitSeconds)), p.defaultSeconds)
	}
	seconds := float64(u.wordCount) / scriptWordsPerSecond * p.scriptFactor
	if u.limit > 0 {
		seconds = p.combineEstimates(seconds, limitSeconds*float64(u.wordCount)/float64(u.totalWordCount))
	}
	return int(math.Ceil(seconds))
}

// listTypicalOrders returns the orders for seconds of film in sceneCount scenes. A sceneCount of zero means that it is unknown.
func (r *reader) listTypicalOrders(p *pacing, seconds, sceneCount int) (orders []assets.RepeatedOrder) {
	divideRoundingUp := func(dividend, divisor int) int { return (dividend + divisor - 1) / divisor }
	sceneCount = cmp.Or(sceneCount, divideRoundingUp(seconds, p.sceneSeconds))
	shotCount := max(divideRoundingUp(seconds, p.shotSeconds), sceneCount)
	scaleByShots := func(average float64) int { return int(math.Ceil(average * float64(shotCount))) }
	addOrders := func(count int, name, department string, tool events.MediaTool, orderSeconds, referenceCount int) {
		promptLength := typicalPromptLength
		if tool == events.Speech {
			promptLength = spokenLineLength
		}
		order := assets.Order{Name: name, Department: department, Recipe: events.Recipe{Tool: tool, Prompt: strings.Repeat("x", promptLength), Parameters: events.Parameters{Seconds: orderSeconds}}}
		order.Review.Expectation = order.Recipe.Prompt
		for i := range referenceCount {
			order.References = append(order.References, assets.ReferenceOrder{Name: "assumed-" + strconv.Itoa(i)})
		}
		orders = append(orders, assets.RepeatedOrder{Order: order, Count: count})
	}
	if department, _ := r.selectReferenceDepartment(); department != "" {
		addOrders(int(math.Ceil(p.referenceFactor*math.Sqrt(float64(shotCount)))), assets.ReferencePrefix+"assumed", department, events.Image, 0, 0)
	}
	// A keyframe and the take of the same shot are one render if both departments use the same model.
	if r.Council().SelectMedia("camera", events.Image).Model != r.Council().SelectMedia("unit", events.Image).Model {
		addOrders(sceneCount, "keyframe", "camera", events.Image, 0, p.referencesPerShot)
	}
	addOrders(shotCount, "still", "unit", events.Image, 0, p.referencesPerShot)
	if r.supportsEndFrames() {
		addOrders(scaleByShots(p.endFramesPerShot), "end-frame", "unit", events.Image, 0, p.referencesPerShot)
	}
	addOrders(shotCount, "clip", "unit", events.Video, divideRoundingUp(seconds, shotCount), p.referencesPerShot)
	addOrders(scaleByShots(p.linesPerShot), "line", "sound", events.Speech, 0, 0)
	addOrders(sceneCount, "ambience", "sound", events.Sound, divideRoundingUp(seconds, sceneCount), 0)
	addOrders(scaleByShots(p.cuesPerShot), "cue", "sound", events.Sound, typicalCueSeconds, 0)
	addOrders(1, "score", "sound", events.Music, seconds, 0)
	return orders
}
