package production

import (
	"cmp"
	"slices"
	"strings"

	"spiral/templates/film/artifact"
	"spiral/templates/film/breakdown"
	"spiral/templates/film/continuity"
	"spiral/templates/film/screenplay"
	"spiral/templates/film/sheet"
)

// KeywordSource is the Source of an element that a keyword identified.
const KeywordSource = "keyword"

// Element is something that a department must supply for a scene.
type Element struct {
	breakdown.Element
	// Source is the path of the artifact that defines the element, or KeywordSource.
	Source string
}

// elementFinder lists the elements of one scene.
type elementFinder struct {
	scene    *breakdown.Scene
	state    *continuity.SceneState
	cast     []breakdown.Citation
	entities *artifact.Entities
	script   continuity.Text
	elements []Element
}

// listElements returns the elements from the entity sheets and from cuesText, and then the keywords that those do not cover.
func (f *elementFinder) listElements(cuesText string) []Element {
	f.addCast()
	f.addProps()
	f.addCues(sheet.Parse(cuesText))
	sheetElements := slices.Clone(f.elements)
	for _, keyword := range f.scene.FindElements() {
		if f.entities.Find(keyword.Name) == nil && !slices.ContainsFunc(sheetElements, func(element Element) bool { return element.coversKeyword(keyword) }) {
			f.elements = append(f.elements, Element{keyword, KeywordSource})
		}
	}
	categories := breakdown.ListCategories()
	slices.SortStableFunc(f.elements, func(a, b Element) int {
		return slices.Index(categories, a.Category) - slices.Index(categories, b.Category)
	})
	return f.elements
}

// coversKeyword reports whether keyword is a word of the element's name, or a sound in the element's passage.
func (e Element) coversKeyword(keyword breakdown.Element) bool {
	if keyword.Category == breakdown.Sound || keyword.Category == breakdown.Music {
		return e.Category == keyword.Category && strings.Contains(keyword.Passage, e.Passage)
	}
	return sheet.NewWordSet(e.Name).Has(keyword.Name)
}

func (f *elementFinder) addElement(category breakdown.Category, name, passage, source string) {
	f.elements = append(f.elements, Element{breakdown.Element{Category: category, Citation: breakdown.Citation{Name: name, Passage: passage}}, source})
}

// addCast adds each part on screen, and the wardrobe that its sheet or the folded state gives it.
func (f *elementFinder) addCast() {
	for _, member := range f.cast {
		name, passage, entity := member.Name, member.Passage, f.entities.Find(member.Name)
		f.addElement(breakdown.CastMembers, name, passage, screenplay.ScenePath(f.state.Scene))
		hasChangedWardrobe := false
		for _, fact := range slices.Concat(f.state.Start, f.state.Changes) {
			if fact.Entity == name && fact.Aspect == continuity.Wardrobe {
				f.addElement(breakdown.Wardrobe, name+": "+fact.Value, fact.Passage, artifact.RecordPath.Expand(cmp.Or(fact.Scene, f.state.Scene)))
				hasChangedWardrobe = hasChangedWardrobe || !fact.IsChange
			}
		}
		if entity != nil && entity.Get("Wardrobe") != "" && !hasChangedWardrobe {
			f.addElement(breakdown.Wardrobe, name+": "+entity.Get("Wardrobe"), passage, entity.Path)
		}
	}
}

func (f *elementFinder) findFactPassage(name string) string {
	for _, fact := range slices.Concat(f.state.Changes, f.state.Start) {
		if fact.Entity == name {
			return fact.Passage
		}
	}
	return ""
}

// addProps adds the scene's props, in the category that their sheets give.
func (f *elementFinder) addProps() {
	if len(f.state.Props) == 0 {
		return
	}
	passageByName := map[string]string{}
	for _, sentence := range f.scene.ActionSentences() {
		for _, name := range f.entities.ListMentionedProps(sentence) {
			passageByName[name] = cmp.Or(passageByName[name], sentence)
		}
	}
	for _, name := range f.state.Props {
		if entity := f.entities.Find(name); entity != nil && entity.Kind == artifact.PropEntity {
			category := cmp.Or(breakdown.ReadCategory(entity.Get("Category")), breakdown.ClassifyName(name))
			f.addElement(category, name, cmp.Or(passageByName[name], f.findFactPassage(name)), entity.Path)
		}
	}
}

// addCues adds each effect and each piece of music whose quotation is in the scene.
func (f *elementFinder) addCues(cues sheet.Sheet) {
	for _, row := range cues.Rows {
		category := map[string]breakdown.Category{"effect": breakdown.Sound, "music": breakdown.Music}[strings.ToLower(cues.GetCell(row, "Kind"))]
		name, passage := strings.ToUpper(cues.GetCell(row, "Cue")), strings.TrimSuffix(continuity.TrimQuotationMarks(cues.GetCell(row, "At")), "…")
		if category != "" && f.script.Contains(passage) && !slices.ContainsFunc(f.elements, func(element Element) bool { return element.Name == name }) {
			f.addElement(category, name, passage, artifact.CuesPath.Expand(f.state.Scene))
		}
	}
}
