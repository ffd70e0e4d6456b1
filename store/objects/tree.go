package objects

import (
	"bytes"
	"cmp"
	"io/fs"
	"strconv"
	"strings"

	"spiral/events"
)

// Entry is one name in a tree.
type Entry struct {
	Name string
	Mode events.Mode
	Hash events.Hash
}

// compareEntries implements git's tree order, in which a directory sorts as if its name ended in a slash.
func compareEntries(a, b Entry) int {
	commonLength := min(len(a.Name), len(b.Name))
	return cmp.Or(strings.Compare(a.Name[:commonLength], b.Name[:commonLength]), cmp.Compare(a.byteAt(commonLength), b.byteAt(commonLength)))
}

func (e *Entry) byteAt(i int) byte {
	switch {
	case i < len(e.Name):
		return e.Name[i]
	case e.Mode == events.DirectoryMode:
		return '/'
	}
	return 0
}

// ReadTree lists a tree. The zero hash is the empty tree.
func ReadTree(reader Reader, hash events.Hash) ([]Entry, error) {
	data, err := readTreeData(reader, hash)
	if err != nil {
		return nil, err
	}
	return parseTree(data)
}

func readTreeData(reader Reader, hash events.Hash) ([]byte, error) {
	if hash.IsZero() || hash == emptyTree {
		return nil, nil
	}
	return reader.Read(hash, TreeType)
}

var emptyTree = Object{Type: TreeType}.Hash()

// OrEmptyTree returns git's empty tree hash if tree is zero, and tree otherwise.
func OrEmptyTree(tree events.Hash) events.Hash { return cmp.Or(tree, emptyTree) }

func parseTree(data []byte) ([]Entry, error) {
	entries := make([]Entry, 0, len(data)/36+1)
	for text, offset := string(data), 0; offset < len(data); {
		size := measureEntry(data[offset:])
		digits, name, _ := strings.Cut(text[offset:offset+max(size-hashSize-1, 0)], " ")
		mode, err := strconv.ParseUint(digits, 8, 32)
		if size == 0 || err != nil || digits[0] == '0' || name == "" || strings.IndexByte(name, '/') >= 0 {
			return nil, newMalformedError("invalid tree entry")
		}
		offset += size
		entries = append(entries, Entry{Name: name, Mode: events.Mode(mode), Hash: events.Hash(data[offset-hashSize:])})
	}
	return entries, nil
}

// measureEntry returns the length of the first entry in data, or zero if it is truncated.
func measureEntry(data []byte) int {
	if end := bytes.IndexByte(data, 0); end >= 0 && end+1+hashSize <= len(data) {
		return end + 1 + hashSize
	}
	return 0
}

func (e *Entry) appendTo(data []byte) []byte {
	data = append(strconv.AppendUint(data, uint64(e.Mode), 8), ' ')
	return append(append(append(data, e.Name...), 0), e.Hash[:]...)
}

// LookupPath returns the entry for path in tree, or the zero Entry if it does not exist.
func LookupPath(reader Reader, tree events.Hash, path string) (Entry, error) {
	entry := Entry{Mode: events.DirectoryMode, Hash: tree}
	for name := range strings.SplitSeq(path, "/") {
		if entry.Mode != events.DirectoryMode {
			return Entry{}, nil
		}
		data, err := readTreeData(reader, entry.Hash)
		if err != nil {
			return Entry{}, err
		}
		start, end := findEntry(data, name)
		entries, err := parseTree(data[start:end])
		if err != nil || len(entries) == 0 {
			return Entry{}, err
		}
		entry = entries[0]
	}
	return entry, nil
}

// findEntry returns the span of the entry with that name, which is empty if there is none.
func findEntry(data []byte, name string) (start, end int) {
	for size := measureEntry(data); size > 0; size = measureEntry(data[start:]) {
		if _, entryName, _ := bytes.Cut(data[start:start+size-hashSize-1], []byte(" ")); string(entryName) == name {
			return start, start + size
		}
		start += size
	}
	return 0, 0
}

// ReadFile returns the content of a file in a tree, or fs.ErrNotExist.
func ReadFile(reader Reader, tree events.Hash, path string) ([]byte, error) {
	entry, err := LookupPath(reader, tree, path)
	if err != nil {
		return nil, err
	}
	if entry.Mode == 0 || entry.Mode == events.DirectoryMode {
		return nil, fs.ErrNotExist
	}
	return reader.Read(entry.Hash, BlobType)
}
