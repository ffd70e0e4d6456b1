// Package events defines Spiral's event types and their encoding as git commit messages.
//
// An [Event] is one entry of a timeline. Its [Payload] describes the action, its cause is the event that triggered it, and the
// [Change] list of its commit names the modified files. Neither this package nor its subpackages perform I/O.
package events

import (
	"cmp"
	"strings"
	"time"
)

// Event is the decoded content of a commit message.
type Event struct {
	ID      ID
	Cause   ID
	Gate    string
	Round   int
	Actor   Actor
	Target  string
	Against Lock
	Key     Key
	Cost    *Cost
	Trace   string
	Payload Payload
}

// Type returns the type of the event's payload.
func (e *Event) Type() Type { return e.Payload.Type() }

// Entry is an event together with the metadata of its commit.
type Entry struct {
	Event
	Commit  Hash
	Time    time.Time
	Changes []Change
	// Record is the hash of the commit's tree at RecordDir, or zero if the commit has no record.
	Record Hash
}

// Actor identifies the author of an event. The commit signature authenticates Via if it is set, and Name otherwise.
type Actor struct {
	Name  string `json:"name"`
	Role  Role   `json:"role,omitempty"`
	Model string `json:"model,omitempty"`
	Skill string `json:"skill,omitempty"`
	// Via is the department that signed the event on behalf of a person who acted on a forge.
	Via string `json:"via,omitempty"`
}

// Signer returns the name of the actor whose key signs the event.
func (a Actor) Signer() string { return cmp.Or(a.Via, a.Name) }

// Role is the stage of a wake that produced an event.
type Role string

// The roles that produce events. The assembler produces none; it only prepares input.
const (
	Generator Role = "generator"
	Critic    Role = "critic"
	Resolver  Role = "resolver"
	Recorder  Role = "recorder"
	// Script is a script, a command or an outside tool that runs on behalf of another role.
	Script Role = "script"
	// Renderer generates an asset with a media tool.
	Renderer Role = "renderer"
)

// Lock is an artifact at a version. A zero Blob means that the artifact is absent.
type Lock struct {
	Path string `json:"path"`
	Blob Hash   `json:"blob,omitzero"`
}

// Change is one file that differs between a commit and its first parent.
type Change struct {
	Path             string
	Old, New         Hash
	OldMode, NewMode Mode
}

// Mode is a git file mode; zero means absent.
type Mode uint32

// The file modes that are valid in a timeline's trees.
const (
	RegularFile    Mode = 0o100644
	ExecutableFile Mode = 0o100755
	DirectoryMode  Mode = 0o040000
)

// File is the path and full content of an artifact.
type File struct {
	Path string `json:"path"`
	Text string `json:"text"`
}

// TaskID names a task as DEPARTMENT/NAME or DEPARTMENT/NAME/SUBJECT.
type TaskID string

// NewTaskID names the instance of a department's task for one subject, which may be empty.
func NewTaskID(department, name, subject string) TaskID {
	if subject == "" {
		return TaskID(department + "/" + name)
	}
	return TaskID(department + "/" + name + "/" + subject)
}

// Split returns the components that NewTaskID joined.
func (t TaskID) Split() (department, name, subject string) {
	department, rest, _ := strings.Cut(string(t), "/")
	name, subject, _ = strings.Cut(rest, "/")
	return department, name, subject
}

// Department returns the name of the department that owns the task.
func (t TaskID) Department() string {
	department, _, _ := t.Split()
	return department
}

// Paths with a fixed meaning in every project.
const (
	SettingsFile   = "spiral.toml"
	DepartmentsDir = "departments"
	SpiralDir      = ".spiral"
	RosterFile     = SpiralDir + "/allowed_signers"
	RecordDir      = SpiralDir + "/record"
	SnapshotDir    = ".spiral-template"
)

// IsConfig reports whether only an owner may change path.
func IsConfig(path string) bool {
	firstComponent, _, _ := strings.Cut(path, "/")
	return firstComponent == SettingsFile || firstComponent == DepartmentsDir || strings.HasPrefix(firstComponent, ".")
}
