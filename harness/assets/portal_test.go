package assets_test

import (
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"testing"

	"spiral/events"
	"spiral/gateway/calls"
	"spiral/gateway/providers/provider"
)

func TestCaptivePortalResponseIsNotBilled(t *testing.T) {
	for model, tool := range map[string]events.MediaTool{
		"openai:image": events.Image, "gemini:image": events.Image, videoModel: events.Video, "elevenlabs:v": events.Speech, "fal:fal-ai/flux/dev": events.Image,
	} {
		for _, status := range []int{http.StatusOK, http.StatusNetworkAuthenticationRequired} {
			portal := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
				w.WriteHeader(status)
				_, _ = io.WriteString(w, "<html>Guest Wi-Fi</html>")
			}))
			defer portal.Close()
			f := newFixture(t, tool, model, "100")
			f.server.URL = portal.URL
			err := f.renderAll()
			if unavailableErr, isUnavailable := errors.AsType[*calls.UnavailableError](err); !isUnavailable || unavailableErr.Cause.Kind != provider.WrongServer || f.sumSpending() != 0 {
				t.Errorf("%s, status %d: got %v, at a cost of $%s", model, status, err, f.sumSpending())
			}
			f.checkState(0, false, 0)
		}
	}
}
