// Package program runs headless agent programs as providers, for users with a subscription and no API key.
//
// A program's own tools are disabled. It accepts no output limit, and does not stream its answer. In a session, it calls the
// prompt's tools through an MCP server.
package program

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"spiral/gateway/providers/provider"
	"spiral/store/proc"
)

const (
	timeout        = 30 * time.Minute
	sessionTimeout = 2 * time.Hour
	maxOutputBytes = 16 << 20
)

var errTimeout = errors.New("the program did not answer in time")

// program is a provider that runs one process for each prompt.
type program struct {
	path string
	env  []string
	// buildInvocation may write files into tempDir, which is not the program's working directory.
	buildInvocation func(prompt *provider.Prompt, tempDir string) (args []string, input string, err error)
	// parseOutput leaves Reply.Stop empty if output contains no answer.
	parseOutput func(output []byte) (provider.Reply, *provider.Error)
	// connectServer adds a session's MCP server to command. It is nil unless the program is an agent.
	connectServer func(command *proc.Command, server *toolServer, session *provider.ToolSession, tempDir string) error
	// parseUsage is the usageMeter's.
	parseUsage func(line []byte) (responseID string, usage *provider.Usage)
	timeout    time.Duration
}

func (p program) SendPrompt(ctx context.Context, prompt *provider.Prompt) (provider.Reply, error) {
	if prompt.Session != nil {
		return p.runSession(ctx, prompt)
	}
	output, err := p.runProcess(ctx, prompt, func(*proc.Command, string) error { return nil })
	return p.buildReply(ctx, prompt, output, err)
}

// runSession runs the program with prompt's tools until it answers or reaches a limit.
func (p program) runSession(ctx context.Context, prompt *provider.Prompt) (provider.Reply, error) {
	sessionCtx, stopSession := context.WithCancelCause(ctx)
	defer stopSession(nil)
	meter := &usageMeter{session: prompt.Session, parseUsage: p.parseUsage, stopSession: stopSession, usageByResponse: map[string]provider.Usage{}}
	meter.addResult(prompt.System + prompt.UserMessage())
	server, err := startToolServer(sessionCtx, prompt, meter)
	if err != nil {
		return provider.Reply{}, &provider.Error{Kind: provider.Invalid, Message: "cannot start the MCP server: " + err.Error(), Unbilled: true}
	}
	p.timeout = sessionTimeout
	output, processErr := p.runProcess(sessionCtx, prompt, func(command *proc.Command, tempDir string) error {
		command.Env, command.OnOutput = bypassProxyForLoopback(command.Env), meter.readOutput
		return p.connectServer(command, server, prompt.Session, tempDir)
	})
	stopSession(nil)
	server.closeAndWait()
	reply, err := p.buildReply(ctx, prompt, output, processErr)
	if reply.Usage != nil {
		return reply, err
	}
	if ctx.Err() == nil && (errors.Is(processErr, errSessionLimit) || errors.Is(processErr, errTimeout)) {
		reply, err = provider.Reply{Stop: provider.OverLimit}, nil
	}
	reply.Progress.Usage = meter.getUsage()
	return reply, err
}

// bypassProxyForLoopback returns env with the MCP server's address added to the hosts that are reached without a proxy.
func bypassProxyForLoopback(env []string) []string {
	hosts := "127.0.0.1"
	for _, variable := range env {
		if name, value, _ := strings.Cut(variable, "="); strings.EqualFold(name, "no_proxy") && value != "" {
			hosts = value + "," + hosts
		}
	}
	return append(slices.Clip(env), "NO_PROXY="+hosts, "no_proxy="+hosts)
}

// buildReply converts the output and the error of runProcess.
func (p program) buildReply(ctx context.Context, prompt *provider.Prompt, output []byte, err error) (provider.Reply, error) {
	if err != nil && ctx.Err() != nil {
		return provider.Reply{}, ctx.Err()
	}
	if errors.Is(err, proc.ErrTooMuchOutput) {
		return provider.Reply{Stop: provider.Truncated}, nil
	}
	reply, failure := p.parseOutput(output)
	switch {
	case failure != nil:
		return reply, failure
	// Ignore a process error if final usage was reported, because the answer is then complete.
	case err != nil && reply.Usage == nil:
		return provider.Reply{Text: reply.Text}, p.convertError(err)
	case reply.Stop == "":
		return reply, &provider.Error{Kind: provider.Busy, Message: p.path + " ended without an answer"}
	}
	if prompt.OnText != nil && reply.Text != "" {
		prompt.OnText(reply.Text)
	}
	return reply, nil
}

