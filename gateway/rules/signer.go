package rules

import (
	"slices"

	"spiral/events"
	"spiral/events/config"
	"spiral/events/fault"
)

// checkSigner identifies the signer by the signing key, never by the names in the commit.
func (c *checker) checkSigner() *Violation {
	if c.signer = c.council.Roster.FindByKey(c.Candidate.Key); c.signer == nil {
		return NewViolation(Signer, "the signing key is not on the roster")
	}
	if c.signer.Name != c.Actor.Signer() {
		return NewViolation(Signer, "the event's actor is %q, but the key of %s signed it", c.Actor.Signer(), c.signer.Name)
	}
	if c.department = c.council.FindDepartment(c.signer.Name); c.department == nil && !c.signer.IsPerson() {
		return NewViolation(Signer, "%s is no longer a department", c.signer.Name)
	}
	if c.Actor.Via != "" {
		return c.checkRelay()
	}
	return nil
}

// checkRelay allows the Producer to sign for a person whose forge account is on the roster. The remaining rules treat the event
// as that person's.
func (c *checker) checkRelay() *Violation {
	i := slices.IndexFunc(c.council.Roster, func(s config.Signer) bool { return s.Name == c.Actor.Name && s.IsPerson() && s.Login != "" })
	switch {
	case c.department == nil || !c.department.HasPower(config.Producer):
		return NewViolation(Relay, "only the Producer may relay a person's event")
	case i < 0:
		return NewViolation(Relay, "%s is not a person with a forge account on the roster", c.Actor.Name)
	case !c.Type().IsRelayable() && !c.isRelayedUpload() && (c.Type() != events.ItemOpened || c.council.Format < 3):
		return NewViolation(Relay, "%s cannot be relayed", c.Type())
	}
	c.signer, c.department = &c.council.Roster[i], nil
	return nil
}

func (c *checker) checkIdentity() *Violation {
	if _, exists := c.parentState.GetEvent(c.ID); exists {
		return NewViolation(Unique, "the timeline already has the event %s", c.ID)
	}
	if key := c.Event.Key; !key.IsZero() && c.parentState.HasKey(key) {
		return NewViolation(Unique, "the timeline already has an event with the key %s", key)
	}
	if c.Gate != "" && c.council.GateIndex(c.Gate) < 0 {
		return NewViolation(Gates, "gate %q not found", c.Gate)
	}
	var found bool
	if c.cause, found = c.parentState.GetEvent(c.Cause); !found && (c.Type() != events.ProjectCreated || !c.Cause.IsZero()) {
		return NewViolation(Cause, "the event's cause %s is not an earlier event of this timeline", c.Cause)
	}
	return nil
}

func (c *checker) checkEmits() *Violation {
	var isAllowed bool
	t := c.Type()
	switch t.Authors() {
	case events.ByAnyone:
		isAllowed = true
	case events.ByOwner:
		isAllowed = c.signer.Role == config.Owner || c.isMergedByOwner()
	case events.ByPerson:
		isAllowed = c.department == nil
	case events.ByPersonOrDepartment:
		isAllowed = c.department == nil || c.department.CanEmit(t)
	case events.ByDepartment:
		isAllowed = c.department != nil && c.department.CanEmit(t)
	}
	switch {
	case isAllowed:
		return nil
	case t == events.ProjectCreated || t == events.ConfigChanged:
		return NewViolation(Emits, "only an owner may change the configuration, and %s is not an owner", c.signer.Name)
	case t == events.BudgetCorrected:
		return RequireOwner(c.council, c.signer, "correct the cost of a call")
	}
	return NewEmitsViolation(c.signer.Name, t)
}

// NewEmitsViolation returns the violation for a signer that may not append events of type t.
func NewEmitsViolation(signer string, t events.Type) *Violation {
	return NewViolation(Emits, "%s may not append %s", signer, t)
}

func (c *checker) checkReconfiguration() *Violation {
	if violation := c.loadCouncil(); violation != nil {
		return violation
	}
	// Forbid lowering the format only from format 3 on, because formats 1 and 2 allowed it and their logs must still verify.
	if c.council.Format >= 3 && c.newCouncil.Format < c.council.Format {
		violation := NewViolation(Config, "the log has format %d, which cannot be lowered to %d", c.council.Format, c.newCouncil.Format)
		violation.Remedy = fault.Remedy{Hint: "Restore the `format` line in " + events.SettingsFile + "."}
		return violation
	}
	if c.council.Work != nil && c.newCouncil.Work == nil {
		return &Violation{Rule: Config, Detail: "a project with work items must keep its [work] table", Remedy: fault.Remedy{Hint: "Put the table back."}}
	}
	// Forbid renaming, moving or removing an opened gate, because earlier events refer to it.
	for i, gate := range c.council.Gates {
		if c.parentState.GetGate(gate.Name).IsOpened() && c.newCouncil.GateIndex(gate.Name) != i {
			return &Violation{
				Rule: Config, Detail: "gate " + gate.Name + " has opened, so it must keep its name and position in " + events.SettingsFile,
				Remedy: fault.Remedy{Hint: "Change only the gates that have not opened."},
			}
		}
	}
	return nil
}
