package changes

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"spiral/events"
	"spiral/events/fault"
	"spiral/events/lazy"
	"spiral/store/objects"
)

// FormatTrailer returns the commit trailer that links a commit to item.
func FormatTrailer(item string) string { return "Spiral-Item: " + item }

// trailerPattern matches an item trailer, even one that a squash has indented, quoted or bulleted.
var trailerPattern = lazy.Regexp(`(?im)^[ \t>*+-]*Spiral-Item:[ \t]*(\S+)[ \t\r]*$`)

// escapeExtraTrailers puts every trailer before the last line in parentheses, so that model-written text cannot mark another
// item as landed.
func escapeExtraTrailers(message string) string {
	lines := strings.Split(message, "\n")
	for i, line := range lines[:len(lines)-1] {
		if trailerPattern().MatchString(line) {
			lines[i] = "(" + line + ")"
		}
	}
	return strings.Join(lines, "\n")
}

// Origin is the commit that last changed a line.
type Origin struct {
	Commit  events.Hash
	Subject string
	// Items lists the items that the commit message names in trailers.
	Items []string
	// PatchID is empty for the first commit of a history.
	PatchID string
}

// readOrigin returns the Origin of commit, without its PatchID.
func (r *Repository) readOrigin(commit events.Hash) (Origin, error) {
	rawCommit, err := r.db.Read(commit, objects.CommitType)
	_, message, _ := strings.Cut(string(rawCommit), "\n\n")
	subject, _, _ := strings.Cut(strings.TrimSpace(message), "\n")
	origin := Origin{Commit: commit, Subject: strings.TrimSpace(subject)}
	for _, match := range trailerPattern().FindAllStringSubmatch(message, -1) {
		if !slices.Contains(origin.Items, match[1]) {
			origin.Items = append(origin.Items, match[1])
		}
	}
	return origin, err
}

// FindLandedCommit returns the commit that contains change in the history of tip: change.Head if it was merged, or else the
// oldest commit since change.Base with the trailer of item, or else with the same patch ID. change.Head need not be in this
// clone.
func (r *Repository) FindLandedCommit(ctx context.Context, tip events.Hash, change *Change, item string) (landedCommit events.Hash, isLanded bool, err error) {
	if isMerged, err := r.ContainsCommit(ctx, tip, change.Head); err != nil {
		return landedCommit, false, err
	} else if isMerged {
		return change.Head, true, nil
	}
	// Skip merge commits: their messages may quote a trailer, but the merged commits contain the change.
	revisionArgs := []string{"--reverse", "--topo-order", "--no-merges", tip.String(), "^" + change.Base.String()}
	out, err := r.teamGit.Run(ctx, append([]string{"rev-list"}, revisionArgs...)...)
	if err != nil {
		return landedCommit, false, err
	}
	var commits []events.Hash
	for line := range strings.Lines(out) {
		commit, err := parseLeadingHash(line)
		if err != nil {
			return landedCommit, false, err
		}
		if origin, err := r.readOrigin(commit); err != nil {
			return landedCommit, false, err
		} else if slices.Contains(origin.Items, item) {
			return commit, true, nil
		}
		commits = append(commits, commit)
	}
	return r.findCommitWithSamePatch(ctx, commits, change)
}

func (r *Repository) findCommitWithSamePatch(ctx context.Context, commits []events.Hash, change *Change) (events.Hash, bool, error) {
	expectedID, err := r.ComputePatchID(ctx, change)
	if err != nil || expectedID == "" {
		return events.Hash{}, false, err
	}
	// Process the commits in batches, to bound the memory used for the patches of a long history.
	for batch := range slices.Chunk(commits, 100) {
		patchIDByCommit, err := r.computePatchIDs(ctx, batch)
		if err != nil {
			return events.Hash{}, false, err
		}
		if i := slices.IndexFunc(batch, func(commit events.Hash) bool { return patchIDByCommit[commit] == expectedID }); i >= 0 {
			return batch[i], true, nil
		}
	}
	return events.Hash{}, false, nil
}

// ComputePatchID returns the `git patch-id --stable` of change, which is unaffected by a squash or by shifted lines.
func (r *Repository) ComputePatchID(ctx context.Context, change *Change) (string, error) {
	out, err := r.isolatedGit.RunWithInput(ctx, string(change.Patch), "patch-id", "--stable")
	id, _, _ := strings.Cut(out, " ")
	return id, err
}

// ComputeCommitPatchID returns the patch ID of a commit in this clone.
func (r *Repository) ComputeCommitPatchID(ctx context.Context, commit events.Hash) (string, error) {
	patchIDByCommit, err := r.computePatchIDs(ctx, []events.Hash{commit})
	return patchIDByCommit[commit], err
}

// computePatchIDs returns the patch ID of each commit against its first parent. A commit whose parent is not in this clone gets
// no ID.
func (r *Repository) computePatchIDs(ctx context.Context, commits []events.Hash) (map[events.Hash]string, error) {
	var input strings.Builder
	for _, commit := range commits {
		rawCommit, err := r.db.Read(commit, objects.CommitType)
		if err != nil {
			return nil, err
		}
		_, remainingHeaders, _ := strings.Cut(string(rawCommit), "\n")
		if parent, err := parseLeadingHash(strings.TrimPrefix(remainingHeaders, "parent ")); err == nil && r.db.Has(parent) {
			fmt.Fprintln(&input, commit, parent)
		}
	}
	diffArgs := []string{"diff-tree", "--stdin", "-r", "--no-renames"}
	if r.IsPartial {
		if _, err := r.teamGit.RunWithInput(ctx, input.String(), append(diffArgs, "--shortstat")...); err != nil {
			return nil, err
		}
	}
	patches, err := r.isolatedGit.RunWithInput(ctx, input.String(), append(diffArgs, patchOptions...)...)
	if err != nil {
		return nil, err
	}
	out, err := r.isolatedGit.RunWithInput(ctx, patches, "patch-id", "--stable")
	patchIDByCommit := map[events.Hash]string{}
	for line := range strings.Lines(out) {
		id, name, _ := strings.Cut(line, " ")
		if commit, err := parseLeadingHash(name); err == nil {
			patchIDByCommit[commit] = id
		}
	}
	return patchIDByCommit, err
}

// BlameLine returns the commit that last changed the given line of path at revision. Line numbers start at 1.
func (r *Repository) BlameLine(ctx context.Context, revision, path string, line int) (Origin, error) {
	out, err := r.teamGit.Run(ctx, "rev-parse", "--verify", "--quiet", "--end-of-options", revision+"^{commit}")
	if _, code := parseExitError(err); code != 0 {
		return Origin{}, fault.New(fault.Usage, "revision %q not found in the code repository", revision).WithHint("Specify a branch or a commit.")
	} else if err != nil {
		return Origin{}, err
	}
	out, err = r.teamGit.Run(ctx, "blame", "--porcelain", "--no-textconv", "--no-ignore-revs-file", fmt.Sprintf("-L%d,%[1]d", line), strings.TrimSpace(out), "--", path)
	if stderr, _ := parseExitError(err); stderr != "" {
		return Origin{}, fault.New(fault.Usage, "cannot trace %s:%d: %s", path, line, events.TruncateLine(stderr, 200)).WithHint("Specify a path relative to the code repository's root, and an existing line number.")
	} else if err != nil {
		return Origin{}, err
	}
	commit, err := parseLeadingHash(out)
	if err != nil {
		return Origin{}, err
	}
	origin, err := r.readOrigin(commit)
	if err != nil {
		return origin, err
	}
	origin.PatchID, err = r.ComputeCommitPatchID(ctx, commit)
	return origin, err
}
