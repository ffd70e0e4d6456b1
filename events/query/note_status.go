package query

import (
	"cmp"
	"slices"
	"strings"

	"spiral/events"
	"spiral/events/bundle"
	"spiral/events/state"
)

// NoteStatus is the effect that a standing note has on the current work.
type NoteStatus string

// The statuses of a note.
const (
	// NotePending means that the note awaits a ruling or a revision.
	NotePending NoteStatus = "pending"
	// NoteApplied means that the files were changed for the note, and still have that change.
	NoteApplied NoteStatus = "applied"
	// NotePartial means that only some of the ordered files have the change.
	NotePartial NoteStatus = "partial"
	// NoteUndone and NoteReplaced mean that an undo, or else a later version, removed the change.
	NoteUndone   NoteStatus = "undone"
	NoteReplaced NoteStatus = "replaced"
	// NoteCopied means that the builtin model only copied the note into the file.
	NoteCopied NoteStatus = "copied"
	// NoteUnchanged means that the note was closed without a revision.
	NoteUnchanged NoteStatus = "unchanged"
	// NoteUnverified means that the note was closed in a log that this one replaces, so its change is unknown.
	NoteUnverified NoteStatus = "unverified"
	// NoteUnmet means that an open ASK reports that the work does not meet the note. NoteWaived means that a person answered it
	// with [events.Waive].
	NoteUnmet  NoteStatus = "unmet"
	NoteWaived NoteStatus = "waived"
	// NoteUnrouted means that the Director ordered no revision for a note on the whole project.
	NoteUnrouted NoteStatus = "unrouted"
	// NoteDetached means that the passage that the note refers to was removed.
	NoteDetached NoteStatus = "detached"
	// NoteWithdrawn is the status of a note that no longer stands.
	NoteWithdrawn NoteStatus = "withdrawn"
)

// Describe returns a sentence that explains s, or "" if the name suffices.
func (s NoteStatus) Describe() string {
	return map[NoteStatus]string{
		NotePartial:    "Only some of the ordered files have the change.",
		NoteUndone:     "Its change was undone.",
		NoteReplaced:   "A later version replaced its change.",
		NoteCopied:     "The builtin model only copied it into the file. A language model can carry it out.",
		NoteUnchanged:  "No file was changed for it.",
		NoteUnverified: "It was closed before the log was replaced, so its change cannot be checked.",
		NoteUnmet:      "The work does not meet it. A question about it is on the call sheet.",
		NoteWaived:     "The work did not meet it, and a person waived it.",
		NoteUnrouted:   "It was routed to no artifact. Later work follows it.",
	}[s]
}

// findOpenStatus returns the status of a note or an order that does not depend on the content of files, or "".
func (t Timeline) findOpenStatus(flag *state.Flag, orders []state.Flag) NoteStatus {
	id := flag.RaiseEvent.ID
	switch {
	case flag.Anchor.IsDetached:
		return NoteDetached
	case flag.Anchor.IsDropped:
		return NoteWithdrawn
	}
	if status := t.findAskedStatus(flag); status != "" {
		return status
	}
	switch {
	case flag.Open || slices.ContainsFunc(orders, func(order state.Flag) bool { return order.Open }) || t.hasOpenFlagFor(id):
		return NotePending
	case t.State.IsUnroutedNote(flag):
		return NoteUnrouted
	case flag.Target == "" && flag.Decision == "" && t.hasTaskDueFor(id):
		return NotePending // a council without a Director closes the note immediately, and wakes its writers
	case !flag.PromotionEvent.IsZero() && slices.ContainsFunc(t.State.ListReasons(flag.AssignedTask), func(reason state.Reason) bool { return reason.Event.ID == flag.PromotionEvent }):
		return NotePending
	}
	return ""
}

// findAskedStatus returns the status that an ASK about note implies, or "". A question outlives its note, so it is matched by the
// note's text.
func (t Timeline) findAskedStatus(note *state.Flag) (status NoteStatus) {
	for ask := range t.State.ListAsks() {
		if ask.Body.Note.IsZero() || ask.Body.Kind == events.Detached {
			continue
		}
		if askedNote, _ := t.State.GetFlag(ask.Body.Note); !note.ByPerson || askedNote.Body.Reason != note.Body.Reason || askedNote.Target != note.Target {
			continue
		}
		if ask.IsOpen() {
			return NoteUnmet
		} else if ask.Answer == events.Waive {
			status = NoteWaived
		}
	}
	return status
}

func (t Timeline) hasOpenFlagFor(note events.ID) bool {
	for flag := range t.State.ListOpenFlags() {
		if t.State.FindNoteForFlag(&flag) == note {
			return true
		}
	}
	return false
}

