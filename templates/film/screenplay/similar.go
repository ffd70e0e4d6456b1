package screenplay

import (
	"cmp"
	"hash/crc32"
	"slices"
	"strings"
	"unicode"
)

const (
	// minScore is the lowest score of a candidate pair: its fraction of shared features, from 0 to 1, plus the bonuses below.
	minScore       = 0.4
	headingBonus   = 0.12
	neighbourBonus = 0.04

	// maxFeatureScenes and maxCandidates keep the matching time linear in the text's size, rather than quadratic.
	maxFeatureScenes = 24 // a feature in more scenes than this is ignored
	maxCandidates    = 8  // the number of scenes with which each scene is fully compared
)

type candidate struct {
	i, j  int
	score float64
}

// pairBest pairs the candidates in order, skipping any with a scene that is already paired.
func (m *matcher) pairBest(candidates []candidate) {
	for _, c := range candidates {
		if m.oldIndexes[c.i] == unmatched && m.isUnpaired(c.j) {
			m.pairScenes(c.i, c.j)
		}
	}
}

// dropExactDuplicates drops the candidates in which either scene has an unpaired identical scene in the other draft.
func (m *matcher) dropExactDuplicates(candidates []candidate, textGroups grouping) []candidate {
	oldMembers, newMembers := m.listUnpairedMembers(textGroups)
	return slices.DeleteFunc(slices.Clone(candidates), func(c candidate) bool {
		return len(oldMembers[textGroups.newGroups[c.i]])+len(newMembers[textGroups.oldGroups[c.j]]) > 0
	})
}

// findSimilarPairs returns the pairs that may be edited versions of one scene, highest score first.
func (m *matcher) findSimilarPairs() []candidate {
	if !slices.Contains(m.oldIndexes, unmatched) || !slices.Contains(m.isOldPaired, false) {
		return nil
	}
	index := m.indexUnpairedScenes()
	var candidates []candidate
	expectedOldIndex := -1
	for i, p := range m.newScenes {
		if expectedOldIndex++; m.oldIndexes[i] != unmatched {
			expectedOldIndex = m.oldIndexes[i]
			continue
		}
		sceneFeatures := extractFeatures(p)
		for _, j := range append([]int{expectedOldIndex}, index.findCandidates(sceneFeatures)...) {
			if !m.isUnpaired(j) {
				continue
			}
			if score := diceCoefficient(sceneFeatures, index.features[j]) + m.computeBonus(i, j); score >= minScore {
				candidates = append(candidates, candidate{i, j, score})
			}
		}
	}
	slices.SortStableFunc(candidates, func(a, b candidate) int { return cmp.Compare(b.score, a.score) })
	return candidates
}

func (m *matcher) computeBonus(i, j int) float64 {
	bonus := neighbourBonus * float64(m.countSharedNeighbours(i, j))
	if a, b := m.newScenes[i].heading, m.oldScenes[j].heading; a.Location == b.Location && a.Time == b.Time {
		bonus += headingBonus
	}
	return bonus
}

// A featureIndex is an inverted index from features to the unpaired scenes of the earlier draft.
type featureIndex struct {
	features [][]uint32
	postings []uint64 // sorted; the high 32 bits are a feature hash, and the low 32 bits a scene index
}

func (m *matcher) indexUnpairedScenes() featureIndex {
	index := featureIndex{features: make([][]uint32, len(m.oldScenes))}
	for j, p := range m.oldScenes {
		if m.isUnpaired(j) {
			index.features[j] = extractFeatures(p)
			for _, f := range index.features[j] {
				index.postings = append(index.postings, uint64(f)<<32|uint64(j))
			}
		}
	}
	slices.Sort(index.postings)
	return index
}

// findCandidates returns the scenes that share the most rare features with features.
func (x featureIndex) findCandidates(features []uint32) []int {
	scoreByScene := map[int]float64{}
	for _, f := range features {
		start, _ := slices.BinarySearch(x.postings, uint64(f)<<32)
		end := start
		for end < len(x.postings) && end-start <= maxFeatureScenes && uint32(x.postings[end]>>32) == f {
			end++
		}
		if end-start <= maxFeatureScenes {
			for _, posting := range x.postings[start:end] {
				scoreByScene[int(uint32(posting))] += 1 / float64(end-start)
			}
		}
	}
	rankedCandidates := make([]candidate, 0, len(scoreByScene))
	for j, score := range scoreByScene {
		rankedCandidates = append(rankedCandidates, candidate{j: j, score: score})
	}
	slices.SortFunc(rankedCandidates, func(a, b candidate) int { return cmp.Or(cmp.Compare(b.score, a.score), a.j-b.j) })
	var scenes []int
	for _, c := range rankedCandidates[:min(len(rankedCandidates), maxCandidates)] {
		scenes = append(scenes, c.j)
	}
	return scenes
}

// extractFeatures returns the sorted hashes of a scene's words and word pairs.
func extractFeatures(p profile) []uint32 {
	var hashes []uint32
	previousHash := uint32(0)
	for _, word := range splitWords(spaceIdeographs(p.heading.Location + " " + p.body)) {
		hash := crc32.ChecksumIEEE([]byte(word))
		hashes = append(hashes, hash, previousHash*31+hash)
		previousHash = hash
	}
	slices.Sort(hashes)
	return slices.Compact(hashes)
}

// spaceIdeographs inserts spaces around each letter of a script that has no spaces, so that each counts as a word.
func spaceIdeographs(text string) string {
	var b strings.Builder
	for _, r := range text {
		if isUnspacedScript(r) {
			b.WriteString(" " + string(r) + " ")
		} else {
			b.WriteRune(r)
		}
	}
	return b.String()
}

// isUnspacedScript reports whether r belongs to a script that has no spaces between words.
func isUnspacedScript(r rune) bool {
	return r > unicode.MaxLatin1 && (unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Thai) || strings.ContainsRune("。、，！？ー", r))
}

// diceCoefficient returns Dice's coefficient of the sorted sets a and b.
func diceCoefficient(a, b []uint32) float64 {
	totalCount, sharedCount := len(a)+len(b), 0
	for len(a) > 0 && len(b) > 0 {
		switch {
		case a[0] < b[0]:
			a = a[1:]
		case a[0] > b[0]:
			b = b[1:]
		default:
			a, b, sharedCount = a[1:], b[1:], sharedCount+1
		}
	}
	return 2 * float64(sharedCount) / float64(max(totalCount, 1))
}
