package edit

import (
	"cmp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"spiral/events/lazy"
	"spiral/templates/film/artifact"
	"spiral/templates/film/breakdown"
	"spiral/templates/film/continuity"
	"spiral/templates/film/sheet"
)

// describePerson returns a part's appearance and wardrobe, or else what the script's introduction says of them.
func (r *reader) describePerson(name string) string {
	return r.describePersonInShot(&artifact.Shot{}, name, nil)
}

// describePersonInShot describes what shot can show of a part. It omits each garment that one of omittedNouns names.
func (r *reader) describePersonInShot(shot *artifact.Shot, name string, omittedNouns []string) string {
	castSheet, shotWords := r.readSheet(r.castSheetPath(name)), sheet.NewWordSet(shot.Composition+" "+shot.Action)
	appearance := cmp.Or(continuity.FindState(shot.States, name, continuity.Look), castSheet.Get("Appearance"), breakdown.ExtractAppearance(r.findIntroduction(name), name))
	var hiddenNouns []string
	if hands := castSheet.Get("Hands"); hands != "" && showsOnlyHands(shot) {
		appearance, hiddenNouns = hands, slices.Concat(lowerGarments, headGarments)
	} else if isCloseUp(shot) {
		hiddenNouns = slices.Clone(lowerGarments)
	}
	omittedNouns = slices.Concat(omittedNouns, slices.DeleteFunc(hiddenNouns, shotWords.Has), []string{"none"})
	wardrobe := cmp.Or(continuity.FindState(shot.States, name, continuity.Wardrobe), castSheet.Get("Wardrobe"))
	garments := slices.DeleteFunc(sheet.SplitList(strings.TrimSuffix(wardrobe, ".")), func(garment string) bool {
		return slices.ContainsFunc(omittedNouns, func(noun string) bool { return endsWithAspect(garment, noun) })
	})
	if len(garments) > 0 && !strings.HasPrefix(garments[0], "bare") {
		garments[0] = "wearing " + garments[0]
	}
	return joinNonEmpty("; ", strings.TrimSuffix(appearance, "."), strings.Join(garments, ", "), describeCustomFields(castSheet))
}

// describeDesign returns the description of a set or a prop, or "" if design is nil.
func describeDesign(design *artifact.Entity) string {
	if design != nil {
		return joinNonEmpty("; ", strings.TrimSuffix(design.Get("Description"), "."), describeCustomFields(design.Sheet))
	}
	return ""
}

// standardEntityKeys lists the fields of an entity's sheet that are either read by name or not visual.
var standardEntityKeys = []string{
	"Appearance", "Wardrobe", "Hands", "Description", "Introduced", "Setting", "Part", "Speeches", "Speaks in", "Silent in", "Only heard in",
	"Also cued as", "Also called", "Voice", "Voice id", "Ruling", "Note", "Never",
}

// describeCustomFields returns the other fields of an entity's sheet, such as "hair: red".
func describeCustomFields(entitySheet sheet.Sheet) string {
	var clauses []string
	for _, field := range omitFields(entitySheet, standardEntityKeys...) {
		clauses = append(clauses, addLabel(strings.ToLower(field.Key), strings.TrimSuffix(field.Value, ".")))
	}
	return joinNonEmpty("; ", clauses...)
}

var garmentDetailPattern = lazy.Regexp(` (?:with|on|round|around) .*`)

// endsWithAspect reports whether aspect is the last noun of garment, as in "a green coat" and "a green coat with toggles".
func endsWithAspect(garment, aspect string) bool {
	head := garmentDetailPattern().ReplaceAllString(garment, "")
	return strings.HasSuffix(" "+string(continuity.NewText(head)), " "+string(continuity.NewText(aspect)))
}

var (
	// lowerGarments are outside the frame of a close-up of a face. headGarments are outside that of an insert of hands, too.
	lowerGarments = strings.Fields("trousers jeans shorts skirt tights socks shoes boots clogs trainers sneakers sandals slippers wellingtons waders skate skates")
	headGarments  = strings.Fields("hat cap helmet headscarf headwrap beanie beret veil glasses spectacles")
	handWords     = sheet.NewWordSet("hand hands finger fingers fingertip fingertips thumb thumbs palm palms fist wrist")
	legWords      = sheet.NewWordSet("leg legs knee knees shin ankle foot feet")
	faceWords     = sheet.NewWordSet("face head eye eyes mouth lips ear")
)

