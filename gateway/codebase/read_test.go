package codebase

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"spiral/events"
	"spiral/events/config"
	"spiral/gateway/gatewaytest"
	"spiral/store/credentials/credentialstest"
	"spiral/store/git"
	"spiral/store/keys"
)

func TestPartialReadsRedactSecrets(t *testing.T) {
	gatewaytest.CleanEnvironment(t)
	directory, keyLine := t.TempDir(), credentialstest.RandomText(1, credentialstest.Base62, 70)
	for name, text := range map[string]string{
		".env":       "PASSWORD=correct-horse-battery\n",
		"deploy.pem": "-----BEGIN PRIVATE" + " KEY-----\n" + keyLine + "\n" + keyLine + "\n-----END PRIVATE KEY-----\nafter\n",
	} {
		gatewaytest.Must(t, os.WriteFile(filepath.Join(directory, name), []byte(text), 0o600))
	}
	var output string
	for _, command := range []string{"init -q", "add .", "-c user.name=a -c user.email=a@example.com commit -qm Start", "rev-parse HEAD"} {
		var err error
		output, err = git.Git{Dir: directory}.Run(t.Context(), strings.Fields(command)...)
		gatewaytest.Must(t, err)
	}
	var commit events.Hash
	gatewaytest.Must(t, commit.UnmarshalText([]byte(strings.TrimSpace(output))))
	code, err := Open(t.Context(), directory, t.TempDir(), &config.Work{}, new(keys.Secrets))
	gatewaytest.Must(t, err)
	defer code.Close()

	for _, text := range []string{"PASSWORD", keyLine[:8]} {
		if matches, err := code.SearchText(t.Context(), commit, text, ""); err != nil || matches != "No line holds that.\n" {
			t.Errorf("searching for %q returned %q, %v", text, matches, err)
		}
	}
	if remainingText, err := code.ReadPath(t.Context(), commit, "deploy.pem:3", ReadOptions{}); err != nil || remainingText != "\n\nafter\n" {
		t.Errorf("reading from line 3 returned %q, %v", remainingText, err)
	}
}
