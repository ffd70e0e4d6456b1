package mediagen

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"spiral/events"
	"spiral/events/fault"
	"spiral/gateway/calls"
	"spiral/gateway/providers"
	"spiral/store/media"
)

// fal is the client of fal's job queue.
type fal struct {
	service
	// family is nil for a single endpoint, which receives only the common fields and the configured input.
	family *falFamily
	// hasFramePlaceholder is true if the configured input has a field for the first frame, which replaces image_url.
	hasFramePlaceholder bool
}

type falFile struct{ URL string }

type falResult struct {
	Images              []falFile
	Image, Video, Audio falFile
	AudioFile           falFile `json:"audio_file"`
	// Filtered is true for each image that the content filter replaced with a black image.
	Filtered []bool `json:"has_nsfw_concepts"`
}

func newFal(settings providers.MediaSettings) (calls.MediaModel, error) {
	m, choice := fal{service: newService(settings, "https://queue.fal.run", "Authorization", "Key ")}, &settings.Choice
	if family, isFamily := falFamilies[m.Model]; isFamily {
		if choice.Input != "" && choice.USD == nil {
			return nil, fault.New(fault.Failed, "the price of %s is unknown, because its `input` can change the price", choice.Model).
				WithHint("Set `usd` in the model's [[media]] table; docs/generators.md lists the units.")
		}
		m.family, m.capabilities = &family, family.capabilities
		return m, nil
	}
	placeholders, err := listPlaceholders(choice.Input, imagePlaceholders)
	if err != nil {
		return nil, fault.New(fault.Failed, "the `input` of %s: %w", choice.Model, err).WithHint("Use {{reference:1}}, {{reference:2}} and so on, {{first_frame}} or {{last_frame}}.")
	}
	m.capabilities = placeholders.deriveCapabilities()
	m.hasFramePlaceholder = m.capabilities.HasFirstFrame
	m.capabilities.HasFirstFrame, m.capabilities.HasSeed = true, true
	return m, nil
}

// AdaptRecipe removes the size and the duration for a single endpoint, whose input fields for them are unknown.
func (m fal) AdaptRecipe(recipe *events.Recipe) {
	if m.service.AdaptRecipe(recipe); m.family == nil {
		recipe.Parameters = events.Parameters{Speaker: recipe.Parameters.Speaker}
	}
	recipe.Parameters.Input = m.Choice.Input
}

// ComputePrice returns the price of one result for a single endpoint, because the endpoint determines the result's duration.
func (m fal) ComputePrice(recipe *events.Recipe) events.USD {
	if m.family == nil {
		return m.UnitPrice
	}
	return m.service.ComputePrice(recipe)
}

func (m fal) SubmitJob(ctx context.Context, recipe *events.Recipe, assets media.Store, _ io.Writer) (string, error) {
	expander := placeholderExpander{recipe, map[events.Digest]string{}}
	for _, asset := range recipe.ListInputs() {
		data, err := loadAsset(assets, asset)
		if err != nil {
			return "", err
		}
		expander.locationByDigest[asset.SHA256] = "data:" + asset.Format.MIME() + ";base64," + base64.StdEncoding.EncodeToString(data)
	}
	mappedInput, endpoint := m.mapInput(recipe, expander.locationByDigest)
	var input map[string]json.RawMessage
	if err := json.Unmarshal([]byte(cmp.Or(recipe.Parameters.Input, "{}")), &input); err != nil {
		return "", newUnsentError(err)
	}
	for name, value := range input {
		if input[name] = expander.expandValue(value); input[name] == nil {
			delete(input, name)
		}
	}
	mappedJSON, _ := json.Marshal(mappedInput) // cannot fail: falInput contains only strings, a number and a boolean
	if err := json.Unmarshal(mappedJSON, &input); err != nil {
		return "", newUnsentError(err)
	}
	var queueResponse struct {
		ID string `json:"request_id"`
	}
	err := submitJSON(ctx, m.service, "/"+escapePath(endpoint), input, decodeInto(&queueResponse))
	return checkJobID(queueResponse.ID, err)
}

// mapInput returns the input fields that recipe determines, which take precedence over the configured input.
func (m fal) mapInput(recipe *events.Recipe, urlByDigest map[events.Digest]string) (input falInput, endpoint string) {
	input = falInput{Prompt: formatLabelledPrompt(recipe, plainImageName), Seed: recipe.Seed}
	if !m.hasFramePlaceholder {
		input.Image = urlByDigest[recipe.Source.SHA256]
	}
	if m.family == nil {
		return input, m.Model
	}
	input.EndImage = urlByDigest[recipe.EndFrame.SHA256]
	for _, reference := range recipe.References {
		input.References = append(input.References, urlByDigest[reference.SHA256])
	}
	endpointSuffix := m.family.mapInput(recipe, &input)
	return input, m.Model + endpointSuffix
}

// PollJob checks the error field, because fal has no failed state: a failed job is COMPLETED.
func (m fal) PollJob(ctx context.Context, jobID string, out io.Writer) error {
	modelSegments := strings.SplitN(m.Model, "/", 3)
	address := m.BaseURL + "/" + escapePath(strings.Join(modelSegments[:min(len(modelSegments), 2)], "/")) + "/requests/" + url.PathEscape(jobID)
	var status struct{ Status, Error string }
	switch err := m.fetchURL(ctx, address+"/status", decodeInto(&status)); {
	case err != nil:
		return err
	case status.Status == "IN_QUEUE" || status.Status == "IN_PROGRESS":
		return calls.ErrJobPending
	case status.Status != "COMPLETED" || status.Error != "":
		return newRejectedError("the job failed: %s", cmp.Or(status.Error, status.Status))
	}
	var result falResult
	err := m.fetchURL(ctx, address, decodeInto(&result))
	if statusErr, ok := errors.AsType[*statusError](err); ok && (statusErr.status == http.StatusBadRequest || statusErr.status == http.StatusUnprocessableEntity) {
		return newRejectedError("the job failed: %w", err)
	}
	switch file := cmp.Or(append(result.Images, result.Image, result.Video, result.Audio, result.AudioFile)...); {
	case err != nil:
		return err
	case slices.Contains(result.Filtered, true):
		return newRejectedError("the service's filter blanked the image")
	case file.URL == "":
		return newRejectedError("the job ended with no file")
	default:
		return m.fetchURL(ctx, file.URL, copyTo(out))
	}
}
