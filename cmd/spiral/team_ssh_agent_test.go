//go:build unix

package main

import (
	"crypto/ed25519"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"

	"spiral/gateway/gatewaytest"
)

func TestSigningWithAnSSHAgent(t *testing.T) {
	t.Parallel()
	publicKey, privateKey, err := ed25519.GenerateKey(nil)
	gatewaytest.Must(t, err)
	keyring := agent.NewKeyring()
	gatewaytest.Must(t, keyring.Add(agent.AddedKey{PrivateKey: privateKey}))
	// Use os.MkdirTemp, because a t.TempDir path can exceed the length limit of a Unix socket path.
	dir, err := os.MkdirTemp("", "agent")
	gatewaytest.Must(t, err)
	t.Cleanup(func() { gatewaytest.Must(t, os.RemoveAll(dir)) })
	socket, err := net.Listen("unix", filepath.Join(dir, "socket"))
	gatewaytest.Must(t, err)
	t.Cleanup(func() { gatewaytest.Must(t, socket.Close()) })
	go func() {
		for client, err := socket.Accept(); err == nil; client, err = socket.Accept() {
			go func() {
				_ = agent.ServeAgent(keyring, client) // ServeAgent returns an error when the client disconnects
				_ = client.Close()
			}()
		}
	}()
	key, err := ssh.NewPublicKey(publicKey)
	gatewaytest.Must(t, err)

	ann := modelProject{newShell(t), &recordedModel{t: t}, []string{"SSH_AUTH_SOCK=" + socket.Addr().String()}}
	ann.writeFile("id.pub", string(ssh.MarshalAuthorizedKey(key)))
	ann.runWithEnv(0, "init", "paper", "--template", newsroomPath, "--key", "id.pub")
	ann.shell = ann.cd("paper")
	if _, stderr := ann.requireExit(1, "spiral", "freeze", "pitches"); !strings.Contains(stderr, "ssh-add") {
		t.Errorf("expected the error without an agent to name ssh-add, got: %s", stderr)
	}
	ann.runWithEnv(0, "freeze", "pitches")
	ann.assertContains(ann.runSpiral("key", "list", "--json"), ssh.FingerprintSHA256(key))
	ann.runSpiral("verify")
}
