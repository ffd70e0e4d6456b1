package terminal

import (
	"strings"

	"spiral/events"
	"spiral/events/config"
	"spiral/events/plan"
)

// ValidationJSON is what `council validate --json` prints.
type ValidationJSON struct {
	IsValid  bool            `json:"valid"`
	Problems []problemJSON   `json:"problems"`
	Graph    *plan.WakeGraph `json:"graph,omitempty"`
}

type problemJSON struct {
	config.Problem
	NextStep string `json:"next"`
}

// NewValidationJSON returns the JSON form of a council's problems and graph. graph is nil if the council is invalid.
func NewValidationJSON(problems config.Problems, graph *plan.WakeGraph) ValidationJSON {
	result := ValidationJSON{IsValid: graph != nil, Problems: []problemJSON{}, Graph: graph}
	for _, problem := range problems {
		result.Problems = append(result.Problems, problemJSON{problem, DescribeRemedy(problem.Remedy)})
	}
	return result
}

// PrintValidation prints a council's graph, unless it is nil, and its problems.
func (p *Printer) PrintValidation(problems config.Problems, graph *plan.WakeGraph) {
	if graph != nil {
		p.printWakeGraph(graph)
		p.PrintBlankLine()
	}
	for _, problem := range problems {
		style := Red
		if problem.IsWarning {
			style = Yellow
		}
		p.writeLine(p.applyStyle(style, problem.String()))
		p.writeLine(" ", p.applyStyle(Plain, DescribeRemedy(problem.Remedy)))
	}
	if graph != nil {
		p.PrintLine(Green, "The council is valid, with %s.", events.FormatCount(len(problems), "warning"))
	}
}

func (p *Printer) printWakeGraph(graph *plan.WakeGraph) {
	for _, node := range graph.Nodes {
		p.writeLine(p.applyStyle(Bold, node.Name), p.applyStyle(Faint, "("+node.Describe()+")"))
		edges := graph.ListEdgesFrom(node.ID)
		for i, edge := range edges {
			branch, via := "  ├─▶", ""
			if i == len(edges)-1 {
				branch = "  └─▶"
			}
			if len(edge.Via) > 0 {
				via = "via " + strings.Join(edge.Via, ", ")
			}
			p.writeLine(p.applyStyle(Plain, branch), p.applyStyle(Plain, graph.Nodes[graph.FindNodeIndex(edge.To)].Name), p.applyStyle(Faint, via))
		}
	}
}
