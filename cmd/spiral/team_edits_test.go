package main

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

var editSeedCount = flag.Uint64("edit-seeds", 3, "the number of seeds that TestRandomEditsAreNeverLost runs")

var editedFiles = []string{"pitches/ferry.md", "pitches/seals.md", "drafts/library.md", "pitches/library.md"}

// editingClone is a clone whose user takes random steps. The user only adds lines, and resolves each conflict by keeping both
// sides.
type editingClone struct {
	shell
	name   string
	random *rand.Rand
	// transcript is shared by all clones, and printed on a failure.
	transcript   *strings.Builder
	lines, notes []string
}

// TestRandomEditsAreNeverLost interleaves Spiral commands and git commands in three clones.
func TestRandomEditsAreNeverLost(t *testing.T) {
	t.Parallel()
	for seed := range *editSeedCount {
		t.Run(fmt.Sprint("seed-", seed), func(t *testing.T) {
			t.Parallel()
			clones := startEditingTeam(t, seed)
			for range 90 {
				clone := clones[clones[0].random.IntN(len(clones))]
				clone.runRandomStep()
				clone.requireNoLineLost()
			}
			for _, clone := range slices.Concat(clones, clones) {
				clone.followRemedies()
			}
			for _, clone := range clones {
				clone.requireCleanCheckout()
				clone.requireEqual("the head of "+clone.name, clone.readHead(), clones[0].runGit("--git-dir=../paper.git", "rev-parse", "main"))
				artifacts, log := clone.runGit("grep", "-h", "", "HEAD", "--", "pitches", "drafts"), clone.runGit("log")
				for _, line := range clone.lines {
					if !strings.Contains(artifacts, line) {
						t.Errorf("the log's head lacks the line %q", line)
					}
				}
				for _, note := range clone.notes {
					if count := strings.Count(log, `"reason":"`+note); count != 1 {
						t.Errorf("the log has the note %q %d times, expected once", note, count)
					}
				}
			}
			clones[0].runSpiral("verify")
		})
	}
}

func startEditingTeam(t *testing.T, seed uint64) (clones []*editingClone) {
	s, transcript, random := newShell(t), new(strings.Builder), rand.New(rand.NewPCG(seed, 0))
	t.Cleanup(func() {
		if t.Failed() {
			t.Log(transcript)
		}
	})
	s.setGitIdentity()
	s.runGit("init", "-q", "--bare", "paper.git")
	firstClone := s.initProject("one", "--template", newsroomPath)
	firstClone.runSpiral("run", "--take-guesses")
	firstClone.runSpiral("publish", s.resolvePath("paper.git"))
	for _, name := range []string{"one", "two", "three"} {
		if name != "one" {
			s.runSpiral("join", "paper.git", name)
		}
		clones = append(clones, &editingClone{shell: s.cd(name), name: name, random: random, transcript: transcript})
	}
	return clones
}

// runCommand runs a shell command line, which may fail. A spiral command must exit with code 0, 3 or 4.
func (c *editingClone) runCommand(line string) (output string, code int) {
	command := c.newCommand("sh", "-c", line)
	command.Env = append(command.Env, "GIT_EDITOR=true")
	combinedOutput, err := command.CombinedOutput()
	fmt.Fprintf(c.transcript, "%s$ %s (exit %d)\n%s", c.name, line, exitCode(err), combinedOutput)
	if code = exitCode(err); strings.HasPrefix(line, "spiral") && !slices.Contains([]int{0, 3, 4}, code) {
		c.Fatalf("%s in %s exited with code %d:\n%s", line, c.name, code, combinedOutput)
	}
	return string(combinedOutput), code
}

