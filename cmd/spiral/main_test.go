package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

// TestMain puts this test binary on PATH as spiral, so that every test drives real processes.
// It also installs fakes of the agent programs, so that no test can reach a real one.
func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"spiral": main, "claude": fakeClaude, "codex": fakeCodex, "plain-model": fakePlainModel})
}

func TestScripts(t *testing.T) {
	t.Parallel()
	storedDirectory, err := filepath.Abs("testdata/stored")
	if err != nil {
		t.Fatal(err)
	}
	testscript.Run(t, testscript.Params{
		Dir:                "testdata/script",
		Cmds:               scriptCommands,
		RequireUniqueNames: true,
		Setup: func(env *testscript.Env) error {
			env.Vars = append(env.Vars, isolatedEnv(env.WorkDir)...)
			env.Setenv("FERRY", ferryPath)
			env.Setenv("BRIEF", briefPath)
			env.Setenv("NEWSROOM", newsroomPath)
			env.Setenv("STORED", storedDirectory)
			return os.Mkdir(env.Getenv("HOME"), 0o700)
		},
	})
}

var (
	ferryPath    = examplePath("the-night-ferry.fountain")
	briefPath    = examplePath("brief.md")
	newsroomPath = examplePath("newsroom")
)

func examplePath(name string) string {
	path, err := filepath.Abs(filepath.Join("..", "..", "examples", name))
	if err != nil {
		panic(err)
	}
	return path
}

// isolatedEnv returns an environment with no keys, no git identity and no git configuration.
func isolatedEnv(root string) []string {
	home := filepath.Join(root, "home")
	return []string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + home, "SPIRAL_HOME=" + filepath.Join(home, "spiral"),
		"GIT_CONFIG_NOSYSTEM=1", "LC_ALL=C", "GORACE=atexit_sleep_ms=0",
	}
}

// findCorpusFile returns the path of a screenplay whose license does not let it be copied into this repository.
func findCorpusFile(t *testing.T, name string) string {
	t.Helper()
	dir := os.Getenv("SPIRAL_CORPUS")
	if dir == "" {
		skipOutsideCI(t, "set SPIRAL_CORPUS to the directory that contains screenplays/")
	}
	return filepath.Join(dir, "screenplays", name)
}

func requireProgram(t *testing.T, program string) {
	t.Helper()
	if _, err := exec.LookPath(program); err != nil {
		skipOutsideCI(t, "install "+program)
	}
}

func skipOutsideCI(t *testing.T, remedy string) {
	t.Helper()
	if os.Getenv("CI") != "" {
		t.Fatal("CI must run this test: " + remedy)
	}
	t.Skip("to run this test, " + remedy)
}

func splitLines(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return r == '\n' })
}
