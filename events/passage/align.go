package passage

import (
	"slices"
)

const (
	unmatchedIndex = -1
	// maxTableCells limits the size of the longest-common-subsequence table. Larger revisions are matched by content alone.
	maxTableCells = 1 << 22
)

// File is an artifact with the segments of the passage that it is based on.
type File struct {
	Path     string
	Segments []string
}

type segment struct {
	path, text, key string
	// matchIndex is the index of the equal segment in the other version, or unmatchedIndex.
	matchIndex int
}

// Alignment pairs the segments of a task's files before and after a revision.
type Alignment struct{ oldSegments, newSegments []segment }

func flattenSegments(files []File) (segments []segment) {
	for _, file := range files {
		for _, text := range file.Segments {
			segments = append(segments, segment{path: file.Path, text: text, key: normalizeWords(text), matchIndex: unmatchedIndex})
		}
	}
	return segments
}

// AlignFiles pairs equal segments. It first pairs segments that keep their order, which disambiguates duplicates, and then segments
// that moved. oldFiles and newFiles must be in source order.
func AlignFiles(oldFiles, newFiles []File) *Alignment {
	a := &Alignment{flattenSegments(oldFiles), flattenSegments(newFiles)}
	a.pairInOrder()
	unmatchedByKey := map[string][]int{}
	for j, newSegment := range a.newSegments {
		if newSegment.matchIndex == unmatchedIndex {
			unmatchedByKey[newSegment.key] = append(unmatchedByKey[newSegment.key], j)
		}
	}
	for i, oldSegment := range a.oldSegments {
		if indexes := unmatchedByKey[oldSegment.key]; oldSegment.matchIndex == unmatchedIndex && len(indexes) > 0 {
			a.pairSegments(i, indexes[0])
			unmatchedByKey[oldSegment.key] = indexes[1:]
		}
	}
	return a
}

func (a *Alignment) pairSegments(i, j int) {
	a.oldSegments[i].matchIndex, a.newSegments[j].matchIndex = j, i
}

// pairInOrder pairs the longest common subsequence.
func (a *Alignment) pairInOrder() {
	start, oldEnd, newEnd := 0, len(a.oldSegments), len(a.newSegments)
	for ; start < min(oldEnd, newEnd) && a.oldSegments[start].key == a.newSegments[start].key; start++ {
		a.pairSegments(start, start)
	}
	for ; start < min(oldEnd, newEnd) && a.oldSegments[oldEnd-1].key == a.newSegments[newEnd-1].key; oldEnd, newEnd = oldEnd-1, newEnd-1 {
		a.pairSegments(oldEnd-1, newEnd-1)
	}
	oldRange, newRange := a.oldSegments[start:oldEnd], a.newSegments[start:newEnd]
	width := len(newRange) + 1
	if (len(oldRange)+1)*width > maxTableCells {
		return
	}
	lengths := make([]int32, (len(oldRange)+1)*width)
	for i := range slices.Backward(oldRange) {
		for j := range slices.Backward(newRange) {
			if lengths[i*width+j] = max(lengths[(i+1)*width+j], lengths[i*width+j+1]); oldRange[i].key == newRange[j].key {
				lengths[i*width+j] = lengths[(i+1)*width+j+1] + 1
			}
		}
	}
	for i, j := 0, 0; i < len(oldRange) && j < len(newRange); {
		switch {
		case oldRange[i].key == newRange[j].key:
			a.pairSegments(start+i, start+j)
			i, j = i+1, j+1
		case lengths[(i+1)*width+j] >= lengths[i*width+j+1]:
			i++
		default:
			j++
		}
	}
}

// LocatePassage returns the file that contains passage after the revision, with the revised segments. The result's Path is empty
// if no file contains it. If passage was split, the file of its first remaining segment is returned.
func (a *Alignment) LocatePassage(passage File) (locatedFile File) {
	for _, text := range passage.Segments {
		if j := a.trackSegment(passage.Path, text); j != unmatchedIndex && (locatedFile.Path == "" || locatedFile.Path == a.newSegments[j].path) {
			locatedFile.Path, locatedFile.Segments = a.newSegments[j].path, append(locatedFile.Segments, a.newSegments[j].text)
		}
	}
	return locatedFile
}

// trackSegment returns the index in a.newSegments of the segment text that was last seen at path, or unmatchedIndex.
func (a *Alignment) trackSegment(path, text string) int {
	i := findSegment(a.oldSegments, path, text)
	if i == unmatchedIndex {
		if j := findEqual(a.newSegments, path, text); j != unmatchedIndex {
			return j
		}
		return findSimilar(a.newSegments, text, isUnmatched)
	}
	if old := a.oldSegments[i]; old.matchIndex != unmatchedIndex {
		return old.matchIndex
	}
	j := findSimilar(a.newSegments, a.oldSegments[i].text, isUnmatched)
	if j != unmatchedIndex && findSimilar(a.oldSegments, a.newSegments[j].text, isUnmatched) != i {
		return unmatchedIndex // the candidate is a closer rewrite of another segment
	}
	return j
}

// WasCovered reports whether any segment of passage was in a file before the revision.
func (a *Alignment) WasCovered(passage File) bool {
	return slices.ContainsFunc(passage.Segments, func(text string) bool { return findSegment(a.oldSegments, passage.Path, text) != unmatchedIndex })
}

// IsNew reports whether there is a file at path after the revision, and no earlier file had any of its segments.
func (a *Alignment) IsNew(path string) bool {
	isAtPath := func(s segment) bool { return s.path == path }
	return slices.ContainsFunc(a.newSegments, isAtPath) && !slices.ContainsFunc(a.newSegments, func(s segment) bool { return isAtPath(s) && !isUnmatched(s) })
}

func isUnmatched(s segment) bool { return s.matchIndex == unmatchedIndex }

// findSegment returns the index of the segment that equals text, or else of a similar one at path.
func findSegment(segments []segment, path, text string) int {
	if i := findEqual(segments, path, text); i != unmatchedIndex {
		return i
	}
	return findSimilar(segments, text, func(s segment) bool { return s.path == path })
}

// findEqual returns the index of a segment that equals text, preferring a segment at path, or unmatchedIndex.
func findEqual(segments []segment, path, text string) int {
	key := normalizeWords(text)
	if i := slices.IndexFunc(segments, func(s segment) bool { return s.key == key && s.path == path }); i >= 0 {
		return i
	}
	return slices.IndexFunc(segments, func(s segment) bool { return s.key == key })
}

func findSimilar(segments []segment, text string, isEligible func(segment) bool) int {
	bestIndex, bestScore := unmatchedIndex, 0.0
	for i, candidate := range segments {
		if !isEligible(candidate) {
			continue
		}
		if score := measureSimilarity(text, candidate.text); score > bestScore {
			bestIndex, bestScore = i, score
		}
	}
	return bestIndex
}
