package harness

import (
	"cmp"
	"reflect"
	"slices"

	"spiral/events"
	"spiral/events/bundle"
	"spiral/events/config"
	"spiral/events/query"
)

// recordedBatch holds the selected wakes of one wake.recorded event.
type recordedBatch struct {
	// baseCommit is the parent of the batch's first reservation, and position is that reservation's position.
	baseCommit events.Hash
	position   int64
	recordings []*recording
	cost       events.Cost
}

// recording holds the model calls of one past wake.
type recording struct {
	wakeID  events.ID
	task    events.TaskID
	callIDs []events.ID
	// turns are the wake's own views of its calls.
	turns []recordedTurn
	// isVerbatim makes every role return its recorded answer, regardless of the request.
	isVerbatim bool
	// isStale is set if a file changed that is absent from the first request but that an answer may depend on.
	isStale bool
}

type recordedTurn struct {
	request *bundle.Request
	entry   string
}

// listRecordedBatches lists up to limit of the latest wakes that called a model, in the order of their first calls. It does not
// load their turns.
func listRecordedBatches(t query.Timeline, isIncluded func(*events.BatchedWake) bool, limit int) (batches []*recordedBatch, err error) {
	type firstCall struct {
		id   events.ID
		task events.TaskID
	}
	seenCalls := map[firstCall]bool{}
	for commit := t.State.Head().Commit; !commit.IsZero() && len(seenCalls) != limit; {
		var entry *events.Entry
		if entry, commit, err = t.Log.ReadEntry(commit); err != nil {
			return nil, err
		}
		batch := new(recordedBatch)
		for _, wake := range slices.Backward(entry.ListWakes()) {
			// Replay only artifact tasks, because the bundles of other task kinds depend on data outside the log.
			isReplayable := len(wake.Calls) > 0 && t.State.Council().TaskKind(wake.Task) == config.ArtifactKind
			if isReplayable && len(seenCalls) != limit && !seenCalls[firstCall{wake.Calls[0], wake.Task}] && isIncluded(&wake) {
				seenCalls[firstCall{wake.Calls[0], wake.Task}] = true
				batch.recordings = slices.Insert(batch.recordings, 0, &recording{wakeID: entry.ID, task: wake.Task, callIDs: wake.Calls})
			}
		}
		if len(batch.recordings) > 0 {
			if err := batch.locateFirstCall(t); err != nil {
				return nil, err
			}
			batches = append(batches, batch)
		}
	}
	slices.SortFunc(batches, func(a, b *recordedBatch) int { return cmp.Compare(a.position, b.position) })
	return batches, nil
}

func (b *recordedBatch) locateFirstCall(t query.Timeline) error {
	settlement, err := t.ReadEventByID(b.recordings[0].callIDs[0])
	if err != nil || settlement.CausedBy == nil {
		return err
	}
	firstReservation, _ := t.State.GetEvent(*settlement.CausedBy)
	b.position = firstReservation.Position
	_, b.baseCommit, err = t.Log.ReadEntry(firstReservation.Commit)
	return err
}

// loadCalls reads the turns of every recording. Each wake's part of a shared call counts an equal share of its cost.
func (b *recordedBatch) loadCalls(t query.Timeline) error {
	type splitCall struct {
		query.Call
		entries []string
	}
	callByID := map[events.ID]*splitCall{}
	for _, r := range b.recordings {
		for _, id := range r.callIDs {
			if callByID[id] == nil {
				call, err := t.ReadCall(id)
				if err != nil {
					return err
				}
				entries, _ := bundle.SplitAnswer(call.Answer, len(call.Request.ListTasks())) // an unusable answer has no entries
				callByID[id], b.cost = &splitCall{call, entries}, b.cost.Add(call.Cost)
			}
			call := callByID[id]
			number := max(call.Request.FindTaskNumber(r.task), 1)
			turn := recordedTurn{request: call.Request.SelectTask(number)}
			if call.entries != nil {
				turn.entry = call.entries[number-1]
			}
			r.turns = append(r.turns, turn)
		}
	}
	return nil
}

// buildBaseRequest returns the assembler's request, without the parts and fields that roles and prompts added.
func (r *recording) buildBaseRequest() *bundle.Request {
	firstRequest := r.turns[0].request
	request := &bundle.Request{Department: firstRequest.Department, Task: firstRequest.Task, Subject: firstRequest.Subject, Target: firstRequest.Target, TaskHistory: firstRequest.TaskHistory}
	request.Findings, request.Deleted, request.Raised, request.Rejected, request.RemainingReads, request.OmittedParts = nil, nil, nil, nil, nil, nil
	addedKinds := []bundle.Kind{bundle.Instructions, bundle.Skill, bundle.Rubric, bundle.Guide, bundle.Rulings, bundle.Duty, bundle.Read, bundle.Proposed, bundle.Schema, bundle.Tools}
	request.Parts = slices.DeleteFunc(slices.Clone(firstRequest.Parts), func(part bundle.Part) bool {
		return slices.Contains(addedKinds, part.Kind) || part.Kind == bundle.Note && part.Path != ""
	})
	for i := range request.Parts {
		request.Parts[i].IsCommon = request.Parts[i].Kind == bundle.Note
	}
	return request
}

// reuseAnswer sets the role's response to its recorded final answer if its first request is unchanged, and reports whether it
// did. It skips the intermediate turns, because the log has no reusable answer for some of them.
func (r *recording) reuseAnswer(c *conversation) (bool, error) {
	if r == nil {
		return false, nil
	}
	turns := slices.DeleteFunc(slices.Clone(r.turns), func(turn recordedTurn) bool { return turn.request.Role != c.Role })
	if len(turns) == 0 {
		return r.isVerbatim, nil
	}
	lastTurn := turns[len(turns)-1]
	readParts := slices.DeleteFunc(slices.Clone(lastTurn.request.Parts), func(part bundle.Part) bool { return part.Kind != bundle.Read })
	if !r.isVerbatim {
		request, err := c.buildRequest()
		if err != nil || r.isStale && (c.traits == nil || len(readParts) > 0) || !isSameRequest(request, turns[0].request) {
			return false, err
		}
	}
	for _, read := range readParts {
		addRead(c.Bundle, read)
	}
	c.response.requestParts = lastTurn.request.Parts
	return true, bundle.DecodeEntry(lastTurn.entry, &c.response.Answer)
}

// isSameRequest reports whether two requests for one task differ at most in the order of their parts, which a batch changes.
func isSameRequest(a, b *bundle.Request) bool {
	normalize := func(request *bundle.Request) []bundle.RecordFile {
		normalized := *request
		normalized.HasFollowUp, normalized.Parts = false, nil
		for _, part := range request.Parts {
			normalized.Parts = append(normalized.Parts, bundle.Part{Kind: part.Kind, Path: part.Path, Text: part.Text})
		}
		slices.SortFunc(normalized.Parts, func(x, y bundle.Part) int {
			return cmp.Or(cmp.Compare(x.Kind, y.Kind), cmp.Compare(x.Path, y.Path), cmp.Compare(x.Text, y.Text))
		})
		normalized.Parts = slices.CompactFunc(normalized.Parts, bundle.Part.HasSameContent)
		record, _ := normalized.EncodeRecord() // a request has no field that can fail to encode
		return record
	}
	return reflect.DeepEqual(normalize(a), normalize(b))
}
