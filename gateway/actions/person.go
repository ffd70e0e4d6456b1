// Package actions implements the operations that people perform on a project. Every user interface calls the same function for
// each operation.
package actions

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"spiral/events"
	"spiral/events/config"
	"spiral/events/fault"
	"spiral/events/state"
	"spiral/gateway"
)

// MaxTextBytes is the maximum size of an answer, a note or a commit message.
const MaxTextBytes = 64 << 10

// Person performs operations on a timeline, signed with the person's key.
type Person struct {
	Gateway *gateway.Gateway
	Name    string
	// Via is the department that signs on behalf of the person. Key identifies the relayed forge comment.
	Via string
	Key events.Key
	// CheckCouncil validates a changed council before it is recorded.
	CheckCouncil CouncilCheck
	// CheckAnswer, if set, returns an error for an answer that the asking department cannot use.
	CheckAnswer AnswerCheck
	// HasAppended is true once the person's event is appended, after which the operation must not be retried.
	HasAppended bool
	// TextOnlyPrefixes lists the path prefixes of the artifacts that must be non-empty UTF-8 text.
	TextOnlyPrefixes []string
}

// IdentifyPerson returns the first person on the roster whose private key is on this machine.
func IdentifyPerson(g *gateway.Gateway, check CouncilCheck) (*Person, error) {
	roster := g.State().Council().Roster
	i := slices.IndexFunc(roster, func(signer config.Signer) bool { return signer.IsPerson() && g.Keys.HasKey(&signer) })
	if i < 0 {
		return nil, fault.New(fault.Failed, "no person on this project's roster has a key in %s", g.Keys.Dir).
			WithStep(fault.Join)
	}
	return &Person{Gateway: g, Name: roster[i].Name, CheckCouncil: check}, nil
}

// appendEvent appends the event that buildDraft drafts from the latest state. If the draft's payload is nil, it appends nothing
// and returns nil.
func (p *Person) appendEvent(ctx context.Context, buildDraft func(*state.State) (gateway.Draft, error)) (event *events.Event, err error) {
	err = p.Gateway.Append(ctx, func(tx *gateway.Tx) error {
		draft, err := buildDraft(tx.State())
		if err == nil && draft.Payload != nil {
			event, err = p.addDraft(tx, draft)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	p.HasAppended = p.HasAppended || event != nil
	return event, nil
}

func (p *Person) addDraft(tx *gateway.Tx, draft gateway.Draft) (event *events.Event, err error) {
	draft.Actor, draft.Key = events.Actor{Name: p.Name, Via: p.Via}, cmp.Or(draft.Key, p.Key)
	if draft.Gate == "" {
		draft.Gate = tx.State().CurrentGateName()
	}
	draft.ID, err = tx.Add(draft)
	return &draft.Event, err
}

func validateText(text, description string) (string, error) {
	if text = strings.TrimSpace(text); text == "" || len(text) > MaxTextBytes {
		return "", fault.New(fault.Usage, "%s must have 1 to %d bytes of text", description, MaxTextBytes).WithStep(fault.QuoteText)
	}
	return text, nil
}

// SetLock freezes or thaws the artifact at path, or all artifacts in that directory. The event is nil if nothing would change.
func (p *Person) SetLock(ctx context.Context, path string, action events.LockAction) (*events.Event, error) {
	return p.appendEvent(ctx, func(s *state.State) (draft gateway.Draft, err error) {
		locks := slices.Collect(s.ListLocksUnder(path))
		if len(locks) == 0 {
			return draft, fault.New(fault.Failed, "no artifact found at %s", path).WithHint("Specify an artifact, or a directory of artifacts.")
		}
		index := slices.IndexFunc(locks, func(lock state.Lock) bool {
			if action == events.Freeze {
				return !lock.IsPinned
			}
			return s.IsFrozen(lock, 0)
		})
		if index >= 0 {
			draft.Event = events.Event{Cause: locks[index].LastWrite.ID, Target: path, Payload: &events.LockChange{Action: action}}
		}
		return draft, nil
	})
}
