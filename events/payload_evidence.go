package events

import "fmt"

// CodeChange is one signed commit in the team's repository. The event's record contains the patch and the commit object, so any
// clone can recreate the commit.
type CodeChange struct {
	StepRef
	Summary string `json:"summary"`
	Base    Hash   `json:"base"`
	Head    Hash   `json:"head"`
	// PatchID is the git patch-id, which is stable across a rebase or a squash.
	PatchID string `json:"patch_id"`
	// Routing is computed from the actual diff. It is nil for a rebase, which does not increment the change's version.
	Routing  *Routing `json:"routing,omitempty"`
	Unknowns []string `json:"unknowns,omitempty"`
	Call     ID       `json:"call,omitzero"`
	// IsRefactor is true if the implementer declares that the change preserves behavior.
	IsRefactor bool `json:"refactor,omitempty"`
	// BranchTip is the tip of a branch that is shared with people. Head is that commit, or its child.
	BranchTip Hash `json:"branch_tip,omitzero"`
	// Adoption is set if people moved the branch to BranchTip.
	Adoption *Adoption `json:"adoption,omitempty"`
	// Conflicts lists the files in which a merge left conflict markers.
	Conflicts []string `json:"conflicts,omitempty"`
}

func (*CodeChange) Type() Type { return ChangeMade }
func (p *CodeChange) formatHeadline(target string) string {
	switch {
	case p.Adoption != nil:
		return p.formatAdoptionHeadline(target)
	case !p.BranchTip.IsZero():
		return fmt.Sprintf("merge the base %s into %s", p.Base.Short(), trimItemPrefix(target))
	case p.Routing == nil:
		return fmt.Sprintf("rebase %s on %s", trimItemPrefix(target), p.Base.Short())
	}
	return fmt.Sprintf("%s %s: %s", p.Step, trimItemPrefix(target), p.Routing)
}
func (p *CodeChange) FormatDescription() string { return p.Summary }

// EvidenceKind classifies an Evidence event.
type EvidenceKind string

// The kinds of evidence.
const (
	// BaseChecks and Checks are the repository's own build and tests, before the change and with it.
	BaseChecks EvidenceKind = "base"
	Checks     EvidenceKind = "verify"
	// RegressionProof passes if the change's tests fail without its non-test edits.
	RegressionProof EvidenceKind = "test"
	// CodeCitation is a source line that a verdict cites.
	CodeCitation EvidenceKind = "code"
	DesignNote   EvidenceKind = "design"
	Findings     EvidenceKind = "research"
	// Supervision is the supervisor's assessment of an item. It passes if work on the item should continue.
	Supervision EvidenceKind = "supervision"
	// ReporterQuestion is a step's question to the item's reporter. It exists since format 3.
	ReporterQuestion EvidenceKind = "question"
	// Unchanged is an attempt that made no edit.
	Unchanged EvidenceKind = "unchanged"
	// BaseMoved means that the base branch has new commits. Conflict means that the change no longer applies to it.
	BaseMoved EvidenceKind = "moved"
	Conflict  EvidenceKind = "conflict"
	// CIFailure reports the CI checks that fail on the forge. It exists since format 3.
	CIFailure EvidenceKind = "ci"
	// Blocker is a failure that requires a person's intervention.
	Blocker EvidenceKind = "trouble"
)

// Evidence is a finding about a work item. The event's record contains any text beyond the summary.
type Evidence struct {
	StepRef
	Kind EvidenceKind `json:"kind"`
	// Commit is the commit that was examined.
	Commit  Hash   `json:"commit,omitzero"`
	Passed  bool   `json:"passed"`
	Summary string `json:"summary"`
	// Tests names the tests that did not simply pass. It is set only for BaseChecks and Checks.
	Tests TestResults `json:"tests,omitzero"`
	// Holds lists the reasons why Checks that found no new failure have not passed. A person can accept the change despite them.
	Holds    []string `json:"holds,omitempty"`
	Unknowns []string `json:"unknowns,omitempty"`
	Call     ID       `json:"call,omitzero"`
	// Path and Line locate a CodeCitation. Line is zero for a changed file without lines.
	Path string `json:"path,omitempty"`
	Line int    `json:"line,omitempty"`
}

// TestResults names the tests that fail on the base of a change, or on a base itself.
type TestResults struct {
	// Failing tests fail in every run. Flaky tests fail in some runs. Fixed tests fail on the base, and pass with the change.
	Failing []string `json:"failing,omitempty"`
	Flaky   []string `json:"flaky,omitempty"`
	Fixed   []string `json:"fixed,omitempty"`
}

// IsHeld reports whether a person must accept the change before it is merged.
func (p *Evidence) IsHeld() bool { return len(p.Holds) > 0 }

func (*Evidence) Type() Type { return EvidenceRecorded }
func (p *Evidence) formatHeadline(target string) string {
	item, outcome := trimItemPrefix(target), "fails"
	if p.Passed {
		outcome = "passes"
	} else if p.IsHeld() {
		outcome = "is held"
	}
	switch p.Kind {
	case BaseChecks:
		return fmt.Sprintf("verify the base %s: it %s", p.Commit.Short(), outcome)
	case Checks:
		return fmt.Sprintf("verify %s at %s: it %s", item, p.Commit.Short(), outcome)
	case RegressionProof:
		return fmt.Sprintf("try the tests of %s without the change", item)
	case CodeCitation:
		return "cite the code of " + item
	case ReporterQuestion:
		return "ask the reporter of " + item
	case Unchanged:
		return "leave " + item + " unchanged"
	case CIFailure:
		return fmt.Sprintf("read the CI checks of %s at %s: they fail", item, p.Commit.Short())
	case BaseMoved:
		return "find " + item + " out of date"
	case Conflict, Blocker:
		return fmt.Sprintf("report %s with %s", p.Kind, item)
	default:
		return fmt.Sprintf("%s %s", p.Step, item)
	}
}
func (p *Evidence) FormatDescription() string { return p.Summary }

// VerdictResult is the outcome of a Verdict.
type VerdictResult string

// The verdict results.
const (
	Pass VerdictResult = "pass"
	Fail VerdictResult = "fail"
)

// Verdict is one review of one version of a change.
type Verdict struct {
	StepRef
	Version int           `json:"version"`
	Verdict VerdictResult `json:"verdict"`
	Summary string        `json:"summary"`
	// Evidence lists the events that support the verdict.
	Evidence   []ID      `json:"evidence"`
	Confidence *float64  `json:"confidence"`
	Unknowns   []string  `json:"unknowns"`
	Findings   []Finding `json:"findings,omitempty"`
	Call       ID        `json:"call,omitzero"`
}

func (*Verdict) Type() Type { return VerdictGiven }
func (p *Verdict) formatHeadline(target string) string {
	return fmt.Sprintf("%s version %d of %s", p.Verdict, p.Version, trimItemPrefix(target))
}
func (p *Verdict) FormatDescription() string { return p.Summary }
