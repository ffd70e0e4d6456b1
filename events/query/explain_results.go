package query

import (
	"fmt"
	"strings"

	"spiral/events"
	"spiral/events/bundle"
	"spiral/events/config"
)

// resultFactor is the relevance of the result of a command or a tool, relative to that of the event whose wake obtained it.
const resultFactor = 0.3

// addResultGrounds adds the results of the commands and outside tools that ran in the wake of event, which is on t.
func (s *groundSearch) addResultGrounds(t Timeline, event *Event, relevance float64, route []Passage) error {
	task := getPayloadTask(event.Payload)
	department, subscription := t.State.Council().FindSubscription(task)
	if subscription == nil || !t.hasEvent(event.ID) || !hasInvocations(t.State.Council(), department, subscription) {
		return nil
	}
	wake, err := t.ReadWake(*event, task)
	for i := range wake.Spans {
		span := &wake.Spans[i]
		if span.Actor.Role != events.Script {
			continue
		}
		ground := Ground{Kind: ResultGround, Event: span.ID, By: Actor{Actor: span.Actor}, Statement: describeResult(span), Text: span.Answer, Route: route, relevance: relevance * resultFactor}
		// Omit a repeated statement, such as that the same check also passed for an earlier version.
		if !s.resultStatements[ground.Statement] {
			s.resultStatements[ground.Statement] = true
			s.addGround(ground)
		}
	}
	return err
}

func hasInvocations(council *config.Council, department *config.Department, task *config.Subscription) bool {
	return task.Command != "" || len(council.ListCommandChecks(task))+len(department.Scripts)+len(department.Servers) > 0
}

func describeResult(span *Span) string {
	switch request := span.Request; request.Model {
	case bundle.CheckModel:
		exitLine, output, _ := strings.Cut(span.Answer, "\n")
		if exitLine == bundle.PassedCheckLine {
			return "the check " + request.Target + " passed"
		}
		return fmt.Sprintf("the check %s reported %s", request.Target, quoteText(output))
	case bundle.CommandModel:
		command, _ := request.FindPart(bundle.Argument, "command")
		return fmt.Sprintf("%s ran %s", request.Department, quoteText(command.Text))
	case bundle.ToolModel:
		return fmt.Sprintf("the outside tool %s answered %s with %s", request.Target, events.TruncateLine(request.FindPartText(bundle.Argument), 120), quoteText(span.Answer))
	default:
		return fmt.Sprintf("the script %s printed %s", request.Target, quoteText(span.Answer))
	}
}

// addChainResults adds the results that led to the FLAGs of the explanation's chain, and to its origin if that is not a file.
func (s *groundSearch) addChainResults() error {
	origin := &s.explanation.Origin
	for _, event := range s.explanation.Chain {
		if event.Type == events.FlagRaised || event.ID == origin.Event.ID && origin.path == "" {
			if err := s.addResultGrounds(origin.Timeline, &event, 1, nil); err != nil {
				return err
			}
		}
	}
	return nil
}
