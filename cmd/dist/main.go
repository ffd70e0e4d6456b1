// Command dist builds the release archives. It is a separate program so that spiral does not link the man page generator.
package main

import (
	"context"
	"crypto/sha256"
	"debug/buildinfo"
	"flag"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"strings"
	"time"

	"spiral/store/proc"
)

func main() {
	log.SetFlags(0)
	outputDir := flag.String("out", "dist", "write the archives to `DIRECTORY`")
	flag.Parse()
	if flag.NArg() == 0 {
		log.Fatal("dist: missing platform arguments; expected OS/ARCH, such as linux/amd64")
	}
	if err := writeRelease(".", *outputDir, flag.Args(), buildExecutable); err != nil {
		log.Fatal("dist: ", err)
	}
}

// executable is the spiral binary for one platform.
type executable struct {
	binary  []byte
	version string
	// commitTime is the modification time of every archived file, which makes the archives reproducible.
	commitTime time.Time
}

// writeRelease writes to outputDir one archive per platform, with the executable and the documentation of sourceDir, and a
// checksum file.
func writeRelease(sourceDir, outputDir string, platforms []string, build func(goos, goarch string) (executable, error)) error {
	if err := os.MkdirAll(outputDir, 0o755); err != nil {
		return err
	}
	var checksums strings.Builder
	for _, platform := range platforms {
		goos, goarch, _ := strings.Cut(platform, "/")
		artifact, err := build(goos, goarch)
		if err != nil {
			return fmt.Errorf("%s: %w", platform, err)
		}
		files, err := collectDocumentation(sourceDir, artifact)
		if err != nil {
			return err
		}
		rootDir, name, extension, buildArchive := fmt.Sprintf("spiral_%s_%s_%s", artifact.version, goos, goarch), "spiral", ".tar.gz", buildTarball
		if goos == "windows" {
			name, extension, buildArchive = "spiral.exe", ".zip", buildZip
		}
		archive, err := buildArchive(rootDir, append(files, archiveFile{name, artifact.binary, 0o755}), artifact.commitTime)
		if err != nil {
			return err
		}
		if err := os.WriteFile(filepath.Join(outputDir, rootDir+extension), archive, 0o644); err != nil {
			return err
		}
		fmt.Fprintf(&checksums, "%x  %s\n", sha256.Sum256(archive), rootDir+extension)
		log.Print(filepath.Join(outputDir, rootDir+extension))
	}
	return os.WriteFile(filepath.Join(outputDir, "SHA256SUMS"), []byte(checksums.String()), 0o644)
}

func buildExecutable(goos, goarch string) (artifact executable, err error) {
	dir, err := os.MkdirTemp("", "spiral-dist-")
	if err != nil {
		return artifact, err
	}
	defer os.RemoveAll(dir)
	path := filepath.Join(dir, "spiral")
	if _, err = proc.Run(context.Background(), proc.Command{
		Path: "go", Args: []string{"build", "-buildvcs=auto", "-trimpath", "-ldflags=-s -w", "-o", path, "./cmd/spiral"},
		Env: append(os.Environ(), "CGO_ENABLED=0", "GOOS="+goos, "GOARCH="+goarch), Foreground: true,
	}); err != nil {
		return artifact, err
	}
	info, err := buildinfo.ReadFile(path)
	if err != nil {
		return artifact, err
	}
	// Outside a git clone there is no commit time, so the default is the earliest time that a zip file can store.
	artifact.version, artifact.commitTime = strings.Trim(info.Main.Version, "()"), time.Date(1980, 1, 1, 0, 0, 0, 0, time.UTC)
	for _, setting := range info.Settings {
		if commitTime, err := time.Parse(time.RFC3339, setting.Value); setting.Key == "vcs.time" && err == nil {
			artifact.commitTime = commitTime
		}
	}
	artifact.binary, err = os.ReadFile(path)
	return artifact, err
}
