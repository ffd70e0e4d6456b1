package mediagen

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
)

// workflow is a ComfyUI graph in API format. It maps a node's ID to the node.
type workflow map[string]workflowNode

type workflowNode struct {
	Class string `json:"class_type"`
	// Each input is a constant, or a link: an array of a node's ID and the index of one of its outputs.
	Inputs map[string]json.RawMessage `json:"inputs"`
}

func parseWorkflow(text string) (graph workflow, _ error) {
	if text == "" {
		return nil, errors.New("the [[media]] table has no `input_file`")
	}
	if json.Unmarshal([]byte(text), &graph) != nil {
		return nil, errors.New("the file is not in API format, which maps each node's ID to its `class_type` and `inputs`")
	}
	for id, node := range graph {
		if node.Class == "" {
			return nil, fmt.Errorf("node %q has no `class_type`", id)
		}
	}
	return graph, nil
}

// checkWorkflow returns the placeholders of a workflow, or an error if the workflow is invalid or does not use the prompt.
func checkWorkflow(text string) (placeholderSet, error) {
	if _, err := parseWorkflow(text); err != nil {
		return nil, err
	}
	placeholders, err := listPlaceholders(text, allPlaceholders)
	if err == nil && !placeholders.containsAny(promptPlaceholder) {
		err = errors.New("no input contains {{prompt}}")
	}
	return placeholders, err
}

// expandPlaceholders expands each input, and removes the nodes that load an image that the recipe lacks. It then removes each link
// to a removed node, and also the linking node if isRequired reports that its class requires that input.
func (w workflow) expandPlaceholders(expander placeholderExpander, isRequired func(class, input string) (bool, error)) error {
	var removedIDs []string
	for id, node := range w {
		for name, value := range node.Inputs {
			if node.Inputs[name] = expander.expandValue(value); node.Inputs[name] == nil {
				delete(w, id)
				removedIDs = append(removedIDs, id)
			}
		}
	}
	for i := 0; i < len(removedIDs); i++ {
		for _, id := range slices.Sorted(maps.Keys(w)) {
			isNodeUnusable, err := w[id].removeLinksTo(removedIDs[i], isRequired)
			if err != nil {
				return err
			}
			if isNodeUnusable {
				delete(w, id)
				removedIDs = append(removedIDs, id)
			}
		}
	}
	return nil
}

// removeLinksTo removes the node's links to sourceID, and reports whether one of them was a required input.
func (n workflowNode) removeLinksTo(sourceID string, isRequired func(class, input string) (bool, error)) (bool, error) {
	for name, value := range n.Inputs {
		var link [2]json.RawMessage
		if json.Unmarshal(value, &link) != nil || !slices.Equal(link[0], encodeValue(sourceID)) {
			continue
		}
		delete(n.Inputs, name)
		if wasRequired, err := isRequired(n.Class, name); wasRequired || err != nil {
			return wasRequired, err
		}
	}
	return false, nil
}
