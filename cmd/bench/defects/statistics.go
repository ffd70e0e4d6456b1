package defects

import (
	"math/rand/v2"
	"slices"
	"sort"
)

// observation is a commit's label, its risk score, and the baseline score that the risk is compared with.
type observation struct {
	isDefective    bool
	risk, baseline float64
}

func getRisk(o observation) float64     { return o.risk }
func getBaseline(o observation) float64 { return o.baseline }

// listSortedScores returns the scores of the defective and of the other observations, each in ascending order.
func listSortedScores(observations []observation, getScore func(observation) float64) (defectiveScores, cleanScores []float64) {
	for _, o := range observations {
		if o.isDefective {
			defectiveScores = append(defectiveScores, getScore(o))
		} else {
			cleanScores = append(cleanScores, getScore(o))
		}
	}
	slices.Sort(defectiveScores)
	slices.Sort(cleanScores)
	return defectiveScores, cleanScores
}

// countBelowAndTied returns how many of sortedScores are less than score, and how many equal it.
func countBelowAndTied(sortedScores []float64, score float64) (belowCount, tiedCount float64) {
	start, _ := slices.BinarySearch(sortedScores, score)
	end := sort.Search(len(sortedScores), func(i int) bool { return sortedScores[i] > score })
	return float64(start), float64(end - start)
}

// computeAUC returns the probability that a defective observation scores higher than a clean one, counting a tie as half. It
// returns NaN unless observations has both kinds.
func computeAUC(observations []observation, getScore func(observation) float64) float64 {
	defectiveScores, cleanScores := listSortedScores(observations, getScore)
	winCount := 0.0
	for _, score := range defectiveScores {
		belowCount, tiedCount := countBelowAndTied(cleanScores, score)
		winCount += belowCount + tiedCount/2
	}
	return winCount / float64(len(defectiveScores)*len(cleanScores))
}

// countDefectsInLowest returns the expected number of defective observations among the limit that have the lowest scores, if ties
// are broken at random.
func countDefectsInLowest(observations []observation, getScore func(observation) float64, limit int) float64 {
	if limit == 0 {
		return 0
	}
	defectiveScores, cleanScores := listSortedScores(observations, getScore)
	allScores := slices.Concat(defectiveScores, cleanScores)
	slices.Sort(allScores)
	belowCount, tiedCount := countBelowAndTied(allScores, allScores[limit-1])
	defectiveBelowCount, defectiveTiedCount := countBelowAndTied(defectiveScores, allScores[limit-1])
	return defectiveBelowCount + defectiveTiedCount*(float64(limit)-belowCount)/tiedCount
}

// statistic computes a value from the observations of one repository.
type statistic func([]observation) float64

func (compute statistic) sumOver(repositories [][]observation) (sum float64) {
	for _, observations := range repositories {
		sum += compute(observations)
	}
	return sum
}

// bootstrapSum returns a 95% percentile interval for the sum over repositories. It resamples the repositories and then the
// commits of each, with a fixed seed.
func (compute statistic) bootstrapSum(repositories [][]observation) (low, high float64) {
	const replicateCount = 1000
	random, sums := rand.New(rand.NewPCG(1, 1)), make([]float64, replicateCount)
	for i := range sums {
		for _, observations := range resampleItems(random, repositories) {
			sums[i] += compute(resampleItems(random, observations))
		}
	}
	slices.Sort(sums)
	return sums[replicateCount/40], sums[replicateCount-1-replicateCount/40]
}

func resampleItems[T any](random *rand.Rand, items []T) []T {
	resampled := make([]T, len(items))
	for i := range resampled {
		resampled[i] = items[random.IntN(len(items))]
	}
	return resampled
}
