package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"syscall"

	"github.com/jackc/pgx/v5"

	"spiral/events"
)

// postgresConfigTemplate configures the server to listen only on a Unix socket in its own directory.
const postgresConfigTemplate = `listen_addresses = ''
unix_socket_directories = '%s'
max_connections = 100
shared_buffers = 256MB
fsync = on
synchronous_commit = on
`

// postgresServer is a temporary server that the benchmark starts and stops.
type postgresServer struct {
	binDir, dir       string
	processAttributes *syscall.SysProcAttr
}

// findPostgres returns the directory of the server's executables, or "" if Postgres is not installed.
func findPostgres() string {
	if matches, err := filepath.Glob("/usr/lib/postgresql/*/bin/initdb"); err == nil && len(matches) > 0 {
		return filepath.Dir(matches[len(matches)-1])
	}
	if initdb, err := exec.LookPath("initdb"); err == nil {
		return filepath.Dir(initdb)
	}
	return ""
}

func (b *bench) measurePostgres(ctx context.Context, workload appendWorkload) (postgresBaseline baseline, err error) {
	server := &postgresServer{binDir: findPostgres()}
	if postgresBaseline = b.newBaseline("Postgres, unsigned"); postgresBaseline.skipReason == "" && server.binDir == "" {
		postgresBaseline.skipReason = "install postgresql, with initdb on PATH"
	}
	if postgresBaseline.skipReason != "" {
		return postgresBaseline, nil
	}
	// Create a separate directory, because the server's user cannot access b.tempDir if the benchmark runs as root.
	if server.dir, err = os.MkdirTemp("", "spiral-pg-"); err != nil {
		return postgresBaseline, err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(server.dir)) }()
	if err := server.createDatabase(ctx); err != nil {
		return postgresBaseline, err
	}
	// Ignore cancellation, so that an interrupt cannot leave the server running or partially started.
	uncancelableCtx := context.WithoutCancel(ctx)
	if err := server.runProgram(uncancelableCtx, "pg_ctl", "start", "--wait", "--log=server.log"); err != nil {
		return postgresBaseline, err
	}
	postgresBaseline.result, err = server.measureInserts(ctx, workload)
	return postgresBaseline, errors.Join(err, server.runProgram(uncancelableCtx, "pg_ctl", "stop", "--wait", "--mode=fast"))
}

func (s *postgresServer) createDatabase(ctx context.Context) (err error) {
	if s.processAttributes, err = prepareUnprivilegedUser(s.dir); err != nil {
		return err
	}
	if err := s.runProgram(ctx, "initdb", "--username=bench", "--auth=trust", "--encoding=UTF8"); err != nil {
		return err
	}
	settings := fmt.Sprintf(postgresConfigTemplate, filepath.ToSlash(s.dir))
	if runtime.GOOS == "darwin" {
		settings += "wal_sync_method = fsync_writethrough\n" // equivalent to os.File.Sync on macOS
	}
	return os.WriteFile(filepath.Join(s.dir, "data", "postgresql.auto.conf"), []byte(settings), 0o600)
}

func (s *postgresServer) runProgram(ctx context.Context, program string, args ...string) error {
	process := append(command{filepath.Join(s.binDir, program), "--pgdata=data"}, args...).newProcess(ctx)
	process.Dir, process.SysProcAttr = s.dir, s.processAttributes
	return runProcess(process)
}

func (s *postgresServer) measureInserts(ctx context.Context, workload appendWorkload) (rate measurement, err error) {
	connections := make([]*pgx.Conn, workload.writerCount)
	for i := range connections {
		if connections[i], err = pgx.Connect(ctx, fmt.Sprintf("host='%s' user=bench dbname=postgres", filepath.ToSlash(s.dir))); err != nil {
			return rate, err
		}
		defer func() { err = errors.Join(err, connections[i].Close(ctx)) }()
		if _, err := connections[i].Exec(ctx, "CREATE TABLE IF NOT EXISTS events (position bigserial PRIMARY KEY, path text NOT NULL, body text NOT NULL)"); err != nil {
			return rate, err
		}
		if _, err := connections[i].Prepare(ctx, "append", "INSERT INTO events (path, body) VALUES ($1, $2)"); err != nil {
			return rate, err
		}
	}
	return workload.measureRate(func(writer int, file events.File) error {
		_, err := connections[writer].Exec(ctx, "append", file.Path, file.Text)
		return err
	})
}
