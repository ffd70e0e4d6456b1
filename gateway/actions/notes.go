package actions

import (
	"context"
	"strings"

	"spiral/events"
	"spiral/events/fault"
	"spiral/events/lazy"
	"spiral/events/state"
	"spiral/gateway"
)

// AddNote asks the department that writes path to revise it, without a ruling. quote is the passage that text refers to, or
// empty.
func (p *Person) AddNote(ctx context.Context, path, quote, text string) (*events.Event, error) {
	text, err := validateText(text, "a note")
	if err != nil {
		return nil, err
	}
	return p.appendEvent(ctx, func(s *state.State) (gateway.Draft, error) {
		lock := s.GetLock(path)
		if !lock.Exists() {
			return gateway.Draft{}, fault.New(fault.Failed, "%s is not a file in the log", path).WithHint("Specify one artifact.")
		}
		if s.Council().FindWriterTask(path) == "" {
			return gateway.Draft{}, fault.New(fault.Failed, "no department writes %s, so no task can act on a note", path).
				WithHint("Edit the file yourself.").WithStep(fault.Commit)
		}
		return gateway.Draft{
			Cause: lock.LastWrite.ID, Target: path, Against: events.Lock{Path: path, Blob: lock.Blob},
			Payload: &events.Flag{Severity: events.Revise, Reason: text, Quote: quote}}, nil
	})
}

// AddProjectNote records a note on the whole project, which stands until it is withdrawn.
func (p *Person) AddProjectNote(ctx context.Context, text string) (*events.Event, error) {
	text, err := validateText(text, "a note")
	if err != nil {
		return nil, err
	}
	return p.appendEvent(ctx, func(s *state.State) (gateway.Draft, error) {
		if !s.HasProjectNotes() {
			return gateway.Draft{}, newNoteFormatError(s, "a note on the whole project")
		}
		return gateway.Draft{Cause: s.GetLock(events.SettingsFile).LastWrite.ID, Payload: &events.Flag{Severity: events.Revise, Reason: text}}, nil
	})
}

// WithdrawNote withdraws the standing note id. The council then reverses the work that the note caused.
func (p *Person) WithdrawNote(ctx context.Context, id events.ID) (*events.Event, error) {
	return p.appendEvent(ctx, func(s *state.State) (gateway.Draft, error) { return p.draftWithdrawal(s, id) })
}

func (p *Person) draftWithdrawal(s *state.State, id events.ID) (draft gateway.Draft, err error) {
	note, _ := s.GetFlag(id)
	switch {
	case !note.ByPerson:
		return draft, fault.New(fault.Failed, "event %s is not a person's note", id.Short()).WithStep(fault.ListNotes)
	case !note.IsStandingNote():
		return draft, fault.New(fault.Refused, "note %s has been withdrawn", id.Short()).WithStep(fault.ListNotes)
	case !note.Open && !s.HasProjectNotes():
		return draft, newNoteFormatError(s, "withdrawing a note that the council has applied")
	case p.Via != "" && !s.HasProjectNotes():
		return draft, newNoteFormatError(s, "withdrawing a note in a pull request")
	}
	draft.Event = events.Event{Cause: id, Target: note.Target, Payload: p.newWithdrawal(id)}
	// A note that was imported from a fork is not an event of this timeline.
	if _, isOnTimeline := s.GetEvent(id); !isOnTimeline {
		draft.Cause = note.PromotionEvent
	}
	return draft, nil
}

func (p *Person) newWithdrawal(flag events.ID) *events.Resolution {
	return &events.Resolution{Flag: flag, Reason: "Withdrawn by " + p.Name + "."}
}

func newNoteFormatError(s *state.State, operation string) error {
	return fault.New(fault.Refused, "%s is not possible in this project's log format, %d", operation, s.Council().Format).
		WithStep(fault.PreviewUpgrade)
}

var fileExtensionPattern = lazy.Regexp(`\w\.[A-Za-z]\w+$`)

// IsPathLike reports whether text is one word with a path separator or a file extension. Such a word is probably a mistyped path,
// and not the text of a note.
func IsPathLike(text string) bool {
	return len(strings.Fields(text)) == 1 && (strings.ContainsAny(text, `/\`) || fileExtensionPattern().MatchString(text))
}
