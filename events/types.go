package events

// Type names a kind of event.
type Type string

// The event types.
const (
	ProjectCreated    Type = "project.created"
	ConfigChanged     Type = "config.changed"
	ArtifactProposed  Type = "artifact.proposed"
	ArtifactCommitted Type = "artifact.committed"
	LockChanged       Type = "lock.changed"
	FlagRaised        Type = "flag.raised"
	FlagResolved      Type = "flag.resolved"
	RulingIssued      Type = "ruling.issued"
	AskOpened         Type = "ask.opened"
	AskAnswered       Type = "ask.answered"
	GuessTaken        Type = "guess.taken"
	BudgetReserved    Type = "budget.reserved"
	BudgetSpent       Type = "budget.spent"
	BudgetCarried     Type = "budget.carried"
	BudgetCorrected   Type = "budget.corrected"
	GateOpened        Type = "gate.opened"
	GateClosed        Type = "gate.closed"
	ToolDenied        Type = "tool.denied"
	WakeRecorded      Type = "wake.recorded"
	OfferMade         Type = "offer.made"
	ForkStarted       Type = "fork.started"
	ForkFunded        Type = "fork.funded"
	ForkPromoted      Type = "fork.promoted"
	EventSuperseded   Type = "event.superseded"
	ForeignAbsorbed   Type = "foreign.absorbed"
	ForeignMerged     Type = "foreign.merged"
	ForeignDecided    Type = "foreign.decided"
	RunnerClaimed     Type = "runner.claimed"
	RunnerReleased    Type = "runner.released"
	ReadmeUpdated     Type = "readme.updated"
	RunFailed         Type = "run.failed"
	ReviewSubmitted   Type = "review.submitted"
	ReviewApproved    Type = "review.approved"
	ReviewClosed      Type = "review.closed"
	OfferTried        Type = "offer.tried"
	OfferDismissed    Type = "offer.dismissed"
	DepartmentStopped Type = "department.stopped"
	AutonomyChanged   Type = "autonomy.changed"
	RedoRequested     Type = "redo.requested"
	AssetRendered     Type = "asset.rendered"
	AssetRejected     Type = "asset.rejected"
	AssetProposed     Type = "asset.proposed"
	AssetReviewed     Type = "asset.reviewed"
	JobSubmitted      Type = "job.submitted"
	ItemOpened        Type = "item.opened"
	ItemSteered       Type = "item.steered"
	ItemClaimed       Type = "item.claimed"
	ItemRouted        Type = "item.routed"
	ItemEscalated     Type = "item.escalated"
	ItemSubmitted     Type = "item.submitted"
	ItemLanded        Type = "item.landed"
	ChangeMade        Type = "change.made"
	EvidenceRecorded  Type = "evidence.recorded"
	VerdictGiven      Type = "verdict.given"
	ToolCalled        Type = "tool.called"
	CommandRan        Type = "command.ran"
	EventCarried      Type = "event.carried"
	StateCarried      Type = "state.carried"
)

// Payload is the typed body of an event. Every payload is a pointer to a struct of this package.
type Payload interface {
	Type() Type
	// formatHeadline returns a short description of the action on target, for the commit subject.
	formatHeadline(target string) string
	// FormatDescription returns the actor's explanation, for the commit body.
	FormatDescription() string
}
