package query

import (
	"cmp"
	"slices"
	"strings"

	"spiral/events"
	"spiral/events/bundle"
	"spiral/events/config"
	"spiral/events/state"
)

// The factors by which relevance decreases from a file to one of its inputs.
const (
	// matchedLineFactor applies to a line that shares distinctive words with the reader's line.
	// unchangedLineFactor replaces it if the reader's previous version had that input too, so that it did not cause the change.
	matchedLineFactor, unchangedLineFactor = 0.9, 0.6
	// changedInputFactor applies to an input that changed since the reader's previous version.
	changedInputFactor = 0.85
	inputFactor        = 0.45
	// contextFactor applies to a file that a model received although its task does not list it, and to the department's skill.
	contextFactor = 0.15
	// olderVersionFactor applies to an earlier version of the same file whose lines survive.
	olderVersionFactor = 0.45
)

const (
	// maxSearchedFiles and maxFilesPerPattern bound a search that is not exhaustive.
	maxSearchedFiles, maxFilesPerPattern = 400, 256
	// Of an indirect input pattern with more than maxIndirectFiles files, such a search reads only sampledFileCount, which lead to
	// the inputs that the files share.
	maxIndirectFiles, sampledFileCount = 32, 3
	// After fullWeightFileCount files of one pattern, relevance decreases with each file. A bounded search thereby reaches the
	// inputs that many files share.
	fullWeightFileCount = 16
)

// searchNode is a version of a file, or one of its lines, that the subject depends on.
type searchNode struct {
	timeline    Timeline
	path        string
	maxPosition int64
	line        *lineRef
	relevance   float64
	route       []Passage
	// horizon is the position on the searched timeline up to which the content is known to follow the answers.
	horizon int64
	// isOlderVersion is true for a version whose lines survive in a later one. skipsInputs is true if that later version has
	// superseded its inputs.
	isOlderVersion, skipsInputs bool
	// isLaterInput is true for a file that was created after its reader's content. Only its answers count.
	isLaterInput bool
}

type nodeKey struct {
	state      *state.State
	path       string
	position   int64
	lineNumber int
}

// groundSearch visits the files that a subject depends on, in order of descending relevance, and collects their decisions.
type groundSearch struct {
	Timeline
	explanation *Explanation
	subject     Subject
	// queue is sorted by ascending relevance.
	queue            []searchNode
	relevanceByNode  map[nodeKey]float64
	expandedCommits  map[events.Hash]bool
	groundByEvent    map[events.ID]Ground
	notesByState     map[*state.State][]state.Flag
	resultStatements map[string]bool
}

func newGroundSearch(t Timeline, explanation *Explanation, subject Subject) *groundSearch {
	if subject.Path == "" {
		t = explanation.Origin.Timeline
	}
	return &groundSearch{
		Timeline: t, explanation: explanation, subject: subject, relevanceByNode: map[nodeKey]float64{}, resultStatements: map[string]bool{},
		expandedCommits: map[events.Hash]bool{}, groundByEvent: map[events.ID]Ground{}, notesByState: map[*state.State][]state.Flag{},
	}
}

func (s *groundSearch) run() error {
	if err := s.enqueueSubject(); err != nil {
		return err
	}
	for visitCount := 0; len(s.queue) > 0; visitCount++ {
		if visitCount == maxSearchedFiles && !s.subject.IsExhaustive {
			s.explanation.IsTruncated = true
			break
		}
		node := s.queue[len(s.queue)-1]
		s.queue = s.queue[:len(s.queue)-1]
		if err := s.visitNode(&node); err != nil {
			return err
		}
	}
	if err := s.addChainResults(); err != nil {
		return err
	}
	return s.addChainGrounds()
}

func (s *groundSearch) enqueueNode(node searchNode) {
	key := nodeKey{node.timeline.State, node.path, node.maxPosition, node.line.getNumber()}
	if node.relevance <= s.relevanceByNode[key] {
		return
	}
	s.relevanceByNode[key] = node.relevance
	i, _ := slices.BinarySearchFunc(s.queue, node.relevance, func(other searchNode, relevance float64) int { return cmp.Compare(other.relevance, relevance) })
	s.queue = slices.Insert(s.queue, i, node)
}

func (s *groundSearch) enqueueSubject() error {
	origin := &s.explanation.Origin
	if origin.path == "" || origin.Event.Type == events.RulingIssued {
		return s.enqueueEventFiles(origin)
	}
	node := searchNode{timeline: s.Timeline, path: s.subject.Path, relevance: 1, horizon: anyPosition}
	if strings.HasSuffix(s.subject.Path, "/") {
		for i, lock := range s.listLimitedLocks(s.Timeline, config.Pattern(s.subject.Path), "", false) {
			node.path, node.maxPosition, node.relevance = lock.Path, lock.LastWrite.Position, weighFileIndex(i)
			s.enqueueNode(node)
		}
		return nil
	}
	newestTransfer := origin
	if len(origin.Transfers) > 0 {
		newestTransfer = &origin.Transfers[0]
	}
	node.maxPosition, node.line = newestTransfer.version.Position, newestTransfer.line
	if s.subject.Version != 0 && s.subject.Version != s.State.GetLock(node.path).Version {
		node.horizon = node.maxPosition
	}
	s.enqueueNode(node)
	return nil
}

