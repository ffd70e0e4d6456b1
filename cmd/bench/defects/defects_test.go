package defects

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"spiral/events/routing"
	"spiral/store/git"
)

func TestLabelsFollowLinesThroughShiftsAndRenames(t *testing.T) {
	t.Setenv("GIT_CONFIG_GLOBAL", os.DevNull)
	g := git.Git{Dir: t.TempDir()}
	runGit := func(args ...string) {
		if _, err := g.Run(t.Context(), append([]string{"-c", "user.name=A", "-c", "user.email=a@example.com"}, args...)...); err != nil {
			t.Fatal(err)
		}
	}
	runGit("init")
	for _, commit := range []struct {
		year                 int
		subject, file, lines string
	}{
		{2020, "Start", "a.py", "a b c d e f g h"},
		{2020, "Add the defect", "a.py", "a b c bad d e f g h"},
		{2020, "Shift it", "a.py", "x y a c bad d e f g h z"},
		{2020, "Add a comment", "a.py", "x y a c #note bad d e f g h z"},
		{2020, "Move it", "b c.py", "x y a c #note bad d e f g h z"},
		{2022, "Drop a line", "b c.py", "y a c #note bad d e f g h z"},
		{2022, "Fix the defect", "b c.py", "w y a c good d e f g h z"},
	} {
		runGit("rm", "-q", "--ignore-unmatch", "a.py")
		if err := os.WriteFile(filepath.Join(g.Dir, commit.file), []byte(strings.ReplaceAll(commit.lines+" ", " ", "\n")), 0o644); err != nil {
			t.Fatal(err)
		}
		g.Env = []string{fmt.Sprintf("GIT_COMMITTER_DATE=%d-01-01T00:00:00Z", commit.year)}
		runGit("add", ".")
		runGit("commit", "-m", commit.subject)
	}
	h, err := labelCommits(t.Context(), g.Dir)
	var got []bool
	for _, s := range h.samples {
		got = append(got, s.hasSourceDefect)
	}
	if expected := []bool{true, false, false, false}; err != nil || !slices.Equal(got, expected) {
		t.Errorf("labels = %v, expected %v (error: %v)", got, expected, err)
	}
}

func TestStatisticsShareTies(t *testing.T) {
	observations := []observation{{risk: 1}, {risk: 2}, {risk: 2, isDefective: true}, {risk: 3, isDefective: true}}
	if got := computeAUC(observations, getRisk); got != 3.5/4 {
		t.Errorf("AUC = %v, expected 0.875", got)
	}
	for limit, expected := range []float64{0, 0, 0.5, 1, 2} {
		if got := countDefectsInLowest(observations, getRisk, limit); got != expected {
			t.Errorf("defects in the lowest %d = %v, expected %v", limit, got, expected)
		}
	}
}

func TestBootstrapMatchesBinomialInterval(t *testing.T) {
	observations := slices.Repeat([]observation{{}, {isDefective: true}}, 50)
	countDefects := statistic(func(o []observation) float64 { return countDefectsInLowest(o, getRisk, len(o)) })
	if low, high := countDefects.bootstrapSum([][]observation{observations}); math.Abs(low-40) > 1 || math.Abs(high-60) > 1 {
		t.Errorf("interval = %v to %v, expected 40 to 60", low, high)
	}
}

func TestFitRecoversOddsRatioAcrossBaseRates(t *testing.T) {
	newSamples := func(isFix bool, defectiveCount, cleanCount int) []sample {
		change := routing.Change{IsFix: isFix, Files: []routing.ChangedFile{{Path: "a.go", AddedLines: 1, Patch: &routing.PatchMetrics{}}}}
		return append(slices.Repeat([]sample{{change: change, hasSourceDefect: true}}, defectiveCount), slices.Repeat([]sample{{change: change}}, cleanCount)...)
	}
	// In both repositories a fix doubles the odds of a defect, but the pooled odds ratio is higher.
	_, weights := fitWeights([]history{
		{samples: append(newSamples(false, 100, 800), newSamples(true, 20, 80)...)},
		{samples: append(newSamples(false, 50, 50), newSamples(true, 600, 300)...)},
	})
	if got := weights[len(weights)-1]; math.Abs(got-math.Ln2) > 0.05 {
		t.Errorf("weight = %v, expected ln 2", got)
	}
}
