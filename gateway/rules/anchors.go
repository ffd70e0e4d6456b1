package rules

import (
	"slices"

	"spiral/events"
	"spiral/events/fault"
	"spiral/events/state"
)

// checkMoves allows a department to move a person's file between two of its own paths, if the content is unchanged.
func (c *checker) checkMoves(moves []events.Move) *Violation {
	if moves != nil && c.department == nil {
		return NewViolation(Protected, "only a department's revision may contain `moves`")
	}
	for i, move := range moves {
		sourceLock := c.parentState.GetLock(move.From)
		isDuplicate := slices.ContainsFunc(moves[:i], func(other events.Move) bool { return other.From == move.From || other.To == move.To })
		if isDuplicate || move.From == move.To || !c.department.CanWrite(move.From) || !c.department.CanWrite(move.To) || !sourceLock.ByPerson && !sourceLock.IsPinned {
			return NewViolation(Protected, "%[2]q to %[3]q is an invalid move: it must move a file that a person wrote or froze, once, to another path of %[1]s", c.department.Name, move.From, move.To)
		}
		destinationBlob := c.parentState.GetLock(move.To).Blob
		if index := slices.IndexFunc(c.Changes, func(change events.Change) bool { return change.Path == move.To }); index >= 0 {
			destinationBlob = c.Changes[index].New
		} else if c.parentState.GetProtectionAfterMoves(moves, move.To, c.cause.Origin) == state.PersonWritten || c.parentState.GetLock(move.To).IsPinned && !isMoved(moves, move.To) {
			return NewViolation(Protected, "%s may not move %s to %s, which is protected", c.department.Name, move.From, move.To)
		}
		if destinationBlob != sourceLock.Blob {
			return NewViolation(Protected, "%s may not change %s while it moves it to %s", c.department.Name, move.From, move.To)
		}
	}
	return nil
}

func isMoved(moves []events.Move, path string) bool {
	return slices.ContainsFunc(moves, func(move events.Move) bool { return move.From == path })
}

// checkRelocations requires that each FLAG or OFFER exists and that a task writes its new path. A department may relocate only
// between its own paths.
func (c *checker) checkRelocations(relocations []events.Relocation) *Violation {
	for _, relocation := range relocations {
		flag, _ := c.parentState.GetFlag(relocation.ID)
		oldPath := flag.RevisePath
		if offer, isOffer := c.parentState.GetOffer(relocation.ID); isOffer {
			oldPath = offer.Target
		}
		if oldPath == "" || c.council.FindWriterTask(relocation.Path) == "" || c.department != nil && (!c.department.CanWrite(oldPath) || !c.department.CanWrite(relocation.Path)) {
			return NewViolation(Debate, "%s may not relocate %s to %q: the ID must be an assigned FLAG or an OFFER, and the signer must own both paths", c.signer.Name, relocation.ID, relocation.Path)
		}
	}
	return nil
}

func (c *checker) checkDetachedAsk(ask *events.Ask) *Violation {
	if note, _ := c.parentState.GetFlag(ask.Note); ask.Kind != events.Detached || !note.ByPerson || ask.Guess != events.Drop || ask.Topic != events.DetachedTopic(ask.Note) {
		return NewViolation(Debate, "an ASK about a note must have the kind %s, refer to a person's note, use that note's topic, and have the guess %q", events.Detached, events.Drop)
	}
	return CheckAsk(ask)
}

func (c *checker) checkDetachedAnswer(text string) *Violation {
	if text == events.Drop || c.parentState.GetLock(text).Exists() && c.parentState.HasActiveWriter(text) {
		return nil
	}
	return &Violation{
		Rule: Debate, Detail: "the answer " + events.TruncateLine(text, 200) + " is neither drop nor an artifact that a department writes",
		Remedy: fault.Remedy{Hint: "Answer drop, or the path of the file that the note should apply to, from the project's root."},
	}
}
