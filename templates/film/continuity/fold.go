package continuity

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"spiral/events"
	"spiral/templates/film/artifact"
	"spiral/templates/film/breakdown"
	"spiral/templates/film/screenplay"
	"spiral/templates/film/sheet"
)

// SceneState is what a scene starts with and what changes in it, for the entities in that scene.
type SceneState struct {
	Scene, Heading string
	// SceneNumber is the shooting script's number of the scene, or empty.
	SceneNumber string
	// IsIntercut is true if the previous scene ends by announcing an intercut with this one.
	IsIntercut bool
	// Cast, Props and Set name the scene's entities.
	Cast, Props []string
	Set         string
	// OffScreenNames are the names that the record removes from the cast.
	OffScreenNames []string
	// Start is sorted by entity and aspect. Changes is in the order of the script.
	Start, Changes []Fact
}

// Film is the result of folding every scene's record.
type Film struct {
	// Scenes is in film order.
	Scenes         []SceneState
	Contradictions []Contradiction
	// CastingByScene has the evidence for each scene's Cast, and its doubtful names.
	CastingByScene map[string]Casting
}

// strand is the state of one line of story time after its latest scene.
type strand struct {
	factByKey map[key]Fact
	// endTime is the period at the end of that scene.
	endTime Fact
	// lastCast is the cast of that scene.
	lastCast []string
}

// sceneInput is one scene with its record. The record has only facts whose passage is in the script.
type sceneInput struct {
	name string
	breakdown.Scene
	Record
}

// Fold computes the film's continuity from files: the scripts, the scene order, the records and the entities' sheets.
func Fold(files []events.File) Film {
	entities, textByPath := artifact.ReadEntities(files), map[string]string{}
	for _, file := range files {
		textByPath[file.Path] = file.Text
	}
	film := Film{CastingByScene: map[string]Casting{}}
	strandByName, roster, isIntercut := map[string]*strand{}, entities.ReadRoster(files), false
	for _, name := range artifact.ListInFilmOrder(files, artifact.ScriptPath) {
		script := textByPath[screenplay.ScenePath(name)]
		scene := &sceneInput{name: name, Scene: roster.ParseScene(script), Record: ReadRecord(name, sheet.Parse(textByPath[artifact.RecordPath.Expand(name)]))}
		if scene.IsOmitted {
			film.Scenes = append(film.Scenes, SceneState{Scene: name, Heading: scene.Sluglines[0].Heading, SceneNumber: scene.Number})
			continue
		}
		scriptText := NewText(script)
		scene.Facts = slices.DeleteFunc(scene.Facts, func(fact Fact) bool { return !scriptText.Contains(fact.Passage) })
		for i := range scene.Facts {
			scene.Facts[i].Entity = entities.ResolveName(scene.Facts[i].Entity)
		}
		if strandByName[scene.Strand] == nil {
			strandByName[scene.Strand] = &strand{factByKey: map[key]Fact{}}
		}
		current := strandByName[scene.Strand]
		film.Contradictions = append(film.Contradictions, current.findContradictions(scene, entities)...)
		casting := castScene(scene, scriptText, current.lastCast, entities, roster)
		state := newSceneState(scene, casting.ListNames(), entities)
		current.applyScene(scene, &state)
		film.CastingByScene[name] = casting
		state.IsIntercut, isIntercut = isIntercut, scene.EndsWithIntercut
		film.Scenes = append(film.Scenes, state)
	}
	return film
}

// applyScene advances the strand through scene, and sets the Start and Changes of state.
func (s *strand) applyScene(scene *sceneInput, state *SceneState) {
	maps.DeleteFunc(s.factByKey, func(_ key, fact Fact) bool {
		return fact.Span == ForScene && scene.Gap != Directly || fact.Span == ForDay && scene.Gap == AnotherDay
	})
	changedKeys := map[key]bool{}
	for _, fact := range scene.Facts {
		switch earlierFact, isKnown := s.factByKey[fact.key()]; {
		case fact.IsChange || changedKeys[fact.key()]:
			fact.IsChange, changedKeys[fact.key()] = true, true
			state.Changes = append(state.Changes, fact)
		case !isKnown || NewText(earlierFact.Value) != NewText(fact.Value):
			s.factByKey[fact.key()] = fact
		}
	}
	names := slices.Concat(state.Cast, state.Props, []string{state.Set, World})
	for _, fact := range s.factByKey {
		if slices.Contains(names, fact.Entity) {
			fact.IsChange = false
			state.Start = append(state.Start, fact)
		}
	}
	slices.SortFunc(state.Start, func(a, b Fact) int { return cmp.Or(cmp.Compare(a.Entity, b.Entity), cmp.Compare(a.Aspect, b.Aspect)) })
	for _, fact := range state.Changes {
		s.factByKey[fact.key()] = fact
	}
	s.endTime, s.lastCast = s.describeEndTime(scene), state.Cast
}

func newSceneState(scene *sceneInput, cast []string, entities *artifact.Entities) SceneState {
	slugline := scene.Sluglines[0]
	state := SceneState{Scene: scene.name, Heading: slugline.Heading, SceneNumber: scene.Number, Set: entities.ResolveName(slugline.Location), Cast: cast, OffScreenNames: scene.OffScreenNames}
	state.Props = entities.ListMentionedProps(strings.Join(scene.ActionSentences(), " "))
	for _, fact := range scene.Facts {
		if entities.KindOf(fact.Entity) != artifact.CastEntity && !slices.Contains(cast, fact.Entity) && fact.Entity != World && fact.Entity != state.Set {
			state.Props = append(state.Props, fact.Entity)
		}
	}
	state.Props = sheet.RemoveDuplicates(state.Props)
	return state
}

var stateColumns = []string{"Entity", "Aspect", "Kind", "Value", "Scene", "Passage"}

// ToSheet converts the state to a sheet.
func (s *SceneState) ToSheet() sheet.Sheet {
	out := sheet.Sheet{Title: s.Heading, Columns: stateColumns}
	out.Add(artifact.SceneNumberKey, s.SceneNumber)
	if s.IsIntercut {
		out.Add("Intercut", "with the previous scene")
	}
	out.Add("Set", s.Set)
	out.AddList("Cast", s.Cast)
	out.AddList(offScreenKey, s.OffScreenNames)
	out.AddList("Props", s.Props)
	for _, fact := range slices.Concat(s.Start, s.Changes) {
		out.AddRow(fact.Entity, fact.Aspect, fact.formatKind(), fact.Value, fact.Scene, fact.Passage)
	}
	return out
}

// ReadSceneState parses the text that ToSheet produces for scene.
func ReadSceneState(scene, text string) SceneState {
	input := sheet.Parse(text)
	state := SceneState{Scene: scene, Heading: input.Title, SceneNumber: input.Get(artifact.SceneNumberKey), IsIntercut: input.Get("Intercut") != "",
		Set: input.Get("Set"), Cast: input.GetList("Cast"), OffScreenNames: input.GetList(offScreenKey), Props: input.GetList("Props")}
	for _, row := range input.Rows {
		rowSheet := sheet.Sheet{Columns: input.Columns, Rows: [][]string{row}}
		for _, fact := range ReadRecord(input.GetCell(row, "Scene"), rowSheet).Facts {
			if fact.IsChange {
				state.Changes = append(state.Changes, fact)
			} else {
				state.Start = append(state.Start, fact)
			}
		}
	}
	return state
}
