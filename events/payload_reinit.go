package events

import (
	"encoding/json"
	"slices"
	"strings"
)

// PreviousLog identifies the log that the current log replaces and continues.
type PreviousLog struct {
	Genesis Hash `json:"genesis"`
	Head    Hash `json:"head"`
	// Earlier lists the genesis commits of the logs that the previous log had replaced.
	Earlier []Hash `json:"earlier,omitempty"`
}

// ContainsGenesis reports whether genesis is the first commit of the previous log or of an earlier one. p may be nil.
func (p *PreviousLog) ContainsGenesis(genesis Hash) bool {
	return p != nil && (p.Genesis == genesis || slices.Contains(p.Earlier, genesis))
}

// CarriedEvent replaces, under the same ID, an event of the previous log that the current state refers to. Its commit adds the
// files whose current versions that event wrote. The signing owner attests to its content.
type CarriedEvent struct {
	OriginalType Type   `json:"was"`
	By           string `json:"by"`
	ByPerson     bool   `json:"by_person,omitempty"`
	Headline     string `json:"headline"`
	Summary      string `json:"summary,omitempty"`
	// Files lists the files that the commit adds and the files that the original event deleted.
	Files []CarriedFile `json:"files,omitempty"`
	// Payload is set only for work item events, answers and calls, whose payloads the fold or a command reads.
	Payload json.RawMessage `json:"payload,omitempty"`
}

// CarriedFile records the authorship of a file version.
type CarriedFile struct {
	Path             string `json:"path"`
	Writer           string `json:"writer"`
	ByPerson         bool   `json:"by_person,omitempty"`
	WasByPerson      bool   `json:"was_by_person,omitempty"`
	IsEventTriggered bool   `json:"echo,omitempty"`
	// Base is the blob of the council's version that a person edited. The blob is stored in the event's record.
	Base Hash `json:"base,omitzero"`
}

func (*CarriedEvent) Type() Type { return EventCarried }
func (p *CarriedEvent) formatHeadline(string) string {
	return strings.TrimSpace("carry over " + p.By + ": " + p.Headline)
}
func (p *CarriedEvent) FormatDescription() string { return p.Summary }

// DecodeOriginal returns the retained payload, or nil if there is none.
func (p *CarriedEvent) DecodeOriginal() Payload {
	return (&Superseded{OriginalType: p.OriginalType, Payload: p.Payload}).DecodeOriginal()
}

// UnwrapCarried returns the retained payload if payload is a CarriedEvent that has one, and payload otherwise.
func UnwrapCarried(payload Payload) Payload {
	if carried, ok := payload.(*CarriedEvent); ok {
		if original := carried.DecodeOriginal(); original != nil {
			return original
		}
	}
	return payload
}

// CarriedState is a part of the previous log's state. Each ID refers to a CarriedEvent, unless its field is documented
// otherwise.
type CarriedState struct {
	Gates      []CarriedGate     `json:"gates,omitempty"`
	Freezes    []CarriedFreeze   `json:"freezes,omitempty"`
	Proposals  []CarriedProposal `json:"proposals,omitempty"`
	Asks       []CarriedAsk      `json:"asks,omitempty"`
	Flags      []CarriedFlag     `json:"flags,omitempty"`
	Offers     []CarriedOffer    `json:"offers,omitempty"`
	Tasks      []CarriedTask     `json:"tasks,omitempty"`
	Rejections []CarriedAttempts `json:"rejections,omitempty"`
	ItemCosts  []CarriedItemCost `json:"item_costs,omitempty"`
	// Controls is set only in the last CarriedState event, which completes the new log.
	Controls *CarriedControls `json:"controls,omitempty"`
}

func (*CarriedState) Type() Type                   { return StateCarried }
func (*CarriedState) formatHeadline(string) string { return "carry over the decisions and tasks" }
func (*CarriedState) FormatDescription() string    { return "" }

// CarriedGate is a gate that opened in the previous log. Calls and Cost are the ledger totals when the gate closed.
type CarriedGate struct {
	Name   string `json:"name"`
	Opened ID     `json:"opened"`
	Closed ID     `json:"closed,omitzero"`
	Calls  int64  `json:"calls,omitempty"`
	Cost   Cost   `json:"cost,omitzero"`
}

// CarriedFreeze is the freeze state of a file: whether a person froze it, the guess that froze it, and its last thaw event.
type CarriedFreeze struct {
	Path     string `json:"path"`
	IsPinned bool   `json:"pinned,omitempty"`
	Frozen   ID     `json:"frozen,omitzero"`
	Thawed   ID     `json:"thawed,omitzero"`
}

// CarriedProposal is a proposal that awaits consent. The record of its event contains the proposed files.
type CarriedProposal struct {
	ID           ID            `json:"id"`
	Task         TaskID        `json:"task"`
	Summary      string        `json:"summary"`
	PendingFiles []PendingFile `json:"held"`
	Moves        []Move        `json:"moves,omitempty"`
}

// CarriedAsk is an ASK with its answer or guess, if it has one.
type CarriedAsk struct {
	AdoptedAnswer
	By          string `json:"by"`
	Gate        string `json:"gate,omitempty"`
	Target      string `json:"target,omitempty"`
	Body        Ask    `json:"body"`
	SettleEvent ID     `json:"settled,omitzero"`
}

// CarriedFlag is a FLAG or a note with its outcome. Event differs from ID if a promotion imported the FLAG.
type CarriedFlag struct {
	AdoptedDispute
	Event      ID     `json:"event"`
	ByPerson   bool   `json:"by_person,omitempty"`
	Open       bool   `json:"open,omitempty"`
	Ruled      ID     `json:"ruled,omitzero"`
	Resolution string `json:"resolution,omitempty"`
}

