package events

import (
	"cmp"
	"fmt"
)

// Severity is the importance of a FLAG.
type Severity string

// The severities. An open FLAG of any severity but Note prevents a gate from closing.
const (
	Note   Severity = "note"
	Revise Severity = "revise"
	Block  Severity = "block"
)

// IsValid reports whether s is one of the three severities.
func (s Severity) IsValid() bool { return s == Note || s == Revise || s == Block }

// Flag reports that the event's target conflicts with the lock in Event.Against. Since format 3, a person's FLAG without a
// target is a note on the whole project.
type Flag struct {
	Severity  Severity `json:"severity"`
	Reason    string   `json:"reason"`
	Suggested string   `json:"suggested,omitempty"`
	// Quote is the passage of the target that the FLAG refers to.
	Quote string `json:"quote,omitempty"`
	// AgainstQuote is the passage of Event.Against that Quote conflicts with. Since format 3.
	AgainstQuote string `json:"against_quote,omitempty"`
	Task         TaskID `json:"task,omitempty"`
	Call         ID     `json:"call,omitzero"`
	// Origin is set only on the FLAGs that the fold derives from other events. Since format 3.
	Origin FlagOrigin `json:"origin,omitzero"`
}

// FlagOrigin describes a FLAG that an order or the withdrawal of a note created.
type FlagOrigin struct {
	// Flag is the FLAG that the order carries out, or the note that was withdrawn.
	Flag ID `json:"flag"`
	// IsWithdrawal is true if the work that the note in Reason caused must be undone.
	IsWithdrawal bool `json:"withdrawal,omitempty"`
}

// ListConflictingQuotes returns both passages of a contradiction, each with its path, or nil if the FLAG has no AgainstQuote.
func (p *Flag) ListConflictingQuotes(target, againstPath string) []File {
	switch {
	case p.AgainstQuote == "":
		return nil
	case p.Quote == "":
		return []File{{Path: againstPath, Text: p.AgainstQuote}}
	}
	return []File{{Path: target, Text: p.Quote}, {Path: againstPath, Text: p.AgainstQuote}}
}

func (*Flag) Type() Type { return FlagRaised }
func (p *Flag) formatHeadline(target string) string {
	if target == "" {
		return "leave a note on the whole project"
	}
	return fmt.Sprintf("flag %s (%s)", target, p.Severity)
}
func (p *Flag) FormatDescription() string { return p.Reason }

// Decision is the Director's outcome for a FLAG.
type Decision string

// The decisions.
const (
	// Uphold requires the writer of the ruling's target to revise the target.
	Uphold Decision = "uphold"
	// Overrule closes the FLAG and changes nothing.
	Overrule Decision = "overrule"
)

// IsValid reports whether d is one of the two decisions.
func (d Decision) IsValid() bool { return d == Uphold || d == Overrule }

// Ruling decides the FLAG that is its cause, unless it is an order.
type Ruling struct {
	Decision     Decision      `json:"decision"`
	Reason       string        `json:"reason"`
	Alternatives []Alternative `json:"roads,omitempty"`
	Task         TaskID        `json:"task,omitempty"`
	Call         ID            `json:"call,omitzero"`
	// OrderFor makes the event an order: its cause is the ruling that upheld this FLAG, and its target is one more artifact to
	// revise. Since format 3.
	OrderFor ID `json:"order_for,omitzero"`
	// IsContained is true for an order if the ruling's orders name every artifact that needs a model's revision. The tasks that
	// read the revised artifacts then run only their code and checks. Since format 3.
	IsContained bool `json:"contained,omitempty"`
}

// Alternative is an option that a ruling considered and rejected.
type Alternative struct {
	Option string `json:"road" toml:"road"`
	Reason string `json:"why" toml:"why"`
}

func (*Ruling) Type() Type { return RulingIssued }
func (p *Ruling) formatHeadline(target string) string {
	if target == "" {
		return "route a note on the whole project"
	}
	if !p.OrderFor.IsZero() {
		return "order a revision of " + target
	}
	if p.Decision == Uphold {
		return "rule that " + target + " is revised"
	}
	return "rule that " + target + " stands"
}
func (p *Ruling) FormatDescription() string { return p.Reason }

