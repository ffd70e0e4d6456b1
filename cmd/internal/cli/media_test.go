package cli_test

import (
	"slices"
	"strings"
	"testing"

	"spiral/events"
	"spiral/events/query"
	"spiral/gateway/providers"
	"spiral/gateway/providers/mediagen"
	"spiral/gateway/providers/mediagen/mediagentest"
	"spiral/store/media/mediatest"
)

const twoSceneScript = "INT. HALL - DAY\n\nThe door SLAMS.\n\nANA\nWait.\n\nEXT. PIER - NIGHT\n\nBO\nGo.\n"

func (s shell) listAssets(status string) (names []string) {
	for _, asset := range queryJSON[struct{ Name, Standing string }](s, "media") {
		if asset.Standing == status {
			names = append(names, asset.Name)
		}
	}
	return names
}

const oneShotScript = "EXT. PIER - NIGHT\n\nANA waits.\n"

func TestAddedMediaIsValidatedAndPreserved(t *testing.T) {
	t.Parallel()
	film := newShell(t).initShortFilm(twoSceneScript, "")
	film.runSpiral("run", "--take-guesses")
	film.writeFile("../own.png", string(mediatest.SamplePNG(1)))
	film.writeFile("../cut-short.png", string(mediatest.SamplePNG(1)[:60]))
	film.writeFile("../own.wav", string(mediatest.SampleWAV()))
	for _, args := range [][]string{
		{"add", "../cut-short.png", "takes/hall/01"}, {"add", "../own.wav", "takes/hall/01"}, {"add", "../own.png", "takes/nowhere/01"},
		{"add", "../absent.png", "takes/hall/01"}, {"add", "../own.png", "shots/", "--reference"}, {"reject", "takes/hall/01", "No."}, {"save", "nothing"},
	} {
		film.requireRejected(1, append([]string{"media"}, args...)...)
	}
	film.runSpiral("media", "add", "../own.png", "takes/hall/01")
	film.runSpiral("note", "shots/hall/01.md", "a close-up")
	film.runSpiral("run")
	film.runSpiral("media", "save", "takes/hall/01", "--out", "../saved.png")
	film.requireEqual("the person's take, after its shot changed,", film.readFile("../saved.png"), film.readFile("../own.png"))
	film.runSpiral("media", "reject", "takes/hall/01", "Use the board after all.")
	film.runSpiral("run")
	if !slices.Contains(film.listAssets("current"), "takes/hall/01") {
		t.Error("the council's take is not current after the rejection")
	}
}

// initPaidFilm creates a film whose takes are rendered by a loopback Gemini server. settings are added to its [[media]] table.
func initPaidFilm(t *testing.T, script, settings string) (shell, *mediagentest.Server) {
	server := mediagentest.StartServer(t)
	s := newShell(t, &providers.Driver{Name: "gemini", KeyVariables: []string{"GEMINI_API_KEY"}, URLVariable: "GOOGLE_GEMINI_BASE_URL", Media: mediagen.Gemini})
	s = s.withVariables("GEMINI_API_KEY="+mediagentest.Key, "GOOGLE_GEMINI_BASE_URL="+server.URL)
	return s.initShortFilm(script, "\n[[media]]\ntool = 'image'\nmodel = 'gemini:gemini-3-pro-image'\ndepartment = 'unit'\n"+settings), server
}

func TestChangedReferenceRendersOnlyItsImagesAndIsBooked(t *testing.T) {
	t.Parallel()
	film, server := initPaidFilm(t, twoSceneScript, "usd = 0.1\n")
	filmWithoutKey := film
	filmWithoutKey.variables = nil
	if _, stderr := filmWithoutKey.requireExit(1, "run"); !strings.Contains(stderr, "API_KEY is not set") {
		t.Fatalf("without a key: %s", stderr)
	}
	film.runSpiral("run", "--take-guesses", "--until", "preproduction")
	if estimate := film.captureOutput(0, "run", "--take-guesses", "--dry-run"); !strings.Contains(estimate, "Estimate for media: $0.") || len(server.ListChargedJobs()) != len(queryJSON[struct{}](film, "media", "references/")) {
		t.Fatalf("%d charges before production, and the estimate is:\n%s", len(server.ListChargedJobs()), estimate)
	}
	film.runSpiral("run", "--take-guesses")
	jobCountBefore := len(server.ListChargedJobs())
	film.writeFile("characters/cast/ana.md", film.readFile("characters/cast/ana.md")+"- Appearance: a red coat\n")
	film.writeFile("../ana.png", string(mediatest.SamplePNG(0)))
	film.runSpiral("commit")
	film.runSpiral("media", "add", "../ana.png", "characters/cast/ana.md", "--reference")
	film.runSpiral("run", "--take-guesses")
	newJobs := server.ListChargedJobs()[jobCountBefore:]
	isUnrelated := func(job mediagentest.JobRequest) bool {
		return job.CountImages() < 2 || !strings.Contains(job.Prompt, "a red coat")
	}
	if len(newJobs) == 0 || len(newJobs) >= jobCountBefore || slices.ContainsFunc(newJobs, isUnrelated) {
		t.Fatalf("after ANA's sheet changed, the service received the jobs %+v", newJobs)
	}
	if ledger := film.runSpiral("ledger", "--by", "shot", "--csv"); !strings.Contains(ledger, "\nshots/hall/02.md,2,1,0.2,1,0.1\n") {
		t.Errorf("the ledger is:\n%s", ledger)
	}
}

func TestChangeThatAffectsAPaidTakeAsksOnce(t *testing.T) {
	t.Parallel()
	film, server := initPaidFilm(t, oneShotScript, "")
	film.runSpiral("run", "--take-guesses")
	chargeCount := len(server.ListChargedJobs())
	film.runSpiral("note", "shots/pier/01.md", "Lens: 85mm")
	if output := film.captureOutput(4, "run"); !strings.Contains(output, "it reaches takes/pier/01, which was paid for") || len(server.ListChargedJobs()) != chargeCount {
		t.Fatalf("%d charges after %d:\n%s", len(server.ListChargedJobs()), chargeCount, output)
	}
	film.runSpiral("answer", film.findFirstAsk(), "accept")
	if film.runSpiral("run"); len(server.ListChargedJobs()) != chargeCount+1 {
		t.Errorf("%d charges after %d", len(server.ListChargedJobs()), chargeCount)
	}
}

func TestPaidMediaIsEstimatedAndFundedUnderBuiltinText(t *testing.T) {
	t.Parallel()
	film, server := initPaidFilm(t, oneShotScript, "usd = 0.1\n")
	film.requireContains(film.captureOutput(0, "run", "--take-guesses", "--until", "preproduction"), "Estimate for media: $0.")
	referenceCount := len(server.ListChargedJobs())
	if estimate := queryJSON[query.Forecast](film, "run", "--dry-run")[0].Renders; estimate != (events.Subtotal{Calls: 1, USD: events.Dollar / 10}) {
		t.Errorf("the estimate has the renders %+v", estimate)
	}
	film.requireContains(film.runSpiral("fork", "trial"), "It may spend $"+((5*events.Dollar-events.USD(referenceCount)*events.Dollar/10)/2).String())
	film.requireContains(film.captureOutput(0, "run", "--take-guesses", "--timeline", "trial"), "Estimate: 1 paid render, at $0.10", "Done")
	if spentUSD := film.readLedgerTotal("--timeline", "trial").Reported; spentUSD != events.Dollar/10 || len(server.ListChargedJobs()) != referenceCount+1 {
		t.Errorf("the fork spent $%s on %d renders", spentUSD, len(server.ListChargedJobs()))
	}
}
