package bundle

import (
	"encoding/json"
	"fmt"
	"strings"
)

// Prompt is the text of a request, in sections from the most to the least stable. A provider can cache each prefix of sections.
type Prompt struct {
	// System is the system prompt. The other sections are the user's message.
	System string
	// Common is the shared context, which is identical for all departments. Shared is identical for all subjects of one task.
	Common, Shared string
	// Inputs is identical for all roles of one wake. Reads has the tool results so far, and grows by appending.
	Inputs, Reads string
	// Images follow Reads.
	Images []CaptionedImage
	// Tail is specific to one call.
	Tail string
}

// CaptionedImage is an image and the text that precedes it. The caption contains the image's number, for a provider that cannot
// interleave text and images.
type CaptionedImage struct {
	Caption string
	Source  ImageSource
}

// FormatMessage returns the text of the user's message.
func (p Prompt) FormatMessage() string {
	var captions strings.Builder
	for _, image := range p.Images {
		captions.WriteString(image.Caption)
	}
	return p.Common + p.Shared + p.Inputs + p.Reads + captions.String() + p.Tail
}

// BuildPrompt formats the request as a prompt. The result depends only on recorded data.
func (r *Request) BuildPrompt() Prompt {
	if r.Turn > 0 {
		return r.buildLoopPrompt()
	}
	var system, common, shared, inputs, reads, tail strings.Builder
	// A request with a duty has the system prompt of all departments and roles, so its skill and rubric are in the message.
	hasDuty := r.FindPartText(Duty) != ""
	for _, part := range r.Parts {
		switch isMandate := part.Kind == Skill || part.Kind == Rubric || part.Kind == Guide; {
		case part.Kind == Schema || part.Kind == Tools || part.Kind == Image:
		case part.Kind == Instructions:
			system.WriteString(part.Text + "\n")
		case isMandate && !hasDuty:
			part.writeElement(&system)
		case part.IsCommon:
			part.writeElement(&common)
		case hasDuty && (part.Kind == Duty || part.Kind == Rubric || part.Kind == Proposed):
			part.writeElement(&tail)
		case isMandate || part.Shared:
			part.writeElement(&shared)
		case part.Kind == Read && (hasDuty || tail.Len() == 0):
			part.writeElement(&reads)
		case !hasDuty && reads.Len() > 0:
			part.writeElement(&tail)
		default:
			part.writeElement(&inputs)
		}
	}
	if len(r.Batch) > 0 {
		r.writeCase(&tail, "")
	}
	for i, task := range r.ListTasks() {
		caseAttribute, label := "", ""
		if hasDuty {
			caseAttribute, label = fmt.Sprintf(` task="%d"`, i+1), fmt.Sprintf("Task %d: ", i+1)
		}
		task.writeCase(&tail, caseAttribute)
		fmt.Fprintf(&tail, "%s<task department=%q role=%q name=%q subject=%q target=%q/>\n", label, r.Department, r.Role, task.Task, task.Subject, task.Target)
	}
	return Prompt{System: system.String(), Common: common.String(), Shared: shared.String(), Inputs: inputs.String(), Reads: reads.String(), Images: r.ListImages(), Tail: tail.String()}
}

// ListImages returns the request's images in order.
func (r *Request) ListImages() (images []CaptionedImage) {
	for _, part := range r.Parts {
		if part.Kind == Image {
			// Quote the caption, so that it cannot end its element.
			images = append(images, CaptionedImage{Caption: fmt.Sprintf("<image number=\"%d\" shows=%q/>\n", len(images)+1, part.Text), Source: part.Image})
		}
	}
	return images
}

func (h *TaskHistory) writeCase(builder *strings.Builder, attribute string) {
	var history strings.Builder
	encoder := json.NewEncoder(&history)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(h) // TaskHistory has no field that can fail to encode
	if history.String() != "{}\n" {
		fmt.Fprintf(builder, "<case%s>\n%s</case>\n\n", attribute, history.String())
	}
}

func (p *Part) writeElement(builder *strings.Builder) {
	authorAttribute, closingTag := "", "</"+string(p.Kind)+">"
	if p.ByPerson {
		authorAttribute = ` by="a person"`
	}
	// Escape the closing tag, so that the text cannot end its element and inject a case or task element.
	text := strings.ReplaceAll(strings.TrimSuffix(p.Text, "\n"), closingTag, `<\`+closingTag[1:])
	if p.Kind == Duty || p.Kind.IsTranscript() {
		fmt.Fprintf(builder, "<%s>%s%s\n", p.Kind, text, closingTag)
		return
	}
	fmt.Fprintf(builder, "<%s path=%q%s>\n%s\n%s\n\n", p.Kind, p.Path, authorAttribute, text, closingTag)
}

// FormatText returns the complete prompt text.
func (r *Request) FormatText() string {
	prompt := r.BuildPrompt()
	return prompt.System + prompt.FormatMessage()
}

// FindPartText returns the text of the first part of the given kind, or "".
func (r *Request) FindPartText(kind Kind) string {
	for _, part := range r.Parts {
		if part.Kind == kind {
			return part.Text
		}
	}
	return ""
}

// Size returns the number of bytes of text sent to the model, including the schema and tools.
func (r *Request) Size() int {
	return len(r.FormatText()) + len(r.FindPartText(Schema)) + len(r.FindPartText(Tools))
}