func (c *editingClone) runRandomStep() {
	steps := []string{
		"edit", "edit", "edit", "edit", "edit", "edit", "note", "resolve", "spiral commit", "spiral commit", "spiral commit pitches/ferry.md",
		"spiral sync", "spiral sync", "spiral sync", "spiral run --take-guesses", "spiral run --offline --take-guesses",
		"git commit -qam Edit", "git commit -qam Edit", "git commit -qa --amend --no-edit --allow-empty", "git commit -qa --amend --allow-empty -m Amended",
		"git stash -q", "git stash pop -q", "git pull -q", "git pull -q --rebase", "git pull -q --rebase --autostash", "git pull -q --no-rebase --ff --no-edit",
	}
	switch step := steps[c.random.IntN(len(steps))]; step {
	case "edit":
		file, line := editedFiles[c.random.IntN(len(editedFiles))], fmt.Sprintf("Line %d of %s.", len(c.lines), c.name)
		fileLines := slices.Collect(strings.Lines(c.readFile(file)))
		c.writeFile(file, strings.Join(slices.Insert(fileLines, c.random.IntN(len(fileLines)+1), line+"\n"), ""))
		c.lines = append(c.lines, line)
		fmt.Fprintf(c.transcript, "%s adds %q to %s\n", c.name, line, file)
	case "note":
		note := fmt.Sprintf("Note %d of %s.", len(c.notes), c.name)
		if _, code := c.runCommand("spiral note drafts/ferry.md '" + note + "'"); code == 0 {
			c.notes = append(c.notes, note)
		}
	case "resolve":
		c.resolveConflicts()
	default:
		// Never amend a merge commit, because a later git rebase would discard the amended changes.
		if strings.Contains(step, "--amend") && c.runGit("rev-list", "--merges", "HEAD^!") != "" {
			return
		}
		c.runCommand(step)
		c.finishGitOperation()
	}
}

func (c *editingClone) resolveConflicts() {
	for _, pattern := range []string{"pitches/*.md", "drafts/*.md", "edition/*.md"} {
		files, err := filepath.Glob(c.resolvePath(pattern))
		c.requireNoError(err)
		for _, file := range files {
			if conflictMarker.MatchString(c.readFile(file)) {
				fmt.Fprintf(c.transcript, "%s keeps both texts of %s\n", c.name, filepath.Base(file))
				c.removeConflictMarkers(file)
			}
		}
	}
}

// finishGitOperation resolves git's conflicts, and completes the rebase or merge in progress.
func (c *editingClone) finishGitOperation() {
	const addUnmergedCommand = "git diff --name-only --diff-filter=U | xargs git add --"
	fileExists := func(name string) bool { _, err := os.Stat(c.resolvePath(name)); return err == nil }
	for attempt := 0; fileExists(".git/rebase-merge") || fileExists(".git/MERGE_HEAD"); attempt++ {
		if c.resolveConflicts(); attempt == 100 {
			c.Fatalf("git in %s did not finish its operation", c.name)
		} else if fileExists(".git/MERGE_HEAD") {
			c.runCommand(addUnmergedCommand + " && git commit -q --no-edit")
		} else {
			c.runCommand(addUnmergedCommand + " && git rebase --continue")
		}
	}
}

// requireNoLineLost fails unless each line that the user added is in the work tree, a stash or the log's head.
func (c *editingClone) requireNoLineLost() {
	revisions := append(splitLines(c.runGit("stash", "list", "--format=%H")), "refs/spiral/main")
	allText := c.runGit(slices.Concat([]string{"grep", "-h", ""}, revisions, []string{"--", "pitches", "drafts"})...)
	for _, file := range editedFiles {
		allText += c.readFile(file)
	}
	for _, line := range c.lines {
		if !strings.Contains(allText, line) {
			c.Fatalf("%s has lost the line %q", c.name, line)
		}
	}
}

// remedyCommandPattern matches the commands in a remedy, except those that are read-only or that discard work.
var remedyCommandPattern = regexp.MustCompile("`(git [^`]+|spiral (?:commit|restore|sync)[^`]*)`")

// followRemedies commits, syncs and runs each suggested command, until no error is reported and the stash is empty.
func (c *editingClone) followRemedies() {
	for range 30 {
		var output string
		for _, line := range []string{"spiral commit", "spiral sync"} {
			result, _ := c.runCommand(line)
			output += result
		}
		if !strings.Contains(output, "spiral: ") {
			if c.runGit("stash", "list") == "" {
				return
			}
			c.runCommand("git stash apply -q; git stash drop -q")
			continue
		}
		if strings.Contains(output, "the text that you want") {
			c.resolveConflicts()
		}
		for _, match := range remedyCommandPattern.FindAllStringSubmatch(output[strings.Index(output, "spiral: "):], 2) {
			c.runCommand(match[1])
		}
		c.requireNoLineLost()
	}
	c.Fatalf("%s still reports errors after 30 rounds of remedies", c.name)
}
