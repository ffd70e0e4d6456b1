//go:build unix

package items

import (
	"context"
	"errors"
	"strings"
	"testing"

	"spiral/events"
	"spiral/events/bundle"
	"spiral/events/routing"
	"spiral/gateway"
	"spiral/gateway/codebase"
	"spiral/gateway/gatewaytest"
)

// interceptingModel calls onReview before it answers a review.
type interceptingModel struct {
	*stepModel
	onReview func()
}

func (m interceptingModel) Call(ctx context.Context, request *bundle.Request) (string, events.Charge, error) {
	if routing.Step(request.Task) == routing.Review {
		m.onReview()
	}
	return m.stepModel.Call(ctx, request)
}

// The verdicts bypass the harness, as those of a modified runner would.
func TestRulesRequireEvidenceThatBearsOnTheChange(t *testing.T) {
	f := newItemFixture(t, map[string]string{"status.txt": "old\nkept\n", "license": "MIT\n"})
	errAccepted, reviewCount := errors.New("accepted"), 0
	// tryVerdict returns the rules' objection to a verdict, and appends nothing.
	tryVerdict := func(result events.VerdictResult, path string, line int, forgedPatch string) error {
		item, _ := f.gateway.State().GetItem("fix")
		lease, _ := item.FindLease(routing.Review)
		change, err := codebase.ReadRecordedChange(f.gateway, &item)
		if err != nil {
			return err
		}
		change.Patch = append(change.Patch, forgedPatch...)
		return f.gateway.Append(t.Context(), func(tx *gateway.Tx) error {
			draft := gateway.Draft{Cause: item.LatestEvent, Actor: events.Actor{Name: "writer", Role: events.Recorder}, Target: item.Target()}
			draft.Payload = &events.Evidence{StepRef: lease.StepRef, Kind: events.CodeCitation, Commit: item.Head(), Passed: true, Summary: path, Path: path, Line: line}
			citation, err := tx.Add(draft)
			if err != nil {
				return err
			}
			draft.Payload = &events.Verdict{StepRef: lease.StepRef, Version: 1, Verdict: result, Evidence: []events.ID{citation}, Confidence: new(1.0), Unknowns: []string{}}
			draft.Record = codebase.EncodeChange(change)
			if _, err := tx.Add(draft); err != nil {
				return err
			}
			return errAccepted
		})
	}
	model := interceptingModel{&stepModel{answersByStep: map[routing.Step][]bundle.Answer{
		routing.Implement: {newEditAnswer("status.txt", "fixed\nkept")}, routing.Review: {newVerdictAnswer(events.Pass, "status.txt:1")},
	}}, func() {
		reviewCount++
		for _, test := range []struct {
			result                events.VerdictResult
			path                  string
			line                  int
			forgedPatch, expected string
		}{
			{events.Pass, "status.txt", 1, "", "accepted"}, {events.Fail, "status.txt", 2, "", "accepted"},
			{events.Pass, "status.txt", 2, "", "no evidence bears"}, {events.Pass, "license", 1, "", "no evidence bears"}, {events.Fail, "license", 1, "", "no evidence bears"},
			{events.Pass, "license", 1, "diff --git a/license b/license\n", "record of the change"},
		} {
			if err := tryVerdict(test.result, test.path, test.line, test.forgedPatch); !strings.Contains(err.Error(), test.expected) {
				t.Errorf("%+v: %v", test, err)
			}
		}
	}}
	_, err := f.runSteps(t.Context(), model)
	if gatewaytest.Must(t, err); reviewCount != 1 {
		t.Errorf("%d reviews, expected 1", reviewCount)
	}
}
