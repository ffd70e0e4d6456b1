package table

import (
	"errors"
	"maps"
	"testing"
)

var numbers = New[int]('n')

func TestRunAtomicallyRollsBackNestedCalls(t *testing.T) {
	v, errFailed := NewView(nil), errors.New("no")
	putRow := func(key string, row int, operationErr error) {
		_ = v.RunAtomically(func() error { numbers.Put(v, key, row); return operationErr })
	}
	_ = v.RunAtomically(func() error {
		putRow("kept", 1, nil)
		putRow("failed", 1, errFailed)
		return nil
	})
	_ = v.RunAtomically(func() error {
		putRow("kept", 2, nil)
		putRow("inner", 2, nil)
		numbers.Put(v, "outer", 2)
		return errFailed
	})
	if got := maps.Collect(numbers.Scan(v, "")); !maps.Equal(got, map[string]int{"kept": 1}) {
		t.Errorf("unexpected rows: %v", got)
	}
}
