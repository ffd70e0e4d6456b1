package svg

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"spiral/events/lazy"
)

var numberPattern = lazy.Regexp(`^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?`)

// scanner reads the numbers of an attribute. Its field is the unread text.
type scanner struct{ text string }

// hasMore skips separators, and reports whether any text remains.
func (s *scanner) hasMore() bool {
	s.text = strings.TrimLeft(s.text, ", \t\r\n")
	return s.text != ""
}

func (s *scanner) readNumber() (float64, error) {
	s.hasMore()
	// Bound the text that the pattern sees, so that a list takes linear time.
	const maxNumberLength = 32
	literal := numberPattern().FindString(s.text[:min(len(s.text), maxNumberLength)])
	value, err := strconv.ParseFloat(literal, 64)
	if err != nil || math.Abs(value) > maxCoordinate {
		return 0, fmt.Errorf("expected a number within ±%d at %.20q", maxCoordinate, s.text)
	}
	s.text = s.text[len(literal):]
	return value, nil
}

// readFlag reads an arc's flag, which needs no separator after it.
func (s *scanner) readFlag() (float64, error) {
	if !s.hasMore() || s.text[0] != '0' && s.text[0] != '1' {
		return 0, fmt.Errorf("expected an arc flag, 0 or 1, at %.20q", s.text)
	}
	flag := s.text[0] - '0'
	s.text = s.text[1:]
	return float64(flag), nil
}

func parseNumbers(text string) (values []float64, err error) {
	for s := (scanner{text}); s.hasMore(); {
		value, err := s.readNumber()
		if err != nil {
			return nil, err
		}
		values = append(values, value)
	}
	return values, nil
}

func parseNumber(text string) (float64, error) {
	s := scanner{strings.TrimSuffix(text, "px")}
	value, err := s.readNumber()
	if err == nil && s.hasMore() {
		return 0, fmt.Errorf("expected one number without a unit, not %.20q", text)
	}
	return value, err
}
