package main

import (
	"fmt"
	"testing"

	"spiral/gateway/providers/providertest"
)

func TestKeyIsSentToAConfiguredURLOnlyAfterConsent(t *testing.T) {
	t.Parallel()
	model := loadRecordedFilm(t)
	url := providertest.StartServer(t, providertest.Anthropic, modelKey, model.serveRequest)
	origin := model.newProject(sonnet, "ANTHROPIC_API_KEY="+modelKey)
	origin.appendConfig(fmt.Sprintf("[[provider]]\nname = \"anthropic\"\nbase_url = %q\n", url))
	origin.runGit("clone", ".", "../clone")
	film := modelProject{origin.cd("../clone"), model, origin.variables}

	film.assertContains(film.runWithEnv(3, "run"), "ANTHROPIC_API_KEY", url, "spiral allow")
	film.assertContains(film.runWithEnv(3, "allow"), url, "spiral allow --yes")
	film.runWithEnv(3, "run", "--take-guesses")
	if exchanges := model.ListExchanges(); len(exchanges) > 0 {
		t.Fatalf("the key was sent for %s", exchanges[0].Name)
	}
	film.assertContains(film.runWithEnv(0, "allow", "--yes"), "Allowed")
	film.runIdeation()

	film.replaceInFile("spiral.toml", url, url+"/elsewhere")
	film.runSpiral("commit")
	film.assertContains(film.runWithEnv(3, "run"), url+"/elsewhere")
}

func TestRejectedKeyBlocksTheRunAndCostsNothing(t *testing.T) {
	t.Parallel()
	model := loadRecordedFilm(t)
	film := newAnthropicProject(model, model.serveRequest)
	address, headBefore := film.variables[1], film.readHead()
	film.assertContains(modelProject{film.shell, model, []string{address}}.runWithEnv(0, "run", "--dry-run"), "Estimate")

	filmWithWrongKey := modelProject{film.shell, model, []string{address, "ANTHROPIC_API_KEY=sk-wrong-0123456789"}}
	film.requireEqual("the log after a dry run", film.readHead(), headBefore)
	film.assertContains(filmWithWrongKey.runWithEnv(1, "run"), sonnet, "bad key", "ANTHROPIC_API_KEY", "spiral run")
	if total := film.readLedger("model"); total[4] != 0 || film.countEvents("wake.recorded") != 0 {
		t.Errorf("a refused key cost %v, and %d wakes", total, film.countEvents("wake.recorded"))
	}
	film.runIdeation()
	film.runToCompletion()
}
