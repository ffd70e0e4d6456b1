package board

import (
	"encoding/json"
	"net/netip"
	"os"
	"runtime"
	"testing"
	"time"
)

func TestResumeKeyIsReusedOnlyOnTheSameLoopbackAddress(t *testing.T) {
	file := LocateResumeFile(t.TempDir(), "project", "main")
	listen := func() *Listener {
		listener, err := Listen("127.0.0.1:0", file)
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(listener.Close)
		return listener
	}
	first := listen()
	if err := file.Save(first); err != nil {
		t.Fatal(err)
	}
	if info, err := os.Stat(string(file)); err != nil || runtime.GOOS != "windows" && info.Mode().Perm() != 0o600 {
		t.Errorf("the file has %v and error %v, expected mode 0600", info, err)
	}
	if concurrent := listen(); concurrent.resumeKey == first.resumeKey {
		t.Error("a Board on another port reused the key")
	}
	record := file.readRecord()
	if restarted := newCredentials(record.Address, record); restarted.resumeKey != first.resumeKey || restarted.token == first.token {
		t.Error("a restart on the same address must keep the key and change the token")
	}
	record.Address = netip.MustParseAddrPort("0.0.0.0:8080")
	if public := newCredentials(record.Address, record); public.resumeKey != "" || public.nonce != "" || len(public.token) != tokenLength {
		t.Errorf("a Board that is not on loopback has the credentials %+v, expected only a token", public)
	}

	record.SavedAt = time.Now().Add(-resumeTimeout - time.Minute)
	data, err := json.Marshal(record)
	if err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(string(file), data, 0o600); err != nil || file.readRecord().Key != "" {
		t.Errorf("an expired key was read, or the write failed: %v", err)
	}
}
