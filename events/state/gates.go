package state

// Gate records when a gate opened and closed. OpenEvent is zero until the gate opens, and ClosedAt until it closes.
type Gate struct {
	OpenEvent EventRef
	ClosedAt  int64
	// LatestEvent is the event that last opened or closed the gate.
	LatestEvent EventRef
	// Ledger is the total spending when the gate closed.
	Ledger Totals
}

// IsOpened reports whether the gate has opened, whether or not it has closed since.
func (g Gate) IsOpened() bool { return g.OpenEvent.Position > 0 }

// GetGate returns a gate's row.
func (s *State) GetGate(name string) Gate { return gates.GetOrZero(s.view, name) }

// FindCurrentGate returns the index of the first gate that has not closed, and whether it is open. If all gates have closed,
// index is the number of gates.
func (s *State) FindCurrentGate() (index int, isOpen bool) {
	for i, gate := range s.council.Gates {
		if row := s.GetGate(gate.Name); row.ClosedAt == 0 {
			return i, row.IsOpened()
		}
	}
	return len(s.council.Gates), false
}

// CurrentGateName returns the name of the current gate, or of the last gate if all have closed.
func (s *State) CurrentGateName() string {
	index, _ := s.FindCurrentGate()
	return s.council.Gates[min(index, len(s.council.Gates)-1)].Name
}

func (f *reducer) openGate() {
	gates.Put(f.view, f.Step.Gate, Gate{OpenEvent: f.ref, LatestEvent: f.ref})
	f.wakeForGate(f.Step.Gate)
}

// wakeForGate wakes the tasks of an opened gate that have not run yet.
func (f *reducer) wakeForGate(name string) {
	gate := f.State.GetGate(name)
	for department, subscription := range f.council.ListSubscriptions() {
		if subscription.Gate != name || !gate.IsOpened() {
			continue
		}
		for id, task := range f.ListTaskInstances(department.Name, subscription.Name) {
			if !task.HasWorked {
				f.addReason(id, Reason{Kind: GateReason, Event: gate.OpenEvent})
			}
		}
	}
}

func (f *reducer) closeGate() {
	gates.Update(f.view, f.Step.Gate, func(gate *Gate) {
		gate.ClosedAt, gate.LatestEvent, gate.Ledger = f.ref.Position, f.ref, f.SumAccounts()
	})
}
