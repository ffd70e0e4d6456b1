// Package continuity folds Editorial's record of each scene into the state at every scene and shot, and finds the contradictions
// between scenes. Every fact has the passage of the script that states it.
package continuity

import (
	"cmp"
	"slices"
	"strings"

	"spiral/templates/film/breakdown"
	"spiral/templates/film/sheet"
)

// World is the entity whose aspects are the weather and the time of day.
const World = "WORLD"

// The aspects that code interprets. Any other aspect, such as a garment, is free text.
const (
	Weather   = "weather"
	TimeOfDay = "time"
	Holder    = "holder"
	Condition = "condition"
	// Wardrobe replaces the Wardrobe on a person's sheet, and Look replaces the Description on the sheet of a prop or a set.
	Wardrobe = "wardrobe"
	Look     = "look"
)

// Gap is the story time between a scene and the previous scene of its strand.
type Gap string

// The Gap values.
const (
	Directly   Gap = "directly"
	SameDay    Gap = "same day"
	AnotherDay Gap = "another day"
)

// Span is how long a fact holds unless a later fact replaces it.
type Span string

// The Span values.
const (
	// ForScene includes the scenes that follow directly.
	ForScene Span = "scene"
	ForDay   Span = "day"
	ForFilm  Span = "film"
)

// Fact is the value of one aspect of an entity.
type Fact struct {
	Entity, Aspect, Value string
	// IsChange is true if the value comes about during the scene, and false if the scene shows it as already so.
	IsChange bool
	Span     Span
	// Scene is the scene that contains Passage.
	Scene, Passage string
}

// key identifies the aspect that a fact sets.
type key struct{ entity, aspect string }

func (f *Fact) key() key { return key{f.Entity, f.Aspect} }

// Label names the fact's entity and aspect.
func (f *Fact) Label() string { return f.Entity + " " + f.Aspect }

// Record is Editorial's record of one scene.
type Record struct {
	// Strand names the line of story time, such as "present" or "past". Each strand has its own state.
	Strand string
	Gap    Gap
	// Cast lists the people on screen whom the scene's text names. It replaces the rules' silent cast if HasCast is true.
	Cast    []string
	HasCast bool
	// UnnamedCast lists the people on screen whom the text does not name, each with a passage such as "the brothers wave".
	UnnamedCast []breakdown.Citation
	// OffScreenNames lists the names that are not on screen, even if they have a cue without a mark such as V.O.
	OffScreenNames []string
	Facts          []Fact
}

// MainStrand is the strand of a record that names none.
const MainStrand = "present"

// UnnamedCastKey is the key of a record's field whose value is "NAME: passage".
const UnnamedCastKey = "Also present"

const offScreenKey, noCast = "Off screen", "none"

var recordColumns = []string{"Entity", "Aspect", "Kind", "Value", "Lasts", "Passage"}

// ReadRecord parses the record of scene. It skips a row without an entity, an aspect or a value.
func ReadRecord(scene string, input sheet.Sheet) Record {
	record := Record{Strand: cmp.Or(strings.ToLower(input.Get("Strand")), MainStrand), Gap: SameDay}
	record.Cast, record.HasCast, record.OffScreenNames = readNames(input.GetList("Cast")), input.Get("Cast") != "", readNames(input.GetList(offScreenKey))
	for _, value := range input.GetAll(UnnamedCastKey) {
		names, passage, _ := strings.Cut(value, ":")
		for _, name := range readNames(sheet.SplitList(names)) {
			record.UnnamedCast = append(record.UnnamedCast, breakdown.Citation{Name: name, Passage: TrimQuotationMarks(passage)})
		}
	}
	if gap := Gap(strings.ToLower(input.Get("Follows"))); gap == Directly || gap == AnotherDay {
		record.Gap = gap
	}
	for _, row := range input.Rows {
		fact := Fact{
			Entity: strings.ToUpper(input.GetCell(row, "Entity")), Aspect: strings.ToLower(input.GetCell(row, "Aspect")), Value: input.GetCell(row, "Value"),
			IsChange: strings.EqualFold(input.GetCell(row, "Kind"), "becomes"), Span: Span(strings.ToLower(input.GetCell(row, "Lasts"))),
			Scene: scene, Passage: TrimQuotationMarks(input.GetCell(row, "Passage")),
		}
		if !slices.Contains([]Span{ForScene, ForDay, ForFilm}, fact.Span) {
			fact.Span = map[bool]Span{true: ForDay, false: ForFilm}[fact.Entity == World]
		}
		if fact.Entity != "" && fact.Aspect != "" && fact.Value != "" {
			record.Facts = append(record.Facts, fact)
		}
	}
	return record
}

// readNames returns the upper-case names in items, without any remark in parentheses. The item "none" is no name.
func readNames(items []string) (names []string) {
	for _, item := range items {
		if name := strings.ToUpper(breakdown.StripParentheticals(item)); !slices.Contains([]Text{"", noCast, "nobody"}, NewText(name)) {
			names = append(names, name)
		}
	}
	return names
}

// ToSheet converts the record to a sheet with the given title.
func (r *Record) ToSheet(title string) sheet.Sheet {
	out := sheet.Sheet{Title: title, Columns: recordColumns}
	out.Add("Strand", r.Strand)
	out.Add("Follows", string(r.Gap))
	if r.HasCast {
		out.Add("Cast", cmp.Or(strings.Join(r.Cast, ", "), noCast))
	}
	for _, citation := range r.UnnamedCast {
		out.Add(UnnamedCastKey, citation.Name+": "+citation.Passage)
	}
	out.AddList(offScreenKey, r.OffScreenNames)
	for _, fact := range r.Facts {
		out.AddRow(fact.Entity, fact.Aspect, fact.formatKind(), fact.Value, string(fact.Span), fact.Passage)
	}
	return out
}

func (f *Fact) formatKind() string {
	if f.IsChange {
		return "becomes"
	}
	return "is"
}
