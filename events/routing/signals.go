package routing

import "math"

// PatchMetrics describes the diff of one source file.
type PatchMetrics struct {
	// CodeLineCount is the number of added lines that are neither blank nor comments. BranchLineCount is the number of those that
	// contain a condition or a loop.
	CodeLineCount   int `json:"code,omitempty"`
	BranchLineCount int `json:"branches,omitempty"`
	// HunkCount is the number of runs of adjacent added or removed lines.
	HunkCount int `json:"hunks,omitempty"`
}

// resolvePatch returns f.Patch, or if that is nil, the metrics of an average diff with the line counts of f.
func (f *ChangedFile) resolvePatch() PatchMetrics {
	if f.Patch != nil {
		return *f.Patch
	}
	const codeShare, branchShare = 0.83, 0.14
	addedLines := float64(f.AddedLines)
	return PatchMetrics{
		CodeLineCount: int(math.Round(codeShare * addedLines)), BranchLineCount: int(math.Round(branchShare * addedLines)),
		HunkCount: int(math.Round(math.Sqrt(float64(max(f.AddedLines, min(f.RemovedLines, 1)))))),
	}
}

// Signals is a feature vector of a change, or the corresponding weights.
type Signals [signalCount]float64

// The indexes of Signals. A higher value means more risk.
const (
	sizeSignal = iota
	branchSignal
	spreadSignal
	fixRateSignal
	isFixSignal
	signalCount
)

// A file's fix rate is smoothed as if priorCommitCount more commits had changed it, and one of them had been a fix.
const priorCommitCount = 20

// changeTotals aggregates the files of a change. All fields except binaryCount count only source files.
type changeTotals struct {
	PatchMetrics
	binaryCount, sourceCount int
	// commitCount and fixCount cover the files that gain code.
	commitCount, fixCount int
	// fixWeightedLines is the sum over files of the added code lines times the file's fix rate relative to the prior rate.
	fixWeightedLines float64
	// isEstimated is true if a file's patch metrics were derived from its line counts.
	isEstimated bool
}

func (c *Change) computeTotals() (t changeTotals) {
	for _, file := range c.Files {
		kind := file.ClassifyKind()
		if file.IsBinary && kind != DocFile && kind != TestFile {
			t.binaryCount++
		}
		if kind != SourceFile {
			continue
		}
		patch := file.resolvePatch()
		t.isEstimated = t.isEstimated || file.Patch == nil
		t.sourceCount++
		t.CodeLineCount += patch.CodeLineCount
		t.BranchLineCount += patch.BranchLineCount
		t.HunkCount += patch.HunkCount
		if patch.CodeLineCount > 0 {
			t.commitCount += file.CommitCount
			t.fixCount += file.FixCount
			t.fixWeightedLines += float64(patch.CodeLineCount) * priorCommitCount * float64(file.FixCount+1) / float64(file.CommitCount+priorCommitCount)
		}
	}
	return t
}

// ComputeSignals returns the feature vector of c. Counts and rates use a logarithmic scale.
func (c *Change) ComputeSignals() Signals {
	t := c.computeTotals()
	s := Signals{
		sizeSignal:   math.Log1p(float64(t.CodeLineCount)),
		branchSignal: math.Log1p(float64(t.BranchLineCount)),
		spreadSignal: math.Log1p(float64(t.HunkCount)),
	}
	if t.fixWeightedLines > 0 {
		s[fixRateSignal] = math.Log(t.fixWeightedLines / float64(t.CodeLineCount))
	}
	if c.IsFix && t.sourceCount > 0 {
		s[isFixSignal] = 1
	}
	return s
}
