package query

import (
	"spiral/events"
	"spiral/events/config/merge"
	"spiral/events/plan"
)

// UpgradePreview describes the changes and the estimated cost of an upgrade.
type UpgradePreview struct {
	FromFormat int `json:"from_format"`
	ToFormat   int `json:"to_format"`
	// Template is the built-in template that is merged, or empty.
	Template   string           `json:"template,omitempty"`
	IsUpToDate bool             `json:"up_to_date"`
	Files      []UpgradedFile   `json:"files"`
	Conflicts  []merge.Conflict `json:"conflicts"`
	// The remaining fields are empty while a conflict is unresolved.
	AddedDepartments   []string        `json:"added_departments"`
	RemovedDepartments []string        `json:"removed_departments"`
	Stale              plan.StaleTasks `json:"stale"`
	Cost               CostEstimate    `json:"cost"`
	// Event is the ID of the upgrade event, or zero until the upgrade is recorded.
	Event events.ID `json:"event,omitzero"`
}

// ChangeKind classifies the change to a file.
type ChangeKind string

// The changes.
const (
	FileAdded    ChangeKind = "added"
	FileModified ChangeKind = "modified"
	FileDeleted  ChangeKind = "deleted"
)

// UpgradedFile is one of the project's files that an upgrade changes.
type UpgradedFile struct {
	Path   string     `json:"path"`
	Change ChangeKind `json:"change"`
	Diff   string     `json:"diff"`
}

// UndoPreview describes the effects of reverting an event.
type UndoPreview struct {
	Event   Event                `json:"event"`
	Changes []events.PendingFile `json:"changes"`
	Stale   plan.StaleTasks      `json:"stale"`
	// Cost ranges from waking only the stale tasks to also waking all their downstream tasks.
	Cost CostEstimate `json:"cost"`
}

// Forecast is the estimated cost of finishing a project.
type Forecast struct {
	Departments []CostEstimate `json:"departments"`
	Total       CostEstimate   `json:"total"`
	// AssumedSubjectCount and MaxAssumedSubjectCount are the range of subjects that the forecast assumes if none exists yet, or zero.
	AssumedSubjectCount    int `json:"assumed_subjects,omitempty"`
	MaxAssumedSubjectCount int `json:"max_assumed_subjects,omitempty"`
	// Renders is the paid media that the current artifacts require, assuming no rejections. Total excludes it.
	Renders events.Subtotal `json:"renders,omitzero"`
	// Media includes Renders, the renders of artifacts that are not written yet, and the verdicts. Total excludes it.
	Media MediaForecast `json:"media,omitzero"`
	Caps  []Cap         `json:"caps"`
}

// HasCalls reports whether any call is left for a model that charges.
func (f *Forecast) HasCalls() bool { return f.Total.Calls > 0 || len(f.Media.Kinds) > 0 }

// CostEstimate is a cost range. Low assumes no revisions and no reasoning tokens. Calls belongs to Low, and MaxCalls to High.
type CostEstimate struct {
	Name     string      `json:"name"`
	Calls    int64       `json:"calls"`
	MaxCalls int64       `json:"max_calls"`
	Low      events.Cost `json:"low"`
	High     events.Cost `json:"high"`
	// Expected and ExpectedCalls are the most likely figures. They are zero unless the estimate includes work items.
	Expected      events.Cost `json:"expected,omitzero"`
	ExpectedCalls int64       `json:"expected_calls,omitempty"`
	// Unpriced is true if some calls have no price and are counted only in tokens.
	Unpriced bool `json:"unpriced,omitempty"`
	// ExcludesRenders is true if the estimate omits paid renders that the work makes stale.
	ExcludesRenders bool `json:"excludes_renders,omitempty"`
}

// Add adds other to e.
func (e *CostEstimate) Add(other CostEstimate) {
	e.Calls, e.MaxCalls, e.Unpriced = e.Calls+other.Calls, e.MaxCalls+other.MaxCalls, e.Unpriced || other.Unpriced
	e.Low, e.High = e.Low.Add(other.Low), e.High.Add(other.High)
	e.Expected, e.ExpectedCalls = e.Expected.Add(other.Expected), e.ExpectedCalls+other.ExpectedCalls
}

// Cap is one cap with its usage, in the scope's unit: billionths of a dollar, or tokens.
type Cap struct {
	Scope      events.Scope `json:"scope"`
	Cap        int64        `json:"cap"`
	UsedAmount int64        `json:"used"`
}

// ListCaps returns every cap with its usage, starting with the project cap.
func (t Timeline) ListCaps() (caps []Cap) {
	for _, scope := range t.State.ListScopes() {
		allowance := t.State.GetAllowance(scope)
		caps = append(caps, Cap{Scope: scope, Cap: allowance.Cap, UsedAmount: allowance.UsedAmount})
	}
	return caps
}
