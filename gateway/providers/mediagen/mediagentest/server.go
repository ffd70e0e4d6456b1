// Package mediagentest fakes the media services on a loopback address. It checks each request against the service's documented
// format, and counts the jobs that the service would bill.
package mediagentest

import (
	"bytes"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"image"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"spiral/events"
)

// Key is the API key that every fake service accepts.
const Key = "media-key-0123456789abcdef"

// Outcome is the final result of an accepted job.
type Outcome string

// The values of Outcome.
const (
	Succeeded Outcome = "good"
	Failed    Outcome = "failed"
	Filtered  Outcome = "filtered"
	Empty     Outcome = "empty"
	Corrupt   Outcome = "corrupt"
	// Lost means that the ComfyUI server restarts and forgets the job.
	Lost Outcome = "lost"
)

// Phase is a point in a job's lifecycle.
type Phase string

// The values of Phase, in lifecycle order.
const (
	BeforeAccept   Phase = "before the service takes the job"
	BeforeResponse Phase = "before the service answers"
	Polling        Phase = "while the job runs"
	Downloading    Phase = "while the result is fetched"
)

// Server serves all the services at one address.
type Server struct {
	URL string
	// OnPhase, if set, runs at each phase. A positive result is the response's status, and -1 aborts the connection.
	OnPhase func(Phase) (status int)
	// Outcome, if set, selects each job's outcome by its number, from 1.
	Outcome func(job int) Outcome

	t testing.TB
	// fileServerURL is the URL of a second server, which serves result files and must never receive the API key.
	fileServerURL string
	mu            sync.Mutex
	jobs          []*job
	// uploads maps the name of each image that ComfyUI has received to its content.
	uploads sync.Map
}

// JobRequest is the content of a submitted job.
type JobRequest struct {
	// Model is the model's name, or its endpoint. Prompt includes the references' labels if the service has no field for them.
	Model, Prompt string
	// Style is the description of the voice and of the delivery.
	Voice, Style, Language string
	Shape                  string
	Seconds                int
	Seed                   int64
	FirstFrame, LastFrame  events.Digest
	References             []Reference
}

// Reference is a reference image of a job, with the label that the request gives it.
type Reference struct {
	Label  string
	SHA256 events.Digest
}

// CountImages returns the number of references and frames.
func (r JobRequest) CountImages() int {
	return len(r.References) + len(slices.DeleteFunc([]events.Digest{r.FirstFrame, r.LastFrame}, events.Digest.IsZero))
}

func digestImage(v *validator, data []byte) events.Digest {
	v.require(strings.HasPrefix(http.DetectContentType(data), "image/"), "an input is not an image")
	digest := events.Digest(sha256.Sum256(data))
	if config, _, err := image.DecodeConfig(bytes.NewReader(data)); err == nil {
		sizeByDigest.Store(digest, image.Pt(config.Width, config.Height))
	}
	return digest
}

type job struct {
	JobRequest
	number, pollCount int
	outcome           Outcome
	file              []byte
}

// StartServer starts the fake services, and stops them when the test ends.
func StartServer(t testing.TB) *Server {
	s := &Server{t: t}
	apiServer, fileServer := httptest.NewServer(s.buildHandler()), httptest.NewServer(http.HandlerFunc(s.serveFile))
	t.Cleanup(apiServer.Close)
	t.Cleanup(fileServer.Close)
	s.URL, s.fileServerURL = apiServer.URL, fileServer.URL
	return s
}

// ListChargedJobs returns the accepted jobs.
func (s *Server) ListChargedJobs() (requests []JobRequest) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, job := range s.jobs {
		requests = append(requests, job.JobRequest)
	}
	return requests
}

// runPhaseHook calls OnPhase, and reports whether it wrote an error response to w.
func (s *Server) runPhaseHook(w http.ResponseWriter, phase Phase) bool {
	if s.OnPhase == nil {
		return false
	}
	status := s.OnPhase(phase)
	if status < 0 {
		panic(http.ErrAbortHandler)
	} else if status > 0 {
		http.Error(w, `{"error":{"message":"no, not with `+Key+`"}}`, status)
	}
	return status > 0
}

// acceptJob records a billed job and returns it. It returns nil if it has written an error response, because of OnPhase or
// because the request violates the service's format, which also fails the test.
func (s *Server) acceptJob(w http.ResponseWriter, request JobRequest, v *validator, fileFormat events.Format) *job {
	if v.require(request.Prompt != "", "no prompt"); len(v.violations) > 0 {
		s.t.Errorf("the service rejects the request %+v: %s", request, strings.Join(v.violations, "; "))
		http.Error(w, `{"error":{"message":"Invalid request."}}`, http.StatusBadRequest)
		return nil
	}
	if s.runPhaseHook(w, BeforeAccept) {
		return nil
	}
	s.mu.Lock()
	j := &job{JobRequest: request, number: len(s.jobs) + 1, outcome: Succeeded}
	s.jobs = append(s.jobs, j)
	s.mu.Unlock()
	if j.file = j.generateFile(fileFormat); s.Outcome != nil {
		j.outcome = s.Outcome(j.number)
	}
	switch j.outcome {
	case Empty:
		j.file = nil
	case Corrupt:
		j.file = j.file[:len(j.file)-7]
	}
	if s.runPhaseHook(w, BeforeResponse) {
		return nil
	}
	return j
}

func (s *Server) findJob(w http.ResponseWriter, id string, phase Phase) (j *job, isPending bool) {
	if s.runPhaseHook(w, phase) {
		return nil, false
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	number, _ := strconv.Atoi(id)
	if number < 1 || number > len(s.jobs) {
		http.NotFound(w, nil)
		return nil, false
	}
	j = s.jobs[number-1]
	j.pollCount++
	return j, j.pollCount == 1
}

func (s *Server) serveFile(w http.ResponseWriter, r *http.Request) {
	if r.Header.Get("Authorization")+r.Header.Get("X-Goog-Api-Key") != "" {
		s.t.Error("the key was sent to the address of a result")
	}
	if j, _ := s.findJob(w, r.URL.Path[1:], Downloading); j != nil {
		_, _ = w.Write(j.file)
	}
}

func (j *job) encodeFile() string { return base64.StdEncoding.EncodeToString(j.file) }

func writeResponse(w http.ResponseWriter, format string, args ...any) {
	_, _ = fmt.Fprintf(w, format, args...)
}
