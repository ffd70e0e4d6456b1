//go:build unix

package main

import (
	"fmt"
	"testing"
	"time"

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
)

// clickAt clicks a point with explicit event times, so that the speed of the machine does not matter.
func (b browser) clickAt(x, y float64, clickCount int64, timestamp time.Time) {
	b.t.Helper()
	for _, kind := range []input.DispatchMouseEventType{input.DispatchMouseEventTypeMousePressed, input.DispatchMouseEventTypeMouseReleased} {
		_, err := chromedp.Call(b.ctx, input.DispatchMouseEvent, input.DispatchMouseEventParams{
			Type: kind, X: x, Y: y, Button: input.MouseButtonLeft, ClickCount: clickCount, Timestamp: input.TimeSinceEpoch(float64(timestamp.UnixMilli()) / 1000),
		})
		b.requireNoError(err)
	}
}

func TestChromiumDoubleClickAnswersOneQuestion(t *testing.T) {
	t.Parallel()
	film := newShell(t).initProject("film", "--script", ferryPath)
	film.runSpiral("autonomy", "look", "approve", "--gate", "preproduction")
	film.requireExit(4, "spiral", "run", "--take-guesses")
	address := film.startBoard(t).buildURL("/calls")
	b := openBrowser(t, address)
	// A second mouse click within the system's double-click interval has click count 2. A second tap has count 1.
	for clickCount, interval := range map[int64]time.Duration{2: 1500 * time.Millisecond, 1: 300 * time.Millisecond} {
		b.runActions(chromedp.Navigate(address))
		const openCountExpression = `document.querySelectorAll(".call.ask").length`
		initialCount := evaluateScript[int](b, openCountExpression)
		firstCardID := evaluateScript[string](b, `document.querySelector(".call.ask:nth-of-type(3)").id`)
		button := b.locateElement("#"+firstCardID+" .choices button", "Accept")
		x, y := button.X+button.Width/2, button.Y+button.Height/2
		start := time.Now()
		b.clickAt(x, y, 1, start)
		b.waitForNoElement("#"+firstCardID, "")
		// Scroll the next card's button under the pointer, since its position after the removal depends on the layout.
		b.locateElement(".call.ask:nth-of-type(3) .choices button", "Accept")
		if !evaluateScript[bool](b, fmt.Sprintf(`document.elementFromPoint(%f, %f).closest(".choices button") !== null`, x, y)) {
			t.Fatal("no other answer is under the pointer")
		}
		evaluateScript[bool](b, `(document.addEventListener("submit", () => (window.submitted = true)), true)`)
		b.clickAt(x, y, clickCount, start.Add(interval))
		if evaluateScript[bool](b, `window.submitted === true`) || evaluateScript[int](b, openCountExpression) != initialCount-1 {
			t.Fatalf("a second click with count %d answered another question", clickCount)
		}

		// A deliberate click on the same button still works.
		b.clickAt(x, y, 1, start.Add(3*time.Second))
		b.waitUntil(fmt.Sprintf("%s === %d", openCountExpression, initialCount-2))
	}
}

func TestChromiumRecommendsAcceptingAFirstDraftAndUndoesKeep(t *testing.T) {
	t.Parallel()
	film := newShell(t).initOneSceneFilm()
	film.runSpiral("run", "--take-guesses", "--until", "production")
	film.runSpiral("autonomy", "editorial", "approve")
	film.requireExit(4, "spiral", "run", "--take-guesses")
	b := openBrowser(t, film.startBoard(t).buildURL("/calls"))
	b.waitForElement(".call.ask .choices button.guess", "Accept")
	b.waitForNoElement(".call.ask .choices button.guess", "Keep")

	b.clickElement(".call.ask .choices button", "Keep")
	b.waitForElement("#answered", "keep")
	b.clickElement("nav a", "Board")
	b.waitForElement("#page", "You can change that answer on the call sheet")
	b.pressKeys("c")
	b.waitForElement("#answered a", "Undo")
	b.waitForElement("#no-runner", "A required file is missing")
	b.checkLayout("banner-missing-file")
	b.clickElement("#no-runner a", "Undo that answer")
	b.clickElement("form[action*=undo] button", "")
	b.waitForElement(".call.ask:focus", "May editorial change cut/cut.md")
	b.pressKeys("a")
	b.waitForElement("#answered", "accept")
	film.requireContains(film.runSpiral("run"), "Done")
	film.requireContains(film.readFile("cut/cut.md"), "Running time")
}

func TestChromiumRefusesAnAnswerThatBuiltinCannotUse(t *testing.T) {
	t.Parallel()
	film := newShell(t).initOneSceneFilm()
	film.requireExit(4, "spiral", "run")
	headBefore := film.readHead()
	b := openBrowser(t, film.startBoard(t).buildURL("/calls"))
	b.waitForElement(".call:focus", "What aspect ratio")
	b.pressKeys("oreally wide, like a western" + kb.Enter)
	b.waitForElement(".form-error", "names no aspect ratio")
	b.waitUntil(`document.querySelector(".call .inline-form input[name=text]").value === "really wide, like a western"`)
	film.requireEqual("the head", film.readHead(), headBefore)
	b.pressKeys(": scope" + kb.Enter)
	b.waitForElement("#answered", "western: scope")
	film.runSpiral("run", "--until", "ideation")
	film.requireContains(film.readFile("look/bible.md"), "2.39:1")
}

func TestChromiumFollowsAForkAndResolvesEachConflict(t *testing.T) {
	t.Parallel()
	film := newShell(t).initOneSceneFilm()
	film.runSpiral("run", "--take-guesses", "--until", "ideation")
	board := film.startBoard(t)
	b := openBrowser(t, board.buildURL("/why"))
	film.runSpiral("fork", "What if 2.39:1?")
	b.clickElement("#time a", "Compare with What if 2.39:1?")
	b.waitForElement("main", "They do not differ yet")

	const scene, sheet = "script/kitchen.fountain", "characters/cast/ada.md"
	appendLine := func(branch, line string) {
		film.runGit("switch", "-q", branch)
		for _, path := range []string{scene, sheet} {
			film.writeFile(path, film.readFile(path)+"\n"+line+"\n")
		}
		film.runSpiral("commit")
	}
	appendLine("main", "She hums.")
	b.waitForElement("#texts", "She hums.")
	appendLine("fork/what-if-2-39-1", "She whistles.")
	b.waitForElement("#promotion a", "Go to the fork")
	film.runSpiral("run", "--take-guesses")
	film.runGit("switch", "-q", "main")
	b.waitForElement("#promotion", "Choose a side for 2 conflicts")

	// A choice survives an update of the page, and applies only to its own file.
	b.clickElement(".conflict:has(a[href*=kitchen]) label", "Take the fork’s")
	stamp := evaluateScript[string](b, `document.getElementById("page").dataset.stamp`)
	film.runSpiral("autonomy", "camera", "guess")
	b.waitUntil(fmt.Sprintf(`document.getElementById("page").dataset.stamp > %q`, stamp))
	b.checkLayout("conflicts")
	b.clickElement("#promotion button", "Keep main’s for the rest")
	b.waitForElement("#toast", "Main now has the work of the fork")
	film.requireContains(film.readFile(scene), "She whistles.")
	film.requireContains(film.readFile(sheet), "She hums.")
}
