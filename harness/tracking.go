package harness

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"spiral/events"
	"spiral/events/bundle"
	"spiral/events/passage"
	"spiral/events/plan"
	"spiral/events/state"
	"spiral/gateway"
)

// passageTracker keeps a task's notes, OFFERs and protected files attached to their passages during one wake.
type passageTracker struct {
	*artifactWake
	anchors []*anchor
	// protectedLocks are the locks of the tracked files that a person wrote, deleted or froze.
	protectedLocks []state.Lock
	// originalTextByPath holds the text of each tracked file at the start of the wake.
	originalTextByPath map[string]string
	// source is the text of the task's first input, and evaluatedSource the version that the task last evaluated.
	source, evaluatedSource string
	// renamedSubject is the new name of the task's subject, or empty if the subject was not renamed.
	renamedSubject string
	// err is the first failure to read a blob.
	err error
}

// anchor is a FLAG or an OFFER on one of the task's files.
type anchor struct {
	events.Relocation
	// flag is nil for an OFFER.
	flag *state.Flag
	// segments is the anchored passage, or nil if the file is not tracked or contains no passage.
	segments []string
	// proposedFile is the file that contains the passage in the latest proposal, or nil before the first proposal.
	proposedFile *passage.File
}

func (a *anchor) isNote() bool { return a.flag != nil && a.flag.ByPerson }

// startTracking returns a tracker, or nil in the usual case that the task has no FLAG, OFFER or protected file.
func (w *artifactWake) startTracking() *passageTracker {
	if w.Target == "" || w.issuesRulings() {
		return nil
	}
	t := &passageTracker{artifactWake: w, originalTextByPath: map[string]string{}}
	for _, flag := range w.Snapshot.ListTaskFlags(w.Task) {
		if flag.AssignedTask == w.Task && !flag.Anchor.IsDropped {
			t.anchors = append(t.anchors, &anchor{Relocation: flag.ToRelocation(), flag: &flag})
		}
	}
	for offer := range w.Snapshot.ListOffers() {
		if !offer.Tried && w.isInTarget(offer.Target) {
			t.anchors = append(t.anchors, &anchor{Relocation: offer.ToRelocation()})
		}
	}
	for _, lock := range slices.AppendSeq(w.listOwnArtifacts(), w.Snapshot.ListDeletedLocks(w.Target)) {
		if lock.Exists() && lock.IsPinned || lock.ByPerson && w.Snapshot.GetProtection(lock, w.Cause.Origin) == state.PersonWritten {
			t.protectedLocks = append(t.protectedLocks, lock)
		}
	}
	if len(t.anchors)+len(t.protectedLocks) == 0 {
		return nil
	}
	t.readFiles()
	return t
}

func (t *passageTracker) readFiles() {
	for _, lock := range t.listOwnArtifacts() {
		if t.isTracked(lock.Path) {
			t.originalTextByPath[lock.Path] = t.readBlob(lock.Blob)
		}
	}
	hasTrackedFile := len(t.originalTextByPath) > 0
	for _, a := range t.anchors {
		if !t.isTracked(a.Path) {
			continue
		}
		if a.segments = a.Anchor.Passage; a.segments == nil {
			a.segments = t.readPassage(a.Path, t.readBlob(a.Anchor.Source))
			if a.flag != nil && a.flag.Body.Quote != "" {
				a.segments = narrowToQuote(a.segments, a.flag.Body.Quote)
			}
		}
		hasTrackedFile = hasTrackedFile || a.segments != nil
	}
	if !hasTrackedFile || len(t.Subscription.Paths) == 0 {
		return
	}
	for _, lock := range plan.ListArtifacts(t.Snapshot, t.Subscription.Paths[:1], t.Subject) {
		t.source += t.readBlob(lock.Blob)
	}
	for path, blob := range t.Snapshot.ListEvaluatedInputs(t.Task) {
		if t.Subscription.Paths[0].MatchesSubject(path, t.Subject) {
			t.evaluatedSource += t.readBlob(blob)
		}
	}
}

// narrowToQuote returns the first segment that contains quote, or all segments if none contains it.
func narrowToQuote(segments []string, quote string) []string {
	if i := slices.IndexFunc(segments, func(segment string) bool { return passage.ContainsQuotation(segment, quote) }); i >= 0 {
		return segments[i : i+1]
	}
	return segments
}

// readBlob returns a blob's text. It stores any error in t.err, which is checked before the wake records its result.
func (t *passageTracker) readBlob(blob events.Hash) string {
	text, err := t.Gateway.ReadText(blob)
	t.err = cmp.Or(t.err, err)
	return text
}

func (t *passageTracker) isTracked(path string) bool {
	return t.Tracker != nil && t.Tracker.IsTracked(path)
}

func (t *passageTracker) readPassage(path, text string) []string {
	if segments := t.Tracker.ReadPassage(events.File{Path: path, Text: text}); len(segments) > 0 {
		return segments
	}
	return nil
}

// hasSourceChanged reports whether passages may have been added or removed since the task's files were written.
func (t *passageTracker) hasSourceChanged() bool {
	return t.source != t.evaluatedSource || !t.consentAskID.IsZero()
}

func (t *passageTracker) isProtected(path string) bool {
	return slices.ContainsFunc(t.protectedLocks, func(lock state.Lock) bool { return lock.Path == path })
}

// listPassages returns the passages of files, which maps paths to texts, in source order.
func (t *passageTracker) listPassages(files map[string]string) (passages []passage.File) {
	for _, path := range slices.SortedFunc(maps.Keys(files), func(a, b string) int { return t.Tracker.ComparePaths(a, b) }) {
		passages = append(passages, passage.File{Path: path, Segments: t.readPassage(path, files[path])})
	}
	return passages
}

// listProposedTexts returns the texts of the tracked files after the wake's writes, by path. It omits protected files that are not
// rewritten.
func (t *passageTracker) listProposedTexts() map[string]string {
	files := maps.Clone(t.originalTextByPath)
	for _, lock := range t.protectedLocks {
		delete(files, lock.Path)
	}
	for _, write := range t.writes {
		if delete(files, write.Path); !write.Delete && t.isTracked(write.Path) {
			files[write.Path] = write.Text
		}
	}
	return files
}

func (t *passageTracker) findWrite(path string) (gateway.Write, bool) {
	if i := slices.IndexFunc(t.writes, func(write gateway.Write) bool { return write.Path == path }); i >= 0 {
		return t.writes[i], true
	}
	return gateway.Write{}, false
}

// describePassages sets Detached and Passage on each of disputes that has a tracked anchor.
func (t *passageTracker) describePassages(disputes []bundle.Dispute) {
	for _, a := range t.anchors {
		dispute := t.findDispute(disputes, a)
		if dispute == nil || a.segments == nil {
			continue
		}
		if dispute.Detached = a.Anchor.IsDetached; a.isNote() {
			for _, segment := range a.segments {
				dispute.Passage = append(dispute.Passage, t.Sanitize(formatSegment(segment)))
			}
		}
	}
}

func formatSegment(segment string) string { return strings.Replace(segment, "\t", ": ", 1) }

// findDispute returns an anchor's entry among the disputes of the wake's request, or nil.
func (t *passageTracker) findDispute(disputes []bundle.Dispute, a *anchor) *bundle.Dispute {
	if i := slices.IndexFunc(t.disputes, func(flag state.Flag) bool { return flag.RaiseEvent.ID == a.ID }); i >= 0 {
		return &disputes[i]
	}
	return nil
}
