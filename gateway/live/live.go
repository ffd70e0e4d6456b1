// Package live publishes the current activity of a timeline's runner to other processes: the output of each call in flight, and
// the error that blocks the runner. It is stored in a few files next to the index. Nothing depends on these files, so write
// errors are ignored.
package live

import (
	"encoding/json"
	"io"
	"net/url"
	"os"
	"path/filepath"

	"spiral/events"
	"spiral/events/fault"
	"spiral/gateway"
	"spiral/store/keys"
)

const runFile = "run.json"

// Stream is one timeline's live output.
type Stream struct {
	dir     string
	secrets *keys.Secrets
}

// NewStream returns the stream of the timeline of g.
func NewStream(g *gateway.Gateway) Stream {
	return Stream{filepath.Join(g.Repo.PrivatePath("live"), url.PathEscape(g.Timeline)), &g.Keys.Secrets}
}

// RunStatus is the status that the latest runner reported.
type RunStatus struct {
	// StartPosition is the timeline's position when the runner started.
	StartPosition int64  `json:"began"`
	Problem       string `json:"problem,omitempty"`
	fault.Remedy
}

// StartRun deletes the files of any previous runner, and records position.
func (s Stream) StartRun(position int64) {
	_ = os.RemoveAll(s.dir)
	s.saveStatus(RunStatus{StartPosition: position})
}

// ReportProblem records the error that blocks the runner, or clears it if problem is nil.
func (s Stream) ReportProblem(problem error) {
	previousStatus := s.ReadStatus()
	status := RunStatus{StartPosition: previousStatus.StartPosition}
	if problem != nil {
		status.Remedy = fault.FindRemedy(problem)
		status.Problem = s.secrets.Redact(problem.Error())
	}
	if status.Problem != previousStatus.Problem {
		s.saveStatus(status)
	}
}

func (s Stream) saveStatus(status RunStatus) {
	if data, err := json.Marshal(status); err == nil && os.MkdirAll(s.dir, 0o755) == nil {
		_ = os.WriteFile(filepath.Join(s.dir, runFile), data, 0o644)
	}
}

// ReadStatus returns the runner's status, or the zero value if there is none.
func (s Stream) ReadStatus() (status RunStatus) {
	if data, err := os.ReadFile(filepath.Join(s.dir, runFile)); err == nil {
		_ = json.Unmarshal(data, &status)
	}
	return status
}

// ReadOutputs returns the first maxBytes bytes of the output of each call in flight, keyed by reservation.
func (s Stream) ReadOutputs(maxBytes int64) map[events.ID]string {
	outputs := map[events.ID]string{}
	files, _ := os.ReadDir(s.dir)
	for _, entry := range files {
		var id events.ID
		if id.UnmarshalText([]byte(entry.Name())) != nil {
			continue
		}
		if file, err := os.Open(filepath.Join(s.dir, entry.Name())); err == nil {
			text, _ := io.ReadAll(io.LimitReader(file, maxBytes))
			outputs[id] = string(text)
			file.Close()
		}
	}
	return outputs
}
