package forgetest

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	"spiral/store/proc"
)

const (
	nobodyUID      = 65534
	giteaAdmin     = "keeper"
	maxOutputBytes = 64 << 20
)

const giteaSettings = `RUN_MODE = prod
[server]
LFS_START_SERVER = true
HTTP_ADDR = 127.0.0.1
HTTP_PORT = %[2]d
ROOT_URL = http://127.0.0.1:%[2]d/
LOCAL_ROOT_URL = http://127.0.0.1:%[2]d/
DISABLE_SSH = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
PATH = %[1]s/gitea.db
SQLITE_JOURNAL_MODE = WAL
SQLITE_TIMEOUT = 30000
[repository]
ROOT = %[1]s/repositories
[security]
INSTALL_LOCK = true
PASSWORD_HASH_ALGO = pbkdf2$1$16
[api]
MAX_RESPONSE_ITEMS = 3
DEFAULT_PAGING_NUM = 3
[queue]
TYPE = channel
; On a busy machine a channel can remember a finished check as still queued, and the pull request never merges.
[queue.pr_patch_checker]
TYPE = level
[indexer]
ISSUE_INDEXER_TYPE = db
[cron]
ENABLED = false
[cron.update_checker]
ENABLED = false
[actions]
ENABLED = true
[oauth2]
ENABLED = false
[log]
LEVEL = Warn
`

// giteaServer is shared by concurrent tests. The last test to finish stops it, or the kernel does if the test binary dies.
type giteaServer struct {
	dir, host, executable            string
	setprivArgs                      []string
	token, readToken                 string
	activeTestCount, repositoryCount int
	stop                             func() error
}

var sharedGitea struct {
	sync.Mutex
	server *giteaServer
}

// acquireGitea returns the shared server, starting it if needed, and an unused repository name.
func acquireGitea(t testing.TB) (*giteaServer, string) {
	g := &giteaServer{executable: RequireExecutable(t, "gitea")}
	// Run Gitea as the user nobody if the test runs as root, because Gitea refuses to run as root.
	if os.Geteuid() == 0 {
		id := strconv.Itoa(nobodyUID)
		g.setprivArgs = []string{RequireExecutable(t, "setpriv"), "--reuid", id, "--regid", id, "--clear-groups"}
	}
	sharedGitea.Lock()
	defer sharedGitea.Unlock()
	if sharedGitea.server == nil {
		if err := g.startServer(); err != nil {
			t.Fatalf("starting Gitea: %v", errors.Join(err, g.stopAndRemove()))
		}
		sharedGitea.server = g
	}
	g = sharedGitea.server
	g.activeTestCount, g.repositoryCount = g.activeTestCount+1, g.repositoryCount+1
	t.Cleanup(func() {
		sharedGitea.Lock()
		defer sharedGitea.Unlock()
		if g.activeTestCount--; g.activeTestCount == 0 {
			sharedGitea.server = nil
			requireNoError(t, g.stopAndRemove())
		}
	})
	return g, fmt.Sprint("film-", g.repositoryCount)
}

func (g *giteaServer) startServer() error {
	if err := g.writeConfig(); err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(context.Background())
	g.stop = func() error { cancel(); return nil }
	if err := g.runCommand(ctx, "migrate"); err != nil {
		return err
	}
	if err := g.runCommand(ctx, "admin", "user", "create", "--admin", "--must-change-password=false",
		"--username", giteaAdmin, "--password", passwordForLogin(giteaAdmin), "--email", emailForLogin(giteaAdmin)); err != nil {
		return err
	}
	var webErr error
	exitSignal := make(chan struct{})
	go func() {
		webErr = g.runCommand(ctx, "web")
		close(exitSignal)
	}()
	g.stop = func() error {
		cancel()
		if <-exitSignal; errors.Is(webErr, context.Canceled) {
			return nil
		}
		return webErr
	}
	err := retryUntilSuccess(func() error {
		select {
		case <-exitSignal:
			return nil // Stop retrying: addAccounts then fails, and g.stop returns the exit error.
		default:
			return g.callAPI(giteaAdmin, http.MethodGet, "/user", nil, nil)
		}
	})
	if err != nil {
		return err
	}
	return g.addAccounts()
}

func (g *giteaServer) writeConfig() error {
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		return err
	}
	g.host = listener.Addr().String()
	if err := listener.Close(); err != nil {
		return err
	}
	if g.dir, err = os.MkdirTemp("", "spiral-gitea-"); err != nil {
		return err
	}
	settingsPath := filepath.Join(g.dir, "app.ini")
	err = os.WriteFile(settingsPath, fmt.Appendf(nil, giteaSettings, filepath.ToSlash(g.dir), listener.Addr().(*net.TCPAddr).Port), 0o600)
	if err != nil || g.setprivArgs == nil {
		return err
	}
	return errors.Join(g.copyExecutable(), os.Chown(g.dir, nobodyUID, nobodyUID), os.Chown(settingsPath, nobodyUID, nobodyUID))
}

// copyExecutable links or copies Gitea to g.dir, since the user nobody may be unable to read the installed file.
func (g *giteaServer) copyExecutable() error {
	installedPath, err := filepath.EvalSymlinks(g.executable)
	if g.executable = filepath.Join(g.dir, "gitea"); err != nil || os.Link(installedPath, g.executable) == nil {
		return err
	}
	binary, err := os.ReadFile(installedPath)
	if err != nil {
		return err
	}
	return errors.Join(proc.WriteProgram(g.executable, string(binary)), os.Chmod(g.executable, 0o755))
}

func (g *giteaServer) runCommand(ctx context.Context, args ...string) error {
	command := slices.Concat(g.setprivArgs, []string{g.executable, "--work-path", g.dir, "--config", filepath.Join(g.dir, "app.ini")}, args)
	out, err := proc.RunContained(ctx, proc.Command{
		Path: command[0], Args: command[1:], Dir: g.dir,
		Env: []string{"PATH=" + os.Getenv("PATH"), "HOME=" + g.dir, "USER=nobody"},
	}, maxOutputBytes)
	if err != nil {
		return fmt.Errorf("%w\n%s", err, out)
	}
	return nil
}

func (g *giteaServer) addAccounts() error {
	for _, login := range append([]string{Bot}, userLogins...) {
		account := object{"username": login, "email": emailForLogin(login), "password": passwordForLogin(login), "must_change_password": false}
		if err := g.callAPI(giteaAdmin, http.MethodPost, "/admin/users", account, nil); err != nil {
			return err
		}
	}
	for access, token := range map[string]*string{"write": &g.token, "read": &g.readToken} {
		var response struct{ SHA1 string }
		tokenRequest := object{"name": access, "scopes": []string{access + ":repository", access + ":issue", "read:user"}}
		if err := g.callAPI(Bot, http.MethodPost, "/users/"+Bot+"/tokens", tokenRequest, &response); err != nil {
			return err
		}
		*token = response.SHA1
	}
	return nil
}

func (g *giteaServer) stopAndRemove() (err error) {
	if g.stop != nil {
		err = g.stop()
	}
	// Retry the removal, because a child process that was just killed may still be writing to g.dir.
	return errors.Join(err, retryUntilSuccess(func() error { return os.RemoveAll(g.dir) }))
}

// retryUntilSuccess calls operation until it returns nil or two minutes have elapsed.
func retryUntilSuccess(operation func() error) error {
	for deadline := time.Now().Add(2 * time.Minute); ; time.Sleep(50 * time.Millisecond) {
		if err := operation(); err == nil || time.Now().After(deadline) {
			return err
		}
	}
}
