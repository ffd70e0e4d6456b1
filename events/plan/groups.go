package plan

import (
	"slices"

	"spiral/events"
	"spiral/events/config"
)

// GroupReadyTasks returns the ready tasks among dueTasks, grouped by the department, stage and gate that tasks must share to share
// a call. It omits a group while earlier work that can change its inputs is ready or running, so that the members of a group do
// not depend on which of that work finishes first.
func (p *Planner) GroupReadyTasks(dueTasks []Task) (groups [][]Task) {
	tasksByNode := make([][]Task, len(p.orderedNodes))
	for _, task := range dueTasks {
		if task.IsReady {
			tasksByNode[task.nodeIndex] = append(tasksByNode[task.nodeIndex], task)
		}
	}
	for _, nodes := range p.nodeGroups {
		var group []Task
		isWaiting := false
		for _, n := range nodes {
			group = append(group, tasksByNode[n.index]...)
			isWaiting = isWaiting || slices.ContainsFunc(n.upstream, func(d dependency) bool { return len(tasksByNode[d.source.index]) > 0 })
		}
		if len(group) > 0 && !isWaiting {
			groups = append(groups, group)
		}
	}
	return groups
}

// ListSubscriptionGroups returns the groups of subscriptions whose tasks may share a call, in the order of stages and departments.
func (p *Planner) ListSubscriptionGroups() [][]config.OrderedTask {
	orderedTasks, groups := p.Council.ListOrderedTasks(), make([][]config.OrderedTask, len(p.nodeGroups))
	for i, nodes := range p.nodeGroups {
		for _, n := range nodes {
			groups[i] = append(groups[i], orderedTasks[n.index])
		}
	}
	return groups
}

// groupNodes sets p.nodeGroups, in the order of each group's first node. A node joins a group only if all its dependencies precede
// that first node. A group therefore never waits for itself or for a later group, and its members become ready together.
func (p *Planner) groupNodes() {
	type groupKey struct {
		department, gate string
		stage            int
		// loneTask is set for a subscription that forms a group by itself.
		loneTask events.TaskID
	}
	var groupKeys []groupKey
	for _, task := range p.Council.ListOrderedTasks() {
		n := p.nodeBySubscription[task.Subscription]
		key := groupKey{department: task.Department.Name, gate: task.Gate, stage: task.Stage}
		if n.isRuling || task.Routed || task.IsObserver() {
			key.loneTask = events.NewTaskID(task.Department.Name, task.Name, "")
		}
		groupIndex := 0
		for ; groupIndex < len(groupKeys); groupIndex++ {
			firstIndex := p.nodeGroups[groupIndex][0].index
			if groupKeys[groupIndex] == key && !slices.ContainsFunc(n.upstream, func(d dependency) bool { return d.source.index >= firstIndex }) {
				break
			}
		}
		if groupIndex == len(groupKeys) {
			groupKeys, p.nodeGroups = append(groupKeys, key), append(p.nodeGroups, nil)
		}
		p.nodeGroups[groupIndex] = append(p.nodeGroups[groupIndex], n)
	}
}
