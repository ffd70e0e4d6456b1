package artifact

import (
	"testing"
	"time"
)

func TestReadCueFindsTheExtent(t *testing.T) {
	for field, expected := range map[string]Extent{
		"effect, rain on the roof, to the end of the scene":                          {Boundary: SceneEnd},
		"effect, light, steady rain that runs into the next scene; no wind":          {Boundary: IntoNext},
		"effect, rain starting on a suitcase":                                        {Boundary: SceneEnd},
		"effect, a siren for twelve seconds":                                         {Seconds: 12},
		"music, strings, through the next scene":                                     {Boundary: NextSceneEnd},
		"effect, footsteps to the end of the corridor, heard throughout the house":   {},
		"effect, a 1950s telephone, and a second ring 3 seconds later":               {},
		FormatCue("effect", "a hum, to the end of the scene", ReadExtent("5s")):      {Seconds: 5},
		FormatCue("effect", "a hum (low)", ReadExtent("shot")):                       {Boundary: ShotEnd},
		FormatCue("effect", "a hum", ReadExtent("film")):                             {Boundary: FilmEnd},
		FormatCue("effect", "a hum", ReadExtent("next scene")):                       {Boundary: NextSceneEnd},
		FormatCue("effect", "a hum, to the end of the shot", Extent{LastShot: "04"}): {LastShot: "04"},
	} {
		if got := ReadCue(field).Extent; got != expected {
			t.Errorf("%q has the extent %+v, expected %+v", field, got, expected)
		}
	}
}

func TestCueDistinguishesScoreFromSourceMusicAndStops(t *testing.T) {
	for field, expected := range map[string][2]bool{
		"music, solo piano; the music ends on a held chord": {true, false},
		"music, outsized brass":                             {true, false},
		"music, a waltz from the kitchen radio":             {false, false},
		"music, ANA sings":                                  {false, false},
		"music, stops":                                      {false, true},
		"effect, raindrops, with no music":                  {false, true},
	} {
		if cue := ReadCue(field); [2]bool{cue.IsScore(), cue.StopsMusic()} != expected {
			t.Errorf("%q: IsScore is %v and StopsMusic %v, expected %v", field, cue.IsScore(), cue.StopsMusic(), expected)
		}
	}
}

func TestReadInPointAcceptsOnlyTimes(t *testing.T) {
	for text, expected := range map[string]time.Duration{"1.5s": 1500 * time.Millisecond, "0": 0, "1:02.25": 62250 * time.Millisecond, "-1s": -1, "soon": -1} {
		if got, ok := ReadInPoint(text); ok != (expected >= 0) || ok && got != expected {
			t.Errorf("%q is %v, %v; expected %v", text, got, ok, expected)
		}
	}
}

func TestCommonRatiosHaveExactFrameSizes(t *testing.T) {
	for ratio, expected := range map[string][2]int{
		"9:16": {720, 1280}, "16:9": {1280, 720}, "4:3": {1280, 960}, "3:4": {960, 1280}, "1:1": {1280, 1280}, "4:5": {1024, 1280}, "2:1": {1280, 640},
		"3:2": {1278, 852}, "2:3": {852, 1278}, "21:9": {1274, 546}, "1.85:1": {1280, 692}, "2.39:1": {1280, 536},
	} {
		if width, height := ReadAspect(ratio).ComputeFrameSize(1280); [2]int{width, height} != expected {
			t.Errorf("%s is %dx%d, expected %v", ratio, width, height, expected)
		}
	}
}
