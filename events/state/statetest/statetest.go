// Package statetest builds the state of a small council in memory, without git, signatures or rules.
package statetest

import (
	"cmp"
	"crypto/ed25519"
	"crypto/sha256"
	"io/fs"
	"maps"
	"slices"
	"testing"

	"golang.org/x/crypto/ssh"

	"spiral/events"
	"spiral/events/config"
	"spiral/events/state"
)

// The artifacts and tasks of the council. The writer drafts each pitch, and the checker reviews each story. The editor is
// Director and Producer. The people are "owner" and "member".
const (
	Pitch = "pitches/harbour.md"
	Story = "drafts/harbour.md"

	WriteTask  events.TaskID = "writer/draft/harbour"
	CheckTask  events.TaskID = "checker/check/harbour"
	RulingTask events.TaskID = "editor/rule/" + Story
)

// Settings is the council's spiral.toml. The project cap is $10, so each department's default cap is $5.
const Settings = `format = 3
model = "test"
departments = ["editor", "writer", "checker"]
[budget]
usd = 10
[[gate]]
name = "draft"
requires = ["drafts/{story}.md"]
[[gate]]
name = "print"
`

// Log is a state and the files at its head.
type Log struct {
	*state.State
	t          testing.TB
	textByPath map[string]string
}

// Draft is an event to build. Its ID defaults to a new ID, its Cause to the head, and its Gate to "draft".
type Draft struct {
	events.Event
	// TextByPath maps each changed path to its new text. An empty text deletes the file.
	TextByPath map[string]string
	Record     events.Hash
}

// New returns a log with one pitch, whose first gate is open.
func New(t testing.TB) *Log {
	files := map[string]string{
		events.SettingsFile:                      Settings,
		Pitch:                                    "The harbour is closing.\n",
		"departments/editor/allowlist.toml":      "writes = ['rulings/']\npowers = ['producer', 'director']",
		"departments/editor/subscriptions.toml":  "[[task]]\nname = 'rule'\nevents = ['flag.raised']\ntarget = 'rulings/'",
		"departments/writer/allowlist.toml":      "writes = ['drafts/']",
		"departments/writer/subscriptions.toml":  "[[task]]\nname = 'draft'\npaths = ['pitches/{story}.md']\ntarget = 'drafts/{story}.md'",
		"departments/checker/allowlist.toml":     "writes = ['checks/']",
		"departments/checker/subscriptions.toml": "[[task]]\nname = 'check'\npaths = ['drafts/{story}.md']",
	}
	l := &Log{State: state.New(nil), t: t, textByPath: map[string]string{}}
	for name, role := range map[string]config.SignerRole{"owner": config.Owner, "member": config.Member, "editor": config.Agent, "writer": config.Agent, "checker": config.Agent} {
		line, err := (&config.Signer{Name: name, Role: role, Key: l.DerivePublicKey(name)}).FormatLine()
		l.requireNoError(err)
		files[events.RosterFile] += line
		if role == config.Agent {
			files["departments/"+name+"/SKILL.md"] = "---\nname: " + name + "\ndescription: A department.\n---\nDo the task.\n"
		}
	}
	genesis := NewDraft("owner", &events.Genesis{})
	genesis.TextByPath = files
	l.Append(genesis)
	l.Append(NewDraft("editor", &events.GateOpening{}))
	return l
}

func (l *Log) requireNoError(err error) {
	l.t.Helper()
	if err != nil {
		l.t.Fatal(err)
	}
}

// DerivePublicKey returns the roster's key for name, in SSH wire format.
func (l *Log) DerivePublicKey(name string) []byte {
	seed := sha256.Sum256([]byte(name))
	key, err := ssh.NewPublicKey(ed25519.NewKeyFromSeed(seed[:]).Public())
	l.requireNoError(err)
	return key.Marshal()
}

// HashText returns a fake blob hash for text, or zero if text is empty.
func HashText(text string) (hash events.Hash) {
	if text != "" {
		sum := sha256.Sum256([]byte(text))
		copy(hash[:], sum[:])
	}
	return hash
}

// BuildEntry returns the entry of draft as a child of the head, and the files after it. It does not change the state.
func (l *Log) BuildEntry(draft Draft) (*events.Entry, config.Source) {
	entry := &events.Entry{Event: draft.Event, Record: draft.Record}
	entry.ID, entry.Cause, entry.Gate = cmp.Or(entry.ID, events.NewID()), cmp.Or(entry.Cause, l.Head().ID), cmp.Or(entry.Gate, "draft")
	entry.Commit = HashText(entry.ID.String())
	for _, path := range slices.Sorted(maps.Keys(draft.TextByPath)) {
		lock := l.GetLock(path)
		change := events.Change{Path: path, Old: lock.Blob, OldMode: lock.Mode, New: HashText(draft.TextByPath[path])}
		if !change.New.IsZero() {
			change.NewMode = events.RegularFile
		}
		entry.Changes = append(entry.Changes, change)
	}
	files := maps.Clone(l.textByPath)
	maps.Copy(files, draft.TextByPath)
	return entry, func(path string) ([]byte, error) {
		if files[path] == "" {
			return nil, fs.ErrNotExist
		}
		return []byte(files[path]), nil
	}
}

