package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"spiral/events"
)

// gitSampleSize is the number of commits that git signs or verifies. git starts one process per commit, at any history size.
const gitSampleSize = 200

// gitConfigTemplate configures git to fsync first the objects, then the ref, as Spiral does.
const gitConfigTemplate = `[core]
	fsync = objects,reference
	fsyncMethod = fsync
	logAllRefUpdates = false
[gc]
	auto = 0
[maintenance]
	auto = false
[gpg]
	format = ssh
[user]
	name = bench
	email = bench@example.invalid
	signingKey = %q
`

func (b *bench) measureGitCommits(ctx context.Context, workload appendWorkload) (gitBaseline baseline, err error) {
	if gitBaseline = b.newBaseline("`git commit -S`", "ssh-keygen"); gitBaseline.skipReason != "" {
		return gitBaseline, nil
	}
	dir, keyFile := b.tempPath("git"), b.tempPath("git-key")
	if err := (fileSet{"git/" + notePath(0): "", "git-config": fmt.Sprintf(gitConfigTemplate, keyFile)}).writeTo(b.tempDir); err != nil {
		return gitBaseline, err
	}
	// Add the writer's file to the index now, so that the timed commits need no `git add`.
	err = runCommands(ctx, command{"ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", keyFile},
		gitCommand(dir, "init", "-q"), gitCommand(dir, "config", "include.path", b.tempPath("git-config")), gitCommand(dir, "add", "."))
	if err != nil {
		return gitBaseline, err
	}
	gitBaseline.result, err = workload.measureRate(func(_ int, file events.File) error {
		if err := os.WriteFile(filepath.Join(dir, file.Path), []byte(file.Text), 0o600); err != nil {
			return err
		}
		return runCommands(ctx, gitCommand(dir, "commit", "-q", "-a", "-S", "-m", "Revised."))
	})
	return gitBaseline, err
}

// measureGitVerify measures the rate at which git verifies the newest signatures of the project in dir.
func (b *bench) measureGitVerify(ctx context.Context, dir string) (baseline, error) {
	gitBaseline := b.newBaseline("`git log --format=%G?`", "ssh-keygen")
	if gitBaseline.skipReason != "" {
		return gitBaseline, nil
	}
	start := time.Now()
	statuses, err := readOutput(gitCommand(dir, "log", "--format=%G?", "-n", strconv.Itoa(gitSampleSize)).newProcess(ctx))
	gitBaseline.result = newRate(gitSampleSize, time.Since(start))
	if validCount := strings.Count(statuses, "G"); err == nil && validCount != gitSampleSize {
		err = fmt.Errorf("git verified only %d of %d signatures", validCount, gitSampleSize)
	}
	return gitBaseline, err
}

// measureGitLog times one read of every commit message, which is the minimum cost of tracing causes without an index.
func (b *bench) measureGitLog(ctx context.Context, dir string) (baseline, error) {
	gitBaseline := b.newBaseline("one `git log` pass")
	if gitBaseline.skipReason != "" {
		return gitBaseline, nil
	}
	usage, err := measureCommand(ctx, 3, gitCommand(dir, "log", "--format=%B"))
	gitBaseline.result = newDuration(usage.WallTime)
	return gitBaseline, err
}
