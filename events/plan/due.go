// Package plan computes from a state which tasks may run, the inputs and cause of each wake, and whether a gate may close.
package plan

import (
	"math"
	"slices"

	"spiral/events"
	"spiral/events/config"
	"spiral/events/state"
)

// Task is a due task.
type Task struct {
	ID events.TaskID
	// IsReady is true if no pending earlier work can change the task's inputs.
	IsReady bool
	// IsRuling is true for the Director's task that rules on FLAGs.
	IsRuling  bool
	isBlocked bool
	nodeIndex int
}

// Planner orders the tasks of one council.
type Planner struct {
	Council            *config.Council
	nodeBySubscription map[*config.Subscription]*node
	// orderedNodes lists the nodes in order of node.index.
	orderedNodes []*node
	// nodeGroups lists the nodes whose tasks may share a call.
	nodeGroups [][]*node
}

// node is a subscription in the dependency graph. upstream lists its transitive dependencies on earlier subscriptions.
type node struct {
	index    int
	capture  string
	upstream []dependency
	// feedback lists the subscriptions whose output reaches this node's inputs through a later department.
	feedback []*node
	// isRuling is true for the Director's subscription to FLAGs.
	isRuling bool
}

type dependency struct {
	source *node
	// isSameSubject is true if the dependency applies only between tasks that have the same values for the captures of source.
	isSameSubject bool
}

// NewPlanner builds the dependency graph of the council's subscriptions.
func NewPlanner(council *config.Council) *Planner {
	p := &Planner{Council: council, nodeBySubscription: map[*config.Subscription]*node{}}
	orderedTasks := council.ListOrderedTasks()
	for i, task := range orderedTasks {
		n := &node{index: i, capture: task.Capture(), upstream: p.findDependencies(task, orderedTasks[:i]), isRuling: task.IsRulingTask(task.Department)}
		p.nodeBySubscription[task.Subscription], p.orderedNodes = n, append(p.orderedNodes, n)
	}
	p.groupNodes()
	for reader, n := range p.nodeBySubscription {
		for writer, writerNode := range p.nodeBySubscription {
			if writerNode.index > n.index && writer.Target != "" && slices.ContainsFunc(reader.Paths, writer.Target.Overlaps) {
				n.feedback = append(n.feedback, writerNode)
				for _, transitiveDependency := range writerNode.upstream {
					n.feedback = append(n.feedback, transitiveDependency.source)
				}
			}
		}
		n.feedback = slices.DeleteFunc(n.feedback, func(other *node) bool { return other == n })
	}
	return p
}

func (p *Planner) findDependencies(reader config.OrderedTask, earlierTasks []config.OrderedTask) (dependencies []dependency) {
	addDependency := func(candidate dependency) {
		if !slices.Contains(dependencies, candidate) {
			dependencies = append(dependencies, candidate)
		}
	}
	inputs := slices.Concat(reader.Paths, reader.Reads, reader.Mentions, p.Council.ListCheckInputs(reader.Subscription))
	if !reader.IsByCode() && !reader.IsObserver() && !reader.Routed {
		inputs = append(inputs, p.Council.ListContext(reader.Department, reader.Subscription)...)
	}
	for _, writer := range earlierTasks {
		writerNode := p.nodeBySubscription[writer.Subscription]
		// A ruling may change any artifact, so make a reader of many subjects depend on their review tasks and on the Director.
		reviewsSubject := writer.Target == "" && writer.Capture() != ""
		if (writerNode.isRuling || reviewsSubject) && reader.Capture() == "" {
			addDependency(dependency{source: writerNode})
		}
		for _, input := range inputs {
			if writer.Target == "" || !writer.Target.Overlaps(input) {
				continue
			}
			isSameCapture := input.Capture() != "" && input.Capture() == writer.Capture()
			addDependency(dependency{source: writerNode, isSameSubject: isSameCapture})
			for _, transitiveDependency := range writerNode.upstream {
				addDependency(dependency{source: transitiveDependency.source, isSameSubject: isSameCapture && transitiveDependency.isSameSubject})
			}
		}
	}
	return dependencies
}

// TaskStatus is the scheduling status that an engine assigns to a due task.
type TaskStatus int

// The task statuses.
const (
	// Runnable tasks may run.
	Runnable TaskStatus = iota
	// Blocked tasks require a person's action, and also block their dependents.
	Blocked
	// Skipped tasks do not run now and do not block their dependents.
	Skipped
)

type dueTask struct {
	id                      events.TaskID
	subject                 string
	isDeferrable, isBlocked bool
	// isInputDeleted is true if the task's first input was deleted, possibly by a rename.
	isInputDeleted bool
}