// showsOnlyHands reports whether shot is a detail that has hands and no face.
func showsOnlyHands(shot *artifact.Shot) bool {
	return isDetail(shot) && handWords.OccursIn(shot.Composition+" "+shot.Action) && !faceWords.OccursIn(shot.Composition)
}

// isCloseUp reports whether shot frames a face.
func isCloseUp(shot *artifact.Shot) bool {
	return shot.Framing == "close-up" || shot.Framing == "medium close-up"
}

// isDetail reports whether shot frames an object or a part of a body.
func isDetail(shot *artifact.Shot) bool {
	return shot.Framing == "insert" || shot.Framing == "extreme close-up"
}

// describeEntities returns one sentence for each person and prop in shot and for its set, with the entity's state at the start of
// shot. An entity in labelledNames has a reference image that was generated from its sheet, so its description is short.
func (r *reader) describeEntities(shot *artifact.Shot, labelledNames []string) (sentences []string) {
	describe := func(name, sheetDescription, description string) string {
		knownText := description
		if slices.Contains(labelledNames, strings.ToUpper(name)) {
			knownText = sheetDescription
			reference := joinClauses(shortenDescription(sheetDescription), "as in the reference labelled "+strings.ToUpper(name))
			if continuity.FindState(shot.States, name, continuity.Wardrobe)+continuity.FindState(shot.States, name, continuity.Look) != "" {
				reference, knownText = "as in the reference labelled "+strings.ToUpper(name)+", but now "+description, description
			}
			description = reference
		}
		if differences, _ := listDifferences(shot, name, knownText); len(differences) > 0 {
			description = joinNonEmpty("; ", description, strings.Join(differences, "; "))
		}
		return addLabel(name, description)
	}
	for _, name := range shot.Cast {
		_, replacedAspects := listDifferences(shot, name, r.describePerson(name))
		sentences = append(sentences, describe(name, r.describePerson(name), r.describePersonInShot(shot, name, replacedAspects)))
	}
	castDescription := " " + string(continuity.NewText(strings.Join(sentences, " "))) + " "
	for _, name := range shot.Props {
		// A prop that someone wears is already described with that person.
		if isWorn := strings.Contains(castDescription, " "+string(continuity.NewText(name))+" "); isWorn && !breakdown.MentionsName(strings.ToUpper(shot.Composition+" "+shot.Action), name) {
			continue
		}
		sheetDescription := describeDesign(r.designs.Find(name))
		sentences = append(sentences, cmp.Or(describe(name, sheetDescription, cmp.Or(continuity.FindState(shot.States, name, continuity.Look), sheetDescription)), name))
	}
	location := strings.ToUpper(shot.Location)
	sheetDescription := describeDesign(r.designs.FindLocation(location))
	setDescription := cmp.Or(continuity.FindState(shot.States, location, continuity.Look), sheetDescription)
	if isCloseUp(shot) || isDetail(shot) {
		// A tight frame shows little of the set, so give only the first clause of its description.
		setDescription, _, _ = strings.Cut(setDescription, ";")
	}
	return append(sentences, cmp.Or(describe(location, sheetDescription, setDescription), location))
}

// minShortDescriptionWords is the number of words after which a short description ends at the next clause boundary.
const minShortDescriptionWords = 5

// shortenDescription returns the leading clauses of description.
func shortenDescription(description string) string {
	words := strings.Fields(description)
	for i, word := range words {
		if strings.HasSuffix(word, ";") || i+1 >= minShortDescriptionWords && strings.HasSuffix(word, ",") {
			return strings.TrimRight(strings.Join(words[:i+1], " "), ",;")
		}
	}
	return description
}

