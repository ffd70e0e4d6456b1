package objects

import (
	"bytes"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"

	"spiral/events"
)

const (
	// MaxChanges is the maximum number of files that one commit may change. It bounds the cost of diffing a small tree that
	// references the same subtree many times.
	MaxChanges        = 100_000
	maxDirectoryDepth = 32
)

// DiffTrees returns the files that differ between oldTree and newTree. It returns an error for any unreadable object, and a
// MalformedError if newTree is ambiguous or not portable: unsorted or duplicate names, names that differ only by case or Unicode
// form, or empty directories. oldTree is not validated.
func DiffTrees(reader Reader, oldTree, newTree events.Hash) ([]events.Change, error) {
	d := differ{reader: reader}
	err := d.diffTrees("", oldTree, newTree)
	return d.changes, err
}

type differ struct {
	reader  Reader
	changes []events.Change
}

func (d *differ) diffTrees(dir string, oldTree, newTree events.Hash) error {
	if oldTree == newTree {
		return nil
	}
	oldData, err := readTreeData(d.reader, oldTree)
	if err != nil {
		return err
	}
	newData, err := readTreeData(d.reader, newTree)
	if err != nil {
		return err
	}
	if len(newData) == 0 && !newTree.IsZero() && dir != "" {
		return newMalformedError("%s is an empty directory", dir)
	}
	if strings.Count(dir, "/") > maxDirectoryDepth {
		return newMalformedError("%s is more than %d directories deep", dir, maxDirectoryDepth)
	}
	oldPart, newPart := trimCommonEntries(oldData, newData)
	oldEntries, err := parseTree(oldPart)
	if err != nil {
		return err
	}
	newEntries, err := parseTree(newPart)
	if err != nil {
		return err
	}
	// If the names and their order are unchanged, the new tree needs no name validation.
	if !slices.EqualFunc(oldEntries, newEntries, func(a, b Entry) bool { return compareEntries(a, b) == 0 }) {
		if err := checkNames(dir, newData); err != nil {
			return err
		}
	}
	return d.diffEntries(dir, oldEntries, newEntries)
}

// trimCommonEntries removes the common leading and trailing entries of two encoded trees.
func trimCommonEntries(oldData, newData []byte) (oldPart, newPart []byte) {
	for size := measureEntry(oldData); size > 0 && bytes.HasPrefix(newData, oldData[:size]); size = measureEntry(oldData) {
		oldData, newData = oldData[size:], newData[size:]
	}
	// Entries can be parsed only from the front, so advance through both trees until the remainders are equal.
	for i, j := 0, 0; ; {
		if len(oldData)-i == len(newData)-j && bytes.Equal(oldData[i:], newData[j:]) {
			return oldData[:i], newData[:j]
		}
		offset, data := &i, oldData
		if len(oldData)-i < len(newData)-j {
			offset, data = &j, newData
		}
		size := measureEntry(data[*offset:])
		if size == 0 {
			return oldData, newData
		}
		*offset += size
	}
}

func checkNames(dir string, data []byte) error {
	entries, err := parseTree(data)
	if err != nil {
		return err
	}
	indexByFoldedName := make(map[string]int, len(entries))
	for i, entry := range entries {
		key := FoldName(entry.Name)
		if duplicateIndex, isDuplicate := indexByFoldedName[key]; isDuplicate {
			return newMalformedError("%s%s and %s%s are the same name on some disks", dir, entries[duplicateIndex].Name, dir, entry.Name)
		}
		if i > 0 && compareEntries(entries[i-1], entry) >= 0 {
			return newMalformedError("%s%s is out of order in its tree", dir, entry.Name)
		}
		indexByFoldedName[key] = i
	}
	return nil
}

// FoldName returns the same string for names that a case-insensitive or normalizing file system treats as equal.
func FoldName(name string) string {
	if strings.ContainsFunc(name, func(r rune) bool { return r >= 0x80 }) {
		name = strings.ToUpper(norm.NFC.String(name))
	}
	return strings.ToLower(name)
}

func (d *differ) diffEntries(dir string, oldEntries, newEntries []Entry) error {
	for len(oldEntries) > 0 || len(newEntries) > 0 {
		var oldEntry, newEntry Entry
		order := len(newEntries) - len(oldEntries)
		if len(oldEntries) > 0 && len(newEntries) > 0 {
			order = compareEntries(oldEntries[0], newEntries[0])
		}
		if order <= 0 {
			oldEntry, oldEntries = oldEntries[0], oldEntries[1:]
		}
		if order >= 0 {
			newEntry, newEntries = newEntries[0], newEntries[1:]
		}
		if err := d.diffEntry(dir, oldEntry, newEntry); err != nil {
			return err
		}
	}
	return nil
}

func (d *differ) diffEntry(dir string, oldEntry, newEntry Entry) error {
	name := max(oldEntry.Name, newEntry.Name)
	switch {
	case oldEntry == newEntry:
		return nil
	case newEntry.Name != "" && newEntry.Hash.IsZero():
		return newMalformedError("%s%s has a zero object hash", dir, name)
	case oldEntry.Mode == events.DirectoryMode || newEntry.Mode == events.DirectoryMode:
		return d.diffTrees(dir+name+"/", oldEntry.Hash, newEntry.Hash)
	case len(d.changes) == MaxChanges:
		return newMalformedError("one commit may change at most %d files", MaxChanges)
	}
	d.changes = append(d.changes, events.Change{Path: dir + name, Old: oldEntry.Hash, New: newEntry.Hash, OldMode: oldEntry.Mode, NewMode: newEntry.Mode})
	return nil
}
