package media_test

import (
	"testing"

	"spiral/events"
	"spiral/store/media"
)

func TestMeasureVideoFindsPictureAndSound(t *testing.T) {
	const motion = "testsrc2=s=480x270:r=24:d=2"
	store := media.NewStore(t.TempDir())
	for name, test := range map[string]struct {
		graph    string
		expected events.VideoContent
	}{
		"motion throughout": {motion, events.VideoContent{Picture: events.Span{EndMillis: 2000}}},
		"a black head and a frozen tail": {
			motion + ",tpad=start=12:stop=24:stop_mode=clone", events.VideoContent{Picture: events.Span{StartMillis: 500, EndMillis: 2500}},
		},
		"a frozen head and a black tail": {
			motion + ",tpad=start=24:start_mode=clone:stop=12", events.VideoContent{Picture: events.Span{StartMillis: 1000, EndMillis: 3000}},
		},
		"no motion": {"color=red:s=160x90:r=24:d=1", events.VideoContent{Picture: events.Span{EndMillis: 1000}, IsStatic: true}},
		"a tone over noise": {
			motion + "[out0];aevalsrc='.01*random(0)+.4*sin(3000*t)*between(t,.6,1.4)':d=2[out1]",
			events.VideoContent{Picture: events.Span{EndMillis: 2000}, Sound: events.Span{StartMillis: 600, EndMillis: 1400}},
		},
	} {
		got, err := store.MeasureVideo(t.Context(), storeFilterOutput(t, store, events.MP4, test.graph))
		// The encoder refines a frozen frame for up to three frames.
		isNear := func(a, b events.Span) bool {
			return max(a.StartMillis-b.StartMillis, b.StartMillis-a.StartMillis, a.EndMillis-b.EndMillis, b.EndMillis-a.EndMillis) <= 130
		}
		if err != nil || !isNear(got.Picture, test.expected.Picture) || !isNear(got.Sound, test.expected.Sound) || got.IsStatic != test.expected.IsStatic {
			t.Errorf("%s: got %+v, %v; expected %+v", name, got, err, test.expected)
		}
	}
}
