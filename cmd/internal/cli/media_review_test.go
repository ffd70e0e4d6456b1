package cli_test

import (
	"image"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"spiral/events"
	"spiral/events/query"
	"spiral/gateway/providers"
	"spiral/gateway/providers/mediagen"
	"spiral/gateway/providers/providertest"
	"spiral/store/media/mediatest"
)

const pierTake = "takes/pier/01"

// initCommandFilm creates a film of one shot, whose images a command copies from picture.
func initCommandFilm(t *testing.T, picture []byte, settings string, drivers ...*providers.Driver) shell {
	s := newShell(t, append(drivers, &providers.Driver{Name: "command", IsCommand: true, Media: mediagen.Command})...)
	s.writeFile("picture.png", string(picture))
	film := s.initShortFilm(oneShotScript, "\n[[media]]\ntool = 'image'\ndepartment = 'unit'\nmodel = 'command:cp "+s.resolvePath("picture.png")+" output.png'\nskip_checks = ['ratio', 'size']\n"+settings)
	film.runSpiral("allow", "--yes")
	return film
}

func TestBlankImagesKeepTheGateOpenWithOneAsk(t *testing.T) {
	t.Parallel()
	film := initCommandFilm(t, mediatest.GenerateBlankPNG(), "")
	film.requireContains(film.captureOutput(4, "run", "--take-guesses"), "The image is blank", "No result of this model has passed")
	head := film.readHead()
	film.requireExit(4, "run", "--take-guesses")
	film.requireEqual("the head after another run", film.readHead(), head)
	asks := slices.DeleteFunc(queryJSON[query.Item](film, "calls"), func(item query.Item) bool { return item.Kind != query.AskItem })
	if len(asks) != 1 || len(film.listAssets("missing")) == 0 {
		t.Fatalf("got the ASKs %+v", asks)
	}
	name := strings.TrimSuffix(strings.Fields(strings.Split(asks[0].Question, " to make ")[1])[0], ".")
	film.requireContains(film.runSpiral("log", "--why", name), "fail "+name+" in review")
	film.startBoard().requirePageText("/calls", "3. Rejected", "The image is blank", "Use this one")
	film.runSpiral("media", "pick", name, "2")
	film.requireContains(film.runSpiral("media", name), "rejected by a code check, selected by")
}

func TestTakeWithoutACriticIsMarkedAsCheckedByCodeOnly(t *testing.T) {
	t.Parallel()
	film := initCommandFilm(t, mediatest.GeneratePNG(image.Pt(64, 36), 1), "")
	film.runSpiral("run", "--take-guesses")
	film.runSpiral("export", "stills", "--out", "../stills")
	stills, err := filepath.Glob(film.resolvePath("../stills/*.png"))
	film.requireNoError(err)
	attestation := film.runSpiral("verify", stills[0], "--json")
	for _, output := range []string{film.runSpiral("media", pierTake), film.runSpiral("show", pierTake), attestation, film.readFile(stills[0])} {
		film.requireContains(output, "checked by code only")
	}
	film.startBoard().requirePageText("/margins?path=shots/pier/01.md", "Checked by code only")
}

func TestPersonPicksACandidateThatTheCriticRejected(t *testing.T) {
	t.Parallel()
	const markup = "<b>Ana is missing.</b>"
	var callCount atomic.Int64
	critic := &fakeModel{serve: func(providertest.Request) providertest.Script {
		callCount.Add(1)
		return providertest.Script{Text: `{"candidates":[{"number":1,"observation":"A pier.","defects":["` + markup + `"]},{"number":2,"observation":"Ana on a pier."}],"best":2}`}
	}}
	film := initCommandFilm(t, mediatest.GeneratePNG(image.Pt(64, 36), 1), "candidates = 2\ncritic = 'local:eyes'\n", critic.listDrivers()...)
	film.runSpiral("run", "--take-guesses")
	film.requireContains(film.runSpiral("media", "candidates", pierTake, "--save"), "1. rejected", markup, "2. in use", "checked by local:eyes", "takes-pier-01-candidate-1.png", "Reference: PIER")
	film.requireContains(film.runSpiral("log", "--why", pierTake), "pass takes/pier/01 in review")
	film.requireContains(film.requireRejected(1, "media", "pick", pierTake, "3"), "there is no candidate 3")
	film.requireContains(film.requireRejected(1, "media", "candidates", "previs/pier"), "has no candidates")

	board, set := film.startBoard(), queryJSON[query.CandidateSet](film, "media", "candidates", pierTake)[0]
	if page := board.getPage("/margins?path=shots/pier/01.md"); strings.Contains(page, markup) || !strings.Contains(page, "&lt;b&gt;Ana is missing.") {
		t.Errorf("the page does not show the reason as text:\n%s", page)
	}
	board.requireRefused("have been replaced", "pick", "name", pierTake, "event", "00000000")
	board.requireEvent(events.AssetRendered, "pick", "name", pierTake, "event", set.Candidates[0].Event.Short())
	callCountBefore := callCount.Load()
	film.runSpiral("run", "--take-guesses")
	if film.requireContains(film.runSpiral("media", pierTake), "rejected by local:eyes, selected by"); callCount.Load() != callCountBefore {
		t.Error("the critic was called after the pick")
	}

	film.replaceInFile("shots/pier/01.md", "- Framing: ", "- Framing: tilted ")
	film.runSpiral("commit")
	board.postForm(http.StatusConflict, "pick", "name", pierTake, "event", set.Candidates[1].Event.Short())
	film.runSpiral("verify")
}

func TestRunWaitsForAnAgentsVerdict(t *testing.T) {
	t.Parallel()
	film := initCommandFilm(t, mediatest.GeneratePNG(image.Pt(64, 36), 1), "critic = 'mcp'\n")
	film.requireContains(film.captureOutput(4, "run", "--take-guesses"), "an agent must give a verdict on 1 asset", "spiral mcp --as unit")
	head := film.readHead()
	film.requireExit(4, "run")
	film.requireEqual("the head after another run", film.readHead(), head)
}

func TestInvalidReviewSettingsAreRefused(t *testing.T) {
	t.Parallel()
	film := initCommandFilm(t, nil, "")
	settings := film.readFile(events.SettingsFile)
	for addition, expected := range map[string]string{
		"candidates = 5": "from 1 to 4", "critic = 'builtin'": "accepts no images", "critic = 'nobody:model'": "unknown model",
		"[[media]]\ntool = 'sound'\nmodel = 'command:true'\ncritic = 'none'":        "only to the tools image and video",
		"[[media]]\ntool = 'sound'\nmodel = 'command:true'\nskip_checks = ['loud']": "may list only",
		"[[media]]\ntool = 'sound'\nmodel = 'builtin'\ncandidates = 2":              "do not apply",
	} {
		film.writeFile(events.SettingsFile, settings+addition+"\n")
		film.requireContains(film.requireRejected(1, "commit"), expected)
	}
}

func TestChangeThatAffectsATakeOfAPricedCommandNeedsConsent(t *testing.T) {
	t.Parallel()
	film := initCommandFilm(t, mediatest.GeneratePNG(image.Pt(64, 36), 1), "usd = 0.1\n")
	film.runSpiral("run", "--take-guesses")
	spentUSD := film.readLedgerTotal().Reported
	film.runSpiral("note", "shots/pier/01.md", "Lens: 85mm")
	film.requireContains(film.captureOutput(4, "run"), "it reaches takes/pier/01, which was paid for")
	if actualUSD := film.readLedgerTotal().Reported; actualUSD != spentUSD {
		t.Errorf("$%s is spent before consent, expected $%s", actualUSD, spentUSD)
	}
}
