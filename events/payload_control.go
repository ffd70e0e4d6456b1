package events

import (
	"cmp"
	"fmt"
	"slices"
)

// Stop makes the active runner cancel a department's calls and pause the department, or resume it if Resume is set.
type Stop struct {
	Department string `json:"department"`
	Resume     bool   `json:"resume,omitempty"`
}

func (*Stop) Type() Type { return DepartmentStopped }
func (p *Stop) formatHeadline(string) string {
	if p.Resume {
		return "let " + p.Department + " go on"
	}
	return "stop " + p.Department
}
func (*Stop) FormatDescription() string { return "" }

// Autonomy is the level of work that a department may do without a person's approval.
type Autonomy string

// The levels of autonomy.
const (
	// Supervised requires consent for every change and never applies guesses.
	Supervised Autonomy = "approve"
	// Asking lets a department change its own artifacts, but its questions require a person's answer. It is the default.
	Asking Autonomy = "ask"
	// Guessing applies the department's guesses, which remain on the call sheet for review.
	Guessing Autonomy = "guess"
)

// ListAutonomyLevels returns the levels in ascending order.
func ListAutonomyLevels() []Autonomy { return []Autonomy{Supervised, Asking, Guessing} }

// Rank returns the index of a in ListAutonomyLevels, or -1 if a is invalid.
func (a Autonomy) Rank() int { return slices.Index(ListAutonomyLevels(), a) }

// Describe returns a user-facing description of the level.
func (a Autonomy) Describe() string {
	switch a {
	case Supervised:
		return "each change waits for you to accept it"
	case Guessing:
		return "it takes its guess, and tells you later"
	default:
		return "it works freely, and its questions wait for you"
	}
}

// AutonomyChange sets a department's autonomy at one gate, or at every gate if Gate is empty.
type AutonomyChange struct {
	Department string   `json:"department"`
	Gate       string   `json:"gate,omitempty"`
	Level      Autonomy `json:"level"`
}

func (*AutonomyChange) Type() Type { return AutonomyChanged }
func (p *AutonomyChange) formatHeadline(string) string {
	return fmt.Sprintf("set the autonomy of %s to %s at %s", p.Department, p.Level, cmp.Or(p.Gate, "every gate"))
}
func (*AutonomyChange) FormatDescription() string { return "" }

// Redo makes tasks due, so that they redo their work with the current skills. Since format 3.
type Redo struct {
	Tasks []TaskID `json:"tasks"`
}

func (*Redo) Type() Type { return RedoRequested }
func (p *Redo) formatHeadline(string) string {
	return "redo " + FormatCount(len(p.Tasks), "task") + " with the changed skill"
}
func (*Redo) FormatDescription() string { return "" }