// enqueueEventFiles enqueues the files of the newest event of origin's chain that wrote files, or that was about files.
func (s *groundSearch) enqueueEventFiles(origin *Origin) error {
	t := origin.Timeline
	for _, event := range s.explanation.Chain {
		row, isOnTimeline := t.State.GetEvent(event.ID)
		if !isOnTimeline {
			continue
		}
		paths, areInputs, err := t.listEventFiles(&event)
		if err != nil {
			return err
		}
		for i, path := range paths[:s.limitCount(len(paths))] {
			node := searchNode{timeline: t, path: path, maxPosition: row.Position, relevance: weighFileIndex(i), horizon: row.Position}
			if areInputs || event.ID != origin.Event.ID {
				node.relevance, node.route = node.relevance*inputFactor, []Passage{{Path: path}}
			}
			s.enqueueNode(node)
		}
		if len(paths) > 0 {
			break
		}
	}
	return nil
}

// listEventFiles returns the files that event wrote or, if areInputs is true, that it was derived from.
func (t Timeline) listEventFiles(event *Event) (paths []string, areInputs bool, _ error) {
	var locks []events.Lock
	switch payload := event.Payload.(type) {
	case *events.Revision, *events.Promotion, *events.LockChange, *events.CarriedEvent:
		entry, err := t.readFullEntry(event.Commit)
		if err != nil {
			return nil, false, err
		}
		for _, change := range entry.Changes {
			paths = append(paths, change.Path)
		}
		return paths, false, nil
	case *events.Manifest:
		locks = payload.Locks
	case *events.Candidate:
		locks = payload.Locks
	case *events.Offer:
		locks = payload.Citations
	case *events.Flag:
		if !event.Actor.IsPerson {
			locks = []events.Lock{{Path: event.Target}, event.Against}
		}
	}
	for _, lock := range locks {
		if lock.Path != "" {
			paths = append(paths, lock.Path)
		}
	}
	return paths, true, nil
}

// revisionVisit is a node together with the event that wrote its content.
type revisionVisit struct {
	*searchNode
	Origin
	task events.TaskID
	// previousPosition is the position of the file's preceding version, or zero.
	previousPosition int64
}

func (s *groundSearch) visitNode(node *searchNode) error {
	origin, err := node.timeline.traceContent(node.path, node.maxPosition, node.line)
	if err != nil || origin.version.Version == 0 || origin.Event.Type == events.ProjectCreated {
		return err
	}
	visit := &revisionVisit{searchNode: node, Origin: origin, task: origin.Timeline.State.Council().FindWriterTask(origin.path)}
	if origin.version.Version > 1 {
		visit.previousPosition = origin.Timeline.findVersion(origin.path, origin.version.Position-1).Position
	}
	if !node.isLaterInput {
		s.addTransferGrounds(visit)
		if err := s.enqueueOlderVersions(visit); err != nil {
			return err
		}
	}
	if origin.Event.Actor.IsPerson {
		s.addEditGround(visit)
		return nil
	}
	if len(node.route) <= 1 && !node.isLaterInput {
		if err := s.addResultGrounds(origin.Timeline, &origin.Event, node.relevance, node.route); err != nil {
			return err
		}
	}
	s.limitHorizon(visit)
	if err := s.addAnswerGrounds(visit); err != nil {
		return err
	}
	if !node.isLaterInput {
		if err := s.addFlagGrounds(visit); err != nil {
			return err
		}
	}
	return s.enqueueInputs(visit)
}

// limitHorizon moves the visit's horizon back to the time of its content, unless its task has kept the content up to date since.
func (s *groundSearch) limitHorizon(visit *revisionVisit) {
	task, _ := s.State.GetTask(visit.task)
	isBlocked := slices.ContainsFunc(task.Asks, func(id events.ID) bool {
		ask, _ := s.State.GetAsk(id)
		return ask.IsOpen() && ask.Body.Kind != events.Question
	})
	isRestored := slices.ContainsFunc(visit.Transfers, func(transfer Origin) bool { return transfer.Event.isUndo() })
	if !isBlocked && !isRestored && !s.State.IsDue(visit.task) {
		return
	}
	for _, origin := range append(slices.Clip(visit.Transfers), visit.Origin) {
		if origin.Timeline.State == s.State {
			visit.horizon = min(visit.horizon, origin.version.Position)
		}
	}
}

