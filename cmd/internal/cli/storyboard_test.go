package cli_test

import (
	"encoding/json"
	"os"
	"slices"
	"strings"
	"testing"

	"spiral/events"
	"spiral/events/bundle"
	"spiral/gateway/providers/providertest"
	"spiral/templates/film/filmtest"
)

const (
	hostileSVG               = "<svg data-height='9'>\n<script>alert(1)</script></svg>\n"
	napkinPath, suitcasePath = "storyboard/drawings/prop-napkin.svg", "storyboard/drawings/prop-suitcase.svg"
)

// serveHostileDrawings wraps serve, so that the generator's napkin and suitcase have a script. The resolver corrects only the napkin.
func serveHostileDrawings(serve func(providertest.Request) providertest.Script) func(providertest.Request) providertest.Script {
	return func(request providertest.Request) providertest.Script {
		switch name := filmtest.ParseTaskName(request); {
		case strings.HasPrefix(name, "unit generator draw"):
			script := serve(request)
			for _, path := range []string{napkinPath, suitcasePath} {
				script.Text = strings.Replace(script.Text, path+`","text":"`, path+`","text":"<svg>\n<script/></svg>`, 1)
			}
			return script
		case strings.HasPrefix(name, "unit resolver draw"):
			return providertest.Script{Text: providertest.AnswerTasks(request.User, func(task providertest.Task) string {
				text := map[string]string{napkinPath: "<svg data-height='9'><rect width='5' height='5'/></svg>", suitcasePath: hostileSVG}[task.Target]
				entry, _ := json.Marshal(bundle.Answer{Summary: "Redrawn.", Files: []events.File{{Path: task.Target, Text: text}}}) // an Answer always encodes
				return string(entry)
			})}
		}
		return serve(request)
	}
}

func TestStoryboardIsComposedFromValidDrawingsOnly(t *testing.T) {
	t.Parallel()
	film := initRecordedFilm(t, localModel)
	film.serve = serveHostileDrawings(film.serve)
	film.runSpiral("run", "--take-guesses")
	exchanges := film.ListExchanges()
	resolverCall, stagingCall := exchanges[len(exchanges)-2], exchanges[len(exchanges)-1]
	film.requireEqual("the resolver's first task", resolverCall.Name, "unit resolver draw prop-napkin")
	film.requireContains(resolverCall.User, "line 3: the element", "script")
	film.requireContains(stagingCall.User, "<!-- BAKERY -->\n", "\nwindow: x ", "A person, 115 cm tall.")
	film.requireLacks(stagingCall.User, "<svg")
	film.requireContains(film.readFile(napkinPath), "<!-- NAPKIN -->\n<svg data-height='9'><rect")
	if _, err := os.Stat(film.resolvePath(suitcasePath)); !os.IsNotExist(err) {
		t.Errorf("%s was written, although it has a script: %v", suitcasePath, err)
	}

	film.requireContains(film.captureOutput(0, "export", "storyboard"), suitcasePath+" is not used")
	if names := film.listAssets("current"); !slices.Contains(names, "takes/030-last-bus/04-last") {
		t.Errorf("the current assets are %v, expected a last frame", names)
	}
	manifests := film.runGit("log", "--format=%B", "--grep=render takes/010-bakery/02$", "refs/spiral/main")
	film.requireContains(manifests, "storyboard/drawings/prop-mitten.svg "+film.readBlobHash("storyboard/drawings/prop-mitten.svg"))
	film.requireLacks(manifests, "viewBox")

	film.writeFile(napkinPath, hostileSVG)
	film.runSpiral("commit", "-m", "Redraw the napkin")
	expectedNames := []string{"takes/010-bakery/01", "takes/010-bakery/01-last", "takes/010-bakery/02", "takes/010-bakery/02-last"}
	if names := slices.Sorted(slices.Values(film.listAssets("stale"))); !slices.Equal(names, expectedNames) {
		t.Errorf("the stale assets are %v, expected %v", names, expectedNames)
	}
	film.requireContains(film.captureOutput(0, "export", "storyboard"), napkinPath+` is not used: line 2: the element "script" is not allowed`)
	page := film.startBoard().getPage("/margins?path=" + napkinPath)
	film.requireContains(page, "&lt;script&gt;alert(1)")
	film.requireLacks(page, "<script>alert")
}

func TestStoryboardTasksExistOnlyWithALanguageModelAndNoImageModel(t *testing.T) {
	t.Parallel()
	film := initRecordedFilm(t, localModel)
	const unitRow = "\nunit "
	film.requireContains(film.runSpiral("run", "--dry-run"), unitRow)
	film.appendConfig("\n[[media]]\ntool = 'image'\nmodel = 'builtin'\n")
	film.requireLacks(film.runSpiral("run", "--dry-run"), unitRow)
	film.runSpiral("run", "--take-guesses")
	film.runSpiral("note", "takes/010-bakery/01.md", "Shoot it twice.")
	film.serve = func(providertest.Request) providertest.Script {
		return providertest.Script{Text: `{"summary": "No change."}`}
	}
	film.captureOutput(4, "run", "--take-guesses") // no guess settles a note that was not followed
	unitCall := film.ListExchanges()[len(film.ListExchanges())-1]
	film.requireContains(unitCall.User, "## board")
	film.requireLacks(unitCall.User, "## draw")
	film.requireEqual("the storyboard's files", film.runGit("ls-files", "storyboard"), "")
}
