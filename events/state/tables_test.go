package state

import (
	"os"
	"path/filepath"
	"regexp"
	"testing"
)

// Table names must be unique, because two tables with the same name would share their rows.
func TestTableNamesAreUnique(t *testing.T) {
	declarationPattern := regexp.MustCompile(`table\.New(?:Growing)?\[.*\]\(('.')\)`)
	files, err := filepath.Glob("*.go")
	if err != nil {
		t.Fatal(err)
	}
	fileByTableName := map[string]string{}
	for _, file := range files {
		source, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		for _, match := range declarationPattern.FindAllStringSubmatch(string(source), -1) {
			if otherFile, isDuplicate := fileByTableName[match[1]]; isDuplicate {
				t.Errorf("table %s is declared in both %s and %s", match[1], otherFile, file)
			}
			fileByTableName[match[1]] = file
		}
	}
	if len(fileByTableName) == 0 {
		t.Error("no table declaration matches the pattern")
	}
}
