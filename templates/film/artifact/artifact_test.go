package artifact

import (
	"reflect"
	"testing"

	"spiral/events"
	"spiral/templates/film/breakdown"
	"spiral/templates/film/screenplay"
)

func TestReadSeconds(t *testing.T) {
	for text, expected := range map[string]Seconds{
		"4s": 4, "3.5 seconds": 4, "7": 7, "about 2:30": 150, "2:01:40": 7300, "1h30m": 5400, "1 hour and 5 minutes": 3900,
		"ninety-five minutes": 5700, "half an hour": 1800, "3-5 minutes": 300, "no limit": 0, "50mm": 0, "-4": 0, "NaN": 0,
	} {
		if got := ReadSeconds(text); got != expected {
			t.Errorf("%q is %d seconds, expected %d", text, got, expected)
		}
	}
}

func TestReadLimit(t *testing.T) {
	for brief, expected := range map[string]Seconds{
		"He has ten minutes to live.\n**Running time:** 4 minutes": 240,
		"A five-minute comedy short about a goat.":                 300,
		"A 60-second vertical (9:16) short in three scenes.":       60,
		"Keep it under 90 seconds.":                                90,
		"It must not be longer than 12 min.":                       720,
		"Length: 2 minutes to 3 minutes":                           180,
		"Durée : 8 minutes":                                        480,
		"Running\u00a0time\u202f: three\u00a0minutes":              180,
		"Running time: at least 2 minutes, at most 4 minutes":      240,
		"Running time: at least 5 minutes.":                        0,
		"She has less than ten minutes to live.":                   0,
		"The ferry takes eleven minutes.":                          0,
		"Length: 10":                                               0,
	} {
		if got := ReadLimit(brief); got != expected {
			t.Errorf("%q allows %d seconds, expected %d", brief, got, expected)
		}
	}
}

func TestReadAspect(t *testing.T) {
	for answer, expected := range map[string]Aspect{
		"2.39:1": Scope, "2,39": Scope, "1:2.39": Scope, "CinemaScope": Scope, "16x9": Television, "1920x1080": Television,
		"4 by 3": Academy, "9:16": Vertical, "1:1": 100, "1.66": 166, "yes": 0, "5:0": 0, "100:1": 0,
	} {
		if got := ReadAspect(answer); got != expected {
			t.Errorf("%q is %d, expected %d", answer, got, expected)
		}
	}
}

func TestShotRoundTrips(t *testing.T) {
	shot := Shot{Number: "03", Setting: screenplay.InteriorExterior, Location: "CAR", Time: "DUSK", Framing: "two-shot", Cast: []string{"ANN", "MAN 2"},
		Lens: "32mm", Duration: 6, Action: "Note: a door.", Lines: []Line{{"BO", breakdown.VoiceOver, "Rule one: wait."}}, Notes: []string{"Slower."}}
	if got := ReadShot(events.File{Path: "shots/car/03.md", Text: shot.ToSheet().String()}); !reflect.DeepEqual(got, shot) {
		t.Errorf("got %+v", got)
	}
}

func TestReadShotAcceptsAlternativeFormatting(t *testing.T) {
	got := ReadShot(events.File{Path: "shots/car/3a.md", Text: "## The turn\r\nSome prose.\r\n**Scene:** EXT. PIER - NIGHT\r\n" +
		"* **shot size**: close-up\r\ncast: Ann and Bo (foreground, soft), Cy (O.S.)\r\n1. Duration: ~2.5 sec\r\n"})
	if got.Setting != screenplay.Exterior || got.Time != "NIGHT" || got.Framing != "close-up" || got.Duration != 3 ||
		!reflect.DeepEqual(got.Cast, []string{"ANN", "BO"}) {
		t.Errorf("got %+v", got)
	}
}
