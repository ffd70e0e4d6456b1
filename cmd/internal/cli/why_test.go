package cli_test

import (
	"flag"
	"fmt"
	"html"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/aymanbagabas/go-udiff"

	"spiral/events"
	"spiral/events/query"
)

var whyScriptPath = flag.String("why-script", "", "the absolute path of the screenplay for the tests that explain every line; the default has one scene")

const (
	pierScript     = "EXT. PIER - NIGHT\n\nA gull steals a sandwich.\n"
	pierShot       = "shots/pier/01.md"
	aspectQuestion = "What aspect ratio is the film?"
)

type explanation struct {
	Summary string
	Grounds []query.Ground
}

func (s shell) explain(reference string, flags ...string) explanation {
	s.t.Helper()
	return queryJSON[explanation](s, append([]string{"log", "--why", reference}, flags...)...)[0]
}

// findLine returns PATH:LINE for the first line of path that contains text.
func (s shell) findLine(path, text string) string {
	s.t.Helper()
	s.requireContains(s.readFile(path), text)
	before, _, _ := strings.Cut(s.readFile(path), text)
	return fmt.Sprint(path, ":", 1+strings.Count(before, "\n"))
}

// requireGrounds requires that the most relevant grounds of reference have the expected kinds and texts, as "KIND: TEXT".
func (s shell) requireGrounds(reference string, expected ...string) explanation {
	s.t.Helper()
	result := s.explain(reference)
	for i, prefix := range expected {
		if i >= len(result.Grounds) || !strings.HasPrefix(string(result.Grounds[i].Kind)+": "+result.Grounds[i].Text, prefix) {
			s.t.Fatalf("ground %d of %s is not %q:\n%s", i+1, reference, prefix, s.runSpiral("log", "--why", reference))
		}
	}
	return result
}

func (s shell) answerQuestion(question, answer string, flags ...string) {
	s.t.Helper()
	sheet := queryJSON[query.Item](s, append([]string{"calls"}, flags...)...)
	i := slices.IndexFunc(sheet, func(item query.Item) bool { return strings.Contains(item.Question, question) })
	if i < 0 {
		s.t.Fatalf("the call sheet has no question %q: %+v", question, sheet)
	}
	s.runSpiral(append([]string{"answer", sheet[i].ID.Short(), answer}, flags...)...)
}

// finishFilm returns a film whose questions were all guessed.
func finishFilm(t *testing.T, scriptPath string) shell {
	t.Parallel()
	s, script := newShell(t), pierScript
	if scriptPath != "" {
		script = s.readFile(scriptPath)
	}
	film := s.initShortFilm(script, "")
	film.runSpiral("run", "--take-guesses")
	return film
}

// readArtifacts returns the text of each artifact of timeline.
func (s shell) readArtifacts(timeline string) map[string]string {
	s.runGit("switch", "-q", timeline)
	defer s.runGit("switch", "-q", "main")
	textByPath := map[string]string{}
	for _, path := range splitLines(s.runGit("ls-files")) {
		if !events.IsConfig(path) {
			textByPath[path] = s.readFile(path)
		}
	}
	return textByPath
}

var (
	summaryElement = regexp.MustCompile(`id="why-summary"[^>]*>([^<]*)`)
	groundElement  = regexp.MustCompile(`data-ground="(\w+)"><a [^>]*><b>(\w+)</b>`)
)

// requireSameGrounds requires that the terminal and the Board explain every line of timeline in the same way.
func (b *servedBoard) requireSameGrounds(stage, timeline string) {
	b.t.Helper()
	lineCount, groundCount := 0, 0
	for path, text := range b.readArtifacts(timeline) {
		for number := 1; number <= strings.Count(text, "\n"); number++ {
			reference := fmt.Sprint(path, ":", number)
			result := b.explain(reference, "--timeline", timeline)
			page := b.getPage(fmt.Sprintf("/why?path=%s&line=%d&timeline=%s", url.QueryEscape(path), number, timeline))
			terminalLines, boardLines := []string{result.Summary}, []string{html.UnescapeString(summaryElement.FindStringSubmatch(page)[1])}
			for _, ground := range result.Grounds {
				terminalLines = append(terminalLines, fmt.Sprint(ground.Event, " ", ground.Kind))
			}
			for _, match := range groundElement.FindAllStringSubmatch(page, -1) {
				boardLines = append(boardLines, match[1]+" "+match[2])
			}
			b.requireEqual(stage+": the Board's explanation of "+reference, strings.Join(boardLines, "\n"), strings.Join(terminalLines, "\n"))
			if lineCount, groundCount = lineCount+1, groundCount+len(result.Grounds); len(result.Grounds) == 0 {
				b.t.Errorf("%s: %s has no ground", stage, reference)
			}
		}
	}
	b.t.Logf("%s: %d lines have the same %d grounds", stage, lineCount, groundCount)
}

