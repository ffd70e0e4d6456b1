package rules

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"spiral/events"
	"spiral/events/bundle"
	"spiral/templates/film/artifact"
	"spiral/templates/film/breakdown"
	"spiral/templates/film/checks"
	"spiral/templates/film/continuity"
	"spiral/templates/film/sheet"
)

// writeCoverage plans a scene's shots, and plans them again if the first pass has defects that upheld FLAGs reported.
func writeCoverage(w wake) taskResult {
	scene := w.parseScene()
	aspect := cmp.Or(artifact.FindAspectInText(w.inputText(artifact.BiblePath)), artifact.Flat)
	plan := planner{scene: &scene, style: styleForAspect(aspect), spellings: artifact.ReadSpellings(w.inputText(artifact.SpellingsPath.Expand(w.Subject)))}
	plan.framing, plan.lenses = w.findStyleOverride("Framing"), cmp.Or(w.findStyleOverride("Lens"), w.findStyleOverride("Lenses"))
	statePath := artifact.StatePath.Expand(w.Subject)
	state := continuity.ReadSceneState(w.Subject, w.inputText(statePath))
	scene.RemoveCast(state.OffScreenNames)
	if scene.AddCast(state.Cast); state.IsIntercut {
		scene.StartIntercut()
	}
	shots := plan.planShots()
	if plan.applyRulings(w, checks.FindContradictions(&scene, shots)) {
		shots = plan.planShots()
	}
	state.AnnotateShots(shots)
	var result taskResult
	var totalLength artifact.Seconds
	keyLight := sheet.Parse(w.inputText(artifact.LightPath.Expand(w.Subject))).Get("Light")
	bible := sheet.Parse(w.inputText(artifact.BiblePath))
	// If the scene's Light differs from the derived light, apply it to the whole scene, not only to the first slugline.
	isOverridden := keyLight != sceneLight(&scene, bible)
	for i := range shots {
		shot := &shots[i]
		path := artifact.ShotPath(w.Subject, shot.Number)
		switch firstSlugline := scene.Sluglines[0]; {
		case shot.Light == "":
		case keyLight != "" && (isOverridden || shot.Setting == firstSlugline.Setting && shot.Time == firstSlugline.Time):
			shot.Light = keyLight
		default:
			shot.Light = applyBibleLight(shot.Light, bible)
		}
		if shot.Move == "static" {
			shot.Move = cmp.Or(bible.Get("Move"), shot.Move)
		}
		w.finalizeShot(shot, path, &plan)
		totalLength += shot.Duration
		result.drafts = append(result.drafts, draft{path, shot.ToSheet()})
	}
	result.offers = w.offerPushIn(shots)
	result.summary = fmt.Sprintf("Covered %s in %s, %s, at %s.", scene.Sluglines[0].Heading, events.FormatCount(len(shots), "shot"), totalLength.FormatClock(), aspect)
	if diff, hasChanged := w.FindPart(bundle.Diff, statePath); hasChanged {
		result.summary = strings.TrimSpace(result.summary + " " + state.DescribeNewFacts(diff.Text))
	}
	return result
}

// applyRulings records in p the rulings that upheld any of contradictions, and reports whether there were any.
func (p *planner) applyRulings(w wake, contradictions []checks.Contradiction) bool {
	p.offScreenRulingByName, p.joinRulingByIndex = map[string]string{}, map[int]string{}
	for _, contradiction := range contradictions {
		if ruling, ok := w.findUpheldRuling(contradiction.Reason); ok && contradiction.Kind == checks.DualInSingle {
			p.joinRulingByIndex[contradiction.PassageIndex] = ruling
		} else if ok && contradiction.Character != "" {
			p.offScreenRulingByName[contradiction.Character] = ruling
		}
	}
	return len(p.offScreenRulingByName)+len(p.joinRulingByIndex) > 0
}

// finalizeShot applies the bible and people's notes, and then derives the lens and composition from the framing.
func (w wake) finalizeShot(shot *artifact.Shot, path string, plan *planner) {
	if shot.Framing != titleCard {
		shot.Framing = cmp.Or(parseFraming(plan.framing), shot.Framing)
	}
	shot.Framing = valueFromNotes(w, path, parseFraming, shot.Framing)
	shot.Lens = valueFromNotes(w, path, parseLens, plan.style.chooseLens(plan.lenses, shot.Framing))
	shot.Move = valueFromNotes(w, path, parseMove, shot.Move)
	shot.Duration = valueFromNotes(w, path, parseDuration, shot.Duration)
	shot.Composition = plan.describeComposition(shot)
}

// describeComposition keeps each character on one side of the frame for the whole scene, to respect the 180-degree rule.
func (p *planner) describeComposition(shot *artifact.Shot) string {
	switch cast := shot.Cast; {
	case len(cast) == 0:
		return ""
	case len(cast) == 1 && (p.style.isCentred || len(p.framedCast) < 2):
		return cast[0] + " centre"
	case len(cast) == 1:
		return fmt.Sprintf("%s %s, looking %s", cast[0], p.frameSide(cast[0], 0), p.frameSide(cast[0], 1))
	case shot.Framing == overShoulder:
		return fmt.Sprintf("%s %s, past the shoulder of %s", cast[0], p.frameSide(cast[0], 0), cast[1])
	case p.style.isCentred:
		return cast[0] + " near, " + sheet.JoinWithAnd(cast[1:]) + " behind"
	default:
		orderedCast := slices.SortedStableFunc(slices.Values(cast), func(a, b string) int { return cmp.Compare(p.frameSide(a, 0), p.frameSide(b, 0)) })
		return "left to right, " + sheet.JoinWithAnd(orderedCast)
	}
}

func (p *planner) frameSide(name string, offset int) string {
	return [...]string{"left", "right"}[(max(slices.Index(p.framedCast, name), 0)+offset)%2]
}

func newShot(slugline breakdown.Slugline, framing string, cast []string) artifact.Shot {
	return artifact.Shot{Setting: slugline.Setting, Location: slugline.Location, Time: slugline.Time,
		Framing: framing, Cast: cast, Move: "static", Light: defaultLight(slugline)}
}
