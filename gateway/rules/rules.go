// Package rules decides whether an event may follow a state. The same check runs on append and in every reader. It is pure: it
// reads no clock and no other timeline. Anything that no rule allows is refused.
package rules

import (
	"fmt"

	"spiral/events"
	"spiral/events/config"
	"spiral/events/fault"
	"spiral/events/state"
)

// Name identifies a rule in denials and in docs/log-format.md.
type Name string

// The rule names. The gateway checks the first four rules while it reads a commit.
const (
	Chain      Name = "chain"
	Signature  Name = "signature"
	Encoding   Name = "encoding"
	Tree       Name = "tree"
	Signer     Name = "signer"
	Unique     Name = "unique"
	Cause      Name = "cause"
	Emits      Name = "emits"
	OwnedPaths Name = "owned-paths"
	SafePaths  Name = "safe-paths"
	Replaces   Name = "replaces"
	Protected  Name = "protected"
	Record     Name = "record"
	Config     Name = "config"
	Work       Name = "work"
	Debate     Name = "debate"
	Gates      Name = "gates"
	Budget     Name = "budget"
	Forks      Name = "forks"
	Relay      Name = "relay"
	Runner     Name = "runner"
	Review     Name = "review"
	Items      Name = "items"
	Lease      Name = "lease"
	Evidence   Name = "evidence"
	Media      Name = "media"
	Carry      Name = "carry"
)

// Violation is the error for an event that violates a rule.
type Violation struct {
	Rule   Name
	Detail string
	// Remedy is a hint for fixing the violation, or empty.
	Remedy fault.Remedy
}

func (v *Violation) Error() string { return fmt.Sprintf("%s (rule %s)", v.Detail, v.Rule) }

// NewViolation returns a Violation of rule with a formatted detail.
func NewViolation(rule Name, format string, args ...any) *Violation {
	return &Violation{Rule: rule, Detail: fmt.Sprintf(format, args...)}
}

// Candidate is a decoded commit with a valid signature that has not been checked against the rules.
type Candidate struct {
	events.Entry
	Tree events.Hash
	// Key is the public key that signed the commit.
	Key []byte
	// RecordChanges lists the changes under events.RecordDir, which Entry.Changes omits.
	RecordChanges []events.Change
	// SecondParent is the merged commit, or zero if the commit is not a merge.
	SecondParent events.Hash
	// Files reads files from the commit's tree.
	Files config.Source
}

// checker validates one candidate against its parent's state.
type checker struct {
	*Candidate
	parentState *state.State
	council     *config.Council
	signer      *config.Signer
	// department is nil for a person.
	department *config.Department
	cause      state.EventRow
	// newCouncil is the council after the event, if the event changes the configuration.
	newCouncil *config.Council
}

// allRules lists the rules in evaluation order. The rules of a released format never change; a later format only extends the
// configuration.
var allRules = []func(*checker) *Violation{
	(*checker).checkFormat, (*checker).checkSigner, (*checker).checkIdentity, (*checker).checkEmits, (*checker).checkPaths,
	(*checker).checkRecord, (*checker).checkCost, (*checker).checkCarryPhase, (*checker).checkItems, (*checker).checkPayload,
}

// CheckCandidate returns the step that folds candidate into parentState, or a *Violation if candidate is invalid.
func CheckCandidate(parentState *state.State, candidate *Candidate) (state.Step, error) {
	c := &checker{Candidate: candidate, parentState: parentState, council: parentState.Council()}
	violation := c.runRules()
	if err := parentState.Err(); err != nil {
		return state.Step{}, err
	}
	if violation != nil {
		return state.Step{}, violation
	}
	return state.Step{Entry: &candidate.Entry, Tree: candidate.Tree, ByPerson: c.department == nil, Council: c.newCouncil}, nil
}

func (c *checker) runRules() *Violation {
	if isGenesis := c.council == nil; isGenesis != (c.Type() == events.ProjectCreated) {
		return NewViolation(Chain, "a timeline must have exactly one %s event, as its first event", events.ProjectCreated)
	} else if isGenesis {
		// The first event has no parent, so check it against its own configuration.
		if violation := c.loadCouncil(); violation != nil {
			return violation
		}
		c.council = c.newCouncil
	}
	for _, rule := range allRules {
		if violation := rule(c); violation != nil {
			return violation
		}
	}
	return nil
}

