package items

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"spiral/events"
	"spiral/events/bundle"
	"spiral/events/fault"
	"spiral/events/routing"
	"spiral/events/state"
	"spiral/events/work"
	"spiral/gateway"
	"spiral/gateway/calls"
	"spiral/harness"
)

// reporter appends a step's reports in one transaction. Each report is the cause of the next.
type reporter struct {
	*step
	harness.Appender
	cause events.ID
}

// addReport appends body as a report of the step called name, and returns its id.
func (r *reporter) addReport(name routing.Step, actor events.Actor, body events.Report, record ...bundle.RecordFile) events.ID {
	*body.ReportedStep() = events.StepRef{Step: name, Worker: r.worker.key}
	event := r.NewEvent(actor, body)
	event.Cause = r.cause
	id := r.Add(gateway.Draft{Event: event, Record: record})
	if work.IsStepResult(body) {
		r.cause = id
	}
	return id
}

// appendReports appends the reports that addReports adds, without ending the wake. It returns ErrSuperseded if a person or a
// configuration change has revoked the step. If another worker has claimed the step, the gateway rejects the reports.
func (s *step) appendReports(ctx context.Context, addReports func(*reporter)) error {
	r, wasClaimed := new(reporter), s.isClaimed
	var item work.Item
	err := s.Executor.AppendResult(ctx, s.Gateway, func(tx *gateway.Tx) error {
		*r, s.isClaimed = reporter{step: s, Tx: tx, CurrentState: tx.State(), cause: s.Cause.ID}, wasClaimed
		currentItem, _ := r.CurrentState.GetItem(s.item.Name)
		if s.hasLostLease(r.CurrentState) && (currentItem.SteeringPosition != s.item.SteeringPosition || r.CurrentState.Council() != s.Snapshot.Council()) {
			return calls.ErrSuperseded
		}
		if !s.isClaimed {
			r.Err = s.claimLease(tx)
		}
		addReports(r)
		item, _ = r.CurrentState.GetItem(s.item.Name)
		return r.Err
	})
	if err == nil {
		s.item, s.Cause.ID, s.recordedEvents = item, r.cause, append(s.recordedEvents, r.Events...)
	}
	return err
}

// appendFinalReports adds the step's last reports, and ends the wake.
func (s *step) appendFinalReports(ctx context.Context, addReports func(*reporter)) error {
	return s.appendReports(ctx, func(r *reporter) {
		addReports(r)
		r.endWake()
	})
}

func (r *reporter) endWake() {
	r.Add(gateway.Draft{Event: r.NewEvent(r.RecorderActor(), &events.Wake{Task: r.Task, Outcome: r.Outcome, Calls: r.CallIDs})})
}

// finishWithReport ends the wake with one report that no model produced.
func (s *step) finishWithReport(ctx context.Context, body events.Report, record ...bundle.RecordFile) error {
	return s.appendFinalReports(ctx, func(r *reporter) { r.addReport(s.name, s.RecorderActor(), body, record...) })
}

// maxSummaryLength is the maximum length of a report's summary, which is stored in the item's index row.
const maxSummaryLength = 1000

const (
	memoryDir = "memory/"
	// maxMemoryBytes is the maximum size of a department's memory file. The oldest lessons are removed first.
	maxMemoryBytes  = 4 << 10
	maxLessonLength = 300
)

func (s *step) memoryPath() string { return memoryDir + s.Department.Name + ".md" }

// findMemoryBlob returns the memory file's blob at the step's cause. Other items keep appending to the file, and a restarted
// wake must build the same request to reuse its recorded answer.
func (s *step) findMemoryBlob() events.Hash {
	for pathEvent := range s.Snapshot.ListPathEvents(s.memoryPath()) {
		if pathEvent.Version > 0 && pathEvent.Position <= s.Cause.Position {
			return pathEvent.Blob
		}
	}
	return events.Hash{}
}

