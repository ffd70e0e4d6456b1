package mediagen

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/url"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/coder/websocket"

	"spiral/events"
	"spiral/gateway/providers/provider"
	"spiral/store/media"
)

const (
	realtimeSampleRate = 24000
	// maxRealtimeTokens is the API's largest finite limit on the output of one response.
	maxRealtimeTokens = 4096
	// maxRealtimeBytes limits the audio of one response to about ten minutes.
	maxRealtimeBytes     = 32 << 20
	realtimeInstructions = "Speak the user's message aloud, word for word. Do not answer it, and do not add, omit or translate any word.\n"
)

// realtimeSpeech generates speech with one response of the Realtime API, over a WebSocket.
type realtimeSpeech struct{ service }

type realtimeRequest struct {
	Type     string `json:"type"`
	Response struct {
		Conversation string            `json:"conversation"`
		Modalities   []string          `json:"output_modalities"`
		Instructions string            `json:"instructions"`
		MaxTokens    int               `json:"max_output_tokens"`
		Input        []realtimeMessage `json:"input"`
		Audio        struct {
			Output struct {
				Voice  string `json:"voice"`
				Format struct {
					Type string `json:"type"`
					Rate int    `json:"rate"`
				} `json:"format"`
			} `json:"output"`
		} `json:"audio"`
	} `json:"response"`
}

type realtimeMessage struct {
	Type    string         `json:"type"`
	Role    string         `json:"role"`
	Content []realtimeText `json:"content"`
}

type realtimeText struct {
	Type string `json:"type"`
	Text string `json:"text"`
}

type realtimeError struct{ Code, Message string }

type realtimeEvent struct {
	Type, Delta, Transcript string
	Error                   realtimeError
	Response                struct {
		Status  string
		Details struct {
			Reason string
			Error  realtimeError
		} `json:"status_details"`
	}
}

func (m realtimeSpeech) SubmitJob(ctx context.Context, recipe *events.Recipe, _ media.Store, out io.Writer) (string, error) {
	request, err := json.Marshal(buildRealtimeRequest(recipe))
	if err != nil {
		return "", newUnsentError(err)
	}
	connection, err := m.dial(ctx)
	if err != nil {
		return "", err
	}
	defer connection.CloseNow() //nolint:errcheck // the response is complete or has failed
	// Ignore cancellation from here on, because it would leave the outcome unknown.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), requestTimeout)
	defer cancel()
	if err := connection.Write(ctx, websocket.MessageText, request); err != nil {
		return "", err
	}
	samples, transcript, err := receiveSpeech(ctx, connection)
	if err != nil {
		return "", err
	}
	if !matchesText(transcript, recipe.Prompt) {
		return "", newRejectedError("the model said %q instead of the text", events.TruncateLine(transcript, 200))
	}
	return "", media.WriteWAV(out, samples, realtimeSampleRate)
}

func buildRealtimeRequest(recipe *events.Recipe) (request realtimeRequest) {
	response, output := &request.Response, &request.Response.Audio.Output
	request.Type, response.Conversation, response.Modalities = "response.create", "none", []string{"audio"}
	response.Instructions = realtimeInstructions + formatStyle(&recipe.Parameters)
	// Speech takes under 2 tokens per character. The limit bounds the cost of a response that does not follow the instructions.
	response.MaxTokens = min(400+4*utf8.RuneCountInString(recipe.Prompt), maxRealtimeTokens)
	response.Input = []realtimeMessage{{"message", "user", []realtimeText{{"input_text", recipe.Prompt}}}}
	output.Voice, output.Format.Type, output.Format.Rate = recipe.Parameters.Voice, "audio/pcm", realtimeSampleRate
	return request
}

// dial opens a session, which is free. Each error is an unbilled *provider.Error.
func (m realtimeSpeech) dial(ctx context.Context) (*websocket.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	options := &websocket.DialOptions{HTTPHeader: http.Header{}, HTTPClient: &http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}}
	if m.Key != "" {
		options.HTTPHeader.Set(m.keyHeader, m.keyPrefix+m.Key)
	}
	connection, response, err := websocket.Dial(ctx, m.BaseURL+"/realtime?model="+url.QueryEscape(m.Model), options) //nolint:bodyclose // Dial closes it
	switch {
	case err == nil:
		connection.SetReadLimit(maxRealtimeBytes)
		return connection, nil
	case response == nil || response.StatusCode >= http.StatusInternalServerError:
		return nil, &provider.Error{Kind: provider.Busy, Message: err.Error(), Unbilled: true}
	case response.StatusCode < http.StatusBadRequest:
		return nil, provider.NewNotAPIError(response.Status)
	}
	return nil, classifyUnbilledError(newStatusError(response))
}

// receiveSpeech reads events until the response ends, and returns its 16-bit samples and its transcript.
func receiveSpeech(ctx context.Context, connection *websocket.Conn) (samples []byte, transcript string, _ error) {
	var audio bytes.Buffer
	for isStarted := false; audio.Len() < maxRealtimeBytes; {
		_, message, err := connection.Read(ctx)
		if err != nil {
			return nil, "", err
		}
		var event realtimeEvent
		if err := json.Unmarshal(message, &event); err != nil {
			return nil, "", err
		}
		switch details := &event.Response.Details; event.Type {
		case "response.created":
			isStarted = true
		case "response.output_audio.delta":
			if err := writeBase64(&audio, event.Delta); err != nil {
				return nil, "", err
			}
		case "response.output_audio_transcript.done":
			transcript += event.Transcript
		case "error":
			if isStarted {
				return nil, "", newRejectedError("the response failed: %s", event.Error.Message)
			}
			return nil, "", classifyUnbilledError(&statusError{status: event.Error.inferStatus(), body: event.Error.Code + ": " + event.Error.Message})
		case "response.done":
			if event.Response.Status != "completed" {
				return nil, "", newRejectedError("the response has the status %q (%s)", event.Response.Status, cmp.Or(details.Error.Code, details.Reason))
			}
			return audio.Bytes(), transcript, nil
		}
	}
	return nil, "", newRejectedError("the result is too large")
}

// inferStatus returns the HTTP status that the service uses for the same error code.
func (e realtimeError) inferStatus() int {
	return cmp.Or(map[string]int{
		"invalid_api_key": http.StatusUnauthorized, "model_not_found": http.StatusNotFound,
		"insufficient_quota": http.StatusPaymentRequired, "rate_limit_exceeded": http.StatusTooManyRequests,
	}[e.Code], http.StatusBadRequest)
}

// matchesText reports whether transcript is a reading of text and not a reply to it: it must contain most of the letter trigrams of
// text, and not be much longer. Digits are ignored, because a transcript may spell them out.
func matchesText(transcript, text string) bool {
	extractLetters := func(text string) string {
		return strings.Join(strings.FieldsFunc(strings.ToLower(text), func(r rune) bool { return !unicode.IsLetter(r) }), "")
	}
	spokenLetters, letters := extractLetters(transcript), []rune(extractLetters(text))
	trigramCount, matchCount := max(len(letters)-2, 0), 0
	for i := range trigramCount {
		if strings.Contains(spokenLetters, string(letters[i:i+3])) {
			matchCount++
		}
	}
	return 2*matchCount >= trigramCount && utf8.RuneCountInString(spokenLetters) <= 2*utf8.RuneCountInString(text)+40
}
