package harness

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"spiral/events"
	"spiral/events/bundle"
	"spiral/gateway/calls"
	"spiral/gateway/rules"
)

// These constants limit the counts and sizes in one answer. With the round cap, they bound the work that a model can cause.
const (
	maxFlags  = 200
	maxAsks   = 20
	maxOrders = 200
	// maxMetadataBytes is the maximum size of an answer excluding its files. The metadata is stored in commit messages.
	maxMetadataBytes = 256 << 10
)

// parseAnswer decodes and validates text, and stores the result in c. The gateway validates the resulting events again.
func (c *conversation) parseAnswer(ctx context.Context, text string) error {
	if c.turns != nil {
		return c.parseEntries(ctx, text)
	}
	entries, err := bundle.SplitAnswer(text, 1)
	if err != nil {
		return newSyntaxError(err)
	}
	c.response.Answer, err = c.parseEntry(ctx, entries[0])
	return err
}

func newSyntaxError(cause error) error {
	return fmt.Errorf("it is not the JSON object asked for: %w", cause)
}

func (c *conversation) parseEntry(ctx context.Context, entry string) (answer bundle.Answer, err error) {
	if err := bundle.DecodeEntry(entry, &answer); err != nil {
		return answer, newSyntaxError(err)
	}
	// Check the decoded answer for secrets, because JSON escapes can hide a secret from the gateway's redaction.
	if name := c.Gateway.Keys.Secrets.DescribeFirstSecret(fmt.Sprint(answer)); name != "" {
		return answer, fmt.Errorf("it holds %s", name)
	}
	if err := validateSize(&answer); err != nil {
		return answer, err
	}
	if c.isLoop() {
		answer.Calls, answer.Reads = slices.Concat(answer.Reads, answer.Calls), nil
	}
	switch {
	case len(answer.Calls) > 0 && !c.isLoop():
		return answer, errors.New("this task has no `calls`")
	case len(answer.Calls) > 0 && c.isAgentSession():
		return answer, errAgentCalls
	case len(answer.Calls) > 0:
		return answer, c.validateCalls(&answer)
	case len(answer.Reads) > 0:
		return answer, c.validateReads(answer.Reads)
	}
	return answer, c.validateFinalAnswer(ctx, &answer)
}

func (c *conversation) validateFinalAnswer(ctx context.Context, answer *bundle.Answer) error {
	if c.traits != nil && strings.TrimSpace(answer.Summary) == "" {
		return errors.New("it has no summary")
	}
	return c.Validate(ctx, answer)
}

func validateSize(answer *bundle.Answer) error {
	if len(answer.Files)+len(answer.Delete) > bundle.MaxFiles || len(answer.Flags) > maxFlags || len(answer.Asks)+len(answer.Offers) > maxAsks {
		return fmt.Errorf("an answer may have %d files, %d flags and %d asks and offers", bundle.MaxFiles, maxFlags, maxAsks)
	}
	if len(fmt.Sprint(answer.Summary, answer.Findings, answer.Flags, answer.Asks, answer.Rulings, answer.Offers, answer.Reads)) > maxMetadataBytes {
		return fmt.Errorf("apart from its files, an answer may have %d bytes", maxMetadataBytes)
	}
	for _, file := range answer.Files {
		if len(file.Text) > bundle.MaxFileSize || strings.ContainsRune(file.Text, 0) {
			return fmt.Errorf("%q must be text of at most %d bytes", file.Path, bundle.MaxFileSize)
		}
	}
	return nil
}

// WrapViolation returns an error that records attemptedPayload as denied by violation, or nil if violation is nil.
func WrapViolation(violation *rules.Violation, attemptedPayload events.Payload) error {
	if violation == nil {
		return nil
	}
	return &calls.ForbiddenError{Violation: violation, AttemptedPayload: attemptedPayload}
}

