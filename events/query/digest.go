package query

import (
	"cmp"
	"maps"
	"slices"

	"spiral/events"
	"spiral/events/state"
)

// maxExamples is the maximum number of example changes per department in a digest.
const maxExamples = 2

// Digest is the summary of a range of the timeline.
type Digest struct {
	Gate         string        `json:"gate"`
	Work         []Work        `json:"work"`
	Disputes     []Dispute     `json:"disputes"`
	Sheet        []Item        `json:"call_sheet"`
	Alternatives []Alternative `json:"roads"`
	// Notes lists the standing notes. It is set only for a review.
	Notes []Note `json:"notes,omitempty"`
	// Spent is the cost of the range, and Total is the cost of the whole timeline.
	Spent LedgerLine `json:"spent"`
	Total LedgerLine `json:"total"`
}

// Work summarizes the changes of one department or person.
type Work struct {
	By       string    `json:"by"`
	Files    int       `json:"files"`
	Examples []Example `json:"examples"`
}

// Example is one change, with the person's event or the guess that it originates from.
type Example struct {
	// Path is the event's target or, if it has none, one of the files that it changed.
	Path   string `json:"path"`
	Event  Event  `json:"event"`
	Origin Event  `json:"because"`
}

// Dispute is a FLAG together with its outcome.
type Dispute struct {
	ID           events.ID            `json:"id"`
	By           string               `json:"by"`
	ByPerson     bool                 `json:"by_person"`
	Target       string               `json:"target"`
	Flag         events.Flag          `json:"flag"`
	Open         bool                 `json:"open"`
	Decision     events.Decision      `json:"decision,omitempty"`
	Ruling       string               `json:"ruling,omitempty"`
	Ruled        events.ID            `json:"ruled,omitzero"`
	Alternatives []events.Alternative `json:"roads,omitempty"`
	// RevisePath is the artifact that had to be revised, and Resolution is its department's response.
	RevisePath string `json:"revise,omitempty"`
	Resolution string `json:"resolution,omitempty"`
	// AgainstPath is the artifact that contains Flag.AgainstQuote.
	AgainstPath string `json:"against,omitempty"`
	// Orders lists the ruling's orders.
	Orders []Order `json:"orders,omitempty"`
	// IsOrder is true if the dispute is one order, which only an artifact's annotations list. IsWithdrawal is true if it is the
	// withdrawal of a note.
	IsOrder      bool `json:"-"`
	IsWithdrawal bool `json:"withdrawal,omitempty"`
}

// ListQuotes returns both passages of a FLAG that reports a contradiction, or nil.
func (d Dispute) ListQuotes() []events.File {
	return d.Flag.ListConflictingQuotes(d.Target, d.AgainstPath)
}

// BuildDigest summarizes the changed paths, and the disputes and spending after afterPosition. ledger is the ledger total at
// afterPosition.
func (t Timeline) BuildDigest(paths []string, afterPosition int64, ledger state.Totals) (digest Digest, err error) {
	total := t.State.SumAccounts()
	if afterPosition < t.State.GetFork().Position {
		ledger = state.Totals{}
	}
	digest = Digest{Gate: t.State.CurrentGateName(), Total: newLedgerLine("total", total), Spent: newLedgerLine("spent", total.Sub(ledger))}
	if digest.Work, err = t.summarizeWork(paths); err != nil {
		return digest, err
	}
	digest.Disputes = t.ListDisputes(func(flag *state.Flag) bool { return flag.RaiseEvent.Position > afterPosition || flag.Open })
	digest.Alternatives = t.selectAlternatives(digest.Disputes, afterPosition, t.State)
	digest.Sheet, err = t.BuildCallSheet()
	return digest, err
}

