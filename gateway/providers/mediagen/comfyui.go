package mediagen

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"maps"
	"net/url"
	"path"
	"slices"
	"strings"

	"spiral/events"
	"spiral/events/fault"
	"spiral/gateway/calls"
	"spiral/gateway/providers"
	"spiral/gateway/providers/provider"
	"spiral/store/media"
)

const (
	defaultComfyURL = "http://127.0.0.1:8188"
	// comfySizeStep is the multiple that latent diffusion models require of a width and a height.
	comfySizeStep = 16
)

// comfyUI runs the user's workflow, which is Choice.Input, on a ComfyUI server.
type comfyUI struct {
	service
	placeholders placeholderSet
}

// comfyFile identifies an uploaded file by Name, and a result by Filename.
type comfyFile struct{ Name, Filename, Subfolder, Type string }

type comfyHistory struct {
	// Outputs maps a node's ID to its results by kind, such as "images" or "audio".
	Outputs map[string]map[string]json.RawMessage
	Status  struct {
		Text string `json:"status_str"`
		// Each message is a pair of a name and details.
		Messages [][2]json.RawMessage
	}
}

func newComfyUI(settings providers.MediaSettings) (calls.MediaModel, error) {
	placeholders, err := checkWorkflow(settings.Choice.Input)
	if err != nil {
		return nil, fault.New(fault.Failed, "invalid workflow for %s: %w", settings.Choice.Model, err).
			WithHint("Export the workflow in API format, add placeholders such as {{prompt}}, and name the file in `input_file`; see docs/generators.md.")
	}
	m := comfyUI{newService(settings, defaultComfyURL, "Authorization", "Bearer "), placeholders}
	m.capabilities = placeholders.deriveCapabilities()
	return m, nil
}

// AdaptRecipe also removes the size and the duration if the workflow sets them itself.
func (m comfyUI) AdaptRecipe(recipe *events.Recipe) {
	m.service.AdaptRecipe(recipe)
	parameters := &recipe.Parameters
	parameters.Input = m.Choice.Input
	roundSize := func(size int) int { return (size + comfySizeStep/2) / comfySizeStep * comfySizeStep }
	if parameters.Width, parameters.Height = roundSize(parameters.Width), roundSize(parameters.Height); !m.placeholders.containsAny(widthPlaceholder, heightPlaceholder) {
		parameters.Width, parameters.Height = 0, 0
	}
	if !m.placeholders.containsAny(secondsPlaceholder, framesPlaceholder) {
		parameters.Seconds = 0
	}
	// Set a seed, which each attempt increments, because the server returns its cached result for an identical workflow.
	if m.capabilities.HasSeed && recipe.Seed == 0 {
		recipe.Seed = int64(crc32.ChecksumIEEE([]byte(recipe.Prompt))>>2) + 1
	}
}

// ComputePrice returns the price of one result, which is zero unless the [[media]] table sets it.
func (m comfyUI) ComputePrice(*events.Recipe) events.USD { return m.UnitPrice }

func (m comfyUI) SubmitJob(ctx context.Context, recipe *events.Recipe, assets media.Store, _ io.Writer) (string, error) {
	graph, err := m.buildWorkflow(ctx, recipe, assets)
	if err != nil {
		return "", err
	}
	var reply struct {
		ID string `json:"prompt_id"`
	}
	err = submitJSON(ctx, m.service, "/prompt", struct {
		Workflow workflow `json:"prompt"`
	}{graph}, decodeInto(&reply))
	return checkJobID(reply.ID, err)
}

// buildWorkflow uploads the recipe's images, and returns the workflow with its placeholders expanded.
func (m comfyUI) buildWorkflow(ctx context.Context, recipe *events.Recipe, assets media.Store) (graph workflow, err error) {
	if graph, err = parseWorkflow(recipe.Parameters.Input); err != nil {
		return nil, newUnsentError(err)
	}
	expander := placeholderExpander{recipe, map[events.Digest]string{}}
	for _, asset := range recipe.ListInputs() {
		if expander.locationByDigest[asset.SHA256], err = m.uploadImage(ctx, assets, asset); err != nil {
			return nil, err
		}
	}
	err = graph.expandPlaceholders(expander, func(class, input string) (bool, error) { return m.isRequiredInput(ctx, class, input) })
	return graph, err
}

