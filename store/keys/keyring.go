package keys

import (
	"bytes"
	"crypto/ed25519"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"sync"

	"golang.org/x/crypto/ssh"

	"spiral/events/config"
	"spiral/events/fault"
	"spiral/store/disk"
)

// ErrKeyNotFound means that the user's keyring does not contain a private key.
var ErrKeyNotFound = errors.New("not on this machine")

// Keyring stores the user's private keys. Each file is named after its public key, so any clone can find it.
type Keyring struct {
	// Home is the user's Spiral directory, which contains Dir.
	Home string
	Dir  string
	// Secrets contains the other credentials that are known to this process.
	Secrets Secrets

	mu         sync.Mutex
	loadedKeys map[string]*Key
}

// FindHomeDirectory returns Spiral's home directory, which contains the user's keys and consent grants.
func FindHomeDirectory() (string, error) {
	if home := os.Getenv("SPIRAL_HOME"); home != "" {
		return filepath.Abs(home)
	}
	configDir, err := os.UserConfigDir()
	if err != nil {
		return "", fault.New(fault.Failed, "cannot locate the key directory: %w", err).WithHint("Set SPIRAL_HOME to a directory.")
	}
	return filepath.Join(configDir, "spiral"), nil
}

// NewKeyring returns the keyring in the Spiral home directory home.
func NewKeyring(home string) *Keyring {
	return &Keyring{Home: home, Dir: filepath.Join(home, "keys"), loadedKeys: map[string]*Key{}}
}

// KeyPath returns the path of the signer's private key file, which may not exist.
func (r *Keyring) KeyPath(signer *config.Signer) string {
	sum := sha256.Sum256(signer.Key)
	return filepath.Join(r.Dir, signer.Name+"-"+hex.EncodeToString(sum[:8]))
}

// HasKey reports whether this user has the signer's private key.
func (r *Keyring) HasKey(signer *config.Signer) bool {
	r.mu.Lock()
	isLoaded := r.loadedKeys[string(signer.Key)] != nil
	r.mu.Unlock()
	return isLoaded || disk.Exists(r.KeyPath(signer))
}

// FindSigner returns the signer of that name whose private key this user has, or nil.
func (r *Keyring) FindSigner(roster config.Roster, name string) *config.Signer {
	for i := range roster {
		if roster[i].Name == name && r.HasKey(&roster[i]) {
			return &roster[i]
		}
	}
	return nil
}

// LoadKey returns the signer's private key.
func (r *Keyring) LoadKey(signer *config.Signer) (*Key, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if key := r.loadedKeys[string(signer.Key)]; key != nil {
		return key, nil
	}
	file := r.KeyPath(signer)
	data, err := os.ReadFile(file)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fault.New(fault.Failed, "the key of %s is %w: file %s does not exist", signer.Name, ErrKeyNotFound, file).
			WithStep(fault.ImportKeys)
	}
	if err != nil {
		return nil, err
	}
	if !bytes.HasPrefix(data, []byte("-----")) {
		key, err := loadLinkedKey(data)
		r.loadedKeys[string(signer.Key)] = key
		return key, err
	}
	key, err := parseKey(data)
	if err != nil || !bytes.Equal(key.Public(), signer.Key) {
		return nil, fault.New(fault.Failed, "%s is not the unencrypted ed25519 key of %s", file, signer.Name).WithHint("Restore the key file from a backup.")
	}
	r.loadedKeys[string(signer.Key)] = key
	return key, nil
}

func parseKey(data []byte) (*Key, error) {
	rawKey, err := ssh.ParseRawPrivateKey(data)
	privateKey, ok := rawKey.(*ed25519.PrivateKey)
	if !ok {
		return nil, errors.Join(err, errors.ErrUnsupported)
	}
	return newKey(*privateKey)
}

// GenerateSigner generates a key for a new signer and saves it durably.
func (r *Keyring) GenerateSigner(name string, role config.SignerRole) (config.Signer, error) {
	key, err := GenerateKey()
	if err != nil {
		return config.Signer{}, err
	}
	signer := config.Signer{Name: name, Role: role, Key: key.Public()}
	return signer, r.saveKey(&signer, key)
}

func (r *Keyring) saveKey(signer *config.Signer, key *Key) error {
	text, err := key.encodePEM(signer)
	if err != nil {
		return err
	}
	return r.writeKeyFile(signer, text)
}

func (r *Keyring) writeKeyFile(signer *config.Signer, text []byte) error {
	if err := os.MkdirAll(r.Dir, 0o700); err != nil {
		return err
	}
	var fileSystem disk.Disk
	if err := fileSystem.Create(r.KeyPath(signer), text, 0o600); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	return fileSystem.SyncDir(r.Dir)
}

// RemoveKeys deletes keys that GenerateSigner created for an event that was never appended.
func (r *Keyring) RemoveKeys(signers []config.Signer) error {
	var err error
	for i := range signers {
		err = errors.Join(err, os.Remove(r.KeyPath(&signers[i])))
	}
	return err
}