// Append folds draft into the state without validating it, and returns its ID.
func (l *Log) Append(draft Draft) events.ID {
	entry, files := l.BuildEntry(draft)
	step := state.Step{Entry: entry, ByPerson: draft.Actor.Name == "owner" || draft.Actor.Name == "member"}
	if t := entry.Type(); t == events.ProjectCreated || t == events.ConfigChanged {
		var err error
		step.Council, err = config.Load(files)
		l.requireNoError(err)
	}
	l.Apply(step)
	maps.Copy(l.textByPath, draft.TextByPath)
	return entry.ID
}

// NewDraft returns an event by actor whose target is Story.
func NewDraft(actor string, payload events.Payload) Draft {
	return Draft{Actor: events.Actor{Name: actor}, Target: Story, Payload: payload}
}

// WithCause returns a copy of d with the given cause.
func (d Draft) WithCause(cause events.ID) Draft {
	d.Cause = cause
	return d
}

// NewRevision returns a draft that replaces the current version of path with text.
func (l *Log) NewRevision(actor, path, text string) Draft {
	revision := new(events.Revision)
	if lock := l.GetLock(path); lock.Exists() {
		revision.ReplacedVersions = []events.Lock{{Path: path, Blob: lock.Blob}}
	}
	return Draft{Actor: events.Actor{Name: actor}, Target: path, Payload: revision, TextByPath: map[string]string{path: text}}
}

// NewReconfiguration returns a draft that replaces spiral.toml with settings.
func NewReconfiguration(actor, settings string) Draft {
	return Draft{Actor: events.Actor{Name: actor}, Payload: &events.Reconfiguration{}, TextByPath: map[string]string{events.SettingsFile: settings}}
}

// NewWake returns the wake in which task evaluates all its current reasons, and then depends on awaitedAsks.
func (l *Log) NewWake(task events.TaskID, awaitedAsks ...events.ID) Draft {
	wake := &events.Wake{Task: task, Outcome: events.Worked, AwaitedAsks: awaitedAsks}
	for _, reason := range l.ListReasons(task) {
		if reason.Kind == state.PathReason {
			wake.Seen = append(wake.Seen, events.Lock{Path: reason.Path, Blob: l.GetLock(reason.Path).Blob})
		} else {
			wake.Triggers = append(wake.Triggers, reason.Event.ID)
		}
	}
	return NewDraft(task.Department(), wake)
}

// NewFlag returns a FLAG that requires a revision of Story.
func NewFlag(actor string) Draft {
	return NewDraft(actor, &events.Flag{Severity: events.Revise, Reason: "The number is wrong."})
}

// NewQuestion returns the writer's blocking ASK, whose guess is "no".
func NewQuestion() Draft {
	return NewDraft("writer", &events.Ask{
		Kind: events.Question, Question: "Bylines?", Changes: "Each story.", Options: []string{"yes", "no"}, Guess: "no", Blocking: true, Topic: events.NewKey("bylines"),
	})
}

// NewBudgetAsk returns the Producer's ASK about the project's cap, whose guess is "20".
func NewBudgetAsk() Draft {
	return NewDraft("editor", &events.Ask{
		Kind: events.OverBudget, Scope: events.ProjectScope, Question: "New cap?", Changes: "The cap.", Options: []string{"20"}, Guess: "20", Blocking: true, Topic: events.NewKey("cap"),
	})
}

// NewReservation returns the reservation of limit for a call of WriteTask. Its request is HashText("request").
func NewReservation(limit events.USD) Draft {
	draft := NewDraft("writer", &events.Reservation{Task: WriteTask, Request: HashText("request")})
	draft.Cost, draft.Record, draft.Key = &events.Cost{USD: limit}, HashText("request"), events.NewKey(events.NewID().String())
	return draft
}

// NewSettlement returns the writer's settlement of reservation, with a recorded response.
func NewSettlement(reservation events.ID, cost events.USD, settlement events.Settlement) Draft {
	draft := NewDraft("writer", &settlement).WithCause(reservation)
	draft.Cost, draft.Record = &events.Cost{USD: cost}, HashText("response")
	return draft
}
