package objects

import (
	"cmp"
	"slices"
	"strings"

	"spiral/events"
)

// Batch holds new objects in memory, layered over a parent Reader.
type Batch struct {
	parent      Reader
	objects     []pendingObject
	indexByHash map[events.Hash]int
}

type pendingObject struct {
	Object
	hash events.Hash
	// deltaBase is an earlier version of the object, or zero.
	deltaBase events.Hash
}

// NewBatch starts an empty batch.
func NewBatch(parent Reader) *Batch {
	return &Batch{parent: parent, indexByHash: map[events.Hash]int{}}
}

// Read returns an object from the batch or from its parent.
func (b *Batch) Read(hash events.Hash, expectedType Type) ([]byte, error) {
	if i, ok := b.indexByHash[hash]; ok && b.objects[i].Type == expectedType {
		return b.objects[i].Data, nil
	}
	return b.parent.Read(hash, expectedType)
}

// Has reports whether the batch or its parent contains the object.
func (b *Batch) Has(hash events.Hash) bool {
	_, ok := b.indexByHash[hash]
	return ok || b.parent.Has(hash)
}

// Len is the number of objects added so far.
func (b *Batch) Len() int { return len(b.objects) }

// Truncate removes the objects added since Len returned n.
func (b *Batch) Truncate(n int) {
	for _, droppedObject := range b.objects[n:] {
		delete(b.indexByHash, droppedObject.hash)
	}
	b.objects = b.objects[:n]
}

// Add adds object to the batch. deltaBase is an earlier version of the object, or zero.
func (b *Batch) Add(object Object, deltaBase events.Hash) events.Hash {
	hash := object.Hash()
	if _, ok := b.indexByHash[hash]; !ok {
		b.indexByHash[hash] = len(b.objects)
		b.objects = append(b.objects, pendingObject{Object: object, hash: hash, deltaBase: deltaBase})
	}
	return hash
}

// AddText puts a blob in the batch.
func (b *Batch) AddText(text string) events.Hash {
	return b.Add(Object{Type: BlobType, Data: []byte(text)}, events.Hash{})
}

// Edit sets one path of a tree to an object. A zero Hash deletes the path.
type Edit struct {
	Path string
	Mode events.Mode
	Hash events.Hash
}

// ApplyEdits returns tree with edits applied. It returns the zero hash if the result is empty.
func (b *Batch) ApplyEdits(tree events.Hash, edits []Edit) (events.Hash, error) {
	if len(edits) == 0 {
		return tree, nil
	}
	sortedEdits := slices.Clone(edits)
	slices.SortStableFunc(sortedEdits, func(a, b Edit) int { return strings.Compare(a.Path, b.Path) })
	return b.applySortedEdits(tree, sortedEdits, 0)
}

// applySortedEdits applies sorted edits whose paths share their first prefixLength bytes.
func (b *Batch) applySortedEdits(tree events.Hash, edits []Edit, prefixLength int) (events.Hash, error) {
	oldTreeData, err := readTreeData(b, tree)
	if err != nil {
		return tree, err
	}
	entries, err := parseTree(oldTreeData)
	if err != nil {
		return tree, err
	}
	for len(edits) > 0 {
		entry, editCount := findNextEntry(edits, prefixLength)
		index, found := slices.BinarySearchFunc(entries, entry, compareEntries)
		if editCount > 0 {
			var subtree events.Hash
			if found {
				subtree = entries[index].Hash
			}
			if entry.Hash, err = b.applySortedEdits(subtree, edits[:editCount], prefixLength+len(entry.Name)+1); err != nil {
				return tree, err
			}
		}
		if found {
			entries = slices.Delete(entries, index, index+1)
		}
		if !entry.Hash.IsZero() {
			entries = slices.Insert(entries, index, entry)
		}
		edits = edits[max(editCount, 1):]
	}
	if len(entries) == 0 {
		return events.Hash{}, nil
	}
	data := make([]byte, 0, len(oldTreeData)+64)
	for i := range entries {
		data = entries[i].appendTo(data)
	}
	if slices.Equal(data, oldTreeData) {
		return tree, nil
	}
	return b.Add(Object{Type: TreeType, Data: data}, tree), nil
}

// findNextEntry returns the tree entry that the first edit affects. If the entry is a directory, nestedCount is the number of
// edits under it.
func findNextEntry(edits []Edit, prefixLength int) (entry Entry, nestedCount int) {
	firstEdit := edits[0]
	name, _, isNested := strings.Cut(firstEdit.Path[prefixLength:], "/")
	if !isNested {
		return Entry{Name: name, Mode: cmp.Or(firstEdit.Mode, events.RegularFile), Hash: firstEdit.Hash}, 0
	}
	for nestedCount < len(edits) && strings.HasPrefix(edits[nestedCount].Path, firstEdit.Path[:prefixLength+len(name)+1]) {
		nestedCount++
	}
	return Entry{Name: name, Mode: events.DirectoryMode}, nestedCount
}
