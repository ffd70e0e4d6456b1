package events

import "strings"

// AssetCheck names a test that code applies to a generated asset.
type AssetCheck string

// The values of AssetCheck.
const (
	BlankCheck  AssetCheck = "blank"
	FrozenCheck AssetCheck = "frozen"
	SilentCheck AssetCheck = "silent"
	SizeCheck   AssetCheck = "size"
	RatioCheck  AssetCheck = "ratio"
	LengthCheck AssetCheck = "length"
)

// ListAssetChecks returns the values of AssetCheck.
func ListAssetChecks() []AssetCheck {
	return []AssetCheck{BlankCheck, FrozenCheck, SilentCheck, SizeCheck, RatioCheck, LengthCheck}
}

// Candidate records a generated asset that awaits a verdict. It becomes the asset of its name only if it is selected.
type Candidate Manifest

func (*Candidate) Type() Type                     { return AssetProposed }
func (p *Candidate) formatHeadline(string) string { return "render a candidate for " + p.Name }
func (*Candidate) FormatDescription() string      { return "" }

// AssetVerdict judges candidates of one order, and selects at most one.
type AssetVerdict struct {
	Name       string             `json:"name"`
	Order      Key                `json:"order"`
	Candidates []CandidateVerdict `json:"candidates"`
	// Selected is the Render of the best accepted candidate, or zero if all are rejected.
	Selected ID `json:"selected,omitzero"`
	// Checks lists the checks that code applied.
	Checks []AssetCheck `json:"checks,omitempty"`
	// Model is the language model that saw the candidates that passed Checks, and Call is the settlement of its call. Both are
	// empty if only code checked the candidates.
	Model string `json:"model,omitempty"`
	Call  ID     `json:"call,omitzero"`
	// Compared lists the other assets that Model saw.
	Compared []Reference `json:"compared,omitempty"`
	// Correction is the instruction that Model gave for the next attempt.
	Correction string `json:"correction,omitempty"`
	// Creator is the original actor if an owner copies the verdict from a fork or a previous log.
	Creator string `json:"maker,omitempty"`
}

// CandidateVerdict is the part of a verdict that concerns one candidate.
type CandidateVerdict struct {
	// Render is the candidate's Call, which identifies it within its order.
	Render     ID     `json:"render"`
	SHA256     Digest `json:"sha256"`
	IsAccepted bool   `json:"accepted"`
	// Reasons lists the defects of a rejected candidate.
	Reasons []string `json:"reasons,omitempty"`
	// Observation is the model's description of the candidate. It is empty if the model did not see the candidate.
	Observation string `json:"observation,omitempty"`
}

func (*AssetVerdict) Type() Type { return AssetReviewed }

func (p *AssetVerdict) formatHeadline(string) string {
	if p.Selected.IsZero() {
		return "fail " + p.Name + " in review"
	}
	return "pass " + p.Name + " in review"
}

// FormatDescription returns the reviewer, and one line for each candidate.
func (p *AssetVerdict) FormatDescription() string {
	lines := []string{"It was " + DescribeReviewer(p.Model) + "."}
	for _, candidate := range p.Candidates {
		outcome := "Rejected: " + strings.Join(candidate.Reasons, " ")
		if candidate.Render == p.Selected {
			outcome = strings.TrimSuffix("Selected: "+candidate.Observation, ": ")
		} else if candidate.IsAccepted {
			outcome = strings.TrimSuffix("Also accepted: "+candidate.Observation, ": ")
		}
		lines = append(lines, outcome)
	}
	return strings.Join(lines, "\n")
}

// MaxModelNameLength limits the name of a model in a phrase, because the name may be a long command line.
const MaxModelNameLength = 48

// DescribeReviewer returns a phrase that states what checked an asset, given the Model of its verdict.
func DescribeReviewer(model string) string {
	if model == "" {
		return "checked by code only"
	}
	return "checked by " + TruncateLine(model, MaxModelNameLength)
}
