package query

import (
	"cmp"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"spiral/events"
	"spiral/events/bundle"
	"spiral/events/state"
)

// Detail is an event with its file changes and its model requests and responses.
type Detail struct {
	Event
	// Changes lists the files that the event changed or, for a pending proposal and its ASK, would change.
	Changes []FileChange `json:"changes"`
	Calls   []Call       `json:"calls"`
	// IsFromCode is true if code produced the event, which then has no call.
	IsFromCode bool `json:"by_code,omitempty"`
	// Output and Patch are what a command printed and changed.
	Output string `json:"output,omitempty"`
	Patch  string `json:"patch,omitempty"`
	// Orders lists the orders of a ruling, or of the ruling on a FLAG.
	Orders []Order `json:"orders,omitempty"`
	// Review is the verdict on the asset of a manifest, or nil.
	Review *state.AssetReview `json:"review,omitempty"`
}

// FileChange is one file's change.
type FileChange struct {
	Path string      `json:"path"`
	Old  events.Hash `json:"old,omitzero"`
	New  events.Hash `json:"new,omitzero"`
	Diff string      `json:"diff"`
}

// Call is a recorded request with its answer.
type Call struct {
	Reservation events.ID       `json:"reservation"`
	Request     *bundle.Request `json:"request"`
	// Bundle is the exact prompt text that the model received.
	Bundle  string      `json:"bundle"`
	Answer  string      `json:"answer"`
	Problem string      `json:"problem,omitempty"`
	Cost    events.Cost `json:"cost"`
	// Tasks lists the tasks of a batched call. View is set if the queried event belongs to one of them.
	Tasks  []events.TaskID `json:"tasks,omitempty"`
	View   *TaskView       `json:"view,omitempty"`
	shares []events.CallShare
}

// ReadEventDetail returns the details of the event in commit.
func (t Timeline) ReadEventDetail(commit events.Hash) (Detail, error) {
	entry, err := t.readFullEntry(commit)
	if err != nil {
		return Detail{}, err
	}
	detail := Detail{Event: t.newEventView(entry), Calls: []Call{}, Orders: t.listEventOrders(entry)}
	detail.IsFromCode = detail.IsByCode()
	if manifest, isManifest := entry.Payload.(*events.Manifest); isManifest {
		if candidate, isCandidate := t.State.FindCandidate(manifest.Order, manifest.Call); isCandidate {
			candidate.Review.SelectedBy, detail.Review = manifest.SelectedBy, &candidate.Review
		}
	}
	if err := t.addCommandRecord(&detail, entry); err != nil {
		return detail, err
	}
	if detail.Changes, err = t.computeDiffs(t.listChanges(entry)); err != nil {
		return detail, err
	}
	// Sort the template snapshot's files last, because they duplicate the project's own changes.
	isSnapshot := func(change FileChange) bool { return strings.HasPrefix(change.Path, events.SnapshotDir+"/") }
	slices.SortStableFunc(detail.Changes, func(a, b FileChange) int { return compareBools(isSnapshot(a), isSnapshot(b)) })
	for _, id := range listCallIDs(entry) {
		if id.IsZero() {
			continue
		}
		call, err := t.ReadCall(id)
		if err != nil {
			return detail, err
		}
		call.selectTask(call.findTask(entry.Payload))
		detail.Calls = append(detail.Calls, call)
	}
	return detail, t.State.Err()
}

func (t Timeline) listEventOrders(entry *events.Entry) []Order {
	if entry.Type() == events.RulingIssued {
		return newOrders(t.State.ListOrders(entry.Cause))
	}
	return newOrders(t.State.ListOrders(entry.ID))
}

func (t Timeline) readFullEntry(commit events.Hash) (*events.Entry, error) {
	entry, _, err := t.Log.ReadEntry(commit)
	if err != nil {
		return nil, err
	}
	return entry, t.Log.LoadChanges(entry)
}

