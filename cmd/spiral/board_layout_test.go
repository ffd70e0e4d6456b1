//go:build unix

package main

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"spiral/render/board/boardtest"
)

func checkFeatureFilmLayouts(t *testing.T, film shell) {
	requireProgram(t, boardtest.Executable)
	board := film.startBoard(t)
	b := openBrowser(t, board.buildURL("/"))
	b.waitUntil(`document.querySelectorAll("#main-group img").length === 192`)
	b.checkPageLayouts(board, "big-fish", "script/campfire.fountain", "shots/campfire/01.md")

	b.runActions(chromedp.Navigate(board.buildURL("/")))
	b.pressKeys("t")
	b.waitForElement("#heading", "Scenes 1 to 12 of 192")
	b.waitUntil(`document.readyState === "complete"`)
	b.pressKeys("g40" + kb.Enter)
	b.waitForElement("#heading", "Scenes 37 to 48 of 192")
	b.waitUntil(`document.readyState === "complete"`)
	b.pressKeys("j" + kb.Enter)
	b.waitUntil(`document.activeElement.matches(".passage:target")`)
}

// checkPageLayouts requires that each page fits each viewport and loads its images, in both color schemes.
// If SPIRAL_SCREENSHOTS names a directory, a screenshot of each page is saved there.
func (b browser) checkPageLayouts(board *servedBoard, film, scene, shot string) {
	for pageName, path := range map[string]string{
		"board": "/", "margins": "/margins?path=" + scene, "why": "/why?path=" + shot, "calls": "/calls", "ledger": "/ledger",
		"dailies": "/dailies?gate=preproduction", "inspector": "/inspector?path=" + shot, "matrix": "/matrix",
	} {
		b.runActions(chromedp.Navigate(board.buildURL(path)))
		b.waitForElement("main."+pageName+" h1", "")
		b.waitForNoElement("main > .empty", "")
		b.checkViewports(film+"-"+pageName, boardtest.ListViewports())
	}
}

// checkLayout checks the current page at phone and desktop width, and leaves the desktop viewport in effect.
func (b browser) checkLayout(name string) {
	viewports := boardtest.ListViewports()
	b.checkViewports(name, []boardtest.Viewport{viewports[len(viewports)-1], viewports[0]})
}

func (b browser) checkViewports(pageName string, viewports []boardtest.Viewport) {
	const visibleImagesLoaded = `[...document.images].filter((i) => i.checkVisibility() && i.getBoundingClientRect().top < innerHeight / 2).every((i) => i.naturalWidth > 0)`
	for _, viewport := range viewports {
		b.requireNoError(viewport.Apply(b.ctx))
		b.waitUntil(visibleImagesLoaded)
		name := fmt.Sprintf("%s-%s-%s", pageName, viewport.Scheme, viewport.Screen)
		if width := evaluateScript[int64](b, "document.documentElement.scrollWidth"); width > viewport.Width {
			b.t.Errorf("%s is %d pixels wide", name, width)
		}
		if label := evaluateScript[string](b, `[...document.querySelectorAll(".bars li > :first-child")].find((e) => e.scrollWidth > e.clientWidth)?.textContent ?? ""`); label != "" {
			b.t.Errorf("%s truncates the label %q", name, label)
		}
		if red := evaluateScript[int](b, `Number(getComputedStyle(document.body).backgroundColor.match(/\d+/)[0])`); red < 128 != (viewport.Scheme == "dark") {
			b.t.Errorf("%s: the background's red channel is %d", name, red)
		}
		b.saveScreenshot(name)
	}
}

func (b browser) saveScreenshot(name string) {
	if dir := os.Getenv("SPIRAL_SCREENSHOTS"); dir != "" {
		screenshot, err := chromedp.Run(b.ctx, chromedp.CaptureScreenshot())
		b.requireNoError(err)
		b.requireNoError(os.WriteFile(filepath.Join(dir, name+".png"), screenshot, 0o644))
	}
}
