package reinit

import (
	"slices"

	"spiral/events"
	"spiral/events/bundle"
	"spiral/store/objects"
)

// record is the scrubbed attachment of a carried event.
type record []bundle.RecordFile

// readRecord returns the scrubbed files of a record of the old log, and reports whether any text was redacted.
func (p *Plan) readRecord(tree events.Hash) (files record, isRedacted bool, err error) {
	if tree.IsZero() {
		return nil, false, nil
	}
	entries, err := objects.ReadTree(p.gateway.Repo.Objects, tree)
	if err != nil {
		return nil, false, err
	}
	for _, entry := range entries {
		text, err := p.gateway.ReadText(entry.Hash)
		if err != nil {
			return nil, false, err
		}
		files = append(files, bundle.RecordFile{Name: entry.Name, Text: p.scrubber.scrubString(text)})
		isRedacted = isRedacted || files[len(files)-1].Text != text
	}
	return files, isRedacted, nil
}

// planState exports the old state, omitting everything that refers to a removed file.
func (p *Plan) planState() error {
	carriedState := p.oldState.ExportCarriedState(p.history.findID)
	p.history.removeComputedSummaries(carriedState)
	p.carriedState, p.answerOwnerByTask = carriedState, map[events.TaskID]*events.CarriedTask{}
	carriedState.Freezes = slices.DeleteFunc(carriedState.Freezes, func(freeze events.CarriedFreeze) bool { return p.isRemoved(freeze.Path) })
	// Drop the FLAGs and OFFERs on removed files, because they quote those files.
	carriedState.Flags = slices.DeleteFunc(carriedState.Flags, func(flag events.CarriedFlag) bool {
		return p.isRemoved(flag.Target) || p.isRemoved(flag.AgainstPath) || p.isRemoved(flag.RevisePath)
	})
	carriedState.Flags = dropOrphanedOrders(carriedState.Flags)
	carriedState.Offers = slices.DeleteFunc(carriedState.Offers, func(offer events.CarriedOffer) bool { return p.isRemoved(offer.Target) })
	if err := p.planProposals(); err != nil {
		return err
	}
	if err := p.planAnchors(); err != nil {
		return err
	}
	decisionIDs := map[events.ID]bool{}
	for i := range carriedState.Flags {
		decisionIDs[carriedState.Flags[i].ID] = true
	}
	carriedState.Asks = slices.DeleteFunc(carriedState.Asks, func(ask events.CarriedAsk) bool { return !ask.Body.Note.IsZero() && !decisionIDs[ask.Body.Note] })
	for i := range carriedState.Asks {
		decisionIDs[carriedState.Asks[i].Ask] = true
	}
	p.DecisionCount = len(decisionIDs) + len(carriedState.Offers)
	carriedState.Tasks = slices.DeleteFunc(carriedState.Tasks, func(task events.CarriedTask) bool { return p.scrubber.hasMatch(string(task.Task)) })
	for i := range carriedState.Tasks {
		if err := p.planTask(&carriedState.Tasks[i], decisionIDs); err != nil {
			return err
		}
	}
	for i := range carriedState.Tasks {
		if err := p.planStaleInputs(&carriedState.Tasks[i]); err != nil {
			return err
		}
	}
	_, err := scrubValue(p.scrubber, carriedState)
	return err
}

// dropOrphanedOrders removes each order whose upheld FLAG is not in flags, because the order repeats that FLAG's text.
func dropOrphanedOrders(flags []events.CarriedFlag) []events.CarriedFlag {
	flagIDs := map[events.ID]bool{}
	for i := range flags {
		flagIDs[flags[i].ID] = true
	}
	return slices.DeleteFunc(flags, func(flag events.CarriedFlag) bool {
		return !flag.Flag.Origin.Flag.IsZero() && !flagIDs[flag.Flag.Origin.Flag]
	})
}

