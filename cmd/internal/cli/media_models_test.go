package cli_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"spiral/events"
	"spiral/events/query"
	"spiral/gateway/providers"
	"spiral/gateway/providers/mediagen"
	"spiral/gateway/providers/mediagen/mediagentest"
	"spiral/gateway/providers/provider"
)

// newMediaShell returns a shell whose media providers are a loopback server. Its directory contains short.fountain.
func newMediaShell(t *testing.T) (shell, *mediagentest.Server) {
	server := mediagentest.StartServer(t)
	s := newShell(t,
		&providers.Driver{Name: "gemini", KeyVariables: []string{"MEDIA_KEY"}, URLVariable: "MEDIA_URL", Media: mediagen.Gemini},
		&providers.Driver{Name: "openai", KeyVariables: []string{"MEDIA_KEY"}, URLVariable: "MEDIA_URL", Media: mediagen.OpenAI},
		&providers.Driver{Name: "vision", Text: &providers.TextDriver{DefaultContextTokens: 100_000, NewClient: func(providers.Settings) (provider.Provider, error) { return nil, nil }}},
		mediagen.ElevenLabsDriver, mediagen.ComfyUIDriver,
	).withVariables("MEDIA_KEY="+mediagentest.Key, "MEDIA_URL="+server.URL, "COMFYUI_URL="+server.URL)
	s.writeFile("short.fountain", oneShotScript)
	return s, server
}

func TestInitRefusesUnusableMediaModels(t *testing.T) {
	t.Parallel()
	s, _ := newMediaShell(t)
	s.writeFile("editor.json", `{"nodes": []}`)
	for _, test := range []struct {
		exitCode        int
		flags, expected string
	}{
		{1, "--video gemini:veo-3.1-fast-generate-preview", "was retired on 2026-10-22\nUse gemini:gemini-omni-1.2-flash"},
		{1, "--speech openai:tts-1", "Use openai:gpt-realtime-2.1-mini"},
		{1, "--video gemini:lyria-4", "gemini:gemini-omni-1.2-flash"},
		{1, "--image gemini:nano-banana", "gemini:gemini-nano-banana-2.1"},
		{1, "--speech elevenlabs:eleven_v4", "--voice"},
		{1, "--image comfyui:absent.json", "cannot read the image workflow"},
		{1, "--image comfyui:editor.json", "not in API format"},
		{2, "--voice ann", "require a speech model"},
		{2, "--music gemini:lyria-4 --template " + s.findExample("newsroom"), "may use the music tool"},
	} {
		s.requireContains(s.requireRejected(test.exitCode, append([]string{"init", "film"}, strings.Fields(test.flags)...)...), test.expected)
	}
}

func TestRetiredModelIsRefusedAndItsAssetsAreKept(t *testing.T) {
	t.Parallel()
	s, server := newMediaShell(t)
	s.clock = func() time.Time { return time.Date(2027, 1, 9, 0, 0, 0, 0, time.UTC) }
	film := s.initProject("film", "--script", "short.fountain", "--image", "openai:gpt-image-2")
	film.runSpiral("run", "--take-guesses")
	chargeCount, currentNames := len(server.ListChargedJobs()), film.listAssets("current")
	if chargeCount == 0 || !slices.Contains(currentNames, "takes/pier/01") {
		t.Fatalf("%d charges, and the current assets %q", chargeCount, currentNames)
	}

	film.clock = func() time.Time { return time.Date(2027, 2, 10, 0, 0, 0, 0, time.UTC) }
	for _, args := range [][]string{{"run"}, {"run", "--dry-run"}} {
		film.requireContains(film.captureOutput(1, args...), "openai:gpt-image-2 was retired on 2027-02-10", "openai:gpt-image-2.6-flare")
	}
	film.runSpiral("media", "save", "takes/pier/01", "--out", "../take.png")
	film.replaceInFile("spiral.toml", "gpt-image-2", "gpt-image-2.6-flare")
	film.runSpiral("commit")
	film.runSpiral("run", "--take-guesses")
	if newChargeCount := len(server.ListChargedJobs()); newChargeCount != chargeCount || len(film.listAssets("stale")) > 0 {
		t.Fatalf("%d charges after %d, and the stale assets %q", newChargeCount, chargeCount, film.listAssets("stale"))
	}
	if creator := queryJSON[struct{ By string }](film, "media", "takes/pier/01")[0].By; creator != "openai:gpt-image-2" {
		t.Errorf("the kept take is attributed to %s", creator)
	}
	film.runSpiral("media", "reject", "takes/pier/01", "Too dark.")
	film.runSpiral("run", "--take-guesses")
	if jobs := server.ListChargedJobs(); len(jobs) == chargeCount || jobs[len(jobs)-1].Model != "gpt-image-2.6-flare" {
		t.Errorf("after a rejection, the service received %+v", jobs[chargeCount:])
	}
}

