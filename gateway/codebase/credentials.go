package codebase

import (
	"context"
	"slices"
	"strings"

	"spiral/events"
	"spiral/store/credentials"
	"spiral/store/keys"
)

// minSecretLineBytes is the length below which a line of a credential file is too common to be treated as a secret.
const minSecretLineBytes = 8

// credentialFile is a committed file whose text a model may not receive. A command can read it, so Spiral detects its lines.
type credentialFile struct {
	path  string
	lines []string
}

func (c *Codebase) listCredentialFiles(ctx context.Context, commit events.Hash) (files []credentialFile, _ error) {
	paths, err := c.ListFiles(ctx, commit)
	if err != nil {
		return nil, err
	}
	for _, path := range slices.DeleteFunc(paths, func(path string) bool { return !credentials.IsCredentialFile(path) }) {
		data, err := c.ReadFile(ctx, commit, path)
		if err != nil {
			return nil, err
		}
		// The redacted text has the file's lines if a person has allowed the file.
		file, redactedText := credentialFile{path: path}, c.secrets.RedactFile(path, string(data))
		for line := range strings.Lines(string(data)) {
			if line = strings.TrimSpace(line); len(line) >= minSecretLineBytes && !strings.Contains(redactedText, line) {
				file.lines = append(file.lines, line)
			}
		}
		if len(file.lines) > 0 {
			files = append(files, file)
		}
	}
	return files, nil
}

// newOutputRedactor returns a function that redacts secrets from a command's output, including the lines of the credential files
// of base.
func (c *Codebase) newOutputRedactor(ctx context.Context, base events.Hash) (redact func(output string) string, _ error) {
	files, err := c.listCredentialFiles(ctx, base)
	if err != nil {
		return nil, err
	}
	return func(output string) string {
		for _, file := range files {
			for _, line := range file.lines {
				output = strings.ReplaceAll(output, line, keys.RedactedPrefix+keys.CredentialFile+")")
			}
		}
		return c.secrets.Redact(output)
	}, nil
}

// redactOutcome redacts each text of outcome, because the names of tests also come from the output.
func (c *Codebase) redactOutcome(ctx context.Context, base events.Hash, outcome Outcome) (Outcome, error) {
	redact, err := c.newOutputRedactor(ctx, base)
	if err != nil {
		return Outcome{}, err
	}
	outcome.Summary, outcome.Output = redact(outcome.Summary), redact(outcome.Output)
	for _, texts := range [][]string{outcome.Holds, outcome.Tests.Failing, outcome.Tests.Flaky, outcome.Tests.Fixed} {
		for index, text := range texts {
			texts[index] = redact(text)
		}
	}
	return outcome, nil
}

// findCopiedCredentialFile returns the path of a credential file of base whose lines are all in patch, or "".
func (c *Codebase) findCopiedCredentialFile(ctx context.Context, base events.Hash, patch string) (string, error) {
	files, err := c.listCredentialFiles(ctx, base)
	for _, file := range files {
		if !slices.ContainsFunc(file.lines, func(line string) bool { return !strings.Contains(patch, "\n+"+line) }) {
			return file.path, nil
		}
	}
	return "", err
}
