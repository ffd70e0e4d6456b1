package defects

import (
	"math"

	"spiral/events/routing"
)

// regressionRow is one sample of a logistic regression, with its log-odds under the current coefficients.
type regressionRow struct {
	signals        routing.Signals
	label, logOdds float64
}

// fitWeights fits a logistic regression to the samples that add source lines, since no other can be labelled defective. Each
// repository has its own intercept, because the share of commits that are described as fixes depends on its conventions. base is
// then fitted to all repositories, with the weights fixed.
func fitWeights(histories []history) (base float64, weights routing.Signals) {
	var rows []regressionRow
	rowOffsets := []int{0}
	for _, h := range histories {
		for _, s := range h.samples {
			if countSourceLines(&s.change) == 0 {
				continue
			}
			row := regressionRow{signals: s.change.ComputeSignals()}
			if s.hasSourceDefect {
				row.label = 1
			}
			rows = append(rows, row)
		}
		rowOffsets = append(rowOffsets, len(rows))
	}
	getConstant, intercepts := func(*regressionRow) float64 { return 1 }, make([]float64, len(histories))
	const iterationCount, weightPenalty, interceptPenalty = 400, 1, 0.01
	for range iterationCount {
		for i := range intercepts {
			updateCoefficient(rows[rowOffsets[i]:rowOffsets[i+1]], &intercepts[i], interceptPenalty, getConstant)
		}
		for i := range weights {
			updateCoefficient(rows, &weights[i], weightPenalty, func(row *regressionRow) float64 { return row.signals[i] })
		}
	}
	for i, intercept := range intercepts {
		for j := rowOffsets[i]; j < rowOffsets[i+1]; j++ {
			rows[j].logOdds -= intercept
		}
	}
	for range iterationCount {
		updateCoefficient(rows, &base, interceptPenalty, getConstant)
	}
	return base, weights
}

// updateCoefficient takes one step of Newton's method on coefficient, with an L2 penalty. The step is at most 1, to prevent
// divergence.
func updateCoefficient(rows []regressionRow, coefficient *float64, penalty float64, getSignal func(*regressionRow) float64) {
	gradient, curvature := -penalty**coefficient, penalty
	for i := range rows {
		p, x := 1/(1+math.Exp(-rows[i].logOdds)), getSignal(&rows[i])
		gradient, curvature = gradient+(rows[i].label-p)*x, curvature+p*(1-p)*x*x
	}
	step := min(max(gradient/curvature, -1), 1)
	*coefficient += step
	for i := range rows {
		rows[i].logOdds += step * getSignal(&rows[i])
	}
}
