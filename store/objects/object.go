// Package objects reads and writes git's object database.
//
// It reads packs directly through memory-mapped indexes. Opening a repository therefore takes constant time, packs of any name
// are found, and git may replace a pack concurrently. Every object is verified against its hash when it is read.
package objects

import (
	"crypto/sha1"
	"errors"
	"strconv"

	"github.com/go-git/go-git/v5/plumbing"

	"spiral/events"
	"spiral/events/fault"
)

// Type is the type of a git object.
type Type = plumbing.ObjectType

// The object types that occur in a timeline.
const (
	CommitType = plumbing.CommitObject
	TreeType   = plumbing.TreeObject
	BlobType   = plumbing.BlobObject
)

// MaxObjectSize is the maximum size in bytes of an object that is read into memory.
const MaxObjectSize = 64 << 20

// NewTooLargeError returns the error for a file at path that exceeds MaxObjectSize.
func NewTooLargeError(path string) error {
	return fault.New(fault.Refused, "%s exceeds the file size limit of %d MiB", path, MaxObjectSize>>20).
		WithStep(fault.AddAsMedia)
}

// ErrMissing means that the repository lacks an object.
var ErrMissing = errors.New("object is missing")

// Object is a git object. Data is shared and must not be modified.
type Object struct {
	Type Type
	Data []byte
}

// Hash returns the object's SHA-1 hash.
func (o Object) Hash() (hash events.Hash) {
	var header [32]byte
	sum := sha1.New()
	sum.Write(append(strconv.AppendInt(append(append(header[:0], o.Type.String()...), ' '), int64(len(o.Data)), 10), 0))
	sum.Write(o.Data)
	sum.Sum(hash[:0])
	return hash
}

// BlobHash returns the hash of text as a blob.
func BlobHash(text string) events.Hash { return Object{Type: BlobType, Data: []byte(text)}.Hash() }

// Reader reads git objects by hash.
type Reader interface {
	// Read returns the data of an object, which must be of the given type.
	Read(hash events.Hash, expectedType Type) ([]byte, error)
	Has(hash events.Hash) bool
}
