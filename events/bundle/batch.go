package bundle

import (
	"cmp"
	"encoding/json"
	"errors"
	"slices"
	"strconv"
	"strings"

	"spiral/events"
)

// BatchTask is one task of a batched request.
type BatchTask struct {
	Task    string `json:"task"`
	Subject string `json:"subject,omitempty"`
	Target  string `json:"target,omitempty"`
	TaskHistory
}

// partIdentity is the content that makes two parts interchangeable.
type partIdentity struct {
	kind       Kind
	path, text string
}

// HasSameContent reports whether p and other have the same kind, path and text.
func (p Part) HasSameContent(other Part) bool {
	return p.Kind == other.Kind && p.Path == other.Path && p.Text == other.Text
}

// MergeRequests returns one request for the tasks of requests, which must have the same department and role. A part that several
// tasks have is included once. A single request is copied unchanged.
func MergeRequests(requests []*Request) *Request {
	first := requests[0]
	if len(requests) == 1 {
		return new(*first)
	}
	merged := &Request{Department: first.Department, Task: first.Task, Role: first.Role, Effort: first.Effort}
	indexByIdentity := map[partIdentity]int{}
	for i, request := range requests {
		merged.HasFollowUp = merged.HasFollowUp || request.HasFollowUp
		merged.Batch = append(merged.Batch, BatchTask{request.Task, request.Subject, request.Target, request.TaskHistory})
		for _, part := range request.Parts {
			identity := partIdentity{part.Kind, part.Path, part.Text}
			index, isListed := indexByIdentity[identity]
			if !isListed {
				index, indexByIdentity[identity], merged.Parts = len(merged.Parts), len(merged.Parts), append(merged.Parts, part)
			}
			if numbers := merged.Parts[index].TaskNumbers; !slices.Contains(numbers, i+1) {
				merged.Parts[index].TaskNumbers = append(numbers, i+1)
			}
		}
	}
	for i := range merged.Parts {
		if len(merged.Parts[i].TaskNumbers) == len(requests) {
			merged.Parts[i].TaskNumbers = nil
		}
	}
	return merged
}

// ListTasks returns Batch, or the only task of a request that is not batched.
func (r *Request) ListTasks() []BatchTask {
	if len(r.Batch) > 0 {
		return r.Batch
	}
	return []BatchTask{{r.Task, r.Subject, r.Target, r.TaskHistory}}
}

// FindTaskNumber returns the number of task in the request, from 1, or 0 if the request is not for task.
func (r *Request) FindTaskNumber(task events.TaskID) int {
	return 1 + slices.IndexFunc(r.ListTasks(), func(t BatchTask) bool { return events.NewTaskID(r.Department, t.Task, t.Subject) == task })
}

// SelectTask returns the request with only the parts and the history of the task with the given number.
func (r *Request) SelectTask(number int) *Request {
	view := new(*r)
	if len(r.Batch) == 0 {
		return view
	}
	task := r.Batch[number-1]
	view.Batch, view.Parts, view.Task, view.Subject, view.Target, view.TaskHistory = nil, nil, task.Task, task.Subject, task.Target, task.TaskHistory
	view.Rejected, view.RemainingReads, view.OmittedParts = r.Rejected, cmp.Or(r.RemainingReads, task.RemainingReads), slices.Concat(task.OmittedParts, r.OmittedParts)
	for _, part := range r.Parts {
		if len(part.TaskNumbers) == 0 || slices.Contains(part.TaskNumbers, number) {
			part.TaskNumbers = nil
			view.Parts = append(view.Parts, part)
		}
	}
	return view
}

// batchAnswer is the answer to an artifact task's request. Its entries are decoded separately, so that an invalid entry affects
// only its own task.
type batchAnswer struct {
	Reads   []json.RawMessage `json:"reads,omitempty"`
	Entries []json.RawMessage `json:"tasks,omitempty"`
}

// SplitAnswer returns the JSON text of the entry for each of taskCount tasks. An entry is empty if it is missing or repeated. For
// an answer that requests reads, every entry has only those reads. A single task's entry may be the whole of text.
func SplitAnswer(text string, taskCount int) ([]string, error) {
	text = StripCodeFence(text)
	var answer batchAnswer
	err := json.Unmarshal([]byte(text), &answer)
	switch hasEntries := err == nil && answer.Entries != nil; {
	case taskCount == 1 && !hasEntries:
		return []string{text}, nil
	case err != nil:
		return nil, err
	case len(answer.Reads) > 0:
		reads, err := json.Marshal(batchAnswer{Reads: answer.Reads})
		return slices.Repeat([]string{string(reads)}, taskCount), err
	}
	entries, entryCounts := make([]string, taskCount), make([]int, taskCount)
	for _, entry := range answer.Entries {
		var header struct {
			Number int `json:"task"`
		}
		if json.Unmarshal(entry, &header) != nil || header.Number < 1 || header.Number > taskCount {
			continue
		}
		if entryCounts[header.Number-1]++; entryCounts[header.Number-1] == 1 {
			entries[header.Number-1] = string(entry)
		} else {
			entries[header.Number-1] = ""
		}
	}
	return entries, nil
}

// CountEntries returns the number of entries in a batch's answer, including those that SplitAnswer discards.
func CountEntries(text string) int {
	var answer batchAnswer
	_ = json.Unmarshal([]byte(StripCodeFence(text)), &answer) // an invalid answer has no entries
	return len(answer.Entries)
}

// DecodeEntry decodes one result of SplitAnswer into answer.
func DecodeEntry(entry string, answer *Answer) error {
	if entry == "" {
		return errors.New(`"tasks" must have exactly one entry with this task's number`)
	}
	return events.DecodeJSON(entry, answer)
}

// JoinEntries is the inverse of SplitAnswer, for entries that have no task number. It omits an entry that is not a JSON object.
func JoinEntries(entries []string) string {
	var numberedEntries []string
	for i, entry := range entries {
		if members, isObject := strings.CutPrefix(strings.TrimSpace(entry), "{"); isObject && json.Valid([]byte(entry)) {
			if strings.TrimSpace(members) != "}" {
				members = "," + members
			}
			numberedEntries = append(numberedEntries, `{"task":`+strconv.Itoa(i+1)+members)
		}
	}
	return `{"tasks":[` + strings.Join(numberedEntries, ",") + "]}"
}
