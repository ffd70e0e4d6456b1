package mediagen

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"spiral/events"
	"spiral/events/lazy"
	"spiral/gateway/calls"
)

// A placeholder is {{NAME}} or {{NAME:NUMBER}} in a string of a user's JSON input.
var placeholderPattern = lazy.Regexp(`\{\{([a-z_]+)(?::([0-9]{1,2}))?\}\}`)

// The names of the placeholders. The number of referencePlaceholder is its position from 1, and that of framesPlaceholder is a
// frame rate.
const (
	promptPlaceholder, seedPlaceholder          = "prompt", "seed"
	widthPlaceholder, heightPlaceholder         = "width", "height"
	secondsPlaceholder, framesPlaceholder       = "seconds", "frames"
	firstFramePlaceholder, lastFramePlaceholder = "first_frame", "last_frame"
	referencePlaceholder                        = "reference"
	voicePlaceholder, stylePlaceholder          = "voice", "style"
	languagePlaceholder                         = "language"
)

var (
	imagePlaceholders = []string{referencePlaceholder, firstFramePlaceholder, lastFramePlaceholder}
	allPlaceholders   = append([]string{
		promptPlaceholder, seedPlaceholder, widthPlaceholder, heightPlaceholder, secondsPlaceholder, framesPlaceholder, voicePlaceholder, stylePlaceholder, languagePlaceholder,
	}, imagePlaceholders...)
)

type placeholder struct {
	name   string
	number int
}

func parsePlaceholder(text string) placeholder {
	match := placeholderPattern().FindStringSubmatch(text)
	number, _ := strconv.Atoi(match[2]) // zero if the placeholder has no number
	return placeholder{match[1], number}
}

// placeholderSet is the placeholders of one input.
type placeholderSet []placeholder

// listPlaceholders returns the placeholders of input, or an error if one is not among allowedNames or a reference is skipped.
func listPlaceholders(input string, allowedNames []string) (placeholders placeholderSet, _ error) {
	for _, text := range placeholderPattern().FindAllString(input, -1) {
		parsed := parsePlaceholder(text)
		if needsNumber := parsed.name == referencePlaceholder || parsed.name == framesPlaceholder; !slices.Contains(allowedNames, parsed.name) || needsNumber != (parsed.number > 0) {
			return nil, fmt.Errorf("invalid placeholder %s", text)
		}
		placeholders = append(placeholders, parsed)
	}
	for _, current := range placeholders {
		if current.name == referencePlaceholder && current.number > 1 && !slices.Contains(placeholders, placeholder{current.name, current.number - 1}) {
			return nil, fmt.Errorf("{{reference:%d}} requires {{reference:%d}}", current.number, current.number-1)
		}
	}
	return placeholders, nil
}

func (s placeholderSet) containsAny(names ...string) bool {
	return slices.ContainsFunc(s, func(p placeholder) bool { return slices.Contains(names, p.name) })
}

// deriveCapabilities returns the capabilities of a model that accepts exactly the inputs that s names.
func (s placeholderSet) deriveCapabilities() calls.Capabilities {
	capabilities := calls.Capabilities{
		HasFirstFrame: s.containsAny(firstFramePlaceholder), HasLastFrame: s.containsAny(lastFramePlaceholder), HasSeed: s.containsAny(seedPlaceholder),
		HasReferencesWithFrames: s.containsAny(referencePlaceholder),
	}
	for _, p := range s {
		if p.name == referencePlaceholder {
			capabilities.MaxReferences = max(capabilities.MaxReferences, p.number)
		}
	}
	return capabilities
}

// placeholderExpander replaces placeholders with the values of a recipe.
type placeholderExpander struct {
	recipe *events.Recipe
	// locationByDigest has the URL or file name by which the service finds each input image.
	locationByDigest map[events.Digest]string
}

// expandValue expands a JSON string, or each string of a JSON array. It returns nil for a string that names an image that the
// recipe lacks, and for an array of only such strings.
func (e placeholderExpander) expandValue(value json.RawMessage) json.RawMessage {
	if !placeholderPattern().Match(value) {
		return value
	}
	var elements []json.RawMessage
	if json.Unmarshal(value, &elements) == nil {
		for i := range elements {
			elements[i] = e.expandValue(elements[i])
		}
		if elements = slices.DeleteFunc(elements, func(element json.RawMessage) bool { return element == nil }); len(elements) == 0 {
			return nil
		}
		return encodeValue(elements)
	}
	var text string
	if json.Unmarshal(value, &text) != nil {
		return value
	}
	if placeholderPattern().FindString(text) == text {
		parsed := parsePlaceholder(text)
		if number, isNumber := e.resolveNumber(parsed); isNumber {
			return encodeValue(number)
		}
		if slices.Contains(imagePlaceholders, parsed.name) && e.resolveText(parsed) == "" {
			return nil
		}
	}
	// Replace in one pass, so that a placeholder in the prompt stays text.
	return encodeValue(placeholderPattern().ReplaceAllStringFunc(text, func(match string) string { return e.resolveText(parsePlaceholder(match)) }))
}

func (e placeholderExpander) resolveNumber(p placeholder) (number int64, isNumber bool) {
	parameters := &e.recipe.Parameters
	number, isNumber = map[string]int64{
		seedPlaceholder: e.recipe.Seed, widthPlaceholder: int64(parameters.Width), heightPlaceholder: int64(parameters.Height), secondsPlaceholder: int64(parameters.Seconds),
		// Video models count the first frame in addition, so that 5 seconds at 16 frames per second are 81 frames.
		framesPlaceholder: int64(parameters.Seconds*p.number + 1),
	}[p.name]
	return number, isNumber
}

func (e placeholderExpander) resolveText(p placeholder) string {
	if number, isNumber := e.resolveNumber(p); isNumber {
		return strconv.FormatInt(number, 10)
	}
	switch recipe := e.recipe; {
	case p.name == promptPlaceholder:
		return formatLabelledPrompt(recipe, plainImageName)
	case p.name == voicePlaceholder:
		return recipe.Parameters.Voice
	case p.name == stylePlaceholder:
		return strings.ReplaceAll(formatStyle(&recipe.Parameters), "\n", ". ")
	case p.name == languagePlaceholder:
		return recipe.Parameters.Language
	case p.name == firstFramePlaceholder:
		return e.locationByDigest[recipe.Source.SHA256]
	case p.name == lastFramePlaceholder:
		return e.locationByDigest[recipe.EndFrame.SHA256]
	case p.name == referencePlaceholder && p.number > 0 && p.number <= len(recipe.References):
		return e.locationByDigest[recipe.References[p.number-1].SHA256]
	}
	return ""
}

func encodeValue[Value string | int64 | []json.RawMessage](value Value) json.RawMessage {
	encoded, _ := json.Marshal(value) // cannot fail: the elements of an array were decoded or encoded before
	return encoded
}
