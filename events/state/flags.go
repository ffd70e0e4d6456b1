package state

import (
	"iter"
	"slices"

	"spiral/events"
	"spiral/events/config"
)

// maxClosedFlagsPerTask limits the closed FLAGs that ListTaskFlags returns. A person's notes are always included.
const maxClosedFlagsPerTask = 200

// Flag is the current state of a FLAG.
type Flag struct {
	RaiseEvent  EventRef
	By          string
	ByPerson    bool
	Target      string
	AgainstPath string
	Body        events.Flag
	Open        bool
	// OfferReason is set if the FLAG was created by trying an OFFER.
	OfferReason string
	Decision    events.Decision
	Ruling      string
	// Ruled is the ID of the ruling, and Alternatives lists the options that the ruling rejected.
	Ruled        events.ID
	Alternatives []events.Alternative
	// PromotionEvent is the promotion that imported the FLAG from a fork, or zero.
	PromotionEvent events.ID
	// Resolution is the reason given for closing the FLAG.
	Resolution string
	// RevisePath is the artifact that must change, and AssignedTask is the task that must change it.
	RevisePath   string
	AssignedTask events.TaskID
	// Anchor is the referenced passage of RevisePath. When the passage moves, RevisePath is updated, and so is Target if the two
	// are equal.
	Anchor events.Anchor
}

// IsBlocking reports whether the FLAG keeps a gate open.
func (f *Flag) IsBlocking() bool { return f.Open && f.Body.Severity != events.Note }

// AwaitsRuling reports whether the FLAG is waiting for the Director's ruling.
func (f *Flag) AwaitsRuling() bool { return f.Open && f.Decision == "" && f.AssignedTask == "" }

// GetFlag returns a FLAG by its event's id.
func (s *State) GetFlag(id events.ID) (Flag, bool) { return flags.Get(s.view, encodeIDKey(id)) }

// ListFlags yields every FLAG.
func (s *State) ListFlags() iter.Seq[Flag] { return flags.ScanValues(s.view, "") }

// ListOpenFlags yields the FLAGs that are open.
func (s *State) ListOpenFlags() iter.Seq[Flag] { return flags.ScanSet(s.view, openFlags) }

// ListTaskFlags lists the FLAGs that a task raised or was assigned, oldest first.
func (s *State) ListTaskFlags(task events.TaskID) []Flag {
	var matchingFlags []Flag
	for _, id := range taskFlags.Scan(s.view, joinKey(string(task), "")) {
		if flag, _ := s.GetFlag(id); len(matchingFlags) < maxClosedFlagsPerTask || flag.Open || flag.ByPerson {
			matchingFlags = append(matchingFlags, flag)
		}
	}
	slices.Reverse(matchingFlags)
	return matchingFlags
}

// NeedsRuling reports whether a FLAG by signer is routed to the Director rather than directly to the target's writer.
func NeedsRuling(council *config.Council, signer string) bool {
	director := council.FindDepartmentWithPower(config.Director)
	return director != nil && director.Name != signer && council.DepartmentIndex(signer) >= 0
}

func (f *reducer) raiseFlag(body *events.Flag) {
	flag := Flag{
		RaiseEvent: f.ref, By: f.Actor.Name, ByPerson: f.ByPerson, Target: f.Target, AgainstPath: f.Against.Path, Body: *body, Open: true,
	}
	if body.Task != "" {
		f.addToTaskFlags(body.Task, &flag)
	}
	switch {
	case flag.Target == "":
		f.routeProjectNote(&flag)
	case NeedsRuling(f.council, flag.By):
		f.addReason(findRulingTask(f.council, flag.Target), Reason{Kind: FlagReason, Event: f.ref, About: f.ID})
	default:
		f.assignFlag(&flag, f.Target)
	}
	f.putFlag(flag)
}

// putFlag stores flag, and adds it to the tables that index it.
func (f *reducer) putFlag(flag Flag) {
	key := encodeIDKey(flag.RaiseEvent.ID)
	flags.Put(f.view, key, flag)
	if flag.Open {
		openFlags.Put(f.view, key, true)
	}
	if flag.ByPerson {
		personFlags.Put(f.view, key, true)
	}
	if flag.IsOrder() {
		orders.Put(f.view, encodeIDKey(flag.Body.Origin.Flag)+key, flag.RaiseEvent.ID)
	}
}

