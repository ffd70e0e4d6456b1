package events

import (
	"encoding/json"
	"fmt"
	"strings"
	"time"
)

// Superseded replaces, under the same ID, an event that became invalid when it was replayed after another clone's events. Its
// record keeps the event's files, and its cost still counts.
type Superseded struct {
	OriginalType Type            `json:"was"`
	Payload      json.RawMessage `json:"payload"`
	Reason       string          `json:"reason"`
	// Files lists the files that the original event changed.
	Files []PendingFile `json:"held,omitempty"`
}

func (*Superseded) Type() Type { return EventSuperseded }
func (p *Superseded) formatHeadline(target string) string {
	return strings.TrimSpace(fmt.Sprintf("superseded: %s %s", p.OriginalType, target))
}
func (p *Superseded) FormatDescription() string { return p.Reason }

// DecodeOriginal returns the payload of the superseded event, or nil if it cannot be decoded.
func (p *Superseded) DecodeOriginal() Payload {
	payload := p.OriginalType.NewPayload()
	if payload == nil || DecodeJSON(string(p.Payload), payload) != nil {
		return nil
	}
	return payload
}

// Absorption merges commits that are not events. They are its commit's second parent.
type Absorption struct {
	CommitCount int `json:"commits"`
	// IsRejected is true if none of the merged changes is applied.
	IsRejected bool `json:"rejected,omitempty"`
}

func (*Absorption) Type() Type { return ForeignAbsorbed }
func (p *Absorption) formatHeadline(string) string {
	verb := "absorb"
	if p.IsRejected {
		verb = "reject"
	}
	if p.CommitCount == 1 {
		return verb + " 1 foreign commit"
	}
	return fmt.Sprintf("%s %d foreign commits", verb, p.CommitCount)
}
func (*Absorption) FormatDescription() string { return "" }

// Claim makes one machine the only runner that may spend on the timeline until ExpiresAt.
type Claim struct {
	Machine Key `json:"machine"`
	// Person is the name of the machine's user, or empty.
	Person    string    `json:"for,omitempty"`
	ExpiresAt time.Time `json:"until"`
	// USD and Tokens are the machine's spending limits until its next claim. Tokens applies to unpriced models.
	USD    USD   `json:"usd"`
	Tokens int64 `json:"tokens"`
	// ExpiredClaim is the ID of another machine's claim that this claim replaces.
	ExpiredClaim ID `json:"expired,omitzero"`
}

func (*Claim) Type() Type                   { return RunnerClaimed }
func (*Claim) formatHeadline(string) string { return "claim the runner" }
func (*Claim) FormatDescription() string    { return "" }

// Release ends a claim and asserts that all of the machine's spending is in the log.
type Release struct {
	Machine Key `json:"machine"`
}

func (*Release) Type() Type                   { return RunnerReleased }
func (*Release) formatHeadline(string) string { return "release the runner" }
func (*Release) FormatDescription() string    { return "" }

// RunFailure records that an unattended run ended with failures. Its cause is the last event by a person that the run observed.
type RunFailure struct {
	// Tasks is empty if an error ended the whole run.
	Tasks []TaskID `json:"tasks,omitempty"`
}

func (*RunFailure) Type() Type                   { return RunFailed }
func (*RunFailure) formatHeadline(string) string { return "suspend unattended runs after a failure" }
func (*RunFailure) FormatDescription() string    { return "" }

// ReadmeFile is the file that a forge displays on a repository's front page.
const ReadmeFile = "README.md"

// ReadmeUpdate refreshes the generated part of ReadmeFile.
type ReadmeUpdate struct{}

func (*ReadmeUpdate) Type() Type                   { return ReadmeUpdated }
func (*ReadmeUpdate) formatHeadline(string) string { return "update the README" }
func (*ReadmeUpdate) FormatDescription() string    { return "" }

// Submission requests a review of the artifacts as they were at the event that is its cause.
type Submission struct {
	Review int `json:"review"`
	// Base is the tree hash of the approved artifacts, and Tree is the tree hash of the submitted artifacts.
	Base Hash `json:"base,omitzero"`
	Tree Hash `json:"tree,omitzero"`
}

func (*Submission) Type() Type                     { return ReviewSubmitted }
func (p *Submission) formatHeadline(string) string { return fmt.Sprintf("submit review %d", p.Review) }
func (*Submission) FormatDescription() string      { return "" }

// Approval accepts the artifacts as they were at the event that is its cause.
type Approval struct {
	// Review is the number of the merged review, or zero for an approval without a merge.
	Review int `json:"review,omitempty"`
}

func (*Approval) Type() Type { return ReviewApproved }
func (p *Approval) formatHeadline(string) string {
	if p.Review == 0 {
		return "approve the work"
	}
	return fmt.Sprintf("approve review %d", p.Review)
}
func (*Approval) FormatDescription() string { return "" }

// Rejection ends a review without approving it.
type Rejection struct {
	Review int    `json:"review"`
	Reason string `json:"reason"`
}

func (*Rejection) Type() Type                     { return ReviewClosed }
func (p *Rejection) formatHeadline(string) string { return fmt.Sprintf("close review %d", p.Review) }
func (p *Rejection) FormatDescription() string    { return p.Reason }
