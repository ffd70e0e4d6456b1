// Package state computes the state of a timeline as a pure fold of its events into keyed tables.
//
// [State.Apply] takes one valid event and updates a few rows. Due tasks, open FLAGs and ASKs, freezes and spending are
// maintained incrementally, so no query reads the history.
package state

import (
	"encoding/binary"
	"iter"
	"slices"

	"spiral/events"
	"spiral/events/config"
	"spiral/events/table"
)

// Schema is the index schema version. Increment it when the layout or meaning of a row changes; this invalidates every index.
const Schema = 50

// The state tables. The parts of a composite key are separated by a NUL byte.
var (
	heads           = table.New[Head]('H')
	councils        = table.New[*config.Council]('C')
	skills          = table.New[int]('V')                     // key: department
	eventRows       = table.NewGrowing[EventRow]('e')         // key: reversed event ID
	usedKeys        = table.NewGrowing[bool]('k')             // key: idempotency key
	effects         = table.NewGrowing[events.Hash]('x')      // key: cause, position
	pathEvents      = table.NewGrowing[PathEvent]('h')        // key: path, descending position
	locks           = table.New[Lock]('l')                    // key: path
	tasks           = table.New[Task]('t')                    // key: task
	dueTasks        = table.New[DueCounts]('o')               // key: task
	reasons         = table.New[Reason]('r')                  // key: task, path or event ID
	evaluatedInputs = table.New[events.Hash]('s')             // key: task, path
	taskCounts      = table.New[int]('T')                     // key: department
	flags           = table.New[Flag]('f')                    // key: event ID
	openFlags       = table.New[bool]('F')                    // key: event ID
	personFlags     = table.New[bool]('j')                    // key: event ID
	orders          = table.New[events.ID]('d')               // key: ID of the upheld FLAG, ID of the order
	taskFlags       = table.New[events.ID]('c')               // key: task, descending position
	asks            = table.New[Ask]('a')                     // key: event ID
	openAsks        = table.New[bool]('A')                    // key: event ID
	guessedAsks     = table.New[bool]('G')                    // key: event ID
	topics          = table.New[events.ID]('q')               // key: topic
	waiters         = table.New[events.TaskID]('w')           // key: ASK ID, task
	proposals       = table.New[Proposal]('p')                // key: event ID
	gates           = table.New[Gate]('g')                    // key: name
	reservations    = table.NewGrowing[Reservation]('R')      // key: event ID
	responses       = table.NewGrowing[RecordedResponse]('n') // key: request hash
	failedCalls     = table.NewGrowing[events.ID]('&')        // key: request hash
	bookings        = table.NewGrowing[Booking]('b')          // key: timeline, reservation ID
	accounts        = table.New[Totals]('m')                  // key: timeline, gate, department, role, model, round
	scopeUsage      = table.New[int64]('u')                   // key: scope
	raisedCaps      = table.New[int64]('U')                   // key: scope
	offers          = table.New[Offer]('O')                   // key: event ID
	candidates      = table.New[[]OfferCandidate]('P')        // key: task
	offerCounts     = table.New[int]('N')                     // key: gate, department
	forks           = table.New[Fork]('/')                    // single row
	funding         = table.New[forkFunding]('$')             // key: timeline
	promotions      = table.New[EventRow]('^')                // key: position
	claims          = table.New[Claim]('L')                   // single row
	forfeits        = table.New[Booking]('X')                 // key: machine
	reviews         = table.New[Review]('v')                  // single row
	relayedEvents   = table.New[events.ID]('y')               // key: idempotency key
	targetCosts     = table.New[Totals]('M')                  // key: target
	stops           = table.New[int64]('S')                   // key: department
	gateActivities  = table.New[GateActivity]('D')            // key: department, gate

	autonomies = table.New[[]events.AutonomyChange]('Y') // single row
)

// State is a timeline at one event.
type State struct {
	view    *table.View
	head    Head
	council *config.Council
}

// Head is the newest event of a state. Positions count events from 1.
type Head struct {
	Position int64
	ID       events.ID
	Commit   events.Hash
	Tree     events.Hash
	Genesis  events.Hash
	// Fork is the timeline's name, or empty on main. It prefixes the keys of the ledger's rows.
	Fork string
	// LastChangePosition is the position of the last event that changed an artifact.
	LastChangePosition int64
	// LastByPerson is the ID of the newest event by a person.
	LastByPerson events.ID
	// FailedRun is the run.failed event that suspends unattended runs, or zero. A person's event or new work clears it.
	FailedRun events.ID
	// MaxID is the greatest event ID. IDs mostly increase, so most new IDs are known to be unique without a lookup.
	MaxID events.ID
	// IsCarryingOver is true from a genesis that names a previous log until that log's state has been carried over.
	IsCarryingOver bool
}

// New returns the state stored in base. A nil base is the state before genesis.
func New(base table.Base) *State {
	s := &State{view: table.NewView(base)}
	s.head, _ = heads.Get(s.view, "")
	s.council, _ = councils.Get(s.view, "")
	return s
}

// Head returns the newest event.
func (s *State) Head() Head { return s.head }

// Council returns the current configuration, or nil before genesis.
func (s *State) Council() *config.Council { return s.council }

// Rows returns the table view, which the index persists.
func (s *State) Rows() *table.View { return s.view }

// Err returns the first error from reading the index. If it is not nil, all results read from the state are invalid.
func (s *State) Err() error { return s.view.Err() }

// Snapshot returns a copy that later events do not change. Only the state's writer may call it.
func (s *State) Snapshot() *State {
	return &State{view: s.view.Snapshot(), head: s.head, council: s.council}
}

// RunAtomically calls operation, and rolls back the events that it applied if it returns an error.
func (s *State) RunAtomically(operation func() error) error {
	savedState := *s
	err := s.view.RunAtomically(operation)
	if err != nil {
		*s = savedState
	}
	return err
}

// SkillVersion returns the number of changes to the directory of department.
func (s *State) SkillVersion(department string) int { return skills.GetOrZero(s.view, department) }

func encodeIDKey(id events.ID) string { return string(id[:]) }

func decodeIDKey(key string) events.ID { return events.ID([]byte(key)) }

func joinKey(first, second string) string { return first + "\x00" + second }

func encodeAscending(position int64) string {
	return string(binary.BigEndian.AppendUint64(nil, uint64(position))[3:])
}

func encodeDescending(position int64) string { return encodeAscending(^position) }

// appendCopy appends item to a copy of list, leaving the backing array of list unmodified.
func appendCopy[T any](list []T, item T) []T { return append(slices.Clip(list), item) }

// scanSuffixes yields the rows whose keys start with prefix, with the prefix removed from each key.
func scanSuffixes[Row any](view *table.View, rows table.Table[Row], prefix string) iter.Seq2[string, Row] {
	return func(yield func(string, Row) bool) {
		for key, row := range rows.Scan(view, prefix) {
			if !yield(key[len(prefix):], row) {
				return
			}
		}
	}
}
