package harness

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"spiral/events"
	"spiral/events/bundle"
	"spiral/events/config"
	"spiral/events/plan"
	"spiral/events/state"
)

// assembleRequest builds the generator's request, which the other roles' requests extend.
func (w *artifactWake) assembleRequest() (*bundle.Request, error) {
	request := &bundle.Request{
		Department: w.Department.Name, Task: w.Subscription.Name, Subject: w.Subject, Target: w.Target, TaskHistory: w.assembleHistory(),
	}
	for _, group := range []struct {
		kind  bundle.Kind
		locks []state.Lock
	}{
		{bundle.Skill, []state.Lock{w.Snapshot.GetLock(w.Department.FilePath(config.SkillFile))}},
		{bundle.Input, w.listInputs()},
		{bundle.Current, w.listOwnArtifacts()},
	} {
		for _, lock := range group.locks {
			part, err := w.readPart(group.kind, lock)
			if err != nil {
				return nil, err
			}
			request.Parts = append(request.Parts, part)
		}
	}
	diffs, err := w.buildDiffs()
	request.Parts = slices.Concat(request.Parts, diffs, w.buildDailies(), w.listNoteParts(func(note *state.Flag) bool { return note.Target == "" }))
	return request, err
}

// listInputs lists the task's inputs. Inputs shared by all subjects come first, so that a provider can cache them as a prefix.
func (w *artifactWake) listInputs() []state.Lock {
	patterns := slices.Clone(w.Subscription.Paths)
	if !w.Subscription.IsPartial { // addModelParts selects a partial task's reads
		patterns = append(patterns, w.Subscription.Reads...)
	}
	slices.SortStableFunc(patterns, func(a, b config.Pattern) int { return cmp.Compare(a.Capture(), b.Capture()) })
	locks := plan.ListArtifacts(w.Snapshot, patterns, w.Subject)
	for _, flag := range w.disputes {
		if !w.mustAddress(&flag) {
			continue
		}
		for _, path := range []string{flag.Target, flag.AgainstPath} {
			isListed := slices.ContainsFunc(locks, func(lock state.Lock) bool { return lock.Path == path })
			if lock := w.Snapshot.GetLock(path); lock.Exists() && !isListed && (w.issuesRulings() || !w.isInTarget(path)) {
				locks = append(locks, lock)
			}
		}
	}
	return locks
}

// isInTarget reports whether a path is inside the task's target.
func (w *artifactWake) isInTarget(path string) bool {
	return path == w.Target || strings.HasSuffix(w.Target, "/") && strings.HasPrefix(path, w.Target)
}

// mustAddress reports whether this wake must resolve flag or issue a ruling on flag.
func (w *artifactWake) mustAddress(flag *state.Flag) bool {
	return flag.Open && flag.AssignedTask == w.Task || w.issuesRulings() && flag.AwaitsRuling()
}

func (w *artifactWake) readPart(kind bundle.Kind, lock state.Lock) (bundle.Part, error) {
	part := bundle.Part{Kind: kind, Path: lock.Path, ByPerson: lock.ByPerson && !events.IsConfig(lock.Path), Shared: kind == bundle.Input && w.isShared(lock.Path)}
	storedText, err := w.Gateway.ReadText(lock.Blob)
	if part.Text = w.Sanitize(storedText); part.Text == storedText {
		part.Blob = lock.Blob
	}
	return part, err
}

// isShared reports whether path is an input for every subject of the task.
func (w *artifactWake) isShared(path string) bool {
	matchesEverySubject := func(pattern config.Pattern) bool { return pattern.Capture() == "" && pattern.MatchesSubject(path, "") }
	return w.Subject != "" && (slices.ContainsFunc(w.Subscription.Paths, matchesEverySubject) || slices.ContainsFunc(w.Subscription.Reads, matchesEverySubject))
}

func (w *artifactWake) buildDiffs() (parts []bundle.Part, err error) {
	for _, reason := range w.Reasons {
		if reason.Kind != state.PathReason || !w.TaskState.HasWorked {
			continue
		}
		oldText, err := w.readSanitized(w.Snapshot.GetEvaluatedVersion(w.Task, reason.Path))
		if err != nil {
			return nil, err
		}
		newText, err := w.readSanitized(w.Snapshot.GetLock(reason.Path).Blob)
		if err != nil {
			return nil, err
		}
		diff := "This file is new.\n"
		if oldText != "" {
			diff = udiff.Unified("last seen", "now", oldText, newText)
		}
		parts = append(parts, bundle.Part{Kind: bundle.Diff, Path: reason.Path, Text: diff})
	}
	return parts, nil
}

