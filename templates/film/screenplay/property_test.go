package screenplay

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"spiral/templates/film/sheet"
)

func chooseRandom(r *rand.Rand, choices ...string) string { return choices[r.IntN(len(choices))] }

// randomMarkup concatenates random Fountain syntax tokens.
func randomMarkup(r *rand.Rand, tokenCount int, extraTokens ...string) string {
	tokens := append(extraTokens, "INT. ", "ext ", "ANA", "rain", "CUT TO:", "Title: ", " ", ".", "!", "@",
		"~", ">", "#", "=", "*", "_", `\`, "/*", "*/", "[[", "]]")
	var b strings.Builder
	for range tokenCount {
		b.WriteString(chooseRandom(r, tokens...))
	}
	return b.String()
}

func TestEveryWordIsKept(t *testing.T) {
	for seed := range uint64(2000) {
		r := rand.New(rand.NewPCG(seed, 0))
		text := "INT. A\n\n" + randomMarkup(r, 60, "\n", "\n\n", "\n\n", "\n\n", "\n  \n", "<", "(", ")", "^")
		draft := mustRead(t, text)
		if sheet.CollapseSpaces(joinDraft(draft)) != sheet.CollapseSpaces(text) {
			t.Fatalf("seed %d: %q became %q", seed, text, draft)
		}
		for _, scene := range draft.Scenes {
			if singleSceneDraft := mustRead(t, scene); !slices.Equal(singleSceneDraft.Scenes, []string{scene}) {
				t.Fatalf("seed %d: %q alone reads as %q", seed, scene, singleSceneDraft)
			}
		}
	}
}

func TestFinalDraftTextIsNeverMarkup(t *testing.T) {
	for seed := range uint64(2000) {
		r := rand.New(rand.NewPCG(seed, 0))
		paragraphs, expected := []string{buildParagraph("Scene Heading", "INT. A")}, []string(nil)
		for _, p := range []struct {
			fdx  string
			kind Kind
		}{{"Action", Action}, {"Scene Heading", SceneHeading}, {"Character", Character}, {"Dialogue", Dialogue}, {"Transition", Transition}} {
			text := sheet.CollapseSpaces(randomMarkup(r, r.IntN(4)) + chooseRandom(r, "X", "x") + randomMarkup(r, r.IntN(4)))
			paragraphs, expected = append(paragraphs, buildParagraph(p.fdx, text)), append(expected, string(p.kind)+":"+text)
		}
		text := joinDraft(mustRead(t, buildFDX(paragraphs...)))
		if got := formatElements(ParseScene(text)); got != strings.Join(expected, "|") {
			t.Fatalf("seed %d: %q parses as %q, expected %q", seed, text, got, expected)
		}
	}
}

func randomScene(r *rand.Rand) string {
	text := "INT. " + chooseRandom(r, "HALL", "ROOF", "YARD") + " - " + chooseRandom(r, "DAY", "NIGHT") + "\n\n"
	for range 20 + r.IntN(200) {
		text += fmt.Sprintf("w%d ", r.IntN(1+r.IntN(5000)))
	}
	return text + "end.\n"
}

// editRandomly changes about one word in eight, and sometimes the heading.
func editRandomly(r *rand.Rand, scene string) string {
	heading, body, _ := strings.Cut(scene, "\n")
	if r.IntN(4) == 0 {
		heading = "EXT. ELSEWHERE - DUSK #9#"
	}
	words := strings.Split(body, " ")
	for range len(words) / 8 {
		words[1+r.IntN(len(words)-1)] = fmt.Sprint("new", r.IntN(1000))
	}
	return heading + "\n" + strings.Join(words, " ")
}

// checkRevision edits, moves and either inserts or deletes scenes at random. It never does both, since a scene replaced at the
// same position counts as a rewrite.
func checkRevision(t *testing.T, seed uint64, firstDraft Draft) {
	t.Helper()
	r := rand.New(rand.NewPCG(seed, 1))
	existingFiles := BuildFiles(firstDraft, nil)
	scenes, expected := slices.Clone(firstDraft.Scenes), listSceneNames(existingFiles)
	for _, i := range r.Perm(len(scenes))[:len(scenes)/3] {
		scenes[i] = editRandomly(r, scenes[i])
	}
	for range 4 {
		i, j := r.IntN(len(scenes)), r.IntN(len(scenes))
		scenes[i], scenes[j], expected[i], expected[j] = scenes[j], scenes[i], expected[j], expected[i]
		if seed%2 == 0 {
			scenes, expected = slices.Insert(scenes, i, randomScene(r)), slices.Insert(expected, i, "")
		} else {
			scenes, expected = slices.Delete(scenes, i, i+1), slices.Delete(expected, i, i+1)
		}
	}
	got := listSceneNames(BuildFiles(buildDraft(t, scenes...), existingFiles))
	checkNames(t, got)
	for i, name := range got {
		if name != expected[i] && (expected[i] != "" || slices.Contains(listSceneNames(existingFiles), name)) {
			t.Errorf("seed %d: scene %d is %q, expected %q", seed, i, name, expected[i])
		}
	}
}

func randomDraft(seed uint64, sceneCount int) Draft {
	r := rand.New(rand.NewPCG(seed, 0))
	var draft Draft
	for range sceneCount {
		draft.Scenes = append(draft.Scenes, randomScene(r))
	}
	return draft
}

func TestNamesSurviveRevision(t *testing.T) {
	for seed := range uint64(100) {
		checkRevision(t, seed, randomDraft(seed, 20))
	}
}

func BenchmarkEverySceneEditedAndMoved(b *testing.B) {
	r := rand.New(rand.NewPCG(0, 1))
	firstDraft := randomDraft(0, MaxScenes)
	existingFiles := BuildFiles(firstDraft, nil)
	var scenes []string
	for _, i := range r.Perm(MaxScenes) {
		scenes = append(scenes, editRandomly(r, firstDraft.Scenes[i]))
	}
	for b.Loop() {
		BuildFiles(buildDraft(b, scenes...), existingFiles)
	}
}
