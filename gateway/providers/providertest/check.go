package providertest

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"regexp"
	"slices"
	"strings"
)

// decodeStrictly rejects unknown fields.
func decodeStrictly[T any](source io.Reader, target *T) error {
	decoder := json.NewDecoder(source)
	decoder.DisallowUnknownFields()
	return decoder.Decode(target)
}

// checkCondition returns an error with the message rule unless isSatisfied is true.
func checkCondition(isSatisfied bool, rule string) error {
	if isSatisfied {
		return nil
	}
	return errors.New(rule)
}

func (s *Request) validateRequest() error {
	err := errors.Join(
		checkCondition(s.Model != "", "a model is required"),
		checkCondition(s.MaxOutput > 0, "a limit on output is required"),
		checkCondition(strings.TrimSpace(s.User) != "", "a user's message is required"),
		checkCondition(slices.Contains([]string{"", "low", "medium", "high"}, s.Effort), "the effort is invalid"),
		checkCondition(len(s.Cached) <= 4, "at most 4 blocks may be cached"),
	)
	if s.Schema != nil {
		err = errors.Join(err, checkSchema(s.Schema))
	}
	return err
}

var toolName = regexp.MustCompile(`^[a-zA-Z0-9_-]{1,64}$`)

func (s *Request) addTool(name string, schema json.RawMessage) error {
	err := checkCondition(toolName.MatchString(name) && !slices.Contains(s.Tools, name), "tool names must be unique words")
	s.Tools, s.details.toolText = append(s.Tools, name), s.details.toolText+name+string(schema)
	return errors.Join(err, checkSchema(schema))
}

// block is a piece of text or an image in Anthropic's and OpenAI's messages.
type block struct {
	Type, Text   string
	CacheControl *struct{ Type string } `json:"cache_control"`
	Breakpoint   *struct{ Mode string } `json:"prompt_cache_breakpoint"`
	// Source is Anthropic's image, and ImageURL is OpenAI's.
	Source *struct {
		Type, Data string
		MediaType  string `json:"media_type"`
	}
	ImageURL *struct{ URL string } `json:"image_url"`
}

// formatImageURL returns the block's image as a data URL, or "" if the block is not an image.
func (b block) formatImageURL() string {
	switch {
	case b.Type == "image" && b.Source != nil:
		return "data:" + b.Source.MediaType + ";" + b.Source.Type + "," + b.Source.Data
	case b.Type == "image_url" && b.ImageURL != nil:
		return b.ImageURL.URL
	}
	return ""
}

func (s *Request) addImageURL(url string) error {
	encodedImage, isJPEG := strings.CutPrefix(url, "data:image/jpeg;base64,")
	image, err := base64.StdEncoding.DecodeString(encodedImage)
	s.Images = append(s.Images, image)
	return errors.Join(err, checkCondition(isJPEG, "an image must be a JPEG file in base64"))
}

func (b block) isBreakpoint() bool { return b.CacheControl != nil || b.Breakpoint != nil }

// content is a list of blocks, or a string as shorthand for one block.
type content []block

func (c *content) UnmarshalJSON(data []byte) error {
	if data[0] == '"' {
		*c = content{{Type: "text"}}
		return json.Unmarshal(data, &(*c)[0].Text)
	}
	return decodeStrictly(bytes.NewReader(data), (*[]block)(c))
}

type message struct {
	Role    string
	Content content
}

func (s *Request) addMessages(messages ...message) (err error) {
	for _, message := range messages {
		text, isKnownRole := map[string]*string{"system": &s.System, "user": &s.User}[message.Role]
		if !isKnownRole {
			return fmt.Errorf("unexpected role %q", message.Role)
		}
		for _, block := range message.Content {
			if url := block.formatImageURL(); url != "" {
				err = errors.Join(err, s.addImageURL(url), checkCondition(message.Role == "user", "only a user's message may contain an image"))
				continue
			}
			*text += block.Text
			if s.details.blocks = append(s.details.blocks, block); block.isBreakpoint() {
				s.Cached = append(s.Cached, block.Text)
			}
			err = errors.Join(err,
				checkCondition(block.Type == "text" && strings.TrimSpace(block.Text) != "", "text content blocks must be non-empty"),
				checkCondition(block.CacheControl == nil || block.CacheControl.Type == "ephemeral", "cache_control.type must be ephemeral"),
				checkCondition(block.Breakpoint == nil || block.Breakpoint.Mode == "explicit", "a breakpoint's mode must be explicit"))
		}
	}
	return err
}

// schema is the subset of JSON Schema that every provider's strict mode accepts.
type schema struct {
	Type, Description    string
	Properties           map[string]schema
	Required             []string
	AdditionalProperties *bool
	Items                *schema
	Enum                 []json.RawMessage
}

func checkSchema(text json.RawMessage) error {
	var root schema
	if err := decodeStrictly(bytes.NewReader(text), &root); err != nil {
		return fmt.Errorf("invalid schema: %w", err)
	}
	return errors.Join(checkCondition(root.Type == "object", "a schema must be of an object"), root.validateSubset(1))
}

func (s schema) validateSubset(depth int) error {
	err := errors.Join(checkCondition(s.Enum == nil || len(s.Enum) > 0, "an enum must not be empty"), checkCondition(depth <= 10, "a schema is too deep"))
	switch s.Type {
	case "string", "integer", "number", "boolean":
		return err
	case "array":
		if s.Items == nil {
			return errors.New("an array's schema needs items")
		}
		return errors.Join(err, s.Items.validateSubset(depth))
	case "object":
		for _, property := range s.Properties {
			err = errors.Join(err, property.validateSubset(depth+1))
		}
		areAllRequired := slices.Equal(slices.Sorted(maps.Keys(s.Properties)), slices.Sorted(slices.Values(s.Required)))
		return errors.Join(err,
			checkCondition(s.Properties != nil && areAllRequired, "an object must list its properties and require them all"),
			checkCondition(s.AdditionalProperties != nil && !*s.AdditionalProperties, "additionalProperties must be false"))
	}
	return fmt.Errorf("invalid schema type %q", s.Type)
}
