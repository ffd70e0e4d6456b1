package main

import (
	"crypto/ed25519"
	"crypto/sha256"
	"encoding/pem"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
	"golang.org/x/crypto/ssh"

	"spiral/events/config"
	"spiral/store/keys"
	"spiral/templates/film"
)

func TestUpgradeScripts(t *testing.T) {
	t.Parallel()
	upgradeCommands := maps.Clone(scriptCommands)
	// clone-fixture NAME: clones a project that the release with log format 2 created.
	upgradeCommands["clone-fixture"] = newScriptCommand(1, func(_ *testscript.TestScript, s shell, args []string) { s.cloneFixture(args[0]) })
	// copy-film-template DIRECTORY: writes the current film template, which a script edits to simulate a later version.
	upgradeCommands["copy-film-template"] = newScriptCommand(1, func(ts *testscript.TestScript, s shell, args []string) {
		ts.Check(os.CopyFS(s.resolvePath(args[0]), film.CouncilFS()))
	})
	// save-as-windows FILE: gives a file a byte-order mark and CRLF line endings.
	upgradeCommands["save-as-windows"] = newScriptCommand(1, func(_ *testscript.TestScript, s shell, args []string) {
		s.writeFile(args[0], "\uFEFF"+strings.ReplaceAll(s.readFile(args[0]), "\n", "\r\n"))
	})
	testscript.Run(t, testscript.Params{Dir: "testdata/upgrade", Cmds: upgradeCommands, RequireUniqueNames: true, Setup: func(env *testscript.Env) error {
		env.Vars = append(env.Vars, isolatedEnv(env.WorkDir)...)
		env.Setenv("FERRY", ferryPath)
		env.Setenv("NEWSROOM", newsroomPath)
		shell{t, env.WorkDir, env.WorkDir}.setGitIdentity()
		return nil
	}})
}

// deriveFixtureKey returns the test-only private key of the fixtures' owner.
func deriveFixtureKey() ed25519.PrivateKey {
	seed := sha256.Sum256([]byte("spiral upgrade fixtures"))
	return ed25519.NewKeyFromSeed(seed[:])
}

// cloneFixture clones testdata/stored/upgrade-NAME.bundle into NAME.
func (s shell) cloneFixture(name string) shell {
	return s.cloneReleasedBundle("testdata/stored/upgrade-"+name+".bundle", name)
}

// cloneReleasedBundle clones the bundle at bundlePath into name, without a remote. It installs the owner's key, and replaces the
// departments' keys, which were not kept.
func (s shell) cloneReleasedBundle(bundlePath, name string) shell {
	block, err := ssh.MarshalPrivateKey(deriveFixtureKey(), "")
	s.requireNoError(err)
	publicKey, err := ssh.NewPublicKey(deriveFixtureKey().Public())
	s.requireNoError(err)
	keyring := keys.NewKeyring(filepath.Join(s.root, "home", "spiral"))
	s.requireNoError(os.MkdirAll(keyring.Dir, 0o700))
	s.requireNoError(os.WriteFile(keyring.KeyPath(&config.Signer{Name: "ann", Key: publicKey.Marshal()}), pem.EncodeToMemory(block), 0o600))

	bundle, err := filepath.Abs(bundlePath)
	s.requireNoError(err)
	s.runGit("clone", "-q", "-b", "main", bundle, name)
	project := s.cd(name)
	project.runGit("fetch", "-q", bundle, "refs/heads/fork/*:refs/heads/fork/*")
	project.runGit("remote", "remove", "origin")
	for timeline := range strings.FieldsSeq(project.runGit("branch", "--format=%(refname:short)")) {
		project.runSpiral("--timeline", timeline, "key", "rotate", "--departments")
	}
	return project
}

func TestUpgradedSoftwareProjectLandsItsItem(t *testing.T) {
	t.Parallel()
	requireProgram(t, "bwrap")
	s := newShell(t)
	s.setGitIdentity()
	s.writeFile("shop/Makefile", "test:\n\ttrue\n")
	s.cd("shop").commitCode("Open the shop")
	project := s.cloneFixture("software")
	settingsBefore := project.readFile("spiral.toml")
	project.runSpiral("upgrade", "--yes")
	for line := range strings.Lines(settingsBefore) {
		key, _, _ := strings.Cut(line, " = ")
		isProjectSetting := strings.Contains(" model repo remote base landing test ", " "+key+" ") || line == "from = 0.59\n"
		if isProjectSetting && !strings.Contains(project.readFile("spiral.toml"), line) {
			t.Errorf("the upgrade lost the setting %q", line)
		}
	}
	project.runSpiral("allow", "--yes")
	project.runSpiral("run")
	s.requireEqual("the landed file", s.readFile("shop/notes/write-a-note.md"), "Done.\n")
	project.runSpiral("verify")
}
