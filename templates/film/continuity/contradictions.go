package continuity

import (
	"fmt"
	"slices"
	"strings"

	"spiral/templates/film/artifact"
	"spiral/templates/film/breakdown"
	"spiral/templates/film/sheet"
)

// Contradiction is a passage that conflicts with an earlier passage of the same strand.
type Contradiction struct {
	Earlier, Later Fact
	Description    string
}

var (
	finalConditions = sheet.NewWordSet("dead destroyed")
	colourWords     = sheet.NewWordSet("red orange yellow green blue purple violet pink brown black white grey gray gold silver")
)

// findContradictions compares scene with the strand's state before it. It reports only what needs no judgment, and each conflict
// in one scene only. The review across scenes finds the rest.
func (s *strand) findContradictions(scene *sceneInput, entities *artifact.Entities) (contradictions []Contradiction) {
	addContradiction := func(earlier, later Fact, format string, args ...any) {
		contradictions = append(contradictions, Contradiction{earlier, later, fmt.Sprintf(format, args...)})
	}
	if earlier, later := s.endTime, describeStartTime(scene); scene.Gap == Directly && areOppositePeriods(earlier.Value, later.Value) {
		addContradiction(earlier, later, "it is %s, directly after a scene that ends in %s", later.Value, earlier.Value)
	}
	checkedKeys := map[key]bool{}
	for _, fact := range slices.Concat(scene.Facts, listSpeeches(scene, entities)) {
		conditionKey := key{fact.Entity, Condition}
		condition, earlier := s.factByKey[conditionKey], s.factByKey[fact.key()]
		switch isFirst := !checkedKeys[fact.key()]; {
		case isFinal(condition) && showsInUse(scene, &fact, &condition):
			addContradiction(condition, fact, "%s is %s in an earlier scene, and is in this one as if it were not", fact.Entity, condition.Value)
			delete(s.factByKey, conditionKey) // later scenes agree with this one, so they are not reported too
		case isFirst && !fact.IsChange && fact.Entity != World && haveDifferentColours(earlier.Value, fact.Value) && (earlier.Span == ForFilm || scene.Gap == Directly):
			addContradiction(earlier, fact, "%s is %q here and %q earlier, and nothing changes it", fact.Label(), fact.Value, earlier.Value)
		}
		checkedKeys[fact.key()] = true
	}
	return contradictions
}

func isFinal(condition Fact) bool { return finalConditions.Has(condition.Value) }

// showsInUse reports whether fact shows an entity as alive or whole, in a scene that does not account for its condition.
func showsInUse(scene *sceneInput, fact, condition *Fact) bool {
	isAccountedFor := slices.ContainsFunc(scene.Facts, func(other Fact) bool {
		return other.key() == condition.key() && other.IsChange != isFinal(other)
	})
	return !isAccountedFor && (fact.Aspect == speechAspect || fact.Aspect == Condition || !strings.EqualFold(condition.Value, "dead"))
}

const speechAspect = "speech"

// listSpeeches returns a fact for the first on-screen speech of each character.
func listSpeeches(scene *sceneInput, entities *artifact.Entities) (facts []Fact) {
	for _, passage := range scene.Passages {
		for _, speaker := range passage.Speakers {
			name := entities.ResolveName(speaker)
			if passage.Voice == breakdown.OnScreen && passage.Text != "" && !slices.ContainsFunc(facts, func(fact Fact) bool { return fact.Entity == name }) {
				facts = append(facts, Fact{Entity: name, Aspect: speechAspect, Scene: scene.name, Passage: breakdown.SplitSentences(passage.Text)[0]})
			}
		}
	}
	return facts
}

func haveDifferentColours(a, b string) bool {
	listColours := func(text string) []string {
		return slices.DeleteFunc(sheet.SplitWords(strings.ReplaceAll(strings.ToLower(text), "gray", "grey")), func(word string) bool { return !colourWords.Has(word) })
	}
	coloursA, coloursB := listColours(a), listColours(b)
	return len(coloursA) > 0 && len(coloursB) > 0 && !slices.ContainsFunc(coloursA, func(colour string) bool { return slices.Contains(coloursB, colour) })
}

func areOppositePeriods(a, b string) bool {
	periods := []breakdown.Period{breakdown.Period(a), breakdown.Period(b)}
	return slices.Contains(periods, breakdown.Day) && slices.Contains(periods, breakdown.Night)
}

// describeStartTime returns the period at the start of scene, from its heading or else its record. Value is empty if it has none.
func describeStartTime(scene *sceneInput) Fact {
	slugline := scene.Sluglines[0]
	if period := slugline.Period(); period != "" {
		return Fact{Aspect: TimeOfDay, Value: string(period), Scene: scene.name, Passage: slugline.Heading}
	}
	for _, fact := range scene.Facts {
		if periods := breakdown.ReadPeriods(fact.Value); fact.key() == (key{World, TimeOfDay}) && !fact.IsChange && len(periods) > 0 {
			return Fact{Aspect: TimeOfDay, Value: string(periods[0]), Scene: scene.name, Passage: fact.Passage}
		}
	}
	return Fact{Aspect: TimeOfDay}
}

// describeEndTime returns the period at the end of scene. Value is empty if the scene has none or spans several.
func (s *strand) describeEndTime(scene *sceneInput) Fact {
	hasTimeChange := slices.ContainsFunc(scene.Facts, func(fact Fact) bool { return fact.key() == key{World, TimeOfDay} && fact.IsChange })
	switch startTime := describeStartTime(scene); {
	case hasTimeChange || len(scene.Sluglines) > 1 || len(breakdown.ReadPeriods(scene.Sluglines[0].Time)) > 1:
		return Fact{Aspect: TimeOfDay}
	case startTime.Value == "" && scene.Gap == Directly:
		return s.endTime
	default:
		return startTime
	}
}

// ReplacesGarment reports whether value, the state of a garment, is a whole look or its absence rather than a detail such as "wet".
func ReplacesGarment(value string) bool {
	words := sheet.SplitWords(value)
	return len(words) > 0 && words[0] == "off" || colourWords.OccursIn(value)
}
