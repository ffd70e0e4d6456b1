//go:build unix

package main

import (
	"fmt"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
)

func requireMediaPrograms(t *testing.T) {
	requireProgram(t, "ffmpeg")
	requireProgram(t, "espeak-ng")
}

const oneSceneScript = "INT. KITCHEN - DAY\n\nA kettle boils.\n\nADA\nTea?\n"

func (s shell) initOneSceneFilm() shell {
	s.writeFile("tea.fountain", oneSceneScript)
	return s.initProject("film", "--script", "tea.fountain")
}

func TestChromiumCompletesAFilmWithTheMouse(t *testing.T) {
	t.Parallel()
	requireMediaPrograms(t)
	board := newShell(t).initFilm().startBoard(t)
	b := openBrowser(t, board.buildURL("/"))
	b.waitForElement(".banner.prominent", "No runner is alive")
	b.clickElement("#run", "")
	b.waitForElement("h1", "Ideation is waiting for you")
	b.clickElement("#first-call", "What aspect ratio")
	b.clickElement(".choices button", "2.39:1")
	b.waitForNoElement(".call", "What aspect ratio")
	b.clickElement(".choices button", "Expressionist")
	b.waitForElement("#answered", "expressionist")
	b.clickElement("nav a", "Board")
	b.waitForElement("h1", "Every gate has closed")

	// Selecting text by dragging opens the note form for that passage.
	b.clickElement("#main-group a", "STERN")
	b.clickElement("#parts a", "01")
	passage := b.locateElement(".passage.field > div", "The ferry drifts")
	y := passage.Y + 10
	b.runActions(
		chromedp.MouseEvent(input.DispatchMouseEventTypeMousePressed, passage.X+1, y, chromedp.ButtonLeft, chromedp.ClickCount(1)),
		chromedp.MouseEvent(input.DispatchMouseEventTypeMouseMoved, passage.X+passage.Width-2, y, chromedp.ButtonLeft),
		chromedp.MouseEvent(input.DispatchMouseEventTypeMouseReleased, passage.X+passage.Width-2, y, chromedp.ButtonLeft, chromedp.ClickCount(1)),
	)
	b.waitForElement("#note-form blockquote", "The ferry drifts")
	// The shot has a second version already if the run covered the scene before the treatment was chosen.
	const readVersion = `Number(document.querySelector("#heading").textContent.match(/Version (\d+)/)[1])`
	version := evaluateScript[int](b, readVersion)
	b.pressKeys("hold it 9 seconds")
	b.clickElement("#send-note", "")
	b.waitForElement(".passage.marked + .remark", "hold it 9 seconds")
	b.waitUntil(fmt.Sprintf("%s > %d", readVersion, version))

	b.clickElement("nav a", "Board")
	b.waitForElement("h1", "Every gate has closed")
	b.clickElement("#watch", "")
	b.clickElement("#render-video", "")
	b.waitForPlayback()
	b.clickElement(".chapters button", "ISLAND PIER")
	b.waitUntil(`document.querySelector("video").currentTime > 120`)
	if bible := board.readFile("look/bible.md"); !strings.Contains(bible, "2.39:1") {
		t.Errorf("look/bible.md lacks the answered aspect ratio:\n%s", bible)
	}
	board.runSpiral("verify")
	b.checkPageLayouts(board, "the-night-ferry", "script/car-deck.fountain", "shots/stern/04.md")
}

