//go:build unix

package main

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"spiral/gateway/providers/mediagen/mediagentest"
	"spiral/templates/film"
)

func TestUpgradeDoesNotRenderPaidTakesAgain(t *testing.T) {
	t.Parallel()
	s, server := newShell(t), mediagentest.StartServer(t)
	// Derive an earlier template that has no set sheets and no records, and a later one whose Look describes the set.
	for _, directory := range []string{"earlier", "later"} {
		s.requireNoError(os.CopyFS(s.resolvePath(directory), film.CouncilFS()))
	}
	for department, task := range map[string]string{"look": "sets", "editorial": "(changes|state)"} {
		path := "earlier/departments/" + department + "/subscriptions.toml"
		s.writeFile(path, regexp.MustCompile(`\[\[task]]\nname = "`+task+`"\n(.+\n)+`).ReplaceAllString(s.readFile(path), ""))
	}
	s.writeFile("later/spiral.toml", s.readFile("later/spiral.toml")+"\n[[models]]\ndepartment = 'look'\nmodel = 'scripted'\n")
	s.writeFile("later/departments/look/replies.toml", `[[reply]]
task = "sets"
summary = "Described the set."
files = [{path = "look/sets/pier.md", text = "# PIER\n- Description: black planks\n"}]
`)
	s.writeFile("short.fountain", "EXT. PIER - NIGHT\n\nANA puts on a red coat.\n\nANA\nCold.\n")
	project := s.initProject("film", "--script", "short.fountain")
	project.runSpiral("upgrade", "--template", "../earlier", "--yes")
	project.writeFile("spiral.toml", project.readFile("spiral.toml")+formatMediaChoice("image", "gemini:gemini-3.1-flash-image"))
	project.runSpiral("commit")
	runAndCountCharges := func(args ...string) int {
		t.Helper()
		if run := startWithGemini(project, server, t, args...); run.waitForExit() != 0 {
			t.Fatalf("spiral %s failed:\n%s", strings.Join(args, " "), run.readOutput())
		}
		return len(server.ListChargedJobs())
	}
	chargeCount, shot := runAndCountCharges("run", "--take-guesses"), project.readFile("shots/pier/01.md")

	project.runSpiral("upgrade", "--template", "../later", "--yes")
	if newChargeCount := runAndCountCharges("run"); chargeCount == 0 || newChargeCount != chargeCount {
		t.Fatalf("%d charges before the upgrade, and %d after it", chargeCount, newChargeCount)
	}
	project.requireEqual("the shot", project.readFile("shots/pier/01.md"), shot)
	project.requireContains(project.readFile("look/sets/pier.md")+project.readFile("continuity/state/pier.md"), "black planks", "on, red")

	project.runSpiral("media", "reject", "takes/pier/01", "Use the new sheet.")
	// The take needs the new set's reference image.
	if newChargeCount := runAndCountCharges("run", "--take-guesses"); newChargeCount != chargeCount+2 {
		t.Errorf("%d charges after one rejection, expected %d", newChargeCount, chargeCount+2)
	}
}

func TestAssetsBoughtWithTheReleasedVersionAreKept(t *testing.T) {
	t.Parallel()
	project, server := newShell(t).cloneReleasedBundle("testdata/paid/paid.bundle", "paid"), mediagentest.StartServer(t)
	listPaidAssets := func(status string) (names []string) {
		for _, asset := range decodeLines[struct{ Name, Standing, By string }](project, project.runSpiral("media", "--json")) {
			if asset.Standing == status && asset.By != "builtin" {
				names = append(names, asset.Name)
			}
		}
		return names
	}
	boughtNames := listPaidAssets("current")
	project.requireContains(strings.Join(boughtNames, " "), "previs/quay", "takes/quay/01 ", "takes/quay/01-video", "-line-1")
	project.requireEqual("the stale assets before the upgrade", strings.Join(listPaidAssets("stale"), " "), "")

	project.writeFile("spiral.toml", strings.NewReplacer(
		"gemini:veo-3.1-fast-generate-preview", "gemini:gemini-omni-1.2-flash", "openai:tts-1", "gemini:gemini-3.8-flash-tts",
	).Replace(project.readFile("spiral.toml")))
	project.runSpiral("commit")
	project.runSpiral("upgrade", "--yes")
	if run := startWithGemini(project, server, t, "run", "--take-guesses"); run.waitForExit() != 0 || len(server.ListChargedJobs()) > 0 {
		t.Fatalf("%d charges after the upgrade:\n%s", len(server.ListChargedJobs()), run.readOutput())
	}
	project.requireEqual("the current assets after the upgrade", strings.Join(listPaidAssets("current"), " "), strings.Join(boughtNames, " "))
	project.requireEqual("the missing assets", strings.Join(listPaidAssets("missing"), " "), "")

	project.writeFile("characters/cast/mara.md", strings.Replace(project.readFile("characters/cast/mara.md"), "- Speeches: 1", "- Speeches: 2", 1))
	project.runSpiral("commit")
	project.requireEqual("the stale assets after an edit that no prompt shows", strings.Join(listPaidAssets("stale"), " "), "")
	project.writeFile("look/sets/hut.md", project.readFile("look/sets/hut.md")+"- Description: tarred planks\n")
	project.runSpiral("commit")
	project.requireEqual("the stale assets after a person described the set", strings.Join(listPaidAssets("stale"), " "), "previs/hut takes/hut/01 takes/hut/01-video")
}
