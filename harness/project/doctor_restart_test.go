package project_test

import (
	"database/sql"
	"errors"
	"path/filepath"
	"slices"
	"testing"

	"spiral/events/query"
	"spiral/harness/project"
)

// corruptIndexRow zeroes the value of one row of the index, and reports whether that row exists.
func (m *testMachine) corruptIndexRow(offset int) bool {
	m.Helper()
	files, err := filepath.Glob(filepath.Join(m.location.Dir, ".git/spiral/*/*/*/rows.db"))
	if err != nil || len(files) != 1 {
		m.Fatalf("expected one index, found %v: %v", files, err)
	}
	db, err := sql.Open("sqlite", files[0])
	m.requireNoError(err)
	result, err := db.Exec(`UPDATE OR REPLACE now SET value = zeroblob(length(value)) WHERE key = (SELECT key FROM now ORDER BY key LIMIT 1 OFFSET ?)`, offset)
	m.requireNoError(errors.Join(err, db.Close()))
	rowCount, err := result.RowsAffected()
	m.requireNoError(err)
	return rowCount > 0
}

func TestDamagedIndexDoesNotChangeOrRepeatDiagnoses(t *testing.T) {
	t.Parallel()
	m := newOwnerMachine(t)
	listDetails := func() (details []string) {
		project.RunDiagnostics(t.Context(), m.env, m.location, func(diagnosis query.Diagnosis) { details = append(details, diagnosis.Detail) })
		return details
	}
	expected := listDetails()
	for offset := 0; m.corruptIndexRow(offset); offset++ {
		if got := listDetails(); !slices.Equal(got, expected) {
			t.Fatalf("with row %d damaged, got %q, expected %q", offset, got, expected)
		}
	}
}
