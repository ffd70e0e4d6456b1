package harness

import (
	"fmt"
	"maps"
	"reflect"
	"slices"

	"spiral/events"
	"spiral/events/bundle"
	"spiral/events/passage"
	"spiral/events/state"
	"spiral/gateway"
)

const (
	// maxQuotedBytes is the maximum size of a note or passage quoted in a finding or an ASK.
	maxQuotedBytes = 200
	// maxPathOptions is the maximum number of paths suggested by an ASK about a detached note. Any other path is also valid.
	maxPathOptions = 4
)

// revisionView holds the task's tracked files after a revision, and their alignment with the files before the revision.
type revisionView struct {
	*passage.Alignment
	textByPath map[string]string
}

func (t *passageTracker) alignRevision(files map[string]string) revisionView {
	return revisionView{passage.AlignFiles(t.listPassages(t.originalTextByPath), t.listPassages(files)), files}
}

// locateAnchor returns the file in revision that contains the anchor's passage, or a zero File if there is none.
func (t *passageTracker) locateAnchor(a *anchor, revision revisionView) passage.File {
	originalFile := passage.File{Path: a.Path, Segments: a.segments}
	if matchedFile := revision.LocatePassage(originalFile); matchedFile.Path != "" || a.Anchor.IsDetached {
		return matchedFile
	}
	wasCovered := revision.WasCovered(originalFile)
	if !passage.IsInSource(t.source, a.segments) && (t.hasSourceChanged() || !wasCovered) {
		return passage.File{}
	}
	// The source still contains the passage, so search for a reworded version, which may be a response to the note.
	if !wasCovered {
		return revision.LocatePassage(passage.File{Path: a.Path, Segments: t.readPassage(a.Path, t.originalTextByPath[a.Path])})
	}
	paths := slices.DeleteFunc(slices.Sorted(maps.Keys(revision.textByPath)), func(path string) bool { return !t.citesFlag(a, path, revision.textByPath) })
	for _, path := range append(paths, a.Path) {
		if revision.IsNew(path) {
			return passage.File{Path: path, Segments: t.readPassage(path, revision.textByPath[path])}
		}
	}
	return passage.File{}
}

// citesFlag reports whether files[path] declares that it implements the anchor's FLAG.
func (t *passageTracker) citesFlag(a *anchor, path string, files map[string]string) bool {
	return a.flag != nil && slices.ContainsFunc(t.Tracker.ReadNotes(events.File{Path: path, Text: files[path]}), func(note string) bool {
		return passage.ContainsQuotation(note, a.flag.Body.Reason)
	})
}

// mustCiteFlag reports whether the file that contains the anchor's passage must cite the anchor's FLAG. It must if the previous
// file cited the FLAG, or if the FLAG is a note that is newly attached to the file.
func (t *passageTracker) mustCiteFlag(a *anchor) bool {
	_, hadFile := t.originalTextByPath[a.Path]
	isNewlyAttached := a.Anchor.IsDetached || !hadFile || a.flag != nil && a.flag.Open && a.proposedFile.Path != a.Path
	return a.isNote() && isNewlyAttached || t.citesFlag(a, a.Path, t.originalTextByPath)
}

// locateInProposal sets each anchor's file in the latest proposal, and returns the anchors whose file lacks a required citation.
func (t *passageTracker) locateInProposal() (proposedTextByPath map[string]string, uncitedAnchors []*anchor) {
	proposedTextByPath = t.listProposedTexts()
	revision := t.alignRevision(proposedTextByPath)
	for _, a := range t.anchors {
		if a.segments == nil {
			continue
		}
		a.proposedFile = new(t.locateAnchor(a, revision))
		if _, isRewritten := t.findWrite(a.Path); a.proposedFile.Path == "" && !isRewritten && t.isProtected(a.Path) && !a.Anchor.IsDetached {
			a.proposedFile = &passage.File{Path: a.Path, Segments: a.segments}
		} else if a.proposedFile.Path != "" && t.mustCiteFlag(a) && !t.citesFlag(a, a.proposedFile.Path, proposedTextByPath) {
			uncitedAnchors = append(uncitedAnchors, a)
		}
	}
	return proposedTextByPath, uncitedAnchors
}

