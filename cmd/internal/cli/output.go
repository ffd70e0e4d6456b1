package cli

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"syscall"

	"golang.org/x/term"

	"spiral/events"
	"spiral/harness/project"
	"spiral/render/terminal"
	"spiral/store/proc"
)

// asTerminal returns stream as a file if it is a terminal, and otherwise nil.
func (a *app) asTerminal(stream any) *os.File {
	if file, isFile := stream.(*os.File); isFile && term.IsTerminal(int(file.Fd())) && a.env.Getenv("TERM") != "dumb" {
		return file
	}
	return nil
}

// newPrinter returns a printer that writes to out. It uses colour and wraps lines if destination is a terminal.
func (a *app) newPrinter(out, destination io.Writer) *terminal.Printer {
	p := &terminal.Printer{Out: out}
	if file := a.asTerminal(destination); file != nil {
		p.UseColour = a.env.Getenv("NO_COLOR") == ""
		p.Width, _, _ = term.GetSize(int(file.Fd())) // on error Width is 0, which disables wrapping
	}
	return p
}

// writeJSON writes value as one line of JSON.
func (a *app) writeJSON[T any](value T) error {
	var line strings.Builder
	encoder := json.NewEncoder(&line)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		return err
	}
	_, err := a.stdout.WriteString(events.EscapeControlRunes(strings.TrimSuffix(line.String(), "\n")) + "\n")
	return err
}

// printJSON prints each value as one line of JSON if --json is set. The first error is reported when the command ends.
func (a *app) printJSON[T any](values ...T) {
	for i := 0; a.isJSONOutput && a.jsonErr == nil && i < len(values); i++ {
		a.jsonErr = a.writeJSON(values[i])
	}
}

// printPaged calls print with the user's pager, unless --json is set.
func (a *app) printPaged(ctx context.Context, print func()) error {
	if a.isJSONOutput {
		return nil
	}
	return a.withPager(ctx, func() error { print(); return nil })
}

// withPager calls print with stdout redirected to the user's pager, if stdout is a terminal and the pager starts.
func (a *app) withPager(ctx context.Context, print func() error) error {
	terminalFile := a.asTerminal(a.streams.Out)
	if a.isJSONOutput || terminalFile == nil {
		return print()
	}
	command, isSet := a.env.LookupEnv("PAGER")
	if !isSet {
		command = "less"
	}
	pager, err := proc.StartPager(ctx, command, terminalFile)
	if err != nil {
		return print()
	}
	a.stdout.Reset(pager)
	defer a.stdout.Reset(a.streams.Out)
	// Neither quitting the pager early nor its exit status is an error.
	defer pager.Close() //nolint:errcheck // A reader may quit the pager at any line.
	if err := errors.Join(print(), a.stdout.Flush()); !errors.Is(err, syscall.EPIPE) {
		return err
	}
	return nil
}

// printEventsJSON prints events that were just appended, as `log --json` does, if --json is set.
func (a *app) printEventsJSON(p *project.Project, newEvents ...events.Event) error {
	for i := 0; a.isJSONOutput && i < len(newEvents); i++ {
		event, err := p.ViewLatestState().ReadEventByID(newEvents[i].ID)
		if err != nil {
			return err
		}
		a.printJSON(event)
	}
	return nil
}

// printActionResult prints a person's new event, and suggests the next command.
func (a *app) printActionResult(event *events.Event, format string, args ...any) error {
	a.printLine("%s (%s)", fmt.Sprintf(format, args...), event.ID.Short())
	a.suggestRun()
	return a.printEventsJSON(a.project, *event)
}

// printLine prints a line of text, unless the output is JSON.
func (a *app) printLine(format string, args ...any) { a.out.PrintLine(terminal.Plain, format, args...) }

// withOutputLock locks outputMu, clears the progress line, calls writeOutput and flushes stdout.
func (a *app) withOutputLock(writeOutput func()) {
	a.outputMu.Lock()
	defer a.outputMu.Unlock()
	if a.progress != nil {
		a.progress.ClearStatusLine()
	}
	writeOutput()
	_ = a.stdout.Flush() // bufio retains the error, and Execute's final Flush reports it
}

// printWarning prints an error that does not end the command.
func (a *app) printWarning(err error) {
	if errors.Is(err, context.Canceled) {
		return // Execute reports the interrupt once, on exit
	}
	a.withOutputLock(func() { a.printProblem(err.Error(), terminal.DescribeNextStep(err)) })
}

// printProblem flushes standard output, and then prints message and the next step to standard error.
func (a *app) printProblem(message, nextStep string) {
	a.printLabelledProblem(a.out.Label, message, nextStep)
}

func (a *app) printLabelledProblem(label, message, nextStep string) {
	// Redact credentials, because an error can quote its input and stderr is often saved in a CI log.
	message = project.RedactCredentials(message)
	_ = a.stdout.Flush() // bufio retains the error, and Execute's final Flush reports it
	errorPrinter := a.newPrinter(a.streams.Err, a.streams.Err)
	errorPrinter.Timeline, errorPrinter.Label = a.out.Timeline, label
	errorPrinter.PrintError(message, nextStep)
}

func (a *app) isInteractive() bool { return a.ownsTerminal() && a.asTerminal(a.streams.In) != nil }

func (a *app) ownsTerminal() bool {
	return !a.isJSONOutput && a.out.Label == "" && a.asTerminal(a.streams.Out) != nil
}

func (a *app) askConfirmation(question string) bool {
	if !a.isInteractive() {
		return false
	}
	_, _ = a.stdout.WriteString(question + " [y/N] ") // bufio retains the error, and Execute's final Flush reports it
	_ = a.stdout.Flush()
	answer, _ := bufio.NewReader(a.streams.In).ReadString('\n') // EOF or a read error counts as "no"
	answer = strings.ToLower(strings.TrimSpace(answer))
	return answer == "y" || answer == "yes"
}
