package checks

import (
	"fmt"
	"slices"
	"strings"

	"spiral/events"
	"spiral/events/bundle"
	"spiral/templates/film/artifact"
	"spiral/templates/film/breakdown"
	"spiral/templates/film/continuity"
	"spiral/templates/film/screenplay"
	"spiral/templates/film/sheet"
)

// Contradiction is an inconsistency between a shot and its scene.
type Contradiction struct {
	Kind Kind
	// ShotNumber is the number of the inconsistent shot.
	ShotNumber           string
	Reason, SuggestedFix string
	// Character is the name that must not be in the frame. PassageIndex is the index of a dual dialogue's second speech.
	Character    string
	PassageIndex int
	// evidence is a substring that locates the line to quote from the shot.
	evidence string
}

// FindContradictions returns the inconsistencies between shots and scene.
func FindContradictions(scene *breakdown.Scene, shots []artifact.Shot) []Contradiction {
	var contradictions []Contradiction
	for _, shot := range shots {
		contradictions = slices.Concat(contradictions, checkSetting(scene, shot), checkTimeOfDay(scene, shot), checkCast(scene, shot))
	}
	contradictions = append(contradictions, checkIntercut(scene, shots)...)
	for _, passageIndex := range scene.FindDualDialogue() {
		contradictions = append(contradictions, checkDualDialogue(scene, passageIndex, shots)...)
	}
	return contradictions
}

// checkShotsMatchScene flags each contradiction only on the first affected shot, since one revision fixes every occurrence.
func checkShotsMatchScene(request *bundle.Request) bundle.Answer {
	files, scenePath := listCheckedFiles(request), screenplay.ScenePath(request.Subject)
	text, ok := findFileText(files, scenePath)
	if !ok {
		return bundle.Answer{}
	}
	var flags []bundle.Flag
	scene := breakdown.ParseScene(text)
	stateText, _ := findFileText(files, artifact.StatePath.Expand(request.Subject))
	state := continuity.ReadSceneState(request.Subject, stateText)
	scene.RemoveCast(state.OffScreenNames)
	scene.AddCast(state.Cast)
	for _, contradiction := range FindContradictions(&scene, artifact.ReadShots(files)) {
		if slices.ContainsFunc(flags, func(f bundle.Flag) bool { return f.Reason == contradiction.Reason }) {
			continue
		}
		target := artifact.ShotPath(request.Subject, contradiction.ShotNumber)
		shotText, _ := findFileText(files, target)
		flags = append(flags, bundle.Flag{Target: target, Against: scenePath, Severity: events.Revise,
			Reason: contradiction.Reason, Suggested: contradiction.SuggestedFix, Quote: findLineContaining(shotText, contradiction.evidence)})
	}
	return bundle.Answer{Flags: flags}
}

func checkSetting(scene *breakdown.Scene, shot artifact.Shot) []Contradiction {
	matchesShot := func(slugline breakdown.Slugline) bool {
		return slugline.Setting == shot.Setting || slugline.Setting == "" || slugline.Setting == screenplay.InteriorExterior
	}
	if shot.Setting == "" || shot.Setting == screenplay.InteriorExterior || slices.ContainsFunc(scene.Sluglines, matchesShot) {
		return nil
	}
	return []Contradiction{{Kind: WrongSetting, ShotNumber: shot.Number, evidence: "Setting",
		Reason:       WrongSetting.formatReason(fmt.Sprintf("the shot is %s, and its scene is %s.", shot.Setting, scene.Sluglines[0].Setting)),
		SuggestedFix: "Set and light every shot of the scene as its heading says."}}
}

func checkTimeOfDay(scene *breakdown.Scene, shot artifact.Shot) []Contradiction {
	shotPeriods := breakdown.ReadPeriods(shot.Time)
	matchesShot := func(slugline breakdown.Slugline) bool {
		headingPeriods := breakdown.ReadPeriods(slugline.Time)
		return len(headingPeriods) == 0 || slices.ContainsFunc(headingPeriods, func(p breakdown.Period) bool { return slices.Contains(shotPeriods, p) })
	}
	if len(shotPeriods) == 0 || slices.ContainsFunc(scene.Sluglines, matchesShot) {
		return nil
	}
	return []Contradiction{{Kind: WrongTime, ShotNumber: shot.Number, evidence: shot.Time,
		Reason:       WrongTime.formatReason(fmt.Sprintf("the shot is %s, and its scene is %s.", shotPeriods[0], scene.Sluglines[0].Period())),
		SuggestedFix: "Light every shot of the scene for the time in its heading."}}
}

