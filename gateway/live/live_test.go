package live

import (
	"strings"
	"testing"

	"spiral/events"
	"spiral/store/keys"
)

func TestOutputRedactsSecretsSplitAcrossChunks(t *testing.T) {
	const secret = "sk-test-0123456789abcdef"
	for text, expected := range map[string]string{
		"The key is " + secret + " and more follows":                           "The key is (withheld: KEY) and more ",
		"See -----BEGIN OPENSSH PRIVATE KEY-----\nb3BlbnNzaC1rZXk\nAAAA more ": "See -----BEGIN OPENSSH PRIVATE ",
		"雨が止んだ": "雨が止んだ",
	} {
		stream, id := Stream{t.TempDir(), new(keys.Secrets)}, events.NewID()
		stream.secrets.Add("KEY", secret)
		ctx, endCall := stream.StartCall(t.Context(), id)
		for chunk := range strings.SplitSeq(text, "") {
			GetOutputWriter(ctx)(chunk)
		}
		if actual := stream.ReadOutputs(1 << 10)[id]; actual != expected {
			t.Errorf("got %q, expected %q", actual, expected)
		}
		if endCall(); len(stream.ReadOutputs(1<<10)) != 0 {
			t.Error("the output still exists after the call ended")
		}
	}
}
