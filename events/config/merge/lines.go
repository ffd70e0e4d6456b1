package merge

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff"
)

// hunk is one side's replacement of whole lines of the base.
type hunk struct {
	udiff.Edit
	side Side
}

// mergeLines performs a line-based three-way merge of texts. Changes to adjacent lines do not conflict.
func (m *fileMerger) mergeLines(texts versions[string]) string {
	hunks := slices.Concat(listHunks(texts.base, texts.template, Template), listHunks(texts.base, texts.project, Project))
	slices.SortStableFunc(hunks, func(a, b hunk) int { return cmp.Or(cmp.Compare(a.Start, b.Start), cmp.Compare(a.End, b.End)) })
	var mergedText strings.Builder
	offset, projectLine := 0, 1
	for len(hunks) > 0 {
		start, end, hunkCount := hunks[0].Start, hunks[0].End, 1
		for hunkCount < len(hunks) && (hunks[hunkCount].Start < end || hunks[hunkCount].End == start) {
			end, hunkCount = max(end, hunks[hunkCount].End), hunkCount+1
		}
		region := versions[string]{
			texts.base[start:end], applyHunks(texts.base, start, end, hunks[:hunkCount], Project), applyHunks(texts.base, start, end, hunks[:hunkCount], Template),
		}
		projectLine += strings.Count(texts.base[offset:start], "\n")
		mergedText.WriteString(texts.base[offset:start] + m.mergeRegion(region, projectLine))
		projectLine += strings.Count(region.project, "\n")
		offset, hunks = end, hunks[hunkCount:]
	}
	return mergedText.String() + texts.base[offset:]
}

// listHunks returns the changes from base to changedText. Adjacent edits are joined, so that a replacement is one hunk.
func listHunks(base, changedText string, side Side) (hunks []hunk) {
	for _, edit := range udiff.Lines(base, changedText) {
		if last := len(hunks) - 1; last >= 0 && hunks[last].End == edit.Start {
			hunks[last].End, hunks[last].New = edit.End, hunks[last].New+edit.New
		} else {
			hunks = append(hunks, hunk{edit, side})
		}
	}
	return hunks
}

// applyHunks returns base[start:end] with the hunks of one side applied.
func applyHunks(base string, start, end int, hunks []hunk, side Side) string {
	var text strings.Builder
	for _, currentHunk := range hunks {
		if currentHunk.side == side {
			text.WriteString(base[start:currentHunk.Start] + currentHunk.New)
			start = currentHunk.End
		}
	}
	return text.String() + base[start:end]
}

func (m *fileMerger) mergeRegion(region versions[string], projectLine int) string {
	mergedText, ok := pickChanged(region)
	switch {
	case ok:
	case region.base == "" && path.Ext(m.path) == ".md":
		// Both sides inserted lines here, so keep both insertions. This applies only to Markdown, because order could matter in
		// code.
		mergedText = joinInsertions(region.template, region.project)
	case m.addConflict(fmt.Sprintf("line %d", projectLine), region.project, region.template):
		mergedText = region.template
	}
	return mergedText
}

// joinInsertions returns both texts, or only the one that contains the other's lines.
func joinInsertions(first, second string) string {
	switch {
	case strings.Contains("\n"+first, "\n"+second):
		return first
	case strings.Contains("\n"+second, "\n"+first):
		return second
	}
	return first + second
}
