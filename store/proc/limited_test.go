package proc

import (
	"bytes"
	"errors"
	"strings"
	"testing"
	"time"
)

var testFunction = LimitedFunction{Name: "test", MaxMemoryBytes: 128 << 20, MaxCPUTime: time.Second, Timeout: time.Minute, Run: func(arguments []string, input []byte) ([]byte, error) {
	switch arguments[0] {
	case "allocate":
		var chunks [][]byte
		for range 512 {
			chunks = append(chunks, bytes.Repeat([]byte{1}, 1<<20))
		}
		time.Sleep(time.Second)
		return chunks[len(input)], nil
	case "sleep":
		time.Sleep(time.Hour)
	case "panic":
		panic("invalid state")
	}
	return bytes.ToUpper(input), nil
}}

func init() { testFunction.Serve() }

func TestLimitedFunctionStopsAtItsLimits(t *testing.T) {
	if output, err := testFunction.Call(t.Context(), []string{"convert"}, []byte("a")); err != nil || string(output) != "A" {
		t.Errorf("got %q and %v, expected A", output, err)
	}
	if _, err := testFunction.Call(t.Context(), []string{"allocate"}, nil); !errors.Is(err, ErrMemoryLimit) {
		t.Errorf("got %v, expected %v", err, ErrMemoryLimit)
	}
	if _, err := testFunction.Call(t.Context(), []string{"panic"}, nil); err == nil || !strings.Contains(err.Error(), "panic: invalid state") {
		t.Errorf("got %v, expected the panic's value", err)
	}
	function := testFunction
	function.Timeout = 100 * time.Millisecond
	if _, err := function.Call(t.Context(), []string{"sleep"}, nil); !errors.Is(err, ErrTimeLimit) {
		t.Errorf("got %v, expected %v", err, ErrTimeLimit)
	}
}
