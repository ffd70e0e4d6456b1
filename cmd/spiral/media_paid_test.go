//go:build unix

package main

import (
	"image"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"spiral/gateway/providers/mediagen/mediagentest"
	"spiral/store/media/mediatest"
)

const oneShotScript = "EXT. PIER - NIGHT\n\nANA waits.\n"

func formatMediaChoice(tool, model string) string {
	return "\n[[media]]\ntool = '" + tool + "'\nmodel = '" + model + "'\n"
}

// startWithGemini starts spiral with the Gemini key and URL of server.
func startWithGemini(film shell, server *mediagentest.Server, t *testing.T, args ...string) *process {
	command := film.newCommand("spiral", args...)
	command.Env = append(command.Env, "GEMINI_API_KEY="+mediagentest.Key, "GOOGLE_GEMINI_BASE_URL="+server.URL)
	return film.startCommand(t, command)
}

func TestKillInAnyJobPhaseChargesOnce(t *testing.T) {
	t.Parallel()
	for killPhase, answer := range map[mediagentest.Phase]string{
		mediagentest.BeforeAccept: "retry", mediagentest.BeforeResponse: "job 1", mediagentest.Polling: "", mediagentest.Downloading: "",
	} {
		t.Run(string(killPhase), func(t *testing.T) {
			t.Parallel()
			film, server := newShell(t).initShortFilm(oneShotScript, formatMediaChoice("video", "gemini:gemini-omni-1.2-flash")), mediagentest.StartServer(t)
			var isKilled atomic.Bool
			activeRun := make(chan *process, 1)
			server.OnPhase = func(phase mediagentest.Phase) int {
				if phase != killPhase || isKilled.Swap(true) {
					return 0
				}
				(<-activeRun).stopWithSignal(syscall.SIGKILL)
				return -1
			}
			firstRun := startWithGemini(film, server, t, "run", "--take-guesses")
			if activeRun <- firstRun; firstRun.waitForExit() != -1 {
				t.Fatalf("the run was not killed:\n%s", firstRun.readOutput())
			}
			if answer != "" {
				if secondRun := startWithGemini(film, server, t, "run", "--take-guesses"); secondRun.waitForExit() != 4 {
					t.Fatalf("no ASK stopped the run:\n%s", secondRun.readOutput())
				}
				film.runSpiral("answer", decodeLines[struct{ ID string }](film, film.runSpiral("calls", "--json"))[0].ID, answer)
			}
			if finalRun := startWithGemini(film, server, t, "run", "--take-guesses"); finalRun.waitForExit() != 0 || len(server.ListChargedJobs()) != 1 {
				t.Fatalf("%d charges:\n%s", len(server.ListChargedJobs()), finalRun.readOutput())
			}
			film.runSpiral("media", "save", "takes/pier/01-video", "--out", "../clip.mp4")
			film.requireEqual("the video", film.readFile("../clip.mp4"), string(mediatest.GenerateMP4(image.Pt(128, 72), server.ListChargedJobs()[0].Seconds)))
			film.runSpiral("verify")
		})
	}
}

func TestMediaCommandRequiresConsentAndModelRequiresAPrice(t *testing.T) {
	t.Parallel()
	s := newShell(t)
	s.writeFile("picture.png", string(mediatest.GeneratePNG(image.Pt(640, 360), 7)))
	s.writeFile("draw.sh", "grep -q 'PIER\\|ANA' && cp "+s.resolvePath("picture.png")+" output.png\n")
	film := s.initShortFilm(oneShotScript, formatMediaChoice("image", "command:sh "+s.resolvePath("draw.sh"))+"skip_checks = ['ratio']\n")
	film.requireRejected(3, "run", "--take-guesses")
	film.runSpiral("allow", "--yes")
	film.runSpiral("run", "--take-guesses")
	film.runSpiral("media", "save", "takes/pier/01", "--out", "../saved.png")
	film.requireEqual("the take", s.readFile("saved.png"), s.readFile("picture.png"))
	settings := film.readFile("spiral.toml")
	for model, expected := range map[string]string{"fal:fal-ai/unheard-of": "price", "openai:sora-2": "unknown video model", "builtin": "unknown video model"} {
		film.writeFile("spiral.toml", settings+formatMediaChoice("video", model))
		if _, stderr := film.requireExit(1, "spiral", "commit"); !strings.Contains(stderr, expected) {
			t.Errorf("%s: %s", model, stderr)
		}
	}
}
