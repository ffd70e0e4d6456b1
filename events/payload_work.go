package events

import (
	"cmp"
	"fmt"
	"strings"
)

// Genesis starts a project.
type Genesis struct {
	Template string `json:"template"`
	// Previous identifies the log that this log replaces, or is nil. It requires format 3.
	Previous *PreviousLog `json:"previous,omitempty"`
}

func (*Genesis) Type() Type { return ProjectCreated }
func (p *Genesis) formatHeadline(string) string {
	if p.Previous != nil {
		return "continue the project from " + p.Previous.Head.Short()
	}
	return "create the project"
}
func (p *Genesis) FormatDescription() string { return "From the " + p.Template + " template." }

// Reconfiguration is an owner's change to the settings, the departments or the roster.
type Reconfiguration struct {
	Summary string `json:"summary"`
	// MergedBy is the owner who merged a member's change to skills on the forge. Since format 3.
	MergedBy string `json:"merged_by,omitempty"`
}

func (*Reconfiguration) Type() Type                   { return ConfigChanged }
func (*Reconfiguration) formatHeadline(string) string { return "change the configuration" }
func (p *Reconfiguration) FormatDescription() string  { return p.Summary }

// Proposal is a change that was not committed. Either the critic objected, with the reasons in Findings, or the change requires
// a person's consent, and the event's record contains the files.
type Proposal struct {
	Task         TaskID        `json:"task"`
	Summary      string        `json:"summary"`
	Findings     []Finding     `json:"findings,omitempty"`
	PendingFiles []PendingFile `json:"held,omitempty"`
	// Moves lists the renames among the pending files. Since format 3.
	Moves []Move `json:"moves,omitempty"`
	Call  ID     `json:"call,omitzero"`
}

// Finding is a defect that a critic found in its own department's work.
type Finding struct {
	Path    string `json:"path"`
	Problem string `json:"problem"`
}

// PendingFile is one file of a proposal that awaits consent. A zero New deletes the file.
type PendingFile struct {
	Path string `json:"path"`
	Old  Hash   `json:"old,omitzero"`
	New  Hash   `json:"new,omitzero"`
}

func (*Proposal) Type() Type                          { return ArtifactProposed }
func (*Proposal) formatHeadline(target string) string { return "propose " + target }
func (p *Proposal) FormatDescription() string         { return p.Summary }

// Revision changes artifacts. The new texts are in the commit's tree.
type Revision struct {
	Summary string `json:"summary"`
	// Rationale is the author's own summary. It is set only if code computed Summary from the changes. Since format 3.
	Rationale string `json:"rationale,omitempty"`
	// ReplacedVersions lists the previous version of every file that the commit changes or deletes.
	ReplacedVersions []Lock `json:"replaces,omitempty"`
	// IsDeletion is true if the revision only deletes files.
	IsDeletion bool   `json:"removes,omitempty"`
	Task       TaskID `json:"task,omitempty"`
	// Call is the settlement of the call that produced the revision.
	Call ID `json:"call,omitzero"`
	// Consent is the accepted ASK that allows a change to a protected artifact.
	Consent ID `json:"consent,omitzero"`
	// Moves lists the protected files that the revision renames. Since format 3.
	Moves []Move `json:"moves,omitempty"`
	// IsContained is true if the revision results only from a ruling with [Ruling.IsContained]. Since format 3.
	IsContained bool `json:"contained,omitempty"`
}

func (*Revision) Type() Type { return ArtifactCommitted }
func (p *Revision) formatHeadline(target string) string {
	if p.IsDeletion {
		return "delete " + target
	}
	return "write " + target
}
func (p *Revision) FormatDescription() string { return p.Summary }

// AuthorSummary returns the summary without the part that code computed, which may quote replaced text.
func (p *Revision) AuthorSummary() string { return cmp.Or(p.Rationale, p.Summary) }

// LockAction is an operation that a person applies to a lock.
type LockAction string

// The lock actions.
const (
	Freeze LockAction = "freeze"
	Thaw   LockAction = "thaw"
	// Revert undoes the event that is its cause.
	Revert LockAction = "revert"
)

