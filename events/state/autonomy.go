package state

import (
	"cmp"
	"slices"

	"spiral/events"
)

// GateActivity records a department's activity at one gate and whether people intervened.
type GateActivity struct {
	// HasWorked is true if the department wrote an artifact. HasAsked is true if a person answered one of its ASKs.
	HasWorked, HasAsked bool
	// WasChanged is true if a person edited, annotated, undid or declined the department's work, or overrode its guess.
	WasChanged bool
}

// GetGateActivity returns a department's record at a gate.
func (s *State) GetGateActivity(department, gate string) GateActivity {
	return gateActivities.GetOrZero(s.view, joinKey(department, gate))
}

// GetAutonomy returns the level of department at gate. A level set by an event applies until [[autonomy]] in the settings
// changes.
func (s *State) GetAutonomy(department, gate string) events.Autonomy {
	for _, change := range slices.Backward(autonomies.GetOrZero(s.view, "")) {
		if change.Department == department && cmp.Or(change.Gate, gate) == gate {
			return change.Level
		}
	}
	return events.Asking
}

// ListAskingDepartments returns the names of the departments that depend on ask.
func (s *State) ListAskingDepartments(ask *Ask) (names []string) {
	for task := range s.ListWaitingTasks(ask.OpenEvent.ID) {
		names = append(names, task.Department())
	}
	if len(names) == 0 {
		return []string{ask.By}
	}
	return slices.Compact(names)
}

// GetStopPosition returns the position at which a person stopped department, or zero if it is not stopped.
func (s *State) GetStopPosition(department string) int64 { return stops.GetOrZero(s.view, department) }

// isSupervised reports whether every change to path requires a person's consent.
func (s *State) isSupervised(path string) bool {
	if len(autonomies.GetOrZero(s.view, "")) == 0 {
		return false
	}
	department, gate := s.findDepartmentAndGate(path)
	return s.GetAutonomy(department, gate) == events.Supervised
}

// findDepartmentAndGate returns the department that writes path and the gate that the work is charged to.
func (s *State) findDepartmentAndGate(path string) (department, gate string) {
	if owner, task := s.council.FindSubscription(s.council.FindWriterTask(path)); task != nil {
		return owner.Name, cmp.Or(task.Gate, s.CurrentGateName())
	}
	return "", ""
}

func (f *reducer) applyStop(stop *events.Stop) {
	if stop.Resume {
		stops.Delete(f.view, stop.Department)
	} else {
		stops.Put(f.view, stop.Department, f.ref.Position)
	}
}

func (f *reducer) setAutonomy(change events.AutonomyChange) {
	autonomies.Update(f.view, "", func(changes *[]events.AutonomyChange) { *changes = appendCopy(*changes, change) })
}

// raiseAutonomy applies increase to each gate that has a lower level.
func (f *reducer) raiseAutonomy(increase events.AutonomyChange) {
	for _, gate := range f.council.Gates {
		if increase.Gate = gate.Name; f.GetAutonomy(increase.Department, gate.Name).Rank() < increase.Level.Rank() {
			f.setAutonomy(increase)
		}
	}
}

func (f *reducer) mergeActivity(department, gate string, observedActivity GateActivity) {
	previousActivity := f.GetGateActivity(department, gate)
	if mergedActivity := (GateActivity{previousActivity.HasWorked || observedActivity.HasWorked, previousActivity.HasAsked || observedActivity.HasAsked, previousActivity.WasChanged || observedActivity.WasChanged}); mergedActivity != previousActivity {
		gateActivities.Put(f.view, joinKey(department, gate), mergedActivity)
	}
}

// trackActivity updates the GateActivity rows. It must run before updateLocks, which overwrites the writer of each changed file.
func (f *reducer) trackActivity() {
	recordObjection := func(path string) {
		if lock := f.GetLock(path); f.council.DepartmentIndex(lock.Writer) >= 0 {
			department, gate := f.findDepartmentAndGate(path)
			f.mergeActivity(department, gate, GateActivity{WasChanged: true})
		}
	}
	switch t := f.Type(); {
	case !f.ByPerson && t == events.ArtifactCommitted:
		f.mergeActivity(f.Actor.Name, f.Step.Gate, GateActivity{HasWorked: true})
	case !f.ByPerson:
	case t == events.FlagRaised:
		recordObjection(f.Target)
	case t == events.AskAnswered:
		f.trackAnswerActivity()
	default:
		for _, change := range f.Changes {
			recordObjection(change.Path)
		}
	}
}

func (f *reducer) trackAnswerActivity() {
	ask, _ := f.GetAsk(f.Cause)
	if !ask.Body.Kind.IsGuessable() || ask.Body.Kind == events.Detached || ask.Body.Kind == events.AssetApproval {
		return
	}
	for _, department := range f.ListAskingDepartments(&ask) {
		f.mergeActivity(department, ask.Gate, GateActivity{HasAsked: true, WasChanged: !ask.Body.IsAgreement(f.Payload.FormatDescription())})
	}
}
