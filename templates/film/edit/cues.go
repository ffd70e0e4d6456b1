package edit

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"spiral/events"
	"spiral/events/config"
	"spiral/templates/film/artifact"
)

const (
	// effectSeconds and sourceMusicSeconds are the lengths of a cue that states none.
	effectSeconds, sourceMusicSeconds = 2, 8
	// maxScoreGap is the longest gap between two score cues that the score plays through.
	maxScoreGap = 2 * time.Second
)

// interval is a half-open range of the film's time.
type interval struct{ start, end time.Duration }

func (i interval) length() time.Duration { return i.end - i.start }

// timedCue is a cue with its interval in the film.
type timedCue struct {
	artifact.Cue
	interval
	shot *Shot
	// name is the name of the cue's own asset, or "" if it has none.
	name string
}

// isSustained reports whether the cue's sound continues, and may be looped.
func (c *timedCue) isSustained() bool {
	return c.Kind == artifact.AmbienceCue || !c.Extent.IsZero() && (c.Extent.Seconds == 0 || c.Extent.Seconds > effectSeconds)
}

// splitScenes returns each run of consecutive shots of one scene. The runs share the memory of shots.
func splitScenes(shots []Shot) (scenes [][]Shot) {
	start := 0
	for i := range shots {
		if i+1 == len(shots) || shots[i+1].Scene != shots[i].Scene {
			scenes, start = append(scenes, shots[start:i+1]), i+1
		}
	}
	return scenes
}

func getInterval(shots []Shot) interval { return interval{shots[0].Start, shots[len(shots)-1].End()} }

// listTimedCues returns the cues on the take cards of scenes, in order, except voices and each scene's ambience.
func (r *reader) listTimedCues(scenes [][]Shot) (cues []timedCue) {
	for sceneIndex, shots := range scenes {
		for i := range shots {
			shot := &shots[i]
			shotCues := r.listShotCues(shot)
			for j, cue := range shotCues {
				// Distribute the cues over the first half of the shot. The score of a scene's first shot starts with the scene.
				cue.start = shot.Start + shot.Length*time.Duration(2*j+1)/time.Duration(4*len(shotCues))
				if i == 0 && cue.IsScore() {
					cue.start = shot.Start
				}
				cue.end = max(findCueEnd(&cue, scenes[sceneIndex:]), cue.start)
				cues = append(cues, cue)
			}
		}
	}
	return cues
}

// listShotCues returns the cues on the take card of shot, without their intervals.
func (r *reader) listShotCues(shot *Shot) (cues []timedCue) {
	countBySeries := map[string]int{}
	for _, field := range r.readSheet(shot.cardPath()).GetAll("Sound") {
		cue := timedCue{Cue: artifact.ReadCue(field), shot: shot}
		if field == r.readSheet(artifact.CuesPath.Expand(shot.Scene)).Get("Ambience") || cue.Kind == artifact.VoiceCue || cue.Kind == artifact.EmptyCue {
			continue
		}
		if cue.Kind != artifact.SilenceCue {
			series := map[bool]string{true: "-ambience-", false: "-cue-"}[cue.Kind == artifact.AmbienceCue]
			countBySeries[series]++
			cue.name = "sound/" + shot.Scene + "/" + shot.Spec.Number + series + strconv.Itoa(countBySeries[series])
		}
		if cue.Kind == artifact.MusicCue && (cue.StopsMusic() || cue.IsScore() && !r.hasOwnRecording(cue.name)) {
			cue.name = ""
		}
		cues = append(cues, cue)
	}
	return cues
}

// hasOwnRecording reports whether the score cue with this asset name has a recording that the film's score must not replace: a
// person's file, or a paid one if the score is builtin.
func (r *reader) hasOwnRecording(name string) bool {
	existingAsset := r.GetNamedAsset(name)
	return existingAsset.IsUsable() && (existingAsset.ByPerson || existingAsset.IsPaid && r.Council().SelectMedia("sound", events.Music).Model == config.BuiltinMedia)
}

// findCueEnd returns the time at which cue ends. remainingScenes starts with the cue's scene.
func findCueEnd(cue *timedCue, remainingScenes [][]Shot) time.Duration {
	scene, nextScene := remainingScenes[0], remainingScenes[min(1, len(remainingScenes)-1)]
	filmEnd := getInterval(remainingScenes[len(remainingScenes)-1]).end
	switch extent := cue.Extent; {
	case extent.Seconds > 0:
		return min(cue.start+time.Duration(extent.Seconds)*time.Second, filmEnd)
	case extent.LastShot != "":
		// Use the last shot at or before LastShot, which the cut may omit.
		end := cue.shot.End()
		for i := range scene {
			if artifact.CompareNumbers(scene[i].Spec.Number, extent.LastShot) <= 0 {
				end = max(end, scene[i].End())
			}
		}
		return end
	case extent.Boundary == artifact.ShotEnd:
		return cue.shot.End()
	case extent.Boundary == artifact.IntoNext:
		return max(getInterval(scene).end, nextScene[0].End())
	case extent.Boundary == artifact.NextSceneEnd:
		return getInterval(nextScene).end
	case extent.Boundary == artifact.FilmEnd:
		return filmEnd
	case extent.IsZero() && cue.Kind == artifact.SilenceCue:
		return min(cue.start+effectSeconds*time.Second, getInterval(scene).end)
	}
	return getInterval(scene).end
}

// isScorePart reports whether the film's score plays for the cue.
func (c *timedCue) isScorePart() bool { return c.name == "" && c.IsScore() }

// listScoreIntervals returns the disjoint intervals in which the score plays.
func listScoreIntervals(cues []timedCue) (intervals []interval) {
	for i := range cues {
		cue, lastIndex := &cues[i], len(intervals)-1
		switch {
		case cue.isScorePart() && lastIndex >= 0 && cue.start <= intervals[lastIndex].end+maxScoreGap:
			intervals[lastIndex].end = max(intervals[lastIndex].end, cue.end)
		case cue.isScorePart():
			intervals = append(intervals, cue.interval)
		case cue.StopsMusic() && lastIndex >= 0:
			intervals[lastIndex].end = min(intervals[lastIndex].end, cue.start)
		}
	}
	return slices.DeleteFunc(intervals, func(part interval) bool { return part.length() <= 0 })
}

// keepsAmbience reports whether a silence cue removes only the score.
func (c *timedCue) keepsAmbience() bool { return strings.HasPrefix(c.Description, "ambience") }
