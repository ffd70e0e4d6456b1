package bundle

import (
	"context"
	"strings"

	"spiral/events"
)

// Answer is the JSON response of any role. A generator or resolver sets Files, a critic sets Findings, and the Director sets
// Rulings. Every role may set Flags and Asks.
type Answer struct {
	// TaskNumber is the number of the task that an entry of a batch's answer is for. See [SplitAnswer].
	TaskNumber int `json:"task,omitempty" toml:"-"`
	// Summary is one sentence that describes the change and its reason.
	Summary string `json:"summary,omitempty"`
	// Files contains complete file contents inside the request's target. Omitted files are unchanged. The resolver's files and
	// deletions replace the generator's.
	Files    []events.File    `json:"files,omitempty"`
	Delete   []string         `json:"delete,omitempty"`
	Findings []events.Finding `json:"findings,omitempty"`
	Flags    []Flag           `json:"flags,omitempty"`
	Asks     []Ask            `json:"asks,omitempty"`
	Rulings  []Ruling         `json:"rulings,omitempty"`
	Offers   []Offer          `json:"offers,omitempty"`
	// Treatments has one entry for each of the request's directions, with the recommended one first.
	Treatments []events.Treatment `json:"treatments,omitempty"`
	ItemAnswer
	// Reads requests tool calls. If it is set, the other fields are ignored and the request is repeated with the results as
	// parts.
	Reads []ToolUse `json:"reads,omitempty"`
	// Calls lists the tool calls of one turn of a tool loop. An answer with calls is final only if IsDone is set and all succeed.
	Calls  []ToolUse `json:"calls,omitempty"`
	IsDone bool      `json:"done,omitempty" toml:"done"`
}

// DecodeAnswer decodes the answer for one task into answer. text is that task's entry, or an answer with only that entry.
func DecodeAnswer(text string, answer *Answer) error {
	entries, err := SplitAnswer(text, 1)
	if err != nil {
		return err
	}
	return DecodeEntry(entries[0], answer)
}

// StripCodeFence removes the Markdown code fence that models add when no schema is enforced.
func StripCodeFence(text string) string {
	if fenced, ok := strings.CutPrefix(strings.TrimSpace(text), "```"); ok {
		return strings.TrimSuffix(strings.TrimPrefix(fenced, "json"), "```")
	}
	return text
}

// Tool is an operation that a model can request from the gateway.
type Tool string

// The tools.
const (
	// ReadFile returns a project file or a directory listing.
	ReadFile Tool = "read_file"
	// ReadEvents returns the events about a path, or one event by its ID.
	ReadEvents Tool = "read_events"
	// RunScript runs one of the department's allowlisted scripts.
	RunScript Tool = "run_script"
	// CallTool calls one of the tools of the department's allowlisted MCP servers.
	CallTool Tool = "call_tool"
	// RepoRead and RepoSearch read the team's code with the item's change applied.
	RepoRead   Tool = "repo_read"
	RepoSearch Tool = "repo_search"
	// RepoEdit and CIRun edit a file, and run a shell command, in a work item's work tree.
	RepoEdit Tool = "repo_edit"
	CIRun    Tool = "ci_run"
	// DepsResolve updates a manifest and its lock file in a work item's work tree.
	DepsResolve Tool = "deps_resolve"
)

// ToolUse is one tool call.
type ToolUse struct {
	Tool Tool   `json:"tool"`
	Path string `json:"path"`
	// Input is a script's standard input, a search's regular expression or a shell command.
	Input string `json:"input,omitempty"`
	// Old and New are the texts of a RepoEdit.
	Old string `json:"old,omitempty"`
	New string `json:"new,omitempty"`
}

// Flag is a concern about another department's artifact.
type Flag struct {
	Target string `json:"target"`
	// Against is the artifact that the target conflicts with, if there is one.
	Against   string          `json:"against,omitempty"`
	Severity  events.Severity `json:"severity"`
	Reason    string          `json:"reason"`
	Suggested string          `json:"suggested,omitempty"`
	// Quote is the referenced passage of the target, verbatim.
	Quote string `json:"quote,omitempty"`
	// AgainstQuote is the passage of Against that Quote conflicts with, verbatim.
	AgainstQuote string `json:"against_quote,omitempty" toml:"against_quote"`
}

// Ask is a question for a person. Tasks that ask an identical question share one ASK and its answer.
type Ask struct {
	Question string   `json:"question"`
	Changes  string   `json:"changes"`
	Options  []string `json:"options"`
	Guess    string   `json:"guess"`
	// Blocking keeps the gate open until there is an answer or a guess.
	Blocking bool `json:"blocking,omitempty"`
	// UnmetNote is the text of a note on the whole project that the work does not meet. Only a check sets it. The ASK is then
	// never guessed.
	UnmetNote string `json:"-" toml:"-"`
}