// ListDueTasks returns, in the order of stages and departments, the due tasks and earlyTasks, which an engine runs before their gate opens.
//
// A task that is due only for the output of later tasks is deferred while more of that output is pending, so that it wakes once
// for a batch of changes.
func (p *Planner) ListDueTasks(s *state.State, earlyTasks []events.TaskID, getStatus func(events.TaskID) TaskStatus) []Task {
	tasksByNode := make([][]dueTask, len(p.nodeBySubscription))
	addTask := func(id events.TaskID, isDeferrable, isInputDeleted bool) {
		_, subscription := p.Council.FindSubscription(id)
		if status := getStatus(id); subscription != nil && status != Skipped {
			_, _, subject := id.Split()
			index := p.nodeBySubscription[subscription].index
			tasksByNode[index] = append(tasksByNode[index], dueTask{id, subject, isDeferrable, status == Blocked, isInputDeleted})
		}
	}
	for id, counts := range s.ListDueTasks() {
		addTask(id, counts.BackEdgeCount == counts.ReasonCount, counts.RemovedInputCount > 0)
	}
	for _, id := range earlyTasks {
		addTask(id, false, false)
	}
	allDeferrable := true
	for _, n := range p.nodeBySubscription {
		hasPendingFeedback := slices.ContainsFunc(n.feedback, func(other *node) bool { return len(tasksByNode[other.index]) > 0 })
		for i := range tasksByNode[n.index] {
			task := &tasksByNode[n.index][i]
			task.isDeferrable = task.isDeferrable && hasPendingFeedback
			allDeferrable = allDeferrable && task.isDeferrable
		}
	}
	dueTasks := p.orderTasks(tasksByNode, allDeferrable)
	batchRulings(s, dueTasks)
	return dueTasks
}

// batchRulings makes rulings and other work alternate. The Director starts when no other task is ready, and no other task starts
// until it has ruled on every FLAG of that batch. Each revision then receives all of its rulings at once, so its bundle and
// round count do not depend on the order in which wakes finish.
func batchRulings(s *state.State, dueTasks []Task) {
	oldestFlagPosition, hasOtherReadyTask := int64(math.MaxInt64), false
	for _, task := range dueTasks {
		if !task.IsRuling {
			hasOtherReadyTask = hasOtherReadyTask || task.IsReady
		} else if !task.isBlocked {
			for _, reason := range s.ListReasons(task.ID) {
				oldestFlagPosition = min(oldestFlagPosition, reason.Event.Position)
			}
		}
	}
	if oldestFlagPosition == math.MaxInt64 {
		return
	}
	hasBatchStarted := false
	for flag := range s.ListOpenFlags() {
		if flag.Decision != "" {
			ruling, _ := s.GetEvent(flag.Ruled)
			hasBatchStarted = hasBatchStarted || ruling.Position > oldestFlagPosition
		}
	}
	for i := range dueTasks {
		if task := &dueTasks[i]; hasBatchStarted {
			task.IsReady = task.IsRuling && !task.isBlocked
		} else if task.IsRuling && hasOtherReadyTask {
			task.IsReady = false
		}
	}
}

func (p *Planner) orderTasks(tasksByNode [][]dueTask, allDeferrable bool) (dueTasks []Task) {
	activeSubjectsByNode := make([]map[string]bool, len(p.nodeBySubscription))
	for _, n := range p.orderedNodes {
		activeSubjectsByNode[n.index] = make(map[string]bool, len(tasksByNode[n.index]))
		for _, task := range tasksByNode[n.index] {
			isActive := allDeferrable || !task.isDeferrable
			waitsForUpstream := slices.ContainsFunc(n.upstream, func(f dependency) bool {
				activeSubjects := activeSubjectsByNode[f.source.index]
				return len(activeSubjects) > 0 && (!f.isSameSubject || activeSubjects[config.ProjectSubject(task.subject, f.source.capture)])
			})
			if isActive {
				activeSubjectsByNode[n.index][task.subject] = true
			}
			dueTasks = append(dueTasks, Task{ID: task.id, IsReady: isActive && !waitsForUpstream && !task.isBlocked, IsRuling: n.isRuling, isBlocked: task.isBlocked, nodeIndex: n.index})
		}
		prioritizeDeletedInputs(tasksByNode[n.index], dueTasks[len(dueTasks)-len(tasksByNode[n.index]):])
	}
	return dueTasks
}

// prioritizeDeletedInputs delays a subscription's other tasks while a task whose first input was deleted is ready. After a
// rename, the new subject's task then inherits the old subject's notes and edits. dueTasks must be parallel to tasks.
func prioritizeDeletedInputs(tasks []dueTask, dueTasks []Task) {
	hasReadyDeletedInput := false
	for i := range tasks {
		hasReadyDeletedInput = hasReadyDeletedInput || tasks[i].isInputDeleted && dueTasks[i].IsReady
	}
	for i := range tasks {
		dueTasks[i].IsReady = dueTasks[i].IsReady && (!hasReadyDeletedInput || tasks[i].isInputDeleted)
	}
}