func (w *artifactWake) assembleHistory() bundle.TaskHistory {
	redact := w.Gateway.Keys.Secrets.Redact
	history := bundle.TaskHistory{Rationale: redact(w.TaskState.Rationale)}
	if slices.ContainsFunc(w.Reasons, func(reason state.Reason) bool { return reason.IsRedo }) {
		history.Redo = "Your skill has changed since you did this task. Do it again, so that all of its work follows the current skill."
	}
	w.disputes = sortFlags(slices.DeleteFunc(w.Snapshot.ListTaskFlags(w.Task), func(flag state.Flag) bool { return flag.Anchor.IsDropped }))
	if w.issuesRulings() {
		w.disputes = w.listFlagsToRule()
	}
	for i, flag := range w.disputes {
		history.Disputes = append(history.Disputes, bundle.Dispute{
			Number: i + 1, By: flag.By, ByPerson: flag.ByPerson, Decision: flag.Decision, Ruling: redact(flag.Ruling),
			Revise: flag.RevisePath, Offer: redact(flag.OfferReason), Due: w.mustAddress(&flag),
			Target: flag.Target, Against: flag.AgainstPath, Severity: flag.Body.Severity,
			Reason: redact(flag.Body.Reason), Suggested: redact(flag.Body.Suggested), Quote: redact(flag.Body.Quote),
			AgainstQuote: redact(flag.Body.AgainstQuote), IsWithdrawal: flag.Body.Origin.IsWithdrawal,
		})
	}
	if w.passages != nil {
		w.passages.describePassages(history.Disputes)
	}
	for _, id := range w.TaskState.Asks {
		ask, _ := w.Snapshot.GetAsk(id)
		history.Questions = append(history.Questions, bundle.Question{Question: redact(ask.Body.Question), Answer: redact(ask.Answer), Guessed: ask.IsGuessed})
	}
	treatmentAsks := w.ListTreatmentAsks(w.Snapshot)
	for _, ask := range treatmentAsks {
		history.Treatments = append(history.Treatments, ask.Body.Treatments...)
	}
	history.Directions = w.SelectDirections(treatmentAsks)
	for _, undo := range w.TaskState.Undos {
		if undo.IsActive {
			history.Undone = append(history.Undone, redact(undo.Summary))
		}
	}
	return history
}

// sortFlags sorts flags by the position of the person's event that they originate from, then by round, then by content. It
// ignores the positions of the council's own events, which depend on the completion order of wakes.
func sortFlags(flags []state.Flag) []state.Flag {
	slices.SortStableFunc(flags, func(a, b state.Flag) int {
		switch order := cmp.Compare(a.RaiseEvent.Origin, b.RaiseEvent.Origin); {
		case order != 0 || a.ByPerson && b.ByPerson:
			return order
		case a.ByPerson:
			return -1
		case b.ByPerson:
			return 1
		}
		return cmp.Or(cmp.Compare(a.RaiseEvent.Round, b.RaiseEvent.Round), cmp.Compare(a.By, b.By), cmp.Compare(a.Target, b.Target), cmp.Compare(a.Body.Reason, b.Body.Reason))
	})
	return flags
}

// listFlagsToRule lists the FLAGs that await a ruling, in an order that is independent of the completion order of wakes.
func (w *artifactWake) listFlagsToRule() (flags []state.Flag) {
	for _, reason := range w.Reasons {
		if flag, _ := w.Snapshot.GetFlag(reason.About); flag.AwaitsRuling() {
			flags = append(flags, flag)
		}
	}
	slices.SortStableFunc(flags, func(a, b state.Flag) int {
		return cmp.Or(cmp.Compare(a.By, b.By), cmp.Compare(a.Body.Reason, b.Body.Reason), cmp.Compare(a.Body.Severity, b.Body.Severity))
	})
	return flags
}

const (
	maxDailies           = 8
	maxDailiesLineLength = 200
)

// buildDailies returns, on a task's first wake, the rulings made at earlier gates. It includes only FLAGs on the task's subject
// that were raised before the previous gate closed, so that unrelated events cannot change the request.
func (w *artifactWake) buildDailies() []bundle.Part {
	council := w.Snapshot.Council()
	index := council.GateIndex(w.Subscription.Gate)
	if w.TaskState.HasWorked || index < 1 {
		return nil
	}
	gateClosePosition := w.Snapshot.GetGate(council.Gates[index-1].Name).ClosedAt
	concernsSubject := func(path string) bool {
		_, _, subject := council.FindWriterTask(path).Split()
		return w.Subject == "" || subject == w.Subject || w.Subscription.Paths[0].MatchesSubject(path, w.Subject)
	}
	disputes := w.Timeline().ListDisputes(func(flag *state.Flag) bool {
		return flag.RaiseEvent.Position < gateClosePosition && flag.Decision != "" && (concernsSubject(flag.Target) || concernsSubject(flag.RevisePath))
	})
	if len(disputes) == 0 {
		return nil
	}
	var text strings.Builder
	for _, d := range disputes[:min(len(disputes), maxDailies)] {
		fmt.Fprintf(&text, "- %s flagged %s: %s Ruling (%s): %s\n", d.By, d.Target, events.TruncateLine(d.Flag.Reason, maxDailiesLineLength), d.Decision, events.TruncateLine(d.Ruling, maxDailiesLineLength))
	}
	return []bundle.Part{{Kind: bundle.Dailies, Text: w.Sanitize(text.String())}}
}
