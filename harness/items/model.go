package items

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"spiral/events"
	"spiral/events/bundle"
	"spiral/events/routing"
	"spiral/gateway/codebase"
	"spiral/harness"
	"spiral/harness/prompt"
)

// maxReadTurns is the maximum number of tool-use turns of a step without a tool loop. It is high because most code is not in the bundle.
const maxReadTurns = 10

func selectRole(name routing.Step) events.Role {
	if name.IsReview() {
		return events.Critic
	}
	return events.Generator
}

// runModelStep executes a step that needs a model.
func (s *step) runModelStep(ctx context.Context) error {
	s.session = s.openSession(ctx)
	request, err := s.assembleRequest(ctx)
	if err != nil {
		return err
	}
	answer, err := s.AskRole(ctx, s.buildRoleRequest(request))
	if s.isPermanentFailure(err) {
		return cmp.Or(s.reportFailure(ctx, errors.Unwrap(err)), err)
	} else if err = cmp.Or(err, s.localErr); err != nil {
		return err
	}
	answer.Summary = events.TruncateLine(answer.Summary, maxSummaryLength)
	body, record, err := s.buildReport(ctx, &answer)
	if err != nil {
		return err
	}
	return s.appendFinalReports(ctx, func(r *reporter) {
		report := body
		if verdict, isVerdict := body.(*events.Verdict); isVerdict {
			report = r.recordCitations(*verdict, answer.Actor)
		}
		// Append the lesson before the report, so that the next step's request includes the lesson.
		r.recordLesson(&answer)
		r.addReport(s.name, answer.Actor, report, record...)
	})
}

// buildRoleRequest returns the parameters of the step's conversation.
func (s *step) buildRoleRequest(request *bundle.Request) harness.RoleRequest {
	roleRequest := harness.RoleRequest{
		Role: selectRole(s.name), Bundle: request, Validate: s.validateAnswer, IsSuperseded: s.hasLostLease,
		Job: prompt.Job{Duty: s.extendDuty(selectDuty(s.name, s.HasExternalAgent())), HasScripts: len(s.Department.Scripts) > 0},
	}
	// A duty may have its own description of a tool.
	for _, tool := range s.session.ListTools() {
		if !slices.ContainsFunc(roleRequest.Job.Tools, func(described prompt.Tool) bool { return described.Name == tool.Name }) {
			roleRequest.Job.Tools = append(roleRequest.Job.Tools, prompt.Tool{Name: tool.Name, Description: tool.Description, Arguments: tool.Arguments})
		}
	}
	roleRequest.Job.IsStandalone = (s.name.IsReview() || hasLoop(s.name)) && !s.hasResources()
	if roleRequest.Job.IsLoop = hasLoop(s.name); roleRequest.Job.IsLoop {
		roleRequest.RunTools = s.session.UseTools
		if s.session.Log != nil {
			roleRequest.AgentTools = s.session.NewAgentSession()
		}
	} else {
		roleRequest.MaxReadTurns = maxReadTurns
		roleRequest.Tools = map[bundle.Tool]func(context.Context, bundle.ToolUse) (string, error){bundle.RepoRead: s.useTool, bundle.RepoSearch: s.useTool}
	}
	return roleRequest
}

func (s *step) useTool(ctx context.Context, toolUse bundle.ToolUse) (string, error) {
	results, err := s.session.UseTools(ctx, []bundle.ToolUse{toolUse}, nil)
	if err != nil {
		return "", err
	}
	return results[0].Text, nil
}

// recordCitations appends the code lines that verdict cites as evidence, and returns a copy of verdict with their ids.
func (r *reporter) recordCitations(verdict events.Verdict, actor events.Actor) *events.Verdict {
	verdict.Evidence = slices.Clone(verdict.Evidence)
	for _, citation := range r.citations {
		verdict.Evidence = append(verdict.Evidence, r.addReport(r.name, actor, citation))
	}
	return &verdict
}

// isPermanentFailure reports whether err means that the model cannot do the step, and not that it is temporarily unavailable.
func (s *step) isPermanentFailure(err error) bool {
	return harness.IsTaskError(err) && !harness.IsUnavailable(err) && !s.HasExternalAgent()
}

// buildReport converts a validated answer to the step's report and its record files.
func (s *step) buildReport(ctx context.Context, answer *harness.RoleResponse) (events.Report, []bundle.RecordFile, error) {
	evidence := &events.Evidence{Commit: s.item.Head(), Passed: true, Summary: answer.Summary, Call: answer.Call}
	switch {
	case answer.Question != "":
		evidence.Kind, evidence.Summary = events.ReporterQuestion, events.TruncateLine(answer.Question, maxSummaryLength)
		return evidence, nil, nil
	case s.name.IsReview():
		s.verdict.Summary, s.verdict.Call = answer.Summary, answer.Call
		return s.verdict, codebase.EncodeChange(s.change), nil
	case s.newChange != nil:
		return s.describeChange(ctx, answer)
	case s.name.IsEdit():
		evidence.Kind, evidence.Passed, evidence.Unknowns = events.Unchanged, false, answer.Unknowns
		return evidence, nil, nil
	case s.name == routing.Design:
		evidence.Kind, evidence.Unknowns, evidence.Passed = events.DesignNote, answer.Unknowns, !s.judgesDraft() || answer.Verdict != events.Fail
	case s.name == routing.Research:
		evidence.Kind = events.Findings
	default:
		evidence.Kind, evidence.Passed = events.Supervision, answer.Verdict == events.Pass
	}
	return evidence, []bundle.RecordFile{newTextRecord(answer.Note)}, nil
}

// describeChange returns the report of s.newChange, with the risk recomputed from its diff.
func (s *step) describeChange(ctx context.Context, answer *harness.RoleResponse) (events.Report, []bundle.RecordFile, error) {
	measuredChange, err := s.code.MeasureChange(ctx, s.newChange)
	if err != nil {
		return nil, nil, err
	}
	patchID, err := s.code.ComputePatchID(ctx, s.newChange)
	return &events.CodeChange{
		Summary: answer.Summary, Base: s.newChange.Base, Head: s.newChange.Head, PatchID: patchID, IsRefactor: answer.Refactor,
		Routing: new(codebase.RouteChange(s.Snapshot.Council(), measuredChange)), Unknowns: answer.Unknowns, Call: answer.Call,
	}, codebase.EncodeChange(s.newChange), err
}
