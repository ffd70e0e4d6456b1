package mediagentest

import (
	"fmt"
	"net/http"
	"strings"

	"spiral/events"
)

// interactionBody has no seed field, because the media models reject a seed.
type interactionBody struct {
	Model string
	Input []struct {
		Type, Text  string
		Data        []byte
		MIME        string `json:"mime_type"`
		Annotations []struct{ Type, Style string }
	}
	Background bool
	Store      *bool
	Format     struct {
		Type, Duration, Delivery string
		AspectRatio              string `json:"aspect_ratio"`
	} `json:"response_format"`
	Config struct {
		Speech []struct{ Voice, Language string } `json:"speech_config"`
	} `json:"generation_config"`
}

// parseInput returns the request that the input describes. The text before an image states the image's role.
func (b *interactionBody) parseInput(v *validator) JobRequest {
	request := JobRequest{Model: b.Model, Shape: b.Format.AspectRatio}
	for _, content := range b.Input {
		if content.Type == "text" {
			request.Prompt = content.Text
			for _, annotation := range content.Annotations {
				v.require(annotation.Type == "speech_metadata", "invalid annotation %q", annotation.Type)
				request.Style = annotation.Style
			}
			continue
		}
		v.require(content.Type == "image" && content.MIME == http.DetectContentType(content.Data), "invalid content of type %q", content.Type)
		switch digest := digestImage(v, content.Data); {
		case strings.HasSuffix(request.Prompt, "as the starting frame."):
			request.FirstFrame = digest
		case strings.HasSuffix(request.Prompt, "as the ending frame."):
			request.LastFrame = digest
		default:
			request.References = append(request.References, Reference{findLabel(request.Prompt, fmt.Sprint("Reference image ", len(request.References)+1)), digest})
		}
		request.Prompt = ""
	}
	return request
}

func (s *Server) serveInteraction(w http.ResponseWriter, r *http.Request) {
	var body interactionBody
	v := decodeStrictly(r, &body)
	request, fileFormat := body.parseInput(v), events.PNG
	v.require(!body.Background || body.Store == nil || *body.Store, "background requires store")
	switch format := &body.Format; {
	case format.Type == "image":
		v.require(len(request.References) <= 14 && isOneOf(request.Shape, "1:1 2:3 3:2 3:4 4:3 4:5 5:4 9:16 16:9 21:9") && format.Duration == "", "invalid image request")
	case format.Type == "video" && strings.HasPrefix(body.Model, "gemini-omni-"):
		_, err := fmt.Sscanf(format.Duration, "%ds", &request.Seconds)
		v.require(err == nil && request.Seconds >= 3 && request.Seconds <= 15, "invalid duration %q", format.Duration)
		v.require(request.Seconds <= 10 || request.LastFrame.IsZero() && body.Model != "gemini-omni-1.1-flash", "the duration exceeds 10 seconds")
		v.require(request.CountImages() <= 6 && isOneOf(request.Shape, "16:9 9:16") && body.Background, "invalid video request")
		fileFormat = events.MP4
	case format.Type == "audio" && strings.HasSuffix(body.Model, "-tts") && len(body.Config.Speech) == 1:
		request.Voice, request.Language = body.Config.Speech[0].Voice, body.Config.Speech[0].Language
		v.require(request.Voice != "" && request.CountImages() == 0, "invalid speech request")
		fileFormat = events.WAV
	case format.Type == "audio" && strings.HasPrefix(body.Model, "lyria-"):
		_, _ = fmt.Sscanf(request.Prompt, "A %d-second", &request.Seconds) // the duration is optional
		v.require(request.CountImages() == 0 && body.Config.Speech == nil, "invalid music request")
		fileFormat = events.MP3
	default:
		v.require(false, "model %q does not support the response format %q", body.Model, format.Type)
	}
	if j := s.acceptJob(w, request, v, fileFormat); j != nil && body.Background {
		writeResponse(w, `{"id":"%d","status":"in_progress"}`, j.number)
	} else if j != nil {
		writeInteraction(w, j, fmt.Sprintf(`{"type":%q,"data":%q}`, body.Format.Type, j.encodeFile()))
	}
}

// writeInteraction writes a finished interaction. For the outcome Filtered, content is only a draft in a thought.
func writeInteraction(w http.ResponseWriter, j *job, content string) {
	switch j.outcome {
	case Failed:
		writeResponse(w, `{"id":"%d","status":"failed","errors":[{"code":"internal","message":"Internal."}]}`, j.number)
	case Filtered:
		writeResponse(w, `{"id":"%d","status":"completed","steps":[{"type":"thought","content":[%s]},{"type":"model_output","content":[{"type":"text","text":"Unsafe."}]}]}`, j.number, content)
	default:
		writeResponse(w, `{"id":"%d","status":"completed","steps":[{"type":"thought"},{"type":"model_output","content":[{"type":"text","text":"Here."},%s]}]}`, j.number, content)
	}
}

func (s *Server) serveInteractionStatus(w http.ResponseWriter, r *http.Request) {
	if j, isPending := s.findJob(w, r.PathValue("job"), Polling); isPending {
		writeResponse(w, `{"id":"%d","status":"in_progress"}`, j.number)
	} else if j != nil {
		writeInteraction(w, j, fmt.Sprintf(`{"type":"video","mime_type":"video/mp4","uri":"%s/v1beta/files/%d:download?alt=media"}`, s.URL, j.number))
	}
}

func (s *Server) serveGeminiFile(w http.ResponseWriter, r *http.Request) {
	if id, isDownload := strings.CutSuffix(r.PathValue("file"), ":download"); isDownload && r.URL.Query().Get("alt") == "media" {
		http.Redirect(w, r, s.fileServerURL+"/"+id, http.StatusFound)
		return
	}
	writeResponse(w, `{"name":"files/%s","state":"ACTIVE"}`, r.PathValue("file"))
}