func (t Timeline) listChanges(entry *events.Entry) (changes []events.PendingFile) {
	switch payload := entry.Payload.(type) {
	case *events.Proposal:
		return payload.PendingFiles
	case *events.Superseded:
		return payload.Files
	case *events.CarriedEvent:
		ask, _ := t.State.GetAsk(entry.ID)
		if proposal, isPending := t.State.GetProposal(cmp.Or(ask.Body.Proposal, entry.ID)); isPending {
			return proposal.PendingFiles
		}
	case *events.Ask:
		proposal, _ := t.State.GetProposal(payload.Proposal)
		return proposal.PendingFiles
	}
	for _, change := range entry.Changes {
		changes = append(changes, events.PendingFile{Path: change.Path, Old: change.Old, New: change.New})
	}
	return changes
}

func (t Timeline) computeDiffs(changes []events.PendingFile) ([]FileChange, error) {
	fileChanges := make([]FileChange, len(changes))
	for i, change := range changes {
		oldText, err := t.Log.ReadText(change.Old)
		if err != nil {
			return nil, err
		}
		newText, err := t.Log.ReadText(change.New)
		if err != nil {
			return nil, err
		}
		fileChanges[i] = FileChange{Path: change.Path, Old: change.Old, New: change.New, Diff: "Binary file " + change.Path + " differs\n"}
		if !strings.ContainsRune(oldText, 0) && !strings.ContainsRune(newText, 0) {
			fileChanges[i].Diff = udiff.Unified("a/"+change.Path, "b/"+change.Path, oldText, newText)
		}
	}
	return fileChanges, nil
}

// listCallIDs returns the reservations or settlements that produced entry.
func listCallIDs(entry *events.Entry) []events.ID {
	switch payload := entry.Payload.(type) {
	case *events.Reservation, *events.Settlement:
		return []events.ID{entry.ID}
	case *events.Wake:
		ids := slices.Concat(payload.Calls, payload.Commands)
		for _, wake := range payload.Batch {
			for _, id := range slices.Concat(wake.Calls, wake.Commands) {
				if !slices.Contains(ids, id) {
					ids = append(ids, id)
				}
			}
		}
		return ids
	case *events.AssetVerdict:
		if payload.Creator == "" { // the call of a copy is on another timeline
			return []events.ID{payload.Call}
		}
	case *events.Revision:
		return []events.ID{payload.Call}
	case *events.Flag:
		return []events.ID{payload.Call}
	case *events.Ruling:
		return []events.ID{payload.Call}
	case *events.Ask:
		return []events.ID{payload.Call}
	case *events.Proposal:
		return []events.ID{payload.Call}
	case *events.Offer:
		return []events.ID{payload.Call}
	case *events.CodeChange:
		return []events.ID{payload.Call}
	case *events.Evidence:
		return []events.ID{payload.Call}
	case *events.Verdict:
		return []events.ID{payload.Call}
	}
	return nil
}

// ReadCall returns the call that the reservation or settlement id belongs to.
func (t Timeline) ReadCall(id events.ID) (call Call, err error) {
	row, err := t.getEventRow(id)
	if err != nil {
		return call, err
	}
	entry, err := t.readFullEntry(row.Commit)
	if err != nil {
		return call, err
	}
	if superseded, ok := entry.Payload.(*events.Superseded); ok {
		entry.Payload = superseded.DecodeOriginal()
	}
	if settlement, isSettlement := events.UnwrapCarried(entry.Payload).(*events.Settlement); isSettlement {
		if call, err = t.ReadCall(entry.Cause); err == nil && !entry.Record.IsZero() {
			call.Answer, err = t.Log.ReadRecordText(entry.Record, bundle.AnswerFile)
		}
		// A call carried over from a previous log has no cost.
		if call.Problem = settlement.Problem; entry.Cost != nil {
			call.Cost = *entry.Cost
		}
		return call, err
	}
	call.Reservation = id
	if reservation, isReservation := events.UnwrapCarried(entry.Payload).(*events.Reservation); isReservation {
		call.shares = reservation.Shares
	}
	if call.Request, err = bundle.ReadRequest(entry.Record, t.Log.ReadRecordText); err == nil {
		call.Bundle, call.Tasks = call.Request.FormatText(), listBatchTasks(call.Request)
	}
	return call, err
}
