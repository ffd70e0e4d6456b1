package main

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/dustin/go-humanize"
	"golang.org/x/sync/errgroup"

	"spiral/events"
	"spiral/harness/project"
)

const (
	clientCount = 100
	// featureScene is one of the longer scenes of featureScreenplay.
	featureScene = "script/campfire.fountain"
)

var featurePages = append(listBoardPages(featureScene, "path="+featureScene), boardPage{"Continuity page", "/matrix?start=150"})

// benchmarkOpenPages runs the feature film without clients and with clientCount clients, then measures page latency.
func (b *bench) benchmarkOpenPages(ctx context.Context) error {
	if b.skipWithoutCorpus("Full run with open pages") {
		return nil
	}
	baselineDir, dir := b.tempPath("without-clients"), b.tempPath("with-clients")
	if err := b.initFilm(ctx, baselineDir, featureScreenplay); err != nil {
		return err
	}
	if err := os.CopyFS(dir, os.DirFS(baselineDir)); err != nil {
		return err
	}
	usage, err := measureCommand(ctx, 1, b.spiralCommand(baselineDir, "run", "--take-guesses"))
	if err != nil {
		return err
	}
	if err := b.withBoard(ctx, dir, func(server boardServer) error { return b.measureRunWithClients(ctx, server, dir, usage.WallTime) }); err != nil {
		return err
	}
	return b.measureFeatureBoard(ctx, dir, "190 scenes")
}

func (b *bench) measureFeatureBoard(ctx context.Context, dir, sizeLabel string) error {
	return b.measureBoard(ctx, dir, sizeLabel, featurePages, func(p *project.Project) error {
		lock := p.Gateway.State().GetLock(featureScene)
		text, err := p.Gateway.ReadText(lock.Blob)
		if err != nil {
			return err
		}
		return appendRevision(ctx, p, events.Actor{Name: lock.Writer}, events.File{Path: featureScene, Text: text + "\nA log settles.\n"})
	})
}

// pageClient simulates an open page without a browser. It refetches the page at each server-sent event.
type pageClient struct {
	mu         sync.Mutex
	latestPage []byte
	latencies  []time.Duration
}

func (c *pageClient) followEvents(ctx context.Context, server boardServer, path string) error {
	stream, err := server.sendRequest(ctx, "/events", false)
	if err != nil {
		return err
	}
	defer stream.Close() //nolint:errcheck // the stream is read-only
	lines := bufio.NewScanner(stream)
	for lines.Scan() {
		if !bytes.HasPrefix(lines.Bytes(), []byte("data:")) {
			continue
		}
		page, elapsed, err := server.fetchPage(ctx, path, true)
		if err != nil {
			return err
		}
		c.mu.Lock()
		c.latestPage, c.latencies = page, append(c.latencies, elapsed)
		c.mu.Unlock()
	}
	return errors.Join(errors.New("the Board closed the event stream"), lines.Err())
}

func (c *pageClient) hasText(text string) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return bytes.Contains(c.latestPage, []byte(text))
}

func waitForPageText(ctx context.Context, clients []*pageClient, text string) error {
	for _, c := range clients {
		for ; !c.hasText(text); time.Sleep(time.Millisecond) {
			if ctx.Err() != nil {
				return fmt.Errorf("waiting for %q on every page: %w", text, context.Cause(ctx))
			}
		}
	}
	return nil
}

func (b *bench) measureRunWithClients(ctx context.Context, server boardServer, dir string, baselineTime time.Duration) error {
	ctx, cancel := context.WithTimeout(ctx, watchTimeout)
	group, ctx := errgroup.WithContext(ctx)
	stopClients := func() {
		cancel()
		_ = group.Wait() // ignore the error, which context.Cause(ctx) already reports
	}
	defer stopClients()
	pages := slices.DeleteFunc(slices.Clone(featurePages), func(page boardPage) bool { return page.path == "" })
	clients := make([]*pageClient, clientCount)
	for i := range clients {
		clients[i] = new(pageClient)
		group.Go(func() error { return clients[i].followEvents(ctx, server, pages[i%len(pages)].path) })
	}
	if err := waitForPageText(ctx, clients, "</html>"); err != nil {
		return err
	}
	usage, err := measureCommand(ctx, 1, b.spiralCommand(dir, "run", "--take-guesses"))
	if err != nil {
		return err
	}
	// Wait until every client's page displays the final event count.
	err = b.withProject(ctx, dir, func(p *project.Project) error {
		return waitForPageText(ctx, clients, ">"+humanize.Comma(countEvents(p))+" events")
	})
	if err != nil {
		return err
	}
	stopClients()
	var latencies []time.Duration
	for _, c := range clients {
		latencies = append(latencies, c.latencies...)
	}
	b.addRow(row{label: fmt.Sprintf("Full run with %d open pages", clientCount), spiral: newDuration(usage.WallTime), baseline: baseline{name: "no open pages", result: newDuration(baselineTime)}})
	b.addRow(row{label: "Page refresh during that run, median of " + humanize.Comma(int64(len(latencies))), spiral: newDuration(findMedian(latencies)), target: boardTarget})
	return nil
}