func (t Timeline) hasTaskDueFor(event events.ID) bool {
	for task := range t.State.ListDueTasks() {
		if slices.ContainsFunc(t.State.ListReasons(task), func(reason state.Reason) bool { return reason.Event.ID == event }) {
			return true
		}
	}
	return false
}

// combineStatuses returns the status of a note whose files have the given statuses.
func combineStatuses(statuses []NoteStatus) NoteStatus {
	if slices.Contains(statuses, NoteApplied) {
		if slices.ContainsFunc(statuses, func(status NoteStatus) bool { return status != NoteApplied }) {
			return NotePartial
		}
		return NoteApplied
	}
	for _, status := range []NoteStatus{NoteUndone, NoteReplaced, NoteCopied, NoteUnverified} {
		if slices.Contains(statuses, status) {
			return status
		}
	}
	return NoteUnchanged
}

// judgeResponses returns the status of each file that responses changed for request, which is a note or an order. If they
// changed the request's own file, only that file counts.
func (t Timeline) judgeResponses(request *state.Flag, responses []response) (statuses []NoteStatus, _ error) {
	if len(responses) == 0 {
		event, err := t.ReadEventByID(cmp.Or(request.PromotionEvent, request.RaiseEvent.ID))
		if event.Type == events.EventCarried {
			return []NoteStatus{NoteUnverified}, err
		}
		return []NoteStatus{NoteUnchanged}, err
	}
	isOwnFile := func(r response) bool { return r.change.Path == r.requestedPath }
	hasOwnFile := slices.ContainsFunc(responses, isOwnFile)
	statusByPath := map[string]NoteStatus{}
	for _, r := range responses {
		if hasOwnFile && !isOwnFile(r) || statusByPath[r.change.Path] == NoteApplied {
			continue
		}
		currentPath := r.change.Path
		if hasOwnFile {
			currentPath = request.RevisePath // the note follows its passage to another path
		}
		status, err := t.judgeResponse(request, &r, currentPath)
		if err != nil {
			return nil, err
		}
		statusByPath[r.change.Path] = status
	}
	for _, status := range statusByPath {
		statuses = append(statuses, status)
	}
	return statuses, nil
}

func (t Timeline) judgeResponse(request *state.Flag, r *response, currentPath string) (NoteStatus, error) {
	isByRules := r.event.Actor.Model == codeModel
	if isByRules && bundle.ReportsCopiedNote(r.event.Payload.(*events.Revision).AuthorSummary(), request.Body.Reason) {
		return NoteCopied, nil
	}
	var linesByVersion [3][]string
	for i, blob := range []events.Hash{r.change.Old, r.change.New, t.State.GetLock(currentPath).Blob} {
		text, err := t.Log.ReadText(blob)
		if err != nil {
			return "", err
		}
		linesByVersion[i] = slices.DeleteFunc(splitLines(text), func(line string) bool { return isByRules && bundle.IsNoteCopy(line, request.Body.Reason, request.By) })
	}
	oldLines, newLines, currentLines := linesByVersion[0], linesByVersion[1], linesByVersion[2]
	switch {
	case isByRules && slices.Equal(oldLines, newLines):
		return NoteCopied, nil
	case hasChange(currentLines, oldLines, newLines, request.Body.Reason+" "+request.Ruling):
		return NoteApplied, nil
	}
	for _, timeline := range []Timeline{t, r.timeline} {
		if isUndone, err := timeline.wasUndone(r.event.ID, anyPosition); err != nil || isUndone {
			return NoteUndone, err
		}
	}
	return NoteReplaced, nil
}

// hasChange reports whether currentLines still has the change from oldLines to newLines. If the change added words of
// requestText, only those words count, because one revision may also respond to other events.
func hasChange(currentLines, oldLines, newLines []string, requestText string) bool {
	addedLines, removedLines := excludeValues(newLines, oldLines), excludeValues(oldLines, newLines)
	listWords := func(lines []string) []string { return listKeywords(strings.Join(lines, "\n")) }
	addedWords := excludeValues(listWords(addedLines), listWords(oldLines))
	requestedWords := excludeValues(addedWords, excludeValues(addedWords, listKeywords(requestText)))
	switch {
	case len(requestedWords) > 0:
		return len(excludeValues(requestedWords, listWords(currentLines))) < len(requestedWords)
	case len(addedLines) > 0:
		return len(excludeValues(addedLines, currentLines)) < len(addedLines)
	case len(removedLines) > 0:
		return len(excludeValues(removedLines, currentLines)) > 0
	}
	return !slices.Equal(currentLines, oldLines) || slices.Equal(oldLines, newLines) // the change only reordered lines
}

