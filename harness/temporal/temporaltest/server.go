// Package temporaltest runs Temporal's development server on loopback, for the tests and the benchmark.
package temporaltest

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec" //nolint:depguard // the server must outlive a call, and be killed at a chosen moment
	"path/filepath"
	"time"

	"go.temporal.io/api/workflowservice/v1"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
)

// Program is the name of the Temporal CLI, which includes the server.
const Program = "temporal"

const startTimeout = 2 * time.Minute

// Server is a server at one address, which can be killed and started again.
type Server struct {
	Address string
	// IsDurable stores the state in a file, so that it survives Kill.
	IsDurable bool

	dir        string
	process    *exec.Cmd
	exitSignal chan struct{}
}

// New returns an unstarted server on a free port, which stores its files in dir.
func New(dir string) (*Server, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	return &Server{Address: listener.Addr().String(), dir: dir}, listener.Close()
}

// Start starts the server, and returns once the default namespace accepts requests.
func (s *Server) Start(ctx context.Context) error {
	host, port, _ := net.SplitHostPort(s.Address) // the address came from a listener, so it is valid
	args := []string{
		"server", "start-dev", "--ip", host, "--port", port, "--headless", "--disable-config-file",
		"--dynamic-config-value", "frontend.enableServerVersionCheck=false", "--dynamic-config-value", "matching.enableFairness=true",
	}
	if s.IsDurable {
		args = append(args, "--db-filename", s.databasePath())
	}
	output, err := os.Create(filepath.Join(s.dir, "temporal.log"))
	if err != nil {
		return err
	}
	defer output.Close()
	process, exitSignal := exec.Command(Program, args...), make(chan struct{})
	process.Env, process.Stdout, process.Stderr = []string{"HOME=" + s.dir, "TEMPORAL_VERSION_CHECK_DISABLED=1"}, output, output
	if err := process.Start(); err != nil {
		return err
	}
	s.process, s.exitSignal = process, exitSignal
	go func() {
		_ = process.Wait() // the exit status of a killed process is irrelevant
		close(exitSignal)
	}()
	if err := s.waitUntilReady(ctx); err != nil {
		s.Kill()
		serverLog, _ := os.ReadFile(output.Name()) // ignore the error: the log only adds detail
		return fmt.Errorf("the Temporal server did not start: %w\n%s", err, serverLog)
	}
	return nil
}

func (s *Server) waitUntilReady(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	for !s.isReady(ctx) {
		select {
		case <-s.exitSignal:
			return errors.New("the server process exited")
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(100 * time.Millisecond):
		}
	}
	return nil
}

func (s *Server) isReady(ctx context.Context) bool {
	connection, err := grpc.NewClient(s.Address, grpc.WithTransportCredentials(insecure.NewCredentials()), grpc.WithNoProxy())
	if err != nil {
		return false
	}
	_, err = workflowservice.NewWorkflowServiceClient(connection).ListWorkflowExecutions(ctx, &workflowservice.ListWorkflowExecutionsRequest{Namespace: "default"})
	return errors.Join(err, connection.Close()) == nil
}

// Kill kills the server and waits for it to exit.
func (s *Server) Kill() {
	if s.process != nil {
		_ = s.process.Process.Kill() // the process may have exited already
		<-s.exitSignal
	}
}

// DeleteState deletes the database of a killed server.
func (s *Server) DeleteState() error {
	files, err := filepath.Glob(s.databasePath() + "*")
	for _, file := range files {
		err = errors.Join(err, os.Remove(file))
	}
	return err
}

func (s *Server) databasePath() string { return filepath.Join(s.dir, "temporal.db") }