// CarriedOffer is an OFFER with its status.
type CarriedOffer struct {
	ID        ID     `json:"id"`
	By        string `json:"by"`
	Gate      string `json:"gate,omitempty"`
	Target    string `json:"target"`
	Body      Offer  `json:"body"`
	Tried     bool   `json:"tried,omitempty"`
	Dismissed bool   `json:"dismissed,omitempty"`
	Anchor    Anchor `json:"anchor,omitzero"`
}

// CarriedTask is an AdoptedTask together with its pending work.
type CarriedTask struct {
	AdoptedTask
	Reasons []CarriedReason `json:"reasons,omitempty"`
	// FlagIDs lists the task's FLAGs, oldest first.
	FlagIDs    []ID               `json:"case,omitempty"`
	Undos      []CarriedUndo      `json:"undos,omitempty"`
	Candidates []CarriedCandidate `json:"candidates,omitempty"`
	// Answers lists the task's settled calls that no wake has used yet.
	Answers []CarriedAnswer `json:"answers,omitempty"`
}

// CarriedReason is a wake reason that a task has not yet evaluated. About is the ID of a FLAG or an ASK.
type CarriedReason struct {
	Kind        string `json:"kind"`
	Path        string `json:"path,omitempty"`
	Event       ID     `json:"event"`
	About       ID     `json:"about,omitzero"`
	UsesRound   bool   `json:"counts,omitempty"`
	IsBackEdge  bool   `json:"late,omitempty"`
	IsRemoved   bool   `json:"removed,omitempty"`
	IsContained bool   `json:"contained,omitempty"`
}

// CarriedCandidate is an OFFER that a task has proposed, and that may yet be published.
type CarriedCandidate struct {
	Target Lock   `json:"target"`
	Body   Offer  `json:"body"`
	Actor  Actor  `json:"actor"`
	Cause  ID     `json:"cause"`
	Gate   string `json:"gate"`
	Round  int    `json:"round,omitempty"`
}

// CarriedUndo is a revision that a person reverted.
type CarriedUndo struct {
	Last             ID     `json:"last"`
	IsActive         bool   `json:"holds,omitempty"`
	Summary          string `json:"summary"`
	RejectedVersions []Lock `json:"rejected,omitempty"`
}

// CarriedAnswer maps a request to the settlement whose record contains the response.
type CarriedAnswer struct {
	Request    Hash `json:"request"`
	Settlement ID   `json:"settlement"`
	Record     Hash `json:"record"`
}

// CarriedAttempts summarizes the rejected attempts for one render order.
type CarriedAttempts struct {
	Order                 Key    `json:"order"`
	RejectedCount         int    `json:"rejected"`
	ConsecutiveRejections int    `json:"streak,omitempty"`
	Last                  ID     `json:"last"`
	Reason                string `json:"reason"`
	Remark                string `json:"remark,omitempty"`
	NextIndex             int    `json:"next,omitempty"`
}

// CarriedItemCost is the total cost of the calls of one step of a work item.
type CarriedItemCost struct {
	Item string `json:"item"`
	Step string `json:"step"`
	Cost Cost   `json:"cost"`
}

// CarriedControls contains the settings that people changed through events rather than configuration files.
type CarriedControls struct {
	Autonomy []AutonomyChange  `json:"autonomy,omitempty"`
	Activity []CarriedActivity `json:"conduct,omitempty"`
	Stopped  []string          `json:"stopped,omitempty"`
	Caps     []CarriedCap      `json:"caps,omitempty"`
	// Review is the number of the latest review. ApprovedEvent is the newest event whose artifacts were approved.
	Review        int `json:"review,omitempty"`
	ApprovedEvent ID  `json:"approved,omitzero"`
}

// CarriedActivity records a department's activity at one gate and whether people intervened.
type CarriedActivity struct {
	Department string `json:"department"`
	Gate       string `json:"gate"`
	HasWorked  bool   `json:"worked,omitempty"`
	HasAsked   bool   `json:"asked,omitempty"`
	WasChanged bool   `json:"changed,omitempty"`
}

// CarriedCap is a cap that an answer raised, in its scope's unit.
type CarriedCap struct {
	Scope  Scope `json:"scope"`
	Amount int64 `json:"amount"`
}

// ListEvents returns every event that the state refers to. Optional references are zero.
func (p *CarriedState) ListEvents() (ids []ID) {
	for _, gate := range p.Gates {
		ids = append(ids, gate.Opened, gate.Closed)
	}
	for _, freeze := range p.Freezes {
		ids = append(ids, freeze.Frozen, freeze.Thawed)
	}
	for _, proposal := range p.Proposals {
		ids = append(ids, proposal.ID)
	}
	for i := range p.Asks {
		ids = append(ids, p.Asks[i].Ask, p.Asks[i].SettleEvent)
	}
	for i := range p.Flags {
		ids = append(ids, p.Flags[i].Event, p.Flags[i].Ruled)
	}
	for i := range p.Offers {
		ids = append(ids, p.Offers[i].ID)
	}
	for i := range p.Tasks {
		ids = p.Tasks[i].appendEvents(ids)
	}
	for _, attempts := range p.Rejections {
		ids = append(ids, attempts.Last)
	}
	if p.Controls != nil {
		ids = append(ids, p.Controls.ApprovedEvent)
	}
	return ids
}

func (t *CarriedTask) appendEvents(ids []ID) []ID {
	for _, reason := range t.Reasons {
		ids = append(ids, reason.Event)
	}
	for i := range t.Candidates {
		ids = append(ids, t.Candidates[i].Cause)
	}
	for _, undo := range t.Undos {
		ids = append(ids, undo.Last)
	}
	for _, answer := range t.Answers {
		ids = append(ids, answer.Settlement)
	}
	return ids
}
