package codebase

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"

	"spiral/events"
	"spiral/events/config"
	"spiral/events/routing"
	"spiral/store/code/changes"
	"spiral/store/code/testreport"
)

// changedFiles is the classification of a change's paths.
type changedFiles struct {
	// kindByPath has the base's kind for an existing file, so that a change cannot reclassify a test by importing it.
	kindByPath map[string]routing.FileKind
	// basePaths lists every file of the base.
	basePaths []string
}

func (c *Codebase) classifyChange(ctx context.Context, change *changes.Change) (files changedFiles, err error) {
	if files.basePaths, err = c.ListFiles(ctx, change.Base); err != nil {
		return files, err
	}
	paths, err := c.ListChangedPaths(ctx, change)
	if err != nil {
		return files, err
	}
	if files.kindByPath, err = c.ClassifyFiles(ctx, change.Head, paths); err != nil {
		return files, err
	}
	baseKindByPath, err := c.ClassifyFiles(ctx, change.Base, paths)
	for _, file := range files.basePaths {
		if kind, isChanged := baseKindByPath[file]; isChanged {
			files.kindByPath[file] = kind
		}
	}
	return files, err
}

// ClassifyFiles returns the kind that each of paths has in commit. A path need not exist there.
func (c *Codebase) ClassifyFiles(ctx context.Context, commit events.Hash, paths []string) (map[string]routing.FileKind, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.measurer.ClassifyFiles(ctx, commit, paths)
}

// suiteEdits describes how a change edits the tests and their commands.
type suiteEdits struct {
	// restoredPaths is the set of files whose base version replaces the change's, which deletes an added file.
	restoredPaths map[string]bool
	// manifestByPath has the content of each package.json with the base's scripts and the change's dependencies.
	manifestByPath map[string][]byte
	// rewrittenPaths lists the files whose edits can weaken an existing test.
	rewrittenPaths []string
	// hasEditedTests is true if a test file is added or edited, and hasEditedCommands if a command file is added or edited.
	hasEditedTests, hasEditedCommands bool
}

func (c *Codebase) findSuiteEdits(ctx context.Context, change *changes.Change, files changedFiles) (*suiteEdits, error) {
	edits := &suiteEdits{restoredPaths: map[string]bool{}, manifestByPath: map[string][]byte{}}
	for _, file := range slices.Sorted(maps.Keys(files.kindByPath)) {
		var err error
		switch kind, exists := files.kindByPath[file], slices.Contains(files.basePaths, file); {
		case kind == routing.CommandFile:
			err = c.addCommandEdit(ctx, change, edits, file, exists)
		case kind == routing.TestFile && exists:
			var diff string
			if diff, err = c.DiffFile(ctx, change, file); !testreport.IsPureAddition(diff) {
				edits.rewrittenPaths = append(edits.rewrittenPaths, file)
			}
			edits.restoredPaths[file], edits.hasEditedTests = true, true
		case kind == routing.TestFile:
			// An existing test may load the added file, as it does a fixture.
			edits.restoredPaths[file], edits.hasEditedTests = true, true
		}
		if err != nil {
			return nil, err
		}
	}
	return edits, nil
}

func (c *Codebase) addCommandEdit(ctx context.Context, change *changes.Change, edits *suiteEdits, file string, exists bool) error {
	if path.Base(file) == "package.json" {
		if !exists {
			return nil // a new package has no earlier commands
		}
		baseText, err := c.ReadFile(ctx, change.Base, file)
		if err != nil {
			return err
		}
		headText, err := c.ReadFile(ctx, change.Head, file)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		switch mergedText, isValid := testreport.RestoreScripts(baseText, headText); {
		case isValid && slices.Equal(mergedText, headText):
			return nil
		case isValid:
			edits.manifestByPath[file] = mergedText
		}
	}
	edits.restoredPaths[file], edits.hasEditedCommands, edits.rewrittenPaths = true, true, append(edits.rewrittenPaths, file)
	return nil
}

func (e *suiteEdits) writeManifests(root *os.Root) error {
	for file, text := range e.manifestByPath {
		if err := root.WriteFile(file, text, 0o644); err != nil {
			return err
		}
	}
	return nil
}

// gateResult is the result of checking that a change keeps the base's tests.
type gateResult struct {
	// failure is set if the change fails, and holds if it needs a person's acceptance.
	failure        string
	holds          []string
	rewrittenPaths []string
	// fixedTests fail on the base, and pass with the change both in their own version and in the base's.
	fixedTests []string
	// output is the output of the base's suite, if that fails.
	output string
}

func (g *gateResult) addHold(reason string, names []string) {
	if len(names) > 0 {
		g.holds = append(g.holds, reason+": "+formatNames(names))
	}
}

