// Package production derives a production office's documents from a film's artifacts: each scene's elements, the shooting
// schedule, the cast's working days, and the changes between two drafts. It does no I/O.
package production

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"spiral/events"
	"spiral/templates/film/artifact"
	"spiral/templates/film/breakdown"
	"spiral/templates/film/continuity"
	"spiral/templates/film/screenplay"
	"spiral/templates/film/sheet"
)

// Film is the breakdown of a whole screenplay.
type Film struct {
	Title string
	// Scenes is in film order, and includes the omitted scenes.
	Scenes    []*Scene
	PageCount int
	// Cast lists the parts that are on screen, by descending scene count. A part's cast ID is its index plus one.
	Cast []string
	// HasPropSheets is false if only keywords identified the props and the other things.
	HasPropSheets bool
}

// Scene is the breakdown of one scene.
type Scene struct {
	breakdown.Slugline
	// Name is the scene's file name. Number is the script's number or, if the script has none, the scene's position.
	Name, Number string
	// IsNumbered is true if Number is from the script.
	IsNumbered, IsOmitted bool
	// Period is the heading's period or, for a relative time such as LATER, that of the previous scene.
	Period breakdown.Period
	// Page is the page on which the scene starts. Eighths is its length.
	Page, Eighths int
	Beat          string
	// Cast lists the parts on screen, and Voices those that are only heard.
	Cast, Voices []string
	Doubtful     []breakdown.Citation
	// Elements is sorted by category, and includes Cast.
	Elements []Element
	// script is the scene's Fountain text.
	script string
}

// IsNight reports whether the scene is scheduled as night work, which includes dusk.
func (s *Scene) IsNight() bool { return s.Period == breakdown.Night || s.Period == breakdown.Dusk }

// SheetPaths are the prefixes of the entity sheets that ReadFilm uses.
func SheetPaths() []string { return []string{artifact.CastDirectory, string(artifact.PropEntity)} }

// ReadFilm breaks down the scripts among files. It also uses the roster, entity sheets, records, sound cues and terms that files has.
func ReadFilm(files []events.File) *Film {
	textByPath := make(map[string]string, len(files))
	for _, file := range files {
		textByPath[file.Path] = file.Text
	}
	entities := artifact.ReadEntities(files)
	roster := entities.ReadRoster(files)
	film := &Film{
		Title:         cmp.Or(sheet.Sheet{Fields: screenplay.ParseScene(textByPath[screenplay.FrontPath]).Title}.Get("Title"), sheet.Parse(textByPath[artifact.TermsPath]).Get("Title")),
		HasPropSheets: slices.ContainsFunc(entities.All, func(entity *artifact.Entity) bool { return entity.Kind == artifact.PropEntity }),
	}
	period := breakdown.Day
	var scripts []string
	foldedFilm := continuity.Fold(files)
	for _, state := range foldedFilm.Scenes {
		script, casting := textByPath[screenplay.ScenePath(state.Scene)], foldedFilm.CastingByScene[state.Scene]
		parsedScene := roster.ParseScene(script)
		period, scripts = cmp.Or(parsedScene.Sluglines[0].Period(), period), append(scripts, script)
		scene := &Scene{
			Slugline: parsedScene.Sluglines[0], Name: state.Scene, Number: parsedScene.Number, IsNumbered: parsedScene.Number != "", IsOmitted: parsedScene.IsOmitted,
			Period: period, Eighths: parsedScene.PageEighths, Beat: parsedScene.SummarizeBeat(), Cast: state.Cast, Doubtful: casting.Doubtful, script: script,
		}
		finder := elementFinder{scene: &parsedScene, state: &state, cast: casting.Members, entities: entities, script: continuity.NewText(script)}
		scene.Elements = finder.listElements(textByPath[artifact.CuesPath.Expand(state.Scene)])
		parsedScene.RemoveCast(state.OffScreenNames)
		scene.listVoices(&parsedScene, entities)
		film.Scenes = append(film.Scenes, scene)
	}
	startPages, pageCount := breakdown.Paginate(scripts)
	for i, scene := range film.Scenes {
		scene.Page, film.PageCount = startPages[i], pageCount
	}
	film.assignNumbers()
	film.rankCast()
	return film
}

// listVoices sets Voices to the speakers of parsedScene that are only heard.
func (s *Scene) listVoices(parsedScene *breakdown.Scene, entities *artifact.Entities) {
	for _, character := range parsedScene.Characters {
		if name := entities.ResolveName(character.Name); character.SpeechCount > 0 && !character.IsOnScreen && !slices.Contains(s.Cast, name) && !slices.Contains(s.Voices, name) {
			s.Voices = append(s.Voices, name)
		}
	}
}

// assignNumbers gives each scene a unique Number. In a partly numbered script, the second unnumbered scene after 12 is "12+2", as
// is the second scene that repeats that number.
func (f *Film) assignNumbers() {
	hasNumbers := slices.ContainsFunc(f.Scenes, func(scene *Scene) bool { return scene.IsNumbered })
	baseNumber, countByNumber := "0", map[string]int{"0": 1}
	for i, scene := range f.Scenes {
		if !hasNumbers {
			scene.Number = strconv.Itoa(i + 1)
			continue
		}
		baseNumber = cmp.Or(strings.ToUpper(scene.Number), baseNumber)
		if scene.Number = baseNumber; countByNumber[baseNumber] > 0 {
			scene.Number = fmt.Sprintf("%s+%d", baseNumber, countByNumber[baseNumber])
		}
		countByNumber[baseNumber]++
	}
}

func (f *Film) rankCast() {
	sceneCountByName := map[string]int{}
	for _, scene := range f.Scenes {
		for _, name := range scene.Cast {
			if sceneCountByName[name]++; sceneCountByName[name] == 1 {
				f.Cast = append(f.Cast, name)
			}
		}
	}
	slices.SortStableFunc(f.Cast, func(a, b string) int { return sceneCountByName[b] - sceneCountByName[a] })
	for _, scene := range f.Scenes {
		// The cast is the first category of Elements.
		slices.SortFunc(scene.Elements[:len(scene.Cast)], func(a, b Element) int { return f.FindCastID(a.Name) - f.FindCastID(b.Name) })
	}
}

// FindCastID returns the number that stands for the named part on strips and reports, or 0.
func (f *Film) FindCastID(name string) int { return slices.Index(f.Cast, name) + 1 }

// ListCastIDs returns the sorted IDs of the cast of scene.
func (f *Film) ListCastIDs(scene *Scene) (ids []int) {
	for _, name := range scene.Cast {
		ids = append(ids, f.FindCastID(name))
	}
	slices.Sort(ids)
	return ids
}

// ListScenesToShoot returns the scenes that are not omitted.
func (f *Film) ListScenesToShoot() []*Scene {
	return slices.DeleteFunc(slices.Clone(f.Scenes), func(scene *Scene) bool { return scene.IsOmitted })
}

// SumEighths returns the total length of scenes.
func SumEighths(scenes []*Scene) (eighths int) {
	for _, scene := range scenes {
		eighths += scene.Eighths
	}
	return eighths
}
