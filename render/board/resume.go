package board

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"io/fs"
	"net/netip"
	"os"
	"path/filepath"
	"time"

	"spiral/events"
)

// An open page survives a restart of the Board although each start has a new token:
//
//  1. An authorized page receives the resume key in its event stream, and keeps it only in memory. It is in no URL.
//  2. Each start picks a random nonce, and its token is derived from the key and the nonce. A 401 response has the nonce.
//  3. The page derives the new token. It never sends the key, so a process that binds the port between two starts learns
//     only tokens that no Board accepts.
//
// The key is reused only on the same loopback address, so that such a process cannot relay a running Board's nonce.
const (
	nonceHeader = "Spiral-Nonce"
	// resumeTimeout is how long after a Board's last start or stop its resume key is reused.
	resumeTimeout = 24 * time.Hour
	// scripts/2-live.js has the same two values.
	tokenAlphabet = "ABCDEFGHIJKLMNOPQRSTUVWXYZ234567"
	tokenLength   = 26
)

// credentials authorize the requests to one start of the Board. resumeKey is empty unless the Board listens on loopback.
type credentials struct{ resumeKey, nonce, token string }

func newCredentials(address netip.AddrPort, previousRecord resumeRecord) credentials {
	if !address.Addr().IsLoopback() {
		return credentials{token: rand.Text()}
	}
	c := credentials{resumeKey: rand.Text(), nonce: rand.Text()}
	if previousRecord.Address == address {
		c.resumeKey = previousRecord.Key
	}
	mac := hmac.New(sha256.New, []byte(c.resumeKey))
	mac.Write([]byte(c.nonce))
	token := mac.Sum(nil)[:tokenLength]
	for i, value := range token {
		token[i] = tokenAlphabet[int(value)%len(tokenAlphabet)]
	}
	c.token = string(token)
	return c
}

// ResumeFile is the path of the file that stores a Board's address and resume key between starts.
type ResumeFile string

// LocateResumeFile returns the ResumeFile for a timeline of the project in directory. home is the directory of the user's signing
// keys, which the resume key must not be more accessible than.
func LocateResumeFile(home, directory, timeline string) ResumeFile {
	return ResumeFile(filepath.Join(home, "boards", events.NewKey(directory, timeline).String()))
}

type resumeRecord struct {
	Address netip.AddrPort `json:"address"`
	Key     string         `json:"key"`
	SavedAt time.Time      `json:"saved"`
}

// readRecord returns the zero record if the file is missing, invalid or older than resumeTimeout.
func (f ResumeFile) readRecord() (record resumeRecord) {
	data, err := os.ReadFile(string(f))
	if err != nil || json.Unmarshal(data, &record) != nil || len(record.Key) < tokenLength || time.Since(record.SavedAt) > resumeTimeout {
		return resumeRecord{}
	}
	return record
}

// Save lets the pages of listener reconnect to the next Board that listens with f. It does nothing unless listener is on loopback.
func (f ResumeFile) Save(listener *Listener) error {
	if listener.resumeKey == "" {
		return nil
	}
	data, err := json.Marshal(resumeRecord{listener.address.AddrPort(), listener.resumeKey, time.Now()})
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(string(f)), 0o700); err != nil {
		return err
	}
	return os.WriteFile(string(f), data, 0o600)
}

// Remove revokes the access of the pages that earlier Boards served.
func (f ResumeFile) Remove() error {
	if err := os.Remove(string(f)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}