// listDifferences returns the states of an entity at the start of shot that description does not state, and the aspects among
// them that replace a garment. It omits a whole wardrobe or look, who holds a prop if the composition names the prop, and the
// state of a leg that is out of frame.
func listDifferences(shot *artifact.Shot, name, description string) (differences, aspects []string) {
	knownWords := sheet.NewWordSet(description + " on")
	for _, entry := range shot.States {
		fact, isAbout := continuity.ParseState(entry, name)
		if !isAbout || fact.Aspect == continuity.Wardrobe || fact.Aspect == continuity.Look || !slices.ContainsFunc(sheet.SplitWords(fact.Value), func(word string) bool { return !knownWords.Has(word) }) ||
			fact.Aspect == continuity.Holder && breakdown.MentionsName(strings.ToUpper(shot.Composition), name) {
			continue
		}
		if (isCloseUp(shot) || isDetail(shot)) && legWords.OccursIn(fact.Value) && !legWords.OccursIn(shot.Composition+" "+shot.Action) {
			continue
		}
		if differences = append(differences, describeFact(&fact)); continuity.ReplacesGarment(fact.Value) {
			aspects = append(aspects, fact.Aspect)
		}
	}
	return differences, aspects
}

// describeFact returns the aspect and the value of fact.
func describeFact(fact *continuity.Fact) string {
	if fact.Value == "off" {
		return "no " + fact.Aspect
	}
	if fact.Aspect != continuity.Holder {
		return fact.Aspect + ": " + fact.Value
	}
	if position, isUnheld := strings.CutPrefix(fact.Value, "nobody"); isUnheld {
		return cmp.Or(strings.TrimLeft(position, ";, "), "held by nobody")
	}
	return "held by " + fact.Value
}

// describeChanges returns one clause for each change during shot.
func describeChanges(shot *artifact.Shot) (clauses []string) {
	for _, name := range sheet.RemoveDuplicates(slices.Concat(shot.Cast, shot.Props, []string{strings.ToUpper(shot.Location), continuity.World})) {
		for _, entry := range shot.Changes {
			if fact, isAbout := continuity.ParseState(entry, name); isAbout && fact.Value != "" {
				clauses = append(clauses, strings.TrimPrefix(name+" "+describeFact(&fact), continuity.World+" "))
			}
		}
	}
	return clauses
}

// applyChanges returns the states of shot at its last frame.
func applyChanges(shot *artifact.Shot) []string {
	states := slices.Clone(shot.States)
	for _, change := range shot.Changes {
		if label, _, hasValue := strings.Cut(change, ": "); hasValue {
			states = append(slices.DeleteFunc(states, func(state string) bool { return strings.HasPrefix(state, label+": ") }), change)
		}
	}
	return states
}

// describeAspect returns the value of an aspect at the start of shot, and its value at the end if the shot changes it.
func describeAspect(shot *artifact.Shot, entity, aspect string) string {
	startValue, endValue := continuity.FindState(shot.States, entity, aspect), continuity.FindState(shot.Changes, entity, aspect)
	if startValue != "" && endValue != "" {
		return startValue + " at first, then " + endValue
	}
	return startValue + endValue
}

func joinClauses(clauses ...string) string { return joinNonEmpty(", ", clauses...) }

func joinNonEmpty(separator string, texts ...string) string {
	return strings.Join(slices.DeleteFunc(slices.Clone(texts), func(text string) bool { return text == "" }), separator)
}

func addLabel(label, text string) string {
	if text == "" {
		return ""
	}
	return label + ": " + text
}

// joinSentences capitalizes each text that is not empty, and ends it with a period.
func joinSentences(texts ...string) string {
	var sentences []string
	for _, text := range texts {
		if runes := []rune(strings.TrimSpace(text)); len(runes) > 0 {
			lastRune, _ := utf8.DecodeLastRuneInString(strings.TrimSuffix(string(runes), `"`))
			if runes[0] = unicode.ToUpper(runes[0]); !strings.ContainsRune(".!?…。", lastRune) {
				runes = append(runes, '.')
			}
			sentences = append(sentences, string(runes))
		}
	}
	return strings.Join(sentences, " ")
}
