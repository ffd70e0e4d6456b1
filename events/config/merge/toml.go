package merge

import (
	"cmp"
	"slices"
	"strings"

	"spiral/events/config/tomledit"
)

// identifyingKeysByTable lists, for each array of tables without a `name`, the keys that identify an element.
var identifyingKeysByTable = map[string][]string{
	"models": {"department", "role"}, "media": {"tool", "department"}, "price": {"model"}, "autonomy": {"department", "gate"},
}

// mergeTOML merges texts by key. It returns false if a text is invalid, or a table is inline in one text and has a header in
// another.
func (m *fileMerger) mergeTOML(texts versions[string]) (string, bool) {
	documents := mapVersions(texts, func(text string) *tomledit.Document {
		document, _ := tomledit.Parse(text) // an invalid text falls back to mergeLines, and loading the result reports the error
		return document
	})
	if documents.base == nil || documents.project == nil || documents.template == nil || hasMixedTableSyntax(documents) {
		return "", false
	}
	tables := mapVersions(documents, func(document *tomledit.Document) sequence[tomledit.Table] {
		return indexItems(document.Tables, identifyTable)
	})
	mergedDocument := &tomledit.Document{}
	var orphanedComments []string
	for _, id := range mergeOrder(tables) {
		table, comments := m.mergeTable(id, findItem(tables, id))
		if table != nil {
			table.Comments, orphanedComments = slices.Concat(orphanedComments, table.Comments), nil
			mergedDocument.Tables = append(mergedDocument.Tables, *table)
		}
		orphanedComments = append(orphanedComments, comments...)
	}
	mergedDocument.Footer = slices.Concat(orphanedComments, mergeComments(getField(documents, func(document *tomledit.Document) []string { return document.Footer })))
	text := mergedDocument.String()
	_, err := tomledit.Parse(text)
	return text, err == nil
}

// hasMixedTableSyntax reports whether an entry of one document defines a table that another has as a header.
func hasMixedTableSyntax(documents versions[*tomledit.Document]) bool {
	tables := slices.Concat(documents.base.Tables, documents.project.Tables, documents.template.Tables)
	headerPaths := map[string]bool{}
	for _, table := range tables {
		headerPaths[table.Path] = true
	}
	for _, table := range tables {
		for _, entry := range table.Entries {
			name, _, _ := strings.Cut(entry.Key, ".")
			if headerPaths[strings.TrimPrefix(table.Path+"."+name, ".")] {
				return true
			}
		}
	}
	return false
}

// identifyTable returns a name such as `[budget]` or `[[task]] "light"`, and is empty for the root.
func identifyTable(table *tomledit.Table) string {
	if table.Header == "" {
		return ""
	} else if !table.IsArrayElement {
		return "[" + table.Path + "]"
	}
	keys, found := identifyingKeysByTable[table.Path]
	if !found {
		keys = []string{"name"}
	}
	id := "[[" + table.Path + "]]"
	for _, key := range keys {
		if entry := table.FindEntry(key); entry != nil {
			id += " " + tomledit.NormalizeValue(entry.Value)
		}
	}
	return id
}

// normalizeTable returns the same text for tables with the same keys and values.
func normalizeTable(table *tomledit.Table) string {
	lines := []string{"[]"}
	for _, entry := range table.Entries {
		lines = append(lines, entry.Key+"="+tomledit.NormalizeValue(entry.Value))
	}
	slices.Sort(lines)
	return strings.Join(lines, "\n")
}

// mergeTable merges one table, or returns nil if it is deleted. orphanedComments are the project's comments on deleted content.
func (m *fileMerger) mergeTable(id string, table versions[*tomledit.Table]) (mergedTable *tomledit.Table, orphanedComments []string) {
	if table.project == nil || table.template == nil {
		// Do not restore an array element (a task, gate or route) that the project deleted. Deleted files are handled the same
		// way.
		if table.project == nil && table.base != nil && table.base.IsArrayElement {
			return nil, nil
		}
		if mergedTable = pickOneSided(m, id, table, normalizeTable, (*tomledit.Table).String); mergedTable != nil {
			return mergedTable, nil
		}
		return nil, listAddedComments(getField(table, listComments))
	}
	mergedTable = new(*table.project)
	mergedTable.Comments = mergeComments(getField(table, func(table *tomledit.Table) []string { return table.Comments }))
	mergedTable.Header, _ = pickChanged(getField(table, func(table *tomledit.Table) string { return table.Header }))
	mergedTable.Entries = nil
	entries := getField(table, func(table *tomledit.Table) sequence[tomledit.Entry] {
		return indexItems(table.Entries, func(entry *tomledit.Entry) string { return entry.Key })
	})
	for _, key := range mergeOrder(entries) {
		item := findItem(entries, key)
		if entry := m.mergeEntry(strings.TrimPrefix(id+" "+key, " "), item); entry != nil {
			entry.Comments, orphanedComments = slices.Concat(orphanedComments, entry.Comments), nil
			mergedTable.Entries = append(mergedTable.Entries, *entry)
		} else {
			orphanedComments = append(orphanedComments, listAddedComments(getField(item, listEntryComments))...)
		}
	}
	return mergedTable, orphanedComments
}

