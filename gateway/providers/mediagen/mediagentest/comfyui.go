package mediagentest

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"path"
	"strings"

	"spiral/events"
)

// ImageWorkflow and VideoWorkflow are ComfyUI workflows for the fake server's node classes.
const (
	ImageWorkflow = `{
  "1": {"class_type": "LoadImage", "inputs": {"image": "{{reference:1}}"}, "_meta": {"title": "Load Image"}},
  "2": {"class_type": "LoadImage", "inputs": {"image": "{{reference:2}}"}},
  "3": {"class_type": "ImageScale", "inputs": {"image": ["2", 0]}},
  "4": {"class_type": "Sampler", "inputs": {"text": "{{prompt}}", "seed": "{{seed}}", "width": "{{width}}", "height": "{{height}}", "image1": ["1", 0], "image2": ["3", 0]}},
  "5": {"class_type": "SaveImage", "inputs": {"images": ["4", 0]}}
}`
	VideoWorkflow = `{
  "1": {"class_type": "LoadImage", "inputs": {"image": "{{first_frame}}"}},
  "2": {"class_type": "LoadImage", "inputs": {"image": "{{last_frame}}"}},
  "4": {"class_type": "Sampler", "inputs": {
    "text": "{{prompt}}", "seed": "{{seed}}", "width": "{{width}}", "height": "{{height}}", "length": "{{frames:16}}", "start_image": ["1", 0], "end_image": ["2", 0]}},
  "5": {"class_type": "SaveVideo", "inputs": {"images": ["4", 0]}}
}`
)

// requiredInputsByClass lists the node classes of the fake server. All other inputs are optional.
var requiredInputsByClass = map[string]string{"LoadImage": "image", "ImageScale": "image", "Sampler": "text seed width height", "SaveImage": "images", "SaveVideo": "images"}

type comfyNode struct {
	Class  string `json:"class_type"`
	Inputs map[string]json.RawMessage
}

func serveComfyClass(w http.ResponseWriter, r *http.Request) {
	typeByInput := map[string][]string{}
	for input := range strings.FieldsSeq(requiredInputsByClass[r.PathValue("class")]) {
		typeByInput[input] = []string{"*"}
	}
	required, _ := json.Marshal(typeByInput) // encoding strings cannot fail
	writeResponse(w, `{%q:{"input":{"required":%s}}}`, r.PathValue("class"), required)
}

func (s *Server) serveComfyUpload(w http.ResponseWriter, r *http.Request) {
	file, header, err := r.FormFile("image")
	if err != nil {
		w.WriteHeader(http.StatusBadRequest)
		return
	}
	data, _ := io.ReadAll(file) // cannot fail: the form is in memory
	// Rename the file, as the server does when the name is taken.
	name := "copy of " + header.Filename
	s.uploads.Store(path.Join(r.FormValue("subfolder"), name), data)
	writeResponse(w, `{"name":%q,"subfolder":%q,"type":"input"}`, name, r.FormValue("subfolder"))
}

