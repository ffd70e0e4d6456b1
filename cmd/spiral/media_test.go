package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"spiral/store/forge/forgetest"
	"spiral/store/forge/gitea"
)

const twoSceneScript = "INT. HALL - DAY\n\nThe door SLAMS.\n\nANA\nWait.\n\nEXT. PIER - NIGHT\n\nBO\nGo.\n"

// initShortFilm creates a film from script, and appends settings to its spiral.toml.
func (s shell) initShortFilm(script, settings string) shell {
	s.writeFile("short.fountain", script)
	film := s.initProject("film", "--script", "short.fountain")
	if settings != "" {
		film.writeFile("spiral.toml", film.readFile("spiral.toml")+settings)
		film.runSpiral("commit")
	}
	return film
}

type listedAsset struct {
	Name, Standing, Manifest string
	Asset                    struct{ SHA256 string }
}

func (s shell) listAssets(status string) (names []string) {
	for _, asset := range decodeLines[listedAsset](s, s.runSpiral("media", "--json")) {
		if asset.Standing == status {
			names = append(names, asset.Name)
		}
	}
	return names
}

func (s shell) exportCut() (encodedCount int, digest string) {
	report := decodeLines[struct {
		Path    string
		Encoded int
	}](s, s.runSpiral("export", "cut", "--json"))[0]
	// Hash only the media streams, because the signature differs in each export.
	digest, _ = s.runFFmpeg("-i", report.Path, "-map", "0", "-c", "copy", "-f", "hash", "-")
	return report.Encoded, digest
}

func (s shell) runFFmpeg(args ...string) (stdout, stderr string) {
	return s.requireExit(0, "ffmpeg", append([]string{"-nostdin"}, args...)...)
}

func TestCutDecodesAndOnlyChangedShotsAreEncodedAgain(t *testing.T) {
	t.Parallel()
	requireProgram(t, "ffmpeg")
	requireProgram(t, "espeak-ng")
	film := newShell(t).initShortFilm(twoSceneScript, "")
	film.requireRejected(1, "export", "cut")
	film.runSpiral("run", "--take-guesses")
	shotCount, firstDigest := film.exportCut()
	film.requireCleanCheckout()
	film.requireEqual("the list of missing assets", strings.Join(film.listAssets("missing"), " "), "")
	_, report := film.runFFmpeg("-xerror", "-i", "exports/cut.mp4", "-af", "volumedetect", "-f", "null", "-")
	for _, expected := range []string{"Video: h264", "Audio: aac", "Subtitle: mov_text"} {
		if !strings.Contains(report, expected) || strings.Contains(report, "max_volume: -91") {
			t.Fatalf("the cut is silent, or lacks %q:\n%s", expected, report)
		}
	}
	if subtitles, _ := film.runFFmpeg("-i", "exports/cut.mp4", "-f", "srt", "-"); !strings.Contains(subtitles, "Go.") {
		t.Errorf("the subtitles are %q", subtitles)
	}
	head := film.readHead()
	if encodedCount, secondDigest := film.exportCut(); encodedCount != 0 || secondDigest != firstDigest || film.readHead() != head {
		t.Errorf("a second export encoded %d shots, and gave %s after %s", encodedCount, secondDigest, firstDigest)
	}

	film.writeFile("characters/cast/bo.md", film.readFile("characters/cast/bo.md")+"- Appearance: a yellow coat and glasses\n")
	film.runSpiral("commit")
	staleAssets := film.listAssets("stale")
	if len(staleAssets) == 0 || slices.ContainsFunc(staleAssets, func(name string) bool { return !strings.Contains(name, "pier") || strings.HasPrefix(name, "sound/") }) {
		t.Fatalf("after a change to BO, who is only on the pier, these are stale: %v", staleAssets)
	}
	film.runSpiral("run")
	if encodedCount, changedDigest := film.exportCut(); encodedCount == 0 || encodedCount >= shotCount || changedDigest == firstDigest || len(film.listAssets("stale")) > 0 {
		t.Errorf("%d of %d shots were encoded again", encodedCount, shotCount)
	}

	// A clip without motion is held for the whole shot.
	film.runFFmpeg("-f", "lavfi", "-i", "color=red:s=64x36:d=1", "-f", "lavfi", "-i", "sine=d=1", "-pix_fmt", "yuv420p", "../own.mp4")
	film.runSpiral("media", "add", "../own.mp4", "shots/hall/01.md")
	film.runSpiral("run")
	film.exportCut()
	if pixel, _ := film.runFFmpeg("-ss", "1.5", "-i", "exports/cut.mp4", "-frames:v", "1", "-vf", "scale=1:1", "-pix_fmt", "rgb24", "-f", "rawvideo", "-"); pixel[0] < 200 || pixel[1] > 60 {
		t.Errorf("the person's red footage shows as %x", pixel)
	}
	film.runSpiral("verify")
}