// pickOneSided merges an item that the project or the template lacks. A deletion conflicts with a change to its content.
func pickOneSided[T any](m *fileMerger, location string, item versions[*T], normalize, describe func(*T) string) *T {
	contents := getField(item, normalize)
	if _, ok := pickChanged(contents); !ok {
		texts := getField(item, describe)
		if m.addConflict(location, texts.project, texts.template) {
			return item.template
		}
	} else if contents.project == contents.base {
		return item.template
	}
	return item.project
}

func listComments(table *tomledit.Table) []string {
	comments := slices.Clone(table.Comments)
	for i := range table.Entries {
		comments = append(comments, listEntryComments(&table.Entries[i])...)
	}
	return comments
}

func listEntryComments(entry *tomledit.Entry) []string {
	return append(slices.Clone(entry.Comments), strings.TrimSpace(entry.Suffix))
}

// listAddedComments returns the comments that only the project has.
func listAddedComments(comments versions[[]string]) []string {
	return slices.DeleteFunc(slices.Clone(comments.project), func(line string) bool {
		return strings.TrimSpace(line) == "" || slices.Contains(comments.base, line)
	})
}

func normalizeEntry(entry *tomledit.Entry) string { return tomledit.NormalizeValue(entry.Value) }

func describeEntry(entry *tomledit.Entry) string { return entry.Key + " = " + entry.Value }

// mergeEntry merges the versions of one entry. It returns nil if the entry is deleted.
func (m *fileMerger) mergeEntry(location string, entry versions[*tomledit.Entry]) *tomledit.Entry {
	if entry.project == nil || entry.template == nil {
		return pickOneSided(m, location, entry, normalizeEntry, describeEntry)
	}
	mergedEntry := *entry.project
	mergedEntry.Comments = mergeComments(getField(entry, func(entry *tomledit.Entry) []string { return entry.Comments }))
	mergedEntry.Suffix, _ = pickChanged(getField(entry, func(entry *tomledit.Entry) string { return entry.Suffix }))
	texts, values := getField(entry, func(entry *tomledit.Entry) string { return entry.Value }), getField(entry, normalizeEntry)
	if text, ok := pickChanged(texts); ok {
		mergedEntry.Value = text
		return &mergedEntry
	}
	if values.template == values.base || values.template == values.project {
		return &mergedEntry
	}
	// Use the merged list even if the project changed only the list's layout, so that the project's comments are preserved.
	if list, ok := mergeList(texts); ok && (values.project == values.base || slices.Contains(elementwiseKeys, mergedEntry.Key)) {
		mergedEntry.Value = list
	} else if values.project == values.base || m.addConflict(location, describeEntry(entry.project), describeEntry(entry.template)) {
		mergedEntry.Value = texts.template
	}
	return &mergedEntry
}

// elementwiseKeys are the keys of lists with independent elements. Both sides' additions and removals are merged.
var elementwiseKeys = []string{
	"departments", "requires", "freezes", "writes", "emits", "powers", "scripts", "tools", "paths", "reads", "events", "checks", "directions",
}

// mergeList merges by element. It returns false for a non-list value, or if the sides' reorderings or replacements conflict.
func mergeList(texts versions[string]) (string, bool) {
	texts.base = cmp.Or(texts.base, "[]")
	lists := mapVersions(texts, tomledit.ParseList)
	if lists.base == nil || lists.project == nil || lists.template == nil {
		return "", false
	}
	elements := getField(lists, func(list *tomledit.List) sequence[tomledit.Element] {
		return indexItems(list.Elements, func(element *tomledit.Element) string { return tomledit.NormalizeValue(element.Value) })
	})
	mergedList := tomledit.List{IsMultiline: lists.project.IsMultiline, Footer: lists.project.Footer}
	var hasProjectAddition, hasTemplateAddition bool
	for _, id := range mergeOrder(elements) {
		element := findItem(elements, id)
		if element.base == nil || element.project != nil && element.template != nil {
			mergedList.Elements = append(mergedList.Elements, *cmp.Or(element.project, element.template))
		}
		hasProjectAddition = hasProjectAddition || element.base == nil && element.template == nil
		hasTemplateAddition = hasTemplateAddition || element.base == nil && element.project == nil
	}
	hasCommonRemoval := slices.ContainsFunc(elements.base.ids, func(id string) bool {
		return elements.project.itemByID[id] == nil && elements.template.itemByID[id] == nil
	})
	_, isOrderMergeable := pickChanged(listSharedIDs(elements))
	return mergedList.String(), isOrderMergeable && (!hasCommonRemoval || !hasProjectAddition || !hasTemplateAddition)
}
