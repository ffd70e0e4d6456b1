package main

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/cobra/doc"

	"spiral/cmd/spiral/registry"
)

// collectDocumentation returns the shell completions, man pages, documents and examples of an archive.
func collectDocumentation(sourceDir string, artifact executable) (files []archiveFile, err error) {
	root := registry.New().BuildCommandTree()
	root.InitDefaultCompletionCmd()
	var bash, zsh, fish, powershell bytes.Buffer
	if err := errors.Join(root.GenBashCompletionV2(&bash, true), root.GenZshCompletion(&zsh), root.GenFishCompletion(&fish, true), root.GenPowerShellCompletionWithDesc(&powershell)); err != nil {
		return nil, err
	}
	files = []archiveFile{
		{"completions/spiral.bash", bash.Bytes(), 0o644}, {"completions/_spiral", zsh.Bytes(), 0o644},
		{"completions/spiral.fish", fish.Bytes(), 0o644}, {"completions/spiral.ps1", powershell.Bytes(), 0o644},
	}
	if files, err = appendManPages(files, root, artifact); err != nil {
		return nil, err
	}
	for _, name := range []string{"README.md", "CHANGELOG.md", "docs", "examples"} {
		if files, err = appendTree(files, os.DirFS(sourceDir), name); err != nil {
			return nil, err
		}
	}
	return files, nil
}

func appendManPages(files []archiveFile, command *cobra.Command, artifact executable) (_ []archiveFile, err error) {
	var page bytes.Buffer
	command.DisableAutoGenTag = true
	if err := doc.GenMan(command, &doc.GenManHeader{Date: &artifact.commitTime, Source: "Spiral " + artifact.version, Manual: "Spiral Manual"}, &page); err != nil {
		return nil, err
	}
	files = append(files, archiveFile{"man/man1/" + strings.ReplaceAll(command.CommandPath(), " ", "-") + ".1", page.Bytes(), 0o644})
	for _, child := range command.Commands() {
		if child.IsAvailableCommand() && err == nil {
			files, err = appendManPages(files, child, artifact)
		}
	}
	return files, err
}

func appendTree(files []archiveFile, source fs.FS, rootPath string) ([]archiveFile, error) {
	err := fs.WalkDir(source, rootPath, func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := fs.ReadFile(source, name)
		files = append(files, archiveFile{name, data, 0o644})
		return err
	})
	return files, err
}
