//go:build linux

package crash_test

import (
	"bytes"
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"

	. "spiral/gateway/gatewaytest"
)

// The tracer intercepts each system call by which spiral, its SQLite or a git child process is about to change a file. The child
// installs the filter itself: see seccomp_unotify(2).

// fileCall holds the indexes of the arguments that identify a system call's file. Either index may be noArgument.
type fileCall struct {
	name            string
	descriptorIndex int
	pathIndex       int
	allocatesSpace  bool
}

const noArgument = -1

var fileCalls = map[uint32]fileCall{
	unix.SYS_OPENAT: {"create", 0, 1, true}, unix.SYS_MKDIRAT: {"mkdir", 0, 1, true}, unix.SYS_LINKAT: {"link", 2, 3, true},
	unix.SYS_WRITE: {"write", 0, noArgument, true}, unix.SYS_PWRITE64: {"write", 0, noArgument, true}, unix.SYS_FTRUNCATE: {"truncate", 0, noArgument, false},
	unix.SYS_FSYNC: {"sync", 0, noArgument, false}, unix.SYS_FDATASYNC: {"sync", 0, noArgument, false}, unix.SYS_UTIMENSAT: {"utime", 0, 1, false},
	unix.SYS_RENAMEAT: {"rename", 2, 3, false}, unix.SYS_RENAMEAT2: {"rename", 2, 3, false}, unix.SYS_UNLINKAT: {"remove", 0, 1, false},
}

// seccompNotification and seccompResponse mirror the kernel's struct seccomp_notif and struct seccomp_notif_resp.
type (
	seccompNotification struct {
		id                         uint64
		threadID, _, callNumber, _ uint32
		_                          uint64
		args                       [6]uint64
	}
	seccompResponse struct {
		id    uint64
		_     int64
		errno int32
		flags uint32
	}
)

const tracerSocketFD = 3

func installSeccompFilter() {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	filter := []unix.SockFilter{{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS}}
	for number := range fileCalls {
		filter = append(filter,
			unix.SockFilter{Code: unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, K: number, Jf: 1},
			unix.SockFilter{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_USER_NOTIF})
	}
	filter = append(filter, unix.SockFilter{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ALLOW})
	const flags = unix.SECCOMP_FILTER_FLAG_NEW_LISTENER | unix.SECCOMP_FILTER_FLAG_TSYNC | unix.SECCOMP_FILTER_FLAG_TSYNC_ESRCH | unix.SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		log.Fatal(err)
	}
	listener, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, flags, uintptr(unsafe.Pointer(&unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]})))
	if errno != 0 {
		log.Fatal(errno)
	}
	if err := errors.Join(unix.Sendmsg(tracerSocketFD, []byte{0}, unix.UnixRights(int(listener)), nil, 0), unix.Close(int(listener)), unix.Close(tracerSocketFD)); err != nil {
		log.Fatal(err)
	}
}

// operation is a pending change to a file of the project.
type operation struct {
	fileCall
	file string
	// threadID identifies the thread that is blocked in the call. process is the spiral process that the test started.
	threadID int
	process  *os.Process
}

func (o operation) String() string { return o.name + " " + o.file }

// exitResult is the exit code and output of a traced command.
type exitResult struct {
	exitCode       int
	stdout, stderr string
}

