package openai

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"strings"

	"spiral/gateway/providers/provider"
)

// ollama uses /api/chat, because /v1/chat/completions accepts no context size and always allows truncation.
type ollama struct{ provider.Endpoint }

type ollamaRequest struct {
	Model    string          `json:"model"`
	Messages []ollamaMessage `json:"messages"`
	Format   json.RawMessage `json:"format,omitempty"`
	Options  ollamaOptions   `json:"options"`
	// Truncate and Shift are always false. Truncate would drop input before generation, and Shift during generation.
	Truncate bool `json:"truncate"`
	Shift    bool `json:"shift"`
}

type ollamaMessage struct {
	Role    string   `json:"role"`
	Content string   `json:"content"`
	Images  [][]byte `json:"images,omitempty"`
}

type ollamaOptions struct {
	ContextTokens   int64 `json:"num_ctx"`
	MaxOutputTokens int64 `json:"num_predict"`
}

type ollamaChunk struct {
	Message      struct{ Content, Thinking string }
	Done         bool
	DoneReason   string `json:"done_reason"`
	InputTokens  int64  `json:"prompt_eval_count"`
	OutputTokens int64  `json:"eval_count"`
	Error        string
}

func (o ollama) SendPrompt(ctx context.Context, prompt *provider.Prompt) (provider.Reply, error) {
	contextTokens := cmp.Or(prompt.ContextTokens, localContextTokens)
	return provider.RunExchange(ctx, prompt, func(ctx context.Context, call *provider.Call) error {
		request, err := o.buildRequest(ctx, prompt, contextTokens)
		if err != nil {
			return err
		}
		response, err := provider.NewHTTPClient().Do(request)
		if err != nil {
			return err
		}
		body := io.MultiReader(bytes.NewReader(call.JSONBody), response.Body)
		return errors.Join(readOllama(json.NewDecoder(body), call, contextTokens), response.Body.Close())
	})
}

func (o ollama) buildRequest(ctx context.Context, prompt *provider.Prompt, contextTokens int64) (*http.Request, error) {
	if len(prompt.Tools) > 0 {
		return nil, errors.New("an Ollama model does not support tools together with a schema")
	}
	var messages []ollamaMessage
	if prompt.System != "" {
		messages = append(messages, ollamaMessage{Role: "system", Content: prompt.System})
	}
	body, err := json.Marshal(ollamaRequest{
		Model:    prompt.Model,
		Messages: append(messages, ollamaMessage{Role: "user", Content: prompt.AppendSchema().UserMessage(), Images: prompt.ListImages()}),
		Format:   prompt.Schema,
		Options:  ollamaOptions{ContextTokens: contextTokens, MaxOutputTokens: prompt.MaxOutputTokens},
	})
	if err != nil {
		return nil, err
	}
	address := strings.TrimSuffix(strings.TrimRight(o.BaseURL, "/"), "/v1") + "/api/chat"
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, address, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	if o.Key != "" {
		request.Header.Set("Authorization", "Bearer "+o.Key)
	}
	return request, nil
}

func readOllama(decoder *json.Decoder, call *provider.Call, contextTokens int64) error {
	var chunk ollamaChunk
	for !chunk.Done {
		chunk = ollamaChunk{}
		if err := decoder.Decode(&chunk); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if chunk.Error != "" {
			return provider.ClassifyError(0, chunk.Error, provider.Busy)
		}
		call.AppendText(chunk.Message.Content)
		call.CountOutput(chunk.Message.Thinking)
	}
	call.Reply.Usage = provider.NewUsage(chunk.InputTokens, 0, 0, chunk.OutputTokens)
	// Detect Ollama versions that ignore Truncate: they cut the input to exactly the context window.
	if chunk.InputTokens >= contextTokens {
		return newTruncatedInputError(chunk.InputTokens)
	}
	call.Reply.Stop = provider.Finished
	if chunk.DoneReason == "length" {
		call.Reply.Stop = provider.Truncated
	}
	return nil
}
