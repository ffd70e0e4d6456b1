package program

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"spiral/gateway/providers/provider"
)

// TestMain runs the test binary as a fake program if FAKE_PROGRAM is set. No real program is ever run.
func TestMain(m *testing.M) {
	role, isFake := os.LookupEnv("FAKE_PROGRAM")
	if !isFake {
		os.Exit(m.Run())
	}
	if err := runFake(role); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func runFake(role string) error {
	switch role {
	case "claude":
		return runFakeClaude()
	case "codex":
		return runFakeCodex()
	case "print":
		fmt.Print(os.Getenv("FAKE_STDOUT"))
		if message, ok := os.LookupEnv("FAKE_STDERR"); ok {
			return errors.New(message)
		}
		return nil
	case "endless":
		for {
			fmt.Println(strings.Repeat("more ", 1<<16))
		}
	case "orphan", "hangs":
		return startGrandchild(role == "hangs")
	case "sleeps":
		time.Sleep(5 * time.Minute)
		return nil
	case "spiral":
		return runAsSpiral()
	}
	report, err := describeInvocation("", "", "")
	fmt.Print(report)
	return err
}

// invocation is the input of a fake program, which returns it as its answer.
type invocation struct {
	Model, System, Schema, Input, WorkDir string
	Env                                   []string
	// Images has the content of each image file that an argument or a line of Input names.
	Images []string
}

func describeInvocation(model, system, schema string) (string, error) {
	input, inputErr := io.ReadAll(os.Stdin)
	workDir, workDirErr := os.Getwd()
	if entries, err := os.ReadDir("."); err != nil || len(entries) > 0 {
		return "", errors.Join(err, errors.New("the working directory is not empty"))
	}
	var images []string
	for _, match := range regexp.MustCompile(`(?m)^(?:--image=|Image file: )(.*)$`).FindAllStringSubmatch(strings.Join(append(os.Args, string(input)), "\n"), -1) {
		image, err := os.ReadFile(match[1])
		if err != nil {
			return "", err
		}
		images = append(images, string(image))
	}
	report, err := json.Marshal(invocation{model, system, schema, string(input), workDir, os.Environ(), images})
	return string(report), errors.Join(inputErr, workDirErr, err)
}

// parseRequiredFlags parses args, and fails unless every named boolean flag is set.
func parseRequiredFlags(flags *flag.FlagSet, args []string, names ...string) error {
	for _, name := range names {
		flags.Bool(name, false, "")
	}
	err := flags.Parse(args)
	for _, name := range names {
		if flags.Lookup(name).Value.String() != "true" {
			err = errors.Join(err, errors.New("missing --"+name))
		}
	}
	return err
}

func runFakeClaude() error {
	flags := flag.NewFlagSet("claude", flag.ContinueOnError)
	model, schema, file := flags.String("model", "", ""), flags.String("json-schema", "", ""), flags.String("system-prompt-file", "", "")
	tools, sources := flags.String("tools", "default", ""), flags.String("setting-sources", "user", "")
	format, settings := flags.String("output-format", "text", ""), flags.String("settings", "", "")
	inputFormat, mcpConfig := flags.String("input-format", "text", ""), flags.String("mcp-config", "", "")
	allowedTools, permissionMode := flags.String("allowedTools", "", ""), flags.String("permission-mode", "default", "")
	flags.String("effort", "", "")
	flags.Int("max-turns", 0, "")
	flags.Float64("max-budget-usd", 0, "")
	if err := parseRequiredFlags(flags, os.Args[1:], "p", "verbose", "strict-mcp-config", "disable-slash-commands", "no-session-persistence"); err != nil {
		return err
	}
	if *tools != "" || *sources != "" || *format != "stream-json" || !strings.Contains(*settings, "disableAllHooks") || flags.NArg() > 0 {
		return fmt.Errorf("a required flag is missing or wrong: %q", os.Args)
	}
	system, readErr := os.ReadFile(*file)
	report, err := describeInvocation(*model, string(system), *schema)
	if strings.Contains(report, "media_type") != (*inputFormat == "stream-json") {
		return fmt.Errorf("the input does not match --input-format %s", *inputFormat)
	}
	if err == nil && *mcpConfig != "" {
		var server serverConfig
		if server, err = readClaudeServer(*mcpConfig, *allowedTools, *permissionMode); err != nil {
			return err
		}
		report, err = runFakeSession(server, func(index int) {
			fmt.Print(strings.Repeat(fmt.Sprintf(`{"type":"assistant","message":{"id":"%d","usage":{"input_tokens":1000}}}`+"\n", index), 2))
		})
	}
	if err != nil {
		return err
	}
	fmt.Printf(`{"type":"system","subtype":"init","tools":[]}
{"type":"assistant","message":{"content":[{"type":"text","text":"Done."}]}}
{"type":"result","subtype":"success","is_error":false,"result":"Done.","structured_output":%s,"total_cost_usd":0.01,`+
		`"usage":{"input_tokens":3,"cache_read_input_tokens":20,"cache_creation_input_tokens":0,"output_tokens":7}}
`, report)
	return readErr
}

func runFakeCodex() error {
	flags := flag.NewFlagSet("codex", flag.ContinueOnError)
	model, file, sandbox := flags.String("model", "", ""), flags.String("output-schema", "", ""), flags.String("sandbox", "", "")
	var settings []string
	flags.Func("c", "", func(setting string) error { settings = append(settings, setting); return nil })
	flags.String("image", "", "")
	if err := parseRequiredFlags(flags, os.Args[2:], "json", "ephemeral", "ignore-user-config", "ignore-rules", "skip-git-repo-check"); err != nil {
		return err
	}
	if os.Args[1] != "exec" || *sandbox != "read-only" || flags.Arg(0) != "-" || !slices.Contains(os.Args, "features.shell_tool=false") {
		return fmt.Errorf("a required flag is missing or wrong: %q", os.Args)
	}
	for _, setting := range []string{"agents.enabled=false", "features.unbounded_connection_retries=false"} {
		if !slices.Contains(os.Args, setting) {
			return fmt.Errorf("missing -c %s", setting)
		}
	}
	schema, readErr := os.ReadFile(*file)
	report, err := describeInvocation(*model, "", string(schema))
	server, serverErr := readCodexServer(settings)
	if err = errors.Join(err, serverErr); err == nil && server.url != "" {
		report, err = runFakeSession(server, func(int) {})
	}
	if err != nil {
		return err
	}
	fmt.Printf(`{"type":"thread.started","thread_id":"1"}
{"type":"error","message":"Reconnecting... 1/5"}
{"type":"item.completed","item":{"id":"item_0","type":"agent_message","text":"Let me see."}}
{"type":"item.completed","item":{"id":"item_1","type":"agent_message","text":%s}}
{"type":"item.completed","item":{"id":"item_2","type":"reasoning","text":"Hm."}}
{"type":"turn.completed","usage":{"input_tokens":23,"cached_input_tokens":20,"output_tokens":7}}
`, strconv.Quote(report))
	return readErr
}

// startGrandchild starts a child that inherits this process's streams and a connection to the test. The connection closes once
// both processes have exited.
func startGrandchild(shouldHang bool) error {
	connection, err := net.Dial("tcp", os.Getenv("MONITOR_ADDRESS"))
	if err != nil {
		return err
	}
	socket, err := connection.(*net.TCPConn).File()
	if err != nil {
		return err
	}
	child := exec.Command(os.Args[0])
	child.Env, child.ExtraFiles = []string{"FAKE_PROGRAM=sleeps"}, []*os.File{socket}
	child.Stdin, child.Stdout, child.Stderr = os.Stdin, os.Stdout, os.Stderr
	if err := child.Start(); err != nil {
		return err
	}
	if _, err := connection.Write([]byte{1}); err != nil {
		return err
	}
	if shouldHang {
		return child.Wait()
	}
	fmt.Print("done")
	return nil
}

func runAsSpiral() error {
	hangingProgram := NewCommand([]string{os.Args[0]}, []string{"FAKE_PROGRAM=hangs", "MONITOR_ADDRESS=" + os.Getenv("MONITOR_ADDRESS")})
	_, err := hangingProgram.SendPrompt(context.Background(), &provider.Prompt{})
	return err
}
