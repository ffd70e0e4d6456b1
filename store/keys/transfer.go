package keys

import (
	"cmp"
	"encoding/pem"
	"errors"
	"fmt"
	"strings"

	"golang.org/x/crypto/ssh"

	"spiral/events/config"
	"spiral/events/fault"
)

// ExportKeys returns the private keys of the named departments, or of all departments if names is empty. It never exports a
// person's key.
func (r *Keyring) ExportKeys(council *config.Council, names ...string) (exportedKeys []byte, err error) {
	if len(names) == 0 {
		names = council.Order
	}
	for _, name := range names {
		if council.FindDepartment(name) == nil {
			return nil, fault.New(fault.Usage, "unknown department %q", name).WithHint("Choose from: %s.", strings.Join(council.Order, ", "))
		}
		signer := cmp.Or(r.FindSigner(council.Roster, name), council.Roster.FindByName(name))
		key, err := r.LoadKey(signer)
		if err != nil {
			return nil, err
		}
		text, err := key.encodePEM(signer)
		if err != nil {
			return nil, err
		}
		exportedKeys = append(exportedKeys, text...)
	}
	return exportedKeys, nil
}

// ImportKeys saves the exported keys that are on roster, and returns their number.
func (r *Keyring) ImportKeys(roster config.Roster, exportedKeys string) (keyCount int, err error) {
	importedKeyring := NewKeyring("")
	if _, err := importedKeyring.LoadExportedKeys(exportedKeys); err != nil {
		return 0, fault.New(fault.Failed, "cannot read the keys: %w", err).WithStep(fault.GiveExportedKeys)
	}
	for i := range roster {
		if key := importedKeyring.loadedKeys[string(roster[i].Key)]; key != nil {
			if keyCount, err = keyCount+1, r.saveKey(&roster[i], key); err != nil {
				return keyCount, err
			}
		}
	}
	if keyCount == 0 {
		return 0, fault.New(fault.Failed, "none of the keys is on this project's roster").WithStep(fault.SyncAndExportKeys)
	}
	return keyCount, nil
}

func (k *Key) encodePEM(signer *config.Signer) ([]byte, error) {
	if k.privateKey == nil {
		return nil, fmt.Errorf("the key of %s is stored outside Spiral", signer.Name)
	}
	block, err := ssh.MarshalPrivateKey(k.privateKey, signer.Principal())
	if err != nil {
		return nil, err
	}
	return pem.EncodeToMemory(block), nil
}

// LoadExportedKeys loads exported keys into memory only, and returns their number.
func (r *Keyring) LoadExportedKeys(exportedKeys string) (keyCount int, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for block, rest := pem.Decode([]byte(config.DecodeText([]byte(exportedKeys)))); block != nil; block, rest = pem.Decode(rest) {
		key, err := parseKey(pem.EncodeToMemory(block))
		if err != nil {
			return keyCount, fmt.Errorf("exported key %d is corrupt", keyCount+1)
		}
		r.loadedKeys[string(key.Public())] = key
		keyCount++
	}
	if keyCount == 0 {
		return 0, errors.New("no private key found in the input")
	}
	return keyCount, nil
}
