package code

import (
	"context"
	"fmt"
	"strings"

	"spiral/events"
	"spiral/store/objects"
)

// treePair is two trees to compare. The zero hash is the empty tree.
type treePair struct{ oldTree, newTree events.Hash }

func (p treePair) formatLine() string {
	return objects.OrEmptyTree(p.oldTree).String() + " " + objects.OrEmptyTree(p.newTree).String() + "\n"
}

// fileDiff is one changed path. oldPath is empty for a new file. blob is zero unless path is a regular file after the change.
type fileDiff struct {
	path, oldPath                     string
	blob, oldBlob                     events.Hash
	addedLineCount, removedLineCount  int
	isBinaryOrSubmodule, isTypeChange bool
	// patch is the text of the hunks, if it was requested.
	patch string
}

// renameOptions limits rename detection, whose cost is quadratic in the number of added and deleted files.
var renameOptions = []string{"-M", "-l200"}

// diffTrees compares all pairs in one git process. It uses a plumbing command, whose output does not depend on the user's
// settings.
func (r *Repo) diffTrees(ctx context.Context, pairs []treePair, options ...string) ([][]fileDiff, error) {
	var input strings.Builder
	for _, pair := range pairs {
		input.WriteString(pair.formatLine())
	}
	out, err := r.git.RunWithInput(ctx, input.String(), append([]string{"diff-tree", "--stdin", "-r", "-z", "--raw", "--ignore-submodules=none"}, options...)...)
	if err != nil {
		return nil, err
	}
	diffs, reader := make([][]fileDiff, len(pairs)), diffReader{out}
	for i, pair := range pairs {
		var found bool
		if reader.remainingOutput, found = strings.CutPrefix(reader.remainingOutput, pair.formatLine()); !found {
			return nil, fmt.Errorf("git could not compare the trees %s", strings.TrimSpace(pair.formatLine()))
		}
		diffs[i] = reader.readFileDiffs()
		var nextPairLine string
		if i+1 < len(pairs) {
			nextPairLine = pairs[i+1].formatLine()
		}
		if err := reader.readPatches(diffs[i], nextPairLine); err != nil {
			return nil, fmt.Errorf("comparing the trees %s: %w", strings.TrimSpace(pair.formatLine()), err)
		}
	}
	return diffs, nil
}

type diffReader struct{ remainingOutput string }

func (d *diffReader) readField() (field string) {
	field, d.remainingOutput, _ = strings.Cut(d.remainingOutput, "\x00")
	return field
}

// readFileDiffs reads the raw records of one pair.
func (d *diffReader) readFileDiffs() (files []fileDiff) {
	for strings.HasPrefix(d.remainingOutput, ":") {
		files = append(files, d.readRawRecord())
	}
	return files
}

// readPatches reads the patches of files, which follow the raw records in the same order if they were requested. They end at
// nextPairLine, or at the end of the output if nextPairLine is empty.
func (d *diffReader) readPatches(files []fileDiff, nextPairLine string) error {
	text, hasPatches := strings.CutPrefix(d.remainingOutput, "\x00diff --git ")
	if !hasPatches {
		return nil
	}
	// git prefixes each line of a file and quotes line breaks in paths, so neither can imitate a delimiter.
	d.remainingOutput = ""
	if end := strings.Index(text, "\n"+nextPairLine); end >= 0 && nextPairLine != "" {
		text, d.remainingOutput = text[:end+1], text[end+1:]
	}
	patches := strings.Split(text, "\ndiff --git ")
	for i := range files {
		patchCount := 1
		if files[i].isTypeChange {
			patchCount = 2 // git prints a deletion and a creation
		}
		if len(patches) < patchCount {
			return fmt.Errorf("git printed no patch for %q", files[i].path)
		}
		for _, patch := range patches[:patchCount] {
			files[i].addPatch(patch)
		}
		patches = patches[patchCount:]
	}
	return nil
}

func (f *fileDiff) addPatch(patch string) {
	header, _, _ := strings.Cut(patch, "\n@@ ")
	hunks := patch[len(header):]
	f.patch += hunks
	f.addedLineCount += strings.Count(hunks, "\n+")
	f.removedLineCount += strings.Count(hunks, "\n-")
	f.isBinaryOrSubmodule = f.isBinaryOrSubmodule || strings.Contains(header, "\nBinary files ")
}

// readRawRecord reads ":oldmode newmode oldhash newhash status", then one path, or two for a rename.
func (d *diffReader) readRawRecord() (file fileDiff) {
	var fields [5]string
	copy(fields[:], strings.Fields(d.readField()))
	mode, hash, status := fields[1], fields[3], fields[4]
	file.path = d.readField()
	if status != "A" {
		file.oldPath = file.path
	}
	if strings.HasPrefix(status, "R") {
		file.path = d.readField()
	}
	if strings.HasPrefix(mode, "100") {
		_ = file.blob.UnmarshalText([]byte(hash)) // git's output is a valid hash
	}
	if strings.HasPrefix(fields[0], ":100") {
		_ = file.oldBlob.UnmarshalText([]byte(fields[2]))
	}
	file.isBinaryOrSubmodule, file.isTypeChange = mode == "160000", status == "T"
	return file
}
