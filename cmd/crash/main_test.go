//go:build linux

// Package crash_test kills real spiral processes or injects disk errors, and then verifies the log. It runs the command line
// without the large SDKs, so that it builds quickly with the race detector.
package crash_test

import (
	"flag"
	"math/rand/v2"
	"os"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"spiral/cmd/internal/cli"
	"spiral/templates"
	"spiral/templates/film"
)

var (
	seed        = flag.Uint64("seed", 1, "the seed of all random choices")
	faultPoints = flag.Int("points", 1, "the number of a command's file operations at which each fault is injected; 0 means all")
	killCount   = flag.Int("kills", 8, "the number of times to kill a full run")
)

func newRandom(stream uint64) *rand.Rand { return rand.New(rand.NewPCG(*seed, stream)) }

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){
		"spiral":        runMain,
		"traced-spiral": func() { installSeccompFilter(); runMain() },
	})
}

func runMain() { os.Exit(cli.Registry{Templates: templates.Set{film.NewTemplate()}}.Main()) }

func skipOutsideCI(t *testing.T, reason string) {
	t.Helper()
	if os.Getenv("CI") != "" {
		t.Fatal("this test is required in CI: " + reason)
	}
	t.Skip(reason)
}