// Resolution closes a FLAG. If a person signs it and the FLAG is a note, it withdraws the note.
type Resolution struct {
	Flag   ID     `json:"flag"`
	Reason string `json:"reason"`
}

func (*Resolution) Type() Type { return FlagResolved }
func (*Resolution) formatHeadline(target string) string {
	return "close a flag on " + cmp.Or(target, "the whole project")
}
func (p *Resolution) FormatDescription() string { return p.Reason }

// AskKind determines the effect of an answer to an ASK.
type AskKind string

// The kinds of ASK.
const (
	// Question is opened by a department. Any answer wakes the tasks that asked.
	Question AskKind = "question"
	// Stalemate ends a dispute. Keep closes its FLAGs; any other answer reopens the work.
	Stalemate AskKind = "stalemate"
	// Consent is opened for a pending proposal. Accept commits it, Keep discards it, and any other answer reopens the work.
	Consent AskKind = "consent"
	// OverBudget is opened when a cap blocks calls. The answer is the new cap. It is never guessed.
	OverBudget AskKind = "budget"
	// UnapprovedReview blocks a gate whose review ended without approval. Approve lets the gate close; any other answer opens a
	// new review. It is never guessed.
	UnapprovedReview AskKind = "review"
	// FailedRender is opened for a render that failed too often or has an unknown outcome. Retry may incur another charge, so it
	// is never guessed.
	FailedRender AskKind = "render"
	// AutonomyIncrease proposes a higher autonomy level for a department. Accept grants it and Keep declines it. It is never
	// guessed.
	AutonomyIncrease AskKind = "autonomy"
	// Escalation blocks work items. Retry, Cancel and Accept apply to those items; any other answer is an instruction. It is
	// never guessed.
	Escalation AskKind = "escalation"
	// Detached is opened for a note whose passage was removed. Drop discards the note, and an artifact path moves it to that
	// artifact. Since format 3.
	Detached AskKind = "detached"
	// AssetApproval lists assets that other assets are generated from. Accept, the only answer, approves those that have not been
	// rejected or replaced. A later ASK of this kind withdraws an open one. Since format 3.
	AssetApproval AskKind = "assets"
)

// IsGuessable reports whether the council may resolve an ASK of kind k with its own guess.
func (k AskKind) IsGuessable() bool {
	return k != OverBudget && k != UnapprovedReview && k != AutonomyIncrease && k != FailedRender && k != Escalation
}

// IsGuessable reports whether the council may resolve the ASK with its own guess. Only a person decides about a note that the
// work does not meet, or a check that it fails.
func (p *Ask) IsGuessable() bool {
	return p.Kind.IsGuessable() && (p.Note.IsZero() || p.Kind == Detached) && len(p.FailedChecks) == 0
}

// The reserved answers to the Producer's ASKs.
const (
	// Waive lets the work continue without meeting a requirement.
	Waive   = "waive"
	Keep    = "keep"
	Accept  = "accept"
	Approve = "approve"
	Reopen  = "reopen"
	// OtherTreatments declines every treatment of an ASK and requests new ones.
	OtherTreatments = "others"
	Retry           = "retry"
	Skip            = "skip"
	Drop            = "drop"
	// JobPrefix is the prefix of an answer that contains a service's job ID.
	JobPrefix = "job "
)

// Ask is a question that only a person can answer.
type Ask struct {
	Kind     AskKind  `json:"kind"`
	Question string   `json:"question"`
	Changes  string   `json:"changes"`
	Options  []string `json:"options"`
	Guess    string   `json:"guess"`
	Done     string   `json:"done,omitempty"`
	Next     string   `json:"next,omitempty"`
	Blocking bool     `json:"blocking"`
	// Topic is the deduplication key: ASKs with the same Topic share one answer.
	Topic Key `json:"topic"`
	// Proposal is the pending proposal of a Consent ASK.
	Proposal ID `json:"proposal,omitzero"`
	// Note is the FLAG that a Detached ASK refers to, or the note that a Question or a Stalemate reports as not met.
	Note ID `json:"note,omitzero"`
	// Assets lists the assets that an AssetApproval ASK refers to.
	Assets []AssetVersion `json:"assets,omitempty"`
	// Scope is the cap that an OverBudget ASK refers to.
	Scope Scope `json:"scope,omitempty"`
	// Treatments optionally describes the options of a Question, in the same order.
	Treatments []Treatment `json:"treatments,omitempty"`
	// AutonomyChange is the change that is applied when a person accepts an AutonomyIncrease ASK.
	AutonomyChange AutonomyChange `json:"raise,omitzero"`
	// FailedChecks names the command checks that the proposal of a Consent ASK, or the files of a Stalemate, fail. Since format 3.
	FailedChecks []string `json:"checks,omitempty"`
	Call         ID       `json:"call,omitzero"`
}

