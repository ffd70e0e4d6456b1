// Package defects measures how well the risk score ranks the commits that later needed a fix. docs/risk.md describes the method.
package defects

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"spiral/events"
	"spiral/events/routing"
	"spiral/store/code"
	"spiral/store/git"
)

const (
	// The sample is the newest sampleSize first-parent commits that are at least minSampleAgeSeconds older than HEAD.
	sampleSize          = 1000
	minSampleAgeSeconds = 365 * 24 * 60 * 60
	// maxFixFiles is the maximum file count of a fix. A larger fix is a bulk change, and is not used to label lines.
	maxFixFiles = 20
)

// sample is one commit. Its labels record whether a later fix removed a line that it added to a source file, or to any file.
type sample struct {
	change                        routing.Change
	hasSourceDefect, hasAnyDefect bool
}

type history struct {
	name, head string
	samples    []sample
}

// labelCommits samples and labels the repository in dir. It replays the diffs in order, which computes `git blame
// --first-parent` for all commits in one pass.
func labelCommits(ctx context.Context, dir string) (h history, err error) {
	repo, err := code.Open(ctx, dir)
	if err != nil {
		return h, err
	}
	defer repo.Close()
	g := git.Git{Dir: dir}
	chain, sampleCount, err := listFirstParents(ctx, g, repo)
	if err != nil {
		return h, err
	}
	h.head, h.samples = chain[len(chain)-1].Hash.Short(), make([]sample, len(chain))
	b, spans := blame{}, make([]code.Span, len(chain))
	for i, commit := range chain {
		spans[i] = commit.Span()
	}
	for start := 0; start < len(chain); start += 200 {
		patches, err := readPatches(ctx, g, spans[start:min(start+200, len(spans))])
		if err != nil {
			return h, err
		}
		for i, patch := range patches {
			files := strings.Split(patch, "\ndiff --git ")[1:]
			for _, file := range files {
				if path, authors := b.applyPatch(file, &h.samples[start+i]); chain[start+i].IsFix && len(files) <= maxFixFiles {
					markDefective(authors, routing.ClassifyPath(path) == routing.SourceFile)
				}
			}
		}
	}
	changes, err := repo.MeasureSpans(ctx, spans[:sampleCount]...)
	for i := range changes {
		h.samples[i].change = changes[i]
	}
	h.samples = slices.DeleteFunc(h.samples[:sampleCount], func(s sample) bool { return len(s.change.Files) == 0 })
	return h, err
}

func markDefective(authors []*sample, isSourceFile bool) {
	for _, s := range authors {
		if s != nil {
			s.hasAnyDefect, s.hasSourceDefect = true, s.hasSourceDefect || isSourceFile
		}
	}
}

// listFirstParents returns the first-parent chain that ends at HEAD, oldest first. Its first sampleCount commits are the sample.
func listFirstParents(ctx context.Context, g git.Git, repo *code.Repo) (chain []*code.Commit, sampleCount int, err error) {
	out, err := g.Run(ctx, "rev-list", "--first-parent", "--min-parents=1", "--timestamp", "HEAD")
	if err != nil {
		return nil, 0, err
	}
	var newestTimestamp int64
	for line := range strings.Lines(out) {
		var timestamp int64
		var name string
		var hash events.Hash
		if _, err := fmt.Sscan(line, &timestamp, &name); err != nil || hash.UnmarshalText([]byte(name)) != nil {
			return nil, 0, fmt.Errorf("unexpected output from git rev-list: %q", line)
		}
		commit, err := repo.ReadCommit(hash)
		if err != nil {
			return nil, 0, err
		}
		if chain, newestTimestamp = append(chain, commit), max(newestTimestamp, timestamp); sampleCount > 0 || timestamp <= newestTimestamp-minSampleAgeSeconds {
			sampleCount++
		}
		if sampleCount == sampleSize {
			break
		}
	}
	if sampleCount == 0 {
		return nil, 0, fmt.Errorf("no commit of %s is a year older than HEAD", g.Dir)
	}
	slices.Reverse(chain)
	return chain, sampleCount, nil
}

func readPatches(ctx context.Context, g git.Git, spans []code.Span) ([]string, error) {
	var input strings.Builder
	for _, span := range spans {
		fmt.Fprintln(&input, span.Head, span.Base)
	}
	// Lock files and translation catalogs are excluded: their diffs are the longest, and are irrelevant to defects.
	g.Env = []string{"GIT_LITERAL_PATHSPECS=0"}
	out, err := g.RunWithInput(ctx, input.String(), "diff-tree", "--stdin", "--always", "--format=%x00%x00commit", "-p", "-U0", "-M", "-l200", "--",
		":!*.lock", ":!*-lock.json", ":!*-lock.yaml", ":!*.po", ":!*.pot")
	patches := strings.Split("\n"+out, "\n\x00\x00commit")[1:]
	if err == nil && len(patches) != len(spans) {
		err = fmt.Errorf("git printed %d patches for %d commits", len(patches), len(spans))
	}
	return patches, err
}

// blame maps each path to the commit that added each of its lines. The entry is nil for a line that predates the sample.
type blame map[string][]*sample

var hunkHeader = regexp.MustCompile(`^@@ -\d+(?:,(\d+))? \+(\d+)(?:,(\d+))? @@`)

// applyPatch applies one file's patch, and returns the commits that added the lines that it removes, except blank lines and
// comments.
func (b blame) applyPatch(patch string, author *sample) (path string, removedLineAuthors []*sample) {
	var hunk []*sample
	for line := range strings.SplitSeq(patch, "\n") {
		switch {
		case len(hunk) > 0 && strings.HasPrefix(line, "-"):
			if isCode(line[1:]) {
				removedLineAuthors = append(removedLineAuthors, hunk[0])
			}
			hunk = hunk[1:]
		case strings.HasPrefix(line, "rename from "):
			path = line[len("rename from "):]
		case strings.HasPrefix(line, "rename to "):
			newPath := line[len("rename to "):]
			b[newPath] = b[path]
			delete(b, path)
			path = newPath
		case path == "" && (strings.HasPrefix(line, "--- ") || strings.HasPrefix(line, "+++ ")) && line[4:] != "/dev/null":
			_, path, _ = strings.Cut(strings.Trim(line, "\t\""), "/")
		case strings.HasPrefix(line, "@@ "):
			hunk = b.applyHunk(path, hunkHeader.FindStringSubmatch(line), author)
		}
	}
	return path, removedLineAuthors
}

// applyHunk applies the hunk with the parsed header. The preceding hunks are already applied, so it uses the line number of the
// new side.
func (b blame) applyHunk(path string, header []string, author *sample) (replacedLineAuthors []*sample) {
	parseNumber := func(text string) int {
		if n, err := strconv.Atoi(text); err == nil {
			return n
		}
		return 1 // git omits a count of 1
	}
	removedCount, index, addedCount := parseNumber(header[1]), parseNumber(header[2]), parseNumber(header[3])
	if addedCount > 0 {
		index--
	}
	lines := append(b[path], make([]*sample, max(index+removedCount-len(b[path]), 0))...)
	replacedLineAuthors = slices.Clone(lines[index : index+removedCount])
	b[path] = slices.Replace(lines, index, index+removedCount, slices.Repeat([]*sample{author}, addedCount)...)
	return replacedLineAuthors
}

func isCode(line string) bool {
	line = strings.TrimSpace(line)
	return line != "" && !slices.ContainsFunc([]string{"//", "#", "/*", "* ", "*/"}, func(prefix string) bool { return strings.HasPrefix(line, prefix) })
}
