package harness

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"spiral/events"
	"spiral/events/bundle"
	"spiral/events/state"
	"spiral/gateway"
	"spiral/gateway/rules"
	"spiral/gateway/tools"
)

func (w *artifactWake) buildFlagBody(flag bundle.Flag) *events.Flag {
	body := tools.NewFlagPayload(flag)
	body.Task = w.Task
	return body
}

func (w *artifactWake) validateFlag(s *state.State, flag bundle.Flag) error {
	body := w.buildFlagBody(flag)
	if violation := rules.CheckFlag(s, w.Department.Name, flag.Target, body); violation != nil {
		return errors.New(violation.Detail)
	}
	return w.checkEmit(body)
}

// raiseFlag appends flag, unless it duplicates a FLAG on the same file version, or its target changed since the snapshot.
func (r *recorder) raiseFlag(answer *RoleResponse, flag bundle.Flag) {
	body := r.buildFlagBody(flag)
	body.Call = answer.Call
	event := r.NewEvent(answer.Actor, body)
	tools.SetFlagTarget(r.CurrentState, &event, flag)
	if r.CurrentState.HasKey(event.Key) || r.CurrentState.GetLock(flag.Target).Blob != r.Snapshot.GetLock(flag.Target).Blob || r.validateFlag(r.CurrentState, flag) != nil {
		return
	}
	r.Add(gateway.Draft{Event: event})
}

// interpretRuling returns the target and payload of ruling's own event, and the orders that follow it. The first order is merged
// into that event, unless the FLAG is a note on the whole project.
func (w *artifactWake) interpretRuling(ruling bundle.Ruling) (target string, payload *events.Ruling, orders []bundle.Order) {
	flag := &w.disputes[ruling.Dispute-1]
	payload = &events.Ruling{Decision: ruling.Decision, Reason: ruling.Reason, Alternatives: ruling.Alternatives, Task: w.Task}
	if ruling.Decision != events.Uphold {
		return flag.Target, payload, nil
	}
	if orders = slices.Clone(ruling.Orders); ruling.Revise != "" {
		orders = slices.Insert(orders, 0, bundle.Order{Path: ruling.Revise, Change: ruling.Reason})
	}
	if flag.Target == "" || len(orders) == 0 {
		return flag.Target, payload, orders
	}
	if orders[0].Change != payload.Reason {
		payload.Reason = strings.TrimSpace(payload.Reason + " " + orders[0].Change)
	}
	return orders[0].Path, payload, orders[1:]
}

// buildRulingFile returns the file of a ruling. Its path is derived from the FLAG, and so does not depend on when the ruling is
// made.
func (w *artifactWake) buildRulingFile(ruling bundle.Ruling) events.File {
	flag := &w.disputes[ruling.Dispute-1]
	target, payload, orders := w.interpretRuling(ruling)
	subject, outcome := flag.Target, "Overruled: "+flag.Target+" stands."
	switch ruling.Reason = payload.Reason; {
	case flag.Target == "":
		subject, outcome = "the whole project", "Routed"
	case ruling.Decision == events.Uphold:
		outcome = "Upheld: " + target + " is revised."
	}
	for i, order := range orders {
		if i == 0 {
			ruling.Reason += "\n\n## Orders\n"
		}
		ruling.Reason += "\n- " + order.Path + ": " + order.Change
	}
	for i, alternative := range ruling.Alternatives {
		if i == 0 {
			ruling.Reason += "\n\n## Roads not taken\n"
		}
		ruling.Reason += "\n- " + alternative.Option + " " + alternative.Reason
	}
	dir, name := path.Split(strings.TrimSuffix(flag.Target, path.Ext(flag.Target)))
	if flag.Target == "" {
		dir, name = "project", map[bool]string{false: "note", true: "withdrawal"}[flag.Body.Origin.IsWithdrawal]
	}
	return events.File{
		Path: fmt.Sprintf("%s%s/%s-%.8s.md", w.Target, makeSlug("on "+dir), makeSlug(name), events.NewKey(flag.By, flag.Target, flag.Body.Reason)),
		Text: fmt.Sprintf("# Ruling on %s\n\n## The FLAG, from %s (%s)\n\n%s\n\n## %s\n\n%s\n",
			subject, flag.By, flag.Body.Severity, flag.Body.Reason, outcome, ruling.Reason),
	}
}

