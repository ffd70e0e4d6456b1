package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"spiral/events"
)

const (
	itemCount       = 200
	itemConcurrency = 16
)

const implementReply = `[[reply]]
summary = "A note."
files = [{path = "notes/{subject}.md", text = "{subject}\n"}]
`

const reviewReply = `[[reply]]
role = "critic"
summary = "It holds."
verdict = "pass"
evidence = ["verify"]
confidence = 0.9
unknowns = []
`

// benchmarkItems lands a backlog with the scripted model and a no-op test command, so that it measures only Spiral's overhead.
func (b *bench) benchmarkItems(ctx context.Context) error {
	label := fmt.Sprintf("Landing %d work items, %d at once", itemCount, itemConcurrency)
	if !isInstalled("bwrap") {
		b.addRow(row{label: label, skipReason: "install bubblewrap"})
		return nil
	}
	dir := b.tempPath("items")
	if err := b.createBacklog(ctx, dir); err != nil {
		return err
	}
	usage, err := measureCommand(ctx, 1, b.spiralCommand(dir, "run"))
	if err != nil {
		return err
	}
	b.addRow(row{label: label, spiral: newDuration(usage.WallTime), peakMemory: usage.PeakMemory})
	for _, args := range [][]string{{"route", "replay"}, {"work", "list"}, {"work", "show", "note-100"}, {"log", "--why", "notes/note-100.md:1"}} {
		usage, err := measureCommand(ctx, readRoundCount, b.spiralCommand(dir, args...))
		if err != nil {
			return err
		}
		r := row{label: fmt.Sprintf("`%s`, %d items", strings.Join(args[:2], " "), itemCount), spiral: newDuration(usage.WallTime), peakMemory: usage.PeakMemory}
		if args[0] == "route" {
			r.target.limit = newDuration(100 * time.Millisecond)
		}
		b.addRow(r)
	}
	return nil
}

// createBacklog creates a software project in dir, with a code repository and itemCount queued items.
func (b *bench) createBacklog(ctx context.Context, dir string) error {
	codeDir := b.tempPath("service")
	if err := (fileSet{"Makefile": "test:\n\ttrue\n", "README.md": "A service.\n"}).writeTo(codeDir); err != nil {
		return err
	}
	err := runCommands(ctx, gitCommand(codeDir, "init", "-b", "main"), gitCommand(codeDir, "add", "."),
		gitCommand(codeDir, "-c", "user.name=Bench", "-c", "user.email=bench@example.com", "commit", "-m", "Start"),
		command{b.spiralPath, "init", dir, "--template", "software", "--repo", codeDir, "--model", "scripted"})
	if err != nil {
		return err
	}
	settings, err := os.ReadFile(filepath.Join(dir, events.SettingsFile))
	if err != nil {
		return err
	}
	// Raise the risk threshold so that every item uses the short route, the only route with scripted replies.
	settingsReplacer := strings.NewReplacer(`"pull-request"`, `"fast-forward"`, "concurrency = 4", fmt.Sprint("concurrency = ", itemConcurrency), "from = 0.2", "from = 0.59")
	files := fileSet{events.SettingsFile: settingsReplacer.Replace(string(settings)), "departments/implement/replies.toml": implementReply, "departments/review/replies.toml": reviewReply}
	if err := files.writeTo(dir); err != nil {
		return err
	}
	commands := []command{b.spiralCommand(dir, "commit")}
	for i := range itemCount {
		commands = append(commands, b.spiralCommand(dir, "work", "add", fmt.Sprint("Note ", i), "--path", "README.md"))
	}
	return runCommands(ctx, commands...)
}