func TestChromiumCompletesAFilmWithTheKeyboard(t *testing.T) {
	t.Parallel()
	requireMediaPrograms(t)
	board := newShell(t).initOneSceneFilm().startBoard(t)
	b := openBrowser(t, board.buildURL("/"))
	b.pressKeys("r")
	b.waitForElement("h1", "Ideation is waiting for you")
	b.pressKeys("c")
	b.waitForElement(".call:focus", "What aspect ratio")
	b.pressKeys("o4:3" + kb.Enter)
	b.waitForElement(".call:focus", "Which treatment")
	b.pressKeys("a")
	b.waitUntil(`[...document.querySelectorAll("#answered b")].map((answer) => answer.textContent).join() === "classical,4:3"`)
	b.focusWithTab("#autonomy-camera [type=range]")
	b.pressKeys(kb.ArrowRight)
	b.waitForElement("#autonomy-camera", "Guess, and tell me")
	b.pressKeys("b")
	b.waitForElement("h1", "Every gate has closed")

	b.pressKeys("j" + kb.Enter)
	b.waitForElement("h1", "Kitchen · Script")
	b.focusWithTab("#parts a")
	b.pressKeys(kb.Enter)
	b.waitForElement("h1", "Kitchen · Shot 01")
	b.pressKeys("jjnhold it 2 seconds" + kb.Enter)
	b.waitUntil(buildElementQuery(".passage.field.marked + .remark p", "hold it") + `?.textContent === "hold it 2 seconds"`)
	b.waitForElement("#heading", "Version 2")
	b.focusWithTab("#siblings a")
	b.pressKeys(kb.Enter)
	b.waitForElement("h1", "Kitchen · Script")
	b.pressKeys("e")
	b.waitForElement("#editor textarea:focus", "A kettle boils.")
	b.runActions(chromedp.KeyEvent(kb.End, chromedp.KeyModifiers(kb.ModifierCtrl)))
	b.pressKeys(kb.Enter + "She pours.")
	b.focusWithTab("#save")
	b.pressKeys(kb.Enter)
	b.waitForElement(".passage.action", "She pours.")

	// The scrubber can select the state before the script was imported.
	b.pressKeys("w")
	b.waitForElement("#scrubber", "")
	b.focusWithTab("#position")
	b.pressKeys(kb.Home)
	b.waitForElement("#historical", "started the project")
	b.pressKeys(kb.End)
	b.waitForNoElement("#historical", "")

	b.pressKeys("b")
	b.waitForElement("h1", "Every gate has closed")
	b.pressKeys("d")
	b.waitForElement("#render-video", "")
	b.pressKeys("p")
	b.waitForPlayback()
	b.pressKeys("p")
	b.waitUntil(`document.querySelector("video").paused`)

	// The signed export replaces no file, and its download verifies against the log.
	board.writeFile("exports/cut-1/cut.mp4", "An earlier export.")
	b.focusWithTab("#export")
	b.pressKeys(kb.Enter)
	b.waitForElement("#signed-export a[download]", "cut.mp4")
	b.checkLayout("signed-export")
	board.requireEqual("the earlier export", board.readFile("exports/cut-1/cut.mp4"), "An earlier export.")
	if board.getPage("/download/cut.mp4") != board.readFile("exports/cut-2/cut.mp4") {
		t.Error("the download differs from exports/cut-2/cut.mp4")
	}
	board.runSpiral("verify", "exports/cut-2/cut.mp4")
	if bible := board.readFile("look/bible.md"); !strings.Contains(bible, "4:3") {
		t.Errorf("look/bible.md lacks the answered aspect ratio:\n%s", bible)
	}
}

