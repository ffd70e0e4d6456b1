package main

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	. "spiral/gateway/gatewaytest"
)

func extractTarball(t *testing.T, data []byte) fs.FS {
	gzipReader, err := gzip.NewReader(bytes.NewReader(data))
	Must(t, err)
	files, archive := fstest.MapFS{}, tar.NewReader(gzipReader)
	for header, err := archive.Next(); err != io.EOF; header, err = archive.Next() {
		Must(t, err)
		content, err := io.ReadAll(archive)
		Must(t, err)
		files[header.Name] = &fstest.MapFile{Data: content, Mode: header.FileInfo().Mode()}
	}
	return files
}

// The test uses a fake compiler. `make cross` checks that each platform builds.
func TestArchivesContainExecutableAndManual(t *testing.T) {
	buildRelease := func() func(name string) []byte {
		outputDir := t.TempDir()
		Must(t, writeRelease("../..", outputDir, []string{"linux/amd64", "windows/amd64"}, func(goos, _ string) (executable, error) {
			return executable{[]byte("for " + goos), "v1.2.3", time.Date(2020, 2, 2, 0, 0, 0, 0, time.UTC)}, nil
		}))
		return func(name string) []byte {
			data, err := os.ReadFile(filepath.Join(outputDir, name))
			Must(t, err)
			return data
		}
	}
	readFile := buildRelease()
	const linux, windows = "spiral_v1.2.3_linux_amd64", "spiral_v1.2.3_windows_amd64"
	tarData, zipData := readFile(linux+".tar.gz"), readFile(windows+".zip")
	checksums := fmt.Sprintf("%x  %s.tar.gz\n%x  %s.zip\n", sha256.Sum256(tarData), linux, sha256.Sum256(zipData), windows)
	if firstChecksums, secondChecksums := string(readFile("SHA256SUMS")), string(buildRelease()("SHA256SUMS")); firstChecksums != checksums || secondChecksums != checksums {
		t.Errorf("checksums of two releases of one commit:\n%s%sexpected:\n%s", firstChecksums, secondChecksums, checksums)
	}
	zipReader, err := zip.NewReader(bytes.NewReader(zipData), int64(len(zipData)))
	Must(t, err)
	for _, archive := range []struct {
		files                           fs.FS
		rootDir, executableName, binary string
	}{{extractTarball(t, tarData), linux, "spiral", "for linux"}, {zipReader, windows, "spiral.exe", "for windows"}} {
		for name, expectedText := range map[string]string{
			archive.executableName: archive.binary, "docs/install.md": "spiral doctor", "examples/the-night-ferry.fountain": "INT.",
			"man/man1/spiral.1": "Spiral v1.2.3", "man/man1/spiral-run.1": "--take-guesses", "man/man1/spiral-key-rotate.1": "spiral key rotate",
			"completions/spiral.bash": "__start_spiral", "completions/_spiral": "#compdef spiral",
			"completions/spiral.fish": "complete -c spiral", "completions/spiral.ps1": "Register-ArgumentCompleter",
		} {
			if data, err := fs.ReadFile(archive.files, archive.rootDir+"/"+name); !strings.Contains(string(data), expectedText) {
				t.Errorf("%s/%s does not contain %q: %v", archive.rootDir, name, expectedText, err)
			}
		}
		if info, err := fs.Stat(archive.files, archive.rootDir+"/"+archive.executableName); err != nil || info.Mode().Perm() != 0o755 {
			t.Errorf("the executable in %s does not have mode 0755: %v", archive.rootDir, err)
		}
	}
}
