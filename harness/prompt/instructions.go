// Package prompt builds what a language model needs in addition to a bundle: the instructions, the answer's schema and the tool
// declarations. It also trims a bundle to the context window.
//
// Every text here is part of a request's hash. Changing one prevents the reuse of recorded answers.
package prompt

// Duty is the part of a prompt that depends on the kind of task.
type Duty struct {
	// Text is the first part of the instructions.
	Text string
	// Fields are the answer's properties that hold the result.
	Fields []Field
	// Tools are offered in addition to the default tools of every task.
	Tools []Tool
	// IsLoop is set for a tool loop, whose answers list calls until one is final.
	IsLoop bool
}

// Job holds the options of one request that determine its instructions, schema and tools.
type Job struct {
	Duty
	// HasEntries is set if the answer lists one entry for each task, each with the properties in Fields.
	HasEntries bool
	HasScripts bool
	// HasServers is set if the model may call the tools of MCP servers.
	HasServers bool
	// IsStandalone is set if the task needs nothing of the project: neither the list of departments nor the default tools.
	IsStandalone bool
	// HasNativeTools is set if the provider has tool calls. Otherwise the model lists tool uses in its answer.
	HasNativeTools bool
}

const (
	readWithTools      = "- If you need something that the bundle lacks, call your tools first, all that you need at once."
	readWithAnswer     = `- If you need something that the bundle lacks, ask for all of it at once in "reads", and leave the rest of the answer empty. Otherwise leave "reads" empty.`
	readSuffix         = " You will be asked again with the results. Most tasks need nothing more.\n"
	entryInstructions  = `- "tasks" has one entry for each <task>, with its number. An entry may write only inside its own task's target.` + "\n"
	answerInstructions = "\nAnswer with one JSON object that follows the schema, and nothing else. Where there is nothing to say, give an empty list or an empty string. If the case has \"rejected\", it says why your earlier answers to this request could not be used.\n"
)

// BuildInstructions returns the start of the system prompt.
func (j Job) BuildInstructions() string {
	if j.IsLoop {
		return j.buildLoopInstructions()
	}
	text := j.Text
	if j.HasEntries {
		text += entryInstructions
	}
	if j.HasNativeTools {
		return text + readWithTools + readSuffix + answerInstructions
	}
	return text + readWithAnswer + readSuffix + answerInstructions
}