// runProcess runs the program in an empty directory. It calls adjustCommand first.
func (p program) runProcess(ctx context.Context, prompt *provider.Prompt, adjustCommand func(command *proc.Command, tempDir string) error) (output []byte, err error) {
	path, err := proc.FindProgram(p.path)
	if err != nil {
		return nil, &provider.Error{Kind: provider.NoModel, Message: err.Error(), Unbilled: true}
	}
	tempDir, err := os.MkdirTemp("", "spiral-program-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(tempDir)
	workDir := filepath.Join(tempDir, "empty")
	args, input, err := p.buildInvocation(prompt, tempDir)
	if err := errors.Join(err, os.Mkdir(workDir, 0o700)); err != nil {
		return nil, err
	}
	command := proc.Command{Path: path, Args: args, Dir: workDir, Env: p.env, Stdin: []byte(input)}
	if err := adjustCommand(&command, tempDir); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, p.timeout, errTimeout)
	defer cancel()
	return proc.RunContained(ctx, command, maxOutputBytes)
}

func (p program) convertError(err error) *provider.Error {
	if failure, ok := errors.AsType[*provider.Error](err); ok {
		return failure
	}
	if exitErr, ok := errors.AsType[*proc.ExitError](err); ok {
		return classifyFailure(0, exitErr.Error())
	}
	if errors.Is(err, errTimeout) {
		return &provider.Error{Kind: provider.Busy, Message: fmt.Sprintf("%s did not answer in %s", p.path, p.timeout)}
	}
	_, isStartFailure := errors.AsType[*fs.PathError](err)
	return &provider.Error{Kind: provider.Invalid, Message: err.Error(), Unbilled: isStartFailure}
}

// appendModelFlag joins the flag and the name in one argument, so that the name cannot be parsed as a flag.
func appendModelFlag(args []string, model string) []string {
	if model == "" || model == "default" {
		return args
	}
	return append(args, "--model="+model)
}

// NewCommand returns a provider that runs argv. The program reads the system prompt, the message and the schema from standard
// input, and writes its answer to standard output. It reports no usage.
func NewCommand(argv, env []string) provider.Provider {
	command := program{env: env, timeout: timeout}
	if len(argv) > 0 {
		command.path = argv[0]
	}
	command.buildInvocation = func(prompt *provider.Prompt, tempDir string) ([]string, string, error) {
		input, err := formatCommandInput(prompt, tempDir)
		return slices.Clone(argv[1:]), input, err
	}
	command.parseOutput = func(output []byte) (provider.Reply, *provider.Error) {
		return provider.Reply{Text: string(output), Stop: provider.Finished}, nil
	}
	return command
}

// formatCommandInput writes the prompt's images to tempDir, and returns the prompt's text with one line for each image's path.
func formatCommandInput(prompt *provider.Prompt, tempDir string) (string, error) {
	var input strings.Builder
	input.WriteString(prompt.System + "\n\n")
	imageCount := 0
	for _, part := range prompt.AppendSchema().Parts {
		input.WriteString(part.Text)
		if part.Image == nil {
			continue
		}
		path, err := writeImageFile(tempDir, imageCount, part.Image)
		if err != nil {
			return "", err
		}
		input.WriteString("Image file: " + path + "\n")
		imageCount++
	}
	return input.String() + "\n", nil
}

func writeImageFile(tempDir string, index int, image []byte) (path string, err error) {
	path = filepath.Join(tempDir, fmt.Sprintf("image-%d.jpg", index+1))
	return path, os.WriteFile(path, image, 0o600)
}

// decodeJSONLines yields the lines of output that decode as a T. It skips warnings and other text.
func decodeJSONLines[T any](output []byte) iter.Seq[T] {
	return func(yield func(T) bool) {
		for line := range bytes.Lines(output) {
			var event T
			if json.Unmarshal(line, &event) == nil && !yield(event) {
				return
			}
		}
	}
}

// classifyFailure classifies a program's error message, which often quotes an HTTP status.
func classifyFailure(status int, message string) *provider.Error {
	statusMatch := regexp.MustCompile(`(?:status"?|API Error):? ?([45]\d\d)\b`).FindStringSubmatch(message)
	if status == 0 && statusMatch != nil {
		if code, err := strconv.Atoi(statusMatch[1]); err == nil {
			status = code
		}
	}
	return provider.ClassifyError(status, message, provider.Invalid)
}
