package providertest

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"
)

// The failures that only a batch entry can have.
const (
	Expired  Failure = "expired"
	Canceled Failure = "canceled"
)

// Batches is the state of a simulated Message Batches API. The zero value ends each batch at its first poll.
type Batches struct {
	// OnCreate, if set, is called after a batch is created and before its ID is sent. If it returns false, the connection is
	// dropped instead.
	OnCreate func(batchID string) (shouldRespond bool)

	mu       sync.Mutex
	isPaused bool
	batches  []*batch
}

type batch struct {
	id         string
	createdAt  time.Time
	isDeleted  bool
	isEnded    bool
	resultRows []string
}

// WithBatches adds Anthropic's Message Batches API to a server. selectScript is called for each entry when its batch is created,
// with Request.Tier set to "batch".
func WithBatches(batches *Batches) Option { return func(s *server) { s.batches = batches } }

// SetPaused keeps all unfinished batches in progress while isPaused is true.
func (b *Batches) SetPaused(isPaused bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.isPaused = isPaused
}

// ListSizes returns the number of entries in each batch so far, oldest first.
func (b *Batches) ListSizes() (sizes []int) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, batch := range b.batches {
		sizes = append(sizes, len(batch.resultRows))
	}
	return sizes
}

// DeleteAll makes the server forget the batches so far, as if its key belonged to another workspace.
func (b *Batches) DeleteAll() {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, batch := range b.batches {
		batch.isDeleted = true
	}
}

func (b *batch) formatJSON() string {
	status, countName := "in_progress", "processing"
	if b.isEnded {
		status, countName = "ended", "succeeded"
	}
	return fmt.Sprintf(`{"type":"message_batch","id":%q,"processing_status":%q,"created_at":%q,"archived_at":null,"request_counts":{%q:%d}}`,
		b.id, status, b.createdAt.Format(time.RFC3339Nano), countName, len(b.resultRows))
}

func (s server) addBatchRoutes(mux *http.ServeMux) {
	for pattern, handler := range map[string]http.HandlerFunc{
		"POST /v1/messages/batches": s.createBatch, "GET /v1/messages/batches": s.listBatches,
		"GET /v1/messages/batches/{id}": s.getBatch, "GET /v1/messages/batches/{id}/results": s.getBatch,
	} {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, request *http.Request) {
			if s.readKey(request) != s.apiKey {
				s.writeError(w, Script{Fail: BadKey})
				return
			}
			handler(w, request)
		})
	}
}

func (s server) createBatch(w http.ResponseWriter, request *http.Request) {
	var body struct {
		Requests []struct {
			ID     string `json:"custom_id"`
			Params anthropicRequest
		}
	}
	err := decodeStrictly(request.Body, &body)
	isListed := map[string]bool{}
	for _, entry := range body.Requests {
		err = errors.Join(err, checkCondition(toolName.MatchString(entry.ID) && !isListed[entry.ID], "custom_id must be a unique word"))
		isListed[entry.ID] = true
	}
	if err = errors.Join(err, checkCondition(len(body.Requests) > 0, "requests must not be empty")); err != nil {
		s.writeError(w, Script{Fail: Invalid, Message: err.Error()})
		return
	}
	created := &batch{createdAt: time.Now()}
	// Reverse the order, because the API does not keep it.
	for _, entry := range slices.Backward(body.Requests) {
		created.resultRows = append(created.resultRows, fmt.Sprintf(`{"custom_id":%q,"result":%s}`, entry.ID, s.runEntry(&entry.Params, request.Header)))
	}
	s.batches.mu.Lock()
	created.id, s.batches.batches = fmt.Sprintf("msgbatch_%d", len(s.batches.batches)+1), append(s.batches.batches, created)
	response := created.formatJSON()
	s.batches.mu.Unlock()
	if s.batches.OnCreate != nil && !s.batches.OnCreate(created.id) {
		panic(http.ErrAbortHandler)
	}
	s.writeChunk(w, "application/json", response)
}

// runEntry returns the result of one entry, as JSON.
func (s server) runEntry(params *anthropicRequest, header http.Header) string {
	request, err := params.convertRequest(header)
	script := Script{Fail: Invalid}
	if err = errors.Join(err, request.validateRequest(), checkCondition(!params.Stream, "a batch request cannot set stream")); err != nil {
		script.Message = err.Error()
	} else {
		request.Tier = "batch"
		script = s.runScript(request)
	}
	switch script.Fail {
	case "":
		return `{"type":"succeeded","message":` + s.formatBody(script) + `}`
	case Expired, Canceled:
		return fmt.Sprintf(`{"type":%q}`, script.Fail)
	}
	apiErr := s.findError(script.Fail)
	apiErr.message = cmp.Or(script.Message, apiErr.message)
	return `{"type":"errored","error":` + s.formatErrorBody(apiErr, script) + `}`
}

func (s server) listBatches(w http.ResponseWriter, _ *http.Request) {
	s.batches.mu.Lock()
	defer s.batches.mu.Unlock()
	page := struct {
		Data    []json.RawMessage `json:"data"`
		HasMore bool              `json:"has_more"`
	}{Data: []json.RawMessage{}}
	for _, batch := range slices.Backward(s.batches.batches) {
		if !batch.isDeleted {
			page.Data = append(page.Data, json.RawMessage(batch.formatJSON()))
		}
	}
	data, _ := json.Marshal(page) // cannot fail: formatJSON returns valid JSON
	s.writeChunk(w, "application/json", string(data))
}

func (s server) getBatch(w http.ResponseWriter, request *http.Request) {
	s.batches.mu.Lock()
	defer s.batches.mu.Unlock()
	index := slices.IndexFunc(s.batches.batches, func(b *batch) bool { return b.id == request.PathValue("id") && !b.isDeleted })
	if index < 0 {
		s.writeError(w, Script{Fail: NoModel, Message: "batch not found"})
		return
	}
	switch batch := s.batches.batches[index]; {
	case !strings.HasSuffix(request.URL.Path, "/results"):
		batch.isEnded = batch.isEnded || !s.batches.isPaused
		s.writeChunk(w, "application/json", batch.formatJSON())
	case batch.isEnded:
		s.writeChunk(w, "application/x-jsonl", strings.Join(batch.resultRows, "\n")+"\n")
	default:
		s.writeError(w, Script{Fail: Invalid, Message: "the batch is still in progress"})
	}
}