func makeSlug(text string) string {
	words := strings.FieldsFunc(norm.NFC.String(strings.ToLower(text)), func(r rune) bool { return !unicode.In(r, unicode.L, unicode.N) })
	return fmt.Sprintf("%.48s", strings.Join(words, "-"))
}

func (r *recorder) issueRuling(ruling bundle.Ruling) {
	flag, _ := r.CurrentState.GetFlag(r.disputes[ruling.Dispute-1].RaiseEvent.ID)
	if !flag.AwaitsRuling() {
		return
	}
	target, payload, orders := r.interpretRuling(ruling)
	payload.Call = r.proposal.Call
	draft := gateway.Draft{Event: r.NewEvent(r.proposal.Actor, payload)}
	draft.Cause, draft.Round, draft.Target = flag.RaiseEvent.ID, flag.RaiseEvent.Round, target
	file := r.buildRulingFile(ruling)
	if r.CurrentState.GetProtection(r.CurrentState.GetLock(file.Path), flag.RaiseEvent.Origin) == state.Unprotected {
		draft.Writes = []gateway.Write{{Path: file.Path, Text: strings.ReplaceAll(file.Text, "\x00", "")}}
	}
	rulingID := r.Add(draft)
	// A Director that did not receive every input cannot know that its orders are complete.
	isContained := ruling.IsContained && flag.Target == "" && !r.proposal.hasOmissions
	for _, order := range orders {
		event := r.NewEvent(r.proposal.Actor, &events.Ruling{
			Decision: events.Uphold, Reason: order.Change, Task: r.Task, Call: r.proposal.Call, OrderFor: flag.RaiseEvent.ID, IsContained: isContained,
		})
		event.Cause, event.Round, event.Target = rulingID, flag.RaiseEvent.Round, order.Path
		r.Add(gateway.Draft{Event: event})
	}
}

// closeFlags resolves the FLAGs assigned to the task. If a blocking FLAG is unaddressed, it opens a stalemate ASK instead.
func (r *recorder) closeFlags() {
	assignedFlags := slices.DeleteFunc(r.Snapshot.ListTaskFlags(r.Task), func(snapshotFlag state.Flag) bool {
		flag, _ := r.CurrentState.GetFlag(snapshotFlag.RaiseEvent.ID)
		return snapshotFlag.AssignedTask != r.Task || !flag.Open || r.isRelocatedAway(snapshotFlag.RaiseEvent.ID)
	})
	if r.awaitsPerson || len(assignedFlags) == 0 {
		return
	}
	hasChanges, filesState, reason := r.hasChanges, r.CurrentState, cmp.Or(r.revisionSummary, r.proposal.Summary)
	if r.isRecheck && !r.hasHeldProposal {
		hasChanges, filesState, reason = false, r.Snapshot, "" // a repair for a check addresses no FLAG
	}
	isUnaddressed := func(flag state.Flag) bool { return r.isUnaddressed(filesState, flag) }
	if !hasChanges && r.consentAskID.IsZero() && !r.Snapshot.IsRetired(r.Task) && slices.ContainsFunc(assignedFlags, isUnaddressed) {
		r.openStalemate()
		return
	}
	for _, flag := range assignedFlags {
		event := r.NewEvent(r.RecorderActor(), &events.Resolution{Flag: flag.RaiseEvent.ID, Reason: cmp.Or(reason, "Dealt with.")})
		event.Target = flag.Target
		r.Add(gateway.Draft{Event: event})
	}
}

// isUnaddressed reports whether flag is blocking, and its files in s have not changed since it was raised.
func (r *recorder) isUnaddressed(s *state.State, flag state.Flag) bool {
	isRelocated := slices.ContainsFunc(r.relocations, func(relocation events.Relocation) bool { return relocation.ID == flag.RaiseEvent.ID })
	return flag.IsBlocking() && !isRelocated && max(s.GetLock(flag.Target).LastWrite.Position, s.GetLock(flag.RevisePath).LastWrite.Position) < flag.RaiseEvent.Position
}
