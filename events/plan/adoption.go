package plan

import (
	"cmp"
	"maps"
	"reflect"
	"slices"

	"spiral/events"
	"spiral/events/config"
	"spiral/events/state"
)

// adoptTasks adds to the payload the fork's state of each task that is not in keptTasks.
func (p *Promotion) adoptTasks() {
	for id, task := range p.fork.ListTasks() {
		if p.keptTasks[id] {
			continue
		}
		adoptedTask := events.AdoptedTask{Task: id, HasWorked: task.HasWorked, Rationale: task.Rationale, Stale: p.listStaleInputs(id)}
		for _, ask := range task.Asks {
			if mainID, isMapped := p.mainAskIDByForkID[ask]; isMapped && !slices.Contains(adoptedTask.Asks, mainID) {
				adoptedTask.Asks = append(adoptedTask.Asks, mainID)
			}
		}
		for _, guess := range task.Guesses {
			if guess.Ask = p.mainAskIDByForkID[guess.Ask]; !guess.Ask.IsZero() && p.hasAnchors() {
				adoptedTask.Guesses = append(adoptedTask.Guesses, guess)
			}
		}
		if !p.isSubjectRemoved(id) {
			p.Payload.Tasks = append(p.Payload.Tasks, adoptedTask)
		}
	}
	for id := range p.main.ListTasks() {
		switch _, existsOnFork := p.fork.GetTask(id); {
		case existsOnFork || p.keptTasks[id] || !p.fork.Council().DefinesTask(id):
		case p.isSubjectRemoved(id) || p.getTaskTarget(id) == "":
			p.Payload.Tasks = append(p.Payload.Tasks, events.AdoptedTask{Task: id, IsRemoved: true})
		default:
			// The subject exists only on main, so reset the task to its initial state.
			p.Payload.Tasks = append(p.Payload.Tasks, events.AdoptedTask{Task: id, Stale: p.listStaleInputs(id)})
		}
	}
}

// collectInputVersions returns the post-promotion version of each path that matches patterns on either timeline.
func (p *Promotion) collectInputVersions(id events.TaskID, patterns []config.Pattern) map[string]events.Hash {
	_, _, subject := id.Split()
	versionByPath := map[string]events.Hash{}
	for _, s := range []*state.State{p.main, p.fork} {
		for _, lock := range ListArtifacts(s, patterns, subject) {
			versionByPath[lock.Path] = p.getMergedVersion(lock.Path)
		}
	}
	return versionByPath
}

// isSubjectRemoved reports whether the promotion removes both the source files and the output of the task id.
func (p *Promotion) isSubjectRemoved(id events.TaskID) bool {
	_, subscription := p.fork.Council().FindSubscription(id)
	if subscription.Capture() == "" {
		return false
	}
	hasNoFile := func(pattern config.Pattern) bool {
		for _, blob := range p.collectInputVersions(id, []config.Pattern{pattern}) {
			if !blob.IsZero() {
				return false
			}
		}
		return true
	}
	return slices.ContainsFunc(subscription.ListSources(), hasNoFile) && (subscription.Target == "" || hasNoFile(subscription.Target))
}

// listStaleInputs returns the inputs whose post-promotion version the fork's task has not evaluated.
func (p *Promotion) listStaleInputs(id events.TaskID) (staleInputs []events.Lock) {
	_, subscription := p.fork.Council().FindSubscription(id)
	versionByPath := p.collectInputVersions(id, subscription.Paths)
	paths, hasUnknownPath := slices.Sorted(maps.Keys(versionByPath)), false
	for _, path := range paths {
		switch evaluatedVersion := p.fork.GetEvaluatedVersion(id, path); {
		case evaluatedVersion == versionByPath[path]:
		case versionByPath[path].IsZero() && p.main.GetLock(path).Version == 0:
			hasUnknownPath = true
		default:
			staleInputs = append(staleInputs, events.Lock{Path: path, Blob: evaluatedVersion})
		}
	}
	// A promotion cannot name a file that never existed on main, so mark another input as stale to make the task due.
	if index := slices.IndexFunc(paths, func(path string) bool { return !versionByPath[path].IsZero() }); hasUnknownPath && len(staleInputs) == 0 && index >= 0 {
		staleInputs = append(staleInputs, events.Lock{Path: paths[index]})
	}
	return staleInputs
}

