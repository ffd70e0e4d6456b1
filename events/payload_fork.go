package events

import "slices"

// Funding sets the total allowance of a fork. It is recorded on main, whose ledger counts the whole allowance as spent until a
// later Funding lowers it.
type Funding struct {
	Timeline string `json:"timeline"`
	USD      USD    `json:"usd"`
	// Tokens is the allowance for unpriced models.
	Tokens int64 `json:"tokens"`
}

func (*Funding) Type() Type                     { return ForkFunded }
func (p *Funding) formatHeadline(string) string { return "set the allowance of " + p.Timeline }
func (p *Funding) FormatDescription() string    { return "It may spend $" + p.USD.String() + " in all." }

// Fork starts a timeline at the event that is its cause. The timeline has an empty ledger, and the allowance is its cap.
type Fork struct {
	Timeline string `json:"timeline"`
	USD      USD    `json:"usd"`
	// Tokens is the allowance for unpriced models.
	Tokens int64 `json:"tokens"`
	// Title is the name that the person gave, if Timeline was derived from it.
	Title string `json:"title,omitempty"`
}

func (*Fork) Type() Type                     { return ForkStarted }
func (p *Fork) formatHeadline(string) string { return "start " + p.Timeline }
func (p *Fork) FormatDescription() string    { return p.Title }

// Promotion merges a fork, which is its commit's second parent. The payload lists all adopted state, so the fold never reads
// another timeline.
type Promotion struct {
	Timeline string `json:"timeline"`
	// ForkPoint is the last event that the two timelines share.
	ForkPoint ID `json:"parted"`
	// PersonWrittenPaths lists the changed artifacts that a person wrote. Other artifacts are attributed to their departments.
	PersonWrittenPaths []string         `json:"by_people,omitempty"`
	Answers            []AdoptedAnswer  `json:"answers,omitempty"`
	Disputes           []AdoptedDispute `json:"disputes,omitempty"`
	Tasks              []AdoptedTask    `json:"tasks,omitempty"`
	// Tried and Dismissed list the OFFERs of this timeline that a person tried or dismissed on the fork.
	Tried     []ID `json:"tried,omitempty"`
	Dismissed []ID `json:"dismissed,omitempty"`
	// Frozen and Thawed list the artifacts that a person froze or thawed on the fork.
	Frozen []string `json:"frozen,omitempty"`
	Thawed []string `json:"thawed,omitempty"`
	// Relocations lists the FLAGs and OFFERs of this timeline that were relocated on the fork. Since format 3.
	Relocations []Relocation `json:"relocations,omitempty"`
	// WokenTasks lists the tasks whose work predates the other timeline's notes on the whole project. Since format 3.
	WokenTasks []TaskID `json:"woken,omitempty"`
}

// AdoptedAnswer applies the fork's answer to an ASK of this timeline without waking any task.
type AdoptedAnswer struct {
	Ask       ID     `json:"ask"`
	Text      string `json:"text"`
	IsGuessed bool   `json:"guessed,omitempty"`
}

// AdoptedDispute is a FLAG of the fork together with its outcome.
type AdoptedDispute struct {
	ID           ID            `json:"id"`
	By           string        `json:"by"`
	Target       string        `json:"target"`
	AgainstPath  string        `json:"against,omitempty"`
	Flag         Flag          `json:"flag"`
	Decision     Decision      `json:"decision,omitempty"`
	Ruling       string        `json:"ruling,omitempty"`
	Alternatives []Alternative `json:"roads,omitempty"`
	Offered      string        `json:"offered,omitempty"`
	RevisePath   string        `json:"revise,omitempty"`
	AssignedTask TaskID        `json:"assigned,omitempty"`
	// Anchor is the passage that the FLAG refers to. It requires format 3.
	Anchor *Anchor `json:"anchor,omitempty"`
}

// AdoptedTask is a task that has evaluated the post-promotion version of every input except Stale.
type AdoptedTask struct {
	Task TaskID `json:"task"`
	// IsRemoved is true if the task does not exist on the fork.
	IsRemoved bool   `json:"gone,omitempty"`
	HasWorked bool   `json:"worked,omitempty"`
	Rationale string `json:"rationale,omitempty"`
	Asks      []ID   `json:"asks,omitempty"`
	// Stale lists outdated inputs at the versions that the task last evaluated.
	Stale []Lock `json:"stale,omitempty"`
	// Guesses lists the answers that the task's work assumes. Since format 3.
	Guesses []AssumedAnswer `json:"guesses,omitempty"`
}

// ReplaceAskID replaces each reference to the ASK oldID with newID.
func (p *Promotion) ReplaceAskID(oldID, newID ID) {
	for i := range p.Answers {
		if p.Answers[i].Ask == oldID {
			p.Answers[i].Ask = newID
		}
	}
	for _, task := range p.Tasks {
		if i := slices.Index(task.Asks, oldID); i >= 0 {
			task.Asks[i] = newID
		}
		if i := slices.IndexFunc(task.Guesses, func(guess AssumedAnswer) bool { return guess.Ask == oldID }); i >= 0 {
			task.Guesses[i].Ask = newID
		}
	}
}

func (*Promotion) Type() Type                     { return ForkPromoted }
func (p *Promotion) formatHeadline(string) string { return "promote " + p.Timeline }
func (p *Promotion) FormatDescription() string    { return "As on " + p.Timeline + "." }