func TestWorkflowIsFreeAndEachVersionNeedsConsent(t *testing.T) {
	t.Parallel()
	s, server := newMediaShell(t)
	s.writeFile("still.json", mediagentest.ImageWorkflow)
	film := s.initProject("film", "--script", "short.fountain", "--image", "comfyui:still.json")
	film.runSpiral("run", "--take-guesses")
	jobCount := len(server.ListChargedJobs())
	if spentUSD := film.readLedgerTotal().Reported; jobCount == 0 || film.countEvents("job.submitted") != jobCount || spentUSD != 0 {
		t.Fatalf("%d jobs, of which %d are recorded, at $%s", jobCount, film.countEvents("job.submitted"), spentUSD)
	}

	film.replaceInFile("departments/workflows/image.json", `"{{prompt}}"`, `"Watercolour. {{prompt}}"`)
	film.runSpiral("commit")
	if film.requireContains(film.captureOutput(3, "run"), `run the workflow "still"`, server.URL); len(server.ListChargedJobs()) != jobCount {
		t.Fatal("the changed workflow ran without consent")
	}
	film.runSpiral("allow", "--yes")
	film.runSpiral("run", "--take-guesses")
	if jobs := server.ListChargedJobs()[jobCount:]; len(jobs) != jobCount || !strings.HasPrefix(jobs[0].Prompt, "Watercolour. ") {
		t.Errorf("after the change, the server received %+v", jobs)
	}
	film.runSpiral("verify")
}

func findMediaCost(forecast *query.MediaForecast, kind string) query.MediaCost {
	if index := slices.IndexFunc(forecast.Kinds, func(cost query.MediaCost) bool { return cost.Name == kind }); index >= 0 {
		return forecast.Kinds[index]
	}
	return query.MediaCost{}
}

func TestDryRunPricesMediaFromTheBrief(t *testing.T) {
	t.Parallel()
	s, server := newMediaShell(t)
	s.writeFile("brief.md", "A 60-second vertical (9:16) short in three scenes.\n")
	film := s.initProject("film", "--brief", "brief.md", "--model", "vision:v", "--video", "gemini:gemini-omni-1.2-flash", "--speech", "gemini:gemini-3.8-flash-tts",
		"--sound", "elevenlabs:eleven_text_to_sound_v3", "--music", "gemini:lyria-4", "--image", "gemini:gemini-nano-banana-2.1")
	film.replaceInFile("spiral.toml", `tool = "image"`, "tool = 'image'\ncandidates = 2\ncritic = 'vision:v'")
	film.appendConfig("\n[[price]]\nmodel = 'vision:v'\ninput = 3\noutput = 15\n")
	head, forecast := film.readHead(), queryJSON[query.Forecast](film, "run", "--dry-run")[0].Media
	// 48 to 60 seconds are 8 to 20 shots, and up to 12 of them have a last frame.
	const millidollar = events.Dollar / 1000
	for _, expected := range []query.MediaCost{
		{Name: "references", Calls: 3, MaxCalls: 23, LowUSD: 3 * 40 * millidollar, HighUSD: 23 * 40 * millidollar},
		{Name: "image", Calls: 8, MaxCalls: 32, LowUSD: 8 * 44 * millidollar, HighUSD: 32 * 52 * millidollar},
		{Name: "candidates", Calls: 11, MaxCalls: 55, LowUSD: (3*40 + 8*44) * millidollar, HighUSD: (23*40 + 32*52) * millidollar},
		{Name: "video", Calls: 8, MaxCalls: 20, LowUSD: 48 * 75 * millidollar, HighUSD: 60 * 75 * millidollar},
		{Name: "music", Calls: 1, MaxCalls: 1, LowUSD: 100 * millidollar, HighUSD: 100 * millidollar},
	} {
		if actual := findMediaCost(&forecast, expected.Name); actual != expected {
			t.Errorf("got %+v, expected %+v", actual, expected)
		}
	}
	if verdicts := findMediaCost(&forecast, "verdicts"); verdicts.Calls != 11 || verdicts.MaxCalls != 55 || verdicts.LowUSD == 0 {
		t.Errorf("got %+v, expected one priced verdict for each image", verdicts)
	}
	film.requireContains(film.runSpiral("run", "--dry-run"), "speech", "sound", "retries", "48 to 60 seconds", "may stop and ask you to raise it")
	if film.readHead() != head || len(server.ListChargedJobs()) > 0 {
		t.Error("the dry run recorded an event or submitted a job")
	}
}

func TestMediaEstimateMatchesThePurchases(t *testing.T) {
	t.Parallel()
	s, server := newMediaShell(t)
	s.writeFile("short.fountain", twoSceneScript)
	film := s.initProject("film", "--script", "short.fountain", "--image", "gemini:gemini-nano-banana-2.1")
	film.replaceInFile("spiral.toml", `tool = "image"`, "tool = 'image'\ncandidates = 2")
	film.runSpiral("commit")
	firstTotal := queryJSON[query.Forecast](film, "run", "--dry-run")[0].Media.Total
	film.runSpiral("run", "--take-guesses", "--until", "preproduction")
	forecast, earlierUSD, earlierJobCount := queryJSON[query.Forecast](film, "run", "--dry-run")[0].Media, film.readLedgerTotal().Reported, len(server.ListChargedJobs())
	film.runSpiral("run", "--take-guesses")
	spentUSD, jobCount := film.readLedgerTotal().Reported, len(server.ListChargedJobs())
	if total := forecast.Total; total.Calls == 0 || total.Calls != int64(jobCount-earlierJobCount) || total.LowUSD != spentUSD-earlierUSD || forecast.MaxAssumedSeconds != 0 {
		t.Errorf("production bought %d results for $%s, and the estimate was %+v", jobCount-earlierJobCount, spentUSD-earlierUSD, forecast)
	}
	if spentUSD < firstTotal.LowUSD || spentUSD > firstTotal.HighUSD {
		t.Errorf("the film cost $%s, and the estimate from its script was %+v", spentUSD, firstTotal)
	}
	film.requireContains(film.runSpiral("run", "--dry-run"), "Finishing costs nothing")
}
