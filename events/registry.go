package events

import (
	"maps"
	"slices"
)

// definition contains the static attributes of an event type. They must not change once released: log verification uses them.
type definition struct {
	newPayload func() Payload
	// minFormat is the first log format that supports the type. Zero means every format.
	minFormat  int
	authors    Authors
	permission Permission
	traits     trait
}

// registry defines every event type. TestEveryTypeHasItsCases lists the layers that must handle a new type.
var registry = map[Type]definition{
	ProjectCreated:    {newPayload: allocatePayload[Genesis], authors: ByOwner},
	ConfigChanged:     {newPayload: allocatePayload[Reconfiguration], authors: ByOwner},
	ArtifactProposed:  {newPayload: allocatePayload[Proposal], permission: IfListedOrCommits, traits: traitHasRecord},
	ArtifactCommitted: {newPayload: allocatePayload[Revision], authors: ByPersonOrDepartment, traits: traitWritesArtifacts | traitRelayable},
	LockChanged:       {newPayload: allocatePayload[LockChange], authors: ByPerson},
	FlagRaised:        {newPayload: allocatePayload[Flag], authors: ByPersonOrDepartment, traits: traitRelayable},
	FlagResolved:      {newPayload: allocatePayload[Resolution], authors: ByPersonOrDepartment, permission: IfListedOrCommits, traits: traitRelayable},
	RulingIssued:      {newPayload: allocatePayload[Ruling], permission: IfDirector, traits: traitWritesArtifacts},
	AskOpened:         {newPayload: allocatePayload[Ask], permission: IfListedOrProducer},
	AskAnswered:       {newPayload: allocatePayload[Answer], authors: ByPerson, traits: traitRelayable},
	GuessTaken:        {newPayload: allocatePayload[Guess], permission: IfProducer},
	BudgetReserved:    {newPayload: allocatePayload[Reservation], permission: Always, traits: traitBookkeeping | traitHasRecord | traitHasCost},
	BudgetSpent:       {newPayload: allocatePayload[Settlement], permission: Always, traits: traitBookkeeping | traitHasRecord | traitHasCost},
	BudgetCarried:     {newPayload: allocatePayload[CarriedSpending], minFormat: 3, authors: ByPerson},
	BudgetCorrected:   {newPayload: allocatePayload[Correction], minFormat: 3, authors: ByOwner},
	GateOpened:        {newPayload: allocatePayload[GateOpening], permission: IfProducer},
	GateClosed:        {newPayload: allocatePayload[GateClosing], permission: IfProducer},
	ToolDenied:        {newPayload: allocatePayload[Denial], permission: Always, traits: traitBookkeeping},
	WakeRecorded:      {newPayload: allocatePayload[Wake], permission: Always, traits: traitBookkeeping},
	OfferMade:         {newPayload: allocatePayload[Offer]},
	ForkStarted:       {newPayload: allocatePayload[Fork], authors: ByPerson},
	ForkFunded:        {newPayload: allocatePayload[Funding], authors: ByPerson},
	ForkPromoted:      {newPayload: allocatePayload[Promotion], authors: ByOwner, traits: traitMerge | traitWritesArtifacts},
	EventSuperseded:   {newPayload: allocatePayload[Superseded], authors: ByAnyone, traits: traitHasRecord | traitRelayable},
	ForeignAbsorbed:   {newPayload: allocatePayload[Absorption], authors: ByOwner, traits: traitMerge | traitWritesArtifacts},
	ForeignMerged:     {newPayload: allocatePayload[ForeignMerge], minFormat: 3, authors: ByPersonOrDepartment, permission: IfProducer, traits: traitMerge | traitBookkeeping},
	ForeignDecided:    {newPayload: allocatePayload[ForeignDecision], minFormat: 3, authors: ByPersonOrDepartment, permission: IfProducer},
	RunnerClaimed:     {newPayload: allocatePayload[Claim], permission: IfProducer, traits: traitBookkeeping},
	RunnerReleased:    {newPayload: allocatePayload[Release], permission: IfProducer, traits: traitBookkeeping},
	RunFailed:         {newPayload: allocatePayload[RunFailure], minFormat: 3, permission: IfProducer, traits: traitBookkeeping},
	ReadmeUpdated:     {newPayload: allocatePayload[ReadmeUpdate], minFormat: 3, permission: IfProducer, traits: traitBookkeeping},
	ReviewSubmitted:   {newPayload: allocatePayload[Submission], authors: ByPersonOrDepartment, permission: IfProducer},
	ReviewApproved:    {newPayload: allocatePayload[Approval], authors: ByPersonOrDepartment, permission: IfProducer, traits: traitRelayable},
	ReviewClosed:      {newPayload: allocatePayload[Rejection], authors: ByPersonOrDepartment, permission: IfProducer, traits: traitRelayable},
	OfferTried:        {newPayload: allocatePayload[OfferTrial], authors: ByPerson, traits: traitRelayable},
	OfferDismissed:    {newPayload: allocatePayload[Dismissal], authors: ByPerson, traits: traitRelayable},
	DepartmentStopped: {newPayload: allocatePayload[Stop], authors: ByPerson},
	AutonomyChanged:   {newPayload: allocatePayload[AutonomyChange], authors: ByPerson},
	RedoRequested:     {newPayload: allocatePayload[Redo], minFormat: 3, authors: ByPerson},
	AssetRendered:     {newPayload: allocatePayload[Manifest], authors: ByPersonOrDepartment, permission: IfHasTools},
	AssetRejected:     {newPayload: allocatePayload[Discard], authors: ByPersonOrDepartment, permission: IfHasTools},
	AssetProposed:     {newPayload: allocatePayload[Candidate], minFormat: 3, authors: ByPersonOrDepartment, permission: IfHasTools, traits: traitBookkeeping},
	AssetReviewed:     {newPayload: allocatePayload[AssetVerdict], minFormat: 3, authors: ByPersonOrDepartment, permission: IfHasTools},
	JobSubmitted:      {newPayload: allocatePayload[Job], permission: Always, traits: traitBookkeeping},
	ItemOpened:        {newPayload: allocatePayload[Item], authors: ByPerson, traits: traitItemEvent},
	ItemSteered:       {newPayload: allocatePayload[Steering], authors: ByPerson, traits: traitItemEvent | traitRelayable},
	ItemClaimed:       {newPayload: allocatePayload[Lease], permission: Always, traits: traitBookkeeping | traitItemEvent},
	ItemRouted:        {newPayload: allocatePayload[Triage], permission: IfProducer, traits: traitItemEvent},
	ItemEscalated:     {newPayload: allocatePayload[ItemEscalation], permission: IfProducer, traits: traitItemEvent},
	ItemSubmitted:     {newPayload: allocatePayload[Delivery], permission: IfProducer, traits: traitItemEvent},
	ItemLanded:        {newPayload: allocatePayload[Landing], permission: IfProducer, traits: traitItemEvent},
	ChangeMade:        {newPayload: allocatePayload[CodeChange], permission: IfHasSteps, traits: traitItemEvent | traitHasRecord},
	EvidenceRecorded:  {newPayload: allocatePayload[Evidence], permission: IfHasSteps, traits: traitItemEvent | traitHasRecord},
	VerdictGiven:      {newPayload: allocatePayload[Verdict], permission: IfHasSteps, traits: traitItemEvent | traitHasRecord},
	ToolCalled:        {newPayload: allocatePayload[ToolCall], permission: Always, traits: traitBookkeeping | traitItemEvent},
	CommandRan:        {newPayload: allocatePayload[CommandRun], minFormat: 3, permission: IfHasSteps, traits: traitBookkeeping | traitItemEvent | traitHasRecord},
	EventCarried:      {newPayload: allocatePayload[CarriedEvent], minFormat: 3, authors: ByOwner, traits: traitHasRecord | traitWritesArtifacts},
	StateCarried:      {newPayload: allocatePayload[CarriedState], minFormat: 3, authors: ByOwner},
}