// AssetVersion identifies one version of a named asset.
type AssetVersion struct {
	Name   string `json:"name"`
	SHA256 Digest `json:"sha256"`
}

// Treatment is a proposed direction for the whole project.
type Treatment struct {
	Direction string `json:"direction"`
	Pitch     string `json:"pitch"`
}

// IsAgreement reports whether answer accepts the council's proposal or matches its guess.
func (p *Ask) IsAgreement(answer string) bool {
	if p.Kind == Consent {
		return answer == Accept
	}
	return answer == p.Guess
}

func (*Ask) Type() Type { return AskOpened }
func (*Ask) formatHeadline(target string) string {
	if target == "" {
		return "ask a question"
	}
	return "ask about " + target
}
func (p *Ask) FormatDescription() string { return p.Question }

// Answer is a person's response to the ASK that is its cause.
type Answer struct {
	Text string `json:"text"`
}

func (*Answer) Type() Type                   { return AskAnswered }
func (*Answer) formatHeadline(string) string { return "answer" }
func (p *Answer) FormatDescription() string  { return p.Text }

// Guess resolves the ASK that is its cause with the council's default answer.
type Guess struct {
	Text string `json:"text"`
}

func (*Guess) Type() Type                   { return GuessTaken }
func (*Guess) formatHeadline(string) string { return "take the guess" }
func (p *Guess) FormatDescription() string  { return p.Text }

// Offer is an unsolicited suggestion. It modifies no artifact.
type Offer struct {
	Reason string `json:"reason"`
	// Citations are the artifacts that prompted the OFFER.
	Citations []Lock `json:"cites"`
	// Preview is a short text description of the result.
	Preview string `json:"preview"`
	Task    TaskID `json:"task,omitempty"`
	Call    ID     `json:"call,omitzero"`
}

func (*Offer) Type() Type                          { return OfferMade }
func (*Offer) formatHeadline(target string) string { return "offer an idea for " + target }
func (p *Offer) FormatDescription() string         { return p.Reason }

// OfferTrial requests that the target's writer apply the OFFER that is its cause.
type OfferTrial struct{}

func (*OfferTrial) Type() Type                          { return OfferTried }
func (*OfferTrial) formatHeadline(target string) string { return "try the offer for " + target }
func (*OfferTrial) FormatDescription() string           { return "" }

// Dismissal removes the OFFER that is its cause from the call sheet.
type Dismissal struct{}

func (*Dismissal) Type() Type                          { return OfferDismissed }
func (*Dismissal) formatHeadline(target string) string { return "dismiss the offer for " + target }
func (*Dismissal) FormatDescription() string           { return "" }

// Anchor associates a FLAG or an OFFER with the source passage that its target was based on when the FLAG or OFFER was created.
type Anchor struct {
	// Source is the target's blob when the anchor was created. If Passage is empty, the passage is read from Source.
	Source Hash `json:"source,omitzero"`
	// Passage contains the text segments of the passage after its latest rewrite.
	Passage []string `json:"passage,omitempty"`
	// IsDetached is true if no current artifact is based on the passage.
	IsDetached bool `json:"detached,omitempty"`
	// IsDropped is true if the note no longer applies. Bundles omit dropped notes.
	IsDropped bool `json:"dropped,omitempty"`
}

// Relocation assigns a new target path and anchor to a FLAG or an OFFER.
type Relocation struct {
	ID     ID     `json:"id"`
	Path   string `json:"path"`
	Anchor Anchor `json:"anchor"`
}

// Move renames a file that a person wrote, deleted or froze, preserving its content and protection.
type Move struct {
	From string `json:"from"`
	To   string `json:"to"`
}

// DetachedTopic returns the topic of the ASK about a note whose passage was removed.
func DetachedTopic(note ID) Key { return NewKey(string(Detached), note.String()) }
