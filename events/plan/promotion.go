package plan

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"spiral/events"
	"spiral/events/state"
)

// Side selects the timeline that wins a conflict.
type Side string

// The sides. If no side is preferred, any conflict stops a promotion.
const (
	MainSide Side = "main"
	ForkSide Side = "fork"
)

// Preference selects the side that wins each conflict. The zero value resolves none.
type Preference struct {
	// SideBySubject has the side for a conflict's subject. Default, if set, applies to every other conflict.
	SideBySubject map[string]Side
	Default       Side
}

func (p Preference) getSide(subject string) Side { return cmp.Or(p.SideBySubject[subject], p.Default) }

// Conflict is an action by a person on main that the fork's work would revert.
type Conflict struct {
	Subject string `json:"subject"`
	Reason  string `json:"reason"`
	// Side is the side that wins, or empty if the conflict is unresolved.
	Side Side `json:"side,omitempty"`
}

// Ancestry is the common history of main and a fork.
type Ancestry struct {
	// ForkPoint is the state after the last event that both timelines share.
	ForkPoint *state.State
	// Base is the state of the fork at its last promotion, or ForkPoint if it was never promoted.
	Base *state.State
	// PreviousPromotions lists the positions on main of earlier promotions of this fork's history.
	PreviousPromotions []int64
}

// Promotion is the set of changes that main imports from a fork. The fork overrides the council's work on main, and any answer
// that a person gave differently on the fork. All other actions by people on main are kept, with the work that they caused.
type Promotion struct {
	Payload events.Promotion
	// Files lists the fork's versions that main imports, including configuration. Asks lists the ASKs that only the fork opened.
	Files []state.Lock
	Asks  []state.Ask
	// Conflicts has one entry for each subject, whether or not the preference resolves it.
	Conflicts []Conflict

	Ancestry
	main, fork *state.State
	preference Preference
	// overriddenPositions is the set of positions of main's answers that the fork overrides.
	overriddenPositions map[int64]bool
	// invalidatedTasks is the set of tasks that acted on an overridden answer.
	invalidatedTasks map[events.TaskID]bool
	// pinReasonByTask describes, for each task that acted on one, the note or answer that exists only on main.
	pinReasonByTask map[events.TaskID]string
	// attributedPositions lists the positions of main's notes, answers and promotions. Indirectly dependent work is regenerated.
	attributedPositions []int64
	keptTasks           map[events.TaskID]bool
	// mergedBlobByPath contains the new version of each file that the promotion changes.
	mergedBlobByPath  map[string]events.Hash
	mainAskIDByForkID map[events.ID]events.ID
}

// PlanPromotion computes the promotion of fork into main.
func PlanPromotion(ancestry Ancestry, main, fork *state.State, preference Preference) *Promotion {
	p := &Promotion{
		Payload: events.Promotion{Timeline: fork.Head().Fork, ForkPoint: ancestry.ForkPoint.Head().ID}, Ancestry: ancestry, main: main, fork: fork, preference: preference,
		overriddenPositions: map[int64]bool{}, invalidatedTasks: map[events.TaskID]bool{}, pinReasonByTask: map[events.TaskID]string{}, keptTasks: map[events.TaskID]bool{},
		mergedBlobByPath: map[string]events.Hash{}, mainAskIDByForkID: map[events.ID]events.ID{},
	}
	for promotion := range main.ListPromotions() {
		p.attributedPositions = append(p.attributedPositions, promotion.Position)
	}
	p.mergeAnswers()
	p.selectKeptTasks()
	p.mergeFiles()
	p.adoptTasks()
	p.adoptDisputes()
	p.adoptRelocations()
	p.adoptOffers()
	p.adoptFreezes()
	p.wakeTasksForNotes()
	return p
}

func (p *Promotion) isAfterForkPoint(position int64) bool {
	return position > p.ForkPoint.Head().Position
}

