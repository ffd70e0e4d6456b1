package actions

import (
	"bytes"
	"slices"
	"time"

	"spiral/events"
	"spiral/events/config"
	"spiral/events/plan"
	"spiral/events/state"
	"spiral/events/work"
	"spiral/gateway"
)

// PromotedDecisions holds the decisions that people made on a fork, other than files and answers, which main inherits.
type PromotedDecisions struct {
	// Roster is main's new roster, or nil if it does not change.
	Roster          config.Roster
	AutonomyChanges []events.AutonomyChange
	// Items are the work items opened on the fork. A fork cannot land changes, so they restart on main.
	Items []work.Item
	// OpenOfferCount is the number of open OFFERs that are not copied to main, because only their department can sign them.
	OpenOfferCount int
}

// decisionMerger compares main and a fork with their base, and adds its conflicts to the promotion.
type decisionMerger struct {
	*plan.Promotion
	main, fork *state.State
}

func planDecisions(promotion *plan.Promotion, main, fork *state.State) PromotedDecisions {
	m := decisionMerger{promotion, main, fork}
	decisions := PromotedDecisions{Roster: m.mergeRoster(), AutonomyChanges: m.mergeAutonomy()}
	for _, item := range fork.ListOpenItems() {
		if !hasEvent(main, item.OpenEvent) && !main.HasKey(deriveItemKey(item.OpenEvent)) {
			decisions.Items = append(decisions.Items, item)
		}
	}
	for offer := range fork.ListOffers() {
		if offer.IsPending() && !hasEvent(main, offer.CreateEvent.ID) {
			decisions.OpenOfferCount++
		}
	}
	return decisions
}

func deriveItemKey(openingEventID events.ID) events.Key {
	return events.NewKey("promoted item", openingEventID.String())
}

// shouldUseFork reports whether a value that the fork changed replaces main's. It records a conflict if main changed the value
// too.
func (m decisionMerger) shouldUseFork(isChangedOnMain bool, subject string) bool {
	return !isChangedOnMain || m.AddConflict(subject, "main and the fork changed it differently")
}

// mergeRoster merges each person's roster lines, and adds the keys of the departments that exist only on the fork. A department
// key that was replaced on the fork is not copied, because main's runner may lack the new private key.
func (m decisionMerger) mergeRoster() config.Roster {
	baseRoster, main, fork := m.Base.Council().Roster, m.main.Council().Roster, m.fork.Council().Roster
	mergedRoster, visitedNames := slices.Clone(main), map[string]bool{}
	for _, signer := range slices.Concat(baseRoster, fork) {
		name := signer.Name
		if visitedNames[name] {
			continue
		}
		visitedNames[name] = true
		baseLines, mainLines, forkLines := selectSigners(baseRoster, name), selectSigners(main, name), selectSigners(fork, name)
		if isSameRoster(forkLines, baseLines) || isSameRoster(forkLines, mainLines) || !signer.IsPerson() && len(mainLines) > 0 {
			continue
		}
		if m.shouldUseFork(!isSameRoster(mainLines, baseLines), "the roster entry of "+name) {
			mergedRoster = append(slices.DeleteFunc(mergedRoster, func(other config.Signer) bool { return other.Name == name }), forkLines...)
		}
	}
	if isSameRoster(mergedRoster, main) {
		return nil
	}
	return mergedRoster
}

func selectSigners(roster config.Roster, name string) config.Roster {
	return slices.DeleteFunc(slices.Clone(roster), func(signer config.Signer) bool { return signer.Name != name })
}

func isSameRoster(a, b config.Roster) bool {
	return slices.EqualFunc(a, b, func(a, b config.Signer) bool {
		return a.Name == b.Name && a.Role == b.Role && a.Login == b.Login && bytes.Equal(a.Key, b.Key)
	})
}

func (m decisionMerger) mergeAutonomy() (changes []events.AutonomyChange) {
	for _, department := range m.fork.Council().Order {
		for _, gate := range m.fork.Council().Gates {
			baseLevel, main, fork := m.Base.GetAutonomy(department, gate.Name), m.main.GetAutonomy(department, gate.Name), m.fork.GetAutonomy(department, gate.Name)
			if fork != baseLevel && fork != main && m.shouldUseFork(main != baseLevel, "the autonomy of "+department+" at "+gate.Name) {
				changes = append(changes, events.AutonomyChange{Department: department, Gate: gate.Name, Level: fork})
			}
		}
	}
	return changes
}

// addRosterWrite adds a write of roster to configDraft, unless roster is nil.
func (p *Person) addRosterWrite(configDraft *gateway.Draft, s *state.State, roster config.Roster) error {
	if roster == nil {
		return nil
	}
	previousText, err := p.Gateway.ReadText(s.GetLock(events.RosterFile).Blob)
	if err != nil {
		return err
	}
	text, err := config.UpdateRosterText(config.DecodeText([]byte(previousText)), roster, time.Now())
	configDraft.Writes = append(configDraft.Writes, gateway.Write{Path: events.RosterFile, Text: text})
	return err
}

// recordDecisions appends the autonomy levels and the items as the promoter's events, in the promotion's trace.
func (p *Person) recordDecisions(tx *gateway.Tx, decisions *PromotedDecisions, fork *state.State, promotion *events.Event) error {
	addDraft := func(draft gateway.Draft) error {
		draft.Cause, draft.Trace = promotion.ID, promotion.Trace
		_, err := p.addDraft(tx, draft)
		return err
	}
	// Remove the autonomy changes that name a department or gate that the merged council does not define.
	decisions.AutonomyChanges = slices.DeleteFunc(decisions.AutonomyChanges, func(change events.AutonomyChange) bool { return tx.State().Council().CheckAutonomy(change) != nil })
	for _, change := range decisions.AutonomyChanges {
		if err := addDraft(gateway.Draft{Payload: &change}); err != nil {
			return err
		}
	}
	for _, item := range decisions.Items {
		openingRow, _ := fork.GetEvent(item.OpenEvent)
		entry, _, err := p.Gateway.ReadEntry(openingRow.Commit)
		if err != nil {
			return err
		}
		target := events.ItemsDir + generateItemName(tx.State(), item.Title)
		if err := addDraft(gateway.Draft{Key: deriveItemKey(item.OpenEvent), Target: target, Payload: entry.Payload}); err != nil {
			return err
		}
		for _, comment := range item.Comments {
			comment.Action = events.Comment
			if err := addDraft(gateway.Draft{Target: target, Payload: &comment}); err != nil {
				return err
			}
		}
	}
	return nil
}
