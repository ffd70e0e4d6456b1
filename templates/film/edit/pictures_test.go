package edit

import (
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"

	"spiral/events"
	"spiral/gateway/calls"
	"spiral/harness/assets"
)

const stopFields = "- Setting: EXT\n- Location: STOP\n- Time: NIGHT\n"

var stopFilm = map[string]string{
	"look/bible.md":             "# Look bible\n- Aspect ratio: 16:9\n- Style: grainy film\n- Never: lens flare\n- Palette: #102030, #405060\n",
	"look/scenes/stop.md":       "# EXT. STOP - NIGHT\n- Light: one lamp (#e3b56b), hard\n- Palette: #0b1320\n",
	"look/sets/stop.md":         "# STOP\n- Setting: EXT\n",
	"look/props/mitten.md":      "# MITTEN\n- Description: a small hand-knitted red mitten, with a cream cuff\n",
	"look/props/unseen.md":      "# UNSEEN\n- Description: in no shot\n",
	"characters/cast/ana.md":    "# ANA\n- Appearance: a tall woman of 40, grey eyes\n- Wardrobe: green coat, black boots\n- Voice: low and dry\n- Note: check with Bob\n",
	"characters/cast/bo.md":     "# BO\n- Appearance: a boy of six years, freckled\n- Voice: piping\n",
	"characters/scenes/stop.md": "# EXT. STOP - NIGHT\n\n| Cue | Plays it |\n|---|---|\n| BO | to be brave |\n",
	"shots/stop/01.md": "# Shot 01\n- Framing: wide\n- Cast: ANA, BO\n- Props: MITTEN\n- Move: static\n- Duration: 4s\n- Note: a stray remark\n" + stopFields +
		"- Composition: ANA stands left under the lamp with the MITTEN, and BO right with his back to the camera\n- Action: Ana hands the mitten over.\n" +
		"- Line: ANA: (softly) Take it.\n- State: MITTEN holder: ANA\n- State: WORLD weather: dry\n- Change: MITTEN holder: BO\n- Change: WORLD weather: sleet\n",
	"shots/stop/02.md": "# Shot 02\n- Framing: close-up\n- Cast: ANA\n- Move: static\n- Duration: 3s\n" + stopFields +
		"- Composition: the face of ANA high in the frame, looking right\n- Action: Ana shivers.\n- Line: BO (O.S.): Thanks.\n- State: ANA coat: off\n- State: WORLD weather: sleet\n",
}

var fullCapabilities = map[events.MediaTool]calls.Capabilities{
	events.Image: {MaxReferences: 8},
	events.Video: {MaxReferences: 2, HasFirstFrame: true, HasLastFrame: true, HasReferencesWithFrames: true, HasSpeech: true},
}

func listLabels(order assets.Order) (labels []string) {
	for _, reference := range order.References {
		label, _, _ := strings.Cut(reference.Label, ":")
		labels = append(labels, label)
	}
	return labels
}

func TestReferencesCoverEachEntityBeforeASecondView(t *testing.T) {
	allLabels := []string{"ANA, front view", "BO, front view", "STOP, the set, empty", "MITTEN, the prop", "ANA, side view", "BO, back view"}
	for limit := range 8 {
		orders := planFilm(t, stopFilm, map[events.MediaTool]calls.Capabilities{events.Image: {MaxReferences: limit}})
		still := orders["takes/stop/01"]
		if labels := listLabels(still); !slices.Equal(labels, allLabels[:min(limit, len(allLabels))]) {
			t.Errorf("with a limit of %d, the labels are %q", limit, labels)
		}
		if hasFullDescription := strings.Contains(still.Recipe.Prompt, "cream cuff"); hasFullDescription != (limit < 4) {
			t.Errorf("with a limit of %d, the prompt is %q", limit, still.Recipe.Prompt)
		}
		if _, isOrdered := orders["references/cast/bo/back"]; isOrdered != (limit >= 6) {
			t.Errorf("with a limit of %d, the back view is ordered: %t", limit, isOrdered)
		}
		if _, isOrdered := orders["references/props/unseen"]; isOrdered {
			t.Error("a prop that no shot shows has a reference image")
		}
	}
	closeUp := planFilm(t, stopFilm, fullCapabilities)["takes/stop/02"]
	if labels := listLabels(closeUp); !slices.Equal(labels, []string{"ANA, front view", "STOP, the set, empty", "EARLIER FRAME of STOP", "ANA, side view"}) ||
		closeUp.References[2].Name != "takes/stop/01" || !closeUp.References[2].IsAdvisory {
		t.Errorf("the close-up has the references %+v", closeUp.References)
	}
}

