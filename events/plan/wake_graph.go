package plan

import (
	"slices"
	"strings"

	"spiral/events/config"
	"spiral/events/routing"
)

// WakeGraph shows who wakes whom in a council.
type WakeGraph struct {
	// Nodes lists the files that people write, the events and the router, and then the tasks in the order in which they run.
	Nodes []WakeNode `json:"nodes"`
	Edges []WakeEdge `json:"edges"`
}

// NodeKind classifies a node of a WakeGraph.
type NodeKind string

// The kinds of node.
const (
	// InputNode is a pattern of files that no task writes.
	InputNode  NodeKind = "input"
	EventNode  NodeKind = "event"
	RouterNode NodeKind = "router"
	TaskNode   NodeKind = "task"
)

// WakeNode is a task, or something else that wakes tasks.
type WakeNode struct {
	// ID is the kind, a colon and the name.
	ID   string   `json:"id"`
	Kind NodeKind `json:"kind"`
	// Name is a pattern, an event type, "router" or DEPARTMENT/TASK. The other fields are set only for a task.
	Name       string         `json:"name"`
	Department string         `json:"department,omitempty"`
	Gate       string         `json:"gate,omitempty"`
	Target     config.Pattern `json:"target,omitempty"`
	IsStep     bool           `json:"step,omitempty"`
}

// WakeEdge states that the node From wakes the task To.
type WakeEdge struct {
	From string `json:"from"`
	To   string `json:"to"`
	// Via lists the patterns of To that match the output of From or, for the router, the routes that have the step.
	Via []string `json:"via,omitempty"`
}

// BuildWakeGraph returns the graph of a valid council.
func BuildWakeGraph(council *config.Council) *WakeGraph {
	graph, tasks := &WakeGraph{Nodes: []WakeNode{}, Edges: []WakeEdge{}}, council.ListOrderedTasks()
	var taskNodes []WakeNode
	for _, task := range tasks {
		node := newWakeNode(TaskNode, task.Department.Name+"/"+task.Name)
		node.Department, node.Gate, node.Target, node.IsStep = task.Department.Name, task.Gate, task.Target, task.Routed
		taskNodes = append(taskNodes, node)
	}
	for i, task := range tasks {
		id := taskNodes[i].ID
		for _, pattern := range task.Paths {
			writerCount := 0
			for j, writer := range tasks {
				// A task's own output does not wake it, but wakes its other subjects.
				if writer.Target != "" && writer.Target.Overlaps(pattern) {
					if writerCount++; i != j || pattern.Capture() != task.Capture() {
						graph.addEdge(taskNodes[j].ID, id, string(pattern))
					}
				}
			}
			if writerCount == 0 {
				graph.addEdge(graph.addSource(InputNode, string(pattern)), id)
			}
		}
		for _, eventType := range task.Events {
			graph.addEdge(graph.addSource(EventNode, string(eventType)), id)
		}
		if task.Routed {
			graph.addEdge(graph.addSource(RouterNode, string(RouterNode)), id, listRoutesWithStep(council, routing.Step(task.Name))...)
		}
	}
	graph.Nodes = append(graph.Nodes, taskNodes...)
	return graph
}

func newWakeNode(kind NodeKind, name string) WakeNode {
	return WakeNode{ID: string(kind) + ":" + name, Kind: kind, Name: name}
}

// addSource adds a node that is not a task, unless it exists, and returns its ID.
func (g *WakeGraph) addSource(kind NodeKind, name string) string {
	node := newWakeNode(kind, name)
	if !slices.Contains(g.Nodes, node) {
		g.Nodes = append(g.Nodes, node)
	}
	return node.ID
}

func (g *WakeGraph) addEdge(from, to string, via ...string) {
	if i := slices.IndexFunc(g.Edges, func(edge WakeEdge) bool { return edge.From == from && edge.To == to }); i >= 0 {
		g.Edges[i].Via = append(g.Edges[i].Via, via...)
		return
	}
	g.Edges = append(g.Edges, WakeEdge{From: from, To: to, Via: via})
}

func listRoutesWithStep(council *config.Council, step routing.Step) (names []string) {
	for _, route := range council.Routing.ListRoutes() {
		if slices.Contains(route.Steps, step) {
			names = append(names, route.Name)
		}
	}
	return names
}

// FindNodeIndex returns the index in Nodes of the node id.
func (g *WakeGraph) FindNodeIndex(id string) int {
	return slices.IndexFunc(g.Nodes, func(node WakeNode) bool { return node.ID == id })
}

// ListEdgesFrom returns the edges that start at the node id.
func (g *WakeGraph) ListEdgesFrom(id string) []WakeEdge {
	return slices.DeleteFunc(slices.Clone(g.Edges), func(edge WakeEdge) bool { return edge.From != id })
}

// Describe returns what the node is or does, in a few words.
func (n *WakeNode) Describe() string {
	description := "reviews"
	switch {
	case n.Kind == InputNode:
		return "written by people"
	case n.Kind == EventNode:
		return "an event"
	case n.Kind == RouterNode:
		return "assigns the steps of each work item"
	case n.IsStep:
		return "a step of a work item"
	case n.Target != "":
		description = "writes " + string(n.Target)
	}
	return strings.TrimSuffix(description+", at gate "+n.Gate, ", at gate ")
}
