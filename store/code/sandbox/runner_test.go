//go:build linux

package sandbox

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/gofrs/flock"

	"spiral/store/code/testreport"
	"spiral/store/proc"
)

// TestMain lets the test binary act as a model-written program, or as a Spiral process that is killed.
func TestMain(m *testing.M) {
	switch role := append(os.Args[1:], "", "", ""); role[0] {
	case "dial":
		panicOnError(must(net.Dial("tcp", role[1])).Close())
	case "hold":
		panicOnError(errors.Join(flock.New("lock").Lock(), os.WriteFile("held", nil, 0o644)))
		time.Sleep(time.Hour)
	case "spiral":
		r := Runner{Test: []string{spawnChildCommand + "; sleep 600"}, CacheDir: role[1], Mounts: []string{testExecutable}}
		must(r.Verify(context.Background(), role[2]))
	default:
		m.Run()
	}
}

var (
	testExecutable    = must(os.Executable())
	spawnChildCommand = "setsid " + testExecutable + " hold & until [ -e held ]; do sleep 0.01; done"
)

func requirePrograms(t *testing.T, programs ...string) {
	t.Helper()
	for _, program := range programs {
		if _, err := exec.LookPath(program); err != nil {
			skipOutsideCI(t, err)
		}
	}
}

func skipOutsideCI(t *testing.T, reason error) {
	t.Helper()
	if os.Getenv("CI") != "" {
		t.Fatal("CI must run this test: ", reason)
	}
	t.Skip(reason)
}

func newConfinedRunner(t *testing.T, testCommands ...string) Runner {
	t.Helper()
	r := Runner{Test: testCommands, CacheDir: t.TempDir(), Mounts: []string{testExecutable}, Toolchains: new(ToolchainCache)}
	if err := r.CheckAvailable(t.Context()); err != nil {
		skipOutsideCI(t, err)
	}
	return r
}

func createDirectory(t *testing.T, content files) string {
	dir := t.TempDir()
	for name, text := range content {
		panicOnError(os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o755))
		panicOnError(proc.WriteProgram(filepath.Join(dir, name), text))
	}
	return dir
}

func assertPassed(t *testing.T, result Result, err error) {
	t.Helper()
	if err != nil || !result.Passed {
		t.Fatalf("%v\n%s", err, result.Output)
	}
}

func waitUntil(t *testing.T, description string, condition func() bool) {
	t.Helper()
	for start := time.Now(); !condition(); time.Sleep(5 * time.Millisecond) {
		if time.Since(start) > time.Minute {
			t.Fatal("timed out waiting until " + description)
		}
	}
}

func pathExists(path ...string) bool {
	_, err := os.Lstat(filepath.Join(path...))
	return !errors.Is(err, fs.ErrNotExist)
}

func assertChildExits(t *testing.T, dir string) {
	t.Helper()
	assertEqual(t, "the child ran", pathExists(dir, "held"), true)
	lock := flock.New(filepath.Join(dir, "lock"))
	defer lock.Close()
	waitUntil(t, "the child is dead", func() bool { return must(lock.TryLock()) })
}

// Each command succeeds without confinement, which proves that the sandbox is what blocks it.
func TestConfinement(t *testing.T) {
	r := newConfinedRunner(t)
	home, listener := createDirectory(t, files{".config/spiral/keys/key": "private", ".nvm/bin/tool": "#!/bin/sh\n"}), must(net.Listen("tcp", "127.0.0.1:0"))
	defer func() { panicOnError(listener.Close()) }()
	t.Setenv("HOME", home)
	t.Setenv("SPIRAL_HOME", filepath.Join(home, ".config/spiral"))
	t.Setenv("PROVIDER_API_KEY", "private")
	r.Mounts = append(r.Mounts, filepath.Join(home, ".nvm"))
	for _, line := range []string{
		"cat " + home + "/.config/spiral/keys/key",
		testExecutable + " dial " + listener.Addr().String(),
		"touch " + t.TempDir() + "/outside",
		"touch " + home + "/.nvm/bin/tool",
		`touch "$GOMODCACHE"`,
		"ls " + r.CacheDir,
		fmt.Sprint("grep -q sandbox /proc/", os.Getpid(), "/cmdline"),
	} {
		for _, r.Unconfined = range []bool{false, true} {
			r.Test = []string{line}
			assertEqual(t, line, must(r.Verify(t.Context(), t.TempDir())).Passed, r.Unconfined)
		}
	}
	r.Test = []string{`test -z "$(ls -A ~)$PROVIDER_API_KEY$SPIRAL_HOME"`, `touch here ~/x "$TMPDIR/x"`, home + "/.nvm/bin/tool"}
	for _, r.Unconfined = range []bool{false, true} {
		result, err := r.Verify(t.Context(), t.TempDir())
		assertPassed(t, result, err)
	}
	for _, mount := range []string{"/", home, home + "/.config", home + "/.config/spiral/keys"} {
		r.Mounts = []string{mount}
		assertErrorContains(t, r.CheckAvailable(t.Context()), "would expose your home directory")
	}
}

