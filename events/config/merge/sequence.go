package merge

import (
	"fmt"
	"slices"
	"strings"
)

// sequence is an ordered list of items, each with an identifier that is the same in all three versions.
type sequence[T any] struct {
	ids      []string
	itemByID map[string]*T
}

// indexItems builds a sequence of items, identified by getID. A duplicate ID is suffixed with its occurrence number.
func indexItems[T any](items []T, getID func(*T) string) sequence[T] {
	result, countByID := sequence[T]{itemByID: map[string]*T{}}, map[string]int{}
	for i := range items {
		id := getID(&items[i])
		if countByID[id]++; countByID[id] > 1 {
			id = fmt.Sprintf("%s (%d)", id, countByID[id])
		}
		result.ids, result.itemByID[id] = append(result.ids, id), &items[i]
	}
	return result
}

// findItem returns each version of an item, or nil where it is absent.
func findItem[T any](sequences versions[sequence[T]], id string) versions[*T] {
	return mapVersions(sequences, func(s sequence[T]) *T { return s.itemByID[id] })
}

// listSharedIDs returns the IDs that are present in all three versions, joined by newlines in each version's order.
func listSharedIDs[T any](sequences versions[sequence[T]]) versions[string] {
	return mapVersions(sequences, func(s sequence[T]) string {
		return strings.Join(slices.DeleteFunc(slices.Clone(s.ids), func(id string) bool {
			item := findItem(sequences, id)
			return item.base == nil || item.project == nil || item.template == nil
		}), "\n")
	})
}

// mergeOrder returns every identifier of the project or the template. The order is the template's if only the
// template reordered the items, and the project's otherwise. The other side's additions go between the same shared items.
func mergeOrder[T any](sequences versions[sequence[T]]) []string {
	primary, secondary := sequences.project, sequences.template
	if order := listSharedIDs(sequences); order.project == order.base && order.template != order.base {
		primary, secondary = secondary, primary
	}
	// addedIDsBySuccessor groups the IDs that exist only in secondary by the shared ID that they must precede in primary.
	addedIDsBySuccessor, successorByID := map[string][]string{}, map[string]string{}
	const endID = "\x00"
	nextID := endID
	for _, id := range slices.Backward(primary.ids) {
		if secondary.itemByID[id] != nil {
			successorByID[id], nextID = nextID, id
		}
	}
	for _, id := range secondary.ids {
		if primary.itemByID[id] != nil {
			nextID = successorByID[id]
		} else {
			addedIDsBySuccessor[nextID] = append(addedIDsBySuccessor[nextID], id)
		}
	}
	var mergedIDs []string
	for _, id := range primary.ids {
		mergedIDs = append(append(mergedIDs, addedIDsBySuccessor[id]...), id)
	}
	return append(mergedIDs, addedIDsBySuccessor[endID]...)
}

// mergeComments keeps every line that a side added, and drops every line that a side removed.
func mergeComments(comments versions[[]string]) (mergedLines []string) {
	sequences := mapVersions(comments, func(lines []string) sequence[string] {
		return indexItems(lines, func(line *string) string { return *line })
	})
	for _, id := range mergeOrder(sequences) {
		switch line := findItem(sequences, id); {
		case line.project != nil && (line.template != nil || line.base == nil):
			mergedLines = append(mergedLines, *line.project)
		case line.base == nil:
			mergedLines = append(mergedLines, *line.template)
		}
	}
	return mergedLines
}

// getField returns a field of each version of an item, or the zero value where the item is absent.
func getField[T, U any](items versions[*T], get func(*T) U) versions[U] {
	return mapVersions(items, func(item *T) (value U) {
		if item != nil {
			value = get(item)
		}
		return value
	})
}
