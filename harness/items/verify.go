package items

import (
	"context"
	"strings"

	"spiral/events"
	"spiral/events/bundle"
	"spiral/gateway/codebase"
	"spiral/store/code/changes"
)

// runTriage verifies the base before any model is called, and routes the item by its estimated risk.
func (s *step) runTriage(ctx context.Context) error {
	base, err := s.code.FetchBaseTip(ctx)
	if err != nil {
		return err
	}
	if lastCheck, _ := s.Snapshot.GetVerification(base); !lastCheck.Passed && !s.item.AllowBrokenBase {
		// Hold the "base" lock, so that concurrently triaged items share one verification of the base.
		if err := s.Gateway.Repo.NewLock("base").WaitWithLock(ctx, func() error { return s.verifyBase(ctx, base) }); err != nil || s.item.IsBaseBroken {
			return err
		}
	}
	estimatedRouting, err := s.estimateRouting(ctx, base)
	if err != nil {
		return err
	}
	return s.finishWithReport(ctx, &events.Triage{Base: base, Routing: estimatedRouting})
}

// estimateRouting returns the route that the item's description suggests for a change on base.
func (s *step) estimateRouting(ctx context.Context, base events.Hash) (events.Routing, error) {
	description, err := s.Timeline().ReadItemDescription(&s.item)
	if err != nil {
		return events.Routing{}, err
	}
	council := s.Snapshot.Council()
	estimate, err := s.code.EstimateChange(ctx, base, s.item.Name, description)
	if err != nil {
		return events.Routing{}, err
	}
	return codebase.RouteChange(council, estimate), nil
}

func (s *step) verifyBase(ctx context.Context, base events.Hash) error {
	if err := s.Gateway.Refresh(ctx); err != nil {
		return err
	}
	currentState := s.Gateway.State()
	switch lastCheck, _ := currentState.GetVerification(base); {
	case lastCheck.Passed:
		return nil
	case lastCheck.Position > max(s.item.Position, s.item.SteeringPosition, currentState.GetLock(events.SettingsFile).LastWrite.Position):
		return s.finishWithReport(ctx, &events.Evidence{Kind: events.BaseChecks, Commit: base, Summary: lastCheck.Summary, Tests: lastCheck.Tests})
	}
	outcome, err := s.code.VerifyBase(ctx, s.item.Name, base)
	evidence, output := s.describeOutcome(events.BaseChecks, base, outcome)
	switch {
	case err != nil:
		return err
	case !evidence.Passed:
		return s.finishWithReport(ctx, evidence, output)
	}
	return s.appendReports(ctx, func(r *reporter) { r.addReport(s.name, s.RecorderActor(), evidence, output) })
}

// describeOutcome converts outcome to evidence about commit and its record, without secrets.
func (s *step) describeOutcome(kind events.EvidenceKind, commit events.Hash, outcome codebase.Outcome) (*events.Evidence, bundle.RecordFile) {
	for _, texts := range [][]string{outcome.Holds, outcome.Tests.Failing, outcome.Tests.Flaky, outcome.Tests.Fixed} {
		for i, text := range texts {
			texts[i] = s.Sanitize(text)
		}
	}
	return &events.Evidence{
		Kind: kind, Commit: commit, Passed: outcome.Passed, Summary: events.TruncateLine(s.Sanitize(outcome.Summary), maxSummaryLength), Tests: outcome.Tests, Holds: outcome.Holds,
	}, newTextRecord(s.Sanitize(outcome.Output))
}

// refactorNotice starts the summary of a refactor's verification, which reviewers and the pull request show.
const refactorNotice = "Declared a refactor, so it has no new test and must not change behavior. "

// verifyChange runs the repository's own build and tests on change.
func (s *step) verifyChange(ctx context.Context, change *changes.Change) (*events.Evidence, bundle.RecordFile, error) {
	outcome, err := s.code.VerifyChange(ctx, s.item.Name, change)
	if outcome.Passed && s.item.IsPureRefactor() {
		outcome.Summary = refactorNotice + outcome.Summary
	}
	evidence, output := s.describeOutcome(events.Checks, change.Head, outcome)
	return evidence, output, err
}

func newTextRecord(text string) bundle.RecordFile {
	return bundle.RecordFile{Name: bundle.FormatRecordFileName(0), Text: text}
}

func (s *step) runVerify(ctx context.Context) error {
	evidence, output, err := s.verifyChange(ctx, s.change)
	if err != nil {
		return err
	}
	return s.finishWithReport(ctx, evidence, output)
}

// runProve runs the change's tests on the base, where they must fail.
func (s *step) runProve(ctx context.Context) error {
	outcome, err := s.code.ProveChange(ctx, s.item.Name, s.change)
	if err != nil {
		return err
	}
	evidence, output := s.describeOutcome(events.RegressionProof, s.change.Head, outcome)
	return s.finishWithReport(ctx, evidence, output)
}

// addBaseTests tells a step that writes or runs code which tests fail without the change.
func (b *requestBuilder) addBaseTests() {
	tests := b.item.BaseTests
	if b.name.IsReview() || len(tests.Failing)+len(tests.Flaky) == 0 {
		return
	}
	var text strings.Builder
	text.WriteString("These tests already fail on the base. They do not fail the change. Fix one only if the item is about it, and never remove or skip one.\n")
	for _, name := range tests.Failing {
		text.WriteString("- " + name + "\n")
	}
	for _, name := range tests.Flaky {
		text.WriteString("- " + name + " (flaky)\n")
	}
	b.addPart(bundle.Evidence, string(events.BaseChecks), text.String(), nil)
}
