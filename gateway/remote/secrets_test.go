package remote_test

import (
	"fmt"
	"path/filepath"
	"testing"

	"spiral/events/config"
	"spiral/events/fault"
	. "spiral/gateway/gatewaytest"
	"spiral/store"
	"spiral/store/credentials/credentialstest"
	"spiral/store/keys"
)

const pitchPath = "pitches/harbour.md"

var apiKey = credentialstest.AnthropicKey(1)

func TestCredentialInAnOlderVersionOfAFileIsNotPushed(t *testing.T) {
	server, owner := NewTeam(t)
	owner.RecordUnchecked(apiKey, func() { owner.CommitFile(pitchPath, "The key is\n"+apiKey+"\n") })
	owner.CommitFile(pitchPath, "The key is removed.\n")

	_, syncErr := owner.Sync()
	for _, err := range []error{syncErr, owner.Remote.PushBranch(t.Context(), "backup", owner.Head())} {
		if cause := RequireSecretError(t, err, apiKey); cause.Findings[0].Line != 2 {
			t.Errorf("the finding is on line %d, expected 2", cause.Findings[0].Line)
		}
		RequireFault(t, err, fault.Refused, fault.RemoveUnpushedSecret, fault.AllowMatch)
	}
	server.RequireInNoObject(apiKey)
}

func TestCredentialInAnOlderEventMessageIsNotPushed(t *testing.T) {
	server, owner := NewTeam(t)
	member := owner.AddPerson("bob", config.Member)
	owner.RecordUnchecked(apiKey, func() {
		owner.WriteFile(pitchPath, "The harbour.\n")
		_, err := owner.Person.CommitWorkTree(t.Context(), "Tested with "+apiKey, nil)
		Must(t, err)
	})
	member.CommitFile("pitches/seals.md", "The seals.\n")
	member.MustSync()

	// The refused sync still receives the member's event.
	_, err := owner.Sync()
	if cause := RequireSecretError(t, err, apiKey); cause.Findings[0].Kind != "anthropic-api-key" {
		t.Errorf("got %+v, expected an Anthropic key", cause.Findings[0])
	}
	owner.RequireFile("pitches/seals.md", "The seals.\n")
	server.RequireInNoObject(apiKey)

	// Reset to before the commit that the remedy names, after which the push must succeed.
	_, err = owner.Sync()
	RequireFault(t, err, fault.Refused, fault.RemoveUnpushedSecret)
	owner.RunGit("reset", "--quiet", fault.FindRemedy(err).Steps[0].Arguments[0]+"~")
	owner.Reopen()
	_, err = owner.Gateway.DropReset(t.Context(), Owner)
	Must(t, err)
	owner.CommitEdits()
	owner.MustSync()
	server.RequireInNoObject(apiKey)
	server.CloneBranch(store.Main).RequireFile(pitchPath, "The harbour.\n")
}

func TestOnlyTheCredentialInTheRemoteURLIsASecret(t *testing.T) {
	// The token matches no pattern, so only its position in the URL identifies it.
	const token, userName = "abcdefghijklmnopqrstuvwxyz-abc", "annabelle-lee"
	owner := NewClone(t, nil)
	for _, test := range []struct {
		userInfo, text string
		isSecret       bool
	}{{userName, token, false}, {userName, userName, false}, {userName + ":" + token, token, true}, {token, token, true}} {
		owner.RunGit("config", "remote.origin.url", "https://"+test.userInfo+"@forge.invalid/team/paper.git")
		owner.Keys = keys.NewKeyring(filepath.Dir(owner.Keys.Dir))
		owner.Reopen()
		owner.WriteFile(pitchPath, fmt.Sprintf("By %s, after %s.\n", test.text, owner.Head().Short()))
		if _, err := owner.Person.CommitWorkTree(t.Context(), "", nil); test.isSecret {
			_ = RequireSecretError(t, err, token)
		} else {
			Must(t, err)
		}
	}
}
