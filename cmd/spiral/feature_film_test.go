//go:build unix

package main

import (
	"slices"
	"strings"
	"testing"

	"spiral/events"
	"spiral/events/query"
	"spiral/templates/film/artifact"
)

const (
	costumeChange     = "Edward puts on a red coat."
	costumeSceneIndex = 39
)

// TestFeatureFilm runs its subtests in order on two projects, because a run of 192 scenes is the slowest step of any test.
func TestFeatureFilm(t *testing.T) {
	t.Parallel()
	s, script := newShell(t), findCorpusFile(t, "big-fish.fountain")
	film, editedFilm := s.initProject("film", "--script", script), s.initProject("edited", "--script", script)
	film.runWithAspectRatio()
	editedFilm.addCostumeChange()
	ask := editedFilm.runWithAspectRatio()

	t.Run("is complete", func(t *testing.T) { film.reportTo(t).requireCompleteFilm(script, 192) })
	t.Run("fits each viewport", func(t *testing.T) { checkFeatureFilmLayouts(t, film.reportTo(t)) })
	t.Run("redoes only later shots of a changed costume", func(t *testing.T) { checkCostumeChange(t, film.reportTo(t), editedFilm.reportTo(t)) })
	t.Run("reruns on a fork only what depends on the answer", func(t *testing.T) { checkForkAtAnswer(t, editedFilm.reportTo(t), ask) })
}

func (s shell) reportTo(t *testing.T) shell { return shell{t, s.root, s.dir} }

func (s shell) readSceneOrder() []string {
	return slices.DeleteFunc(splitLines(s.readFile("spine/order.txt")), func(line string) bool { return strings.HasPrefix(line, "#") })
}

func (s shell) addCostumeChange() {
	path := "script/" + s.readSceneOrder()[costumeSceneIndex] + ".fountain"
	s.writeFile(path, strings.TrimRight(s.readFile(path), "\n")+"\n\n"+costumeChange+"\n")
	s.runSpiral("commit")
}

// checkCostumeChange edits the finished film, and compares it with fullRun, which had the edit before its first run.
func checkCostumeChange(t *testing.T, film, fullRun shell) {
	sceneOrder := film.readSceneOrder()
	countModelCalls := func() int {
		return len(slices.DeleteFunc(film.listEvents(), func(e event) bool { return e.Type != "budget.reserved" || e.Actor.Role == "renderer" }))
	}
	head, callCount := strings.TrimSpace(film.readHead()), countModelCalls()
	film.addCostumeChange()
	film.runSpiral("run", "--take-guesses")
	if editCallCount := countModelCalls() - callCount; editCallCount == 0 || editCallCount > 8 {
		t.Errorf("the edit took %d calls, expected 1 to 8", editCallCount)
	}

	var laterShotPaths []string
	for _, path := range splitLines(film.runGit("diff", "--name-only", head, "HEAD", "--", "shots", "takes")) {
		scene, shotPath := strings.Split(path, "/")[1], strings.Replace(path, "takes/", "shots/", 1)
		if scene == sceneOrder[costumeSceneIndex] {
			continue
		}
		if slices.Index(sceneOrder, scene) < costumeSceneIndex || !slices.Contains(artifact.ReadShot(events.File{Text: film.readFile(shotPath)}).Cast, "EDWARD") {
			t.Errorf("%s changed, but is not a later shot of EDWARD", path)
		}
		film.requireContains(film.readFile(path), "- State: EDWARD coat: on, red\n")
		laterShotPaths = append(laterShotPaths, shotPath)
	}
	if len(laterShotPaths) == 0 {
		t.Fatal("no later shot changed")
	}
	film.requireContains(strings.Join(strings.Fields(film.runSpiral("log", "--why", slices.Max(laterShotPaths))), " "), costumeChange)

	film.requireEqual("the artifacts of an incremental run", film.listArtifacts(), fullRun.listArtifacts())
	if flagCount := film.countEvents("flag.raised"); flagCount > 0 {
		t.Errorf("%d FLAGs were raised, expected none", flagCount)
	}
}

func checkForkAtAnswer(t *testing.T, film shell, ask string) {
	mainHead := film.readHead()

	film.runSpiral("fork", "tall", "--at", ask)
	film.runSpiral("--timeline", "tall", "answer", ask, "4:3")
	film.runSpiral("--timeline", "tall", "run", "--take-guesses")
	film.requireEqual("main's head", film.readHead(), mainHead)
	for _, line := range decodeLines[query.LedgerLine](film, film.runSpiral("--timeline", "tall", "ledger", "--json")) {
		if isIndependent := slices.Contains([]string{"story", "characters", "sound"}, line.Name); isIndependent && line.Calls > 0 {
			t.Errorf("%s made %d calls on the fork", line.Name, line.Calls)
		}
	}
	coveredSceneCount := 0
	for _, line := range decodeLines[query.LedgerLine](film, film.runSpiral("--timeline", "tall", "ledger", "--by", "artifact", "--json")) {
		if strings.HasPrefix(line.Name, "shots/") && strings.HasSuffix(line.Name, "/") && line.Calls > 0 {
			coveredSceneCount++
		}
		// Of the Producer's tasks, only the review depends on the shots.
		if strings.HasPrefix(line.Name, "brief/") && line.Name != "brief/verdicts.md" && line.Calls > 0 {
			t.Errorf("%s had %d calls on the fork", line.Name, line.Calls)
		}
	}
	if coveredSceneCount < 192 {
		t.Errorf("Camera covered %d scenes on the fork, expected at least 192", coveredSceneCount)
	}
	for _, difference := range decodeLines[struct{ Differences []query.Difference }](film, film.runSpiral("compare", "main", "tall", "--json"))[0].Differences {
		if directory, _, _ := strings.Cut(difference.Subject, "/"); slices.Contains([]string{"script", "characters", "sound", "spine"}, directory) {
			t.Errorf("%s differs", difference.Subject)
		}
	}

	film.runSpiral("promote", "tall")
	promotedHead := film.readHead()
	film.runSpiral("run")
	film.requireEqual("the head after a run", film.readHead(), promotedHead)
	film.requireEqual("the files that differ from the fork", film.runGit("diff", "--name-only", "main", "fork/tall", "--", ":!.spiral"), "")
	film.requireCleanCheckout()
}