// LockChange freezes, thaws or reverts the target, which is one artifact or a directory of artifacts.
type LockChange struct {
	Action LockAction `json:"action"`
	// UndoneSummary is the summary of the reverted event.
	UndoneSummary string `json:"undone,omitempty"`
}

func (*LockChange) Type() Type { return LockChanged }
func (p *LockChange) formatHeadline(target string) string {
	return strings.TrimSpace(string(p.Action) + " " + target)
}
func (p *LockChange) FormatDescription() string {
	if p.UndoneSummary == "" {
		return ""
	}
	return "Takes back: " + p.UndoneSummary
}

// Outcome is how a wake ended.
type Outcome string

// The outcomes of a wake.
const (
	// Worked means that the task ran, whether or not it changed anything.
	Worked Outcome = "worked"
	// Idle means that there was nothing to do, and no model was called.
	Idle Outcome = "idle"
	// Early means that the task's gate had not opened.
	Early Outcome = "early"
	// Stalled means that the round cap stopped the task.
	Stalled Outcome = "stalled"
)

// Wake is the final event of a wake. It records which inputs and events the task has evaluated.
type Wake struct {
	Task    TaskID  `json:"task"`
	Outcome Outcome `json:"outcome"`
	// Seen lists the changed inputs, at the versions that the task evaluated.
	Seen []Lock `json:"seen,omitempty"`
	// Triggers lists the events that woke the task.
	Triggers []ID `json:"heard,omitempty"`
	// AwaitedAsks lists the ASKs whose answers the task depends on.
	AwaitedAsks []ID `json:"awaits,omitempty"`
	Calls       []ID `json:"calls,omitempty"`
	// Commands lists the settlements of the task's command and command checks. Since format 3.
	Commands []ID `json:"commands,omitempty"`
	// UsesRound is true if the wake used one of the task's rounds.
	UsesRound bool        `json:"counted,omitempty"`
	Route     *RouteTaken `json:"route,omitempty"`
	// Offers, if it is not empty, replaces the OFFER candidates of the task. Since format 3.
	Offers []OfferCandidate `json:"offers,omitempty"`
	// Asks contains this task's wording of each ASK in AwaitedAsks that another task opened. Since format 3.
	Asks []AskWording `json:"asks,omitempty"`
	// Relocations lists the FLAGs and OFFERs whose passage was moved, changed or removed. Since format 3.
	Relocations []Relocation `json:"relocations,omitempty"`
	// Guesses lists the questions that the wake asked, each with the answer that its work assumes. Since format 3.
	Guesses []AssumedAnswer `json:"guesses,omitempty"`
	// Batch lists the wakes of the department's other tasks that this event also ends. Since format 3.
	Batch []BatchedWake `json:"batch,omitempty"`
}

// AssumedAnswer is a task's own guess for an ASK.
type AssumedAnswer struct {
	Ask  ID     `json:"ask"`
	Text string `json:"text"`
}

// BatchedWake is a wake that shares another task's event. Cause, Round and Target replace those of that event.
type BatchedWake struct {
	Cause  ID     `json:"cause"`
	Round  int    `json:"round,omitempty"`
	Target string `json:"target,omitempty"`
	Wake
}

// ListWakes returns each wake that e ends, starting with e's own. It returns nil unless e is a wake.recorded event.
func (e *Event) ListWakes() []BatchedWake {
	wake, isWake := e.Payload.(*Wake)
	if !isWake {
		return nil
	}
	wakes := append([]BatchedWake{{Cause: e.Cause, Round: e.Round, Target: e.Target, Wake: *wake}}, wake.Batch...)
	wakes[0].Batch = nil
	return wakes
}

// OfferCandidate is an OFFER that a wake proposed. It is published later, if its department's budget selects it.
type OfferCandidate struct {
	// Target is the artifact that the OFFER would change, at its version after the wake.
	Target Lock   `json:"target"`
	Model  string `json:"model"`
	Body   Offer  `json:"body"`
}

// AskWording is one task's version of an ASK that several tasks share.
type AskWording struct {
	Ask    ID     `json:"ask"`
	Target string `json:"target,omitempty"`
	Body   Ask    `json:"body"`
}

// RouteTaken is the route selected for a wake's change, and the route that the shadow policy would select.
type RouteTaken struct {
	Name   string  `json:"name"`
	Risk   float64 `json:"risk"`
	Shadow string  `json:"shadow,omitempty"`
}