// isOnlyOnMain reports whether event is on main but not on the fork. The fork can contain an event from after the fork point if
// a sync replayed the event after the fork started, or if the event originated on the fork.
func (p *Promotion) isOnlyOnMain(event state.EventRef) bool {
	_, exists := p.fork.GetEvent(event.ID)
	return p.isAfterForkPoint(event.Position) && !exists && !slices.Contains(p.PreviousPromotions, event.Position)
}

// AddConflict records a conflict over subject, and reports whether the fork's side wins it.
func (p *Promotion) AddConflict(subject, format string, args ...any) bool {
	side := p.preference.getSide(subject)
	if !p.HasConflict(subject) {
		p.Conflicts = append(p.Conflicts, Conflict{subject, fmt.Sprintf(format, args...), side})
	}
	return side == ForkSide
}

// HasConflict reports whether Conflicts has an entry for subject.
func (p *Promotion) HasConflict(subject string) bool {
	return slices.ContainsFunc(p.Conflicts, func(conflict Conflict) bool { return conflict.Subject == subject })
}

// selectKeptTasks determines which tasks keep main's state.
func (p *Promotion) selectKeptTasks() {
	p.pinNotedTasks()
	// Collect the positions of people's edits: work caused by an edit can be regenerated, unlike work caused by other actions.
	editPositions := map[int64]bool{}
	for lock := range p.main.ListAllLocks() {
		editPositions[lock.LastWrite.Position] = editPositions[lock.LastWrite.Position] || lock.ByPerson
	}
	for id, task := range p.main.ListTasks() {
		reason, isPinned := p.pinReasonByTask[id]
		if !isPinned && (!p.isAfterForkPoint(task.Origin) || p.overriddenPositions[task.Origin] || p.invalidatedTasks[id]) {
			continue
		}
		if !isPinned && !editPositions[task.Origin] && !slices.Contains(p.attributedPositions, task.Origin) {
			reason, isPinned = "main made this after a person's word there", true
		}
		target := p.getTaskTarget(id)
		forkVersions := collectVersions(p.fork, target)
		switch {
		case p.isUnchangedOnFork(id):
			p.keptTasks[id] = true
		case isPinned && !p.main.IsDue(id) && maps.Equal(forkVersions, collectVersions(p.main, target)):
			p.keptTasks[id] = true
		case isPinned:
			p.keptTasks[id] = !p.AddConflict(cmp.Or(target, string(id)), "%s, and the fork made this without it", reason)
		}
	}
	p.keepRemovedTasks()
	p.keepEditedTasks()
}

// keepEditedTasks keeps all of a task's files from main if main wins a conflict over one that a person edited or froze. The fork
// may have numbered the files differently, so a mix could duplicate one passage and omit another. The task is then due for the
// inputs that the fork changed.
func (p *Promotion) keepEditedTasks() {
	for mainLock, forkLock := range state.DiffLocks(p.main, p.fork) {
		writer, baseLock := p.main.Council().FindWriterTask(mainLock.Path), p.Base.GetLock(mainLock.Path)
		isEdited := mainLock.ByPerson && p.isOnlyOnMain(mainLock.LastWrite) && mainLock.Blob != baseLock.Blob || mainLock.IsPinned && !baseLock.IsPinned
		if !isEdited || forkLock.Blob == baseLock.Blob || p.preference.getSide(mainLock.Path) != MainSide {
			continue
		}
		// An explicit choice of the fork for the task's directory applies to the task's other files.
		if IsWrittenWithSiblings(p.main, mainLock.Path) && p.preference.SideBySubject[p.getTaskTarget(writer)] != ForkSide {
			p.keptTasks[writer] = true
		}
	}
}

// IsWrittenWithSiblings reports whether path is a file whose task writes a whole directory for one subject.
func IsWrittenWithSiblings(s *state.State, path string) bool {
	writer := s.Council().FindWriterTask(path)
	_, _, subject := writer.Split()
	return subject != "" && !strings.HasSuffix(path, "/") && strings.HasSuffix(findTaskTarget(s, writer), "/")
}

