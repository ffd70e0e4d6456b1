package events

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"spiral/events/routing"
)

// ItemsDir is the target prefix of every work item event. It does not correspond to files.
const ItemsDir = "items/"

// ParseItemName returns the item name in target and reports whether target refers to a work item.
func ParseItemName(target string) (string, bool) { return strings.CutPrefix(target, ItemsDir) }

func trimItemPrefix(target string) string { return strings.TrimPrefix(target, ItemsDir) }

// Item is a unit of work on a team's code.
type Item struct {
	Title    string   `json:"title"`
	Body     string   `json:"body,omitempty"`
	Criteria []string `json:"criteria,omitempty"`
	// Paths are files that the person expects to change.
	Paths []string `json:"paths,omitempty"`
	// Source is the URL of the forge issue or pull request that the item was imported from.
	Source string `json:"source,omitempty"`
	// Pull is set if the item is the review of a person's pull request.
	Pull *PullRef `json:"pull,omitempty"`
}

func (*Item) Type() Type                          { return ItemOpened }
func (*Item) formatHeadline(target string) string { return "add " + trimItemPrefix(target) }
func (p *Item) FormatDescription() string         { return p.Title }

// SteeringAction is an action that a person applies to a work item.
type SteeringAction string

// The steering actions.
const (
	// Comment requests a revision of the change.
	Comment SteeringAction = "comment"
	// RetryItem resets the fix cycle count and reopens a cancelled item.
	RetryItem SteeringAction = Retry
	Cancel    SteeringAction = "cancel"
)

// Steering is a person's instruction for a work item.
type Steering struct {
	Action SteeringAction `json:"action"`
	Text   string         `json:"text,omitempty"`
	// Path and Line are the source location of a comment.
	Path string `json:"path,omitempty"`
	Line int    `json:"line,omitempty"`
}

func (*Steering) Type() Type { return ItemSteered }
func (p *Steering) formatHeadline(target string) string {
	if p.Action == Comment {
		return "comment on " + trimItemPrefix(target)
	}
	return string(p.Action) + " " + trimItemPrefix(target)
}
func (p *Steering) FormatDescription() string { return p.Text }

// StepRef identifies the step that an event reports on and the worker that holds its lease.
type StepRef struct {
	Step   routing.Step `json:"step,omitempty"`
	Worker Key          `json:"worker,omitzero"`
}

// ReportedStep returns t, so that every payload that embeds a StepRef implements Report.
func (t *StepRef) ReportedStep() *StepRef { return t }

// Report is a payload that a worker appends under its lease.
type Report interface {
	Payload
	ReportedStep() *StepRef
}

// Lease claims one step of an item until ExpiresAt. A zero ExpiresAt releases the step.
type Lease struct {
	StepRef
	Machine   Key       `json:"machine,omitzero"`
	ExpiresAt time.Time `json:"until,omitzero"`
	// ExpiredWorker is the worker whose expired lease this lease replaces.
	ExpiredWorker Key `json:"expired,omitzero"`
}

func (*Lease) Type() Type { return ItemClaimed }
func (p *Lease) formatHeadline(target string) string {
	verb := "claim"
	if p.ExpiresAt.IsZero() {
		verb = "release"
	} else if !p.ExpiredWorker.IsZero() {
		verb = "take over"
	}
	return fmt.Sprintf("%s the %s of %s", verb, p.Step, trimItemPrefix(target))
}
func (*Lease) FormatDescription() string { return "" }

// Routing contains the metrics of a change, its selected route, and the route that the shadow policy would select.
type Routing struct {
	routing.Decision
	Shadow  *routing.Decision `json:"shadow,omitempty"`
	Measure routing.Change    `json:"measure"`
}

func (r *Routing) String() string {
	text := fmt.Sprintf("risk %s, %s route", routing.FormatScore(r.Score), r.RouteName)
	if r.Shadow != nil {
		text += fmt.Sprintf(" (in the shadow: %s)", r.Shadow.RouteName)
	}
	return text
}

// Triage starts an item at the commit Base, with a route based on an estimate.
type Triage struct {
	StepRef
	Base    Hash    `json:"base"`
	Routing Routing `json:"routing"`
}

func (*Triage) Type() Type { return ItemRouted }
func (p *Triage) formatHeadline(target string) string {
	return fmt.Sprintf("estimate %s: %s", trimItemPrefix(target), &p.Routing)
}
func (*Triage) FormatDescription() string { return "" }

// ItemEscalation records that the router escalated an item to a person.
type ItemEscalation struct {
	StepRef
	Reason string `json:"reason"`
	Ask    ID     `json:"ask"`
}

func (*ItemEscalation) Type() Type { return ItemEscalated }
func (*ItemEscalation) formatHeadline(target string) string {
	return "escalate " + trimItemPrefix(target)
}
func (p *ItemEscalation) FormatDescription() string { return p.Reason }

// Delivery records that a change was pushed to a branch for people to merge.
type Delivery struct {
	StepRef
	Head   Hash   `json:"head"`
	Branch string `json:"branch"`
	// PullRequestURL is empty if no pull request was opened.
	PullRequestURL string `json:"pull,omitempty"`
}

func (*Delivery) Type() Type { return ItemSubmitted }
func (p *Delivery) formatHeadline(target string) string {
	return "submit " + trimItemPrefix(target)
}
func (p *Delivery) FormatDescription() string {
	return cmp.Or(p.PullRequestURL, "On the branch "+p.Branch+".")
}

// Landing records that the base branch contains the change. Step is empty if a person merged it.
type Landing struct {
	StepRef
	Commit Hash `json:"commit"`
}

func (*Landing) Type() Type { return ItemLanded }
func (p *Landing) formatHeadline(target string) string {
	return fmt.Sprintf("land %s as %s", trimItemPrefix(target), p.Commit.Short())
}
func (*Landing) FormatDescription() string { return "" }

// ToolCall records a tool call by an external agent. A model's tool calls are in its recorded requests, and each command is also a CommandRun.
type ToolCall struct {
	Tool      string `json:"tool"`
	Arguments string `json:"arguments"`
	// Result is the hash of the tool's output.
	Result  Key    `json:"result"`
	Problem string `json:"problem,omitempty"`
}

func (*ToolCall) Type() Type                     { return ToolCalled }
func (p *ToolCall) formatHeadline(string) string { return "call " + p.Tool }
func (p *ToolCall) FormatDescription() string    { return p.Problem }
