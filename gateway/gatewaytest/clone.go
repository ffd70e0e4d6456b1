package gatewaytest

import (
	"cmp"
	"testing"

	"spiral/events"
	"spiral/events/config"
	"spiral/gateway"
	"spiral/gateway/actions"
	"spiral/gateway/remote"
	"spiral/store"
	"spiral/store/credentials"
	"spiral/store/disk"
	"spiral/store/keys"
)

// Story is the path of the artifact that the writer drafts in NewClone, and StoryText is its first version.
const (
	Story     = "drafts/harbour/story.md"
	StoryText = "The harbour.\n\nIt closes in May.\n\nWe counted 400 boats.\n"
)

// Clone is the open main timeline of one clone of a project.
type Clone struct {
	*Project
	Gateway *gateway.Gateway
	// Remote is nil if the clone has no remote. Person is nil if the machine has no key of a person on the roster.
	Remote *remote.Remote
	Person *actions.Person
}

// NewClone is like New, but also opens the first gate, has the writer draft Story, and returns the owner's open clone.
func NewClone(t testing.TB, overrides map[string]string) *Clone {
	t.Helper()
	c := New(t, overrides).OpenClone()
	c.AppendDraft(newEventDraft("editor", &events.GateOpening{}))
	c.WriteAsDepartment(Story, StoryText)
	return c
}

// NewTeam publishes the project of NewClone to a new bare repository.
func NewTeam(t testing.TB) (server *Project, owner *Clone) {
	t.Helper()
	owner, server = NewClone(t, nil), NewBareRepo(t)
	owner.RunGit("remote", "add", store.RemoteName, server.Dir)
	owner.Reopen()
	owner.MustSync()
	return server, owner
}

// OpenClone opens the main timeline as a separate process would, until Close is called or the test ends.
func (p *Project) OpenClone() *Clone {
	p.t.Helper()
	c := &Clone{Project: p}
	c.Reopen()
	p.t.Cleanup(c.Close)
	return c
}

// Reopen closes the timeline if it is open, and opens it again.
func (c *Clone) Reopen() {
	c.t.Helper()
	c.Close()
	g, err := gateway.Open(c.t.Context(), c.OpenRepo(disk.Disk{}), c.Keys, store.Main)
	Must(c.t, err)
	c.Gateway, c.Remote = g, remote.New(g)
	c.Person, _ = actions.IdentifyPerson(g, AcceptAnyCouncil) // ignore the error, which only means that this machine has no person's key
}

// Close closes the timeline if it is open.
func (c *Clone) Close() {
	if c.Gateway != nil {
		Must(c.t, c.Gateway.Close())
		c.Gateway = nil
	}
}

// AddPerson puts a new person on the roster, pushes, and returns that person's clone. c must be an owner's.
func (c *Clone) AddPerson(name string, role config.SignerRole) *Clone {
	c.t.Helper()
	keyring := keys.NewKeyring(c.t.TempDir())
	signer, err := keyring.GenerateSigner(name, role)
	Must(c.t, err)
	_, err = c.Person.AddKey(c.t.Context(), signer)
	Must(c.t, err)
	c.MustSync()
	return c.cloneRemote(keyring)
}

// AddForgeUser puts a person on the roster who has no key, and whose forge login is name.
func (c *Clone) AddForgeUser(name string) {
	c.t.Helper()
	_, err := c.Person.AddKey(c.t.Context(), config.Signer{Name: name, Login: name})
	Must(c.t, err)
}

// CloneWithKeys returns a new clone of the remote that uses the same private keys as c.
func (c *Clone) CloneWithKeys() *Clone { return c.cloneRemote(c.Keys) }

func (c *Clone) cloneRemote(keyring *keys.Keyring) *Clone {
	clone := (&Project{Dir: c.Gateway.Repo.Origin, t: c.t}).CloneBranch(store.Main)
	clone.Keys = keyring
	return clone.OpenClone()
}

// Head returns the commit of the newest event.
func (c *Clone) Head() events.Hash { return c.Gateway.State().Head().Commit }

// Sync pulls and pushes, and then updates the checkout even if the sync failed.
func (c *Clone) Sync() (remote.Report, error) {
	report, syncErr := c.Remote.SyncEvents(c.t.Context(), false)
	_, checkoutErr := c.Gateway.UpdateCheckout(c.t.Context())
	return report, cmp.Or(syncErr, checkoutErr)
}

// MustSync is like Sync, but fails the test on an error.
func (c *Clone) MustSync() remote.Report {
	c.t.Helper()
	report, err := c.Sync()
	Must(c.t, err)
	return report
}

// UpdateCheckout moves the checkout to the log's head. It fails the test if an edit prevents that.
func (c *Clone) UpdateCheckout() {
	c.t.Helper()
	blocker, err := c.Gateway.UpdateCheckout(c.t.Context())
	Must(c.t, cmp.Or(err, blocker))
}

// CommitEdits records the work tree's edits under paths, or all edits if paths is empty.
func (c *Clone) CommitEdits(paths ...string) actions.CommitResult {
	c.t.Helper()
	result, err := c.Person.CommitWorkTree(c.t.Context(), "", paths)
	Must(c.t, err)
	c.UpdateCheckout()
	return result
}

// CommitFile writes one file, and records it as the person's edit.
func (c *Clone) CommitFile(path, text string) {
	c.t.Helper()
	c.WriteFile(path, text)
	c.CommitEdits(path)
}

// AddNote records the person's note on the artifact at path, and returns the event's ID.
func (c *Clone) AddNote(path, text string) events.ID {
	c.t.Helper()
	event, err := c.Person.AddNote(c.t.Context(), path, "", text)
	Must(c.t, err)
	c.UpdateCheckout()
	return event.ID
}

// WriteAsDepartment appends the writer's revision of the artifact at path, and returns the event's ID.
func (c *Clone) WriteAsDepartment(path, text string) events.ID {
	c.t.Helper()
	id, err := WriteArtifact(c.t, c.Gateway, "writer", path, text)
	Must(c.t, err)
	c.UpdateCheckout()
	return id
}

// OpenAsk appends the writer's question about Story, whose options are "yes" and "no", and returns the event's ID.
func (c *Clone) OpenAsk() events.ID {
	c.t.Helper()
	topic := events.NewKey(events.NewID().String())
	return c.AppendDraft(newEventDraft("writer", &events.Ask{Kind: events.Question, Question: "Print bylines?", Changes: "The footer.", Options: []string{"yes", "no"}, Guess: "no", Topic: topic}))
}

// AppendDraft appends draft with the newest event as its cause, and returns the event's ID.
func (c *Clone) AppendDraft(draft gateway.Draft) (id events.ID) {
	c.t.Helper()
	Must(c.t, c.Gateway.Append(c.t.Context(), func(tx *gateway.Tx) (err error) {
		draft.Cause = tx.State().Head().ID
		id, err = tx.Add(draft)
		return err
	}))
	return id
}

// RecordUnchecked allowlists secret while record runs, to simulate a release that has no pattern for that secret.
func (c *Clone) RecordUnchecked(secret string, record func()) {
	c.t.Helper()
	setAllowlist := func(text string) {
		_, err := c.Person.UpdateConfig(c.t.Context(), "Changed the allowlist.", events.File{Path: keys.AllowlistFile, Text: text})
		Must(c.t, err)
		c.UpdateCheckout()
	}
	setAllowlist(keys.ExtendAllowlist("", []credentials.Fingerprint{credentials.NewFingerprint(secret)}))
	record()
	setAllowlist("\n")
}
