package cli_test

import (
	"crypto/ed25519"
	"encoding/csv"
	"encoding/json"
	"strings"
	"testing"

	"spiral/render/provenance"
)

const shortScript = `Title: Tide & <Time>

EXT. QUAY - DAWN

Gulls rise. A bell rings.

ANN
=1+1, <b>says</b> the tide.
`

func runShortFilm(t *testing.T) shell {
	film := newShell(t).initShortFilm(shortScript, "")
	film.runSpiral("run", "--take-guesses")
	return film
}

func TestAnExportVerifiesOnlyAgainstItsOwnLog(t *testing.T) {
	t.Parallel()
	film := runShortFilm(t)
	const still = "exports/stills/0001-quay-01.png"
	film.runSpiral("export", "stills")
	film.runSpiral("note", "shots/quay/01.md", "85mm")
	film.runSpiral("run")
	film.runGit("clone", "-q", ".", "../clone")
	film.cd("../clone").runSpiral("verify", film.resolvePath(still))

	film.requireContains(runShortFilm(t).requireRejected(3, "verify", film.resolvePath(still)), "which this clone does not have")
	film.requireContains(film.requireRejected(3, "verify", "spiral.toml"), "spiral.toml.intoto.json not found")
	film.requireContains(film.requireRejected(1, "export", "stills", "--certificate", "spiral.toml"), "cannot sign")

	// A key that is not on the roster signs the same statement.
	envelopePath := "exports/stills/attestation.intoto.json"
	statement, err := provenance.ParseStatement([]byte(film.readFile(envelopePath)))
	film.requireNoError(err)
	_, unknownKey, err := ed25519.GenerateKey(nil)
	film.requireNoError(err)
	forgedEnvelope, _, err := provenance.SignStatement(unknownKey, &statement.Predicate, statement.Subjects)
	film.requireNoError(err)
	film.writeFile(envelopePath, string(forgedEnvelope))
	film.requireContains(film.requireRejected(3, "verify", still), "no key on the roster")
}

func TestEachInterchangeFormatIsExported(t *testing.T) {
	t.Parallel()
	film := runShortFilm(t)
	for _, format := range []string{"timeline", "subtitles", "shots", "storyboard", "fountain", "fdx"} {
		film.runSpiral("export", format)
	}
	film.requireCleanCheckout()
	film.requireEqual("the screenplay", film.readFile("exports/screenplay.fountain"), shortScript)
	film.requireContains(film.readFile("exports/screenplay.fdx"), `<Paragraph Type="Scene Heading">`, "&lt;b&gt;says")
	film.requireContains(film.readFile("exports/cut.srt"), "1\n00:00:0", "the tide.")
	film.requireContains(film.readFile("exports/storyboard.html"), "Tide &amp; &lt;Time&gt;", "data:image/png;base64,", "&lt;b&gt;says")

	rows, err := csv.NewReader(strings.NewReader(film.readFile("exports/shots.csv"))).ReadAll()
	film.requireNoError(err)
	var timeline struct {
		Tracks struct {
			Children []struct {
				Children []struct {
					Media struct {
						URL string `json:"target_url"`
					} `json:"media_reference"`
				}
			}
		}
	}
	film.requireNoError(json.Unmarshal([]byte(film.readFile("exports/cut.otio")), &timeline))
	clips := timeline.Tracks.Children[0].Children
	if len(clips) != len(rows)-1 || len(clips) < 2 {
		t.Errorf("the timeline has %d clips, and the shot list %d shots", len(clips), len(rows)-1)
	}
	for _, clip := range clips {
		film.requireContains(film.readFile("exports/"+clip.Media.URL), "PNG")
	}

	film.requireContains(film.runSpiral("log", "--why", rows[2][3]), rows[2][17], "unit: render takes/quay/02", "camera: write", "Imported short.fountain")
	film.requireContains(film.requireRejected(1, "log", "--why", "59:00"), "the cut ends at")
}
