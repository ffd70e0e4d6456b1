package harness

import (
	"slices"
	"strconv"
	"strings"

	"spiral/events"
	"spiral/events/bundle"
	"spiral/events/config"
	"spiral/events/plan"
	"spiral/events/state"
)

// maxNotedSubjects is the number of subjects whose work the high bound repeats for a note on the whole project.
const maxNotedSubjects = 12

// expectedChange describes a wake that an estimate expects of a task that has already worked.
type expectedChange struct {
	// disputedPaths lists the task's files that a note, an order or a FLAG concerns.
	disputedPaths []string
	// isSample is set if the task only represents those that a note on the whole project may reach. It wakes no other task.
	isSample bool
}

// listSubjects lists the values of capture, or assumed values if there are none yet.
func (e *estimator) listSubjects(capture string) []string {
	if capture == "" {
		return []string{""}
	}
	subjects, isCached := e.subjectsByCapture[capture]
	if !isCached {
		if subjects = plan.ListSubjects(e.snapshot, capture); strings.Contains(capture, "/") {
			subjects = e.addExpectedSubjects(subjects, capture)
		} else if len(subjects) == 0 {
			count := e.subjectCount
			if mainCapture := e.findMainCapture(); capture != mainCapture {
				count = e.otherSubjectBase + len(e.listSubjects(mainCapture))*e.otherSubjectPercent/100
			} else {
				e.AssumedSubjectCount, e.MaxAssumedSubjectCount = lowAssumptions.subjectCount, highAssumptions.subjectCount
			}
			for i := range count {
				subjects = append(subjects, "assumed-"+strconv.Itoa(i+1))
			}
		}
		e.subjectsByCapture[capture] = subjects
	}
	return subjects
}

// addExpectedSubjects adds to subjects those of capture, which has several names, whose source files are not written yet.
func (e *estimator) addExpectedSubjects(subjects []string, capture string) []string {
	for _, task := range e.snapshot.Council().ListSourceTasks(capture) {
		partialSubjects := task.BindListedValues(config.AnyValue)
		for _, source := range task.ListSources() {
			var paths, boundSubjects []string
			for _, part := range selectMatches(e.parts, source, config.AnyValue) {
				paths = append(paths, part.Path)
			}
			for lock := range e.snapshot.ListMatchingLocks(source, config.AnyValue) {
				paths = append(paths, lock.Path)
			}
			for _, subject := range partialSubjects {
				for _, path := range paths {
					if boundSubject, _ := source.BindPath(path, capture, subject); source.MatchesSubject(path, subject) && task.Target.AllowsSubject(boundSubject) {
						boundSubjects = append(boundSubjects, boundSubject)
					}
				}
			}
			partialSubjects = boundSubjects
		}
		subjects = append(subjects, partialSubjects...)
	}
	slices.Sort(subjects)
	return slices.Compact(subjects)
}

// listTasks returns the tasks of subscription that may wake.
func (e *estimator) listTasks(subscription config.OrderedTask) (tasks []events.TaskID) {
	if subscription.Routed || subscription.IsObserver() {
		return nil
	}
	if len(subscription.Paths) == 0 {
		for task := range e.snapshot.ListTaskInstances(subscription.Department.Name, subscription.Name) {
			if taskState, _ := e.snapshot.GetTask(task); taskState.HasWorked || e.snapshot.IsDue(task) {
				tasks = append(tasks, task)
			}
		}
		return tasks
	}
	for i, subject := range e.listSubjects(subscription.Capture()) {
		if !subscription.Target.AllowsSubject(subject) {
			continue
		}
		task := events.NewTaskID(subscription.Department.Name, subscription.Name, subject)
		if tasks = append(tasks, task); e.hasProjectNote && i < maxNotedSubjects && e.changeByTask[task] == nil {
			e.changeByTask[task] = &expectedChange{isSample: true}
		}
	}
	return tasks
}

