package edit

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"spiral/events"
	"spiral/harness/assets"
	"spiral/templates/film/artifact"
	"spiral/templates/film/sheet"
)

const (
	// scoreName is the asset name of the film's score.
	scoreName = "sound/score"
	// lengthStepSeconds is the step to which the length of a sustained sound is rounded up, so that most trims do not change it.
	lengthStepSeconds = 6
	// maxSustainedSeconds and maxScoreSeconds limit the ordered lengths. The cut loops an asset that is too short.
	maxSustainedSeconds, maxScoreSeconds = 60, 300
	// maxScorePromptLength limits the prompt of the score, in characters.
	maxScorePromptLength = 2000
)

// soundPlanner builds the orders for the voices, ambience, effects and score of a film.
type soundPlanner struct {
	*reader
	shotsByScene      map[string][]Shot
	voiceSourceByPath map[string]voiceSource
}

func newSoundPlanner(r *reader) *soundPlanner {
	return &soundPlanner{reader: r, shotsByScene: map[string][]Shot{}, voiceSourceByPath: map[string]voiceSource{}}
}

// addShot adds a shot, whose picture orders are pictureOrders. Shots may be added in any order.
func (p *soundPlanner) addShot(source sceneShot, pictureOrders []assets.Order) {
	shot := Shot{Scene: source.scene, Path: source.path, Spec: source.Shot}
	seconds := cmp.Or(artifact.ReadSeconds(p.readSheet(shot.cardPath()).Get("Duration")), source.Duration, 1)
	shot.Length = time.Duration(min(seconds, maxTakeSeconds)) * time.Second
	p.shotsByScene[source.scene], p.voiceSourceByPath[source.path] = append(p.shotsByScene[source.scene], shot), p.findVoiceSource(source, pictureOrders)
}

// listOrders returns the orders for the added shots. It times the cues by the take cards, because the cut is written later.
func (p *soundPlanner) listOrders() (orders []assets.Order) {
	var shots []Shot
	for _, scene := range p.sortInFilmOrder(slices.Collect(maps.Keys(p.shotsByScene))) {
		shots = append(shots, slices.SortedFunc(slices.Values(p.shotsByScene[scene]), func(a, b Shot) int { return artifact.CompareNumbers(a.Spec.Number, b.Spec.Number) })...)
	}
	setStartTimes(shots)
	scenes, filmLanguage := splitScenes(shots), p.findLanguage(shots)
	for _, sceneShots := range scenes {
		path := artifact.CuesPath.Expand(sceneShots[0].Scene)
		if ambience := p.readSheet(path).Get("Ambience"); ambience != "" {
			seconds := p.selectSeconds(events.Sound, getInterval(sceneShots).length(), maxSustainedSeconds)
			orders = append(orders, newSoundOrder(ambienceName(sceneShots[0].Scene), "ambience, "+ambience, seconds, path, path))
		}
		for i := range sceneShots {
			orders = append(orders, p.listSpeechOrders(&sceneShots[i], p.voiceSourceByPath[sceneShots[i].Path], filmLanguage)...)
		}
	}
	cues := p.listTimedCues(scenes)
	for i := range cues {
		if cues[i].name != "" {
			orders = append(orders, p.buildCueOrder(&cues[i]))
		}
	}
	return append(orders, p.listScoreOrders(cues)...)
}

func ambienceName(scene string) string { return "sound/" + scene + "/ambience" }

// selectSeconds returns the length to order from tool for a sound that lasts length.
func (p *soundPlanner) selectSeconds(tool events.MediaTool, length time.Duration, maxSeconds int) int {
	const step = lengthStepSeconds * time.Second
	return p.Capabilities("sound", tool).SelectSeconds(min(int(max((length+step-1)/step, 1))*lengthStepSeconds, maxSeconds))
}

func (p *soundPlanner) buildCueOrder(cue *timedCue) assets.Order {
	prompt, seconds := cue.Text, effectSeconds
	switch {
	case cue.isSustained():
		seconds = p.selectSeconds(events.Sound, cue.length(), maxSustainedSeconds)
		if cue.Kind == artifact.EffectCue {
			prompt = "continuous sound, " + cue.Description
		}
	case cue.Kind == artifact.MusicCue:
		seconds = sourceMusicSeconds
	}
	return newSoundOrder(cue.name, prompt, seconds, cue.shot.Path, artifact.CuesPath.Expand(cue.shot.Scene), cue.shot.cardPath())
}

// listScoreOrders returns the order for the score, or nothing if no cue asks for it.
func (p *soundPlanner) listScoreOrders(cues []timedCue) []assets.Order {
	var totalLength time.Duration
	for _, part := range listScoreIntervals(cues) {
		totalLength += part.length()
	}
	if totalLength == 0 {
		return nil
	}
	var descriptions, lockPaths []string
	for i := range cues {
		if cue := &cues[i]; cue.isScorePart() {
			descriptions, lockPaths = append(descriptions, cue.Description), append(lockPaths, artifact.CuesPath.Expand(cue.shot.Scene), cue.shot.cardPath())
		}
	}
	prompt := joinSentences("One instrumental film score without vocals", addLabel("Tone", p.readSheet(artifact.TermsPath).Get("Tone")),
		strings.Join(sheet.RemoveDuplicates(descriptions), ". Then: "))
	order := newSoundOrder(scoreName, sheet.TruncateText(prompt, maxScorePromptLength), p.selectSeconds(events.Music, totalLength, maxScoreSeconds),
		lockPaths[0], append(sheet.RemoveDuplicates(lockPaths), artifact.TermsPath)...)
	order.Recipe.Tool = events.Music
	return []assets.Order{order}
}

func newSoundOrder(name, prompt string, seconds int, target string, locks ...string) assets.Order {
	return assets.Order{
		Name: name, Department: "sound", Gate: production, Target: target, LockPaths: locks, IsDeferred: true,
		Recipe: events.Recipe{Tool: events.Sound, Prompt: prompt, Parameters: events.Parameters{Seconds: seconds}},
		Review: assets.Review{SkippedChecks: listIntendedSoundDefects(prompt)},
	}
}
