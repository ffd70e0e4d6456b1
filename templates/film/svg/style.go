package svg

import (
	"fmt"
	"image/color"
	"math"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/image/colornames"

	"spiral/events/lazy"
)

// style holds the attributes that an element inherits.
type style struct {
	transform                           Matrix
	fill, stroke                        color.NRGBA
	opacity, fillOpacity, strokeOpacity float64
	strokeWidth, fontSize               float64
	textAnchor, class                   string
	ids                                 []string
}

var defaultStyle = style{transform: Identity, fill: color.NRGBA{A: 255}, opacity: 1, fillOpacity: 1, strokeOpacity: 1, strokeWidth: 1, fontSize: 16}

// ignoredAttributes are accepted, but have no effect: every stroke is solid and round, and all text has one font.
var ignoredAttributes = strings.Fields("stroke-linecap stroke-linejoin stroke-miterlimit stroke-dasharray fill-rule font-family font-weight font-style letter-spacing")

var idPattern = lazy.Regexp(`^[a-z][a-z0-9_-]{0,39}$`)

func newAttributeError(name string) error {
	return fmt.Errorf("the attribute %.40q is not allowed; use only geometry, id, class, transform, fill, stroke, stroke-width and opacity", name)
}

func (s *style) setAttribute(name, value string) (err error) {
	switch name {
	case "id":
		if s.ids = append(slices.Clip(s.ids), strings.ToLower(value)); !idPattern().MatchString(strings.ToLower(value)) {
			return fmt.Errorf("the id %.40q must be at most 40 letters, digits and hyphens", value)
		}
	case "class":
		s.class = value
	case "text-anchor":
		s.textAnchor = value
	case "fill":
		s.fill, err = ParseColour(value)
	case "stroke":
		s.stroke, err = ParseColour(value)
	case "stroke-width":
		s.strokeWidth, err = parseNumber(value)
	case "font-size":
		s.fontSize, err = parseNumber(value)
	case "fill-opacity":
		s.fillOpacity, err = parseNumber(value)
	case "stroke-opacity":
		s.strokeOpacity, err = parseNumber(value)
	case "opacity":
		inheritedOpacity := s.opacity
		s.opacity, err = parseNumber(value)
		s.opacity = min(max(s.opacity, 0), 1) * inheritedOpacity
	case "transform":
		inheritedTransform := s.transform
		s.transform, err = parseTransform(value)
		s.transform = s.transform.Compose(inheritedTransform)
	default:
		if !slices.Contains(ignoredAttributes, name) {
			return newAttributeError(name)
		}
	}
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	return nil
}

// ParseColour parses #rgb, #rrggbb, either with an alpha component, a colour's name, or none.
func ParseColour(text string) (color.NRGBA, error) {
	if text == "none" || text == "transparent" {
		return color.NRGBA{}, nil
	}
	if namedColour, isNamed := colornames.Map[strings.ToLower(text)]; isNamed {
		return color.NRGBA(namedColour), nil
	}
	digits, isHex := strings.CutPrefix(text, "#")
	if len(digits) == 3 || len(digits) == 4 {
		var doubledDigits []byte
		for _, digit := range []byte(digits) {
			doubledDigits = append(doubledDigits, digit, digit)
		}
		digits = string(doubledDigits)
	}
	if len(digits) == 6 {
		digits += "ff"
	}
	value, err := strconv.ParseUint(digits, 16, 32)
	if err != nil || !isHex || len(digits) != 8 {
		return color.NRGBA{}, fmt.Errorf("%.40q is not a flat colour; expected a value such as #c0392b, or none", text)
	}
	return color.NRGBA{uint8(value >> 24), uint8(value >> 16), uint8(value >> 8), uint8(value)}, nil
}

func scaleOpacity(colour color.NRGBA, opacity float64) color.NRGBA {
	colour.A = uint8(float64(colour.A) * min(max(opacity, 0), 1))
	return colour
}

func parseTransform(text string) (Matrix, error) {
	transform := Identity
	for call := range strings.SplitSeq(text, ")") {
		name, argumentText, _ := strings.Cut(strings.Trim(call, ", \t\r\n"), "(")
		if name = strings.TrimSpace(name); name == "" && argumentText == "" {
			continue
		}
		arguments, err := parseNumbers(argumentText)
		if err != nil {
			return Identity, err
		}
		step, isKnown := buildTransform(name, arguments)
		if !isKnown {
			return Identity, fmt.Errorf("%.40q is not translate, scale, rotate or matrix with its numbers", call)
		}
		transform = step.Compose(transform)
	}
	return transform, nil
}

func buildTransform(name string, arguments []float64) (transform Matrix, isKnown bool) {
	var padded Matrix
	switch count := copy(padded[:], arguments); {
	case name == "matrix" && len(arguments) == len(padded):
		return padded, true
	case name == "translate" && (count == 1 || count == 2):
		return Identity.Translate(padded[0], padded[1]), true
	case name == "scale" && (count == 1 || count == 2):
		return Identity.Scale(padded[0], padded[count-1]), true
	case name == "rotate" && (count == 1 || count == 3):
		return Identity.Translate(-padded[1], -padded[2]).Rotate(padded[0]*math.Pi/180).Translate(padded[1], padded[2]), true
	}
	return Identity, false
}