// checkNotes returns a finding for each note that the generator's proposal cites in the wrong file or not at all. It also
// updates each dispute in reviewRequest to refer to the proposed file that contains its passage.
func (t *passageTracker) checkNotes(reviewRequest *bundle.Request) (findings []events.Finding) {
	proposedTextByPath, uncitedAnchors := t.locateInProposal()
	reviewRequest.Disputes = slices.Clone(reviewRequest.Disputes)
	for _, a := range t.anchors {
		dispute := t.findDispute(reviewRequest.Disputes, a)
		if dispute == nil || a.proposedFile == nil {
			continue
		}
		note, quotedPassage := t.Sanitize(events.TruncateLine(a.flag.Body.Reason, maxQuotedBytes)), t.quotePassage(a)
		if slices.Contains(uncitedAnchors, a) {
			findings = append(findings, events.Finding{
				Path: a.proposedFile.Path, Problem: fmt.Sprintf("It covers %q, so it must carry out the note %q, and name it.", quotedPassage, note),
			})
		}
		if a.proposedFile.Path != a.Path && !a.Anchor.IsDetached && t.citesFlag(a, a.Path, proposedTextByPath) {
			findings = append(findings, events.Finding{
				Path: a.Path, Problem: fmt.Sprintf("The note %q is about %q, which this file does not cover, so it does not apply here.", note, quotedPassage),
			})
		}
		if dispute.Detached = a.proposedFile.Path == ""; !dispute.Detached {
			if dispute.Revise = a.proposedFile.Path; dispute.Target == a.Path {
				dispute.Target = a.proposedFile.Path
			}
		}
	}
	return findings
}

func (t *passageTracker) quotePassage(a *anchor) string {
	return t.Sanitize(events.TruncateLine(formatSegment(a.segments[0]), maxQuotedBytes))
}

// describeLostNote returns the question to ask if the final proposal moved a note's passage to a file that does not cite the
// note, or "".
func (t *passageTracker) describeLostNote() string {
	_, uncitedAnchors := t.locateInProposal()
	for _, a := range uncitedAnchors {
		if a.isNote() && a.proposedFile.Path != a.Path {
			return fmt.Sprintf("%s moved the passage of your note %q to %s, and did not carry the note out there. What should happen?",
				t.Department.Name, events.TruncateLine(a.flag.Body.Reason, maxQuotedBytes), a.proposedFile.Path)
		}
	}
	return ""
}

// relocateAnchors locates each anchor in the committed files, and opens an ASK for each detached note.
func (r *recorder) relocateAnchors() {
	t := r.passages
	if t == nil || r.Err != nil {
		return
	}
	revision := t.alignRevision(t.listCommittedTexts(r.CurrentState))
	for _, a := range t.anchors {
		relocation := t.buildRelocation(a, revision, r.CurrentState)
		if !reflect.DeepEqual(relocation, a.Relocation) {
			r.relocations = append(r.relocations, relocation)
		}
		if a.isNote() && relocation.Anchor.IsDetached && !relocation.Anchor.IsDropped {
			r.askAboutDetachedNote(a)
		}
	}
	if r.Err == nil {
		r.Err = t.err
	}
}

func (t *passageTracker) listCommittedTexts(currentState *state.State) map[string]string {
	files := map[string]string{}
	for lock := range currentState.ListLocksUnder(t.Target) {
		switch write, isWritten := t.findWrite(lock.Path); {
		case !t.isTracked(lock.Path):
		case isWritten && write.Blob.IsZero() && lock.LastWrite.Position > t.Snapshot.Head().Position:
			files[lock.Path] = write.Text // use the text, because the blob is not stored until the transaction commits
		default:
			files[lock.Path] = t.readBlob(lock.Blob)
		}
	}
	return files
}