func (c *checker) loadCouncil() *Violation {
	var err error
	if c.newCouncil, err = config.Load(c.Files); err != nil {
		return &Violation{Rule: Config, Detail: err.Error(), Remedy: fault.FindRemedy(err)}
	}
	return nil
}

func (c *checker) checkPayload() *Violation {
	switch payload := c.Payload.(type) {
	case *events.Reconfiguration:
		return c.checkReconfiguration()
	case *events.Revision:
		return c.checkRevision(payload)
	case *events.Proposal:
		return c.checkOwnTask(payload.Task)
	case *events.LockChange:
		return c.checkLockChange(payload)
	case *events.Wake:
		return c.checkWakes()
	case *events.Flag:
		return c.checkFlag(payload)
	case *events.Ruling:
		return c.checkRuling(payload)
	case *events.Resolution:
		return c.checkResolution(payload)
	case *events.Ask:
		return c.checkAsk(payload)
	case *events.Answer:
		return c.checkAnswer(payload)
	case *events.Guess:
		return c.checkGuess(payload)
	case *events.Offer:
		return c.checkOffer(payload)
	case *events.OfferTrial, *events.Dismissal:
		return c.checkOfferDecision()
	case *events.Redo:
		return c.checkRedo(payload)
	case *events.Stop:
		return c.checkStop(payload)
	case *events.AutonomyChange:
		return c.checkAutonomy(*payload)
	case *events.GateOpening, *events.GateClosing:
		return c.checkGate()
	case *events.Reservation:
		return c.checkReservation(payload)
	case *events.Job:
		return c.checkJob(payload)
	case *events.Manifest:
		return c.checkManifest(payload)
	case *events.Candidate:
		return c.checkAssetCandidate(payload)
	case *events.AssetVerdict:
		return c.checkAssetVerdict(payload)
	case *events.Discard:
		return c.checkDiscard(payload)
	case *events.Settlement:
		return c.checkSettlement(payload)
	case *events.CarriedSpending:
		return c.checkCarriedSpending(payload)
	case *events.Correction:
		return c.checkCorrection(payload)
	case *events.Fork, *events.Funding, *events.Promotion:
		return c.checkForkEvent()
	default:
		return c.checkCollaborationEvent()
	}
}

// checkFormat refuses an event type or a payload field that the parent's log format does not have.
func (c *checker) checkFormat() *Violation {
	if requiredFormat := events.MinFormat(c.Payload); requiredFormat > c.council.Format {
		return &Violation{
			Rule: Encoding, Detail: fmt.Sprintf("the %s event needs log format %d, and the project has format %d", c.Type(), requiredFormat, c.council.Format),
			Remedy: fault.NewRemedy(fault.PreviewUpgrade),
		}
	}
	return nil
}

var remedyByRule = map[Name]fault.Remedy{
	Chain:      fault.NewRemedy(fault.SyncInsteadOfMerge),
	Signature:  fault.NewRemedy(fault.SignCommit),
	Signer:     fault.NewRemedy(fault.JoinToSign),
	Emits:      {Hint: "Have someone who may append it do so, or have an owner change the department's allowlist.toml."},
	OwnedPaths: {Hint: "Change only what you own. For another department's artifact, raise a FLAG; only an owner changes the configuration."},
	SafePaths:  {Hint: "Rename or remove that file, and make the commit again."},
	Tree:       {Hint: "Rename or remove that file, and make the commit again."},
	Replaces:   fault.NewRemedy(fault.SyncAndRedo),
	Protected:  {Hint: "Propose the change instead, so that a person can accept it."},
}

// FindRemedy returns the violation's own remedy, or else that of its rule.
func (v *Violation) FindRemedy() fault.Remedy {
	if !v.Remedy.IsZero() {
		return v.Remedy
	}
	if remedy, ok := remedyByRule[v.Rule]; ok {
		return remedy
	}
	return fault.NewRemedy(fault.RecreateEvent)
}
