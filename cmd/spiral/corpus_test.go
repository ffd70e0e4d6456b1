package main

import (
	"path/filepath"
	"strings"
	"testing"
)

func TestShortScreenplaysRunToCompletion(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"brick-and-steel.fountain", "brick-and-steel.fdx"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			script := findCorpusFile(t, name)
			film := newShell(t).initProject("film", "--script", script)
			film.runWithAspectRatio()
			film.requireCompleteFilm(script, 8)
		})
	}
}

// runWithAspectRatio runs a new film to its end, and returns the ASK that it answered with 2.39:1.
func (s shell) runWithAspectRatio() (ask string) {
	s.requireExit(4, "spiral", "run")
	ask = s.findFirstAsk()
	s.runSpiral("answer", ask, "2.39:1")
	s.runSpiral("run", "--take-guesses")
	return ask
}

// requireCompleteFilm requires a finished and valid film of sceneCount scenes, which importing script again does not change.
func (s shell) requireCompleteFilm(script string, sceneCount int) {
	for _, pattern := range []string{"script/*.fountain", "shots/*", "takes/*/log.md"} {
		if matches, _ := filepath.Glob(s.resolvePath(pattern)); len(matches) != sceneCount {
			s.Fatalf("%s matches %d, expected %d", pattern, len(matches), sceneCount)
		}
	}
	s.requireContains(s.runSpiral("status", "--json"), `"done":true`)
	s.requireCleanCheckout()
	s.runSpiral("verify")
	s.runGit("fsck", "--strict")

	head := s.readHead()
	s.runSpiral("import", script)
	s.runSpiral("run")
	s.requireEqual("the head after the same draft and another run", s.readHead(), head)
}

func TestStockGitVerifiesEveryCommit(t *testing.T) {
	t.Parallel()
	for name, script := range map[string]func(*testing.T) string{
		"example": func(*testing.T) string { return ferryPath },
		"corpus":  func(t *testing.T) string { return findCorpusFile(t, "brick-and-steel.fountain") },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			requireProgram(t, "ssh-keygen")
			film := newShell(t).initProject("film", "--script", script(t))
			film.runSpiral("run", "--take-guesses")
			commits := splitLines(film.runGit("rev-list", "HEAD"))
			_, report := film.requireExit(0, "git", append([]string{"verify-commit"}, commits...)...)
			if validCount := strings.Count(report, `Good "git" signature for `); validCount != len(commits) {
				t.Errorf("%d of %d commits have a good signature from the roster", validCount, len(commits))
			}
		})
	}
}
