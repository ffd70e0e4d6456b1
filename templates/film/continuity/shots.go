package continuity

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"spiral/templates/film/artifact"
	"spiral/templates/film/breakdown"
	"spiral/templates/film/sheet"
)

// AnnotateShots sets the Props, States and Changes of shots, which must be in the order of the cut. Each change of the scene goes
// to exactly one shot. A shot's states are those at its first frame, for the entities that it shows.
func (s *SceneState) AnnotateShots(shots []artifact.Shot) {
	if len(shots) == 0 {
		return
	}
	shotIndexes := s.assignChanges(shots)
	factByKey := map[key]Fact{}
	for _, fact := range s.Start {
		factByKey[fact.key()] = fact
	}
	for i := range shots {
		shot := &shots[i]
		var changes []Fact
		for j, change := range s.Changes {
			if shotIndexes[j] == i {
				changes = append(changes, change)
			}
		}
		shot.Props = s.listVisibleProps(shot, changes, factByKey)
		shot.States, shot.Changes = s.describeStates(shot, factByKey), nil
		for _, change := range changes {
			shot.Changes, factByKey[change.key()] = append(shot.Changes, change.Label()+": "+change.Value), change
		}
	}
}

// listVisibleProps returns the props that shot lists, that its action names or changes, or that its cast visibly holds.
func (s *SceneState) listVisibleProps(shot *artifact.Shot, changes []Fact, factByKey map[key]Fact) []string {
	props, showsHands := slices.Clone(shot.Props), !strings.Contains(shot.Framing, "close-up") && shot.Framing != "insert"
	for _, name := range s.Props {
		// A holder with a position, as in "ANA; in her pocket", equals no name.
		if showsHands && slices.Contains(shot.Cast, strings.ToUpper(factByKey[key{name, Holder}].Value)) ||
			breakdown.MentionsName(strings.ToUpper(shot.Action), name) && len(shot.Props) == 0 || slices.ContainsFunc(changes, func(change Fact) bool { return change.Entity == name }) {
			props = append(props, name)
		}
	}
	return sheet.RemoveDuplicates(props)
}

func (s *SceneState) describeStates(shot *artifact.Shot, factByKey map[key]Fact) (states []string) {
	if shot.Framing == "title card" {
		return nil
	}
	facts := slices.SortedFunc(maps.Values(factByKey), func(a, b Fact) int { return strings.Compare(a.Aspect, b.Aspect) })
	for _, name := range sheet.RemoveDuplicates(slices.Concat(shot.Cast, shot.Props, []string{s.Set, World})) {
		for _, fact := range facts {
			if fact.Entity == name {
				states = append(states, fact.Label()+": "+fact.Value)
			}
		}
	}
	return states
}

// assignChanges returns the index of each change's shot: the first shot that declares the change, or else the shot whose action
// and lines share most words with the passage. Changes of one aspect keep their order.
func (s *SceneState) assignChanges(shots []artifact.Shot) []int {
	if len(s.Changes) == 0 {
		return nil
	}
	declaredLabels, shotTexts := make([][]Text, len(shots)), newShotTexts(shots)
	for i, shot := range shots {
		for _, change := range shot.Changes {
			label, _, _ := strings.Cut(change, ":")
			declaredLabels[i] = append(declaredLabels[i], NewText(label))
		}
	}
	shotIndexes, firstIndexByKey := make([]int, len(s.Changes)), map[key]int{}
	for i, change := range s.Changes {
		firstIndex, label := firstIndexByKey[change.key()], NewText(change.Label())
		offset := slices.IndexFunc(declaredLabels[firstIndex:], func(labels []Text) bool { return slices.Contains(labels, label) })
		if offset >= 0 {
			labels := &declaredLabels[firstIndex+offset]
			labelIndex := slices.Index(*labels, label)
			*labels = slices.Delete(*labels, labelIndex, labelIndex+1)
		} else {
			offset = findClosestShot(shotTexts[firstIndex:], NewText(change.Passage))
		}
		shotIndexes[i], firstIndexByKey[change.key()] = firstIndex+offset, firstIndex+offset
	}
	return shotIndexes
}