// runGate checks that a change whose own runs, head, have no new failure neither breaks nor disables a test of the base.
func (v *verifier) runGate(ctx context.Context, change *changes.Change, head *comparedRuns) (*gateResult, error) {
	files, err := v.classifyChange(ctx, change)
	if err != nil {
		return nil, err
	}
	edits, err := v.findSuiteEdits(ctx, change, files)
	if err != nil {
		return nil, err
	}
	gate, missingTests := &gateResult{rewrittenPaths: edits.rewrittenPaths, fixedTests: head.Fixed}, head.Missing
	baseSuite := variant{description: "the base's tests on the change", commit: change.Head}
	if len(edits.restoredPaths) > 0 {
		baseSuite.editFiles = edits.writeManifests
		if baseSuite.commit, err = v.FilterChange(ctx, change, func(file string) bool { return !edits.restoredPaths[file] }); err != nil {
			return nil, err
		}
		runs, err := v.runAndCompare(ctx, baseSuite)
		if err != nil {
			return nil, err
		}
		if gate.addBaseSuiteRuns(runs, edits); gate.failure != "" {
			return gate, nil
		} else if runs.history.Problem == "" {
			missingTests = slices.Compact(slices.Sorted(slices.Values(slices.Concat(missingTests, runs.Missing))))
		}
	}
	hasNamedTests := len(v.baseline.RangeByTest) > 0
	if !hasNamedTests && len(gate.holds) == 0 {
		if missingTests, err = v.listUnfinishedFiles(ctx, baseSuite, files); err != nil {
			return nil, err
		}
	}
	gate.addHold("tests of the base are missing, skipped or not run to their end", missingTests)
	gate.addHold("tests that always pass on the base fail in some runs", head.Intermittent)
	// No run can show that a test asserts less than before, so a person must see such an edit. In a pull request, one does.
	if v.Settings.Landing == config.FastForward || !hasNamedTests && edits.hasEditedCommands {
		gate.addHold("it rewrites existing tests or their commands", edits.rewrittenPaths)
	}
	return gate, nil
}

// addBaseSuiteRuns judges the runs of the base's tests and commands on the changed code. A fix can require a new expectation, a
// new signature, a new fixture or a new build step, so a named test fails it outright only if it adds and edits no test file.
func (g *gateResult) addBaseSuiteRuns(runs *comparedRuns, edits *suiteEdits) {
	g.fixedTests = slices.DeleteFunc(g.fixedTests, func(name string) bool { return !slices.Contains(runs.Fixed, name) })
	failure := runs.describeFailure()
	switch {
	case failure == "":
		g.addHold("tests that always pass on the base fail in some runs of its suite", runs.Intermittent)
		return
	case !edits.hasEditedTests && len(runs.Broken) > 0:
		g.failure = "With the base's tests and commands, " + failure
	default:
		g.holds = append(g.holds, "it passes only with its own edits to the tests or their commands (with the base's, "+failure+")")
	}
	g.output = "\nWith the base's tests and commands:\n" + runs.result.Output
}

// listUnfinishedFiles returns the test files that run to their end on the base, but not in baseSuite. It finds an early exit in a
// suite whose output names no tests.
func (v *verifier) listUnfinishedFiles(ctx context.Context, baseSuite variant, files changedFiles) ([]string, error) {
	kindByPath, err := v.ClassifyFiles(ctx, v.base, slices.DeleteFunc(slices.Clone(files.basePaths), func(file string) bool { return testreport.FormatEndMarker(file) == "" }))
	if err != nil {
		return nil, err
	}
	maps.DeleteFunc(kindByPath, func(_ string, kind routing.FileKind) bool { return kind != routing.TestFile })
	if len(kindByPath) == 0 {
		return nil, nil
	}
	runWithMarkers := func(target variant) (*testreport.History, error) {
		editFiles := target.editFiles
		target.description += ", to find an early exit"
		target.editFiles = func(root *os.Root) error {
			if err := appendEndMarkers(root, slices.Collect(maps.Keys(kindByPath))); err != nil || editFiles == nil {
				return err
			}
			return editFiles(root)
		}
		result, err := v.runVariant(ctx, target, 1)
		history := new(testreport.History)
		// Ignore the exit code, because a marker can change it.
		history.AddRun(testreport.Report{CountsByTest: result.Report.CountsByTest})
		return history, err
	}
	historyPath := v.getHistoryPath(v.base, true)
	baseHistory := readHistory(historyPath)
	if baseHistory == nil {
		if baseHistory, err = runWithMarkers(variant{description: "the base " + v.base.Short(), commit: v.base}); err != nil {
			return nil, err
		}
		if err := writeHistory(historyPath, baseHistory); err != nil {
			return nil, err
		}
	}
	if len(baseHistory.RangeByTest) == 0 {
		return nil, nil
	}
	changeHistory, err := runWithMarkers(baseSuite)
	return testreport.CompareHistories(baseHistory, changeHistory).Missing, err
}

// appendEndMarkers makes each regular file in paths print a marker when it has run to its end.
func appendEndMarkers(root *os.Root, paths []string) error {
	for _, file := range paths {
		if info, err := root.Lstat(file); err != nil || !info.Mode().IsRegular() {
			continue
		}
		text, err := root.ReadFile(file)
		if err != nil {
			return err
		}
		if err := root.WriteFile(file, append(text, testreport.FormatEndMarker(file)...), 0o644); err != nil {
			return err
		}
	}
	return nil
}
