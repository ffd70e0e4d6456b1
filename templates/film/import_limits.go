package film

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	"spiral/events/fault"
	"spiral/store/proc"
	"spiral/templates/film/screenplay"
)

// maxInProcessBytes is the size of the largest uncompressed screenplay that is read without a child process.
const maxInProcessBytes = 1 << 20

// limitedReader runs screenplay.Read. The PDF library bounds each stream, but not the objects that it parses and caches.
var limitedReader = proc.LimitedFunction{Name: "read-screenplay", Run: encodeReadResult, MaxMemoryBytes: 512 << 20, MaxCPUTime: 10 * time.Second, Timeout: time.Minute}

func init() { limitedReader.Serve() }

// readResult is the result of screenplay.Read. Cause and Hint are those of its error, if any.
type readResult struct {
	Draft       screenplay.Draft
	Report      screenplay.Report
	Cause, Hint string
}

// encodeReadResult reads data as the file that arguments names, and returns a readResult as JSON.
func encodeReadResult(arguments []string, data []byte) ([]byte, error) {
	draft, report, err := screenplay.Read(arguments[0], data)
	if err != nil {
		return json.Marshal(readResult{Cause: err.Error(), Hint: fault.FindRemedy(err).Hint})
	}
	return json.Marshal(readResult{Draft: draft, Report: report})
}

// readWithinLimits is screenplay.Read, under the limits of limitedReader if data is large or may be compressed.
func readWithinLimits(name string, data []byte) (screenplay.Draft, screenplay.Report, error) {
	if len(data) > screenplay.MaxDocumentBytes || len(data) <= maxInProcessBytes && !screenplay.IsDocument(data) {
		return screenplay.Read(name, data) // It rejects a file above MaxDocumentBytes without parsing it.
	}
	var result readResult
	output, err := limitedReader.Call(context.Background(), []string{name}, data)
	if err == nil {
		err = json.Unmarshal(output, &result)
	}
	const hint = "Check that the file is a screenplay, and export it again from the program that it was written in."
	switch {
	case errors.Is(err, proc.ErrMemoryLimit):
		err = fault.New(fault.Failed, "reading %s exceeded the memory limit of %d MiB", name, limitedReader.MaxMemoryBytes>>20).WithHint(hint)
	case errors.Is(err, proc.ErrTimeLimit):
		err = fault.New(fault.Failed, "reading %s exceeded the limit of %.0f s of CPU time or %.0f s in all", name, limitedReader.MaxCPUTime.Seconds(), limitedReader.Timeout.Seconds()).WithHint(hint)
	case err != nil:
		err = fault.New(fault.Failed, "cannot read %s: %w", name, err).WithHint(hint)
	case result.Cause != "":
		err = fault.New(fault.Failed, "%s", result.Cause).WithHint("%s", result.Hint)
	}
	return result.Draft, result.Report, err
}