// findClosestShot returns the index of the first shot whose action and lines have most of passage, or 0.
func findClosestShot(shots []shotText, passage Text) (bestIndex int) {
	bestScore := 0
	for i := range shots {
		if score := shots[i].measureOverlap(passage); score > bestScore {
			bestIndex, bestScore = i, score
		}
	}
	return bestIndex
}

// AlignPassages returns a shot index for each of passages. The indexes never decrease, and have the greatest total overlap, so one
// misleading passage does not displace the later ones. A tie selects the earlier shot.
func AlignPassages(shots []artifact.Shot, passages []string) []int {
	shotIndexes := make([]int, len(passages))
	if len(shots) < 2 || len(passages) == 0 {
		return shotIndexes
	}
	// totals[i][j] is the greatest overlap of passages[i:] if passage i is in shot j.
	totals, shotTexts := make([][]int, len(passages)), newShotTexts(shots)
	for i, passage := range slices.Backward(passages) {
		totals[i] = make([]int, len(shots))
		laterTotal, passageText := 0, NewText(passage)
		for j := range slices.Backward(shots) {
			if i+1 < len(passages) {
				laterTotal = max(laterTotal, totals[i+1][j])
			}
			totals[i][j] = shotTexts[j].measureOverlap(passageText) + laterTotal
		}
	}
	shotIndex := 0
	for i := range passages {
		shotIndex += slices.Index(totals[i][shotIndex:], slices.Max(totals[i][shotIndex:]))
		shotIndexes[i] = shotIndex
	}
	return shotIndexes
}

// A shotText is a shot's action and lines, prepared for many searches.
type shotText struct {
	text  Text
	words sheet.WordSet
}

func newShotTexts(shots []artifact.Shot) []shotText {
	texts := make([]shotText, len(shots))
	for i := range shots {
		parts := []string{shots[i].Action}
		for _, line := range shots[i].Lines {
			parts = append(parts, line.Text)
		}
		text := strings.Join(parts, " ")
		texts[i] = shotText{NewText(text), sheet.NewWordSet(text)}
	}
	return texts
}

// measureOverlap returns the number of letters in the words of passage that the shot has. The result is doubled if it has the
// whole passage.
func (s shotText) measureOverlap(passage Text) (score int) {
	for word := range strings.FieldsSeq(string(passage)) {
		if s.words[word] {
			score += len(word)
		}
	}
	if score > 0 && strings.Contains(string(s.text), string(passage)) {
		return 2 * score
	}
	return score
}

// maxCitedFacts is the maximum number of facts that DescribeNewFacts cites.
const maxCitedFacts = 3

// DescribeNewFacts cites the passage of each fact that diff, a unified diff of the state's file, adds. It returns "" if there is none.
func (s *SceneState) DescribeNewFacts(diff string) string {
	var citations []string
	for _, fact := range slices.Concat(s.Start, s.Changes) {
		rowStart := "| " + fact.Entity + " | " + fact.Aspect + " | " + fact.formatKind() + " | " + fact.Value + " |"
		if strings.Contains(diff, "\n+"+rowStart) && !strings.Contains(diff, "\n-"+rowStart) && len(citations) < maxCitedFacts {
			citations = append(citations, fmt.Sprintf("%s: %s, from %q in %s.", fact.Label(), fact.Value, fact.Passage, fact.Scene))
		}
	}
	return strings.Join(citations, " ")
}

// ParseState parses an entry of a shot's States or Changes, and reports whether it is about entity.
func ParseState(entry, entity string) (fact Fact, isAbout bool) {
	label, value, _ := strings.Cut(entry, ": ")
	aspect, hasName := strings.CutPrefix(label, entity+" ")
	return Fact{Entity: entity, Aspect: aspect, Value: value}, hasName && aspect == strings.ToLower(aspect)
}

// FindState returns the last value of one aspect of entity among a shot's States or Changes, or "".
func FindState(entries []string, entity, aspect string) (value string) {
	for _, entry := range entries {
		if fact, isAbout := ParseState(entry, entity); isAbout && fact.Aspect == aspect {
			value = fact.Value
		}
	}
	return value
}