// predictWake reports whether task wakes, and whether that wake calls a model. For a due task, it asks the code that decides this
// in a run.
func (e *estimator) predictWake(task events.TaskID, cache *contextCache) (isWaking, callsModel bool, err error) {
	isWoken := e.changeByTask[task] != nil
	if !isWoken && !e.isIncluded(task) {
		return false, false, nil
	}
	w := e.newWake(task, cache)
	hasPendingInput := slices.ContainsFunc(w.Subscription.Paths, func(pattern config.Pattern) bool { return len(e.listPlaceholders(pattern, w.Subject)) > 0 })
	isByModel := w.Subscription.Command == "" && (w.Subscription.Code != config.AllByCode || e.Assistant == nil)
	if !e.snapshot.IsDue(task) {
		isWaking = w.TaskState.HasWorked || hasPendingInput || len(w.Inputs) > 0 || e.bound == HighBound
		if isWaking && !w.TaskState.HasWorked && w.hasAssistant() && len(w.listOwnArtifacts()) > 0 {
			// Code may accept the files that a person has written in the task's place.
			if w.request, err = w.assembleRequest(); err == nil {
				err = w.selectPerformer()
			}
		}
		return isWaking, isWaking && isByModel && !w.isByCode, err
	}
	if !slices.ContainsFunc(w.Reasons, func(reason state.Reason) bool { return reason.Kind > state.PathReason }) && (!isByModel || !w.TaskState.HasWorked && w.Subject != "") {
		return true, isByModel, nil
	}
	if err := w.prepareWake(); err != nil || w.request == nil {
		return false, false, err
	}
	e.addDisputes(w)
	// Code's verdict on the current inputs does not hold if earlier tasks add or change inputs.
	isVerdictStale := isWoken || hasPendingInput && len(w.request.ListFiles(bundle.Current)) == 0
	return true, !w.isByCode || isVerdictStale && isByModel, nil
}

// addDisputes records the files that the disputes of w concern. The high bound assumes that the Director upholds each.
func (e *estimator) addDisputes(w *artifactWake) {
	for _, flag := range w.disputes {
		switch {
		case !w.mustAddress(&flag):
		case !w.issuesRulings():
			e.expectWake(w.Task, flag.RevisePath)
		case e.bound == LowBound:
		case flag.Target == "":
			e.hasProjectNote = true
		default:
			e.expectWake(e.snapshot.Council().FindWriterTask(flag.Target), flag.Target)
		}
	}
}

// expectWake records that task wakes, to revise disputedPath if that is not empty.
func (e *estimator) expectWake(task events.TaskID, disputedPath string) {
	if change := e.changeByTask[task]; change == nil || change.isSample {
		e.changeByTask[task] = new(expectedChange)
	}
	if disputedPath != "" {
		e.changeByTask[task].disputedPaths = append(e.changeByTask[task].disputedPaths, disputedPath)
	}
}

// predictOutputs returns the files of a first wake. For a later wake, it instead wakes the readers of the task's files.
func (e *estimator) predictOutputs(w *artifactWake) ([]subjectFile, error) {
	change := e.changeByTask[w.Task]
	switch {
	case w.Target == "" || w.issuesRulings() || change != nil && change.isSample && !e.isIncluded(w.Task):
	case !w.TaskState.HasWorked:
		return e.listNewFiles(w)
	case e.bound == LowBound: // assume that the wake changes nothing
	case change != nil && len(change.disputedPaths) > 0:
		for _, path := range change.disputedPaths {
			e.wakeReaders(w, path, false)
		}
	default:
		// A task that keeps the files of all subjects, by code or from partial inputs, changes few of them after an edit.
		isIncremental := w.Subject == "" && strings.HasSuffix(w.Target, "/") && (w.Subscription.IsPartial || w.Subscription.Code == config.AllByCode)
		for lock := range e.snapshot.ListLocksUnder(w.Target) {
			e.wakeReaders(w, lock.Path, isIncremental)
		}
	}
	return nil, nil
}

// wakeReaders expects a wake of each task that has read path. If skipsSubjects is set, it omits the tasks that have a subject.
func (e *estimator) wakeReaders(writer *artifactWake, path string, skipsSubjects bool) {
	e.snapshot.ForEachSubscriber(path, func(task events.TaskID, reader *config.Subscription) {
		if taskState, _ := e.snapshot.GetTask(task); taskState.HasWorked && (!skipsSubjects || reader.Capture() == "") && e.snapshot.Council().ShouldWake(task, writer.Department.Name, path) {
			e.expectWake(task, "")
		}
	})
}