func (*Wake) Type() Type { return WakeRecorded }
func (p *Wake) formatHeadline(string) string {
	_, name, _ := strings.Cut(string(p.Task), "/")
	if len(p.Batch) > 0 {
		return fmt.Sprintf("wake for %s and %d more", name, len(p.Batch))
	}
	if p.Route != nil {
		return fmt.Sprintf("wake for %s (%s, %s route)", name, p.Outcome, p.Route.Name)
	}
	return fmt.Sprintf("wake for %s (%s)", name, p.Outcome)
}
func (*Wake) FormatDescription() string { return "" }

// GateOpening opens the gate that the event names.
type GateOpening struct{}

func (*GateOpening) Type() Type                   { return GateOpened }
func (*GateOpening) formatHeadline(string) string { return "open the gate" }
func (*GateOpening) FormatDescription() string    { return "" }

// GateClosing closes the gate that the event names, and freezes its required artifacts.
type GateClosing struct{}

func (*GateClosing) Type() Type                   { return GateClosed }
func (*GateClosing) formatHeadline(string) string { return "close the gate" }
func (*GateClosing) FormatDescription() string    { return "" }

// Reservation reserves the event's cost for one call. The event's record is the request.
type Reservation struct {
	Task TaskID `json:"task"`
	// Request is the hash of the record's tree.
	Request Hash `json:"request"`
	// Unpriced is true if the model's price is unknown, in which case the token cap applies.
	Unpriced bool `json:"unpriced,omitempty"`
	// IsHosted is true if an unpriced model bills each call. Its tokens then also count against its ModelScope.
	IsHosted bool `json:"hosted,omitempty"`
	// IsReused is true if the response is copied from another timeline, so no model is called.
	IsReused bool `json:"reused,omitempty"`
	// Render is set for a call to a media tool, which belongs to no task.
	Render *Render `json:"render,omitempty"`
	// ReviewedAsset is set for a critic's call about the candidates of that asset, which belongs to no task. Since format 3.
	ReviewedAsset string `json:"reviewed,omitempty"`
	// Shares lists every task of a batched call, starting with Task. Since format 3.
	Shares []CallShare `json:"shares,omitempty"`
	// Tier is the discounted tier whose price is reserved, or empty. Since format 3.
	Tier ServiceTier `json:"tier,omitempty"`
}

// CallShare is one task's part of a batched call. The call's cost is attributed to the targets in proportion to Weight.
type CallShare struct {
	Task   TaskID `json:"task"`
	Target string `json:"target,omitempty"`
	Weight int64  `json:"weight"`
}

func (*Reservation) Type() Type                          { return BudgetReserved }
func (*Reservation) formatHeadline(target string) string { return "reserve a call for " + target }
func (*Reservation) FormatDescription() string           { return "" }

// Settlement closes the reservation that is its cause. The event's record contains the model's response.
type Settlement struct {
	// Problem describes why the response is missing or unusable. Such a response is never reused.
	Problem string `json:"problem,omitempty"`
	// Asset is the output of a media tool.
	Asset Asset `json:"asset,omitzero"`
	// Basis is the source of the event's cost.
	Basis CostBasis `json:"basis,omitempty"`
	// Savings is the list price minus the event's cost. Since format 3.
	Savings Savings `json:"saved,omitzero"`
}

func (*Settlement) Type() Type                          { return BudgetSpent }
func (*Settlement) formatHeadline(target string) string { return "settle a call for " + target }
func (p *Settlement) FormatDescription() string         { return p.Problem }

// Denial records an operation that the gateway refused.
type Denial struct {
	Rule          string `json:"rule"`
	AttemptedType Type   `json:"attempted"`
	Detail        string `json:"detail"`
	// Pusher is the signer of the commit if the refused operation was a push.
	Pusher string `json:"pusher,omitempty"`
}

func (*Denial) Type() Type { return ToolDenied }
func (p *Denial) formatHeadline(string) string {
	if p.Pusher != "" {
		return "a push by " + p.Pusher + " was denied by rule " + p.Rule
	}
	return "denied by rule " + p.Rule
}
func (p *Denial) FormatDescription() string { return p.Detail }