// excludeValues returns the values that excludedValues does not have.
func excludeValues(values, excludedValues []string) []string {
	isExcluded := newSet(excludedValues)
	return slices.DeleteFunc(slices.Clone(values), func(value string) bool { return isExcluded[value] })
}

// response is one file's change in a revision that a department made for a FLAG.
type response struct {
	timeline Timeline
	event    Event
	change   events.Change
	// requestedPath is the file that the FLAG was about when it was raised.
	requestedPath string
}

// timelineFlag is a FLAG as one timeline has it.
type timelineFlag struct {
	Timeline
	flag state.Flag
}

// findAdoptedFlag returns flag as it is on the fork that its promotion merged.
func (t Timeline) findAdoptedFlag(flag *state.Flag) (timelineFlag, error) {
	promotion, err := t.ReadEventByID(flag.PromotionEvent)
	if err != nil || promotion.Type != events.ForkPromoted {
		return timelineFlag{Timeline: t}, err // a replaced log had the promotion
	}
	fork, err := t.openPromotedFork(promotion.Commit)
	if err != nil {
		return timelineFlag{}, err
	}
	forkFlag, _ := fork.State.GetFlag(flag.RaiseEvent.ID)
	return timelineFlag{fork, forkFlag}, fork.State.Err()
}

// listResponses returns the changes that were made for flag, on this timeline and on the fork that it came from.
func (t Timeline) listResponses(flag *state.Flag) (responses []response, err error) {
	sources := []timelineFlag{{t, *flag}}
	if !flag.PromotionEvent.IsZero() {
		source, err := t.findAdoptedFlag(flag)
		if err != nil {
			return nil, err
		}
		sources = append(sources, source)
	}
	for _, source := range sources {
		if source.hasEvent(source.flag.RaiseEvent.ID) {
			if responses, err = source.appendResponses(responses); err != nil {
				return nil, err
			}
		}
	}
	return responses, nil
}

// appendResponses appends the changes of the revisions that the FLAG caused. A wake with several reasons names only one of them
// as its cause, so it includes each revision of the FLAG's file between the FLAG and its resolution.
func (f timelineFlag) appendResponses(responses []response) ([]response, error) {
	raiseEvent, err := f.ReadEventByID(f.flag.RaiseEvent.ID)
	if err != nil {
		return nil, err
	}
	resolution, isResolved, err := f.findFlagResolution(&f.flag)
	if err != nil {
		return nil, err
	}
	commits := slices.Collect(f.State.ListEffects(raiseEvent.ID))
	start, _ := f.State.GetEvent(raiseEvent.ID)
	end, _ := f.State.GetEvent(resolution.ID)
	for pathEvent := range f.listPathEvents(raiseEvent.Target) {
		if !isResolved || pathEvent.Position <= start.Position {
			break
		}
		if pathEvent.Position < end.Position && !slices.Contains(commits, pathEvent.Commit) {
			commits = append(commits, pathEvent.Commit)
		}
	}
	for _, commit := range commits {
		event, err := f.ReadEvent(commit)
		if err != nil {
			return nil, err
		}
		if event.Type != events.ArtifactCommitted || event.Actor.IsPerson {
			continue
		}
		entry, err := f.readFullEntry(commit)
		if err != nil {
			return nil, err
		}
		for _, change := range entry.Changes {
			responses = append(responses, response{f.Timeline, event, change, raiseEvent.Target})
		}
	}
	return responses, nil
}

// findFlagResolution returns the first event that resolved flag.
func (t Timeline) findFlagResolution(flag *state.Flag) (resolution Event, found bool, _ error) {
	raiseRow, isOnTimeline := t.State.GetEvent(flag.RaiseEvent.ID)
	if flag.Resolution == "" || !isOnTimeline {
		return Event{}, false, nil
	}
	raiseEvent, err := t.ReadEvent(raiseRow.Commit)
	if err != nil {
		return Event{}, false, err
	}
	for _, path := range slices.Compact([]string{cmp.Or(raiseEvent.Target, flag.Target), flag.Target}) {
		var laterCommits []events.Hash
		for pathEvent := range t.State.ListPathEvents(path) {
			if pathEvent.Position <= raiseRow.Position {
				break
			} else if pathEvent.Version == 0 {
				laterCommits = append(laterCommits, pathEvent.Commit)
			}
		}
		for _, commit := range slices.Backward(laterCommits) {
			event, err := t.ReadEvent(commit)
			if payload, isResolution := event.Payload.(*events.Resolution); err != nil || isResolution && payload.Flag == flag.RaiseEvent.ID {
				return event, err == nil, err
			}
		}
	}
	return Event{}, false, t.State.Err()
}
