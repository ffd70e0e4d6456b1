package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/dustin/go-humanize"

	"spiral/harness/project"
	"spiral/render/board/boardtest"
)

const (
	// boardTargetSize is the event count of the history to which boardTarget applies.
	boardTargetSize = 100_000
	boardRoundCount = 11
	// renderDelay is the delay between appends, in which the browser renders the previous event.
	renderDelay = 300 * time.Millisecond
)

// boardTarget is the latency limit for serving a page, and for displaying a new event.
var boardTarget = target{limit: newDuration(100 * time.Millisecond)}

// boardPage is a page of the Board. An empty path means the Why page at a past event, which differs in each round.
type boardPage struct{ name, path string }

func listBoardPages(artifactPath, whyQuery string) []boardPage {
	return []boardPage{
		{"Overview page", "/"}, {"Margins page", "/margins?path=" + artifactPath}, {"Why page", "/why?" + whyQuery}, {"Call sheet page", "/calls"},
		{"Ledger page", "/ledger"}, {"Dailies page", "/dailies"}, {"Inspector page", "/inspector?" + whyQuery}, {"Why page at a past event", ""},
	}
}

// benchmarkBoard measures the Board on a copy of a history, because measureBoard appends events.
func (b *bench) benchmarkBoard(ctx context.Context) error {
	h, err := b.selectHistory(ctx, boardTargetSize)
	if err != nil {
		return err
	}
	dir, source := b.tempPath("board"), b.text.cloneAt(0)
	if err := os.CopyFS(dir, os.DirFS(h.dir)); err != nil {
		return err
	}
	pages := listBoardPages(scenePath(outputDir("camera"), 0), "event="+h.middleEvent)
	return b.measureBoard(ctx, dir, h.String(), pages, func(p *project.Project) error { return rewriteScene(ctx, p, 0, source) })
}

// measureBoard measures page and paint latency. It calls appendEvent before each request, so that no page is cached.
func (b *bench) measureBoard(ctx context.Context, dir, sizeLabel string, pages []boardPage, appendEvent func(*project.Project) error) error {
	return b.withBoard(ctx, dir, func(server boardServer) error {
		return b.withProject(ctx, dir, func(p *project.Project) error {
			if err := b.measurePages(ctx, server, p, sizeLabel, pages, appendEvent); err != nil {
				return err
			}
			return b.measurePaintLatency(ctx, server, p, sizeLabel, appendEvent)
		})
	})
}

func (b *bench) measurePages(ctx context.Context, server boardServer, p *project.Project, sizeLabel string, pages []boardPage, appendEvent func(*project.Project) error) error {
	durations := make([][]time.Duration, len(pages))
	for round := range int64(boardRoundCount) {
		for i, page := range pages {
			path := cmp.Or(page.path, fmt.Sprint("/why?position=", countEvents(p)*(round+1)/(boardRoundCount+1)))
			if err := appendEvent(p); err != nil {
				return err
			}
			_, elapsed, err := server.fetchPage(ctx, path, false)
			if err != nil {
				return err
			}
			durations[i] = append(durations[i], elapsed)
		}
	}
	var slowestFirstRequest time.Duration
	for i, page := range pages {
		b.addRow(row{label: page.name + ", " + sizeLabel, spiral: newDuration(findMedian(durations[i])), target: boardTarget})
		slowestFirstRequest = max(slowestFirstRequest, durations[i][0])
	}
	b.addRow(row{label: "Slowest first request for a page, " + sizeLabel, spiral: newDuration(slowestFirstRequest)})
	return nil
}

// recordPaintsScript records in window.painted the time at which each update is painted, keyed by the page's event count.
const recordPaintsScript = `window.painted = {};
document.getElementById("page").addEventListener("patched", () => {
  const count = document.getElementById("bottom").textContent.split(" ")[0];
  requestAnimationFrame(() => setTimeout(() => (painted[count] ??= Date.now())));
})`

// measurePaintLatency measures the time from the return of appendEvent to the frame in which Chromium displays the event.
func (b *bench) measurePaintLatency(ctx context.Context, server boardServer, p *project.Project, sizeLabel string, appendEvent func(*project.Project) error) error {
	label := "Event to screen, " + sizeLabel
	if !isInstalled(boardtest.Executable) {
		b.addRow(row{label: label, target: boardTarget, skipReason: "install " + boardtest.Executable})
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, watchTimeout)
	defer cancel()
	page, stop, err := boardtest.LaunchBrowser(ctx, b.tempDir)
	if err != nil {
		return err
	}
	defer stop()
	if err := chromedp.Do(page, chromedp.Navigate(server.buildURL("/")), chromedp.Evaluate[chromedp.Void](recordPaintsScript), chromedp.Sleep(10*renderDelay)); err != nil {
		return err
	}
	latencies := make([]time.Duration, boardRoundCount)
	for i := range latencies {
		if err := appendEvent(p); err != nil {
			return err
		}
		start, expression := time.Now(), fmt.Sprintf("painted[%q]", humanize.Comma(countEvents(p)))
		time.Sleep(renderDelay)
		if err := boardtest.WaitUntil(page, expression); err != nil {
			return err
		}
		paintTime, err := chromedp.Run(page, chromedp.Evaluate[int64](expression))
		if err != nil {
			return err
		}
		latencies[i] = time.UnixMilli(paintTime).Sub(start)
	}
	b.addRow(row{label: label, spiral: newDuration(findMedian(latencies)), target: boardTarget})
	return nil
}