func (s *Server) serveComfyPrompt(w http.ResponseWriter, r *http.Request) {
	var body struct{ Prompt map[string]comfyNode }
	v, nodes := decodeStrictly(r, &body), body.Prompt
	for id, node := range nodes {
		v.require(requiredInputsByClass[node.Class] != "", "node %s has an unknown class", id)
		for input := range strings.FieldsSeq(requiredInputsByClass[node.Class]) {
			v.require(node.Inputs[input] != nil, "node %s lacks the required input %s", id, input)
		}
	}
	var request JobRequest
	var width, height, frameCount int
	inputs := nodes["4"].Inputs
	err := errors.Join(json.Unmarshal(inputs["text"], &request.Prompt), json.Unmarshal(inputs["seed"], &request.Seed), json.Unmarshal(inputs["width"], &width), json.Unmarshal(inputs["height"], &height))
	v.require(err == nil && width > 0 && width%16 == 0 && height%16 == 0, "invalid inputs of the sampler: %v", err)
	request.Shape, request.FirstFrame, request.LastFrame = fmt.Sprint(width, "x", height), s.resolveImage(v, nodes, inputs["start_image"]), s.resolveImage(v, nodes, inputs["end_image"])
	for number := 1; inputs[fmt.Sprint("image", number)] != nil; number++ {
		request.References = append(request.References, Reference{findLabel(request.Prompt, fmt.Sprint("Image ", number)), s.resolveImage(v, nodes, inputs[fmt.Sprint("image", number)])})
	}
	fileFormat := events.PNG
	if nodes["5"].Class == "SaveVideo" {
		v.require(json.Unmarshal(inputs["length"], &frameCount) == nil && frameCount%4 == 1, "invalid length")
		request.Seconds, fileFormat = frameCount/16, events.MP4
	}
	if j := s.acceptJob(w, request, v, fileFormat); j != nil {
		writeResponse(w, `{"prompt_id":"%d","number":%[1]d,"node_errors":{}}`, j.number)
	}
}

// resolveImage follows input through the linked nodes to an uploaded image. It returns zero if input is absent.
func (s *Server) resolveImage(v *validator, nodes map[string]comfyNode, input json.RawMessage) events.Digest {
	if input == nil {
		return events.Digest{}
	}
	var link [1]string
	if json.Unmarshal(input, &link) == nil {
		v.require(nodes[link[0]].Class != "", "a link to the missing node %s", link[0])
		return s.resolveImage(v, nodes, nodes[link[0]].Inputs["image"])
	}
	upload, _ := s.uploads.Load(strings.Trim(string(input), `"`))
	data, _ := upload.([]byte)
	return digestImage(v, data)
}

// serveComfyQueue reports each job as running the first time.
func (s *Server) serveComfyQueue(w http.ResponseWriter, _ *http.Request) {
	if s.runPhaseHook(w, Polling) {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	var entries []string
	for _, j := range s.jobs {
		if j.pollCount++; j.pollCount == 1 {
			entries = append(entries, fmt.Sprintf(`[%d, "%[1]d", {}, {}, ["5"]]`, j.number))
		}
	}
	writeResponse(w, `{"queue_running": [%s], "queue_pending": []}`, strings.Join(entries, ", "))
}

func (s *Server) serveComfyHistory(w http.ResponseWriter, r *http.Request) {
	const responseFormat = `{"%d":{"outputs":{"9":{"images":[{"filename":"preview.png","subfolder":"","type":"temp"}],"animated":[true]},"5":{"images":[%s]}},"status":{"status_str":%q,"messages":[%s]}}}`
	switch j, _ := s.findJob(w, r.PathValue("job"), Polling); {
	case j == nil:
	case j.outcome == Lost:
		writeResponse(w, `{}`)
	case j.outcome == Failed:
		writeResponse(w, responseFormat, j.number, "", "error", `["execution_start",{}],["execution_error",{"node_type":"Sampler","exception_message":"Out of memory."}]`)
	case j.outcome == Filtered:
		writeResponse(w, responseFormat, j.number, "", "success", "")
	default:
		extension := map[bool]events.Format{true: events.MP4, false: events.PNG}[j.Seconds > 0]
		writeResponse(w, responseFormat, j.number, fmt.Sprintf(`{"filename":"%d.%s","subfolder":"a b","type":"output"}`, j.number, extension), "success", "")
	}
}

func (s *Server) serveComfyFile(w http.ResponseWriter, r *http.Request) {
	id, _, _ := strings.Cut(r.FormValue("filename"), ".")
	if r.FormValue("subfolder") != "a b" || r.FormValue("type") != "output" {
		http.NotFound(w, r)
	} else if j, _ := s.findJob(w, id, Downloading); j != nil {
		_, _ = w.Write(j.file)
	}
}