func TestTerminalAndBoardGiveTheSameGroundsForEveryLine(t *testing.T) {
	film := finishFilm(t, *whyScriptPath)
	b := film.startBoard()
	b.requireSameGrounds("finished", "main")

	shot := splitLines(film.runGit("ls-files", "shots"))[0]
	film.runSpiral("fork", "wide")
	film.answerQuestion(aspectQuestion, "2.39:1", "--timeline", "wide")
	film.runSpiral("note", shot, "Move: handheld", "--timeline", "wide")
	film.runSpiral("note", shot, "Lonelier.", "--timeline", "wide")
	film.runSpiral("run", "--take-guesses", "--timeline", "wide")
	b.requireSameGrounds("fork", "fork/wide")

	film.runSpiral("promote", "wide")
	film.runSpiral("run", "--take-guesses")
	b.requireSameGrounds("promotion", "main")
	result := film.requireGrounds(film.findLine(shot, "anamorphic"), "answer: 2.39:1")
	film.requireContains(result.Summary, "Camera wrote “Lens: ", "answered “2.39:1”", "promoted it from fork/wide")
	film.requireEqual("the answer's fork", result.Grounds[0].Fork, "fork/wide")
	film.requireContains(film.runSpiral("show", result.Grounds[0].Event.Short()), "2.39:1")
	film.requireNotes("applied: Move: handheld", "copied: Lonelier.")
	b.requirePageText("/margins?path="+shot, "Version 2, by Camera", "Lonelier. copied", "left a note", "Move: handheld", "From wide, promoted by")
	b.requirePageText("/why?path="+shot, "Camera revised", "From wide, promoted by", "How it came about", "left a note")
	b.requirePageText("/inspector?path="+shot, "camera/coverage/", "chat builtin", "What woke it", "left the note “Move: handheld”")
	film.requireLacks(b.getPage("/inspector?path="+shot), "No model was called")

	film.runSpiral("note", shot, "Lens: 135mm")
	film.runSpiral("run", "--take-guesses")
	film.runSpiral("undo", queryJSON[loggedEvent](film, "show", shot)[0].ID, "--yes")
	film.runSpiral("run", "--take-guesses")
	b.requireSameGrounds("undo", "main")
	result = film.requireGrounds(film.findLine(shot, "anamorphic"), "undo: ", "answer: 2.39:1")
	film.requireContains(result.Summary, "Camera wrote", "promoted it from fork/wide", "restored it with an undo")
	film.requireNotes("applied: Move: handheld", "copied: Lonelier.", "undone: Lens: 135mm")
}

func TestChangingAnAnswerChangesOnlyLinesThatNamedIt(t *testing.T) {
	film := finishFilm(t, *whyScriptPath)
	for _, change := range []struct{ question, answer string }{{aspectQuestion, "2.39:1"}, {"Which treatment", "observational"}} {
		oldTextByPath, namesAnswer, namingCount := film.readArtifacts("main"), map[string]bool{}, 0
		for path, text := range oldTextByPath {
			for number := 1; number <= strings.Count(text, "\n"); number++ {
				reference := fmt.Sprint(path, ":", number)
				if namesAnswer[reference] = slices.ContainsFunc(film.explain(reference).Grounds, func(g query.Ground) bool { return strings.Contains(g.Question, change.question) }); namesAnswer[reference] {
					namingCount++
				}
			}
		}
		film.answerQuestion(change.question, change.answer)
		film.runSpiral("run", "--take-guesses")
		newTextByPath, changedCount := film.readArtifacts("main"), 0
		for path, text := range oldTextByPath {
			for _, edit := range udiff.Lines(text, newTextByPath[path]) {
				for i := range strings.Count(text[edit.Start:edit.End], "\n") {
					reference := fmt.Sprint(path, ":", strings.Count(text[:edit.Start], "\n")+i+1)
					if changedCount++; !namesAnswer[reference] {
						t.Errorf("the answer %q changed %s, which did not name it", change.answer, reference)
					}
				}
			}
		}
		t.Logf("%s: of %d lines, %d named the question and %d changed", change.answer, len(namesAnswer), namingCount, changedCount)
		if changedCount == 0 || namingCount > len(namesAnswer)*3/4 {
			t.Errorf("expected some changed lines, and a quarter of the lines not to name the question %q", change.question)
		}
	}
}

