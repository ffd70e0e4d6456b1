// Package bundle defines the input and output of a model call.
//
// A [Request] is deterministic: it contains no time, event ID or cost. The same work therefore produces the same request, and a
// recorded answer can replace a call.
package bundle

import (
	"encoding/json"
	"fmt"
	"strings"

	"spiral/events"
	"spiral/events/config"
)

// Request is the whole input of one call.
type Request struct {
	Model      string      `json:"model"`
	Department string      `json:"department"`
	Role       events.Role `json:"role"`
	// Task is the name of the task in subscriptions.toml.
	Task string `json:"task"`
	// Subject holds the values that the task's patterns captured. For the Director it is the flagged path.
	Subject string `json:"subject,omitempty"`
	// Target is the file, or the directory with a trailing slash, that the task may write.
	Target string `json:"target,omitempty"`
	// Endpoint distinguishes models with the same name at different URLs, without revealing the URL.
	Endpoint string `json:"endpoint,omitempty"`
	// MaxOutput is the maximum size of the response in tokens.
	MaxOutput int64 `json:"max_output,omitempty"`
	// Effort is how much a model that reasons should think. If it is empty, the provider's default applies.
	Effort config.Effort `json:"effort,omitempty"`
	// HasFollowUp is true if a later call is expected to repeat this request's inputs, so that caching them costs less.
	HasFollowUp bool `json:"follow_up,omitempty"`
	// Batch lists the tasks of a request that has several. Subject and Target are then empty, and TaskHistory has only the fields
	// that concern the whole call.
	Batch []BatchTask `json:"batch,omitempty"`
	// Turn is the number of a tool loop's turn, from 1. It is zero outside a tool loop.
	Turn      int          `json:"turn,omitempty"`
	Continues Continuation `json:"continues,omitzero"`
	// Parts are ordered from the most to the least stable, so that providers can cache the prefix.
	Parts []Part `json:"parts"`
	TaskHistory
}

// Kind classifies a part of a request.
type Kind string

// The kinds of part, in request order.
const (
	// Instructions tell a language model its role and how to answer.
	Instructions Kind = "instructions"
	// Skill is the department's SKILL.md.
	Skill Kind = "skill"
	// Rubric is the department's rubric.md, given to the critic and the resolver.
	Rubric Kind = "rubric"
	// Guide lists the other departments, and the references and scripts that the model may request.
	Guide Kind = "guide"
	// Duty describes the role in an artifact task. It follows the inputs, so that all roles share a cached prefix.
	Duty Kind = "duty"
	// Note is a person's standing note. Its path is empty if the note is on the whole project.
	Note Kind = "note"
	// Input is an artifact that the task reads.
	Input Kind = "input"
	// Current is the current version of one of the task's own artifacts.
	Current Kind = "current"
	// Diff is the change to an input since the task last evaluated it.
	Diff Kind = "diff"
	// Previous is a changed input as the task last evaluated it. Only an [Assistant] receives it.
	Previous Kind = "previous"
	// Dailies summarizes the disputes and rulings of the gates that closed before the task's first wake.
	Dailies Kind = "dailies"
	// Rulings lists the Director's earlier rulings on the artifacts that it must rule on again.
	Rulings Kind = "rulings"
	// Read is the result of a tool call that the model requested.
	Read Kind = "read"
	// Proposed is a file of the generator's proposal, given to the critic and the resolver.
	Proposed Kind = "proposed"
	// Image is a picture from the asset store. The part's text is its caption.
	Image Kind = "image"
	// Schema is the answer's JSON Schema, and Tools lists the available tools. Both are sent separately from the prompt text.
	Schema Kind = "schema"
	Tools  Kind = "tools"
)

// The kinds of part that only a work item's bundle has.
const (
	// Memory contains the capability's recorded lessons.
	Memory Kind = "memory"
	// Item contains the item's description and later comments.
	Item Kind = "item"
	// Code is a file of the team's repository, or the list of its files.
	Code Kind = "code"
	// Change is the item's diff.
	Change Kind = "change"
	// Evidence is a verification result, a design or a research note. Verdict is the result of a review.
	Evidence Kind = "evidence"
	Verdict  Kind = "verdict"
)

