package query

import (
	"slices"

	"spiral/events"
	"spiral/events/config"
	"spiral/events/plan"
	"spiral/events/state"
	"spiral/events/work"
)

// Status is the summary of a project. It depends only on the log, so it is the same in every clone.
type Status struct {
	Gate        string           `json:"gate"`
	IsConverged bool             `json:"converged"`
	Done        bool             `json:"done"`
	Convergence plan.Convergence `json:"convergence"`
	Gates       []GateStatus     `json:"gates"`
	Departments []Department     `json:"departments"`
	// Asks is the number of open ASKs, blocking or not. Guesses is the number of ASKs resolved by a guess.
	Asks    int        `json:"asks"`
	Guesses int        `json:"guesses"`
	Offers  int        `json:"offers"`
	Ledger  LedgerLine `json:"ledger"`
	Events  int64      `json:"events"`
	Head    events.ID  `json:"head"`
	// UnroutedNotes lists the standing notes on the whole project for which the Director ordered no revision.
	UnroutedNotes []Note               `json:"unrouted_notes,omitempty"`
	Outdated      []OutdatedDepartment `json:"outdated,omitempty"`
	// Work is nil in a project without work items.
	Work *WorkStatus `json:"work,omitempty"`
}

// maxStatusItems is the maximum number of work items in a status, which bounds the time to compute the status.
const maxStatusItems = 30

// WorkStatus counts the work items in each state, and lists up to maxStatusItems open items.
type WorkStatus struct {
	States []StateCount `json:"states"`
	Open   []WorkItem   `json:"open"`
}

// StateCount is the number of work items in a state.
type StateCount struct {
	State work.State `json:"state"`
	Items int        `json:"items"`
}

// Stage is the lifecycle state of a gate.
type Stage string

// The stages of a gate.
const (
	Unopened Stage = "unopened"
	Open     Stage = "open"
	Closed   Stage = "closed"
)

// GateStatus is the name and stage of one gate.
type GateStatus struct {
	Name  string `json:"name"`
	Stage Stage  `json:"stage"`
}

// DepartmentStatus is the current activity of a department.
type DepartmentStatus string

// The department statuses, in descending priority.
const (
	// Asking means that the department has an open ASK.
	Asking DepartmentStatus = "asking"
	// Revising means that the department must address an upheld FLAG or a note.
	Revising DepartmentStatus = "revising"
	// Due means that the department has unevaluated inputs.
	Due DepartmentStatus = "due"
	// Later means that the department works only at gates that have not opened.
	Later DepartmentStatus = "later"
	// Current means that the department has evaluated all of its inputs.
	Current DepartmentStatus = "current"
)

// Department is one row of the convergence table.
type Department struct {
	Name     string           `json:"name"`
	Status   DepartmentStatus `json:"word"`
	Tasks    int              `json:"tasks"`
	DueCount int              `json:"due"`
	Flags    int              `json:"flags"`
	Asks     int              `json:"asks"`
}

// GetStatus returns the summary of the project.
func (t Timeline) GetStatus() (Status, error) {
	s := t.State
	convergence := plan.ComputeConvergence(s)
	status := Status{
		Gate: s.CurrentGateName(), IsConverged: convergence.IsConverged(), Done: plan.IsDone(s, convergence), Convergence: convergence,
		Departments: t.listDepartmentRows(), Ledger: t.SumLedger(), Events: s.Head().Position, Head: s.Head().ID,
	}
	for _, gate := range s.Council().Gates {
		status.Gates = append(status.Gates, GateStatus{Name: gate.Name, Stage: getGateStage(s.GetGate(gate.Name))})
	}
	for range s.ListOpenAsks() {
		status.Asks++
	}
	for range s.ListGuessedAsks() {
		status.Guesses++
	}
	status.Offers, status.UnroutedNotes = len(t.listOfferItems()), t.listUnroutedNotes()
	if status.Outdated = t.ListOutdatedDepartments(); s.Council().Work != nil {
		status.Work = t.getWorkStatus()
	}
	return status, s.Err()
}

func (t Timeline) getWorkStatus() *WorkStatus {
	status := &WorkStatus{States: []StateCount{}}
	var openStates []work.State
	for _, state := range work.ListStates() {
		if count := t.State.CountItems(state); count > 0 {
			status.States = append(status.States, StateCount{state, count})
		}
		// List the most advanced states first.
		if !state.IsTerminal() {
			openStates = slices.Insert(openStates, 0, state)
		}
	}
	items, _ := t.ListItems(maxStatusItems, openStates...) // the caller checks State.Err
	status.Open = append([]WorkItem{}, items...)
	return status
}

func getGateStage(gate state.Gate) Stage {
	switch {
	case gate.ClosedAt > 0:
		return Closed
	case gate.IsOpened():
		return Open
	}
	return Unopened
}

func (t Timeline) listDepartmentRows() []Department {
	s, council := t.State, t.State.Council()
	rows := make([]Department, len(council.Order))
	for task := range s.ListDueTasks() {
		rows[council.DepartmentIndex(task.Department())].DueCount++
	}
	for flag := range s.ListOpenFlags() {
		if departmentIndex := council.DepartmentIndex(flag.AssignedTask.Department()); departmentIndex >= 0 {
			rows[departmentIndex].Flags++
		}
	}
	for ask := range s.ListOpenAsks() {
		for _, name := range t.State.ListAskingDepartments(&ask) {
			if departmentIndex := council.DepartmentIndex(name); departmentIndex >= 0 {
				rows[departmentIndex].Asks++
			}
		}
	}
	for i, name := range council.Order {
		rows[i].Name, rows[i].Tasks = name, s.CountTasks(name)
		rows[i].Status = t.getDepartmentStatus(&rows[i], &council.Departments[i])
	}
	return rows
}

func (t Timeline) getDepartmentStatus(row *Department, department *config.Department) DepartmentStatus {
	hasGateOpened := func(task config.Subscription) bool { return task.Gate == "" || t.State.GetGate(task.Gate).IsOpened() }
	switch {
	case row.Asks > 0:
		return Asking
	case row.Flags > 0:
		return Revising
	case row.DueCount > 0:
		return Due
	case len(department.Tasks) > 0 && !slices.ContainsFunc(department.Tasks, hasGateOpened):
		return Later
	}
	return Current
}

// ListAutonomyLevels returns the level of every department at every gate, grouped by department.
func (t Timeline) ListAutonomyLevels() (levels []events.AutonomyChange) {
	council := t.State.Council()
	for _, department := range council.Order {
		for _, gate := range council.Gates {
			levels = append(levels, events.AutonomyChange{Department: department, Gate: gate.Name, Level: t.State.GetAutonomy(department, gate.Name)})
		}
	}
	return levels
}
