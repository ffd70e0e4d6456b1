package items

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"spiral/events"
	"spiral/events/bundle"
	"spiral/events/routing"
	"spiral/gateway/codebase"
	"spiral/gateway/rules"
	"spiral/harness"
	"spiral/store/code/changes"
)

// These constants limit the counts and sizes in a step's answer, and so the size of an item's index row and bundles.
const (
	maxNoteBytes  = 32 << 10
	maxEntries    = 20
	maxEntryBytes = 1000
)

// validation holds the values that validateAnswer derived from the last answer.
type validation struct {
	newChange *changes.Change
	verdict   *events.Verdict
	citations []*events.Evidence
	// localErr is a failure on this machine, not in the answer. The answer is still recorded, to avoid paying for it twice.
	localErr error
}

// validateAnswer returns an error if answer cannot be recorded as the step's result.
func (s *step) validateAnswer(ctx context.Context, answer *bundle.Answer) error {
	s.validation = validation{}
	edits := listEdits(answer)
	isTooLong := func(text string) bool { return len(text) > maxEntryBytes }
	switch {
	case len(answer.Flags)+len(answer.Asks)+len(answer.Offers)+len(answer.Rulings)+len(answer.Treatments) > 0:
		return errors.New("the step of a work item has no flags, asks, offers, rulings or treatments; put open questions in `unknowns`")
	case len(answer.Note) > maxNoteBytes || max(len(answer.Findings), len(answer.Evidence), len(answer.Unknowns)) > maxEntries || slices.ContainsFunc(answer.Unknowns, isTooLong) ||
		slices.ContainsFunc(answer.Findings, func(finding events.Finding) bool { return isTooLong(finding.Path + finding.Problem) }):
		return fmt.Errorf("a note may have %d bytes, and findings, evidence and unknowns %d entries of %d bytes each", maxNoteBytes, maxEntries, maxEntryBytes)
	case len(edits) > 0 && !s.name.IsEdit():
		return harness.WrapViolation(rules.NewViolation(rules.Items, "the step %s changes no code", s.name), new(events.CodeChange))
	}
	answer.Unknowns = slices.DeleteFunc(answer.Unknowns, func(question string) bool { return strings.TrimSpace(question) == "" })
	switch answer.Question = strings.TrimSpace(answer.Question); {
	case answer.Question != "":
		return s.validateQuestion(answer)
	case s.name.IsEdit():
		return s.validateEdits(ctx, answer.Summary, edits)
	case s.name.IsReview():
		return s.validateVerdict(ctx, answer)
	case s.name == routing.Supervise && answer.Verdict != events.Pass && answer.Verdict != events.Fail:
		return fmt.Errorf("its verdict must be %s or %s", events.Pass, events.Fail)
	case s.name != routing.Supervise && strings.TrimSpace(answer.Note) == "":
		return errors.New("it has no note")
	}
	return nil
}

// listEdits converts an answer's files, edits and deletions to edits of the code.
func listEdits(answer *bundle.Answer) (edits []changes.Edit) {
	for _, file := range answer.Files {
		edits = append(edits, changes.Edit{Path: file.Path, New: file.Text})
	}
	for _, edit := range answer.Edits {
		edits = append(edits, changes.Edit{Path: edit.Path, Old: edit.Old, New: edit.New})
	}
	for _, path := range answer.Delete {
		edits = append(edits, changes.Edit{Path: path, Delete: true})
	}
	return edits
}

// validateEdits sets s.newChange to the session's files with edits applied, unless the step has changed nothing.
func (s *step) validateEdits(ctx context.Context, summary string, edits []changes.Edit) error {
	refusal, err := s.createChange(ctx, summary, edits)
	if _, isInvalid := errors.AsType[*changes.InvalidEditError](err); isInvalid {
		return err
	} else if refusal != "" {
		return errors.New(strings.TrimPrefix(refusal, "- "))
	}
	s.localErr = err // returned after the answer is recorded
	return nil
}

func (s *step) createChange(ctx context.Context, summary string, edits []changes.Edit) (refusal string, err error) {
	files, refusal, err := s.session.PreviewEdits(ctx, edits)
	if err != nil || refusal != "" {
		return refusal, err
	}
	if _, paths, err := s.code.DiffFiles(ctx, s.item.Head(), files); err != nil || len(paths)+len(edits) == 0 {
		return "", err
	}
	if s.name == routing.Test {
		summary = s.item.Change.Summary
	}
	draft, err := codebase.DraftCommit(s.Gateway, &s.item, s.Department.Name, summary, s.causeTime)
	if draft.Files = files; err == nil {
		s.newChange, err = s.code.CreateChange(ctx, draft)
	}
	return "", err
}
