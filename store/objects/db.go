package objects

import (
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"spiral/events"
)

// reopenInterval is the number of loads after which packs are reopened, so that a long scan does not keep every pack index in
// memory.
const reopenInterval = 25_000

// DB reads a repository's objects. It is safe for concurrent use, including concurrently with git commands.
type DB struct {
	// dirs lists the object directory and its alternates.
	dirs []string

	mu    sync.RWMutex
	packs []*pack
	// recentPackIndexes lists the packs to search first, because consecutive commits are usually in the same pack.
	recentPackIndexes [3]atomic.Int32
	loadCount         atomic.Int64

	recentObjects cache[events.Hash, Object]
	deltaBases    cache[packLocation, Object]
	blocks        blockCache
}

// Open returns a DB for the object directory dir and extraDirs. It reads only the list of alternates.
func Open(dir string, extraDirs ...string) *DB {
	db := &DB{dirs: append([]string{dir}, extraDirs...)}
	db.recentObjects.maxBytes, db.recentObjects.measureSize = 12<<20, objectSize
	db.deltaBases.maxBytes, db.deltaBases.measureSize = 12<<20, objectSize
	alternates, _ := os.ReadFile(filepath.Join(dir, "info", "alternates")) // a missing file means that there are no alternates
	for line := range strings.Lines(string(alternates)) {
		if line = strings.TrimSpace(line); !filepath.IsAbs(line) {
			line = filepath.Join(dir, line)
		}
		db.dirs = append(db.dirs, line)
	}
	return db
}

// Close releases the open packs.
func (db *DB) Close() {
	db.mu.Lock()
	defer db.mu.Unlock()
	for _, p := range db.packs {
		p.close()
	}
	db.packs = nil
}

// Read returns the data of an object, which must be of the given type.
func (db *DB) Read(hash events.Hash, expectedType Type) ([]byte, error) {
	object, isCached := db.recentObjects.get(hash)
	if !isCached {
		var err error
		if object, err = db.loadObject(hash); err != nil {
			return nil, fmt.Errorf("%s %s: %w", expectedType, hash, err)
		}
		if object.Hash() != hash {
			return nil, fmt.Errorf("%s %s is corrupt: content does not match its hash", expectedType, hash)
		}
		if object.Type != CommitType {
			db.recentObjects.put(hash, object)
		}
	}
	if object.Type != expectedType {
		return nil, newMalformedError("object %s is a %s, expected a %s", hash, object.Type, expectedType)
	}
	return object.Data, nil
}

// Has reports whether the object exists.
func (db *DB) Has(hash events.Hash) bool {
	if _, ok := db.recentObjects.get(hash); ok {
		return true
	}
	db.mu.RLock()
	_, ok := db.locateObject(hash)
	db.mu.RUnlock()
	if ok {
		return true
	}
	_, err := db.loadObject(hash)
	return !errors.Is(err, ErrMissing)
}

// loadObject reads an object, retrying while the set of packs changes. One directory listing can miss both a pack and its
// replacement, so ErrMissing requires two consecutive unchanged listings.
func (db *DB) loadObject(hash events.Hash) (Object, error) {
	if db.loadCount.Add(1)%reopenInterval == 0 {
		if _, err := db.rescanPacks(true); err != nil {
			return Object{}, err
		}
	}
	for unchangedScanCount := 0; ; {
		object, err := db.loadPacked(hash)
		if errors.Is(err, ErrMissing) {
			object, err = db.loadLoose(hash)
		}
		if !errors.Is(err, ErrMissing) || unchangedScanCount == 2 {
			return object, err
		}
		hasChanged, err := db.rescanPacks(false)
		if err != nil {
			return object, err
		}
		if unchangedScanCount++; hasChanged {
			unchangedScanCount = 0
		}
	}
}

func (db *DB) loadPacked(hash events.Hash) (Object, error) {
	db.mu.RLock()
	defer db.mu.RUnlock()
	location, ok := db.locateObject(hash)
	if !ok {
		return Object{}, ErrMissing
	}
	return location.pack.readObject(location.offset, &db.deltaBases, 0)
}

