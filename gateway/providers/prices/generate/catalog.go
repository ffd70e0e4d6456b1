package main

import (
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strings"

	"spiral/events"
)

// catalog is the part of the v3 data.json that the table needs.
type catalog struct {
	Providers []struct {
		ID     string
		Models []model
	}
}

type model struct {
	ID         string
	Match      matcher
	Window     int64 `json:"context_window"`
	Deprecated bool
	Prices     periods
}

// matcher holds the exact names of a model. Its prefixes and patterns are ignored: they also match models that do not exist yet.
type matcher struct {
	Equals string
	Or     []matcher
}

func (m matcher) listNames() (names []string) {
	// Skip an alias that ends in -latest, because it is later reassigned to models with other prices.
	if m.Equals != "" && !strings.HasSuffix(m.Equals, "-latest") {
		names = append(names, m.Equals)
	}
	for _, alternative := range m.Or {
		names = append(names, alternative.listNames()...)
	}
	return names
}

// period holds the rates in effect from a start date. A model's first period has no constraint.
type period struct {
	Constraint struct {
		StartDate string `json:"start_date"`
		StartTime string `json:"start_time"`
	}
	Prices rates
}

type periods []period

// UnmarshalJSON reads a list of periods, or one set of rates.
func (p *periods) UnmarshalJSON(data []byte) error {
	if data[0] == '[' {
		return json.Unmarshal(data, (*[]period)(p))
	}
	*p = make(periods, 1)
	return json.Unmarshal(data, &(*p)[0].Prices)
}

// rates are in dollars for a million tokens. A rate that the catalog leaves out is nil.
type rates struct {
	Input      *rate `json:"input_mtok"`
	CacheRead  *rate `json:"cache_read_mtok"`
	CacheWrite *rate `json:"cache_write_mtok"`
	Output     *rate `json:"output_mtok"`
	Reasoning  *rate `json:"output_reasoning_mtok"`
	// If any of the remaining rates is set, the model's cost does not depend on text tokens alone.
	Requests    *rate `json:"requests_kcount"`
	OutputImage *rate `json:"output_image_mtok"`
	OutputAudio *rate `json:"output_audio_mtok"`
	OutputVideo *rate `json:"output_video_mtok"`
}

func (r *rates) isTextOnlyPricing() bool {
	return r.Input != nil && r.Output != nil && r.Requests == nil && r.OutputImage == nil && r.OutputAudio == nil && r.OutputVideo == nil
}

// listThresholds lists zero and each input size above which a rate changes, in ascending order.
func (r *rates) listThresholds() []int64 {
	thresholds := []int64{0}
	for _, rate := range []*rate{r.Input, r.CacheRead, r.CacheWrite, r.Output, r.Reasoning} {
		if rate != nil {
			for _, tier := range rate.Tiers {
				thresholds = append(thresholds, tier.Start)
			}
		}
	}
	slices.Sort(thresholds)
	return slices.Compact(thresholds)
}

type rate struct {
	Base  float64
	Tiers []struct {
		Start int64
		Price float64
	}
}

// UnmarshalJSON reads a number, or a base with tiers.
func (r *rate) UnmarshalJSON(data []byte) error {
	if data[0] != '{' {
		return json.Unmarshal(data, &r.Base)
	}
	type fields rate
	return json.Unmarshal(data, (*fields)(r))
}

// getRateAbove returns the rate of a call whose input just exceeds threshold tokens.
func (r *rate) getRateAbove(threshold int64) (events.USD, error) {
	price, tierStart := r.Base, int64(-1)
	for _, tier := range r.Tiers {
		if tier.Start <= threshold && tier.Start > tierStart {
			price, tierStart = tier.Price, tier.Start
		}
	}
	if price < 0 || price > 1e6 {
		return 0, fmt.Errorf("the rate %v is out of range", price)
	}
	return events.USD(math.Round(price * float64(events.Dollar))), nil
}