func TestPromptsAreCompiledForTheirGenerator(t *testing.T) {
	silentModel := map[events.MediaTool]calls.Capabilities{events.Video: {Lengths: []int{8}}}
	for _, test := range []struct {
		name               string
		capabilitiesByTool map[events.MediaTool]calls.Capabilities
		expected, excluded []string
	}{
		{"takes/stop/01", fullCapabilities, []string{"under the lamp", "Weather: dry", "labelled MITTEN", "one lamp, hard"}, []string{"hands the mitten", "Take it", "sleet", "black boots"}},
		{"takes/stop/01-end", fullCapabilities, []string{"held by BO", "Weather: sleet", "FIRST FRAME"}, []string{"dry", "under the lamp"}},
		{"takes/stop/01-video", fullCapabilities, []string{"hands the mitten", `ANA says (voice: low and dry; played: softly): "Take it." `, "weather: sleet"}, []string{"under the lamp", "Thanks"}},
		{"takes/stop/02", fullCapabilities, []string{"no coat", "Weather: sleet"}, []string{"shivers", "MITTEN", "BO"}},
		{"takes/stop/02-video", fullCapabilities, []string{"Ana shivers", `BO, who is not in the frame, says (voice: piping; played: to be brave): "Thanks."`}, []string{"Take it"}},
		{"takes/stop/01-video", silentModel, []string{"under the lamp", "green coat", "ANA is seen speaking", "the first 4 seconds"}, []string{"Take it", "labelled"}},
		{"references/cast/ana/front", fullCapabilities, []string{"grey eyes", "black boots", "Grainy film"}, []string{"low and dry"}},
	} {
		prompt := planFilm(t, stopFilm, test.capabilitiesByTool)[test.name].Recipe.Prompt
		for _, text := range test.expected {
			if !strings.Contains(prompt, text) {
				t.Errorf("the prompt of %s lacks %q: %s", test.name, text, prompt)
			}
		}
		for _, text := range append(test.excluded, "#", "lens flare", "stray remark", "Bob") {
			if strings.Contains(prompt, text) {
				t.Errorf("the prompt of %s contains %q: %s", test.name, text, prompt)
			}
		}
	}
	orders := planFilm(t, stopFilm, fullCapabilities)
	if first, second := orders["takes/stop/01-video"], orders["takes/stop/02-video"]; first.EndFrameName != "takes/stop/01-end" || second.EndFrameName != "" || first.Recipe.Parameters.Speaker != "ANA" {
		t.Errorf("the clips are %+v and %+v", first, second)
	}
	if clip := planFilm(t, stopFilm, silentModel)["takes/stop/01-video"]; clip.SourceName+clip.EndFrameName+clip.Recipe.Parameters.Speaker != "" {
		t.Errorf("a model that takes only a prompt has the order %+v", clip)
	}
}

// Routing asks for consent only if a changed file is among a paid asset's locks, so the locks must list every file that can
// change a recipe.
func TestEachFileThatChangesARecipeIsALockPath(t *testing.T) {
	orders := planFilm(t, stopFilm, fullCapabilities)
	for path, text := range stopFilm {
		changedFilm, changedCount := maps.Clone(stopFilm), 0
		title, fields, _ := strings.Cut(text, "\n")
		changedFilm[path] = title + "\n- Description: x\n- Appearance: x\n- Voice: x\n- Style: x\n- Light: x\n" + strings.ReplaceAll(fields, "brave", "x")
		for name, changedOrder := range planFilm(t, changedFilm, fullCapabilities) {
			if order := orders[name]; !order.Recipe.Tool.IsAudio() && !reflect.DeepEqual(order.Recipe, changedOrder.Recipe) {
				if changedCount++; !slices.Contains(order.LockPaths, path) {
					t.Errorf("%s changes the recipe of %s, whose lock paths are %q", path, name, order.LockPaths)
				}
			}
		}
		if changedCount == 0 && path != "look/props/unseen.md" {
			t.Errorf("%s changes no recipe", path)
		}
	}
}
