package providertest

import (
	"encoding/json"
	"regexp"
	"strconv"
	"strings"

	"spiral/events/bundle"
)

// Task is one task of a prompt.
type Task struct {
	// Number is the task's position in the prompt, from 1. Count is the number of tasks in the prompt.
	Number, Count                           int
	Department, Role, Name, Subject, Target string
	// Case is the task's decoded <case> element.
	Case bundle.TaskHistory
	// Message is the user message without the cases and tags of the other tasks. It retains their inputs.
	Message string
}

const quotedPattern = `("(?:[^"\\]|\\.)*")`

// lastTaskPattern matches the last task tag of a message, and the case that precedes it.
var lastTaskPattern = regexp.MustCompile(`(?:<case(?: task="\d+")?>\n(.*)\n</case>\n\n)?(?:Task (\d+): )?<task department=` + quotedPattern +
	` role=` + quotedPattern + ` name=` + quotedPattern + ` subject=` + quotedPattern + ` target=` + quotedPattern + `/>\n?$`)

// ParseTasks returns the tasks at the end of a prompt's user message, in order. It returns nil if there are none.
func ParseTasks(message string) (tasks []Task) {
	for isFirstTask := false; !isFirstTask; {
		// Search only the last five lines, because a case and its tag take no more.
		start := len(message)
		for range 6 {
			start = max(strings.LastIndexByte(message[:start], '\n'), 0)
		}
		match := lastTaskPattern.FindStringSubmatch(message[start:])
		if match == nil {
			break
		}
		task := Task{Message: match[0]}
		for i, field := range []*string{&task.Department, &task.Role, &task.Name, &task.Subject, &task.Target} {
			*field, _ = strconv.Unquote(match[3+i]) // the prompt quotes each attribute with %q
		}
		_ = json.Unmarshal([]byte(match[1]), &task.Case) // a task without a case keeps the zero value
		tasks, message = append([]Task{task}, tasks...), strings.TrimSuffix(message, match[0])
		isFirstTask = match[2] == "" || match[2] == "1"
	}
	for i := range tasks {
		tasks[i].Number, tasks[i].Count, tasks[i].Message = i+1, len(tasks), message+tasks[i].Message
	}
	return tasks
}

// AnswerTasks calls answerTask for each task of message, and joins the JSON objects that it returns into one answer. An answer that
// requests reads is returned alone, as is the answer to a message with one task. In a batch, a task whose answer is not a JSON
// object gets no entry.
func AnswerTasks(message string, answerTask func(Task) string) string {
	var entries []string
	for _, task := range ParseTasks(message) {
		entry := answerTask(task)
		var answer struct{ Reads []json.RawMessage }
		if task.Count == 1 || json.Unmarshal([]byte(entry), &answer) == nil && len(answer.Reads) > 0 {
			return entry
		}
		entries = append(entries, entry)
	}
	return bundle.JoinEntries(entries)
}
