package hooks

import (
	"context"
	"os"
	"path/filepath"
	"strings"

	"spiral/events/fault"
	"spiral/store"
	"spiral/store/disk"
)

const (
	hookMarker = "# Spiral's gateway. `spiral hooks install` wrote this file, and writes it again."
	// previousHookName is the new name of a plain server's existing pre-receive hook. That hook runs after Spiral's hook accepts
	// a push.
	previousHookName = "pre-receive.before-spiral"
)

// InstallResult describes an installed hook.
type InstallResult struct {
	File string `json:"file"`
	// PreviousHook is the new path of the existing hook, if it was moved.
	PreviousHook string `json:"kept,omitempty"`
}

// InstallPreReceive makes the bare repository in dir run program for every push, and keeps any existing hook.
// allowReinit sets whether the hook accepts one new log in place of the current one.
func InstallPreReceive(ctx context.Context, dir, program string, allowReinit bool) (InstallResult, error) {
	absolutePath, err := filepath.Abs(dir)
	if err != nil {
		return InstallResult{}, err
	}
	repo, err := store.FindRepo(absolutePath, disk.Disk{})
	if err == nil {
		defer repo.Close()
	}
	if err != nil || repo.GitDir != absolutePath {
		return InstallResult{}, fault.New(fault.Failed, "%s is not a bare git repository", dir).WithHint("Specify the bare repository on the server, or create one with `git init --bare`.")
	}
	result, err := installHook(ctx, repo, program)
	if err != nil {
		return result, err
	}
	return result, permitReplacement(ctx, repo, allowReinit)
}

func installHook(ctx context.Context, repo *store.Repo, program string) (result InstallResult, err error) {
	hookCommand := "'" + strings.ReplaceAll(filepath.ToSlash(program), "'", `'\''`) + "' hooks pre-receive"
	dir, runsAllFiles, err := findHookDirectory(ctx, repo)
	if err != nil {
		return result, err
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return result, err
	}
	if runsAllFiles {
		result.File = filepath.Join(dir, "spiral")
		return result, writeHook(result.File, "exec "+hookCommand)
	}
	if err := setDefaultBranch(ctx, repo); err != nil {
		return result, err
	}
	result.File = filepath.Join(dir, "pre-receive")
	previousHook := filepath.Join(dir, previousHookName)
	if text, err := os.ReadFile(result.File); err == nil && !strings.Contains(string(text), hookMarker) {
		// Preserve the existing hook with a hard link, which never leaves the repository without a hook and cannot overwrite a
		// file.
		if err := os.Link(result.File, previousHook); err != nil {
			return result, fault.New(fault.Failed, "cannot preserve the existing hook: %w", err).WithHint("Merge %s and %s into one file, and try again.", result.File, previousHook)
		}
		result.PreviousHook = previousHook
	}
	return result, writeHook(result.File, `earlier=${0%/*}/`+previousHookName+`
[ -x "$earlier" ] || exec `+hookCommand+`
updates=$(cat)
printf '%s\n' "$updates" | `+hookCommand+` || exit
printf '%s\n' "$updates" | "$earlier"`)
}

// setDefaultBranch points HEAD to main if its branch does not exist, so that `git clone` checks out the project.
func setDefaultBranch(ctx context.Context, repo *store.Repo) (err error) {
	if _, resolveErr := repo.ResolveCommit(ctx, "HEAD"); resolveErr != nil {
		_, err = repo.Git().Run(ctx, "symbolic-ref", "HEAD", store.BranchRef(store.Main))
	}
	return err
}

// findHookDirectory returns the directory in which the server looks for the hook, and whether it runs every file there.
func findHookDirectory(ctx context.Context, repo *store.Repo) (dir string, runsAllFiles bool, err error) {
	existsInGitDir := func(names ...string) bool {
		_, err := os.Stat(filepath.Join(repo.GitDir, filepath.Join(names...)))
		return err == nil
	}
	switch {
	case existsInGitDir("custom_hooks") || strings.Contains(filepath.ToSlash(repo.GitDir), "/@hashed/"):
		return filepath.Join(repo.GitDir, "custom_hooks", "pre-receive.d"), true, nil
	case existsInGitDir("hooks", "pre-receive.d", "gitea") || existsInGitDir("hooks", "pre-receive.d", "forgejo"):
		return filepath.Join(repo.GitDir, "hooks", "pre-receive.d"), true, nil
	}
	// Spiral passes one core.hooksPath value to git itself, so a second value comes from the configuration.
	paths, err := repo.Git().Run(ctx, "config", "--get-all", "core.hooksPath")
	if strings.Count(paths, "\n") > 1 {
		return "", false, fault.New(fault.Failed, "core.hooksPath is set, so git would not run a hook in this repository").
			WithStep(fault.ChainHook)
	}
	return filepath.Join(repo.GitDir, "hooks"), false, err
}

func writeHook(file, body string) error {
	// Write the hook under a temporary name that ends in a tilde, because forges run every other file in the directory.
	stagedPath := file + "~"
	var fileSystem disk.Disk
	if err := fileSystem.Remove(stagedPath); err != nil {
		return err
	}
	if err := fileSystem.Create(stagedPath, []byte("#!/bin/sh\n"+hookMarker+"\n"+body+"\n"), 0o755); err != nil {
		return err
	}
	return fileSystem.Rename(stagedPath, file)
}
