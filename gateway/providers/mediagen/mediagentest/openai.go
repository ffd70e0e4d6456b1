package mediagentest

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"

	"spiral/events"

	"github.com/coder/websocket"
)

func (s *Server) serveOpenAIGeneration(w http.ResponseWriter, r *http.Request) {
	var body struct{ Model, Prompt, Size, Quality string }
	v := decodeStrictly(r, &body)
	s.serveOpenAIImage(w, v, JobRequest{Model: body.Model, Prompt: body.Prompt, Shape: body.Size})
}

func (s *Server) serveOpenAIEdit(w http.ResponseWriter, r *http.Request) {
	v, request := new(validator), JobRequest{Model: r.FormValue("model"), Prompt: r.FormValue("prompt"), Shape: r.FormValue("size")}
	for name := range r.MultipartForm.Value {
		v.require(isOneOf(name, "model prompt size quality"), "unknown field %s", name)
	}
	for i, header := range r.MultipartForm.File["image[]"] {
		file, _ := header.Open() // cannot fail: the form is in memory
		data, _ := io.ReadAll(file)
		v.require(header.Header.Get("Content-Type") == http.DetectContentType(data), "image %d has the wrong media type", i+1)
		request.References = append(request.References, Reference{findLabel(request.Prompt, fmt.Sprint("Image ", i+1)), digestImage(v, data)})
	}
	v.require(len(request.References) >= 1 && len(request.References) <= 16, "%d images", len(request.References))
	s.serveOpenAIImage(w, v, request)
}

func (s *Server) serveOpenAIImage(w http.ResponseWriter, v *validator, request JobRequest) {
	var width, height int
	_, _ = fmt.Sscanf(request.Shape, "%dx%d", &width, &height) // a malformed size fails the next check
	isCustomSize := strings.HasPrefix(request.Model, "gpt-image-2") && width%16 == 0 && height%16 == 0 && width*height >= 655_360 && max(width, height) <= 3*min(width, height)
	v.require(request.Model != "" && (isCustomSize || isOneOf(request.Shape, "1024x1024 1536x1024 1024x1536")), "invalid model or size")
	switch j := s.acceptJob(w, request, v, events.PNG); {
	case j == nil:
	case j.outcome == Filtered:
		http.Error(w, `{"error":{"code":"moderation_blocked","message":"Rejected by the safety system."}}`, http.StatusBadRequest)
	case j.outcome == Failed:
		writeResponse(w, `{"data":[]}`)
	default:
		writeResponse(w, `{"data":[{"b64_json":%q}]}`, j.encodeFile())
	}
}

func (s *Server) serveCompatibleSpeech(w http.ResponseWriter, r *http.Request) {
	var body struct {
		Model, Input, Voice, Instructions string
		Format                            string `json:"response_format"`
	}
	v := decodeStrictly(r, &body)
	v.require(body.Model != "" && body.Voice != "" && body.Format == "wav", "invalid model, voice or format")
	s.serveAudio(w, JobRequest{Model: body.Model, Prompt: body.Input, Voice: body.Voice, Style: body.Instructions}, v, events.WAV)
}

type realtimeRequest struct {
	Type     string
	Response struct {
		Conversation, Instructions string
		Modalities                 []string `json:"output_modalities"`
		MaxTokens                  int      `json:"max_output_tokens"`
		Input                      [1]struct {
			Type, Role string
			Content    [1]struct{ Type, Text string }
		}
		Audio struct {
			Output struct {
				Voice  string
				Format struct {
					Type string
					Rate int
				}
			}
		}
	}
}

// serveRealtime serves one response. For the outcome Corrupt, the model answers the text instead of reading it.
func (s *Server) serveRealtime(w http.ResponseWriter, r *http.Request) {
	connection, err := websocket.Accept(w, r, nil)
	if err != nil {
		return
	}
	defer connection.CloseNow() //nolint:errcheck // the client has its response
	sendEvent := func(format string, args ...any) {
		_ = connection.Write(r.Context(), websocket.MessageText, fmt.Appendf(nil, format, args...)) // the client detects a missing event
	}
	sendEvent(`{"type":"session.created"}`)
	_, message, err := connection.Read(r.Context())
	if err != nil {
		return
	}
	v, event, decoder := new(validator), new(realtimeRequest), json.NewDecoder(bytes.NewReader(message))
	decoder.DisallowUnknownFields()
	v.require(decoder.Decode(event) == nil && event.Type == "response.create", "invalid event %s", message)
	response, output := &event.Response, &event.Response.Audio.Output
	v.require(isOneOf(output.Voice, "alloy ash ballad coral echo sage shimmer verse marin cedar"), "invalid voice %q", output.Voice)
	v.require(output.Format.Type == "audio/pcm" && output.Format.Rate == 24000 && response.MaxTokens <= 4096 && len(response.Modalities) == 1, "invalid output")
	v.require(response.Input[0].Type == "message" && response.Input[0].Content[0].Type == "input_text", "invalid input")
	request := JobRequest{Model: r.URL.Query().Get("model"), Prompt: response.Input[0].Content[0].Text, Voice: output.Voice, Style: response.Instructions}
	// The connection is hijacked, so an HTTP error cannot be written to w.
	j := s.acceptJob(httptest.NewRecorder(), request, v, rawPCM)
	if j == nil {
		sendEvent(`{"type":"error","error":{"type":"invalid_request_error","code":"invalid_value","message":"Invalid value."}}`)
		return
	}
	transcript, status := request.Prompt, "completed"
	switch j.outcome {
	case Corrupt:
		transcript = "Sorry, I cannot assist."
	case Failed:
		status = "failed"
	case Filtered:
		status = "incomplete"
	}
	encodedTranscript, _ := json.Marshal(transcript) // encoding a string cannot fail
	sendEvent(`{"type":"response.created","response":{"status":"in_progress","status_details":null}}`)
	sendEvent(`{"type":"response.output_audio.delta","delta":%q}`, j.encodeFile())
	sendEvent(`{"type":"response.output_audio_transcript.done","transcript":%s}`, encodedTranscript)
	sendEvent(`{"type":"response.done","response":{"status":%q}}`, status)
}