func checkCast(scene *breakdown.Scene, shot artifact.Shot) []Contradiction {
	var contradictions []Contradiction
	for _, name := range shot.Cast {
		contradiction := Contradiction{ShotNumber: shot.Number, Character: name, evidence: name}
		switch isPresent, isOnScreen := lookUpPresence(scene, name); {
		case isOnScreen:
			continue
		case isPresent:
			contradiction.Kind, contradiction.SuggestedFix = OnlyHeard, "Play the lines off screen, over whoever hears them."
			contradiction.Reason = OnlyHeard.formatReason(fmt.Sprintf("the shot frames %s, whom the scene keeps off screen.", name))
		default:
			contradiction.Kind, contradiction.SuggestedFix = NotInScene, "Frame only the people that the scene has."
			contradiction.Reason = NotInScene.formatReason(fmt.Sprintf("the shot frames %s, whom the scene never names.", name))
		}
		contradictions = append(contradictions, contradiction)
	}
	return contradictions
}

// lookUpPresence reports whether name is in the scene and on screen. It also accepts a similar spelling, or a word in the
// action.
func lookUpPresence(scene *breakdown.Scene, name string) (isPresent, isOnScreen bool) {
	for _, character := range scene.Characters {
		if character.Name == name || breakdown.AreSimilarNames(character.Name, name) {
			isPresent, isOnScreen = true, isOnScreen || character.IsOnScreen
		}
	}
	if isPresent {
		return isPresent, isOnScreen
	}
	action := strings.ToUpper(strings.Join(scene.ActionSentences(), " "))
	isOnScreen = breakdown.MentionsName(action, name) || slices.ContainsFunc(scene.Characters, func(p breakdown.Character) bool {
		return p.IsOnScreen && (breakdown.MentionsName(name, p.Name) || breakdown.MentionsName(p.Name, name))
	})
	return isOnScreen, isOnScreen
}

// checkIntercut reports each shot that frames both callers of an intercut while one of its speeches plays.
func checkIntercut(scene *breakdown.Scene, shots []artifact.Shot) (contradictions []Contradiction) {
	callers := scene.FindCallers()
	if len(callers) == 0 {
		return nil
	}
	speeches := slices.DeleteFunc(slices.Clone(scene.Passages), func(p breakdown.Passage) bool { return !p.IsIntercut || p.Kind != breakdown.Speech })
	for _, shot := range shots {
		if slices.Contains(shot.Cast, callers[0]) && slices.Contains(shot.Cast, callers[1]) && len(findMatchingLines(shot, speeches...)) > 0 {
			contradictions = append(contradictions, Contradiction{Kind: CallInOneFrame, ShotNumber: shot.Number, evidence: "Cast",
				Reason:       CallInOneFrame.formatReason(sheet.JoinWithAnd(callers) + " are intercut, and a shot holds them together."),
				SuggestedFix: "Frame each end of the call alone."})
		}
	}
	return contradictions
}

func checkDualDialogue(scene *breakdown.Scene, passageIndex int, shots []artifact.Shot) []Contradiction {
	a, b := scene.Passages[passageIndex-1], scene.Passages[passageIndex]
	names := sheet.RemoveDuplicates(slices.Concat(a.Speakers, b.Speakers))
	if len(names) < 2 || a.Text == "" || b.Text == "" || a.Voice != breakdown.OnScreen || b.Voice != breakdown.OnScreen ||
		slices.ContainsFunc(names, scene.IsOnlyHeard) || slices.ContainsFunc(names, breakdown.IsCollectiveCue) || b.IsIntercut {
		return nil
	}
	firstShotIndex := slices.IndexFunc(shots, func(shot artifact.Shot) bool { return len(findMatchingLines(shot, a, b)) > 0 })
	hasSharedShot := slices.ContainsFunc(shots, func(shot artifact.Shot) bool {
		// If no shot quotes either speech, only the shots' casts are checked.
		return len(shot.Cast) > 1 && (firstShotIndex < 0 || len(findMatchingLines(shot, a, b)) > 1)
	})
	if hasSharedShot || len(shots) == 0 {
		return nil
	}
	shot := shots[max(firstShotIndex, 0)]
	return []Contradiction{{Kind: DualInSingle, ShotNumber: shot.Number, PassageIndex: passageIndex, evidence: shot.Framing,
		Reason:       DualInSingle.formatReason(sheet.JoinWithAnd(names) + " speak at once, and no shot holds them together."),
		SuggestedFix: "Play both speeches in one frame."}}
}

func findMatchingLines(shot artifact.Shot, speeches ...breakdown.Passage) []artifact.Line {
	return slices.DeleteFunc(slices.Clone(shot.Lines), func(line artifact.Line) bool {
		return !slices.ContainsFunc(speeches, func(speech breakdown.Passage) bool {
			return slices.Equal(sheet.SplitWords(line.Text), sheet.SplitWords(speech.Text))
		})
	})
}