// uploadImage returns the name by which a LoadImage node finds asset.
func (m comfyUI) uploadImage(ctx context.Context, assets media.Store, asset events.Asset) (string, error) {
	form := newForm([][2]string{{"subfolder", "spiral"}})
	if err := form.addAsset("image", asset.SHA256.String()+"."+string(asset.Format), assets, asset); err != nil {
		return "", err
	}
	var file comfyFile
	err := form.submit(ctx, m.service, "/upload/image", decodeInto(&file))
	return path.Join(file.Subfolder, file.Name), markUnbilled(err)
}

func (m comfyUI) isRequiredInput(ctx context.Context, class, input string) (bool, error) {
	var infoByClass map[string]struct {
		Input struct{ Required map[string]json.RawMessage }
	}
	err := m.fetchURL(ctx, m.BaseURL+"/object_info/"+url.PathEscape(class), decodeInto(&infoByClass))
	return infoByClass[class].Input.Required[input] != nil, markUnbilled(err)
}

// markUnbilled converts the error of a request that precedes the job to an unbilled *provider.Error, unless it already is one.
func markUnbilled(err error) error {
	if _, isClassified := errors.AsType[*provider.Error](err); err == nil || isClassified {
		return err
	}
	return &provider.Error{Kind: provider.Busy, Message: err.Error(), Unbilled: true}
}

// PollJob reads the queue before the history, because a job that ends moves from the queue to the history.
func (m comfyUI) PollJob(ctx context.Context, jobID string, out io.Writer) error {
	// Each entry is an array whose second element is the job's ID.
	var queue struct {
		Running [][2]json.RawMessage `json:"queue_running"`
		Pending [][2]json.RawMessage `json:"queue_pending"`
	}
	if err := m.fetchURL(ctx, m.BaseURL+"/queue", decodeInto(&queue)); err != nil {
		return err
	}
	if slices.ContainsFunc(append(queue.Running, queue.Pending...), func(entry [2]json.RawMessage) bool { return slices.Equal(entry[1], encodeValue(jobID)) }) {
		return calls.ErrJobPending
	}
	var historyByID map[string]*comfyHistory
	if err := m.fetchURL(ctx, m.BaseURL+"/history/"+url.PathEscape(jobID), decodeInto(&historyByID)); err != nil {
		return err
	}
	history := historyByID[jobID]
	if history == nil {
		return calls.ErrJobNotFound
	}
	if history.Status.Text != "success" {
		return newRejectedError("the workflow failed: %s", history.describeFailure())
	}
	file, found := history.findResult(m.Choice.Tool)
	if !found {
		return newRejectedError("the workflow saved no file for the %s tool, which requires PNG, JPEG or WebP for an image, MP4 for a video, and WAV or MP3 for audio", m.Choice.Tool)
	}
	return m.fetchURL(ctx, m.BaseURL+"/view?"+url.Values{"filename": {file.Filename}, "subfolder": {file.Subfolder}, "type": {file.Type}}.Encode(), copyTo(out))
}

func (h *comfyHistory) describeFailure() string {
	for _, message := range h.Status.Messages {
		var details struct {
			Class   string `json:"node_type"`
			Message string `json:"exception_message"`
		}
		if json.Unmarshal(message[1], &details) == nil && details.Message != "" {
			return fmt.Sprintf("%s: %s", details.Class, events.TruncateLine(details.Message, 300))
		}
	}
	return "it was interrupted"
}

// findResult returns a saved file that tool can produce, from the node with the highest ID. It ignores previews.
func (h *comfyHistory) findResult(tool events.MediaTool) (_ comfyFile, found bool) {
	compareNodeIDs := func(a, b string) int { return cmp.Or(cmp.Compare(len(b), len(a)), cmp.Compare(b, a)) }
	for _, nodeID := range slices.SortedFunc(maps.Keys(h.Outputs), compareNodeIDs) {
		for _, kind := range slices.Sorted(maps.Keys(h.Outputs[nodeID])) {
			var files []comfyFile
			_ = json.Unmarshal(h.Outputs[nodeID][kind], &files) // an output of another type, such as text, has no files
			for _, file := range files {
				extension := strings.Replace(strings.ToLower(strings.TrimPrefix(path.Ext(file.Filename), ".")), "jpeg", "jpg", 1)
				if file.Type == "output" && tool.CanProduce(events.Format(extension)) {
					return file, true
				}
			}
		}
	}
	return comfyFile{}, false
}