func TestWhyLeadsWithTheDecisionsAboutTheLine(t *testing.T) {
	t.Parallel()
	film := newShell(t).initShortFilm(pierScript, "")
	film.requireExit(4, "run")
	film.requireContains(film.explain(film.findLine("look/bible.md", "1.85:1")).Summary, "look assumed “1.85:1”")
	film.answerQuestion(aspectQuestion, "2.39:1")
	film.runSpiral("run", "--take-guesses")
	lensLine := film.findLine(pierShot, "anamorphic")
	film.requireGrounds(lensLine, "answer: 2.39:1", "passage: Lenses: anamorphic primes")
	film.requireContains(film.runSpiral("log", "--why", lensLine), "anamorphic” because ", " answered “2.39:1” to “"+aspectQuestion+"”", "through look/bible.md:", "guessed “classical”")
	film.requireGrounds(film.findLine(pierShot, "sandwich"), "passage: A gull steals a sandwich.")

	film.runSpiral("note", pierShot, "Move: handheld")
	film.runSpiral("note", pierShot, "Make it feel lonelier.")
	film.replaceInFile("script/pier.fountain", "a sandwich.", "a sandwich, triumphantly.")
	film.runSpiral("commit", "-m", "A prouder gull.")
	film.runSpiral("run", "--take-guesses")
	film.requireGrounds(film.findLine(pierShot, "Move: handheld"), "note: Move: handheld")
	film.requireGrounds(film.findLine(pierShot, "triumphantly"), "edit: A prouder gull.")
	film.requireGrounds(pierShot, "note: ", "note: ", "edit: A prouder gull.")
	film.requireLacks(film.runSpiral("log", "--why", film.findLine(pierShot, "anamorphic")), "handheld", "prouder")
	film.requireNotes("applied: Move: handheld", "copied: Make it feel lonelier.")
	b := film.startBoard()
	requireTickCount := func(expected int) {
		t.Helper()
		if count := strings.Count(b.getPage("/margins?path="+pierShot), `class="resolved"`); count != expected {
			t.Errorf("the shot has %d ticks, expected %d", count, expected)
		}
	}
	requireTickCount(1)
	b.requirePageText("/inspector?path="+pierShot, "note ", ": Move: handheld", "answer", "text: # Shot 01 - Setting: EXT", "What woke it")

	film.replaceInFile(pierShot, "- Move: handheld", "- Move: crane")
	film.runSpiral("commit")
	film.requireNotes("replaced: Move: handheld", "copied: Make it feel lonelier.")
	requireTickCount(0)
	b.requirePageText("/calls", "replaced", "A later version replaced its change.")
}

func TestOnlyAPersonWaivesANote(t *testing.T) {
	film := finishFilm(t, "")
	const note = "Tone: warm | never\ncold"
	film.addProjectNote(note)
	film.runSpiral("run", "--take-guesses")
	film.requireNotes("applied: " + note)
	film.replaceInFile("brief/verdicts.md", "unchecked", "unmet")
	film.runSpiral("commit")
	output, _ := film.requireExit(4, "run", "--take-guesses")
	film.requireContains(output, "does not meet the requirement")
	film.requireLacks(output, "--take-guesses")
	film.requireNotes("unmet: " + note)
	film.answerQuestion("does not meet the requirement", events.Waive)
	film.runSpiral("run", "--take-guesses")
	film.requireNotes("waived: " + note)
	film.runSpiral("verify")
}

func TestGuessDoesNotCloseANoteThatWasIgnored(t *testing.T) {
	t.Parallel()
	paper := newShell(t).runMittenCouncil("")
	paper.runSpiral("note", libraryDraft, "Mention the hours.")
	output, _ := paper.requireExit(4, "run", "--take-guesses")
	paper.requireContains(output, "left it as it is")
	paper.requireNotes("unmet: Mention the hours.")
	paper.answerQuestion("left it as it is", events.Keep)
	paper.requireNotes("unchanged: Mention the hours.")
}

func TestExportHasThePromptsUnlessTheyHoldASecret(t *testing.T) {
	t.Parallel()
	const secret = "correct-horse-battery-staple-41"
	paper := newShell(t).initNewsroom()
	paper.writeFile("departments/writer/SKILL.md", paper.readFile("departments/writer/SKILL.md")+"\nThe word is "+secret+".\n")
	paper.runSpiral("commit")
	paper.runSpiral("run", "--take-guesses")
	paper.withVariables("TEMPORAL_API_KEY="+secret).requireRejected(3, "board", "--export", "../site")
	paper.runSpiral("board", "--export", "../site")
	site, promptCount := paper.cd("../site"), 0
	files, err := os.ReadDir(site.dir)
	paper.requireNoError(err)
	for _, file := range files {
		if text := html.UnescapeString(site.readFile(file.Name())); strings.Contains(text, `<task department="writer"`) && strings.Contains(text, "The word is ") {
			promptCount++
		}
	}
	if promptCount == 0 {
		t.Error("no page of the export has the writer's prompt")
	}
}