func (db *DB) locateObject(hash events.Hash) (packLocation, bool) {
	for attempt := range len(db.recentPackIndexes) + len(db.packs) {
		candidateIndex := attempt - len(db.recentPackIndexes)
		if candidateIndex < 0 {
			candidateIndex = int(db.recentPackIndexes[attempt].Load())
		}
		if candidateIndex >= len(db.packs) {
			continue
		}
		if offset, ok := db.packs[candidateIndex].index.findOffset(hash); ok {
			for i, hit := 0, int32(candidateIndex); attempt > 0 && i <= min(attempt, len(db.recentPackIndexes)-1); i++ {
				hit = db.recentPackIndexes[i].Swap(hit)
			}
			return packLocation{db.packs[candidateIndex], offset}, true
		}
	}
	return packLocation{}, false
}

// rescanPacks opens new packs and closes removed ones. If reopenAll is set, it reopens every pack.
func (db *DB) rescanPacks(reopenAll bool) (hasChanged bool, err error) {
	db.mu.Lock()
	defer db.mu.Unlock()
	var stems []string
	for _, dir := range db.dirs {
		stems = append(stems, listPackStems(filepath.Join(dir, "pack"))...)
	}
	slices.Sort(stems)
	openStems := make(map[string]bool, len(db.packs))
	db.packs = slices.DeleteFunc(db.packs, func(p *pack) bool {
		_, isListed := slices.BinarySearch(stems, p.stem)
		if openStems[p.stem] = isListed && !reopenAll; !openStems[p.stem] {
			p.close()
			hasChanged = true
		}
		return !openStems[p.stem]
	})
	for _, stem := range stems {
		if openStems[stem] {
			continue
		}
		switch p, err := openPack(stem, &db.blocks); {
		case err == nil:
			db.packs, hasChanged = append(db.packs, p), true
		case !errors.Is(err, fs.ErrNotExist):
			return hasChanged, err
		case !fileExists(stem + ".idx"):
			hasChanged = true // the pack was replaced during the scan by one that is not listed yet
		}
	}
	return hasChanged, nil
}

func fileExists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

func listPackStems(dir string) (stems []string) {
	entries, _ := os.ReadDir(dir) // a repository without packs may lack the directory
	for _, entry := range entries {
		if stem, ok := strings.CutSuffix(entry.Name(), ".idx"); ok {
			stems = append(stems, filepath.Join(dir, stem))
		}
	}
	return stems
}

// ExpandHashPrefix returns the objects whose hashes start with prefix, which must have at least two lower-case hexadecimal
// digits.
func (db *DB) ExpandHashPrefix(prefix string) ([]events.Hash, error) {
	prefixBytes, err := hex.DecodeString((prefix + "0")[:(len(prefix)+1)/2*2])
	if err != nil || len(prefix) < 2 {
		return nil, nil // an invalid prefix matches nothing
	}
	if _, err := db.rescanPacks(false); err != nil {
		return nil, err
	}
	var matchingHashes []events.Hash
	addIfMatching := func(name string) bool {
		var hash events.Hash
		isMatch := strings.HasPrefix(name, prefix) && hash.UnmarshalText([]byte(name)) == nil
		if isMatch && !slices.Contains(matchingHashes, hash) {
			matchingHashes = append(matchingHashes, hash)
		}
		return isMatch
	}
	db.mu.RLock()
	defer db.mu.RUnlock()
	for _, p := range db.packs {
		for i := p.index.searchPrefix(prefixBytes); i < p.index.objectCount() && addIfMatching(hex.EncodeToString(p.index.hashAt(i))); {
			i++
		}
	}
	for _, dir := range db.dirs {
		entries, _ := os.ReadDir(filepath.Join(dir, prefix[:2])) // a missing directory means that no loose object has this prefix
		for _, entry := range entries {
			addIfMatching(prefix[:2] + entry.Name())
		}
	}
	return matchingHashes, nil
}
