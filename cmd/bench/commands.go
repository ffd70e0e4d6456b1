package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// commandLines are the arguments of the spiral commands that benchmarkCommands runs after `init`, in order.
var commandLines = []string{
	"run --take-guesses", "run", "run --dry-run", "calls", "dailies", "report", "media", "doctor", "autonomy", "key list",
	"log " + featureScene, "log --why shots/campfire/01.md", "ledger --by shot",
	"export shots", "export fountain", "export fdx", "export skills", "export trajectory",
	"freeze look/bible.md", "thaw look/bible.md", "stop sound", "note shots/campfire/01.md Lens:85mm", "commit", "import ../draft.fountain",
	"fork other", "--timeline other run --take-guesses", "compare main other", "promote other --yes",
	"publish ../remote.git", "sync", "review", "join ../remote.git ../second",
}

// benchmarkCommands measures the duration of commandLines, on featureScreenplay and on ten repetitions of that screenplay.
func (b *bench) benchmarkCommands(ctx context.Context) error {
	if b.skipWithoutCorpus("Other commands") {
		return nil
	}
	script, err := os.ReadFile(filepath.Join(b.corpusDir, featureScreenplay))
	if err != nil {
		return err
	}
	baselineUsages, _, err := b.measureCommandLines(ctx, b.tempPath("feature"), string(script))
	if err != nil {
		return err
	}
	usages, dir, err := b.measureCommandLines(ctx, b.tempPath("feature-x10"), strings.Repeat(string(script)+"\n\n", 10))
	if err != nil {
		return err
	}
	for i, line := range append([]string{"init"}, commandLines...) {
		b.addRow(row{
			label: fmt.Sprintf("`%s`, 1,900 scenes", line), spiral: newDuration(usages[i].WallTime), peakMemory: usages[i].PeakMemory,
			baseline: baseline{name: "190 scenes", result: newDuration(baselineUsages[i].WallTime)},
		})
	}
	return b.measureFeatureBoard(ctx, dir, "1,900 scenes")
}

func (b *bench) measureCommandLines(ctx context.Context, parentDir, script string) (usages []usage, dir string, err error) {
	if err := (fileSet{"draft.fountain": script}).writeTo(parentDir); err != nil {
		return nil, "", err
	}
	if err := runCommands(ctx, gitCommand(parentDir, "init", "--bare", "remote.git")); err != nil {
		return nil, "", err
	}
	dir = filepath.Join(parentDir, "film")
	commands := []command{{b.spiralPath, "init", dir, "--script", filepath.Join(parentDir, "draft.fountain")}}
	for _, line := range commandLines {
		commands = append(commands, b.spiralCommand(dir, strings.Fields(line)...))
	}
	usages, err = measureCommands(ctx, 1, commands...)
	return usages, dir, err
}
