package prompt

import (
	"fmt"
	"slices"
	"strings"

	"spiral/events/bundle"
)

const loopInstructions = `Answer each turn with one JSON object. Its "calls" run in order, and the next turn shows their results. Every turn resends everything, so put all the calls that you can into one turn, and read only what you need.
To finish, set "done". Calls beside it, such as the last edits and the tests, run first, and you get another turn only if one fails. Until then, "summary" is an optional note to yourself.
`

func (j Job) buildLoopInstructions() string {
	if j.HasNativeTools {
		return j.Text + "Work with your tools, and then answer with one JSON object that follows the schema.\n"
	}
	var text strings.Builder
	text.WriteString(j.Text + loopInstructions)
	for _, tool := range j.listTools() {
		fmt.Fprintf(&text, "- %s(%s): %s\n", tool.Name, strings.Join(tool.listArguments(), ", "), tool.Description)
	}
	return text.String()
}

// listLoopFields returns the properties of an answer that request tool calls and end the loop.
func (j Job) listLoopFields() []Field {
	callFields := []Field{NewEnumField("tool", j.ToolNames()...)}
	for _, tool := range j.listTools() {
		for _, argument := range tool.listArguments() {
			if !slices.ContainsFunc(callFields, func(field Field) bool { return field.name == argument }) {
				callFields = append(callFields, NewStringField(argument))
			}
		}
	}
	return []Field{NewListField("calls", callFields...), NewField("boolean", "done")}
}

const (
	// transcriptReserveBytes is left free for the rejections and notices that follow a transcript.
	transcriptReserveBytes = 6 << 10
	// keptPartBytes is the length to which an old part of a transcript is shortened.
	keptPartBytes = 120
	droppedNotice = "… [dropped to fit the context]"
)

// CompactTranscript returns transcript, shortened to about maxBytes. Whenever the transcript had outgrown maxBytes, its oldest
// parts are shortened, and then removed, until it has half that size. The result therefore keeps its prefix for many turns.
func CompactTranscript(transcript []bundle.Part, maxBytes int) []bundle.Part {
	maxBytes = max(maxBytes-transcriptReserveBytes, maxBytes/2, 2*keptPartBytes)
	measurePart := func(part bundle.Part) int { return len(part.Text) + partOverheadBytes/2 }
	parts := slices.Clone(transcript)
	size, shortenedCount, removedCount := 0, 0, 0
	for index := range parts {
		if len(parts[index].Text) > maxBytes/2 {
			parts[index].Text = truncateText(parts[index].Text, maxBytes/2)
		}
		if size += measurePart(parts[index]); size <= maxBytes {
			continue
		}
		for ; size > maxBytes/2 && shortenedCount < index; shortenedCount++ {
			part := &parts[shortenedCount]
			size -= measurePart(*part)
			part.Text = truncateText(part.Text, keptPartBytes)
			size += measurePart(*part)
		}
		for ; size > maxBytes*3/4 && removedCount < index; removedCount++ {
			size -= measurePart(parts[removedCount])
		}
	}
	return parts[removedCount:]
}

func truncateText(text string, maxBytes int) string {
	if len(text) <= maxBytes+len(droppedNotice) {
		return text
	}
	return strings.ToValidUTF8(text[:maxBytes], "") + droppedNotice
}
