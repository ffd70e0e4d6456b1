package proc

import (
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"strings"
)

// Pager is a running pager process. Data written to it is displayed on the terminal.
type Pager struct {
	io.WriteCloser
	cmd *exec.Cmd
}

// StartPager starts a command line such as "less". It shares the terminal, and so the process group.
func StartPager(ctx context.Context, command string, terminal io.Writer) (*Pager, error) {
	words := strings.Fields(command)
	if len(words) == 0 {
		return nil, exec.ErrNotFound
	}
	cmd := exec.CommandContext(context.WithoutCancel(ctx), words[0], words[1:]...)
	// LESS=FRX makes less keep colours and leave short output on the screen. The user's own setting is later in the list and
	// overrides it.
	cmd.Stdout, cmd.Env = terminal, append([]string{"LESS=FRX"}, os.Environ()...)
	input, err := cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	return &Pager{input, cmd}, cmd.Start()
}

// Close waits for the user to quit the pager.
func (p *Pager) Close() error { return errors.Join(p.WriteCloser.Close(), p.cmd.Wait()) }