func (w *artifactWake) validateAnswer(role events.Role, directions []string, answer *bundle.Answer) error {
	if len(answer.Edits) > 0 {
		return errors.New("this task gives whole files, not edits")
	}
	if err := w.validateWrites(role, answer); err != nil {
		return err
	}
	if err := w.validateRulings(role, answer); err != nil {
		return err
	}
	if err := validateTreatments(role, directions, answer.Treatments); err != nil {
		return err
	}
	for _, flag := range answer.Flags {
		if err := w.validateFlag(w.Snapshot, flag); err != nil {
			return err
		}
	}
	for _, ask := range answer.Asks {
		if err := w.validateAsk(ask); err != nil {
			return err
		}
	}
	return nil
}

func (w *artifactWake) checkEmit(payload events.Payload) error {
	if w.Department.CanEmit(payload.Type()) {
		return nil
	}
	return WrapViolation(rules.NewEmitsViolation(w.Department.Name, payload.Type()), payload)
}

func (w *artifactWake) validateWrites(role events.Role, answer *bundle.Answer) error {
	writes, revision := listWrites(answer), new(events.Revision)
	if len(writes) == 0 {
		return nil
	}
	if err := w.checkEmit(revision); err != nil {
		return err
	}
	if err := WrapViolation(w.Gateway.CheckWrites(w.Snapshot, w.Department, writes), revision); err != nil {
		return err
	}
	if role == events.Critic || w.issuesRulings() {
		return errors.New("this role writes no files")
	}
	seenPaths := make(map[string]bool, len(writes))
	for _, write := range writes {
		if !w.isInTarget(write.Path) {
			return WrapViolation(rules.NewViolation(rules.OwnedPaths, "%q must be inside the task's target %s", write.Path, w.Target), revision)
		}
		if seenPaths[write.Path] {
			return fmt.Errorf("%q must be named once", write.Path)
		}
		seenPaths[write.Path] = true
	}
	return nil
}

func (w *artifactWake) validateRulings(role events.Role, answer *bundle.Answer) error {
	if !w.issuesRulings() || role == events.Critic {
		if len(answer.Rulings) > 0 {
			return WrapViolation(rules.NewEmitsViolation("this role of "+w.Department.Name, events.RulingIssued), new(events.Ruling))
		}
		return nil
	}
	for number := 1; number <= max(len(w.disputes), len(answer.Rulings)); number++ {
		i := slices.IndexFunc(answer.Rulings, func(r bundle.Ruling) bool { return r.Dispute == number })
		if i < 0 || number > len(w.disputes) {
			return fmt.Errorf("each of the %d disputes needs exactly one ruling", len(w.disputes))
		}
		if err := w.validateRuling(answer.Rulings[i]); err != nil {
			return err
		}
	}
	return nil
}

func (w *artifactWake) validateRuling(ruling bundle.Ruling) error {
	flag, council := &w.disputes[ruling.Dispute-1], w.Snapshot.Council()
	target, payload, orders := w.interpretRuling(ruling)
	if violation := rules.CheckRuling(council, flag, target, payload); violation != nil {
		return errors.New(violation.Detail)
	}
	if len(orders) > maxOrders {
		return fmt.Errorf("a ruling may have %d orders", maxOrders)
	}
	if ruling.Decision == events.Uphold && target != flag.Target {
		orders = append(orders, bundle.Order{Path: target, Change: payload.Reason})
	}
	for _, order := range orders {
		isNewFile := w.Snapshot.HasActiveWriter(order.Path) && fs.ValidPath(strings.TrimSuffix(order.Path, "/"))
		if !w.Snapshot.GetLock(order.Path).Exists() && !isNewFile {
			return fmt.Errorf("there is no artifact %q to revise", order.Path)
		}
		if violation := rules.CheckRuling(council, flag, order.Path, &events.Ruling{Decision: events.Uphold, Reason: order.Change, OrderFor: flag.RaiseEvent.ID}); violation != nil {
			return fmt.Errorf("the order for %q: %s", order.Path, violation.Detail)
		}
	}
	return nil
}
