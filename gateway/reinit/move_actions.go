package reinit

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"spiral/events"
	"spiral/events/fault"
	"spiral/gateway"
	"spiral/gateway/actions"
)

// isReappendable reports whether a person's event can be appended to the new log unchanged. An edit is restored to the work tree
// instead.
func isReappendable(entry *events.Entry) bool {
	switch entry.Type() {
	case events.AssetRendered:
		return true
	case events.ForkFunded, events.ForkPromoted, events.ForeignAbsorbed, events.ForeignMerged, events.ForeignDecided, events.BudgetCarried, events.EventSuperseded:
		return false
	default:
		return len(entry.Changes) == 0
	}
}

// pendingAction is an unpushed event of the old log, with the scrubbed payload to append to the new log.
type pendingAction struct {
	Commit  events.Hash     `json:"commit"`
	Payload json.RawMessage `json:"payload"`
}

func describeAction(entry *events.Entry) string {
	return fmt.Sprintf("%s (commit %s)", entry.FormatHeadline(), entry.Commit.Short())
}

// addAction scrubs entry and queues it for reappendActions, unless it refers to removed content.
func (m *MoveResult) addAction(s *scrubber, entry *events.Entry) error {
	description := describeAction(entry)
	isRedacted, err := scrubValue(s, entry.Payload)
	if err != nil {
		return err
	}
	isRemoved := s.isRemovedPath(entry.Target) || s.isRemovedPath(entry.Against.Path)
	if manifest, isManifest := entry.Payload.(*events.Manifest); isManifest {
		_, isCopy := s.sizeByRemovedDigest[manifest.Asset.SHA256]
		isRemoved = isRemoved || isRedacted || isCopy || s.isNamedAsset(manifest.Name)
	}
	if isRemoved {
		m.RefusalReasons = append(m.RefusalReasons, description+": it is about something that the new log removed")
		return nil
	}
	if isRedacted {
		m.RedactedItems = append(m.RedactedItems, describeAction(entry))
	}
	payload, err := json.Marshal(entry.Payload)
	m.pendingWork.Actions = append(m.pendingWork.Actions, pendingAction{entry.Commit, payload})
	return err
}

// reappendActions appends the unpushed actions under their old ids.
func (m *MoveResult) reappendActions(ctx context.Context, g *gateway.Gateway) error {
	for _, action := range m.pendingWork.Actions {
		entry, _, err := g.ReadEntry(action.Commit)
		if err != nil {
			return err
		}
		if err := replaceValue(entry.Payload, action.Payload); err != nil {
			return err
		}
		if _, isReappended := g.State().GetEvent(entry.ID); !isReappended {
			err = g.Append(ctx, func(tx *gateway.Tx) error { return reappendAction(tx, entry.Event) })
		}
		if _, isFault := errors.AsType[*fault.Error](err); err != nil && (!isFault || errors.Is(err, gateway.ErrWriteFailed)) {
			return err
		} else if err != nil {
			m.RefusalReasons = append(m.RefusalReasons, fmt.Sprintf("%s: %v", describeAction(entry), err))
		} else {
			m.ReappendedCount++
		}
	}
	return nil
}

func (m *MoveResult) carrySpending(ctx context.Context, g *gateway.Gateway) error {
	spending := m.pendingWork.Spending
	if _, isCarried := g.State().GetEvent(m.pendingWork.SpendingID); isCarried || spending == nil {
		return nil
	}
	person, err := actions.IdentifyPerson(g, nil)
	if err != nil {
		m.RefusalReasons = append(m.RefusalReasons, fmt.Sprintf("$%s of unpushed spending: %v", spending.SumCosts().USD, err))
		return nil
	}
	return g.Append(ctx, func(tx *gateway.Tx) error {
		_, err := tx.Add(gateway.Draft{ID: m.pendingWork.SpendingID, Cause: tx.State().Head().ID, Actor: events.Actor{Name: person.Name}, Payload: spending})
		return err
	})
}

func reappendAction(tx *gateway.Tx, event events.Event) (err error) {
	s := tx.State()
	if _, isCarried := s.GetEvent(event.Cause); !isCarried {
		event.Cause = cmp.Or(s.GetLock(event.Target).LastWrite.ID, s.Head().ID)
	}
	if event.Against.Path != "" {
		event.Against.Blob = s.GetLock(event.Against.Path).Blob
	}
	if manifest, ok := event.Payload.(*events.Manifest); ok {
		_, err = tx.AddManifest(event, manifest)
	} else {
		_, err = tx.Add(gateway.Draft{Event: event})
	}
	return err
}