// Offer is an unsolicited suggestion.
type Offer struct {
	Target  string `json:"target"`
	Reason  string `json:"reason"`
	Preview string `json:"preview"`
	// Citations are the paths of the artifacts that prompted the OFFER.
	Citations []string `json:"cites" toml:"cites"`
}

// Ruling decides one of the request's disputes.
type Ruling struct {
	Dispute  int             `json:"dispute"`
	Decision events.Decision `json:"decision"`
	// Revise is the path of the artifact to revise if the FLAG is upheld. It defaults to the first order's path, and then to the
	// FLAG's target.
	Revise       string               `json:"revise,omitempty"`
	Reason       string               `json:"reason"`
	Alternatives []events.Alternative `json:"roads,omitempty" toml:"roads"`
	Orders       []Order              `json:"orders,omitempty"`
	// IsContained states that Orders names every artifact that a note on the whole project affects.
	IsContained bool `json:"contained,omitempty" toml:"contained"`
}

// Order names one artifact that a ruling has revised, and the required change.
type Order struct {
	Path   string `json:"path"`
	Change string `json:"change"`
}

// Model answers requests. It is called concurrently, and only by the gateway.
type Model interface {
	// SupportsRole reports whether the model can act in role.
	SupportsRole(role events.Role) bool
	// EstimateMaxCost returns an upper bound on the cost of request.
	EstimateMaxCost(request *Request) events.Cost
	// Call returns the text of an Answer. The caller must record charge even if err is not nil.
	Call(ctx context.Context, request *Request) (text string, charge events.Charge, err error)
}

// LanguageModel is a Model that reads the request as text, so it needs instructions and has a context window.
type LanguageModel interface {
	Model
	Traits() Traits
	// WaitUntilReady blocks until a call may start, or returns an error if none can. It is called before any reservation.
	WaitUntilReady(ctx context.Context, request *Request) error
}

// Traits contains the properties of a LanguageModel that the harness needs.
type Traits struct {
	Endpoint string
	// WindowTokens is the size of the context window, and MaxOutputTokens is the maximum size of a response.
	WindowTokens, MaxOutputTokens int64
	// HasNativeTools is true if the model uses its provider's tool-calling API instead of Answer.Reads.
	HasNativeTools bool
	// IsAgent is true if the model is a program that can run a tool loop itself, within one call.
	IsAgent  bool
	Unpriced bool
	// IsHosted is true if a third party bills each call.
	IsHosted bool
}

// Check is a deterministic critic. It receives the critic's request and returns findings, flags and asks.
type Check func(request *Request) Answer

// Assistant is a template's code for the tasks that have the key `code`. Its methods are pure functions of their arguments.
type Assistant interface {
	// UpdateFiles returns the revision that code can derive from the request. isSufficient is false if the task needs a language
	// model's judgment. The answer is then used only if no such model is configured, or if a ruling contained the change.
	UpdateFiles(request *Request) (answer Answer, isSufficient bool)
	// CompleteFiles adds the derived fields to the files of a language model's answer, and to the task's other files.
	CompleteFiles(request *Request, answer *Answer)
	// OmitDerivedFields removes from a language model's request the fields that CompleteFiles would add again.
	OmitDerivedFields(parts []Part)
}

// TreatmentQuestion is the question text of an ASK that presents treatments.
const TreatmentQuestion = "Which treatment should the work follow?"

// ItemAnswer holds the fields of an Answer that only work item steps set. For those steps, Files and Delete refer to the team's
// code.
type ItemAnswer struct {
	Edits []Edit `json:"edits,omitempty"`
	// Refactor declares that the whole change preserves behavior.
	Refactor bool `json:"refactor,omitempty"`
	// Note is a design, the findings of research, or a supervisor's advice.
	Note    string               `json:"note,omitempty"`
	Verdict events.VerdictResult `json:"verdict,omitempty"`
	// Evidence lists names of evidence in the bundle, and source locations as PATH:LINE.
	Evidence   []string `json:"evidence,omitempty"`
	Confidence *float64 `json:"confidence,omitempty"`
	Unknowns   []string `json:"unknowns,omitzero"`
	// Question is a question for the item's reporter. It ends the step without a result.
	Question string `json:"question,omitempty"`
	// Lesson is a one-line entry to append to the capability's memory.
	Lesson string `json:"lesson,omitempty"`
}

// Edit replaces the only occurrence of Old in the file at Path with New.
type Edit struct {
	Path string `json:"path"`
	Old  string `json:"old"`
	New  string `json:"new"`
}
