package continuity

import (
	"slices"
	"strings"

	"spiral/templates/film/artifact"
	"spiral/templates/film/breakdown"
	"spiral/templates/film/sheet"
)

// Casting is the result of applying a scene's record to the cast that the rules found.
type Casting struct {
	// Members has each person on screen, with the passage that shows it.
	Members []breakdown.Citation
	// Doubtful has the names that are neither cast nor ruled out.
	Doubtful []breakdown.Citation
}

// HasMember reports whether the part called name is on screen.
func (c *Casting) HasMember(name string) bool {
	return slices.ContainsFunc(c.Members, func(member breakdown.Citation) bool { return member.Name == name })
}

// ListNames returns the names of Members.
func (c *Casting) ListNames() (names []string) {
	for _, member := range c.Members {
		names = append(names, member.Name)
	}
	return names
}

// sceneCaster computes the Casting of one scene.
type sceneCaster struct {
	Casting
	scene    *sceneInput
	entities *artifact.Entities
	roster   *breakdown.Roster
}

// castScene returns the casting of scene, whose text is script, and whose predecessor has previousCast.
// A name that the record lists without evidence in script is doubtful.
func castScene(scene *sceneInput, script Text, previousCast []string, entities *artifact.Entities, roster *breakdown.Roster) Casting {
	c := sceneCaster{scene: scene, entities: entities, roster: roster}
	if scene.HasCast {
		c.addRecordedCast()
	} else {
		c.addRuleCast()
		c.resolveReferences(previousCast)
	}
	for _, citation := range scene.UnnamedCast {
		if script.Contains(citation.Passage) {
			c.addMember(citation.Name, citation.Passage)
		} else {
			c.Doubtful = append(c.Doubtful, breakdown.Citation{Name: c.resolveName(citation.Name)})
		}
	}
	isListed := map[string]bool{}
	c.Doubtful = slices.DeleteFunc(c.Doubtful, func(citation breakdown.Citation) bool {
		name := c.resolveName(citation.Name)
		isDuplicate := isListed[name]
		isListed[name] = true
		return isDuplicate || c.HasMember(name) || entities.KindOf(name) == artifact.PropEntity
	})
	return c.Casting
}

// resolveName returns the title of the sheet, or else the roster's name, of the part that name refers to.
func (c *sceneCaster) resolveName(name string) string {
	if name = strings.ToUpper(name); c.entities.Find(name) == nil && c.scene.FindCharacter(name) == nil {
		name = c.roster.ResolveName(name)
	}
	return c.entities.ResolveName(name)
}

// addMember casts name, unless the record puts that part off screen.
func (c *sceneCaster) addMember(name, passage string) {
	name = c.resolveName(name)
	if !c.HasMember(name) && !slices.ContainsFunc(c.scene.OffScreenNames, func(other string) bool { return c.resolveName(other) == name }) {
		c.Members = append(c.Members, breakdown.Citation{Name: name, Passage: passage})
	}
}

// addRuleCast adds the cast that the rules found, and each part of which the record states a fact.
func (c *sceneCaster) addRuleCast() {
	for _, character := range c.scene.Characters {
		if character.IsOnScreen && breakdown.IsGroupName(character.Name) {
			c.Doubtful = append(c.Doubtful, breakdown.Citation{Name: character.Name, Passage: character.Evidence})
		} else if character.IsOnScreen {
			c.addMember(character.Name, character.Evidence)
		}
	}
	// A part with a described appearance was singled out by the Characters department, so "the girl" suffices as evidence.
	for _, citation := range c.scene.ImpliedCast {
		if entity := c.entities.Find(citation.Name); entity != nil && entity.Kind == artifact.CastEntity && entity.Get("Appearance") != "" {
			c.addMember(entity.Name, citation.Passage)
		}
	}
	for _, fact := range c.scene.Facts {
		if c.entities.KindOf(fact.Entity) == artifact.CastEntity && !c.scene.IsOnlyHeard(fact.Entity) {
			c.addMember(fact.Entity, fact.Passage)
		}
	}
	c.Doubtful = append(c.Doubtful, c.scene.Doubtful...)
}

// maxReferentCount is the size of the largest cast for which a pronoun or a group in the next scene can stand.
const maxReferentCount = 5

// resolveReferences casts previousCast in a scene that shows nobody and opens with a pronoun of the same grammatical number. For
// any other pronoun or group, previousCast is doubtful.
func (c *sceneCaster) resolveReferences(previousCast []string) {
	if len(c.scene.References) == 0 || len(previousCast) == 0 || len(previousCast) > maxReferentCount {
		return
	}
	reference := c.scene.References[0]
	isResolved := reference.IsOpeningPronoun && len(c.Members) == 0 && reference.IsPlural == (len(previousCast) > 1)
	if isResolved {
		c.Doubtful = slices.DeleteFunc(c.Doubtful, func(citation breakdown.Citation) bool { return citation == reference.Citation })
	}
	for _, name := range previousCast {
		if isResolved {
			c.addMember(name, reference.Passage)
		} else {
			c.Doubtful = append(c.Doubtful, breakdown.Citation{Name: name, Passage: reference.Passage})
		}
	}
}

// addRecordedCast adds each name of the record's Cast that the scene has. If the record omits someone whom the rules cast, as
// after an edit of the scene, a speaker stays cast and a silent character becomes doubtful.
func (c *sceneCaster) addRecordedCast() {
	passageByName := map[string]string{}
	for _, citation := range c.scene.Doubtful {
		passageByName[c.resolveName(citation.Name)] = citation.Passage
	}
	for _, character := range c.scene.Characters {
		passageByName[c.resolveName(character.Name)] = character.Evidence
	}
	wordIndex := c.scene.IndexWords()
	for _, name := range c.scene.Cast {
		passage := passageByName[c.resolveName(name)]
		if passage == "" {
			passage = wordIndex.FindPassage(name)
		}
		if passage != "" {
			c.addMember(name, passage)
		} else {
			c.Doubtful = append(c.Doubtful, breakdown.Citation{Name: c.resolveName(name)})
		}
	}
	recordedNames := slices.Concat(c.scene.Cast, c.scene.OffScreenNames)
	for _, character := range c.scene.Characters {
		switch isRecorded := slices.ContainsFunc(recordedNames, func(name string) bool { return isFormOfName(name, character.Name) }); {
		case !character.IsOnScreen || isRecorded || breakdown.IsGroupName(character.Name):
		case character.SpeechCount > 0:
			c.addMember(character.Name, character.Evidence)
		default:
			c.Doubtful = append(c.Doubtful, breakdown.Citation{Name: character.Name, Passage: character.Evidence})
		}
	}
}

// isFormOfName reports whether one of a and b has every word of the other, as HUGH LANG and HUGH do.
func isFormOfName(a, b string) bool {
	wordsA, wordsB := sheet.SplitWords(a), sheet.SplitWords(b)
	if len(wordsA) > len(wordsB) {
		wordsA, wordsB = wordsB, wordsA
	}
	return len(wordsA) > 0 && !slices.ContainsFunc(wordsA, func(word string) bool { return !slices.Contains(wordsB, word) })
}
