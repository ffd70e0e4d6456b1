package screenplay

import (
	"slices"
	"strings"
)

const unmatched = -1

// A profile is the part of a scene used for matching. It excludes the scene number, which a new draft may reassign.
type profile struct {
	heading Heading
	body    string
}

func buildProfiles(scenes []string) []profile {
	profiles := make([]profile, len(scenes))
	for i, text := range scenes {
		text = strings.TrimSpace(normalizeText(text))
		firstLine, body, _ := strings.Cut(text, "\n")
		profiles[i] = profile{heading: ParseScene(firstLine).Heading, body: strings.TrimSpace(body)}
		if profiles[i].heading.Line == 0 {
			// Parse the whole text: a note or boneyard spans past the first line, or the scene has no heading.
			profiles[i] = profile{heading: ParseScene(text).Heading, body: text}
		}
	}
	return profiles
}

// A matcher pairs the scenes of two drafts. In its methods, i is an index in newScenes and j is an index in oldScenes.
type matcher struct {
	oldScenes, newScenes []profile
	oldIndexes           []int // oldIndexes[i] is the j paired with i, or unmatched
	isOldPaired          []bool
}

// matchScenes returns, for each of newScenes, its index in oldScenes or unmatched. The most reliable criteria are applied first,
// and each pair is used to match the adjacent scenes.
func matchScenes(oldScenes, newScenes []profile) []int {
	m := matcher{oldScenes, newScenes, slices.Repeat([]int{unmatched}, len(newScenes)), make([]bool, len(oldScenes))}
	textGroups := m.groupByKey(func(p profile) string { return p.heading.Text + "\n" + p.body })
	m.pairUnique(textGroups)
	m.pairAdjacent(textGroups)
	m.pairUnique(m.groupByKey(func(p profile) string { return p.body }))
	// Pair edited scenes by similarity first, because identical scenes can be distinguished only by their neighbours.
	similarPairs := m.findSimilarPairs()
	m.pairBest(m.dropExactDuplicates(similarPairs, textGroups))
	m.pairAdjacent(textGroups)
	m.pairInGaps(textGroups)
	m.pairInOrder(textGroups)
	m.pairBest(similarPairs)
	// Pair the remaining scenes, which share few words, only by heading and unchanged position.
	headingGroups := m.groupByKey(func(p profile) string { return p.heading.Location + "\n" + p.heading.Time })
	m.pairAdjacent(headingGroups)
	m.pairInGaps(headingGroups)
	m.pairAdjacent(m.groupByKey(func(p profile) string { return p.heading.Location }))
	return m.oldIndexes
}

func (m *matcher) pairScenes(i, j int) { m.oldIndexes[i], m.isOldPaired[j] = j, true }

func (m *matcher) isUnpaired(j int) bool {
	return j >= 0 && j < len(m.isOldPaired) && !m.isOldPaired[j]
}

// lookUpOldIndex returns oldIndexes[i], with sentinels past each end, so that the script's start and end count as neighbours.
func (m *matcher) lookUpOldIndex(i int) (j int, isKnown bool) {
	switch i {
	case -1:
		return -1, true
	case len(m.newScenes):
		return len(m.oldScenes), true
	}
	return m.oldIndexes[i], m.oldIndexes[i] != unmatched
}

// countSharedNeighbours returns how many of the two neighbours of i are paired with the corresponding neighbours of j.
func (m *matcher) countSharedNeighbours(i, j int) int {
	n := 0
	for _, step := range []int{-1, 1} {
		if oldIndex, isKnown := m.lookUpOldIndex(i + step); isKnown && oldIndex == j+step {
			n++
		}
	}
	return n
}

// A grouping assigns a group number to each scene of both drafts. Scenes with equal keys share a number.
type grouping struct {
	oldGroups, newGroups []int
	groupCount           int
}

// groupByKey groups the scenes by the result of getKey. A scene with an empty key is assigned a group of its own.
func (m *matcher) groupByKey(getKey func(profile) string) grouping {
	var g grouping
	groupNumberByKey := map[string]int{}
	assignGroups := func(scenes []profile) []int {
		numbers := make([]int, len(scenes))
		for i, p := range scenes {
			k := getKey(p)
			if _, ok := groupNumberByKey[k]; !ok || k == "" {
				groupNumberByKey[k] = g.groupCount
				g.groupCount++
			}
			numbers[i] = groupNumberByKey[k]
		}
		return numbers
	}
	g.oldGroups = assignGroups(m.oldScenes)
	g.newGroups = assignGroups(m.newScenes)
	return g
}

// listUnpairedMembers returns the unpaired scenes of each group.
func (m *matcher) listUnpairedMembers(g grouping) (oldMembers, newMembers [][]int) {
	oldMembers, newMembers = make([][]int, g.groupCount), make([][]int, g.groupCount)
	for j, n := range g.oldGroups {
		if m.isUnpaired(j) {
			oldMembers[n] = append(oldMembers[n], j)
		}
	}
	for i, n := range g.newGroups {
		if m.oldIndexes[i] == unmatched {
			newMembers[n] = append(newMembers[n], i)
		}
	}
	return oldMembers, newMembers
}

func (m *matcher) pairUnique(g grouping) {
	oldMembers, newMembers := m.listUnpairedMembers(g)
	for n := range g.groupCount {
		if len(oldMembers[n]) == 1 && len(newMembers[n]) == 1 {
			m.pairScenes(newMembers[n][0], oldMembers[n][0])
		}
	}
}

func (m *matcher) pairInOrder(g grouping) {
	oldMembers, newMembers := m.listUnpairedMembers(g)
	for n := range g.groupCount {
		for k := range min(len(oldMembers[n]), len(newMembers[n])) {
			m.pairScenes(newMembers[n][k], oldMembers[n][k])
		}
	}
}

// pairAdjacent pairs scenes of a group that have the same neighbours. It tries both neighbours first, then the preceding one,
// then the following one.
func (m *matcher) pairAdjacent(g grouping) {
	pairFromNeighbour := func(i, step, minNeighbours int) {
		j, isKnown := m.lookUpOldIndex(i - step)
		j += step
		if isKnown && m.oldIndexes[i] == unmatched && m.isUnpaired(j) && g.newGroups[i] == g.oldGroups[j] && m.countSharedNeighbours(i, j) >= minNeighbours {
			m.pairScenes(i, j)
		}
	}
	for _, minNeighbours := range []int{2, 1} {
		for i := range m.newScenes {
			pairFromNeighbour(i, 1, minNeighbours)
		}
	}
	for i := range slices.Backward(m.newScenes) {
		pairFromNeighbour(i, -1, 1)
	}
}

// pairInGaps pairs scenes of a group that follow the same paired scene, with only unpaired scenes in between.
func (m *matcher) pairInGaps(g grouping) {
	lastPairedIndex := -1
	for i := range m.newScenes {
		for j := lastPairedIndex + 1; m.oldIndexes[i] == unmatched && m.isUnpaired(j); j++ {
			if g.newGroups[i] == g.oldGroups[j] {
				m.pairScenes(i, j)
			}
		}
		if m.oldIndexes[i] != unmatched {
			lastPairedIndex = m.oldIndexes[i]
		}
	}
}