// recordLesson appends the answer's lesson to the memory file, unless that file is protected.
func (r *reporter) recordLesson(answer *harness.RoleResponse) {
	lock, line := r.CurrentState.GetLock(r.memoryPath()), "- "+events.TruncateLine(answer.Lesson, maxLessonLength)+"\n"
	if strings.TrimSpace(answer.Lesson) == "" || !r.Department.CanWrite(lock.Path) || !r.Department.CanEmit(events.ArtifactCommitted) ||
		r.CurrentState.GetProtection(lock, r.Cause.Origin) != state.Unprotected {
		return
	}
	text, err := r.Gateway.ReadText(lock.Blob)
	if r.Err = cmp.Or(r.Err, err); strings.Contains(text, line) {
		return
	}
	for text += line; len(text) > maxMemoryBytes; {
		_, text, _ = strings.Cut(text, "\n")
	}
	revision := &events.Revision{Summary: events.TruncateLine(answer.Lesson, maxLessonLength), Task: r.Task, Call: answer.Call}
	if lock.Exists() {
		revision.ReplacedVersions = []events.Lock{{Path: lock.Path, Blob: lock.Blob}}
	}
	event := r.NewEvent(answer.Actor, revision)
	event.Target = lock.Path
	r.Add(gateway.Draft{Event: event, Writes: []gateway.Write{{Path: lock.Path, Text: text, Mode: lock.Mode}}})
}

// reportFailure ends the step with evidence of cause, which makes the router escalate the item.
func (s *step) reportFailure(ctx context.Context, cause error) error {
	hint := s.describeRemedy(fault.FindRemedy(cause))
	summary := s.Gateway.Keys.Secrets.Redact(strings.TrimSpace(cause.Error() + ". " + hint))
	return s.finishWithReport(ctx, &events.Evidence{Kind: events.Blocker, Summary: events.TruncateLine(summary, maxSummaryLength)})
}

// runEscalate opens the item's ASK. Items that are blocked by the same failing base share one ASK.
func (s *step) runEscalate(ctx context.Context) error {
	decision := s.item.Next
	ask := &events.Ask{
		Kind: events.Escalation, Blocking: true, Topic: events.NewKey(string(events.Escalation), s.item.Name),
		Question: fmt.Sprintf("%q needs you: %s. What should happen?", s.item.Title, strings.TrimRight(decision.Reason, ".")),
		Changes:  fmt.Sprintf("%q gives it fresh fix cycles, and %q ends it.", events.RetryItem, events.Cancel),
		Options:  []string{string(events.RetryItem), string(events.Cancel)}, Guess: string(events.RetryItem), Done: s.item.Change.Summary,
		Next: fmt.Sprintf("Any other answer goes to implement as an instruction. `spiral work show %s` has the change and its evidence.", s.item.Name),
	}
	if decision.WaivableRequirement != "" {
		ask.Options = append(ask.Options, events.Accept)
		ask.Changes += fmt.Sprintf(" %q overrules that; it must still pass the repository's checks.", events.Accept)
	}
	if decision.WaivableRequirement == work.TestsKept {
		ask.Changes = fmt.Sprintf("%q lets it be merged with this effect on the tests, %q verifies it again, and %q ends it.", events.Accept, events.RetryItem, events.Cancel)
	}
	if decision.WaivableRequirement == work.Trusted {
		ask.Changes = fmt.Sprintf("%q has the commit verified and reviewed with the rest, %q reads the branch again, and %q ends the item.", events.Accept, events.RetryItem, events.Cancel)
		ask.Next = fmt.Sprintf("`spiral work show %s` has the diff. To reject the commit, force-push the branch without it.", s.item.Name)
	}
	if s.item.IsBaseBroken {
		ask.Topic, ask.Question = events.NewKey(string(events.Escalation), decision.Reason), fmt.Sprintf("Nothing was spent, because %s. What should happen?", strings.TrimRight(decision.Reason, "."))
		ask.Changes = fmt.Sprintf("%q verifies the base again, once you have mended it or [work.verify] in spiral.toml. %q starts from it as it is, but only named failing tests are excused, and %q ends the items.", events.RetryItem, events.Accept, events.Cancel)
		ask.Next = fmt.Sprintf("`spiral work show %s` has the output.", s.item.Name)
	}
	if err := s.rewordForDialogue(ask); err != nil {
		return err
	}
	return s.appendFinalReports(ctx, func(r *reporter) {
		existingAsk, exists := r.CurrentState.FindAskByTopic(ask.Topic)
		id := existingAsk.OpenEvent.ID
		if !exists || !existingAsk.IsOpen() {
			id = r.Add(gateway.Draft{Event: s.NewEvent(s.RecorderActor(), ask)})
		}
		r.addReport(s.name, s.RecorderActor(), &events.ItemEscalation{Reason: decision.Reason, Ask: id})
	})
}