// findRulingTask returns the Director's task that rules on FLAGs for path.
func findRulingTask(council *config.Council, path string) events.TaskID {
	director := council.FindDepartmentWithPower(config.Director)
	taskIndex := slices.IndexFunc(director.Tasks, func(s config.Subscription) bool { return s.IsRulingTask(director) })
	return events.NewTaskID(director.Name, director.Tasks[taskIndex].Name, path)
}

func (f *reducer) applyRuling(ruling *events.Ruling) {
	if !ruling.OrderFor.IsZero() {
		f.applyOrder(ruling)
		return
	}
	flag, _ := f.GetFlag(f.Cause)
	flag.Decision, flag.Ruling, flag.Ruled, flag.Alternatives = ruling.Decision, ruling.Reason, f.ID, ruling.Alternatives
	isAssigned := ruling.Decision == events.Uphold && flag.Target != ""
	if isAssigned {
		f.assignFlag(&flag, f.Target)
	}
	flags.Put(f.view, encodeIDKey(f.Cause), flag)
	if !isAssigned {
		f.closeFlag(f.Cause)
	}
}

// applyOrder creates an upheld FLAG for the order's target, under the order's ID.
func (f *reducer) applyOrder(order *events.Ruling) {
	ruledFlag, _ := f.GetFlag(order.OrderFor)
	flag := Flag{
		RaiseEvent: f.ref, By: f.Actor.Name, Target: f.Target, AgainstPath: ruledFlag.Target, Open: true,
		Decision: events.Uphold, Ruling: order.Reason, Ruled: f.ID,
		Body: events.Flag{
			Severity: ruledFlag.Body.Severity, Reason: ruledFlag.Body.Reason,
			Origin: events.FlagOrigin{Flag: order.OrderFor, IsWithdrawal: ruledFlag.Body.Origin.IsWithdrawal},
		},
	}
	f.assignFlag(&flag, f.Target)
	// An order for a person's note is that person's action, so it uses no round.
	f.addReason(flag.AssignedTask, Reason{Kind: FlagReason, Event: f.ref, About: f.ID, UsesRound: ruledFlag.Target != "", IsContained: order.IsContained})
	f.putFlag(flag)
}

// assignFlag assigns flag to the task that writes path.
func (f *reducer) assignFlag(flag *Flag, path string) {
	flag.RevisePath, flag.AssignedTask, flag.Anchor = path, f.council.FindWriterTask(path), events.Anchor{Source: f.State.GetLock(path).Blob}
	f.addToTaskFlags(flag.AssignedTask, flag)
	f.addReason(flag.AssignedTask, Reason{Kind: FlagReason, Event: f.ref, About: flag.RaiseEvent.ID, UsesRound: !f.ByPerson})
}

func (f *reducer) addToTaskFlags(task events.TaskID, flag *Flag) {
	taskFlags.Put(f.view, joinKey(string(task), encodeDescending(flag.RaiseEvent.Position)), flag.RaiseEvent.ID)
}

func (f *reducer) resolveFlag(resolution *events.Resolution) {
	if note, _ := f.GetFlag(resolution.Flag); f.ByPerson && note.ByPerson && f.HasProjectNotes() {
		f.withdrawNote(&note)
	}
	flags.Update(f.view, encodeIDKey(resolution.Flag), func(flag *Flag) {
		// If a person closes a person's note, mark it as dropped, so that later wakes do not apply it.
		flag.Resolution, flag.Anchor.IsDropped = resolution.Reason, f.ByPerson && flag.ByPerson
	})
	f.closeFlag(resolution.Flag)
}

func (f *reducer) closeFlag(id events.ID) {
	flags.Update(f.view, encodeIDKey(id), func(flag *Flag) { flag.Open = false })
	openFlags.Delete(f.view, encodeIDKey(id))
}

// closeTaskFlags closes the FLAGs that are assigned to task or are pending as its wake reasons.
func (f *reducer) closeTaskFlags(task events.TaskID) {
	for _, flag := range f.ListTaskFlags(task) {
		if flag.Open && flag.AssignedTask == task {
			f.closeFlag(flag.RaiseEvent.ID)
		}
	}
	for _, reason := range f.ListReasons(task) {
		if reason.Kind == FlagReason {
			f.closeFlag(reason.About)
			f.removeReason(task, reason.encodeKey(task))
		}
	}
}
