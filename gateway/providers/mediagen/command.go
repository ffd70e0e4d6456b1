package mediagen

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"spiral/events"
	"spiral/gateway/calls"
	"spiral/gateway/providers"
	"spiral/store/media"
	"spiral/store/proc"
)

const commandTimeout = time.Hour

// command is a local program. It runs in an empty directory, reads a commandInput from standard input, and writes the file at
// Output.
type command struct{ service }

type commandInput struct {
	Recipe     *events.Recipe `json:"recipe"`
	References []string       `json:"references,omitempty"`
	Source     string         `json:"source,omitempty"`
	EndFrame   string         `json:"end_frame,omitempty"`
	Output     string         `json:"output"`
}

var outputFormats = map[events.MediaTool]events.Format{events.Image: events.PNG, events.Speech: events.WAV, events.Sound: events.WAV, events.Music: events.WAV, events.Video: events.MP4}

func newCommand(settings providers.MediaSettings) (calls.MediaModel, error) {
	capabilities := calls.Capabilities{MaxReferences: 16, HasFirstFrame: true, HasLastFrame: true, HasReferencesWithFrames: true, HasSeed: true}
	return command{service{MediaSettings: settings, capabilities: capabilities}}, nil
}

func (m command) AdaptRecipe(recipe *events.Recipe) {
	m.service.AdaptRecipe(recipe)
	recipe.Parameters.Input = m.Choice.Input
}

func (m command) ComputePrice(*events.Recipe) events.USD { return m.UnitPrice }

func (m command) CheckAvailable() error {
	_, err := providers.FindProgram(strings.Fields(m.Model)[0])
	return err
}

func (m command) SubmitJob(ctx context.Context, recipe *events.Recipe, assets media.Store, out io.Writer) (string, error) {
	dir, err := os.MkdirTemp("", "spiral-media-")
	if err != nil {
		return "", newUnsentError(err)
	}
	defer os.RemoveAll(dir)
	request := commandInput{Recipe: recipe, Output: filepath.Join(dir, "output."+string(outputFormats[recipe.Tool]))}
	// Pass copies of the assets to the program, so that it cannot corrupt the asset store.
	copyAsset := func(name string, asset events.Asset) string {
		path := filepath.Join(dir, name+"."+string(asset.Format))
		err = errors.Join(err, assets.SaveToFile(path, asset))
		return path
	}
	for i, reference := range recipe.References {
		request.References = append(request.References, copyAsset("reference-"+strconv.Itoa(i+1), reference.Asset))
	}
	if !recipe.Source.IsZero() {
		request.Source = copyAsset("source", recipe.Source)
	}
	if !recipe.EndFrame.IsZero() {
		request.EndFrame = copyAsset("end-frame", recipe.EndFrame)
	}
	path, programErr := providers.FindProgram(strings.Fields(m.Model)[0])
	input, inputErr := json.Marshal(request)
	if err := errors.Join(err, programErr, inputErr); err != nil {
		return "", newUnsentError(err)
	}
	timeoutCtx, cancel := context.WithTimeout(ctx, commandTimeout)
	defer cancel()
	_, err = proc.RunContained(timeoutCtx, proc.Command{Path: path, Args: strings.Fields(m.Model)[1:], Dir: dir, Env: m.Env, Stdin: input}, 16<<20)
	if ctx.Err() != nil {
		return "", ctx.Err()
	} else if err != nil {
		return "", newRejectedError("%w", err)
	}
	file, err := os.Open(request.Output)
	if err != nil {
		return "", newRejectedError("the program did not write the file that `output` names")
	}
	defer file.Close()
	return "", copyTo(out)(file)
}
