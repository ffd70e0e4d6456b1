package cli_test

import (
	"database/sql"
	"errors"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"
)

const cacheDirectory = ".git/spiral"

// The index is derived from the log, so a missing, stale or corrupt index must not affect any output.
func TestDamagedIndexChangesNoOutput(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(1, 0))
	flipBits := func(interval int) func([]byte) []byte {
		return func(data []byte) []byte {
			for offset := 0; offset < len(data); offset += interval {
				data[offset+random.IntN(min(interval, len(data)-offset))] ^= 0x55
			}
			return data
		}
	}
	s := newShell(t)
	film := s.initFilm()
	film.requireExit(4, "run")
	s.requireNoError(os.CopyFS(s.resolvePath("stale"), os.DirFS(film.resolvePath(cacheDirectory))))
	film.runSpiral("run", "--take-guesses")
	otherProject := s.initProject("other", "--template", s.findExample("newsroom"))
	otherProject.runSpiral("run", "--take-guesses")

	runQueries := func(s shell) string {
		return s.runSpiral("status", "--json") + s.runSpiral("calls", "--json") + s.runSpiral("ledger", "--json") +
			s.runSpiral("log", "--json", "--why", "shots/stern/04.md") + s.runSpiral("log", "--json")
	}
	s.runGit("clone", "-q", "film", "clone")
	expected, head := runQueries(s.cd("clone")), film.readHead()
	film.requireEqual("the output of the project and of its clone", runQueries(film), expected)

	// A listing that reaches a corrupt row must neither stop nor repeat earlier lines.
	listing := film.runSpiral("log", "--json")
	for eighth := range 8 {
		film.runSpiral("rebuild")
		film.corruptRow(eighth)
		film.requireEqual("with one row of the index changed, the log", film.runSpiral("log", "--json"), listing)
	}

	for _, damage := range []struct {
		name  string
		apply func()
	}{
		{"deleted", func() { s.requireNoError(os.RemoveAll(film.resolvePath(cacheDirectory))) }},
		{"stale", func() { film.replaceCaches(s.resolvePath("stale")) }},
		{"from another project", func() { film.replaceCaches(otherProject.resolvePath(cacheDirectory)) }},
		{"emptied", func() { film.rewriteCaches(func([]byte) []byte { return nil }) }},
		{"truncated", func() { film.rewriteCaches(func(data []byte) []byte { return data[:len(data)/2] }) }},
		{"dense bit flips", func() { film.rewriteCaches(flipBits(16)) }},
		{"sparse bit flips", func() { film.rewriteCaches(flipBits(8 << 10)) }},
	} {
		damage.apply()
		film.requireEqual("with the index "+damage.name+", the output", runQueries(film), expected)
		damage.apply()
		film.runSpiral("run")
		film.requireEqual("with the index "+damage.name+", the head after a run", film.readHead(), head)
	}
}

// corruptRow zeroes the value of the row at position eighth/8 of the index.
func (s shell) corruptRow(eighth int) {
	files, err := filepath.Glob(s.resolvePath(cacheDirectory + "/*/*/*/rows.db"))
	if err != nil || len(files) != 1 {
		s.t.Fatalf("expected one index, found %v: %v", files, err)
	}
	db, err := sql.Open("sqlite", files[0])
	s.requireNoError(err)
	_, err = db.Exec(`UPDATE now SET value = zeroblob(length(value))
		WHERE key = (SELECT key FROM now ORDER BY key LIMIT 1 OFFSET (SELECT count(*) * ? / 8 FROM now))`, eighth)
	s.requireNoError(errors.Join(err, db.Close()))
}

func (s shell) replaceCaches(source string) {
	s.requireNoError(os.RemoveAll(s.resolvePath(cacheDirectory)))
	s.requireNoError(os.CopyFS(s.resolvePath(cacheDirectory), os.DirFS(source)))
}

func (s shell) rewriteCaches(transform func([]byte) []byte) {
	totalBytes := 0
	s.requireNoError(filepath.WalkDir(s.resolvePath(cacheDirectory), func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			data := []byte(s.readFile(path))
			totalBytes += len(data)
			s.writeFile(path, string(transform(data)))
		}
		return err
	}))
	if totalBytes == 0 {
		s.t.Fatalf("there is no index to damage")
	}
}
