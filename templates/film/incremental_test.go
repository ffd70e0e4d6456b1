package film_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/aymanbagabas/go-udiff"

	"spiral/events"
	"spiral/gateway"
	"spiral/gateway/gatewaytest"
	"spiral/harness"
	"spiral/harness/models"
	"spiral/harness/runner/runnertest"
	"spiral/templates/film"
	"spiral/templates/film/rules"
)

func generateScene(random *rand.Rand, location string) string {
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	paragraphs := []string{pick("INT. ", "EXT. ") + location + pick(" - DAY", " - DAY", " - CONTINUOUS", " - DAY (FLASHBACK)")}
	for range 1 + random.IntN(3) {
		name := pick("ANITA", "BORIS", "CARL")
		paragraphs = append(paragraphs, pick(
			name+" puts on a "+pick("red", "blue")+" coat.", name+" takes off the coat.", name+" waits.", name+"\nNot "+pick("now", "here")+".",
			"It starts to rain.", "The rain stops.",
		))
	}
	return strings.Join(paragraphs, "\n\n") + "\n"
}

func listArtifactVersions(g *gateway.Gateway) (versions []string) {
	for lock := range g.State().ListLocks("") {
		if !events.IsConfig(lock.Path) {
			versions = append(versions, fmt.Sprint(lock.Path, " ", lock.Blob))
		}
	}
	return versions
}

func TestRandomEditsGiveTheResultOfAFullRun(t *testing.T) {
	locations := []string{"DEPOT", "YARD", "ATTIC", "CELLAR", "ROOF"}
	for seed := range uint64(4) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			random := rand.New(rand.NewPCG(seed, seed))
			var scenes []string
			for _, location := range locations[:4] {
				scenes = append(scenes, generateScene(random, location))
			}
			runFromScratch := func() *harness.Harness {
				h := createFilm(t, strings.Join(scenes, "\n"), "Aspect ratio: 4:3\n", models.Rules(rules.AnswerRequest))
				runnertest.RunInOrder(t, h, seed)
				return h
			}
			h := runFromScratch()
			for _, edit := range random.Perm(4) {
				i, j := random.IntN(len(scenes)), random.IntN(len(scenes))
				switch heading, _, _ := strings.Cut(scenes[i], "\n"); edit {
				case 0:
					_, body, _ := strings.Cut(generateScene(random, ""), "\n")
					scenes[i] = heading + "\n" + body
				case 1:
					scenes[i], scenes[j] = scenes[j], scenes[i]
				case 2:
					scenes = slices.Insert(scenes, i, generateScene(random, locations[4]))
				case 3:
					scenes = slices.Delete(scenes, i, i+1)
				}
				_, err := getOwner(h).ImportFile(t.Context(), film.NewTemplate().Importer, "test.fountain", []byte(strings.Join(scenes, "\n")))
				gatewaytest.Must(t, err)
				runnertest.RunInOrder(t, h, seed)
			}
			actual, expected := listArtifactVersions(h.Gateway), listArtifactVersions(runFromScratch().Gateway)
			if diff := udiff.Unified("full run", "incremental run", strings.Join(expected, "\n"), strings.Join(actual, "\n")); diff != "" || len(actual) < 40 {
				t.Errorf("the %d artifacts are too few, or differ:\n%s\nThe script is:\n%s", len(actual), diff, strings.Join(scenes, "\n"))
			}
		})
	}
}
