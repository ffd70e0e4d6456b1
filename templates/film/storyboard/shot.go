package storyboard

import (
	"cmp"
	"slices"
	"strings"

	"spiral/events"
	"spiral/templates/film/artifact"
	"spiral/templates/film/continuity"
	"spiral/templates/film/sheet"
	"spiral/templates/film/staging"
	"spiral/templates/film/svg"
)

// A recipe's prompt is a shot's sheet, with these fields added.
const (
	// CharacterField and DesignField are "NAME: description", for a person and for a prop or a set.
	CharacterField, DesignField = "Character", "Design"
	// DrawingField is "NAME: PATH BLOB". The recipe names each drawing's blob, so that a manifest does not repeat its text.
	DrawingField = "Drawing"
	// StagingField is one line of the shot's staging.
	StagingField = "Staging"
	// MomentField is LastMoment for a shot's last frame, and is absent for its first.
	MomentField, LastMoment = "Moment", "last frame"
)

// shot is a parsed recipe.
type shot struct {
	artifact.Shot
	recipe  *events.Recipe
	fields  sheet.Sheet
	weather string
	// set is nil if the location has no drawing. drawingByName has the drawings of people and props, by normalized name.
	set           *Drawing
	drawingByName map[string]*Drawing
}

func readShot(recipe *events.Recipe) *shot {
	s := &shot{Shot: artifact.ReadShot(events.File{Text: recipe.Prompt}), recipe: recipe, fields: sheet.Parse(recipe.Prompt), drawingByName: map[string]*Drawing{}}
	if s.weather = s.fields.Get("Weather"); s.isLastFrame() {
		s.weather = cmp.Or(continuity.FindState(s.Changes, continuity.World, continuity.Weather), s.weather)
	}
	return s
}

func (s *shot) isLastFrame() bool { return s.fields.Get(MomentField) == LastMoment }

// loadDrawings parses the drawings that the recipe names. It skips an invalid one, which an export reports.
func (s *shot) loadDrawings(readText func(blob events.Hash) (string, error)) error {
	for _, field := range s.fields.GetAll(DrawingField) {
		words := strings.Fields(field)
		if len(words) < 3 {
			continue
		}
		name, kind := strings.Join(words[:len(words)-2], " "), artifact.ReadDrawingKind(words[len(words)-2])
		var blob events.Hash
		if kind == "" || blob.UnmarshalText([]byte(words[len(words)-1])) != nil {
			continue
		}
		text, err := readText(blob)
		if err != nil {
			return err
		}
		switch drawing, err := ParseDrawing(kind, text); {
		case err != nil:
		case kind == artifact.SetEntity:
			s.set = drawing
		default:
			s.drawingByName[artifact.NormalizeName(name)] = drawing
		}
	}
	return nil
}

func (s *shot) findDrawing(name string) *Drawing {
	return s.drawingByName[artifact.NormalizeName(name)]
}

// getDrawing returns the drawing of a person or a prop, or else a stock one.
func (s *shot) getDrawing(name string) *Drawing {
	if drawing := s.findDrawing(name); drawing != nil {
		return drawing
	}
	index := slices.IndexFunc(s.Cast, func(castName string) bool { return strings.EqualFold(castName, name) })
	if index < 0 {
		return newStockProp(name, s.findDescription(DesignField, name))
	}
	// List the states first, so that they take precedence over the sheet.
	var clauses []string
	for _, entry := range s.States {
		if fact, isAbout := continuity.ParseState(entry, name); isAbout && !strings.HasPrefix(fact.Value, "off") {
			clauses = append(clauses, fact.Value+" "+fact.Aspect)
		}
	}
	styleIndex := index
	if styleIndexes := s.recipe.Parameters.CharacterIndexes; index < len(styleIndexes) {
		styleIndex = styleIndexes[index]
	}
	return newStockPerson(name, strings.Join(append(clauses, s.findDescription(CharacterField, s.Cast[index])), "; "), styleIndex)
}

func (s *shot) findDescription(key, name string) string {
	for _, field := range s.fields.GetAll(key) {
		if description, found := strings.CutPrefix(field, name+":"); found {
			return description
		}
	}
	return ""
}

// buildStage returns the stage at the recipe's moment, and the view of it in a frame of the given size. isStaged is false if the
// layout is derived.
func (s *shot) buildStage(frameSize svg.Point) (_ *stage, view svg.Box, isStaged bool) {
	minExtent, lines := findShotSize(s.Framing).minExtent, s.fields.GetAll(StagingField)
	if len(lines) == 0 {
		derivedStage := newStage(s.deriveFrame(), s.set, s.getDrawing)
		view = fitView(derivedStage.measureSubjects(), minExtent, frameSize)
		return derivedStage, view.Transform(svg.Identity.Translate(s.computeViewShift()*view.Size().X, 0)), false
	}
	stagedShot, _ := staging.ParseShot(lines) // the task's check reports the problems
	shownStage, otherStage := newStage(stagedShot.Start, s.set, s.getDrawing), newStage(stagedShot.End, s.set, s.getDrawing)
	if s.isLastFrame() {
		shownStage, otherStage = otherStage, shownStage
	}
	subjects := shownStage.measureSubjects()
	if slices.Equal(stagedShot.Start.Subjects, stagedShot.End.Subjects) { // the camera does not move
		subjects = subjects.Union(otherStage.measureSubjects())
	}
	return shownStage, fitView(subjects, minExtent, frameSize), true
}