// keepRemovedTasks prevents the fork from restoring a task that a person removed on main, for example by deleting its source
// file.
func (p *Promotion) keepRemovedTasks() {
	for id := range p.fork.ListTasks() {
		if _, exists := p.main.GetTask(id); exists || !p.isUnchangedOnFork(id) {
			continue
		}
		for path := range collectVersions(p.fork, p.getTaskTarget(id)) {
			origin := p.main.GetLock(path).LastWrite.Origin
			p.keptTasks[id] = p.keptTasks[id] || p.isAfterForkPoint(origin) && !p.overriddenPositions[origin]
		}
	}
}

// isUnchangedOnFork reports whether the output and evaluated inputs of the task id are the same on the fork as in Base.
func (p *Promotion) isUnchangedOnFork(id events.TaskID) bool {
	target := p.getTaskTarget(id)
	return maps.Equal(collectVersions(p.fork, target), collectVersions(p.Base, target)) && maps.Equal(maps.Collect(p.fork.ListEvaluatedInputs(id)), maps.Collect(p.Base.ListEvaluatedInputs(id)))
}

func (p *Promotion) getTaskTarget(id events.TaskID) string { return findTaskTarget(p.main, id) }

func findTaskTarget(s *state.State, id events.TaskID) string {
	department, subscription := s.Council().FindSubscription(id)
	if subscription == nil || subscription.IsRulingTask(department) {
		return ""
	}
	_, _, subject := id.Split()
	return subscription.Target.Expand(subject)
}

func collectVersions(s *state.State, target string) map[string]events.Hash {
	blobByPath := map[string]events.Hash{}
	if target != "" {
		for lock := range s.ListLocksUnder(target) {
			blobByPath[lock.Path] = lock.Blob
		}
	}
	return blobByPath
}

func (p *Promotion) mergeFiles() {
	for mainLock, forkLock := range state.DiffLocks(p.main, p.fork) {
		// An asset's pointer is adopted only together with its manifest.
		if !strings.HasPrefix(forkLock.Path, events.SpiralDir+"/") && p.shouldAdoptFile(mainLock, forkLock) {
			p.Files, p.mergedBlobByPath[forkLock.Path] = append(p.Files, forkLock), forkLock.Blob
			if forkLock.ByPerson && !events.IsConfig(forkLock.Path) {
				p.Payload.PersonWrittenPaths = append(p.Payload.PersonWrittenPaths, forkLock.Path)
			}
		}
	}
}

func (p *Promotion) shouldAdoptFile(mainLock, forkLock state.Lock) bool {
	baseLock := p.Base.GetLock(forkLock.Path)
	changedOnFork := forkLock.Blob != baseLock.Blob
	switch writer := p.main.Council().FindWriterTask(mainLock.Path); {
	case mainLock.ByPerson && p.isOnlyOnMain(mainLock.LastWrite) && mainLock.Blob != baseLock.Blob:
		return changedOnFork && p.AddConflict(mainLock.Path, "%s edited it on main, and %s changed it on the fork", mainLock.Writer, forkLock.Writer)
	case mainLock.IsPinned && baseLock.IsPinned && mainLock.Blob == baseLock.Blob:
		// The file was already frozen in Base, so only a person can have changed it on the fork. Adopt that change.
		return true
	case mainLock.IsPinned:
		return changedOnFork && p.AddConflict(mainLock.Path, "the file is frozen on main, and %s changed it on the fork", forkLock.Writer)
	case forkLock.ByPerson && changedOnFork:
		return true
	case p.main.Council().IsManagedReadme(mainLock.Path):
		return false
	case writer == "":
		return changedOnFork || !p.isAfterForkPoint(mainLock.LastWrite.Origin) || p.overriddenPositions[mainLock.LastWrite.Origin]
	default:
		return !p.keptTasks[writer]
	}
}

func (p *Promotion) getMergedVersion(path string) events.Hash {
	if blob, isAdopted := p.mergedBlobByPath[path]; isAdopted {
		return blob
	}
	return p.main.GetLock(path).Blob
}
