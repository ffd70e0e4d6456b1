package tomledit

import (
	"slices"
	"strings"
)

// FindLine returns the line of value in the entry or subtable key of the table at path. index selects an element of an array of
// tables. It falls back to the line of the entry and then of the table, and returns zero if the table does not exist.
func (d *Document) FindLine(path string, index int, key, value string) int {
	for i := range d.Tables {
		table := &d.Tables[i]
		if table.Path != path {
			continue
		}
		if index--; index >= 0 {
			continue
		}
		if entry := table.FindEntry(key); entry != nil {
			offset := max(strings.Index(entry.Value, `"`+value+`"`), strings.Index(entry.Value, `'`+value+`'`), 0)
			return entry.Line + strings.Count(entry.Value[:offset], "\n")
		}
		return max(table.Line, findSubtableLine(d.Tables[i+1:], path, key))
	}
	if path == "" {
		return 0
	}
	// The table may be implicit or inline.
	parentPath, name, hasParent := strings.CutLast(path, ".")
	if !hasParent {
		parentPath, name = "", path
	}
	return d.FindLine(parentPath, 0, name, "")
}

// findSubtableLine returns the line of the first of tables that is in the subtable key of path, or zero. It stops at the next table at path.
func findSubtableLine(tables []Table, path, key string) int {
	prefix := strings.TrimPrefix(path+"."+key+".", ".")
	i := slices.IndexFunc(tables, func(table Table) bool { return table.Path == path || strings.HasPrefix(table.Path+".", prefix) })
	if key == "" || i < 0 || tables[i].Path == path {
		return 0
	}
	return tables[i].Line
}
