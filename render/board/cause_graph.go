package board

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"spiral/events"
	"spiral/events/query"
)

// Graph dimensions, in pixels. Horizontal positions are percentages of the graph's width.
const laneHeight, minStepWidth = 42, 48

// causeGraph lays out causes from left to right, with one lane for each actor.
type causeGraph struct {
	// Width is the minimum width at which nodes do not overlap.
	Width, Height int
	Lanes         []lane
	Nodes         []*graphNode
	Edges         []graphEdge
}

type lane struct {
	Name string
	Y    int
}

// graphNode represents all events of one actor at one depth, and links to the first of them.
type graphNode struct {
	Event    query.Event
	X        float64
	Y, Count int
	// Kind is the CSS class: cause, selected or effect.
	Kind string
	Verb string
}

// nodeVerbs maps each verb that is unclear without its object to the verb that a graph node displays instead.
var nodeVerbs = map[string]string{"took": "guessed", "left": "noted", "saw": "failed"}

type graphEdge struct{ Kind, Path string }

// buildCauseGraph lays out chain, which ends with the selected event, and effects. Each effect must follow its cause.
func (v *pageContext) buildCauseGraph(chain, effects []query.Event) causeGraph {
	allEvents := slices.Concat(chain, effects)
	graph, stepCount := causeGraph{Lanes: v.listLanes(allEvents)}, len(chain)
	if len(effects) > 0 {
		stepCount += effects[len(effects)-1].Depth
	}
	graph.Width, graph.Height = stepCount*minStepWidth, len(graph.Lanes)*laneHeight
	nodeByEvent := map[events.ID]*graphNode{}
	for i, event := range allEvents {
		node := &graphNode{Event: event, Kind: chooseString(i < len(chain)-1, "cause", chooseString(i < len(chain), "selected", "effect"))}
		node.Verb, _, _ = strings.Cut(strings.TrimPrefix(v.describeEvent(&event), "· "), " ")
		node.Verb = cmp.Or(nodeVerbs[node.Verb], node.Verb)
		node.X = math.Round(1e4*(float64(min(i, len(chain)-1)+event.Depth)+0.5)/float64(stepCount)) / 100
		node.Y = graph.Lanes[slices.IndexFunc(graph.Lanes, func(l lane) bool { return l.Name == event.Actor.Name })].Y
		if existingIndex := slices.IndexFunc(graph.Nodes, func(d *graphNode) bool { return d.X == node.X && d.Y == node.Y }); existingIndex >= 0 {
			node = graph.Nodes[existingIndex]
		} else {
			graph.Nodes = append(graph.Nodes, node)
		}
		if nodeByEvent[event.ID], node.Count = node, node.Count+1; i > 0 {
			graph.addEdge(nodeByEvent[*event.CausedBy], node)
		}
	}
	return graph
}

func (graph *causeGraph) addEdge(from, to *graphNode) {
	middleX := (from.X + to.X) / 2
	edge := graphEdge{chooseString(to.Kind == "effect", "effect", "cause"), fmt.Sprintf("M%g %dC%.2f %[2]d %.2[3]f %[4]d %[5]g %[4]d", from.X, from.Y, middleX, to.Y, to.X)}
	if !slices.Contains(graph.Edges, edge) {
		graph.Edges = append(graph.Edges, edge)
	}
}

// listLanes returns one lane for each actor: people first, then departments in council order.
func (v *pageContext) listLanes(allEvents []query.Event) (lanes []lane) {
	for _, event := range allEvents {
		if !slices.Contains(lanes, lane{Name: event.Actor.Name}) {
			lanes = append(lanes, lane{Name: event.Actor.Name})
		}
	}
	departmentIndex := v.State.Council().DepartmentIndex
	slices.SortStableFunc(lanes, func(a, b lane) int { return cmp.Compare(departmentIndex(a.Name), departmentIndex(b.Name)) })
	for i := range lanes {
		lanes[i].Y = i*laneHeight + laneHeight/2
	}
	return lanes
}
