// Package loadtest runs projects against a synthetic language model at a loopback provider, and counts the calls and tokens. The
// benchmarks and the tests share it.
package loadtest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"spiral/events"
	"spiral/events/bundle"
	"spiral/gateway/providers/providertest"
	"spiral/templates/film/artifact"
	"spiral/templates/film/sheet"
)

// AnswerMessage returns the synthetic model's answer to a user message, which is all that the model reads. Its files have the
// formats and about the sizes that the skills specify. As a critic it reports no findings.
func AnswerMessage(message string) string {
	request := parseMessage(message)
	return providertest.AnswerTasks(message, func(task providertest.Task) string {
		answer := (&job{Task: task, request: request}).buildAnswer()
		answer.Summary = "Did what the task and its inputs call for, and changed nothing else."
		text, _ := json.Marshal(answer) // an Answer always encodes
		return string(text)
	})
}

var openingTagPattern = regexp.MustCompile(`^<(input|current) path="([^"]*)"`)

// parseMessage returns the input and current files of message.
func parseMessage(message string) *bundle.Request {
	request := new(bundle.Request)
	for message != "" {
		var line string
		line, message, _ = strings.Cut(message, "\n")
		if match := openingTagPattern.FindStringSubmatch(line); match != nil {
			part := bundle.Part{Kind: bundle.Kind(match[1]), Path: match[2]}
			part.Text, message, _ = strings.Cut(message, "</"+match[1]+">")
			request.Parts = append(request.Parts, part)
		}
	}
	return request
}

// job is one task of a message, with the files of the whole message.
type job struct {
	providertest.Task
	request *bundle.Request
}

// readText returns the text of the file at path, or "" if the message lacks it.
func (j *job) readText(path string) string {
	current, _ := j.request.FindPart(bundle.Current, path)
	input, _ := j.request.FindPart(bundle.Input, path)
	return cmp.Or(current.Text, input.Text)
}

func (j *job) listFiles() []events.File {
	return slices.Concat(j.request.ListFiles(bundle.Input), j.request.ListFiles(bundle.Current))
}

func (j *job) listOwnFiles() []events.File {
	return slices.DeleteFunc(j.request.ListFiles(bundle.Current), func(file events.File) bool { return !strings.HasPrefix(file.Path, j.Target) })
}

func (j *job) buildAnswer() (answer bundle.Answer) {
	disputes := slices.DeleteFunc(slices.Clone(j.Case.Disputes), func(dispute bundle.Dispute) bool { return !dispute.Due })
	switch {
	case j.Role == string(events.Critic):
		return answer
	case j.Name == "rule":
		for _, dispute := range disputes {
			answer.Rulings = append(answer.Rulings, j.buildRuling(&dispute))
		}
		return answer
	case len(disputes) > 0:
		for _, dispute := range disputes {
			answer.Files = append(answer.Files, j.reviseFile(&dispute))
		}
		return answer
	}
	if write := writerByTask[j.Name]; write != nil {
		answer = write(j)
	} else if len(j.listOwnFiles()) == 0 {
		answer.Files = []events.File{{Path: j.Target + map[bool]string{true: "text.md"}[strings.HasSuffix(j.Target, "/")], Text: strings.Repeat(fillerSentence, 12)}}
	}
	answer.Files = slices.DeleteFunc(answer.Files, func(file events.File) bool { return file.Text == j.readText(file.Path) })
	return answer
}

// fillerSentence is the text of a file of a task that is not the film's.
const fillerSentence = "The council met on the harbour wall, and counted the seals again before the tide turned.\n"

const colorPattern = `(red|blue|green|yellow|brown)`

var (
	recolorNotePattern = regexp.MustCompile(`(?i)make the (\w+) ` + colorPattern)
	replacementPattern = regexp.MustCompile(`Replace "([^"]+)" with "([^"]+)"`)
)

// buildRuling upholds a note such as "make the mitten blue", with an order for each file that has the old color. It overrules
// a department's FLAG, and upholds any other note without orders.
func (j *job) buildRuling(dispute *bundle.Dispute) bundle.Ruling {
	ruling := bundle.Ruling{Dispute: dispute.Number, Decision: events.Uphold, Reason: "The person's word stands, in every file that states the fact."}
	if !dispute.ByPerson {
		ruling.Decision, ruling.Reason = events.Overrule, "The script explains it, so nothing needs to change."
	}
	note := recolorNotePattern.FindStringSubmatch(dispute.Reason)
	if note == nil || !dispute.ByPerson {
		return ruling
	}
	phrasePattern := regexp.MustCompile(`(?i)` + colorPattern + `( ` + note[1] + `)`)
	ruling.IsContained = true
	for _, file := range j.listFiles() {
		isDerived := slices.ContainsFunc([]string{"brief/", "spine/", "continuity/"}, func(prefix string) bool { return strings.HasPrefix(file.Path, prefix) })
		if phrase := phrasePattern.FindStringSubmatch(file.Text); phrase != nil && !isDerived {
			ruling.Orders = append(ruling.Orders, bundle.Order{Path: file.Path, Change: fmt.Sprintf("Replace %q with %q.", phrase[0], note[2]+phrase[2])})
		}
	}
	return ruling
}

// reviseFile applies the replacement that dispute orders, or else copies the dispute's reason to the file.
func (j *job) reviseFile(dispute *bundle.Dispute) events.File {
	path := cmp.Or(dispute.Revise, dispute.Target)
	if replacement := replacementPattern.FindStringSubmatch(dispute.Ruling + dispute.Reason + dispute.Suggested); replacement != nil {
		return events.File{Path: path, Text: strings.ReplaceAll(j.readText(path), replacement[1], replacement[2])}
	}
	if _, isScene := artifact.ScriptPath.Match(path); isScene {
		return events.File{Path: path, Text: j.readText(path) + "\n" + dispute.Reason + "\n"}
	}
	return events.File{Path: path, Text: sheet.SetFields(j.readText(path), "Note", dispute.Reason)}
}
