package crash_test

import "golang.org/x/sys/unix"

// Git and SQLite use these legacy system calls on the architectures that have them.
func init() {
	fileCalls[unix.SYS_OPEN] = fileCall{"create", noArgument, 0, true}
	fileCalls[unix.SYS_MKDIR] = fileCall{"mkdir", noArgument, 0, true}
	fileCalls[unix.SYS_LINK] = fileCall{"link", noArgument, 1, true}
	fileCalls[unix.SYS_RENAME] = fileCall{"rename", noArgument, 1, false}
	fileCalls[unix.SYS_UNLINK] = fileCall{"remove", noArgument, 0, false}
	fileCalls[unix.SYS_RMDIR] = fileCall{"remove", noArgument, 0, false}
}
