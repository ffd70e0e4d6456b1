package actions

import (
	"slices"

	"spiral/events"
	"spiral/events/config"
	"spiral/events/fault"
	"spiral/events/state"
	"spiral/gateway"
	"spiral/store/objects"
)

// requireOwnerSignatures refuses a promotion that includes a configuration change not signed by an owner in mainRoster. The
// fork's own roster cannot be trusted: a former owner can fork at an event before the demotion.
func requireOwnerSignatures(result *PromotionResult, mainRoster config.Roster, fork *gateway.Gateway) error {
	audit := signatureAudit{base: result.Plan.Base, mainRoster: mainRoster, fork: fork}
	if err := audit.checkRoster(result.Decisions.Roster); err != nil {
		return err
	}
	for _, file := range result.Plan.Files {
		if !events.IsConfig(file.Path) {
			continue
		}
		changes, err := audit.listUnauthorizedChanges(file.Path)
		if err != nil {
			return err
		}
		if len(changes) > 0 {
			return audit.describeRefusal(file.Path, changes[0].author)
		}
	}
	return nil
}

// signatureAudit checks the fork's changes since base against main's roster.
type signatureAudit struct {
	base       *state.State
	mainRoster config.Roster
	fork       *gateway.Gateway
}

// unauthorizedChange is a change on the fork that no key of an owner of main signed.
type unauthorizedChange struct {
	events.Change
	author string
}

func (a signatureAudit) listUnauthorizedChanges(path string) (changes []unauthorizedChange, _ error) {
	for pathEvent := range a.fork.State().ListPathEvents(path) {
		entry, _, err := a.fork.ReadEntry(pathEvent.Commit)
		if err != nil {
			return nil, err
		}
		if hasEvent(a.base, entry.ID) {
			break
		}
		commit, err := objects.ReadCommit(a.fork.Repo.Objects, pathEvent.Commit)
		if err != nil {
			return nil, err
		}
		if signer := gateway.FindCommitSigner(commit, a.mainRoster); signer != nil && signer.Role == config.Owner {
			continue
		}
		if err := a.fork.LoadChanges(entry); err != nil {
			return nil, err
		}
		if index := slices.IndexFunc(entry.Changes, func(change events.Change) bool { return change.Path == path }); index >= 0 {
			changes = append(changes, unauthorizedChange{entry.Changes[index], entry.Actor.Name})
		}
	}
	return changes, a.fork.State().Err()
}

// checkRoster returns an error if an entry differs between mergedRoster and main's roster and was written by an unauthorized
// change. A nil mergedRoster means that no entry changes.
func (a signatureAudit) checkRoster(mergedRoster config.Roster) error {
	if mergedRoster == nil {
		return nil
	}
	changes, err := a.listUnauthorizedChanges(events.RosterFile)
	if err != nil {
		return err
	}
	for _, change := range changes {
		oldRoster, err := a.readRoster(change.Old)
		if err != nil {
			return err
		}
		newRoster, err := a.readRoster(change.New)
		if err != nil {
			return err
		}
		for _, signer := range slices.Concat(oldRoster, newRoster) {
			if hasDifferentEntry(oldRoster, newRoster, signer.Name) && hasDifferentEntry(a.mainRoster, mergedRoster, signer.Name) {
				return a.describeRefusal("the roster entry of "+signer.Name, change.author)
			}
		}
	}
	return nil
}

func hasDifferentEntry(a, b config.Roster, name string) bool {
	return !isSameRoster(selectSigners(a, name), selectSigners(b, name))
}

func (a signatureAudit) readRoster(blob events.Hash) (config.Roster, error) {
	text, err := a.fork.ReadText(blob)
	if err != nil {
		return nil, err
	}
	return config.ReadRoster(func(string) ([]byte, error) { return []byte(text), nil })
}

func (a signatureAudit) describeRefusal(subject, author string) error {
	return fault.New(fault.Refused, "%s changed %s on %s with a key that is not an owner's on main", author, subject, a.fork.Timeline).
		WithHint("Nothing was promoted. As an owner, revert the change on the fork or make it on main too, and then promote the fork.")
}