func allocatePayload[T any, P interface {
	*T
	Payload
}]() Payload {
	return P(new(T))
}

// Authors is the set of signers that may append an event type.
type Authors int

// The sets of signers. Except with ByAnyone, a department must also satisfy the type's [Permission].
const (
	ByDepartment Authors = iota
	ByPersonOrDepartment
	ByPerson
	ByOwner
	ByAnyone
)

// Permission is the condition under which a department may append an event type.
type Permission int

// IfListed requires the event type in the department's `emits`. IfListedOrCommits also accepts artifact.committed there.
const (
	IfListed Permission = iota
	IfListedOrProducer
	IfListedOrCommits
	IfProducer
	IfDirector
	IfHasSteps
	IfHasTools
	Always
)

// trait is a bit set. The method of Type with the corresponding name documents each bit.
type trait int

const (
	traitBookkeeping trait = 1 << iota
	traitItemEvent
	traitMerge
	traitHasRecord
	traitWritesArtifacts
	traitHasCost
	traitRelayable
)

// ListTypes returns every event type, sorted.
func ListTypes() []Type { return slices.Sorted(maps.Keys(registry)) }

// IsValid reports whether t is a registered type.
func (t Type) IsValid() bool { return registry[t].newPayload != nil }

// NewPayload returns an empty payload of type t, or nil if t is unknown.
func (t Type) NewPayload() Payload {
	if newPayload := registry[t].newPayload; newPayload != nil {
		return newPayload()
	}
	return nil
}

// MinFormat returns the first log format that supports events of type t.
func (t Type) MinFormat() int { return max(registry[t].minFormat, 1) }

// Authors returns the signers that may append events of type t.
func (t Type) Authors() Authors { return registry[t].authors }

// Permission returns the condition under which a department may append events of type t.
func (t Type) Permission() Permission { return registry[t].permission }

func (t Type) hasTrait(bit trait) bool { return registry[t].traits&bit != 0 }

// IsBookkeeping reports whether events of type t only record accounting. They wake no task.
func (t Type) IsBookkeeping() bool { return t.hasTrait(traitBookkeeping) }

// IsItemEvent reports whether events of type t occur only in projects with work items.
func (t Type) IsItemEvent() bool { return t.hasTrait(traitItemEvent) }

// IsMerge reports whether the commits of type t have a second parent.
func (t Type) IsMerge() bool { return t.hasTrait(traitMerge) }

// HasRecord reports whether events of type t may put files in RecordDir.
func (t Type) HasRecord() bool { return t.hasTrait(traitHasRecord) }

// WritesArtifacts reports whether any event of type t may change artifacts.
func (t Type) WritesArtifacts() bool { return t.hasTrait(traitWritesArtifacts) }

// HasCost reports whether events of type t have a Cost trailer.
func (t Type) HasCost() bool { return t.hasTrait(traitHasCost) }

// IsRelayable reports whether the Producer may sign an event of type t for a person on a forge.
func (t Type) IsRelayable() bool { return t.hasTrait(traitRelayable) }