func (p *Promotion) adoptDisputes() {
	var flags []state.Flag
	for flag := range p.fork.ListFlags() {
		forkPointFlag, _ := p.ForkPoint.GetFlag(flag.RaiseEvent.ID)
		switch {
		case p.isWithdrawnOn(p.main, flag.RaiseEvent.ID):
		case p.isAfterForkPoint(flag.RaiseEvent.Position) || forkPointFlag.Open && !flag.Open || p.isWithdrawnOn(p.fork, flag.RaiseEvent.ID):
			// An order that only the fork has is withdrawn with its note.
			flag.Anchor.IsDropped = flag.Anchor.IsDropped || flag.IsOrder() && p.isWithdrawnOn(p.main, flag.Body.Origin.Flag)
			flags = append(flags, flag)
		}
	}
	slices.SortFunc(flags, func(a, b state.Flag) int { return cmp.Compare(a.RaiseEvent.Position, b.RaiseEvent.Position) })
	for _, flag := range flags {
		dispute := flag.ToAdopted()
		if !p.hasAnchors() {
			dispute.Anchor = nil
		}
		p.Payload.Disputes = append(p.Payload.Disputes, dispute)
	}
}

// hasAnchors reports whether both timelines have a format that records anchors.
func (p *Promotion) hasAnchors() bool {
	return min(p.main.Council().Format, p.fork.Council().Format) >= 3
}

// adoptRelocations relocates main's FLAGs and OFFERs to the files that the promotion imports from the fork.
func (p *Promotion) adoptRelocations() {
	if !p.hasAnchors() {
		return
	}
	adoptRelocation := func(mainVersion, forkVersion events.Relocation) {
		if !reflect.DeepEqual(mainVersion, forkVersion) && !p.keptTasks[p.main.Council().FindWriterTask(mainVersion.Path)] && p.fork.Council().FindWriterTask(forkVersion.Path) != "" {
			p.Payload.Relocations = append(p.Payload.Relocations, forkVersion)
		}
	}
	for forkVersion := range p.fork.ListFlags() {
		if mainVersion, _ := p.main.GetFlag(forkVersion.RaiseEvent.ID); mainVersion.AssignedTask != "" && !mainVersion.Anchor.IsDropped {
			adoptRelocation(mainVersion.ToRelocation(), forkVersion.ToRelocation())
		}
	}
	for forkVersion := range p.fork.ListOffers() {
		if mainVersion, found := p.main.GetOffer(forkVersion.CreateEvent.ID); found {
			adoptRelocation(mainVersion.ToRelocation(), forkVersion.ToRelocation())
		}
	}
}

// adoptOffers marks main's OFFERs as tried or dismissed if a person tried or dismissed them on the fork.
func (p *Promotion) adoptOffers() {
	for forkOffer := range p.fork.ListOffers() {
		switch mainOffer, found := p.main.GetOffer(forkOffer.CreateEvent.ID); {
		case !found || mainOffer.Tried:
		case forkOffer.Tried && !p.keptTasks[p.main.Council().FindWriterTask(mainOffer.Target)]:
			p.Payload.Tried = append(p.Payload.Tried, mainOffer.CreateEvent.ID)
		case forkOffer.Dismissed && !mainOffer.Dismissed:
			p.Payload.Dismissed = append(p.Payload.Dismissed, mainOffer.CreateEvent.ID)
		}
	}
}

// adoptFreezes imports the fork's freezes and thaws of files whose post-promotion version is the fork's.
func (p *Promotion) adoptFreezes() {
	for forkLock := range p.fork.ListLocks("") {
		switch wasPinned := p.Base.GetLock(forkLock.Path).IsPinned; {
		case forkLock.IsPinned == wasPinned || p.main.GetLock(forkLock.Path).IsPinned != wasPinned || p.getMergedVersion(forkLock.Path) != forkLock.Blob:
		case forkLock.IsPinned:
			p.Payload.Frozen = append(p.Payload.Frozen, forkLock.Path)
		default:
			p.Payload.Thawed = append(p.Payload.Thawed, forkLock.Path)
		}
	}
}
