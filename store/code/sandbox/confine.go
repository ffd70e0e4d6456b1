package sandbox

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"spiral/events/fault"
	"spiral/store/disk"
	"spiral/store/keys"
	"spiral/store/proc"
)

const (
	modeBubblewrap = "bubblewrap"
	modeContainer  = "container"
	modeUnconfined = "none"
)

// ExampleContainer is an example value of [Runner.Container], without the image name.
const ExampleContainer = "docker run --rm -i --cap-drop ALL --network {network} --user {user} {mounts}"

func (r Runner) selectMode() string {
	switch {
	case r.Unconfined:
		return modeUnconfined
	case len(r.Container) > 0:
		return modeContainer
	}
	return modeBubblewrap
}

func (r Runner) newConfinementError(reason string) error {
	hint := "Install bubblewrap (`apt install bubblewrap`, `dnf install bubblewrap`) and allow it user namespaces, or name a container command in spiral.toml."
	switch {
	case r.Unconfined:
		return fault.New(fault.Failed, "the commands cannot be started: %s", reason).WithHint("Run Spiral on a system that has /bin/sh, such as WSL.")
	case len(r.Container) > 0:
		hint = "Check that its engine runs, and that the container command in spiral.toml is like `" + ExampleContainer + " IMAGE`."
	case runtime.GOOS != "linux":
		hint = "Install Docker or Podman, and name a container command in spiral.toml, such as `" + ExampleContainer + " IMAGE`."
	}
	return fault.New(fault.Failed, "%w: %s", ErrNoConfinement, reason).WithHint("%s", hint)
}

// buildCommand returns the command that starts a shell in the sandbox.
func (j *job) buildCommand() (command proc.Command, err error) {
	var args []string
	switch j.selectMode() {
	case modeBubblewrap:
		args = j.buildBubblewrapArgs()
	case modeContainer:
		if args, err = j.buildContainerArgs(); err != nil {
			return command, err
		}
		// These variables are for the container client, which does not pass them into the container.
		command.Env = filterEnvironment("PATH", "HOME", "USER", "USERPROFILE", "SystemRoot", "DBUS_SESSION_BUS_ADDRESS", "XDG_*", "DOCKER_*", "CONTAINER*")
	}
	args = append(args, "/bin/sh")
	if command.Path, err = proc.FindProgram(args[0]); err != nil {
		return command, j.newConfinementError(args[0] + " is not installed")
	}
	command.Args = args[1:]
	return command, nil
}

var (
	systemDirectories = []string{"/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/nix/store"}
	// systemConfigFiles lists the entries of /etc that are mounted. Other entries may contain passwords.
	systemConfigFiles = []string{
		"alternatives", "ld.so.cache", "ld.so.conf", "ld.so.conf.d", "passwd", "group", "nsswitch.conf", "hosts", "services", "protocols",
		"os-release", "mime.types", "fonts", "ssl/certs", "ssl/cert.pem", "ssl/openssl.cnf", "pki/tls/certs", "pki/tls/cert.pem",
		"pki/ca-trust", "ca-certificates", "crypto-policies", "java*",
	}
)

func (j *job) buildBubblewrapArgs() []string {
	args := []string{"bwrap", "--unshare-all", "--unshare-user", "--cap-drop", "ALL", "--die-with-parent", "--new-session", "--proc", "/proc", "--dev", "/dev"}
	readOnlyPaths := slices.Clone(systemDirectories)
	for _, pattern := range systemConfigFiles {
		matches, _ := filepath.Glob("/etc/" + pattern) // the patterns are valid
		readOnlyPaths = append(readOnlyPaths, matches...)
	}
	if j.hasNetwork {
		args, readOnlyPaths = append(args, "--share-net"), append(readOnlyPaths, "/etc/resolv.conf")
	}
	for _, path := range readOnlyPaths {
		args = append(args, "--ro-bind-try", path, path)
	}
	// Hide each secret directory that is inside a system directory, since some systems put home directories in /usr.
	for _, secretDirectory := range listSecretDirectories() {
		if disk.Exists(secretDirectory) && slices.ContainsFunc(systemDirectories, func(systemDirectory string) bool {
			return systemDirectory != secretDirectory && containsPath(systemDirectory, secretDirectory)
		}) {
			args = append(args, "--tmpfs", secretDirectory)
		}
	}
	for _, m := range j.mounts {
		option := "--ro-bind"
		if m.isWritable {
			option = "--bind"
		}
		args = append(args, option, m.hostPath, m.guestPath)
	}
	return append(args, "--remount-ro", "/")
}

