package breakdown

import (
	"slices"
	"strings"

	"spiral/events/lazy"
	"spiral/templates/film/sheet"
)

// Reference is a pronoun or a group that stands for people whom its scene does not name.
type Reference struct {
	// Citation has the words in quotation marks as its Name, as in `"the boys"`.
	Citation
	IsPlural bool
	// IsOpeningPronoun is true for a pronoun that starts the action, and so has no antecedent in the scene. It is false for
	// "he" or "she" in a scene that has both.
	IsOpeningPronoun bool
}

var (
	subjectPronounPattern        = lazy.Regexp(`^(He|She|They)\b`)
	malePronouns, femalePronouns = sheet.NewWordSet("he him"), sheet.NewWordSet("she her")
	// castGroupPattern matches a group that usually consists of named parts, unlike a crowd.
	castGroupPattern = lazy.Regexp(`\b(?:[Tt]he|[Hh]is|[Hh]er|[Tt]heir|[Oo]ur|[Bb]oth) (?:two |three |four |whole )?` +
		`(?:boys|girls|kids|children|brothers|sisters|twins|parents|family|couple|pair|trio|friends|gang|group|team|crew|others)(?:[ ,.]|$)`)
)

// addReferences sets References to the groups in sentences, and to the first subject pronoun if the scene shows too few people for it.
func (s *Scene) addReferences(sentences []string) {
	castCount := len(slices.DeleteFunc(slices.Clone(s.Characters), func(p Character) bool { return !p.IsOnScreen }))
	hasPronoun, isListed := false, map[string]bool{}
	for _, sentence := range sentences {
		if pronoun := subjectPronounPattern().FindString(sentence); pronoun != "" && !hasPronoun && (castCount == 0 || castCount == 1 && pronoun == "They") {
			action := strings.Join(sentences, " ")
			isPlural, hasBothGenders := pronoun == "They", malePronouns.OccursIn(action) && femalePronouns.OccursIn(action)
			s.References, hasPronoun = append(s.References, Reference{Citation{`"` + pronoun + `"`, sentence}, isPlural, sentence == sentences[0] && (isPlural || !hasBothGenders)}), true
		}
		if group := strings.ToLower(strings.TrimRight(castGroupPattern().FindString(sentence), " ,.")); group != "" && !isListed[group] {
			s.References, isListed[group] = append(s.References, Reference{Citation{`"` + group + `"`, sentence}, true, false}), true
		}
	}
	for _, reference := range s.References {
		s.Doubtful = append(s.Doubtful, reference.Citation)
	}
}