// runTraced runs spiral with args until its last child process exits. Each operation fails with the errno that injectFault
// returns, unless that is 0.
func (p project) runTraced(args []string, injectFault func(operation) syscall.Errno) exitResult {
	socketPair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	Must(p.T, err)
	parentSocket, childSocket := os.NewFile(uintptr(socketPair[0]), "tracer"), os.NewFile(uintptr(socketPair[1]), "tracee")
	defer parentSocket.Close()
	var stdout, stderr strings.Builder
	command := p.newCommand("traced-spiral", args...)
	command.Stdout, command.Stderr, command.ExtraFiles = &stdout, &stderr, []*os.File{childSocket}
	Must(p.T, errors.Join(command.Start(), childSocket.Close()))
	done := make(chan error, 1)
	go func() { done <- command.Wait() }()
	listener, err := receiveDescriptor(socketPair[0])
	if err != nil {
		<-done //nolint:errcheck // the exit status is irrelevant
		skipOutsideCI(p.T, "seccomp user notification is unavailable: "+stderr.String())
	}
	defer os.NewFile(uintptr(listener), "listener").Close()
	for waitForNotification(listener) {
		var n seccompNotification
		if ioctl(listener, unix.SECCOMP_IOCTL_NOTIF_RECV, &n) != 0 {
			continue // the calling thread was interrupted
		}
		response := seccompResponse{id: n.id, flags: unix.SECCOMP_USER_NOTIF_FLAG_CONTINUE}
		if file, isInProject := strings.CutPrefix(n.resolvePath(), p.dir+"/"); isInProject {
			if errno := injectFault(operation{fileCalls[n.callNumber], file, int(n.threadID), command.Process}); errno != 0 {
				response = seccompResponse{id: n.id, errno: -int32(errno)}
			}
		}
		_ = ioctl(listener, unix.SECCOMP_IOCTL_NOTIF_SEND, &response) // fails if the thread was killed
	}
	if err := <-done; !errors.As(err, new(*exec.ExitError)) {
		Must(p.T, err)
	}
	return exitResult{command.ProcessState.ExitCode(), stdout.String(), stderr.String()}
}

func receiveDescriptor(socket int) (int, error) {
	controlBuffer := make([]byte, unix.CmsgSpace(4))
	_, size, _, _, err := unix.Recvmsg(socket, make([]byte, 1), controlBuffer, unix.MSG_CMSG_CLOEXEC)
	messages, _ := unix.ParseSocketControlMessage(controlBuffer[:max(size, 0)]) // an error yields no messages, which is handled below
	if len(messages) == 0 {
		return 0, errors.Join(err, os.ErrClosed)
	}
	descriptors, err := unix.ParseUnixRights(&messages[0])
	if err != nil {
		return 0, err
	}
	return descriptors[0], nil
}

// waitForNotification blocks until a notification is ready. It returns false once all traced processes have exited.
func waitForNotification(listener int) bool {
	for {
		pollDescriptors := []unix.PollFd{{Fd: int32(listener), Events: unix.POLLIN}}
		if _, err := unix.Poll(pollDescriptors, -1); !errors.Is(err, unix.EINTR) {
			return err == nil && pollDescriptors[0].Revents&unix.POLLHUP == 0
		}
	}
}

func ioctl[T seccompNotification | seccompResponse](listener int, request uintptr, value *T) syscall.Errno {
	for {
		if _, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(listener), request, uintptr(unsafe.Pointer(value))); errno != unix.EINTR {
			return errno
		}
	}
}

// resolvePath returns the absolute path that the call changes, or "" if it changes no file or its thread has exited.
func (n *seccompNotification) resolvePath() string {
	call, link := fileCalls[n.callNumber], "cwd"
	if call.name == "create" && n.args[call.pathIndex+1]&(unix.O_CREAT|unix.O_TRUNC) == 0 {
		return ""
	}
	if call.descriptorIndex != noArgument && int32(n.args[call.descriptorIndex]) != unix.AT_FDCWD {
		link = fmt.Sprint("fd/", int32(n.args[call.descriptorIndex]))
	}
	var name string
	if call.pathIndex != noArgument {
		buffer := make([]byte, 1024)
		if memory, err := os.Open(fmt.Sprintf("/proc/%d/mem", n.threadID)); err == nil {
			_, _ = memory.ReadAt(buffer, int64(n.args[call.pathIndex])) // a short read at the end of the mapping still contains the name
			memory.Close()
		}
		if name = string(buffer[:max(bytes.IndexByte(buffer, 0), 0)]); filepath.IsAbs(name) {
			return filepath.Clean(name)
		}
	}
	base, _ := os.Readlink(fmt.Sprintf("/proc/%d/%s", n.threadID, link))
	return filepath.Join(base, name)
}