// planAnchors keeps the source version of the passage of each FLAG and OFFER whose passage is still tracked.
func (p *Plan) planAnchors() error {
	keepAnchor := func(event events.ID, path string, anchor *events.Anchor, isLive bool) (err error) {
		version := events.Lock{Path: path, Blob: anchor.Source}
		if anchor.Source = p.mapVersion(version).Blob; isLive && len(anchor.Passage) == 0 && !anchor.IsDropped {
			anchor.Source, err = p.keepVersion(event, version)
		}
		return err
	}
	for _, flag := range p.carriedState.Flags {
		if err := keepAnchor(flag.Event, flag.RevisePath, flag.Anchor, flag.Open || flag.ByPerson); err != nil {
			return err
		}
	}
	for i := range p.carriedState.Offers {
		offer := &p.carriedState.Offers[i]
		if err := keepAnchor(offer.ID, offer.Target, &offer.Anchor, !offer.Tried); err != nil {
			return err
		}
	}
	return nil
}

// planProposals keeps the pending texts that can still be accepted, and drops each ASK that would write a removed file.
func (p *Plan) planProposals() error {
	var keptProposals []events.CarriedProposal
	for _, proposal := range p.carriedState.Proposals {
		refersToProposal := func(ask events.CarriedAsk) bool { return ask.Body.Proposal == proposal.ID }
		if slices.ContainsFunc(proposal.PendingFiles, func(pendingFile events.PendingFile) bool { return p.isRemoved(pendingFile.Path) }) {
			p.carriedState.Asks = slices.DeleteFunc(p.carriedState.Asks, refersToProposal)
			continue
		}
		isOpen := slices.ContainsFunc(p.carriedState.Asks, func(ask events.CarriedAsk) bool {
			return refersToProposal(ask) && (ask.SettleEvent.IsZero() || ask.IsGuessed)
		})
		if !isOpen && slices.ContainsFunc(proposal.PendingFiles, func(pendingFile events.PendingFile) bool {
			return p.oldState.GetLock(pendingFile.Path).Blob != pendingFile.Old
		}) {
			continue
		}
		var texts record
		for i := range proposal.PendingFiles {
			pendingFile := &proposal.PendingFiles[i]
			if pendingFile.Old = p.mapVersion(events.Lock{Path: pendingFile.Path, Blob: pendingFile.Old}).Blob; pendingFile.New.IsZero() {
				continue
			}
			text, err := p.gateway.ReadText(pendingFile.New)
			if err != nil {
				return err
			}
			text = p.scrubber.scrubText(pendingFile.Path, text)
			pendingFile.New, texts = objects.BlobHash(text), append(texts, bundle.RecordFile{Name: bundle.FormatRecordFileName(i), Text: text})
		}
		p.recordByEventID[proposal.ID], keptProposals = texts, append(keptProposals, proposal)
	}
	p.carriedState.Proposals = keptProposals
	return nil
}

// planTask marks a redacted input as already evaluated by task, so that redaction causes no call.
func (p *Plan) planTask(task *events.CarriedTask, decisionIDs map[events.ID]bool) error {
	isDropped := func(id events.ID) bool { return !id.IsZero() && !decisionIDs[id] }
	isOmitted := func(input events.Lock) bool { return p.isOmitted(input.Path) }
	task.Asks, task.FlagIDs = slices.DeleteFunc(task.Asks, isDropped), slices.DeleteFunc(task.FlagIDs, isDropped)
	task.Reasons = slices.DeleteFunc(task.Reasons, func(reason events.CarriedReason) bool { return isDropped(reason.About) || p.isOmitted(reason.Path) })
	task.Stale = slices.DeleteFunc(task.Stale, isOmitted)
	task.Guesses = slices.DeleteFunc(task.Guesses, func(guess events.AssumedAnswer) bool { return isDropped(guess.Ask) })
	task.Undos = slices.DeleteFunc(task.Undos, func(undo events.CarriedUndo) bool {
		return slices.ContainsFunc(undo.RejectedVersions, func(version events.Lock) bool { return p.isRemoved(version.Path) })
	})
	task.Candidates = slices.DeleteFunc(task.Candidates, func(candidate events.CarriedCandidate) bool {
		return p.isRemoved(candidate.Target.Path) || p.mapVersion(candidate.Target).Blob.IsZero()
	})
	for i := range task.Candidates {
		task.Candidates[i].Target = p.mapVersion(task.Candidates[i].Target)
	}
	if p.oldState.IsDue(task.Task) {
		for _, unusedCall := range p.history.unusedCallsByTask[task.Task] {
			if err := p.planUnusedCall(task, unusedCall); err != nil {
				return err
			}
		}
	}
	return nil
}

