package harness

import (
	"fmt"
	"slices"
	"strings"

	"spiral/events"
	"spiral/events/bundle"
	"spiral/events/state"
)

// maxEarlierRulings is the number of earlier rulings that one task of the Director receives.
const maxEarlierRulings = 24

func (w *artifactWake) listRuledFlags() []state.Flag {
	if w.cache.ruledFlags == nil {
		w.cache.ruledFlags = []state.Flag{}
		for flag := range w.Snapshot.ListFlags() {
			if flag.Decision != "" {
				w.cache.ruledFlags = append(w.cache.ruledFlags, flag)
			}
		}
		sortFlags(w.cache.ruledFlags)
	}
	return w.cache.ruledFlags
}

// describeEarlierRulings returns the Director's latest rulings on the artifacts of the pending FLAGs, and its orders for a
// withdrawn note. It omits rulings made after the last pending FLAG was raised, because other batches make those concurrently.
func (w *artifactWake) describeEarlierRulings() []bundle.Part {
	pendingFlags, isDisputedPath, lastFlagPosition := w.listFlagsToRule(), map[string]bool{}, int64(0)
	for _, flag := range pendingFlags {
		isDisputedPath[flag.Target], isDisputedPath[flag.AgainstPath], lastFlagPosition = true, true, max(lastFlagPosition, flag.RaiseEvent.Position)
	}
	delete(isDisputedPath, "")
	var lines []string
	for _, flag := range w.listRuledFlags() {
		isForWithdrawnNote := !flag.Body.Origin.Flag.IsZero() &&
			slices.ContainsFunc(pendingFlags, func(pendingFlag state.Flag) bool { return pendingFlag.Body.Origin.Flag == flag.Body.Origin.Flag })
		if !isForWithdrawnNote && (flag.Anchor.IsDropped || !isDisputedPath[flag.Target] && !isDisputedPath[flag.AgainstPath] && !isDisputedPath[flag.RevisePath]) {
			continue
		}
		if ruling, _ := w.Snapshot.GetEvent(flag.Ruled); ruling.Position < lastFlagPosition {
			lines = append(lines, fmt.Sprintf("- On %s: %s Your ruling (%s): %s\n", flag.Target, events.TruncateLine(w.Sanitize(flag.Body.Reason), maxStatementLength),
				strings.TrimSpace(string(flag.Decision)+" "+flag.RevisePath), events.TruncateLine(w.Sanitize(flag.Ruling), maxStatementLength)))
		}
	}
	if len(lines) == 0 {
		return nil
	}
	return []bundle.Part{{Kind: bundle.Rulings, Path: w.Subject, Text: strings.Join(lines[max(len(lines)-maxEarlierRulings, 0):], "")}}
}
