package calls

import (
	"context"
	"errors"
	"slices"
	"sync"

	"spiral/events"
	"spiral/events/bundle"
	"spiral/events/config"
	"spiral/gateway"
)

func (c *call) findReusableAnswer(ctx context.Context) {
	// Never reuse the scripted model's answers, because they depend on more than the request.
	if c.FindAnswer == nil || c.request.Model == ScriptedName {
		return
	}
	if answer, found := c.FindAnswer(ctx, c.requestHash); found && c.checkAnswer(answer) == nil {
		c.isReused, c.reusedAnswer = true, answer
	}
}

// ScriptedName is the scripted model's name in spiral.toml.
const ScriptedName = config.ScriptedModel

// SiblingTimelines looks up answers on a project's other timelines, as they were at the first lookup.
type SiblingTimelines struct {
	Gateway *gateway.Gateway

	once      sync.Once
	timelines []*gateway.Gateway
}

// FindAnswer implements Options.FindAnswer. It skips a timeline that fails verification.
func (s *SiblingTimelines) FindAnswer(ctx context.Context, request events.Hash) (string, bool) {
	s.once.Do(func() {
		g := s.Gateway
		names, _ := gateway.ListTimelines(g.Repo)
		for _, name := range slices.DeleteFunc(names, func(name string) bool { return name == g.Timeline }) {
			if sibling, err := gateway.Open(ctx, g.Repo, g.Keys, name); err == nil {
				s.timelines = append(s.timelines, sibling)
			}
		}
	})
	for _, sibling := range s.timelines {
		if recordedResponse, found := sibling.State().GetRecordedResponse(request); found && sibling.State().Head().Genesis == s.Gateway.State().Head().Genesis {
			text, err := sibling.ReadRecordText(recordedResponse.Record, bundle.AnswerFile)
			return text, err == nil
		}
	}
	return "", false
}

// Close releases the timelines.
func (s *SiblingTimelines) Close() (err error) {
	for _, sibling := range s.timelines {
		err = errors.Join(err, sibling.Close())
	}
	return err
}
