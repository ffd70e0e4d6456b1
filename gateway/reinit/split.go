package reinit

import (
	"encoding/json"

	"spiral/events"
)

// splitter distributes rows over events of a bounded size.
type splitter struct {
	parts               []*events.CarriedState
	partBytes, maxBytes int
	err                 error
}

// splitState splits fullState into parts of about maxBytes each, in the order in which the fold needs the rows.
func splitState(fullState *events.CarriedState, maxBytes int) ([]*events.CarriedState, error) {
	s := &splitter{parts: []*events.CarriedState{{}}, maxBytes: maxBytes}
	splitRows(s, fullState, func(part *events.CarriedState) *[]events.CarriedFreeze { return &part.Freezes })
	splitRows(s, fullState, func(part *events.CarriedState) *[]events.CarriedProposal { return &part.Proposals })
	splitRows(s, fullState, func(part *events.CarriedState) *[]events.CarriedAsk { return &part.Asks })
	splitRows(s, fullState, func(part *events.CarriedState) *[]events.CarriedFlag { return &part.Flags })
	splitRows(s, fullState, func(part *events.CarriedState) *[]events.CarriedOffer { return &part.Offers })
	splitRows(s, fullState, func(part *events.CarriedState) *[]events.CarriedTask { return &part.Tasks })
	splitRows(s, fullState, func(part *events.CarriedState) *[]events.CarriedAttempts { return &part.Rejections })
	splitRows(s, fullState, func(part *events.CarriedState) *[]events.CarriedItemCost { return &part.ItemCosts })
	// Put the gates in the last part, because a closed gate's dailies are read at the event that restores the gate.
	lastPart := s.parts[len(s.parts)-1]
	lastPart.Gates, lastPart.Controls = fullState.Gates, fullState.Controls
	return s.parts, s.err
}

func splitRows[Row any](s *splitter, fullState *events.CarriedState, selectRows func(*events.CarriedState) *[]Row) {
	for _, row := range *selectRows(fullState) {
		encodedRow, err := json.Marshal(row)
		if err != nil {
			s.err = err
			return
		}
		if s.partBytes > 0 && s.partBytes+len(encodedRow) > s.maxBytes {
			s.parts, s.partBytes = append(s.parts, &events.CarriedState{}), 0
		}
		rows := selectRows(s.parts[len(s.parts)-1])
		*rows, s.partBytes = append(*rows, row), s.partBytes+len(encodedRow)
	}
}