// ListDisputes returns the FLAGs that satisfy include, highest priority first. The order is independent of task timing.
// A ruling's orders are listed in the dispute that it upheld, which is included if any of them is.
func (t Timeline) ListDisputes(include func(*state.Flag) bool) (disputes []Dispute) {
	for flag := range t.State.ListFlags() {
		if flag.IsOrder() {
			continue
		}
		var orders []state.Flag
		if flag.Decision == events.Uphold {
			orders = t.State.ListOrders(flag.RaiseEvent.ID)
		}
		if include(&flag) || slices.ContainsFunc(orders, func(order state.Flag) bool { return include(&order) }) {
			disputes = append(disputes, newDispute(&flag, orders))
		}
	}
	slices.SortStableFunc(disputes, func(a, b Dispute) int {
		return cmp.Or(comparePriority(&b, &a), cmp.Compare(a.Target, b.Target), cmp.Compare(a.By, b.By), cmp.Compare(a.Flag.Reason, b.Flag.Reason))
	})
	return disputes
}

func newDispute(flag *state.Flag, orders []state.Flag) Dispute {
	dispute := Dispute{
		ID: cmp.Or(flag.PromotionEvent, flag.RaiseEvent.ID), By: flag.By, ByPerson: flag.ByPerson, Target: flag.Target, Flag: flag.Body,
		Open:     flag.Open || slices.ContainsFunc(orders, func(order state.Flag) bool { return order.Open }),
		Decision: flag.Decision, Ruling: flag.Ruling, Ruled: flag.Ruled, Alternatives: flag.Alternatives, RevisePath: flag.RevisePath, Resolution: flag.Resolution,
		Orders: newOrders(orders), IsOrder: flag.IsOrder(), IsWithdrawal: flag.IsWithdrawal(),
	}
	if flag.Body.AgainstQuote != "" {
		dispute.AgainstPath = flag.AgainstPath
	}
	return dispute
}

// comparePriority ranks open disputes highest, then notes on the whole project, then blocking disputes, then those with a ruling.
func comparePriority(a, b *Dispute) int {
	listCriteria := func(d *Dispute) []bool {
		return []bool{d.Open && d.Flag.Severity != events.Note, d.Target == "", d.Flag.Severity == events.Block, d.Decision != "", d.Flag.Severity == events.Revise}
	}
	return slices.CompareFunc(listCriteria(a), listCriteria(b), compareBools)
}

func (t Timeline) summarizeWork(paths []string) (summaries []Work, err error) {
	locksByWriter := map[string][]state.Lock{}
	for _, path := range paths {
		if lock := t.State.GetLock(path); lock.Version > 0 {
			locksByWriter[lock.Writer] = append(locksByWriter[lock.Writer], lock)
		}
	}
	council := t.State.Council()
	for _, name := range slices.SortedFunc(maps.Keys(locksByWriter), func(a, b string) int {
		return cmp.Or(cmp.Compare(council.DepartmentIndex(a), council.DepartmentIndex(b)), cmp.Compare(a, b))
	}) {
		work := Work{By: name, Files: len(locksByWriter[name])}
		if work.Examples, err = t.selectExamples(locksByWriter[name]); err != nil {
			return nil, err
		}
		summaries = append(summaries, work)
	}
	return summaries, nil
}

// selectExamples returns up to maxExamples of the changes in locks, preferring revisions to first versions, and then the newest.
func (t Timeline) selectExamples(locks []state.Lock) (examples []Example, err error) {
	slices.SortFunc(locks, func(a, b state.Lock) int {
		return cmp.Or(cmp.Compare(min(b.Version, 2), min(a.Version, 2)), cmp.Compare(b.LastWrite.Position, a.LastWrite.Position))
	})
	for _, lock := range locks {
		if len(examples) == maxExamples || slices.ContainsFunc(examples, func(e Example) bool { return e.Event.ID == lock.LastWrite.ID }) {
			continue
		}
		example, err := t.readExample(lock)
		if err != nil {
			return nil, err
		}
		examples = append(examples, example)
	}
	return examples, nil
}

// readExample returns the last change to lock.
func (t Timeline) readExample(lock state.Lock) (example Example, err error) {
	if example.Event, err = t.ReadEventByID(lock.LastWrite.ID); err != nil {
		return example, err
	}
	example.Path = cmp.Or(example.Event.Target, lock.Path)
	for example.Origin, err = range t.ListCauses(example.Event.Commit) {
		if err != nil || example.Origin.Actor.IsPerson {
			break
		}
	}
	return example, err
}
