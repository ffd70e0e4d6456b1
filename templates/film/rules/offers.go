package rules

import (
	"fmt"
	"slices"

	"spiral/events/bundle"
	"spiral/templates/film/artifact"
	"spiral/templates/film/breakdown"
	"spiral/templates/film/screenplay"
	"spiral/templates/film/sheet"
)

// Each OFFER in this file cites a fact from the scene, and its preview is a note that the rules can apply.

const (
	// longSpeechSeconds is the minimum length of a static speech shot for which a push-in is offered.
	longSpeechSeconds artifact.Seconds = 8
	// minSpeechCount is the minimum number of speeches for which a closing silence is offered.
	minSpeechCount = 3
)

func (w wake) newOffer(target, reason, preview string) []bundle.Offer {
	return []bundle.Offer{{Target: target, Reason: reason, Preview: preview, Citations: []string{screenplay.ScenePath(w.Subject)}}}
}

func (w wake) offerSilence(scene *breakdown.Scene) []bundle.Offer {
	passages := slices.DeleteFunc(slices.Clone(scene.Passages), func(p breakdown.Passage) bool { return p.Kind == breakdown.Transition })
	speeches := slices.DeleteFunc(slices.Clone(passages), func(p breakdown.Passage) bool { return p.Kind != breakdown.Speech })
	if len(speeches) < minSpeechCount || passages[len(passages)-1].Kind != breakdown.Action {
		return nil
	}
	return w.newOffer(artifact.CuesPath.Expand(w.Subject),
		fmt.Sprintf("After %d speeches, %s ends without a word.", len(speeches), scene.Sluglines[0].Heading),
		fmt.Sprintf("Ambience: %s, dropping to silence after %q", describeAmbience(scene), sheet.TruncateText(speeches[len(speeches)-1].Text, maxAnchorLength)))
}

func (w wake) offerPushIn(shots []artifact.Shot) []bundle.Offer {
	for _, shot := range shots {
		if len(shot.Cast) > 0 && len(shot.Lines) == 1 && shot.Move == "static" && shot.Duration >= longSpeechSeconds {
			return w.newOffer(artifact.ShotPath(w.Subject, shot.Number),
				fmt.Sprintf("One speech holds a still frame of %s for %d seconds.", sheet.JoinWithAnd(shot.Cast), int(shot.Duration)), "Move: slow push in")
		}
	}
	return nil
}

func (w wake) offerOneSource(scene *breakdown.Scene) []bundle.Offer {
	practicals := matchSceneKeywords(lightSourceRules, scene)
	if len(practicals) != 1 || scene.Sluglines[0].Period() != breakdown.Night {
		return nil
	}
	return w.newOffer(artifact.LightPath.Expand(w.Subject),
		fmt.Sprintf("%s names one source of light: %s.", scene.Sluglines[0].Heading, practicals[0]),
		"Light: "+practicals[0]+" alone, no fill, and black beyond")
}
