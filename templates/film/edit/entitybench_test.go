package edit

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"spiral/events"
	"spiral/gateway/calls"
	"spiral/templates/film/artifact"
)

// benchShot is the entity schedule of one shot of EntityBench (He, Wei, Yang and Ordonez, arXiv:2605.15199).
type benchShot struct {
	Characters, Places, Objects []string
	takeName                    string
}

// readEpisode converts an EntityBench script to a film's files. Each entity gets a sheet, and each shot lists its entities.
func readEpisode(t *testing.T, file string) (textByPath map[string]string, shots []benchShot) {
	var episode struct {
		Scenes []struct {
			Number  int      `json:"scene_num"`
			Actions []string `json:"action_descriptions"`
		}
		Schedule map[string]benchShot `json:"entity_schedule"`
	}
	data, err := os.ReadFile(file)
	if err != nil {
		t.Fatal(err)
	}
	if err := json.Unmarshal(data, &episode); err != nil {
		t.Fatal(err)
	}
	textByPath = map[string]string{}
	// Number the entities, because some names contain a comma or a parenthesis, which a shot's lists treat as syntax.
	idByName := map[string]string{}
	addSheets := func(kind artifact.EntityKind, names []string) (ids []string) {
		for _, name := range names {
			if name = string(kind) + name; idByName[name] == "" {
				idByName[name] = fmt.Sprintf("E%d", len(idByName))
				textByPath[string(kind)+strings.ToLower(idByName[name])+".md"] = "# " + idByName[name] + "\n"
			}
			if !slices.Contains(ids, idByName[name]) {
				ids = append(ids, idByName[name])
			}
		}
		return ids
	}
	for _, scene := range episode.Scenes {
		for i, action := range scene.Actions {
			schedule, sceneName, number := episode.Schedule[fmt.Sprintf("%d:%d", scene.Number, i+1)], fmt.Sprintf("%03d", scene.Number), fmt.Sprintf("%02d", i+1)
			shot := benchShot{addSheets(artifact.CastEntity, schedule.Characters), addSheets(artifact.SetEntity, schedule.Places), addSheets(artifact.PropEntity, schedule.Objects), TakeName(sceneName, number)}
			// A shot has one location, so list any further place among its props.
			locationCount := min(len(shot.Places), 1)
			textByPath[artifact.ShotPath(sceneName, number)] = fmt.Sprintf("# Shot\n- Framing: %s\n- Cast: %s\n- Location: %s\n- Props: %s\n", guessFraming(action),
				strings.Join(shot.Characters, ", "), strings.Join(shot.Places[:locationCount], ""), strings.Join(slices.Concat(shot.Objects, shot.Places[locationCount:]), ", "))
			shots = append(shots, shot)
		}
	}
	return textByPath, shots
}

func guessFraming(action string) string {
	for _, framing := range []string{"extreme close-up", "over-the-shoulder", "medium close-up", "close-up", "wide"} {
		if strings.Contains(strings.ToLower(action), framing) {
			return framing
		}
	}
	return "medium"
}

// selectionCounts is the result of reference selection for a set of shots.
type selectionCounts struct {
	shots, completeShots, appearances, coveredAppearances, references int
	// returns counts the shots whose place an earlier shot has shown.
	returns, returnsWithEarlierFrame int
	// portraitAppearances is the number of appearances that portraits of the cast alone could cover within the limit.
	portraitAppearances int
}

func (c *selectionCounts) addEpisode(t *testing.T, textByPath map[string]string, shots []benchShot, limit int) {
	orders := planFilm(t, textByPath, map[events.MediaTool]calls.Capabilities{events.Image: {MaxReferences: limit}})
	placeByTake := map[string]string{}
	for _, shot := range shots {
		entities, references, coveredEntities := slices.Concat(shot.Characters, shot.Places, shot.Objects), orders[shot.takeName].References, map[string]bool{}
		place := strings.Join(shot.Places[:min(len(shot.Places), 1)], "")
		for _, reference := range references {
			name, _, _ := strings.Cut(reference.Label, ",")
			if _, isOrdered := orders[reference.Name]; !isOrdered || reference.IsAdvisory && placeByTake[reference.Name] != place || !reference.IsAdvisory && !slices.Contains(entities, name) {
				t.Errorf("%s shows %q, and receives %+v", shot.takeName, entities, reference)
			}
			if reference.IsAdvisory {
				c.returnsWithEarlierFrame++
			} else {
				coveredEntities[name] = true
			}
		}
		if len(references) > limit || len(coveredEntities) != min(len(entities), limit) {
			t.Errorf("with a limit of %d, %s shows %q, and receives %+v", limit, shot.takeName, entities, references)
		}
		if len(coveredEntities) == len(entities) {
			c.completeShots++
		}
		if place != "" && slices.Contains(slices.Collect(maps.Values(placeByTake)), place) {
			c.returns++
		}
		placeByTake[shot.takeName] = place
		c.shots, c.references, c.appearances, c.coveredAppearances = c.shots+1, c.references+len(references), c.appearances+len(entities), c.coveredAppearances+len(coveredEntities)
		c.portraitAppearances += min(len(shot.Characters), limit)
	}
}

// TestSelectionOnEntityBench logs the figures in docs/media.md.
func TestSelectionOnEntityBench(t *testing.T) {
	directory := os.Getenv("SPIRAL_ENTITYBENCH")
	if directory == "" {
		t.Skip("set SPIRAL_ENTITYBENCH to the directory data/scripts of github.com/Catherine-R-He/EntityBench")
	}
	files, err := filepath.Glob(filepath.Join(directory, "*.json"))
	if err != nil || len(files) == 0 {
		t.Fatalf("no scripts in %s: %v", directory, err)
	}
	for _, limit := range []int{4, 8, 14, 16} {
		var c selectionCounts
		for _, file := range files {
			textByPath, shots := readEpisode(t, file)
			c.addEpisode(t, textByPath, shots, limit)
		}
		computePercent := func(count, total int) float64 { return 100 * float64(count) / float64(total) }
		t.Logf("limit %d: %.1f%% of %d appearances (portraits alone: %.1f%%), %.1f%% of %d shots complete, an earlier frame in %.1f%% of %d returns, %.1f references per shot",
			limit, computePercent(c.coveredAppearances, c.appearances), c.appearances, computePercent(c.portraitAppearances, c.appearances), computePercent(c.completeShots, c.shots), c.shots,
			computePercent(c.returnsWithEarlierFrame, c.returns), c.returns, float64(c.references)/float64(c.shots))
	}
}
