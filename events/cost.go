package events

import (
	"fmt"
	"strconv"
	"strings"
)

// USD is an exact amount of money, in billionths of a dollar.
type USD int64

// Dollar is one US dollar.
const Dollar USD = 1e9

const (
	usdDecimals = 9
	// Upper bounds on one amount in dollars and on one token count. They keep the sum of a timeline's costs from overflowing
	// int64.
	maxDollars = 1_000_000
	maxTokens  = 1 << 32
)

// ParseUSD reads a decimal such as "0.09".
func ParseUSD(text string) (USD, error) {
	integerPart, fraction, _ := strings.Cut(text, ".")
	if integerPart != "" && len(fraction) <= usdDecimals {
		amount, err := strconv.ParseUint(integerPart+fraction+strings.Repeat("0", usdDecimals-len(fraction)), 10, 63)
		if err == nil && USD(amount) <= maxDollars*Dollar {
			return USD(amount), nil
		}
	}
	return 0, fmt.Errorf("invalid dollar amount %q: expected a number from 0 to %d, such as 0.09", text, maxDollars)
}

// String returns the shortest exact decimal representation of u.
func (u USD) String() string {
	if u < 0 {
		return "-" + (-u).String()
	}
	text := strconv.FormatInt(int64(u/Dollar), 10)
	if u%Dollar == 0 {
		return text
	}
	return text + "." + strings.TrimRight(fmt.Sprintf("%09d", int64(u%Dollar)), "0")
}

// MarshalJSON writes an exact JSON number.
func (u USD) MarshalJSON() ([]byte, error) { return []byte(u.String()), nil }

// UnmarshalText reads an amount in spiral.toml.
func (u *USD) UnmarshalText(text []byte) error { return u.UnmarshalJSON(text) }

// UnmarshalJSON parses a JSON number without floating-point rounding.
func (u *USD) UnmarshalJSON(text []byte) (err error) {
	*u, err = ParseUSD(string(text))
	return err
}

// Cost is the actual or maximum token usage and price of a call.
type Cost struct {
	In  int64 `json:"input_tokens"`
	Out int64 `json:"output_tokens"`
	// Cached is the part of In that the provider read from its cache.
	Cached int64 `json:"cached_tokens,omitempty"`
	USD    USD   `json:"usd"`
}

// Add returns the sum of two costs.
func (c Cost) Add(other Cost) Cost {
	return Cost{In: c.In + other.In, Out: c.Out + other.Out, Cached: c.Cached + other.Cached, USD: c.USD + other.USD}
}

// Sub returns the difference c - other.
func (c Cost) Sub(other Cost) Cost {
	return Cost{In: c.In - other.In, Out: c.Out - other.Out, Cached: c.Cached - other.Cached, USD: c.USD - other.USD}
}

// Clamp limits each field of c to the range that a cost trailer can encode.
func (c Cost) Clamp() Cost {
	clampTokens := func(count int64) int64 { return min(max(count, 0), maxTokens) }
	return Cost{In: clampTokens(c.In), Out: clampTokens(c.Out), Cached: clampTokens(c.Cached), USD: min(max(c.USD, 0), maxDollars*Dollar)}
}

func (c Cost) String() string {
	text := "in=" + strconv.FormatInt(c.In, 10) + " out=" + strconv.FormatInt(c.Out, 10)
	if c.Cached > 0 {
		text += " cached=" + strconv.FormatInt(c.Cached, 10)
	}
	return text + " usd=" + c.USD.String()
}

func parseCost(text string) (*Cost, error) {
	var cost Cost
	for field := range strings.FieldsSeq(text) {
		var err error
		switch name, value, _ := strings.Cut(field, "="); name {
		case "in":
			cost.In, err = parseTokens(value)
		case "out":
			cost.Out, err = parseTokens(value)
		case "cached":
			cost.Cached, err = parseTokens(value)
		case "usd":
			cost.USD, err = ParseUSD(value)
		default:
			err = fmt.Errorf("unknown field %q", name)
		}
		if err != nil {
			return nil, err
		}
	}
	return &cost, nil
}

func parseTokens(text string) (int64, error) {
	count, err := strconv.ParseInt(text, 10, 64)
	if err != nil || count < 0 || count > maxTokens {
		return 0, fmt.Errorf("invalid token count %q", text)
	}
	return count, nil
}