// Part is one text of a request. Each part is recorded as a separate file, so git deduplicates it.
type Part struct {
	Kind Kind   `json:"kind"`
	Path string `json:"path"`
	Text string `json:"-"`
	// Blob is the hash of Text if the log already contains it, or zero.
	Blob events.Hash `json:"-"`
	// Shared is true for an input that is identical for every subject of the task.
	Shared bool `json:"shared,omitempty"`
	// IsCommon is true for a part of the shared context, which is identical for all departments.
	IsCommon bool `json:"common,omitempty"`
	// TaskNumbers lists the tasks of Request.Batch that the part belongs to, from 1. It is empty if the part belongs to all.
	TaskNumbers []int `json:"tasks,omitempty"`
	// ByPerson is true for an artifact whose latest version was written by a person.
	ByPerson bool `json:"by_person,omitempty"`
	// Image is set only for a part of the kind Image.
	Image ImageSource `json:"image,omitzero"`
}

// ImageSource identifies an image, or one frame of a video, by digest. A request therefore has the same hash on every machine,
// and its record contains no image data.
type ImageSource struct {
	Asset events.Asset `json:"asset"`
	// OffsetMillis is the time of a video's frame.
	OffsetMillis int64 `json:"offset_millis,omitempty"`
}

// TaskHistory contains the disputes, rulings and answers that concern a task.
type TaskHistory struct {
	// Rationale is the task's own summary of its last revision.
	Rationale string `json:"rationale,omitempty"`
	// Disputes are, for the Director, the FLAGs to rule on. For any other task they are the FLAGs
	// that it raised or was asked to act on, oldest first.
	Disputes []Dispute `json:"disputes,omitempty"`
	// Questions are the ASKs that concern the task, oldest first.
	Questions []Question `json:"questions,omitempty"`
	// Directions lists the directions that this wake must present treatments for. Treatments lists all earlier treatments.
	Directions []string           `json:"directions,omitempty"`
	Treatments []events.Treatment `json:"treatments,omitempty"`
	// Undone summarizes each revision of the task that a person reverted. It also changes the request's hash.
	Undone []string `json:"undone,omitempty"`
	// Redo is set if a person asked for the work to be redone with changed instructions.
	Redo string `json:"redo,omitempty"`
	// Findings are the critic's objections, for the resolver.
	Findings []events.Finding `json:"findings,omitempty"`
	// Raised lists the FLAGs and ASKs that earlier roles of this wake produced.
	Raised []string `json:"raised,omitempty"`
	// Deleted lists the files that the generator proposes to delete.
	Deleted []string `json:"deleted,omitempty"`
	// StepReason is the router's reason for a work item step. Unknowns lists the open questions for research.
	StepReason string   `json:"why,omitempty"`
	Unknowns   []string `json:"unknowns,omitempty"`
	// ChangedLines lists, for a review, locations that the change touches.
	ChangedLines []string `json:"changed_lines,omitempty"`
	// Attempt distinguishes steps of an item that would otherwise have identical requests.
	Attempt string `json:"attempt,omitempty"`
	// RemainingReads is the number of further read requests allowed. It is nil before the first read request.
	RemainingReads *int `json:"reads_left,omitempty"`
	// OmittedParts lists the parts that did not fit in the model's context window.
	OmittedParts []string `json:"left_out,omitempty"`
	// Rejected lists the reason that each earlier answer to this request was unusable.
	Rejected []string `json:"rejected,omitempty"`
}