func TestExportWithoutFFmpegWritesStills(t *testing.T) {
	t.Parallel()
	film := newShell(t).initShortFilm(twoSceneScript, "")
	film.runSpiral("run", "--take-guesses")
	git, err := exec.LookPath("git")
	film.requireNoError(err)
	gitOnlyDirectory := t.TempDir()
	if os.Symlink(git, filepath.Join(gitOnlyDirectory, filepath.Base(git))) != nil {
		t.Skip("symbolic links are not supported")
	}
	command := film.newCommand("spiral", "export", "cut")
	command.Env = append(command.Env, "PATH="+gitOnlyDirectory)
	output, err := command.CombinedOutput()
	if err != nil || !strings.Contains(string(output), "install ffmpeg") || !strings.Contains(string(output), "install espeak-ng") {
		t.Fatalf("got %v:\n%s", err, output)
	}
	if !strings.HasPrefix(film.readFile("exports/cut-stills/0001-hall-01.png"), "\x89PNG") {
		t.Error("the first still is not a PNG file")
	}
	film.requireCleanCheckout()
}

func TestAssetsSyncThroughARemote(t *testing.T) {
	t.Parallel()
	requireProgram(t, "git-lfs")
	requireProgram(t, "ffmpeg")
	for name, createRemote := range map[string]func(*testing.T, shell) string{
		"directory": func(_ *testing.T, s shell) string {
			s.runGit("init", "-q", "--bare", "-b", "main", "bare.git")
			return "file://" + s.resolvePath("bare.git")
		},
		"Gitea": func(t *testing.T, _ shell) string { return forgetest.StartHost(t, gitea.Driver).GitURL },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newShell(t)
			url, film := createRemote(t, s), s.initShortFilm("EXT. PIER - NIGHT\n\nBO\nGo.\n", "")
			film.runSpiral("run", "--take-guesses")
			film.runSpiral("publish", url)
			_, expected := film.exportCut()
			film.runSpiral("sync")

			plainShell := newShell(t)
			plainShell.runGit("clone", "-q", url, "film")
			_, got := plainShell.cd("film").exportCut()
			plainShell.requireEqual("the cut of a clone without keys or git-lfs", got, expected)
			plainShell.cd("film").requireCleanCheckout()

			lfsShell := newShell(t)
			lfsShell.setGitIdentity()
			lfsShell.runGit("lfs", "install", "--skip-repo")
			lfsShell.runGit("clone", "-q", url, "film")
			clone := lfsShell.cd("film")
			if clone.runGit("lfs", "fsck"); !strings.HasPrefix(clone.readFile(".spiral/media/previs/pier.png"), "\x89PNG") {
				t.Error("stock git-lfs did not fetch the keyframe")
			}
			film.setGitIdentity()
			film.runGit("lfs", "install", "--skip-repo")
			film.runGit("lfs", "checkout")
			film.runSpiral("note", "shots/pier/01.md", "a close-up")
			film.runSpiral("run")
			film.requireCleanCheckout()
			film.runSpiral("media", "reject", "takes/pier/01", "Once more.")
			film.runSpiral("media", "render")
			film.runGit("push", "-q", "origin", "main")
			clone.runSpiral("join")
			if !strings.Contains(clone.readFile(".git/hooks/pre-push"), "# Spiral") {
				t.Error("the pre-push hook lacks Spiral's section")
			}
			clone.runSpiral("sync")
			clone.requireCleanCheckout()
			clone.runGit("lfs", "fsck")
			if entries, _ := filepath.Glob(film.resolvePath("dev")); len(entries) > 0 {
				t.Error("git-lfs put its hooks in the work tree")
			}
		})
	}
}