func (j *job) buildContainerArgs() (args []string, err error) {
	if !slices.Contains(j.Container, "{mounts}") || !strings.Contains(strings.Join(j.Container, " "), "{network}") {
		return nil, j.newConfinementError("the container command lacks {mounts} or {network}")
	}
	network := "none"
	if j.hasNetwork {
		network = "host"
	}
	placeholders := strings.NewReplacer("{dir}", j.dir, "{network}", network, "{user}", fmt.Sprintf("%d:%d", max(os.Getuid(), 0), max(os.Getgid(), 0)))
	for _, argument := range j.Container {
		if argument != "{mounts}" {
			args = append(args, placeholders.Replace(argument))
			continue
		}
		for _, m := range j.mounts {
			if strings.Contains(m.guestPath+m.hostPath[len(filepath.VolumeName(m.hostPath)):], ":") {
				return nil, fault.New(fault.Failed, "%s cannot be mounted in a container, since its path has a colon", m.hostPath).WithHint("Rename the directory.")
			}
			volume := m.hostPath + ":" + m.guestPath
			if !m.isWritable {
				volume += ":ro"
			}
			args = append(args, "-v", volume)
		}
	}
	return args, nil
}

func (j *job) mountConfiguredPaths() error {
	for _, path := range j.Mounts {
		if !disk.Exists(path) || !filepath.IsAbs(path) {
			return fault.New(fault.Usage, "the mount %s is not the absolute path of a file or directory", path).WithHint("Correct the mount in spiral.toml.")
		}
		if !j.mountReadOnly(path) {
			return fault.New(fault.Refused, "the mount %s would expose your home directory or Spiral's keys to model-written code", path).WithHint("Mount only the directories that the tests need.")
		}
	}
	return nil
}

// mountReadOnly mounts path read-only at the same path in the sandbox. It returns false if path does not exist or would expose
// secrets.
func (j *job) mountReadOnly(path string) bool {
	resolvedPath, err := filepath.EvalSymlinks(path)
	secretDirectories := listSecretDirectories()
	if err != nil || slices.ContainsFunc(secretDirectories, func(secretDirectory string) bool { return containsPath(resolvedPath, secretDirectory) }) || containsPath(secretDirectories[1], resolvedPath) {
		return false
	}
	if !slices.ContainsFunc(j.mounts, func(m mount) bool { return m.hostPath == resolvedPath && m.guestPath == path }) {
		j.addMount(resolvedPath, path, false)
	}
	return true
}

// listSecretDirectories returns the user's home directory and Spiral's home directory. An unknown directory is "".
func listSecretDirectories() []string {
	home, _ := os.UserHomeDir()
	spiralHome, _ := keys.FindHomeDirectory()
	directories := []string{home, spiralHome}
	for i, directory := range directories {
		if absolutePath, err := filepath.Abs(directory); err == nil && directory != "" {
			directories[i] = absolutePath
		}
		if resolvedPath, err := filepath.EvalSymlinks(directories[i]); err == nil && directory != "" {
			directories[i] = resolvedPath
		}
	}
	return directories
}

// containsPath reports whether path equals directory or is inside it.
func containsPath(directory, path string) bool {
	relativePath, err := filepath.Rel(directory, path)
	return err == nil && directory != "" && filepath.IsLocal(relativePath)
}

// filterEnvironment returns the user's environment variables whose names match one of patterns.
func filterEnvironment(patterns ...string) []string {
	return slices.DeleteFunc(os.Environ(), func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		return !slices.ContainsFunc(patterns, func(pattern string) bool {
			matches, _ := filepath.Match(strings.ToUpper(pattern), strings.ToUpper(name)) // the patterns are valid
			return matches
		})
	})
}