// Dispute is a FLAG together with its outcome.
type Dispute struct {
	// Number identifies the dispute within this request, from 1.
	Number int `json:"number"`
	// By is the department or person that raised the FLAG.
	By       string `json:"by"`
	ByPerson bool   `json:"by_person,omitempty"`
	Flag
	// Offer is set if the dispute comes from an OFFER that a person tried. It is the OFFER's reason, and Reason is the preview.
	Offer string `json:"offer,omitempty"`
	// Decision is empty until the Director has ruled; a person's note needs no ruling.
	Decision events.Decision `json:"decision,omitempty"`
	Ruling   string          `json:"ruling,omitempty"`
	// Revise is the path of the artifact that must be revised.
	Revise string `json:"revise,omitempty"`
	// Passage is the source text of Revise when the dispute was raised. The dispute applies to the file now based on that text.
	Passage []string `json:"passage,omitempty"`
	// Detached is true if the passage was removed, so the dispute applies to no file.
	Detached bool `json:"detached,omitempty"`
	// IsWithdrawal is true if Reason is a note that its author withdrew, so the work that it caused must be undone.
	IsWithdrawal bool `json:"withdrawn,omitempty"`
	// Due is true if this wake must address the dispute.
	Due bool `json:"owed,omitempty"`
}

// Question is an ASK with its answer. Answer is empty while the ASK is open.
type Question struct {
	Question string `json:"question"`
	Answer   string `json:"answer,omitempty"`
	Guessed  bool   `json:"guessed,omitempty"`
}

// ListFiles returns the parts of one kind.
func (r *Request) ListFiles(kind Kind) []events.File {
	var files []events.File
	for _, part := range r.Parts {
		if part.Kind == kind {
			files = append(files, events.File{Path: part.Path, Text: part.Text})
		}
	}
	return files
}

// FindPart returns the part of one kind at path.
func (r *Request) FindPart(kind Kind, path string) (Part, bool) {
	for _, part := range r.Parts {
		if part.Kind == kind && part.Path == path {
			return part, true
		}
	}
	return Part{}, false
}

// The named files of a record. All other files are numbered, and contain a request's parts or a pending proposal's files.
const (
	RequestFile = "request.json"
	AnswerFile  = "answer.txt"
)

// RecordFile is one file under events.RecordDir.
type RecordFile struct {
	Name string
	Text string
	// Blob is the hash of Text if the log already contains it, or zero.
	Blob events.Hash
}

// FormatRecordFileName returns the name of the numbered record file at index.
func FormatRecordFileName(index int) string { return fmt.Sprintf("%04d.txt", index+1) }

// IsRecordFile reports whether name is a valid file name in a record.
func IsRecordFile(name string) bool {
	number, ok := strings.CutSuffix(name, ".txt")
	return name == RequestFile || name == AnswerFile || ok && len(number) >= 4 && len(number) < 8 && strings.Trim(number, "0123456789") == ""
}

// EncodeRecord converts the request to record files.
func (r *Request) EncodeRecord() ([]RecordFile, error) {
	recorded := *r
	recorded.Parts = r.Parts[r.Continues.PartCount:]
	manifest, err := json.Marshal(&recorded)
	files := append(make([]RecordFile, 0, len(recorded.Parts)+1), RecordFile{Name: RequestFile, Text: string(manifest) + "\n"})
	for i, part := range recorded.Parts {
		files = append(files, RecordFile{Name: FormatRecordFileName(i), Text: part.Text, Blob: part.Blob})
	}
	return files, err
}

// RecordReader returns the text of the file called name in record.
type RecordReader func(record events.Hash, name string) (string, error)

// ReadRequest decodes the files that EncodeRecord produced, which are in record.
func ReadRequest(record events.Hash, read RecordReader) (*Request, error) {
	manifest, err := read(record, RequestFile)
	if err != nil {
		return nil, err
	}
	request := new(Request)
	if err := events.DecodeJSON(manifest, request); err != nil {
		return nil, fmt.Errorf("%s: %w", RequestFile, err)
	}
	for i := range request.Parts {
		if request.Parts[i].Text, err = read(record, FormatRecordFileName(i)); err != nil {
			return nil, err
		}
	}
	return request, request.prependContinuedParts(read)
}
