package breakdown

import (
	"slices"
	"strings"

	"spiral/templates/film/sheet"
)

// Category is a class of production element, named as in Final Draft's tagger.
type Category string

// The Category values that code assigns.
const (
	CastMembers      Category = "Cast Members"
	BackgroundActors Category = "Background Actors"
	Stunts           Category = "Stunts"
	Vehicles         Category = "Vehicles"
	Props            Category = "Props"
	Camera           Category = "Camera"
	SpecialEffects   Category = "Special Effects"
	Wardrobe         Category = "Wardrobe"
	MakeupAndHair    Category = "Makeup/Hair"
	Animals          Category = "Animals"
	Music            Category = "Music"
	Sound            Category = "Sound"
	SetDressing      Category = "Set Dressing"
	Greenery         Category = "Greenery"
	VisualEffects    Category = "Visual Effects"
)

// ListCategories returns every category, in the order of a breakdown sheet.
func ListCategories() []Category {
	return []Category{
		CastMembers, BackgroundActors, Stunts, Vehicles, Props, Camera, SpecialEffects, Wardrobe, MakeupAndHair, Animals, "Animal Wrangler", Music, Sound,
		"Art Department", SetDressing, Greenery, "Special Equipment", "Security", "Additional Labor", VisualEffects, "Mechanical Effects", "Miscellaneous",
	}
}

var categoryByAlias = map[string]Category{
	"extra": BackgroundActors, "background": BackgroundActors, "costume": Wardrobe, "makeup": MakeupAndHair, "hair": MakeupAndHair,
	"sfx": SpecialEffects, "effect": SpecialEffects, "vfx": VisualEffects, "picture vehicle": Vehicles, "hand prop": Props,
}

// ReadCategory returns the category that text names, in any case and in singular or plural, or "".
func ReadCategory(text string) Category {
	normalizeName := func(name string) string { return strings.TrimSuffix(strings.Join(sheet.SplitWords(name), " "), "s") }
	for _, category := range ListCategories() {
		if normalizeName(string(category)) == normalizeName(text) {
			return category
		}
	}
	return categoryByAlias[normalizeName(text)]
}

// Element is something that a department must supply for a scene.
type Element struct {
	Category Category
	Citation
}

// maxExcerptLength limits the length of a quoted passage, in characters.
const maxExcerptLength = 100

// Excerpt returns the passage, shortened so that it still contains the name.
func (c Citation) Excerpt() string {
	words, passage := tokenizeWords(c.Passage), c.Passage
	nameWords := tokenizeWords(c.Name)
	index := slices.IndexFunc(words, func(w word) bool {
		return slices.ContainsFunc(nameWords, func(nameWord word) bool { return strings.EqualFold(w.text, nameWord.text) })
	})
	if len(passage) > maxExcerptLength && index > contextWordCount {
		passage = "…" + passage[words[index-contextWordCount].offset:]
	}
	return sheet.TruncateText(passage, maxExcerptLength)
}

// FindElements returns the elements that English keywords in the action name, in the order of the script. Each cites its first sentence.
func (s *Scene) FindElements() (elements []Element) {
	isListed := map[string]bool{}
	for _, sentence := range s.ActionSentences() {
		words := tokenizeWords(sentence)
		for i := range words {
			category, name := classifyKeyword(words, i)
			key := string(category) + ":" + strings.TrimSuffix(name, "S")
			if category != "" && !isListed[key] && s.FindCharacter(name) == nil && !isFigurative(words, i) {
				isListed[key], elements = true, append(elements, Element{category, Citation{name, sentence}})
			}
		}
	}
	return elements
}

// ClassifyName returns the category of a thing with the given name, which is Props unless its last word is another category's noun.
func ClassifyName(name string) Category {
	if words := tokenizeWords(name); len(words) > 0 {
		if category := lookUpNoun(words[len(words)-1].text); category != "" {
			return category
		}
	}
	return Props
}

// classifyKeyword returns the category and the upper-case name of the element that ends at words[i], or "".
func classifyKeyword(words []word, i int) (Category, string) {
	w := words[i]
	name := strings.ToUpper(w.text)
	hasNext := i+1 < len(words) && words[i+1].gap == " "
	switch category := lookUpNoun(w.text); {
	case isGroupNoun(w.text) && !ambiguousGroupNouns.Has(w.text):
		return BackgroundActors, name
	case category == "" || i > 0 && w.isCapitalized():
		return lookUpEvent(w), name
	case hasNext && !w.isPossessive && (lookUpNoun(words[i+1].text) != "" || headNouns.Has(words[i+1].text) || isPersonNoun(words[i+1].text)):
		// The noun only modifies the next word, as in "bus stop".
		return "", ""
	case i > 0 && w.gap == " " && lookUpNoun(words[i-1].text) != "" && !words[i-1].isPossessive && !words[i-1].isCapitalized():
		return category, strings.ToUpper(words[i-1].text) + " " + name
	case i == 0 || isInNounPhrase(words, i):
		return category, name
	}
	return lookUpEvent(w), name
}

// isInNounPhrase reports whether a determiner, a possessive or a preposition precedes words[i] by at most three words.
func isInNounPhrase(words []word, i int) bool {
	for j := i - 1; j >= max(i-3, 0); j-- {
		// A plural form after a determiner and another word is usually a verb, as in "the man watches".
		if j < i-1 && strings.HasSuffix(strings.ToLower(words[i].text), "s") && verbLikeNouns.Has(words[i].text) {
			return false
		}
		if determiners.Has(words[j].text) || words[j].isPossessive || prepositions.Has(words[j].text) && !strings.EqualFold(words[j].text, "to") {
			return true
		}
	}
	return false
}

// isFigurative reports whether words[i] is in a simile, a negation or a quotation.
func isFigurative(words []word, i int) bool {
	return isQuoted(words, wordRange{i, i + 1}) || slices.ContainsFunc(words[max(i-3, 0):i], func(w word) bool { return figurativeWords.Has(w.text) })
}
