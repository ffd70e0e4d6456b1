package events

import "bytes"

// ServiceTier is the service level at which a call is billed. The zero value is the provider's standard tier.
type ServiceTier string

// The discounted tiers.
const (
	// FlexTier is a synchronous call that the provider may queue or refuse for lack of capacity.
	FlexTier ServiceTier = "flex"
	// BatchTier is an entry of a provider's batch, whose result can take a day.
	BatchTier ServiceTier = "batch"
)

// SignedUSD is an amount of money that may be negative.
type SignedUSD USD

// MarshalJSON writes an exact JSON number.
func (s SignedUSD) MarshalJSON() ([]byte, error) { return USD(s).MarshalJSON() }

// UnmarshalJSON parses a JSON number without floating-point rounding.
func (s *SignedUSD) UnmarshalJSON(text []byte) error {
	digits, isNegative := bytes.CutPrefix(text, []byte("-"))
	amount, err := ParseUSD(string(digits))
	if *s = SignedUSD(amount); isNegative {
		*s = -*s
	}
	return err
}

// Savings is the list price of some calls minus their cost. The list price is that of the standard tier without a cache.
type Savings struct {
	// Cache is the discount on cache reads minus the surcharge on cache writes, at the standard tier's rates.
	Cache SignedUSD `json:"cache_usd"`
	// Tier is the further discount of a flex or batch tier.
	Tier USD `json:"tier_usd"`
}

// Add returns the sum of two savings.
func (s Savings) Add(other Savings) Savings {
	return Savings{Cache: s.Cache + other.Cache, Tier: s.Tier + other.Tier}
}

// Sub returns the difference s - other.
func (s Savings) Sub(other Savings) Savings {
	return Savings{Cache: s.Cache - other.Cache, Tier: s.Tier - other.Tier}
}
