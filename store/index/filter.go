package index

import (
	"hash/maphash"
	"slices"
	"sync/atomic"
)

// filterWordCount is the filter's size in 64-bit words (8 MB), for a false positive rate of about 1% at a million events.
const filterWordCount = 1 << 20

// bloomFilter contains every key of an index that this process has written since its creation. Most lookups during a long fold
// are for absent keys, and the filter answers them without a query.
type bloomFilter struct {
	seed  maphash.Seed
	words [filterWordCount]atomic.Uint64
	// lastVersion is the last version whose keys are all in the filter.
	lastVersion atomic.Int64
}

func (f *bloomFilter) computeBitIndexes(key string) [2]uint64 {
	hash := maphash.String(f.seed, key)
	return [2]uint64{hash % (filterWordCount * 64), hash >> 32 % (filterWordCount * 64)}
}

// addToFilter adds the keys of version, unless another process saved the preceding version.
func (x *Index) addToFilter(version int64, keys []string) {
	if version == 1 && len(keys) > minFilterKeyCount {
		x.filter.Store(&bloomFilter{seed: maphash.MakeSeed()})
	}
	f := x.filter.Load()
	if f == nil || f.lastVersion.Load() != version-1 {
		return
	}
	for _, key := range keys {
		for _, bit := range f.computeBitIndexes(key) {
			f.words[bit/64].Or(1 << (bit % 64))
		}
	}
	f.lastVersion.Store(version)
}

// minFilterKeyCount is the key count that the first save must exceed to create the filter. Such a save indicates a long fold.
const minFilterKeyCount = 8000

// isDefinitelyAbsent reports whether a key is certain to have no row.
func (r versionedRows) isDefinitelyAbsent(key string) bool {
	f := r.filter.Load()
	if f == nil || r.version > f.lastVersion.Load() {
		return false
	}
	bits := f.computeBitIndexes(key)
	return slices.ContainsFunc(bits[:], func(bit uint64) bool { return f.words[bit/64].Load()&(1<<(bit%64)) == 0 })
}
