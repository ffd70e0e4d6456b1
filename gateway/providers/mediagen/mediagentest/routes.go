package mediagentest

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
)

func (s *Server) buildHandler() http.Handler {
	mux := http.NewServeMux()
	for _, service := range []struct {
		keyHeader, keyValue string
		handlerByPattern    map[string]http.HandlerFunc
	}{
		{"Authorization", "Bearer " + Key, map[string]http.HandlerFunc{
			"POST /images/generations": s.serveOpenAIGeneration, "POST /images/edits": s.serveOpenAIEdit, "POST /audio/speech": s.serveCompatibleSpeech, "GET /realtime": s.serveRealtime,
		}},
		{"Xi-Api-Key", Key, map[string]http.HandlerFunc{
			"POST /v1/text-to-speech/{voice}": s.serveElevenLabsSpeech, "POST /v1/sound-generation": s.serveElevenLabsSound, "POST /v1/music": s.serveElevenLabsMusic,
		}},
		{"X-Goog-Api-Key", Key, map[string]http.HandlerFunc{
			"POST /v1beta/interactions": s.serveInteraction, "GET /v1beta/interactions/{job}": s.serveInteractionStatus, "GET /v1beta/files/{file}": s.serveGeminiFile,
		}},
		{"Authorization", "Key " + Key, map[string]http.HandlerFunc{
			"POST /fal-ai/": s.serveFalSubmission, "POST /bytedance/": s.serveFalSubmission, "POST /google/": s.serveFalSubmission,
			"GET /{owner}/{app}/requests/{job}/status": s.serveFalStatus, "GET /{owner}/{app}/requests/{job}": s.serveFalResult,
		}},
		// ComfyUI has no authentication, so the header is not checked.
		{"", "", map[string]http.HandlerFunc{
			"POST /upload/image": s.serveComfyUpload, "POST /prompt": s.serveComfyPrompt, "GET /object_info/{class}": serveComfyClass,
			"GET /queue": s.serveComfyQueue, "GET /history/{job}": s.serveComfyHistory, "GET /view": s.serveComfyFile,
		}},
	} {
		for pattern, handle := range service.handlerByPattern {
			mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
				if r.Header.Get(service.keyHeader) != service.keyValue {
					http.Error(w, `{"error":{"message":"invalid_api_key"}}`, http.StatusUnauthorized)
					return
				}
				handle(w, r)
			})
		}
	}
	return mux
}

// validator collects the violations of a service's documented format in one request.
type validator struct{ violations []string }

func (v *validator) require(condition bool, format string, args ...any) {
	if !condition {
		v.violations = append(v.violations, fmt.Sprintf(format, args...))
	}
}

// decodeStrictly decodes the JSON body of r. An unknown field is a violation.
func decodeStrictly[Body any](r *http.Request, body *Body) *validator {
	v, decoder := new(validator), json.NewDecoder(r.Body)
	decoder.DisallowUnknownFields()
	err := decoder.Decode(body)
	v.require(err == nil && r.Header.Get("Content-Type") == "application/json", "invalid JSON body: %v", err)
	return v
}

// isOneOf reports whether value is one of the space-separated options.
func isOneOf(value, options string) bool { return slices.Contains(strings.Fields(options), value) }

// findLabel returns the rest of the line of prompt that starts with the name of an image and a colon.
func findLabel(prompt, imageName string) string {
	_, rest, _ := strings.Cut("\n"+prompt, "\n"+imageName+": ")
	label, _, _ := strings.Cut(rest, "\n")
	return label
}
