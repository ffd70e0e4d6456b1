package bundle

import (
	"fmt"
	"slices"
	"strings"

	"spiral/events"
)

// The kinds of part in the transcript of a tool loop.
const (
	// Remark is what the model wrote beside one turn's tool calls.
	Remark Kind = "remark"
	// Call is one of the model's tool calls, and Result is its output.
	Call   Kind = "call"
	Result Kind = "result"
)

// IsTranscript reports whether parts of kind k belong to the transcript of a tool loop.
func (k Kind) IsTranscript() bool { return k == Remark || k == Call || k == Result }

// ToolResult is the output of one ToolUse.
type ToolResult struct {
	Text      string
	IsFailure bool
}

// Continuation states that a request starts with the first PartCount parts of the request in Record. Those parts are not
// recorded again, so the records of a conversation grow linearly with its turns.
type Continuation struct {
	Record    events.Hash `json:"record"`
	PartCount int         `json:"parts"`
}

// ContinueFrom sets r.Continues to the parts that r shares with the start of previousParts, which are those of record.
func (r *Request) ContinueFrom(record events.Hash, previousParts []Part) {
	count := 0
	for count < min(len(r.Parts), len(previousParts)) && r.Parts[count].HasSameContent(previousParts[count]) {
		count++
	}
	if count > 0 {
		r.Continues = Continuation{Record: record, PartCount: count}
	}
}

// prependContinuedParts inserts the parts that r.Continues refers to.
func (r *Request) prependContinuedParts(read RecordReader) error {
	if r.Continues == (Continuation{}) {
		return nil
	}
	previous, err := ReadRequest(r.Continues.Record, read)
	if err != nil {
		return err
	}
	if r.Continues.PartCount < 0 || r.Continues.PartCount > len(previous.Parts) {
		return fmt.Errorf("%s: continues %d parts of a request that has %d", RequestFile, r.Continues.PartCount, len(previous.Parts))
	}
	r.Parts = slices.Concat(previous.Parts[:r.Continues.PartCount], r.Parts)
	return nil
}

// buildLoopPrompt formats a request of a tool loop. Each turn's prompt, without its Tail, is a prefix of the next.
func (r *Request) buildLoopPrompt() Prompt {
	var system, shared, inputs, transcript, tail strings.Builder
	for _, part := range r.Parts {
		switch {
		case part.Kind == Schema || part.Kind == Tools:
		case part.Kind == Instructions:
			system.WriteString(part.Text + "\n")
		case part.Kind == Skill || part.Kind == Rubric || part.Kind == Guide:
			part.writeElement(&system)
		case part.Kind.IsTranscript():
			part.writeElement(&transcript)
		case part.Shared:
			part.writeElement(&shared)
		default:
			part.writeElement(&inputs)
		}
	}
	history := r.TaskHistory
	history.Attempt, history.RemainingReads, history.OmittedParts, history.Rejected = "", nil, nil, nil
	history.writeCase(&inputs, "")
	fmt.Fprintf(&inputs, "<task name=%q subject=%q/>\n", r.Task, r.Subject)
	(&TaskHistory{OmittedParts: r.OmittedParts, Rejected: r.Rejected}).writeCase(&tail, "")
	if r.RemainingReads != nil && *r.RemainingReads <= 1 {
		tail.WriteString([]string{lastTurnNotice, secondLastTurnNotice}[max(*r.RemainingReads, 0)])
	}
	return Prompt{System: system.String(), Shared: shared.String(), Inputs: inputs.String(), Reads: transcript.String(), Tail: tail.String()}
}

const (
	secondLastTurnNotice = "You have this turn and one more. Finish the work.\n"
	lastTurnNotice       = "This is your last turn. Give your final answer now, and say in it what is unfinished.\n"
)

// SplitReads splits Reads after each tool result.
func (p Prompt) SplitReads() (sections []string) {
	for section := range strings.SplitAfterSeq(p.Reads, "\n</"+string(Read)+">\n\n") {
		sections = slices.AppendSeq(sections, strings.SplitAfterSeq(section, "</"+string(Result)+">\n"))
	}
	return sections
}
