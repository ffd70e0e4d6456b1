package calls

import (
	"context"
	"encoding/json"
	"errors"
	"strings"
	"time"

	"spiral/events"
	"spiral/events/bundle"
	"spiral/events/config"
	"spiral/gateway/live"
	"spiral/gateway/providers/provider"
	"spiral/store/media"
)

// leaderTimeout is the maximum wait for the response of a call that writes a shared prefix to the provider's cache.
const leaderTimeout = time.Minute

// exchange is the result of sending one prompt.
type exchange struct {
	reply provider.Reply
	err   error
	// startTime excludes the wait for a leading call.
	startTime time.Time
}

// selectEffort returns the effort to send for request, or "" if the model does not accept it.
func (m *TextModel) selectEffort(request *bundle.Request) config.Effort {
	if _, isRefused := m.refusedEfforts.Load(request.Effort); isRefused || !m.Features.AcceptsEffort {
		return ""
	}
	return request.Effort
}

// buildPrompt returns the prompt for request, without cache breakpoints, and its prefixes.
func (m *TextModel) buildPrompt(ctx context.Context, request *bundle.Request, effort config.Effort) (*provider.Prompt, []prefix, error) {
	prompt := &provider.Prompt{
		Model: m.Name, Schema: json.RawMessage(request.FindPartText(bundle.Schema)), Effort: effort,
		Session: getSession(ctx), MaxOutputTokens: request.MaxOutput, ContextTokens: m.Capabilities.WindowTokens,
	}
	if tools := request.FindPartText(bundle.Tools); tools != "" {
		if err := json.Unmarshal([]byte(tools), &prompt.Tools); err != nil {
			return nil, nil, err
		}
	}
	images, err := EncodeImages(ctx, m.Assets, request)
	if err != nil {
		return nil, nil, err
	}
	return prompt, addParts(prompt, request, images, m.Features), nil
}

// EncodeImages returns the data of request.ListImages, downscaled for a language model.
func EncodeImages(ctx context.Context, assets media.Store, request *bundle.Request) (images [][]byte, err error) {
	for _, image := range request.ListImages() {
		data, err := assets.EncodeThumbnail(ctx, image.Source.Asset, time.Duration(image.Source.OffsetMillis)*time.Millisecond, provider.MaxImageSide)
		if err != nil {
			return nil, err
		}
		images = append(images, data)
	}
	return images, nil
}

// sendRequest sends request. If the provider refuses it at no cost and it has an effort, it is sent again without one.
func (m *TextModel) sendRequest(ctx context.Context, request *bundle.Request, tier events.ServiceTier) exchange {
	send := func(effort config.Effort) exchange {
		if tier == events.FlexTier {
			return m.sendAtFlexTier(ctx, func() exchange { return m.sendPrompt(ctx, request, effort, true) })
		}
		return m.sendPrompt(ctx, request, effort, false)
	}
	effort := m.selectEffort(request)
	result := send(effort)
	if effort != "" && result.mayRefuseEffort() {
		if result = send(""); result.err == nil {
			m.refusedEfforts.Store(effort, true)
		}
	}
	return result
}

// mayRefuseEffort reports whether the request was refused at no cost, possibly for its effort. An API's error message does not
// reliably name the field. A program reports no HTTP status, so its message must.
func (e *exchange) mayRefuseEffort() bool {
	failure, ok := errors.AsType[*provider.Error](e.err)
	return ok && failure.Kind == provider.Invalid && (failure.Unbilled || e.reply.Usage == nil && strings.Contains(failure.Message, "effort"))
}

func newUnsentExchange(err error) exchange {
	return exchange{reply: provider.Reply{Progress: provider.Progress{Unsent: true}}, err: err, startTime: time.Now()}
}

// sendPrompt waits for any leading call with the same prefix, and then makes one request.
func (m *TextModel) sendPrompt(ctx context.Context, request *bundle.Request, effort config.Effort, isFlex bool) exchange {
	prompt, prefixes, err := m.buildPrompt(ctx, request, effort)
	if err != nil {
		return newUnsentExchange(err)
	}
	timeout := leaderTimeout
	if prompt.IsFlex = isFlex; isFlex {
		timeout += provider.FlexQueueTimeout
	}
	write, err := m.cache.beginWrite(ctx, prefixes, timeout)
	if err != nil {
		return newUnsentExchange(err)
	}
	defer m.cache.endWrite(write, 0)
	setBreakpoints(prompt, write.breakpoints)
	prompt.OnText, prompt.OnStart = live.GetOutputWriter(ctx), func() { m.cache.endWrite(write, m.Features.CacheTTL) }
	result := exchange{startTime: time.Now()}
	result.reply, result.err = m.Provider.SendPrompt(ctx, prompt)
	return result
}
