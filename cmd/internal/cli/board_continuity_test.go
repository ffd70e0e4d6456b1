package cli_test

import (
	"fmt"
	"html"
	"regexp"
	"strings"
	"testing"
)

// buildWardrobeScript returns 14 scenes. Ana's coat changes color in the second, and she takes it off in the last.
func buildWardrobeScript() string {
	script := "INT. HALL - DAY\n\nThe clock ticks.\n\nANA puts on a red coat.\n\nANA\nLate again.\n\n" +
		"EXT. <B>YARD</B> - CONTINUOUS\n\nA dog barks.\n\nAna wears a blue coat.\n\nANA\nQuiet.\n\n"
	for i := range 11 {
		script += fmt.Sprintf("INT. ROOM %d - DAY\n\nBO waits.\n\nBO\nNot yet.\n\n", i+1)
	}
	return script + "INT. ATTIC - DAY\n\nDust falls.\n\nAna takes off her coat.\n\nANA\nThere.\n"
}

// requireLinkedPassage follows the link with the given text in page, and requires that its fragment is the expected passage.
func (b *servedBoard) requireLinkedPassage(page, linkText, expectedPassage string) {
	b.t.Helper()
	for _, link := range regexp.MustCompile(`<a [^>]*href="([^"#]*)#(line-\d+)"[^>]*>(.*?)</a>`).FindAllStringSubmatch(page, -1) {
		if extractText(link[3]) != linkText {
			continue
		}
		scenePage := b.sendRequest("GET", b.origin+html.UnescapeString(link[1]), "").body
		passage := regexp.MustCompile(`<div id="` + link[2] + `".*`).FindString(scenePage)
		b.requireEqual("the passage of "+linkText, extractText(passage), expectedPassage)
		return
	}
	b.t.Fatalf("no link to a passage has the text %q:\n%s", linkText, extractText(page))
}

func TestBoardContinuityLinksEachValueToItsPassage(t *testing.T) {
	t.Parallel()
	for _, template := range []string{"film", "solo"} {
		s := newShell(t)
		s.writeFile("short.fountain", buildWardrobeScript())
		film := s.initProject(template, "--template", template, "--script", "short.fountain")
		b := film.startBoard()
		b.requirePageText("/matrix", "Continuity", "Scenes 1 to 12 of 14", "Nothing is recorded yet")
		film.runSpiral("note", "Keep it <i>quiet</i>.")
		film.runSpiral("run", "--take-guesses", "--until", "preproduction")

		b.requirePageText("/matrix", "1 requirement", "1 Hall", "Cast BO present", "ANA coat → on, red coat on, blue", "Sets <B>YARD</B>", "Requirements", "N1 Keep it <i>quiet</i>.")
		firstPage, lastPage := b.getPage("/matrix"), b.getPage("/matrix?start=13")
		if strings.Contains(firstPage, "<B>") || strings.Contains(firstPage, "<i>") {
			t.Error("the page has a person's markup unescaped")
		}
		b.requireLinkedPassage(firstPage, "coat → on, red", "ANA puts on a red coat.")
		b.requireLinkedPassage(firstPage, "present", "BO waits.")
		b.requireLinkedPassage(lastPage, "coat → off", "Ana takes off her coat.")
		b.requireLinkedPassage(lastPage, "coat on, blue", "Ana wears a blue coat.")
		for start, expected := range map[string]string{"14": "Scenes 13 to 14 of 14", "9223372036854775807": "Scenes 13 to 14 of 14", "-3": "Scenes 1 to 12", "x": "Scenes 1 to 12"} {
			b.requirePageText("/matrix?start="+start, expected)
		}
	}
}

func TestBoardContinuityMarksAnOpenContradiction(t *testing.T) {
	t.Parallel()
	film := newShell(t).initShortFilm(buildWardrobeScript(), "")
	film.runSpiral("run", "--take-guesses", "--until", "ideation")
	film.captureOutput(4, "run")
	b := film.startBoard()
	b.requirePageText("/matrix", "1 open contradiction", "Hall contradiction", "contradiction", "Open contradictions 1", "“ANA puts on a red coat.”", "“Ana wears a blue coat.”")
	page := b.getPage("/matrix")
	b.requireLinkedPassage(page, "Hall · Script", "ANA puts on a red coat.")
	if markedCount := strings.Count(page, ` state flagged" data-item`); markedCount != 2 {
		t.Errorf("%d values are marked, expected 2", markedCount)
	}
}

func TestBoardOfACouncilWithoutScenesHasNoContinuityPage(t *testing.T) {
	t.Parallel()
	b := newShell(t).initNewsroom().startBoard()
	if strings.Contains(b.getPage("/"), "/matrix") {
		t.Error("the overview links to the matrix")
	}
	b.requirePageText("/matrix", "has no table of entities")
}