func TestChromiumReconnectsAndPreservesAStaleAnswer(t *testing.T) {
	t.Parallel()
	film := newShell(t).initFilm()
	film.requireExit(4, "spiral", "run")
	board := film.startBoard(t)
	proxy := board.startProxy()
	b := openBrowser(t, proxy.origin+"/calls?token="+board.token)
	const typedText = "As wide as the sea"
	const inputIsPreserved = `document.querySelector(".call .inline-form [name=text]").value === "` + typedText + `"`
	b.clickElement(".call .inline-form [name=text]", "")
	b.pressKeys(typedText)

	proxy.setDisconnected(true)
	b.waitForElement("#offline", "The connection is lost")
	b.pressKeys(kb.Enter)
	b.waitForElement(".form-error", "could not be reached")
	film.runSpiral("answer", film.findFirstAsk(), "4:3")
	b.waitForNoElement("#answered", "4:3")
	proxy.setDisconnected(false)
	b.waitForElement("#answered", "4:3")
	b.waitForNoElement("#offline", "")
	b.waitUntil(inputIsPreserved)

	before := film.readHead()
	b.pressKeys(kb.Enter)
	b.waitForElement(".form-error", "The question was already answered")
	b.waitForElement(".form-error", "chose “4:3”")
	b.waitUntil(inputIsPreserved)
	film.requireEqual("the head", film.readHead(), before)

	// When the focused call is removed, the focus does not move to the next call.
	b.runActions(chromedp.Reload())
	b.waitForElement(".call:focus", "Which treatment")
	film.runSpiral("answer", film.findFirstAsk(), "others")
	film.requireExit(0, "spiral", "run", "--take-guesses", "--until", "preproduction")
	b.waitForElement(".call.offer", "")
	b.waitUntil(`document.activeElement === document.body`)
	b.pressKeys("j")
	b.waitForElement(".call:focus", "")
}

func TestChromiumExecutesNoInjectedMarkup(t *testing.T) {
	t.Parallel()
	board := newShell(t).runNewsroomWithMarkup().startBoard(t)
	board.runSpiral("board", "--export", "../site")
	b := openBrowser(t, board.buildURL("/"))
	for _, path := range []string{"/", "/calls", "/margins?path=drafts/seals.md", "/margins?path=pitches/page.html", "/why?path=drafts/seals.md", "/dailies"} {
		b.runActions(chromedp.Navigate(board.buildURL(path)))
		b.waitForElement("main", "<script>window.ran=1</script>")
		b.waitUntil("window.ran === undefined")
	}

	// Markup is also escaped in an action's response, and in an export that is opened as a file.
	b.runActions(chromedp.Navigate(board.buildURL("/calls")))
	b.clickElement(".choices button", "<script>")
	b.waitForElement("#toast", "</textarea>")
	b.waitUntil("window.ran === undefined")
	b = openBrowser(t, "file://"+board.resolvePath("../site/index.html"))
	b.clickElement("nav a", "Call sheet")
	b.waitForElement(".call h3", "<script>window.ran=1</script>")
	b.waitUntil(`window.ran === undefined && getComputedStyle(document.getElementById("top")).position === "sticky"`)
}

// markup sets window.ran if any part of it is interpreted as HTML, a link or an attribute.
const markup = `"'></textarea></title></pre><script>window.ran=1</script><img src=x onerror=window.ran=1>[link](javascript:window.ran=1)![](/picture)`

// runNewsroomWithMarkup runs a newsroom project with markup in every text that a model or a person can supply.
func (s shell) runNewsroomWithMarkup() shell {
	paper := s.initProject("paper", "--template", newsroomPath)
	text := "# " + markup + "\n\n" + markup + "\n\n- " + markup + ": " + markup + "\n\n| *" + markup + "* |\n|---|\n| " + markup + " |\n\n```" + markup + "\n400 seals\n```\n"
	paper.writeFile("departments/writer/replies.toml", fmt.Sprintf(`[[reply]]
summary = %[1]q
files = [{ path = "drafts/{subject}.md", text = %[2]q }]
asks = [{ question = %[1]q, changes = %[1]q, options = [%[1]q, "no"], guess = "no", blocking = true }]
`, markup, text))
	paper.writeFile("pitches/it's &lt;b&gt; onclick=x.md", text)
	paper.writeFile("pitches/page.html", markup)
	paper.writeFile("pitches/drawing.svg", `<svg xmlns="http://www.w3.org/2000/svg" onload="window.ran=1"/>`)
	paper.runSpiral("commit", "-m", markup)
	paper.requireExit(4, "spiral", "run")
	paper.runSpiral("note", "drafts/seals.md", markup)
	return paper
}