func (s *groundSearch) enqueueOlderVersions(visit *revisionVisit) error {
	if visit.searchNode.line != nil || visit.isOlderVersion {
		return nil
	}
	versions, err := visit.Timeline.listSurvivingVersions(visit.Origin.path, visit.version)
	for _, version := range versions {
		s.enqueueNode(searchNode{
			timeline: visit.Timeline, path: visit.Origin.path, maxPosition: version.Position, relevance: visit.relevance * olderVersionFactor,
			route: visit.route, horizon: visit.horizon, isOlderVersion: true, skipsInputs: !visit.Event.Actor.IsPerson,
		})
	}
	return err
}

// enqueueInputs enqueues the files that the visit's task read, and their lines that match the visit's line.
func (s *groundSearch) enqueueInputs(visit *revisionVisit) error {
	if visit.skipsInputs || visit.searchNode.line == nil && s.expandedCommits[visit.version.Commit] {
		return nil
	}
	s.expandedCommits[visit.version.Commit] = true
	inputs := s.listTaskInputs(visit)
	if len(visit.route) == 0 || visit.searchNode.line != nil {
		contextPaths, err := visit.listContextPaths()
		if err != nil {
			return err
		}
		for _, path := range contextPaths {
			if !slices.ContainsFunc(inputs, func(input searchNode) bool { return input.path == path }) {
				inputs = visit.appendInput(inputs, visit.Timeline.State.GetLock(path), contextFactor, contextFactor)
			}
		}
	}
	for _, input := range inputs {
		s.enqueueNode(input)
	}
	if visit.searchNode.line == nil {
		return nil
	}
	return s.enqueueMatchingLines(visit, inputs)
}

func (s *groundSearch) listTaskInputs(visit *revisionVisit) (inputs []searchNode) {
	_, subscription := visit.Timeline.State.Council().FindSubscription(visit.task)
	if subscription == nil {
		return nil
	}
	_, _, subject := visit.task.Split()
	for _, pattern := range slices.Concat(subscription.Paths, subscription.Reads) {
		for i, lock := range s.listLimitedLocks(visit.Timeline, pattern, subject, len(visit.route) > 0 && visit.searchNode.line == nil) {
			inputs = visit.appendInput(inputs, lock, inputFactor*weighFileIndex(i), changedInputFactor)
		}
	}
	return inputs
}

// appendInput appends the version of lock that the visit's revision read. changedFactor replaces factor if that version is newer
// than the reader's previous version.
func (v *revisionVisit) appendInput(inputs []searchNode, lock state.Lock, factor, changedFactor float64) []searchNode {
	input := searchNode{timeline: v.Timeline, path: lock.Path, maxPosition: lock.LastWrite.Position, horizon: v.horizon, isLaterInput: v.isLaterInput}
	if input.maxPosition >= v.version.Position {
		if position := v.Timeline.findVersion(lock.Path, v.version.Position-1).Position; position > 0 {
			input.maxPosition = position
		} else if input.isLaterInput = true; v.horizon != anyPosition || lock.ByPerson {
			return inputs
		}
	}
	if v.previousPosition > 0 && input.maxPosition > v.previousPosition && !input.isLaterInput {
		factor = changedFactor
	}
	input.relevance, input.route = v.relevance*factor, append(slices.Clip(v.route), Passage{Path: lock.Path})
	return append(inputs, input)
}

// listContextPaths returns the skill and the inputs of the request that produced the visit's revision.
func (v *revisionVisit) listContextPaths() (paths []string, _ error) {
	revision, isRevision := v.Event.Payload.(*events.Revision)
	if !isRevision || v.Event.Actor.Model == codeModel || !v.Timeline.hasEvent(revision.Call) {
		return nil, nil
	}
	call, err := v.Timeline.ReadCall(revision.Call)
	if err != nil {
		return nil, err
	}
	call.selectTask(revision.Task)
	for _, part := range call.GetTaskRequest().Parts {
		if part.Kind == bundle.Input || part.Kind == bundle.Skill {
			paths = append(paths, part.Path)
		}
	}
	return paths, nil
}

func (s *groundSearch) listLimitedLocks(t Timeline, pattern config.Pattern, subject string, isIndirect bool) (locks []state.Lock) {
	for lock := range t.State.ListMatchingLocks(pattern, subject) {
		if isIndirect && len(locks) == maxIndirectFiles && !s.subject.IsExhaustive {
			s.explanation.IsTruncated = true
			return locks[:sampledFileCount]
		}
		if s.limitCount(len(locks)+1) == len(locks) {
			break
		}
		locks = append(locks, lock)
	}
	return locks
}

// limitCount returns how many of fileCount files are searched.
func (s *groundSearch) limitCount(fileCount int) int {
	if fileCount <= maxFilesPerPattern || s.subject.IsExhaustive {
		return fileCount
	}
	s.explanation.IsTruncated = true
	return maxFilesPerPattern
}

func weighFileIndex(index int) float64 { return min(1, fullWeightFileCount/float64(index+1)) }
