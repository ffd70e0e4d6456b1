package routing

import (
	"math"
	"testing"
)

func TestRoutesAtTheirThresholds(t *testing.T) {
	for risk, expected := range map[float64]string{-1: "short", 0: "short", 0.1999: "short", 0.2: "standard", 0.5999: "standard", 0.6: "long", 1: "long", math.NaN(): "long"} {
		if got := DefaultRoutes().SelectByRisk(risk).Name; got != expected {
			t.Errorf("risk %v: got route %s, expected %s", risk, got, expected)
		}
	}
}

func newOneLineChange(path string) Change {
	return Change{Files: []ChangedFile{{Path: path, Before: path, AddedLines: 1, RemovedLines: 1, CommitCount: 9, Patch: &PatchMetrics{CodeLineCount: 1, HunkCount: 1}}}}
}

func TestOneLineIsRoutedByItsPath(t *testing.T) {
	for path, expected := range map[string]string{
		"README.md": "short", "docs/auth.md": "short", "auth/token_test.go": "short", "blog/author.go": "short",
		"auth/token.go": "long", "src/checkPassword.ts": "long", "app/migrations/0002.py": "long", "config/secrets.yml": "long",
	} {
		change := newOneLineChange(path)
		if got := DefaultRoutes().SelectByRisk(DefaultRiskModel().ScoreChange(&change).Score).Name; got != expected {
			t.Errorf("path %s: got route %s, expected %s", path, got, expected)
		}
	}
}

func TestEachFactorRaisesRisk(t *testing.T) {
	model, baseline := DefaultRiskModel(), newOneLineChange("a.go")
	baselineRisk := model.ScoreChange(&baseline)
	for i, c := range []struct {
		factor       string
		increaseRisk func(*Change)
	}{
		{"sensitivity", func(c *Change) { c.Files[0].Path = "schema.go" }},
		{"sensitivity", func(c *Change) { c.Files[0].Before = "auth.go" }},
		{"branches", func(c *Change) { c.Files[0].Patch.BranchLineCount = 1 }},
		{"spread", func(c *Change) { c.Files[0].Patch.HunkCount = 2 }},
		{"history", func(c *Change) { c.Files[0].FixCount = 5 }},
		{"size", func(c *Change) { c.Files[0].Patch.CodeLineCount = 100 }},
		{"size", func(c *Change) { c.Files[0].AddedLines, c.Files[0].Patch = 100, nil }},
		{"provenance", func(c *Change) { c.IsFix = true }},
		{"provenance", func(c *Change) { c.IsModelWritten = true }},
		{"unknown", func(c *Change) { c.Files[0].IsBinary = true }},
		{"unknown", func(c *Change) { c.IsPartial = true }},
		{"unknown", func(c *Change) { c.IsUnreadable = true }},
	} {
		change := newOneLineChange("a.go")
		c.increaseRisk(&change)
		changedRisk := model.ScoreChange(&change)
		if changedRisk.Score <= baselineRisk.Score || changedRisk.Score > 1 || getFactorWeight(changedRisk, c.factor) <= getFactorWeight(baselineRisk, c.factor) {
			t.Errorf("case %d, %s: from %v to %v", i, c.factor, baselineRisk, changedRisk)
		}
	}
}

func TestModelWrittenFixIsRoutedByItsPatch(t *testing.T) {
	for expected, patch := range map[string]PatchMetrics{"short": {2, 0, 1}, "standard": {15, 3, 3}, "long": {150, 25, 12}} {
		change := newOneLineChange("a.go")
		change.Files = append(change.Files, ChangedFile{Path: "a_test.go", AddedLines: 200})
		change.IsFix, change.IsModelWritten, change.Files[0].Patch = true, true, &patch
		if got := new(Policy).RouteChange(&change); got.RouteName != expected {
			t.Errorf("patch %+v: got %+v, expected route %s", patch, got, expected)
		}
	}
}

func TestFormat2MeasureIsScoredFromLineCounts(t *testing.T) {
	measured, stored := newOneLineChange("a.go"), Change{Files: []ChangedFile{{Path: "a.go", AddedLines: 100, CommitCount: 9}}}
	measured.Files[0].Patch = &PatchMetrics{83, 14, 10}
	if got, expected := stored.ComputeSignals(), measured.ComputeSignals(); got != expected {
		t.Errorf("signals = %v, expected %v", got, expected)
	}
}

func getFactorWeight(risk Risk, name string) float64 {
	for _, factor := range risk.Factors {
		if factor.Name == name {
			return factor.Points + factor.Floor
		}
	}
	return 0
}