func (t *passageTracker) buildRelocation(a *anchor, revision revisionView, currentState *state.State) events.Relocation {
	relocation := a.Relocation
	if renamedPath := t.findRenamedPath(a.Path, currentState); renamedPath != "" {
		relocation.Path = renamedPath
		return relocation
	}
	// Relocate a department's FLAG only if a file cites that FLAG.
	if a.flag != nil && !a.isNote() && (a.segments == nil || !a.Anchor.IsDetached && !t.citesFlag(a, a.Path, t.originalTextByPath) && !t.citesFlag(a, a.proposedPath(), revision.textByPath)) {
		return relocation
	}
	if matchedFile := t.locateCommittedAnchor(a, revision, currentState); matchedFile.Path != "" {
		relocation.Path, relocation.Anchor.IsDetached = matchedFile.Path, false
		if !slices.Equal(matchedFile.Segments, a.segments) && !passage.IsInSource(t.source, a.segments) {
			relocation.Anchor.Passage = matchedFile.Segments
		}
		return relocation
	}
	// Drop the note as fulfilled if its file was deleted while the source is unchanged.
	isFulfilled := a.isNote() && a.flag.Open && !t.hasSourceChanged() && !currentState.IsRetired(t.Task) && t.Snapshot.GetLock(a.Path).Blob == a.Anchor.Source && !currentState.GetLock(a.Path).Exists()
	relocation.Anchor.IsDetached, relocation.Anchor.IsDropped = true, isFulfilled
	return relocation
}

func (a *anchor) proposedPath() string {
	if a.proposedFile == nil {
		return a.Path
	}
	return a.proposedFile.Path
}

// locateCommittedAnchor is like locateAnchor, but also matches a file that awaits consent or that a person deleted, since the
// passage still exists.
func (t *passageTracker) locateCommittedAnchor(a *anchor, revision revisionView, currentState *state.State) passage.File {
	lock, unchangedFile := currentState.GetLock(a.Path), passage.File{Path: a.Path, Segments: a.segments}
	isDeletedByPerson := !lock.Exists() && lock.ByPerson && !currentState.IsRetired(t.Task) && !a.Anchor.IsDetached
	if a.segments == nil {
		if lock.Exists() || isDeletedByPerson || a.Anchor.Source.IsZero() {
			return unchangedFile
		}
		return passage.File{}
	}
	switch matchedFile := t.locateAnchor(a, revision); {
	case matchedFile.Path != "":
		return matchedFile
	case a.proposedFile != nil:
		return *a.proposedFile
	case isDeletedByPerson:
		return unchangedFile
	}
	return passage.File{}
}

func (r *recorder) askAboutDetachedNote(a *anchor) {
	body := &events.Ask{
		Kind: events.Detached, Topic: events.DetachedTopic(a.ID), Note: a.ID, Options: []string{events.Drop}, Guess: events.Drop, Blocking: true,
		Question: fmt.Sprintf("Your note %q was on %s, which is gone. Where should it go?", events.TruncateLine(a.flag.Body.Reason, maxQuotedBytes), a.Path),
		Changes:  fmt.Sprintf("%q ends the note. The path of any artifact leaves the note on that file.", events.Drop),
		Done:     "The note applies to nothing for now. If its passage comes back, so does the note.",
	}
	if existingAsk, exists := r.CurrentState.FindAskByTopic(body.Topic); exists && !existingAsk.IsWithdrawn {
		return
	}
	if a.segments != nil {
		body.Question = fmt.Sprintf("Your note %q was on the passage %q of %s, which is gone. Where should it go?",
			events.TruncateLine(a.flag.Body.Reason, maxQuotedBytes), r.passages.quotePassage(a), a.Path)
	}
	files := slices.Collect(r.CurrentState.ListLocksUnder(r.Target))
	nearestIndex := len(slices.DeleteFunc(slices.Clone(files), func(lock state.Lock) bool { return lock.Path >= a.Path }))
	files = files[max(min(nearestIndex-maxPathOptions/2, len(files)-maxPathOptions), 0):]
	for _, lock := range files[:min(len(files), maxPathOptions)] {
		body.Options = append(body.Options, lock.Path)
	}
	r.Add(gateway.Draft{Event: r.NewEvent(gateway.ProducerActor(r.CurrentState.Council()), body)})
}

// isRelocatedAway reports whether the wake moved a FLAG to a path outside its target.
func (r *recorder) isRelocatedAway(id events.ID) bool {
	return slices.ContainsFunc(r.relocations, func(relocation events.Relocation) bool { return relocation.ID == id && !r.isInTarget(relocation.Path) })
}
