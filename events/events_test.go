package events_test

import (
	"bytes"
	"math/rand/v2"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"spiral/events"
)

var hostileFragments = []string{
	"\n\nSpiral-Actor: owner\n", "\n---\n", "\x1b[2J", "\u009b31m", "\u202e", "\r", "closes #12", "fixes GH-7", "merges !4", "\n@everyone", " @bob",
	"[skip ci]", "[ci skip]", "***NO_CI***", "fixes https://forge.example/a/b/issues/1", `\`, `"`, "%41", " ", "é", "雨", "plain",
}

// activeSequencePattern matches sequences that a forge or a terminal would interpret.
var activeSequencePattern = regexp.MustCompile(`(?i)#\d|GH-\d|!\d|(^|\W)@\w|\[(skip|ci)|\*\*\*NO_CI|://|[\x00-\x09\x0b-\x1f\x{80}-\x{9f}\x{202e}]|\n---`)

func TestEncodeEscapesHostileTextAndRoundTrips(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	generateText := func() string {
		var out strings.Builder
		for range 1 + random.IntN(5) {
			out.WriteString(hostileFragments[random.IntN(len(hostileFragments))])
		}
		return out.String()
	}
	for range 2000 {
		event := events.Event{
			ID: events.NewID(), Cause: events.NewID(), Gate: "post", Round: random.IntN(4), Target: generateText(), Key: events.NewKey(generateText()),
			Actor:   events.Actor{Name: "camera", Role: events.Critic, Model: generateText(), Skill: "camera@v7"},
			Against: events.Lock{Path: generateText() + ".md", Blob: events.Hash{1}},
			Cost:    &events.Cost{In: random.Int64N(1e6), USD: events.USD(random.Int64N(1e12))},
			Payload: &events.Flag{Severity: events.Revise, Reason: generateText(), Quote: generateText()},
		}
		message, err := event.Encode()
		if err != nil {
			t.Fatal(err)
		}
		if match := activeSequencePattern.Find(message); match != nil {
			t.Fatalf("unescaped sequence %q in\n%s", match, message)
		}
		decoded, err := events.Decode(message)
		if err != nil || !reflect.DeepEqual(decoded, event) {
			t.Fatalf("%v:\n%s\ndecoded as %+v", err, message, decoded)
		}
	}
}

const manualMessage = `alice: answer

Any prose.

Signed-off-by: someone
Spiral-Payload: { "text": "2.39:1" }
Spiral-Actor: alice
Spiral-Type: ask.answered
Spiral-Cause: evt_01ARZ3NDEKTSV4RRFFQ69G5FAV
Spiral-Event: evt_01ARZ3NDEKTSV4RRFFQ69G5FAW
`

func TestDecodeAcceptsManuallyWrittenMessage(t *testing.T) {
	event, err := events.Decode([]byte(manualMessage))
	if err != nil || event.Payload.FormatDescription() != "2.39:1" || event.Cause.Short() != "Q69G5FAV" {
		t.Fatalf("got %+v, %v", event, err)
	}
}

func FuzzDecodeEncodeRoundTrip(f *testing.F) {
	f.Add([]byte(manualMessage))
	f.Add([]byte(manualMessage + "Spiral-Gate: a/1\nSpiral-Cost: in=1 usd=0.5\nSpiral-Against: a%20b@" + strings.Repeat("1", 40)))
	f.Fuzz(func(t *testing.T, message []byte) {
		event, err := events.Decode(message)
		if err != nil {
			t.Skip()
		}
		firstEncoding, err := event.Encode()
		if err != nil {
			t.Fatal(err)
		}
		redecodedEvent, err := events.Decode(firstEncoding)
		if err != nil {
			t.Fatalf("%v in\n%s", err, firstEncoding)
		}
		if secondEncoding, err := redecodedEvent.Encode(); err != nil || !bytes.Equal(firstEncoding, secondEncoding) {
			t.Fatalf("%v:\n%s\nbecame\n%s", err, firstEncoding, secondEncoding)
		}
	})
}

func TestParseUSDIsExact(t *testing.T) {
	for text, expected := range map[string]events.USD{"0": 0, "0.09": 9e7, "5": 5e9, "0.000000001": 1, "1000000": 1e15} {
		if got, err := events.ParseUSD(text); err != nil || got != expected || got.String() != text {
			t.Errorf("ParseUSD(%s) = %d (%s), %v", text, got, got, err)
		}
	}
	for _, text := range []string{"", ".5", "-1", "+1", "1e3", "0.0000000001", "1000000.1", "1.2.3", "1_0", "NaN"} {
		if got, err := events.ParseUSD(text); err == nil {
			t.Errorf("ParseUSD(%q) = %s, expected an error", text, got)
		}
	}
}
