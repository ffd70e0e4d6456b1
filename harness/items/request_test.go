package items

import (
	"io/fs"
	"slices"
	"testing"

	"spiral/events"
)

func TestOnlySmallFilesArePreloaded(t *testing.T) {
	sizeByPath := map[string]int{"large": 7000, "first": 5000, "second": 5000, "third": 5000, "tiny": 100}
	files, omittedPaths, err := selectPreloadedFiles([]string{"large", "missing", "first", "second", "third", "tiny"}, func(path string) ([]byte, error) {
		if sizeByPath[path] == 0 {
			return nil, fs.ErrNotExist
		}
		return make([]byte, sizeByPath[path]), nil
	})
	hasPath := func(file events.File, path string) bool { return file.Path == path }
	if err != nil || !slices.EqualFunc(files, []string{"first", "second", "tiny"}, hasPath) || !slices.Equal(omittedPaths, []string{"large", "third"}) {
		t.Errorf("got %d files, the omitted paths %q and %v; expected 3 files, without large and third", len(files), omittedPaths, err)
	}
}
