package mediagentest

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"path"
	"strconv"
	"strings"
	"unicode/utf8"

	"spiral/events"
)

// falSchema describes the input of one endpoint. The strings are space-separated lists.
type falSchema struct {
	optionalFields, requiredField, shapes        string
	minSeconds, maxSeconds, maxImages, maxLength int
}

// findFalSchema returns the schema of endpoint, as fal's client library and OpenAPI documents publish it.
func findFalSchema(endpoint string) (_ falSchema, found bool) {
	const seedanceFields, seedanceShapes = "duration generate_audio resolution aspect_ratio", "21:9 16:9 4:3 1:1 3:4 9:16"
	const klingFields, klingShapes = "duration generate_audio", "16:9 9:16 1:1"
	const imageShapes = "21:9 16:9 3:2 4:3 5:4 1:1 4:5 3:4 2:3 9:16"
	schema, found := map[string]falSchema{
		"bytedance/seedance-2.5/text-to-video":      {seedanceFields, "prompt", seedanceShapes, 4, 30, 0, 0},
		"bytedance/seedance-2.5/image-to-video":     {seedanceFields + " end_image_url", "image_url", "auto", 4, 30, 0, 0},
		"bytedance/seedance-2.5/reference-to-video": {seedanceFields + " seed", "image_urls", seedanceShapes, 4, 30, 30, 0},
		"bytedance/seedance-2.0/text-to-video":      {seedanceFields, "prompt", seedanceShapes, 4, 15, 0, 0},
		"bytedance/seedance-2.0/image-to-video":     {seedanceFields + " end_image_url", "image_url", seedanceShapes, 4, 15, 0, 0},
		"bytedance/seedance-2.0/reference-to-video": {seedanceFields, "image_urls", seedanceShapes, 4, 15, 9, 0},
		"fal-ai/kling-video/o3/text-to-video":       {klingFields + " aspect_ratio", "prompt", klingShapes, 3, 15, 0, 2500},
		"fal-ai/kling-video/o3/image-to-video":      {klingFields + " end_image_url", "image_url", "", 3, 15, 0, 2500},
		"fal-ai/kling-video/o3/reference-to-video":  {klingFields + " aspect_ratio start_image_url end_image_url image_urls", "prompt", klingShapes, 3, 15, 4, 2500},
		"google/nano-banana-2.1":                    {"seed aspect_ratio resolution", "prompt", imageShapes, 0, 0, 0, 0},
		"google/nano-banana-2.1/edit":               {"seed aspect_ratio resolution", "image_urls", imageShapes, 0, 0, 14, 0},
		"fal-ai/flux/dev":                           {"seed", "prompt", "", 0, 0, 0, 0},
		"fal-ai/flux-2-pro/edit":                    {"seed image_urls", "prompt", "", 0, 0, 9, 0},
	}[strings.NewReplacer("/fast/", "/", "/o3/pro/", "/o3/", "/o3/standard/", "/o3/").Replace(endpoint)]
	return schema, found
}

func (s *Server) serveFalSubmission(w http.ResponseWriter, r *http.Request) {
	var valueByField map[string]json.RawMessage
	v, endpoint := decodeStrictly(r, &valueByField), r.URL.Path[1:]
	schema, found := findFalSchema(endpoint)
	v.require(found && valueByField[schema.requiredField] != nil, "unknown endpoint, or no field %q", schema.requiredField)
	for field := range valueByField {
		v.require(isOneOf(field, "prompt "+schema.requiredField+" "+schema.optionalFields), "unknown field %s", field)
	}
	readString := func(field string) (text string) {
		v.require(valueByField[field] == nil || json.Unmarshal(valueByField[field], &text) == nil, "%s is not a string", field)
		return text
	}
	request := JobRequest{Model: endpoint, Prompt: readString("prompt"), Shape: readString("aspect_ratio")}
	request.FirstFrame, request.LastFrame = digestDataURL(v, readString("image_url")+readString("start_image_url")), digestDataURL(v, readString("end_image_url"))
	request.Seconds, _ = strconv.Atoi(readString("duration")) // zero if the field is absent
	request.Seed, _ = strconv.ParseInt(string(valueByField["seed"]), 10, 64)
	var urls []string
	v.require(valueByField["image_urls"] == nil || json.Unmarshal(valueByField["image_urls"], &urls) == nil && len(urls) > 0 && len(urls) <= schema.maxImages, "invalid image_urls")
	imageName, fileFormat := "Image ", events.PNG
	if strings.HasSuffix(path.Base(endpoint), "-to-video") {
		imageName, fileFormat = "@Image", events.MP4
	}
	for i, url := range urls {
		request.References = append(request.References, Reference{findLabel(request.Prompt, fmt.Sprint(imageName, i+1)), digestDataURL(v, url)})
	}
	v.require(request.Seconds >= schema.minSeconds && request.Seconds <= schema.maxSeconds, "invalid duration")
	v.require(request.Shape == "" || isOneOf(request.Shape, schema.shapes), "invalid aspect_ratio")
	v.require(schema.maxLength == 0 || utf8.RuneCountInString(request.Prompt) <= schema.maxLength, "the prompt is too long")
	if j := s.acceptJob(w, request, v, fileFormat); j != nil {
		writeResponse(w, `{"status":"IN_QUEUE","request_id":"%d"}`, j.number)
	}
}

func digestDataURL(v *validator, url string) events.Digest {
	if url == "" {
		return events.Digest{}
	}
	header, text, _ := strings.Cut(url, ";base64,")
	data, err := base64.StdEncoding.DecodeString(text)
	v.require(err == nil && header == "data:"+http.DetectContentType(data), "invalid data URL")
	return digestImage(v, data)
}

func (s *Server) serveFalStatus(w http.ResponseWriter, r *http.Request) {
	if j, isPending := s.findJob(w, r.PathValue("job"), Polling); isPending {
		w.WriteHeader(http.StatusAccepted)
		writeResponse(w, `{"status":"IN_PROGRESS"}`)
	} else if j != nil {
		writeResponse(w, `{"status":"COMPLETED"}`)
	}
}

func (s *Server) serveFalResult(w http.ResponseWriter, r *http.Request) {
	switch j, _ := s.findJob(w, r.PathValue("job"), Downloading); {
	case j == nil:
	case j.outcome == Failed || j.outcome == Filtered && j.Seconds > 0:
		http.Error(w, `{"detail":[{"msg":"No media generated."}]}`, http.StatusUnprocessableEntity)
	case j.Seconds > 0:
		writeResponse(w, `{"video":{"url":"%s/%d"}}`, s.fileServerURL, j.number)
	default:
		writeResponse(w, `{"images":[{"url":"%s/%d"}],"has_nsfw_concepts":[%t]}`, s.fileServerURL, j.number, j.outcome == Filtered)
	}
}
