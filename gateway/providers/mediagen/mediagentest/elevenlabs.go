package mediagentest

import (
	"net/http"
	"strings"

	"spiral/events"
)

func (s *Server) serveElevenLabsSpeech(w http.ResponseWriter, r *http.Request) {
	var body struct {
		Text     string
		Model    string `json:"model_id"`
		Language string `json:"language_code"`
	}
	v := decodeStrictly(r, &body)
	v.require(body.Model != "", "no model")
	v.require(body.Language == "" || len(body.Language) == 2 && body.Model != "eleven_multilingual_v2", "invalid language_code %q", body.Language)
	request := JobRequest{Model: body.Model, Prompt: body.Text, Voice: r.PathValue("voice"), Language: body.Language}
	if tag, text, hasTag := strings.Cut(body.Text, "] "); hasTag && isOneOf(body.Model, "eleven_v3 eleven_v4") {
		request.Style, request.Prompt = strings.TrimPrefix(tag, "["), text
	}
	s.serveAudio(w, request, v, events.MP3)
}

func (s *Server) serveElevenLabsSound(w http.ResponseWriter, r *http.Request) {
	var body struct {
		Text    string
		Model   string `json:"model_id"`
		Seconds int    `json:"duration_seconds"`
	}
	v := decodeStrictly(r, &body)
	v.require(body.Seconds > 0 && body.Seconds <= 30, "invalid duration_seconds %d", body.Seconds)
	s.serveAudio(w, JobRequest{Model: body.Model, Prompt: body.Text, Seconds: body.Seconds}, v, events.MP3)
}

func (s *Server) serveElevenLabsMusic(w http.ResponseWriter, r *http.Request) {
	var body struct {
		Prompt         string
		Model          string `json:"model_id"`
		LengthMillis   int    `json:"music_length_ms"`
		IsInstrumental bool   `json:"force_instrumental"`
	}
	v := decodeStrictly(r, &body)
	v.require(body.LengthMillis >= 3000 && body.LengthMillis <= 600_000, "invalid music_length_ms %d", body.LengthMillis)
	s.serveAudio(w, JobRequest{Model: body.Model, Prompt: body.Prompt, Seconds: body.LengthMillis / 1000}, v, events.MP3)
}

func (s *Server) serveAudio(w http.ResponseWriter, request JobRequest, v *validator, fileFormat events.Format) {
	switch j := s.acceptJob(w, request, v, fileFormat); {
	case j == nil:
	case j.outcome == Failed || j.outcome == Filtered:
		writeResponse(w, `{"error":{"message":"an error inside a success"}}`)
	default:
		_, _ = w.Write(j.file)
	}
}
