package routing

import (
	"fmt"
	"math"
	"slices"
	"strings"
)

// RiskModel computes a Risk as the logistic function of the sum of BasePoints, CautionPoints and each factor's points.
type RiskModel struct {
	// BasePoints and Weights are fitted to commit history, as docs/risk.md describes. The other fields are policy settings.
	BasePoints float64
	Weights    Signals
	// CautionPoints is added to the log-odds of every change, since a missed defect costs more than a needless review.
	CautionPoints float64
	// Unknown is added to the log-odds for each category of data that could not be measured.
	Unknown, ModelWrittenPoints float64
	SensitiveClasses            []SensitiveClass
}

// DefaultRiskModel returns the model that applies without configuration.
func DefaultRiskModel() *RiskModel {
	return &RiskModel{
		BasePoints:    -3.54,
		Weights:       Signals{0.43, 0.34, 0.26, 0.49, 0.35},
		CautionPoints: 0.85, Unknown: 0.5, ModelWrittenPoints: 0.3,
		SensitiveClasses: listDefaultClasses(),
	}
}

// Risk is a score from 0 to 1, with its reasons.
type Risk struct {
	Score   float64  `json:"risk"`
	Factors []Factor `json:"factors"`
}

// Factor is one reason for a score.
type Factor struct {
	Name string `json:"name"`
	// Points add to the log-odds of the score.
	Points float64 `json:"points"`
	// Floor, if set, is the minimum score.
	Floor  float64 `json:"floor,omitempty"`
	Reason string  `json:"why"`
}

// ScoreChange returns the risk of c.
func (m *RiskModel) ScoreChange(c *Change) Risk {
	if c.IsUnreadable {
		return Risk{1, []Factor{{Name: "unknown", Floor: 1, Reason: "this shallow clone lacks the parent, and so the diff; `git fetch --unshallow` gets it"}}}
	}
	t, signals := c.computeTotals(), c.ComputeSignals()
	newSourceFactor := func(name string, signal int, reason string) Factor {
		if t.sourceCount == 0 {
			reason = "no source file changes"
		} else if t.isEstimated && signal != fixRateSignal {
			reason += " (estimated)"
		}
		return Factor{Name: name, Points: m.Weights[signal] * signals[signal], Reason: reason}
	}
	factors := []Factor{
		m.computeSensitivityFactor(c),
		newSourceFactor("size", sizeSignal, fmt.Sprintf("added lines of source code: %d", t.CodeLineCount)),
		newSourceFactor("branches", branchSignal, fmt.Sprintf("added lines with a condition or a loop: %d", t.BranchLineCount)),
		newSourceFactor("spread", spreadSignal, fmt.Sprintf("hunks in source files: %d", t.HunkCount)),
		newSourceFactor("history", fixRateSignal, fmt.Sprintf("fixes among earlier changes to the files that gain code: %d of %d", t.fixCount, t.commitCount)),
		m.computeProvenanceFactor(c, m.Weights[isFixSignal]*signals[isFixSignal]),
		m.computeUnknownFactor(c, t),
	}
	logOdds, floor := m.BasePoints+m.CautionPoints, 0.0
	for i, factor := range factors {
		logOdds, floor = logOdds+factor.Points, max(floor, factor.Floor)
		factors[i].Points = roundScore(factor.Points)
	}
	return Risk{roundScore(floor + (1-floor)/(1+math.Exp(-logOdds))), factors}
}

// roundScore rounds x to four decimals, so that floating-point differences between processors do not affect output or routing.
func roundScore(x float64) float64 { return math.Round(x*1e4) / 1e4 }

func (m *RiskModel) computeSensitivityFactor(c *Change) Factor {
	factor := Factor{Name: "sensitivity", Reason: "no sensitive path"}
	var matchDescriptions []string
	for _, class := range m.SensitiveClasses {
		if path, ok := class.findMatchingPath(c.Files); ok {
			factor.Points, factor.Floor = factor.Points+class.Points, max(factor.Floor, class.Floor)
			matchDescriptions = append(matchDescriptions, fmt.Sprintf("%s: %q", class.Name, path))
		}
	}
	if matchDescriptions != nil {
		factor.Reason = strings.Join(matchDescriptions, "; ")
	}
	return factor
}

func (m *RiskModel) computeProvenanceFactor(c *Change, points float64) Factor {
	reason := "it is not described as a fix"
	if c.IsFix {
		reason = "it is described as a fix"
	}
	if c.IsModelWritten {
		points, reason = points+m.ModelWrittenPoints, reason+"; a model wrote it"
	}
	return Factor{Name: "provenance", Points: points, Reason: reason}
}

func (m *RiskModel) computeUnknownFactor(c *Change, t changeTotals) Factor {
	var unknownReasons []string
	if t.binaryCount > 0 {
		unknownReasons = append(unknownReasons, fmt.Sprintf("binary files or submodules: %d", t.binaryCount))
	}
	if c.IsPartial {
		unknownReasons = append(unknownReasons, "this clone lacks some earlier commits or files")
	}
	if unknownReasons == nil {
		return Factor{Name: "unknown", Reason: "nothing"}
	}
	return Factor{Name: "unknown", Points: m.Unknown * float64(len(unknownReasons)), Reason: strings.Join(unknownReasons, "; ")}
}

// HasPathPrefix reports whether path starts with one of prefixes, ignoring case.
func HasPathPrefix(prefixes []string, path string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(strings.ToLower(path), strings.ToLower(prefix)) })
}

// FormatScore formats score with two decimals. It rounds down, so that it never shows a threshold that score has not reached.
func FormatScore(score float64) string { return fmt.Sprintf("%.2f", math.Floor(score*100+1e-6)/100) }
