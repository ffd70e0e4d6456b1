package edit

import (
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"pgregory.net/rapid"

	"spiral/events"
)

func TestSpeechAndSubtitlesStayInsideTheirShot(t *testing.T) {
	for _, text := range []string{
		strings.Repeat("Every word of this is kept. ", 9) + "All.",
		strings.Repeat("きょうは雨が降っていて、誰も来なかった。", 4),
		strings.Repeat("今天从早上一直下雨，没有一个客人来。", 4),
		strings.Repeat("Сегодня с утра шёл дождь, и никто не пришёл. ", 3),
		strings.Repeat("كانت السماء تمطر منذ الصباح، ولم يأت أحد. ", 3),
		strings.Repeat("วันนี้ฝนตกตั้งแต่เช้า", 6),
	} {
		for _, seconds := range []time.Duration{1, 6, 40} {
			shot, recording := Shot{Length: seconds * time.Second}, Take{Asset: events.Asset{Format: events.WAV, DurationMillis: 9000}}
			sounds := shot.placeSpeeches([]speech{{recording, "ANA", text}, {recording, "ANA", "Yes."}})
			var shownText string
			var previousEnd time.Duration
			for _, subtitle := range shot.Subtitles {
				lines := strings.Split(subtitle.Text, "\n")
				isMalformed := len(lines) > 2 || slices.ContainsFunc(lines, func(line string) bool {
					return utf8.RuneCountInString(line) > 42 || strings.IndexAny(line, "、。，.،") == 0
				})
				if isMalformed || subtitle.Start < previousEnd || subtitle.End <= subtitle.Start || subtitle.End > shot.Length {
					t.Errorf("in %v, %+v follows %v", shot.Length, subtitle, previousEnd)
				}
				shownText, previousEnd = shownText+subtitle.Text, subtitle.End
			}
			if sounds[0].End() > sounds[1].Start || sounds[1].End() > shot.Length || removeSpaces(shownText) != removeSpaces(text+"Yes.") {
				t.Errorf("in %v, the sounds are %+v, and the subtitles %q", shot.Length, sounds, shownText)
			}
		}
	}
}

func removeSpaces(text string) string { return strings.Join(strings.Fields(text), "") }

func TestInPointKeepsTheLineWhole(t *testing.T) {
	clip := events.Asset{Format: events.MP4, DurationMillis: 8000, Content: events.VideoContent{Picture: events.Span{StartMillis: 1000, EndMillis: 7000}}}
	newInterval := func(startMillis, endMillis int) interval {
		return interval{time.Duration(startMillis) * time.Millisecond, time.Duration(endMillis) * time.Millisecond}
	}
	for _, test := range []struct {
		name                           string
		speech                         interval
		inPoint                        time.Duration
		expectedInFrame, expectedCount int64
	}{
		{"no line", interval{}, -1, 24, 72},
		{"an early line", newInterval(1500, 3000), -1, 24, 72},
		{"a late line", newInterval(4000, 5800), -1, 72, 72},
		{"a line that exceeds the shot", newInterval(2200, 6800), -1, 48, 120},
		{"a line during the frozen head", newInterval(500, 2000), -1, 12, 72},
		{"a person's in point", newInterval(4000, 5800), 0, 0, 144},
		{"a person's late in point", interval{}, 5 * time.Second, 120, 48},
	} {
		shotTrim := trim{plannedCount: 72}
		shotTrim.selectInPoint(clip, test.speech, test.inPoint)
		if frameCount := fitLengths([]trim{shotTrim})[0]; shotTrim.inFrame != test.expectedInFrame || frameCount != test.expectedCount {
			t.Errorf("%s: %d frames from frame %d, expected %d from %d", test.name, frameCount, shotTrim.inFrame, test.expectedCount, test.expectedInFrame)
		}
	}
}

func TestOtherShotsCompensateForAClipOrALine(t *testing.T) {
	shortClip, longClip := trim{plannedCount: 240, availableCount: 192, isMoving: true}, trim{plannedCount: 96, availableCount: 192, isMoving: true}
	still, longLine := trim{plannedCount: 96}, trim{plannedCount: 48, requiredCount: 72, naturalCount: 100}
	for name, test := range map[string]struct {
		trims    []trim
		expected []int64
	}{
		"spare footage":    {[]trim{shortClip, longClip, still, longClip}, []int64{192, 120, 96, 120}},
		"no spare footage": {[]trim{shortClip, still}, []int64{192, 96}},
		"a long line":      {[]trim{longLine, still, longClip}, []int64{72, 84, 84}},
		"no slack":         {[]trim{longLine, {plannedCount: 48, naturalCount: 48}}, []int64{72, 48}},
	} {
		if got := fitLengths(test.trims); !slices.Equal(got, test.expected) {
			t.Errorf("%s: the lengths are %v, expected %v", name, got, test.expected)
		}
	}
}

func TestLoopFillsItsIntervalWithCrossfades(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		assetMillis := rapid.Int64Range(minLoopLength.Milliseconds(), 60_000).Draw(t, "asset")
		first := Sound{
			Take: Take{Asset: events.Asset{Format: events.WAV, DurationMillis: assetMillis}}, FadeOut: scoreFadeOut,
			In: time.Duration(rapid.Int64Range(0, assetMillis).Draw(t, "in")) * time.Millisecond,
		}
		part := interval{time.Second, time.Second + time.Duration(rapid.Int64Range(1, 200_000).Draw(t, "length"))*time.Millisecond}
		sounds := buildLoop(first, part)
		if sounds[0].Start != part.start || sounds[len(sounds)-1].End() != part.end {
			t.Fatalf("%+v does not fill %v", sounds, part)
		}
		for i, sound := range sounds {
			if sound.Length <= 0 || sound.In+sound.Length > sound.Asset.Length() {
				t.Fatalf("%+v exceeds its asset", sound)
			}
			if i > 0 && (sound.FadeIn <= 0 || sounds[i-1].End()-sound.Start != sound.FadeIn || sounds[i-1].FadeOut != sound.FadeIn) {
				t.Fatalf("%+v does not crossfade with %+v", sound, sounds[i-1])
			}
		}
	})
}