// planStaleInputs keeps an input's older version only if it is needed to reproduce a request that contains its diff and has a
// paid response.
func (p *Plan) planStaleInputs(task *events.CarriedTask) error {
	answerOwner := p.answerOwnerByTask[task.Task]
	for i, input := range task.Stale {
		text, err := p.gateway.ReadText(input.Blob)
		if err != nil {
			return err
		}
		if answerOwner == nil || input.Blob.IsZero() || p.isRemoved(input.Path) || p.scrubber.scrubText(input.Path, text) != text {
			task.Stale[i].Blob = events.Hash{}
			continue
		}
		if err := p.attachToAnswer(&answerOwner.Answers[0], text); err != nil {
			return err
		}
	}
	return nil
}

// planUnusedCall keeps a call that an interrupted wake paid for, unless the call contains removed data.
func (p *Plan) planUnusedCall(task *events.CarriedTask, unusedCall settledCall) error {
	answer, found := p.oldState.GetRecordedResponse(unusedCall.request)
	if !found || answer.Event != unusedCall.settlement {
		return nil
	}
	request, isRequestRedacted, err := p.readRecord(unusedCall.request)
	if err != nil {
		return err
	}
	response, isResponseRedacted, err := p.readRecord(answer.Record)
	if err != nil || isRequestRedacted || isResponseRedacted {
		return err
	}
	parsedRequest, err := bundle.ReadRequest(unusedCall.request, p.gateway.ReadRecordText)
	// A later turn of a tool loop depends on the results of commands, which are not carried over.
	if err != nil || parsedRequest.Turn > 1 || p.mentionsRemovedFile(parsedRequest) {
		return nil //nolint:nilerr // a request that cannot be read would not be repeated either
	}
	p.recordByEventID[unusedCall.reservation], p.recordByEventID[unusedCall.settlement] = request, response
	task.Answers = append(task.Answers, events.CarriedAnswer{Request: unusedCall.request, Settlement: unusedCall.settlement, Record: answer.Record})
	p.answerOwnerByTask[task.Task] = task
	for _, share := range unusedCall.shares {
		p.answerOwnerByTask[share.Task] = task
	}
	return nil
}

func (p *Plan) mentionsRemovedFile(request *bundle.Request) bool {
	return len(p.RemovedFiles) > 0 && slices.ContainsFunc(request.Parts, func(part bundle.Part) bool {
		// Treat every tool result as a match, because it can quote any file.
		return part.Kind == bundle.Read || p.isRemoved(part.Path)
	})
}

func (p *Plan) attachToAnswer(answer *events.CarriedAnswer, text string) (err error) {
	files := p.recordByEventID[answer.Settlement]
	p.recordByEventID[answer.Settlement] = append(files, bundle.RecordFile{Name: bundle.FormatRecordFileName(len(files)), Text: text})
	answer.Record, err = p.gateway.HashRecord(p.recordByEventID[answer.Settlement])
	return err
}

// planItems keeps the change and the evidence that each work item still refers to. A redacted patch no longer reproduces its
// commit, so an unfinished item with such a patch restarts from the events by people.
func (p *Plan) planItems() error {
	for item := range p.oldState.ListItems() {
		if p.scrubber.hasMatch(item.Name) {
			delete(p.history.eventIDsByItem, item.Name)
			continue
		}
		patch, isRedacted, err := p.readRecord(item.Change.Record)
		if err != nil {
			return err
		}
		if isRedacted && item.EndState == "" {
			p.RestartedItems = append(p.RestartedItems, item.Name)
			p.history.eventIDsByItem[item.Name] = slices.DeleteFunc(p.history.eventIDsByItem[item.Name], func(id events.ID) bool {
				row, _ := p.oldState.GetEvent(id)
				return !row.IsByPerson()
			})
			continue
		}
		if patch != nil {
			p.recordByEventID[item.Change.Event] = patch
		}
		for _, evidence := range slices.Concat(item.Notes, item.Evidence) {
			if p.recordByEventID[evidence.Event], _, err = p.readRecord(evidence.Record); err != nil {
				return err
			}
		}
	}
	return nil
}
