package config

import (
	"maps"
	"net/url"
	"slices"

	"spiral/events"
)

// Budget holds the spending caps. A gate or department without an explicit cap gets a share of the project cap.
type Budget struct {
	USD            events.USD            `toml:"usd"`
	UnpricedTokens int64                 `toml:"unpriced_tokens"`
	Gates          map[string]events.USD `toml:"gates"`
	Departments    map[string]events.USD `toml:"departments"`
	// Offers is the maximum number of OFFERs per department and gate.
	Offers int `toml:"offers"`
}

// Equal reports whether two budgets have the same caps.
func (b *Budget) Equal(other *Budget) bool {
	return b.USD == other.USD && b.UnpricedTokens == other.UnpricedTokens &&
		maps.Equal(b.Gates, other.Gates) && maps.Equal(b.Departments, other.Departments)
}

// ModelOverride overrides the built-in prices and limits of a model. Prices are per million tokens.
type ModelOverride struct {
	Model      string      `toml:"model"`
	Input      *events.USD `toml:"input"`
	Output     *events.USD `toml:"output"`
	CacheRead  *events.USD `toml:"cache_read"`
	CacheWrite *events.USD `toml:"cache_write"`
	Window     int64       `toml:"window"`
	MaxOutput  int64       `toml:"max_output"`
}

// Provider overrides the base URL of a built-in provider, or adds an OpenAI-compatible provider.
type Provider struct {
	Name    string `toml:"name"`
	BaseURL string `toml:"base_url"`
	// KeyEnv is the name of the environment variable that contains the API key.
	KeyEnv string `toml:"key_env"`
}

const (
	maxOfferCount   = 20
	minWindowTokens = 2048
	maxWindowTokens = 100_000_000
)

func (r *Report) checkSpending(s *Settings) {
	const file = events.SettingsFile
	if s.Budget.UnpricedTokens < 0 {
		r.Add(Location{File: file, Table: "budget", Key: "unpriced_tokens"}, newFileError(file, "unpriced_tokens must not be negative"))
	}
	if s.Budget.Offers < 0 || s.Budget.Offers > maxOfferCount {
		r.Add(Location{File: file, Table: "budget", Key: "offers"}, newFileError(file, "[budget] offers must be from 0 to %d", maxOfferCount))
	}
	for _, name := range slices.Sorted(maps.Keys(s.Budget.Gates)) {
		if s.GateIndex(name) < 0 {
			r.Add(Location{File: file, Table: "budget.gates", Key: name}, newFileError(file, "[budget.gates] names %q, which is not a gate", name))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(s.Budget.Departments)) {
		if !slices.Contains(s.Order, name) {
			r.Add(Location{File: file, Table: "budget.departments", Key: name}, newFileError(file, "[budget.departments] names %q, which is not in `departments`", name))
		}
	}
	for i, override := range s.Prices {
		if override.Model == "" || (override.Input == nil) != (override.Output == nil) {
			r.Add(Location{File: file, Table: "price", Index: i}, newFileError(file, "each [[price]] needs a model, and either both `input` and `output` or neither"))
		}
		if override.Window != 0 && (override.Window < minWindowTokens || override.Window > maxWindowTokens) || override.MaxOutput < 0 || override.MaxOutput > maxWindowTokens {
			r.Add(Location{File: file, Table: "price", Index: i}, newFileError(file, "the window of %s must be from %d to %d tokens, and its max_output within that", override.Model, minWindowTokens, maxWindowTokens))
		}
	}
	for i, provider := range s.Providers {
		address, err := url.Parse(provider.BaseURL)
		if !namePattern().MatchString(provider.Name) || err != nil || address.Host == "" || address.Scheme != "http" && address.Scheme != "https" {
			r.Add(Location{File: file, Table: "provider", Index: i}, newFileError(file, "each [[provider]] needs a plain name, and a base_url that starts with http:// or https://"))
		}
		if err == nil && (address.User != nil || address.RawQuery != "") {
			r.Add(Location{File: file, Table: "provider", Index: i}, newFileError(file, "the base_url of %s must not contain a password or a query, because the log is permanent; use key_env", provider.Name))
		}
	}
}
