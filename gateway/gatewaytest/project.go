// Package gatewaytest creates small projects for tests, with an empty home directory and a clean environment.
package gatewaytest

import (
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"spiral/events"
	"spiral/events/config"
	"spiral/gateway"
	"spiral/gateway/actions"
	"spiral/store"
	"spiral/store/disk"
	"spiral/store/git"
	"spiral/store/keys"
)

// Owner is the name of the person who creates every test project.
const Owner = "owner"

const skill = "---\nname: department\ndescription: Does its part.\n---\nDo your part.\n"

// CouncilFiles returns a council with a writer that drafts each pitch, a checker that reviews drafts, and an editor that is
// Director and Producer.
func CouncilFiles() map[string]string {
	return map[string]string{
		"spiral.toml": `format = 3
model = "test"
departments = ["editor", "writer", "checker"]
[[gate]]
name = "draft"
requires = ["drafts/{story}/"]
[[gate]]
name = "print"
`,
		"departments/editor/SKILL.md":            skill,
		"departments/editor/allowlist.toml":      "writes = ['rulings/']\npowers = ['producer', 'director']",
		"departments/editor/subscriptions.toml":  "[[task]]\nname = 'rule'\nevents = ['flag.raised']\ntarget = 'rulings/'",
		"departments/writer/SKILL.md":            skill,
		"departments/writer/allowlist.toml":      "writes = ['drafts/']",
		"departments/writer/subscriptions.toml":  "[[task]]\nname = 'draft'\npaths = ['pitches/{story}.md', 'checks/{story}/']\ntarget = 'drafts/{story}/'",
		"departments/checker/SKILL.md":           skill,
		"departments/checker/rubric.md":          "Is it true?\n",
		"departments/checker/allowlist.toml":     "writes = ['checks/']",
		"departments/checker/subscriptions.toml": "[[task]]\nname = 'check'\npaths = ['drafts/{story}/']\ntarget = 'checks/{story}/'",
		"pitches/harbour.md":                     "The harbour is closing.\n",
	}
}

// Project is a project in a temporary directory.
type Project struct {
	Dir  string
	Keys *keys.Keyring
	t    testing.TB
}

// CleanEnvironment gives the test an empty home directory, so that git ignores the user's configuration.
func CleanEnvironment(t testing.TB) {
	home := t.TempDir()
	t.Setenv("HOME", home)
	t.Setenv("XDG_CONFIG_HOME", home)
	t.Setenv("GIT_CONFIG_GLOBAL", os.DevNull)
	t.Setenv("GIT_CONFIG_NOSYSTEM", "1")
}

// AcceptAnyCouncil accepts every council.
func AcceptAnyCouncil(*config.Council, config.Source) error { return nil }

// New creates a project from CouncilFiles, with overrides replacing or adding files.
func New(t testing.TB, overrides map[string]string) *Project {
	t.Helper()
	CleanEnvironment(t)
	files, directory := CouncilFiles(), fstest.MapFS{}
	maps.Copy(files, overrides)
	for path, text := range files {
		directory[path] = &fstest.MapFile{Data: []byte(text)}
	}
	p := &Project{Dir: filepath.Join(t.TempDir(), "project"), Keys: keys.NewKeyring(t.TempDir()), t: t}
	template, err := actions.ReadTemplate("test", directory, nil, AcceptAnyCouncil)
	Must(t, err)
	Must(t, actions.CreateProject(t.Context(), &actions.Project{Dir: p.Dir, Owner: Owner, Template: template}, p.Keys))
	return p
}

// Must fails the test immediately if err is not nil.
func Must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// OpenRepo opens the repository, and closes it when the test ends.
func (p *Project) OpenRepo(fileSystem disk.Disk) *store.Repo {
	p.t.Helper()
	repo, err := store.FindRepo(p.Dir, fileSystem)
	Must(p.t, err)
	p.t.Cleanup(repo.Close)
	return repo
}

// Open opens the main timeline as a separate process would, and closes it when the test ends.
func (p *Project) Open() *gateway.Gateway { return p.OpenWithDisk(disk.Disk{}) }

// OpenWithDisk is like Open, but performs every write through fileSystem.
func (p *Project) OpenWithDisk(fileSystem disk.Disk) *gateway.Gateway {
	p.t.Helper()
	g, err := gateway.Open(p.t.Context(), p.OpenRepo(fileSystem), p.Keys, store.Main)
	Must(p.t, err)
	p.t.Cleanup(func() { Must(p.t, g.Close()) })
	return g
}

// RunGit runs stock git in the project and returns its trimmed output.
func (p *Project) RunGit(args ...string) string {
	p.t.Helper()
	out, err := git.Git{Dir: p.Dir}.Run(p.t.Context(), args...)
	Must(p.t, err)
	return strings.TrimSpace(out)
}

// VerifyRepo fails the test unless both stock git and Spiral accept the repository. It returns the number of events.
func (p *Project) VerifyRepo() int64 {
	p.t.Helper()
	p.RunGit("fsck", "--strict")
	head, err := gateway.VerifyTimeline(p.t.Context(), p.OpenRepo(disk.Disk{}), store.Main)
	Must(p.t, err)
	return head.Position
}

// WriteArtifact appends an event in which actor writes text to path, and returns the event's ID.
func WriteArtifact(t testing.TB, g *gateway.Gateway, actor, path, text string) (id events.ID, err error) {
	err = g.Append(t.Context(), func(tx *gateway.Tx) error {
		revision := &events.Revision{Summary: "Wrote it."}
		if lock := tx.State().GetLock(path); lock.Exists() {
			revision.ReplacedVersions = []events.Lock{{Path: path, Blob: lock.Blob}}
		}
		id, err = tx.Add(gateway.Draft{
			Cause: tx.State().Head().ID, Actor: events.Actor{Name: actor}, Target: path, Payload: revision,
			Writes: []gateway.Write{{Path: path, Text: text}},
		})
		return err
	})
	return id, err
}
