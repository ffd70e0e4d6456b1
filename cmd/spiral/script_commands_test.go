package main

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/rogpeppe/go-internal/testscript"

	"spiral/store/media/mediatest"
)

// scriptCommands are the commands that scripts can use, in addition to spiral and testscript's built-in commands.
var scriptCommands = map[string]func(*testscript.TestScript, bool, []string){
	// exits CODE PROGRAM ARG...: requires that PROGRAM exits with CODE.
	"exits": newScriptCommand(2, func(ts *testscript.TestScript, _ shell, args []string) {
		if err := ts.Exec(args[1], args[2:]...); strconv.Itoa(exitCode(err)) != args[0] {
			ts.Fatalf("got %v, expected exit %s", err, args[0])
		}
	}),
	// rejects CODE ARG...: requires that spiral prints one error with a hint, and changes nothing.
	"rejects": newScriptCommand(2, func(ts *testscript.TestScript, s shell, args []string) {
		code, err := strconv.Atoi(args[0])
		ts.Check(err)
		_, _ = fmt.Fprint(ts.Stderr(), s.requireRejected(code, args[1:]...))
	}),
	// capture NAME REGEXP: sets a variable to the first group of the first match in the last output.
	"capture": newScriptCommand(2, func(ts *testscript.TestScript, _ shell, args []string) {
		match := regexp.MustCompile("(?m)" + args[1]).FindStringSubmatch(ts.ReadFile("stdout") + ts.ReadFile("stderr"))
		if len(match) < 2 {
			ts.Fatalf("no match for %#q", args[1])
		}
		ts.Setenv(args[0], match[1])
	}),
	// replace FILE OLD NEW: replaces the first occurrence. \n is a newline.
	"replace": newScriptCommand(3, func(_ *testscript.TestScript, s shell, args []string) {
		s.replaceInFile(args[0], unescapeNewlines(args[1]), unescapeNewlines(args[2]))
	}),
	// write FILE TEXT: creates a file and its parent directories. \n is a newline.
	"write": newScriptCommand(2, func(_ *testscript.TestScript, s shell, args []string) {
		s.writeFile(args[0], unescapeNewlines(args[1]))
	}),
	// append FILE TEXT: appends to a file. \n is a newline.
	"append": newScriptCommand(2, func(_ *testscript.TestScript, s shell, args []string) {
		s.writeFile(args[0], s.readFile(args[0])+unescapeNewlines(args[1]))
	}),
	// write-picture FILE: creates a PNG file.
	"write-picture": newScriptCommand(1, func(_ *testscript.TestScript, s shell, args []string) {
		s.writeFile(args[0], string(mediatest.SamplePNG(len(args[0]))))
	}),
	// keep-both FILE: resolves the file's conflicts by keeping both sides.
	"keep-both": newScriptCommand(1, func(_ *testscript.TestScript, s shell, args []string) { s.removeConflictMarkers(args[0]) }),
	// copy-directory FROM TO: copies the files of directory FROM into TO.
	"copy-directory": newScriptCommand(2, func(ts *testscript.TestScript, s shell, args []string) {
		ts.Check(os.CopyFS(s.resolvePath(args[1]), os.DirFS(s.resolvePath(args[0]))))
	}),
	// commit-code TEXT: commits every file in the working directory with git.
	"commit-code": newScriptCommand(1, func(_ *testscript.TestScript, s shell, args []string) { s.commitCode(args[0]) }),
	// identify: sets git's user.name and user.email.
	"identify": newScriptCommand(0, func(_ *testscript.TestScript, s shell, _ []string) { s.setGitIdentity() }),
	// clean: requires that the branch and the files are at the log's head.
	"clean": newScriptCommand(0, func(_ *testscript.TestScript, s shell, _ []string) { s.requireCleanCheckout() }),
	// mark: sets $MARK to the log's head.
	"mark": newScriptCommand(0, func(ts *testscript.TestScript, s shell, _ []string) { ts.Setenv("MARK", s.readHead()) }),
	// nothing-appended: requires that the log's head is still $MARK.
	"nothing-appended": newScriptCommand(0, func(ts *testscript.TestScript, s shell, _ []string) {
		s.requireEqual("the log's head", s.readHead(), ts.Getenv("MARK"))
	}),
	// story: prints each event after $MARK, or every event if it is unset, with its cause.
	"story": newScriptCommand(0, func(ts *testscript.TestScript, s shell, _ []string) {
		_, _ = fmt.Fprint(ts.Stdout(), s.formatCausalLog(ts.Getenv("MARK")))
	}),
	// in-order FILE: requires that stdout contains the file's lines, in order.
	"in-order": newScriptCommand(1, func(ts *testscript.TestScript, s shell, args []string) {
		remainingLines := splitLines(ts.ReadFile("stdout"))
		for _, expected := range splitLines(s.readFile(args[0])) {
			index := slices.Index(remainingLines, expected)
			if index < 0 {
				ts.Fatalf("missing or out of order: %s", expected)
			}
			remainingLines = remainingLines[index+1:]
		}
	}),
	// same-artifacts DIR: requires that the project in DIR has the same artifacts as this one.
	"same-artifacts": newScriptCommand(1, func(_ *testscript.TestScript, s shell, args []string) {
		s.requireEqual("the list of artifacts", s.listArtifacts(), s.cd(args[0]).listArtifacts())
	}),
}

func newScriptCommand(minArgs int, run func(*testscript.TestScript, shell, []string)) func(*testscript.TestScript, bool, []string) {
	return func(ts *testscript.TestScript, isNegated bool, args []string) {
		if isNegated || len(args) < minArgs {
			ts.Fatalf("this command takes no ! and at least %d arguments", minArgs)
		}
		run(ts, shell{ts, ts.Getenv("WORK"), ts.MkAbs(".")}, args)
	}
}

func unescapeNewlines(text string) string { return strings.ReplaceAll(text, `\n`, "\n") }
