package defects

import (
	"context"
	"fmt"
	"io"
	"slices"

	"spiral/events/routing"
)

// WriteReport writes to out how well the default risk model ranks the commits of each repository in dirs. If
// includeFittedWeights is set, it also writes the fitted weights.
func WriteReport(ctx context.Context, out io.Writer, dirs []string, includeFittedWeights bool) error {
	var histories []history
	for _, dir := range dirs {
		h, err := labelCommits(ctx, dir)
		if err != nil {
			return fmt.Errorf("%s: %w", dir, err)
		}
		h.name = dir
		histories = append(histories, h)
	}
	model := routing.DefaultRiskModel()
	fittedModel := &routing.RiskModel{BasePoints: model.BasePoints, Weights: model.Weights, CautionPoints: model.CautionPoints}
	text := "The default policy\n\n" + formatComparisonTable(histories, model, hasSourceDefect) +
		"\nThe default policy, on the commits that have no floor\n\n" + formatComparisonTable(removeFlooredSamples(histories, model), model, hasSourceDefect) +
		"\nThe fitted factors alone\n\n" + formatComparisonTable(histories, fittedModel, hasSourceDefect) +
		"\nThe fitted factors alone, if a fix to any kind of file marks a defect\n\n" + formatComparisonTable(histories, fittedModel, hasAnyDefect) +
		"\n" + formatRouteTable(histories)
	if includeFittedWeights {
		base, weights := fitWeights(histories)
		text += fmt.Sprintf("\nFitted to these repositories: base %.2f, weights %.2f\n", base, weights)
	}
	_, err := io.WriteString(out, text)
	return err
}

func hasSourceDefect(s sample) bool { return s.hasSourceDefect }
func hasAnyDefect(s sample) bool    { return s.hasAnyDefect }

// countSourceLines returns the number of lines that c adds to source files, which is the baseline score.
func countSourceLines(c *routing.Change) (lineCount int) {
	for _, file := range c.Files {
		if file.ClassifyKind() == routing.SourceFile {
			lineCount += file.AddedLines
		}
	}
	return lineCount
}

// removeFlooredSamples returns a copy of histories without the samples for which model sets a minimum risk.
func removeFlooredSamples(histories []history, model *routing.RiskModel) []history {
	histories = slices.Clone(histories)
	for i, h := range histories {
		histories[i].samples = slices.DeleteFunc(slices.Clone(h.samples), func(s sample) bool {
			return slices.ContainsFunc(model.ScoreChange(&s.change).Factors, func(factor routing.Factor) bool { return factor.Floor > 0 })
		})
	}
	return histories
}

func countShortRoutes(observations []observation) (count int) {
	standardThreshold := routing.DefaultRoutes()[1].From
	for _, o := range observations {
		if o.risk < standardThreshold {
			count++
		}
	}
	return count
}

// formatComparisonTable compares model with the baseline, for each repository and for all of them.
func formatComparisonTable(histories []history, model *routing.RiskModel, isDefective func(sample) bool) string {
	table := "| Repository | HEAD | Commits | Defective | Short route | AUC: risk | AUC: baseline | Difference | Defective on short: risk | Defective on short: baseline | Difference |\n" +
		"|---|---|--:|--:|--:|--:|--:|--:|--:|--:|--:|\n"
	repositories := make([][]observation, len(histories))
	for i, h := range histories {
		for _, s := range h.samples {
			repositories[i] = append(repositories[i], observation{isDefective(s), model.ScoreChange(&s.change).Score, float64(countSourceLines(&s.change))})
		}
		table += fmt.Sprintf("| %s | %s %s", h.name, h.head, formatComparisonCells(repositories[i:i+1]))
	}
	return table + "| all | " + formatComparisonCells(repositories)
}

// formatComparisonCells formats the mean AUC and the total counts of repositories. In each repository, the baseline sends as many
// commits down the short route as the risk score does.
func formatComparisonCells(repositories [][]observation) string {
	allObservations := slices.Concat(repositories...)
	defectiveScores, _ := listSortedScores(allObservations, getRisk)
	compareScores := func(format string, compute func([]observation, func(observation) float64) float64) string {
		computeRisk := statistic(func(o []observation) float64 { return compute(o, getRisk) })
		computeBaseline := statistic(func(o []observation) float64 { return compute(o, getBaseline) })
		computeDifference := statistic(func(o []observation) float64 { return computeRisk(o) - computeBaseline(o) })
		low, high := computeDifference.bootstrapSum(repositories)
		return fmt.Sprintf(format, computeRisk.sumOver(repositories), computeBaseline.sumOver(repositories), computeDifference.sumOver(repositories), low, high)
	}
	return fmt.Sprintf("| %d | %d | %d |", len(allObservations), len(defectiveScores), countShortRoutes(allObservations)) +
		compareScores(" %.3f | %.3f | %+.3f (%+.3f to %+.3f) |", func(o []observation, getScore func(observation) float64) float64 {
			return computeAUC(o, getScore) / float64(len(repositories))
		}) +
		compareScores(" %.0f | %.1f | %+.1f (%+.1f to %+.1f) |\n", func(o []observation, getScore func(observation) float64) float64 {
			return countDefectsInLowest(o, getScore, countShortRoutes(o))
		})
}

func formatRouteTable(histories []history) string {
	model, routes := routing.DefaultRiskModel(), routing.DefaultRoutes()
	commitCountByRoute, defectiveCountByRoute := map[string]int{}, map[string]int{}
	for _, h := range histories {
		for _, s := range h.samples {
			name := routes.SelectByRisk(model.ScoreChange(&s.change).Score).Name
			if commitCountByRoute[name]++; s.hasSourceDefect {
				defectiveCountByRoute[name]++
			}
		}
	}
	table := "| Route | Commits | Defective |\n|---|--:|--:|\n"
	for _, route := range routes {
		table += fmt.Sprintf("| %s | %d | %d |\n", route.Name, commitCountByRoute[route.Name], defectiveCountByRoute[route.Name])
	}
	return table
}
