package main

import (
	"bytes"
	"context"
	"encoding/json"
	"os"
	"os/exec"
	"time"
)

// launcherArgument is the argument that runs this program as a launcher: a small process that starts and measures commands.
// Linux includes a parent's memory in its child's maximum RSS, and the benchmark process is large.
const launcherArgument = "-launcher"

type launchRequest struct {
	Commands   []command
	RoundCount int
}

// usage is a command's median wall time, and its maximum RSS in bytes.
type usage struct {
	WallTime   time.Duration
	PeakMemory int64
}

// measureCommands runs each command roundCount times. The commands alternate, so that noise affects them equally.
func measureCommands(ctx context.Context, roundCount int, commands ...command) ([]usage, error) {
	executable, err := os.Executable()
	if err != nil {
		return nil, err
	}
	return exchangeJSON[[]usage](command{executable, launcherArgument}.newProcess(ctx), launchRequest{commands, roundCount})
}

func measureCommand(ctx context.Context, roundCount int, c command) (usage, error) {
	usages, err := measureCommands(ctx, roundCount, c)
	if err != nil {
		return usage{}, err
	}
	return usages[0], nil
}

// exchangeJSON runs process with request on its standard input, and decodes its standard output.
func exchangeJSON[Response []usage | langGraphResult, Request launchRequest | langGraphJob](process *exec.Cmd, request Request) (response Response, err error) {
	input, err := json.Marshal(request)
	if err != nil {
		return response, err
	}
	process.Stdin = bytes.NewReader(input)
	output, err := readOutput(process)
	if err == nil {
		err = json.Unmarshal([]byte(output), &response)
	}
	return response, err
}

func runLauncher(ctx context.Context) error {
	var request launchRequest
	if err := json.NewDecoder(os.Stdin).Decode(&request); err != nil {
		return err
	}
	usages, durations := make([]usage, len(request.Commands)), make([][]time.Duration, len(request.Commands))
	for range request.RoundCount {
		for i, c := range request.Commands {
			process, start := c.newProcess(ctx), time.Now()
			if err := runProcess(process); err != nil {
				return err
			}
			durations[i] = append(durations[i], time.Since(start))
			usages[i] = usage{findMedian(durations[i]), max(usages[i].PeakMemory, readPeakMemory(process.ProcessState))}
		}
	}
	return json.NewEncoder(os.Stdout).Encode(usages)
}