func TestResults(t *testing.T) {
	t.Parallel()
	r := newConfinedRunner(t, "echo \"it's\"\nprintf \"$PWD/a.go:1 \\377\" >&2\nexit 3", "touch reached")
	r.Build = []string{"echo built; cat"}
	for _, r.Unconfined = range []bool{false, true} {
		dir := t.TempDir()
		result := must(r.Verify(t.Context(), dir))
		assertEqual(t, "result", result, Result{
			Command: r.Test[0], Exit: 3, Confinement: map[bool]string{false: "bubblewrap", true: "none"}[r.Unconfined],
			Output: "$ echo built; cat\nbuilt\n$ " + r.Test[0] + "\nit's\na.go:1 \uFFFD\n$ touch reached\n",
			Report: testreport.Report{CountsByTest: map[string]testreport.Counts{}, Problem: "`" + r.Test[0] + "` exits with 3"},
		})
		assertEqual(t, "a later test command ran", pathExists(dir, "reached"), true)
	}
	r.Build = []string{"exit 2"}
	assertEqual(t, "output after a failed build", must(r.Verify(t.Context(), t.TempDir())).Output, "$ exit 2\n")

	r = newConfinedRunner(t, "yes | head -n 20000; echo not ok - middle; yes | head -n 20000; echo 1..1; exit 1")
	assertEqual(t, "report of clipped output", must(r.Verify(t.Context(), t.TempDir())).Report, testreport.Report{CountsByTest: map[string]testreport.Counts{"middle": {Executed: 1, Failed: 1}}})

	r = newConfinedRunner(t, "echo first; yes é | head -n 99999; echo last")
	if out := must(r.Verify(t.Context(), t.TempDir())).Output; len(out) > maxResultBytes+50 || !utf8.ValidString(out) || !strings.Contains(out, "\nfirst\n") || !strings.HasSuffix(out, "\nlast\n") {
		t.Errorf("long output became %d bytes: %.100q", len(out), out)
	}
	r.Test = []string{"yes"}
	if result := must(r.Verify(t.Context(), t.TempDir())); result.Passed || !strings.Contains(result.Output, "stopped for writing") {
		t.Errorf("endless output passed: %v", result.Passed)
	}
	r.Test, r.Timeout = []string{"sleep 600"}, 2*time.Second
	if result := must(r.Verify(t.Context(), t.TempDir())); result.Passed || !strings.Contains(result.Output, "time limit") {
		t.Errorf("a test that never ends returned %+v", result)
	}
	r.Test, r.Timeout = []string{"kill 0"}, 0
	assertEqual(t, "the status of a test that signals its group", must(r.Verify(t.Context(), t.TempDir())).Exit, 143)
	r.Test = []string{"kill -s KILL $PPID"}
	_, sandboxErr := r.Verify(t.Context(), t.TempDir())
	assertErrorContains(t, sandboxErr, "the sandbox exited unexpectedly")
	r.Test = nil
	_, err := r.Verify(t.Context(), t.TempDir())
	assertErrorContains(t, err, "no build or test command")
}

func TestChildProcessesAreKilled(t *testing.T) {
	t.Parallel()
	r, dir := newConfinedRunner(t, spawnChildCommand), t.TempDir()
	result, err := r.Verify(t.Context(), dir)
	assertPassed(t, result, err)
	assertChildExits(t, dir)

	dir = t.TempDir()
	spiral := exec.Command(testExecutable, "spiral", r.CacheDir, dir)
	panicOnError(spiral.Start())
	waitUntil(t, "the child runs", func() bool { return pathExists(dir, "held") })
	panicOnError(spiral.Process.Kill())
	assertErrorContains(t, spiral.Wait(), "killed")
	assertChildExits(t, dir)

	must(r.Verify(t.Context(), t.TempDir()))
	assertEqual(t, "scratch left", len(must(os.ReadDir(filepath.Join(r.CacheDir, "runs")))), 0)
}

