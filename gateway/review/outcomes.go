package review

import (
	"context"
	"strings"

	"spiral/events"
	"spiral/events/query"
	"spiral/events/state"
)

// replyToRelayedComments replies to each relayed comment whose outcome the pull request now shows.
func (c *conversation) replyToRelayedComments(ctx context.Context, t query.Timeline) error {
	for i := range c.comments {
		comment := &c.comments[i]
		id, isRelayed := t.State.GetRelayedEvent(c.computeKey(comment))
		if !isRelayed || c.hasReply(comment) {
			continue
		}
		outcome, err := describeOutcome(t, id)
		if err != nil {
			return err
		}
		if outcome != (reply{}) {
			c.replyOnce(ctx, comment, outcome)
		}
	}
	return ctx.Err()
}

// describeOutcome returns the reply to the comment that became the event id, or zero while the council has not acted on it.
func describeOutcome(t query.Timeline, id events.ID) (reply, error) {
	switch flag, isFlag := t.State.GetFlag(id); {
	case flag.Open && !flag.IsWithdrawal():
		return reply{}, nil
	case flag.Target == "" && flag.IsStandingNote():
		return describeProjectNote(t, &flag)
	case !isFlag || flag.IsWithdrawal():
		return reply{heading: "Recorded", text: "as event " + id.Short() + "."}, nil
	case flag.IsWithdrawn():
		return reply{heading: "Closed:", text: flag.Resolution}, nil
	case flag.Resolution == "":
		return reply{heading: "Closed without a change."}, nil
	default:
		return describeFileNote(t, &flag)
	}
}

// describeFileNote reports the revision for the closed note flag, or why the file does not have the requested change.
func describeFileNote(t query.Timeline, flag *state.Flag) (reply, error) {
	note, err := t.ReadNote(flag)
	if err != nil {
		return reply{}, err
	}
	if note.Status == query.NoteCopied || note.Status == query.NoteUnchanged {
		return reply{"Not carried out.", note.Status.Describe(), formatWithdrawal(note.ID)}, nil
	}
	return reply{flag.AssignedTask.Department() + " has revised this:", flag.Resolution, formatWithdrawal(note.ID)}, nil
}

// describeProjectNote lists the files that were revised for the note flag. It returns zero if the note is pending.
func describeProjectNote(t query.Timeline, flag *state.Flag) (reply, error) {
	switch note, err := t.ReadNote(flag); {
	case err != nil || note.Status == query.NotePending:
		return reply{}, err
	case note.Status == query.NoteUnrouted || len(note.RevisedPaths) == 0:
		return reply{"No artifact was revised for this note. Later work follows it.", note.Ruling, formatWithdrawal(note.ID)}, nil
	default:
		return reply{"Revised for this note:", strings.Join(note.RevisedPaths, ", "), formatWithdrawal(note.ID)}, nil
	}
}

func formatWithdrawal(note events.ID) string {
	return "To take the note back, write `/withdraw " + note.Short() + "`."
}
