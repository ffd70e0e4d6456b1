package bundle

// The values of Request.Model in a request with the role events.Script, whose Target is the name of what runs.
const (
	ScriptModel  = "script"
	CheckModel   = "check"
	CommandModel = "command"
	ToolModel    = "tool"
)

// Argument is the kind of each part of such a request.
const Argument Kind = "argument"

// PassedCheckLine is the first line of the answer of a check that passed. Any other first line has another exit code.
const PassedCheckLine = "exit 0"

// MaxFiles and MaxFileSize limit the files that a model or a command writes in one answer.
const (
	MaxFiles    = 4000
	MaxFileSize = 1 << 20
)