// fakeContainerClient imitates Docker's client: a signal to it does not reach the processes that it started.
const fakeContainerClient = `#!/bin/sh
set -e
options="--unshare-pid --as-pid-1 --proc /proc --dev /dev --ro-bind /usr /usr --ro-bind /bin /bin --ro-bind /lib /lib --ro-bind-try /lib64 /lib64"
while [ "$1" != image ]; do
	case $1:$2 in
	--network:none) options="$options --unshare-net" ;;
	-v:*:ro) options="$options --ro-bind $(echo "${2%:ro}" | tr : ' ')" ;;
	-v:*) options="$options --bind $(echo "$2" | tr : ' ')" ;;
	esac
	shift 2
done
shift
setsid -w -f bwrap $options "$@"
`

func TestContainerCommand(t *testing.T) {
	t.Parallel()
	r, dir := newConfinedRunner(t, `echo "$HOME"`, `! touch "$GOMODCACHE" 2>/dev/null`, spawnChildCommand+"; sleep 600"), t.TempDir()
	r.Container = []string{filepath.Join(createDirectory(t, files{"engine": fakeContainerClient}), "engine"), "--network", "{network}", "{mounts}", "image"}
	panicOnError(r.CheckAvailable(t.Context()))
	ctx, cancel := context.WithCancel(t.Context())
	done := make(chan error)
	go func() { _, err := r.Verify(ctx, dir); done <- err }()
	waitUntil(t, "the child runs", func() bool { return pathExists(dir, "held") })
	cancel()
	assertEqual(t, "cancelled", errors.Is(<-done, context.Canceled), true)
	assertChildExits(t, dir)
}

func TestSandboxFailureIsAnError(t *testing.T) {
	programs := createDirectory(t, files{"bwrap": "#!/bin/sh\necho 'No permissions to create new namespace' >&2; exit 1\n", "noop": "#!/bin/sh\n"})
	t.Setenv("PATH", programs)
	for expectedMessage, container := range map[string][]string{
		"No permissions":           nil,
		"absent is not installed":  {"absent", "{mounts}", "{network}"},
		"ended without running it": {"noop", "{mounts}", "{network}"},
		"lacks {mounts}":           {"noop", "{mounts}"},
	} {
		r := Runner{Test: []string{"true"}, CacheDir: t.TempDir(), Container: container}
		_, err := r.Verify(t.Context(), t.TempDir())
		for _, err := range []error{err, r.CheckAvailable(t.Context())} {
			assertErrorContains(t, err, expectedMessage)
			assertEqual(t, "it is ErrNoConfinement", errors.Is(err, ErrNoConfinement), true)
		}
	}
}

func TestOnlyTrustedRunSavesBuildCache(t *testing.T) {
	t.Parallel()
	r := newConfinedRunner(t, "sh test.sh")
	script := func(text string) string {
		return createDirectory(t, files{"test.sh": "set -e; mkdir -p $GOCACHE; cd $GOCACHE; " + text})
	}
	for _, step := range []struct {
		run    func(context.Context, string) (Result, error)
		script string
	}{
		{r.Verify, "touch early"},
		{r.VerifyTrusted, "test ! -e early; echo base | tee x-a x-d"},
		{r.Verify, "grep base x-d; echo forged > x-a; touch planted; echo forged > x-d || rm x-d"},
		{r.VerifyTrusted, "test ! -e planted; grep base x-a; grep base x-d"},
		{r.Verify, "grep base x-a; grep base x-d"},
	} {
		result, err := step.run(t.Context(), script(step.script))
		assertPassed(t, result, err)
	}
	assertEqual(t, "caches kept", len(must(filepath.Glob(r.CacheDir+"/runs/*/build"))), 1)
}

func TestFailingBaseKeepsItsBuildCache(t *testing.T) {
	t.Parallel()
	r := newConfinedRunner(t, `mkdir "$CARGO_TARGET_DIR"; exit 1`)
	assertEqual(t, "the base passed", must(r.VerifyTrusted(t.Context(), t.TempDir())).Passed, false)
	r.Test = []string{`test -d "$CARGO_TARGET_DIR"`}
	result, err := r.Verify(t.Context(), t.TempDir())
	assertPassed(t, result, err)
}
