package keys_test

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"runtime"
	"slices"
	"testing"

	"spiral/events/config"
	"spiral/events/fault"
	"spiral/store/keys"
)

func requireNoError(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// newCouncil returns a council of an owner and two departments, and the keyring that has their keys.
func newCouncil(t *testing.T) (*config.Council, *keys.Keyring) {
	council, keyring := new(config.Council), keys.NewKeyring(t.TempDir())
	for _, name := range []string{"ann", "writer", "checker"} {
		role := config.Owner
		if name != "ann" {
			role, council.Order, council.Departments = config.Agent, append(council.Order, name), append(council.Departments, config.Department{Name: name})
		}
		signer, err := keyring.GenerateSigner(name, role)
		requireNoError(t, err)
		council.Roster = append(council.Roster, signer)
	}
	return council, keyring
}

func listAvailableSigners(keyring *keys.Keyring, roster config.Roster) (names []string) {
	for _, signer := range roster {
		if keyring.FindSigner(roster, signer.Name) != nil {
			names = append(names, signer.Name)
		}
	}
	return names
}

func TestGeneratedKeyIsPrivateAndSignsAfterReload(t *testing.T) {
	council, keyring := newCouncil(t)
	signer := council.Roster.FindByName("writer")
	for _, path := range []string{keyring.Dir, keyring.KeyPath(signer)} {
		info, err := os.Stat(path)
		if requireNoError(t, err); runtime.GOOS != "windows" && info.Mode().Perm()&0o077 != 0 {
			t.Errorf("%s has mode %v", path, info.Mode())
		}
	}
	key, err := keys.NewKeyring(keyring.Home).LoadKey(signer)
	requireNoError(t, err)
	signature, err := key.Sign([]byte("payload"))
	requireNoError(t, err)

	verifier := keys.NewVerifier()
	// Verify 40 times, so that later calls use the table that the verifier precomputes for a repeated key.
	for range 40 {
		if publicKey, err := verifier.Verify(signature, []byte("payload")); err != nil || !bytes.Equal(publicKey, signer.Key) {
			t.Fatalf("Verify returned the key %x and error %v, expected %x", publicKey, err, signer.Key)
		}
		if _, err := verifier.Verify(signature, []byte("changed")); err == nil {
			t.Fatal("Verify accepted a changed payload")
		}
	}
	for _, invalidSignature := range [][]byte{nil, signature[:len(signature)/2], append([]byte("text\n"), signature...)} {
		if _, err := verifier.Verify(invalidSignature, []byte("payload")); err == nil {
			t.Errorf("Verify accepted the signature %q", invalidSignature)
		}
	}
}

func TestLoadKeyRejectsAMissingOrWrongFile(t *testing.T) {
	council, keyring := newCouncil(t)
	writer, checker := council.Roster.FindByName("writer"), council.Roster.FindByName("checker")
	checkerKey, err := os.ReadFile(keyring.KeyPath(checker))
	requireNoError(t, err)
	for name, content := range map[string][]byte{"another signer's key": checkerKey, "truncated": checkerKey[:100]} {
		requireNoError(t, os.WriteFile(keyring.KeyPath(writer), content, 0o600))
		if key, err := keys.NewKeyring(keyring.Home).LoadKey(writer); key != nil || err == nil || errors.Is(err, keys.ErrKeyNotFound) {
			t.Errorf("%s: LoadKey returned error %v", name, err)
		}
	}
	requireNoError(t, keyring.RemoveKeys([]config.Signer{*writer}))
	if _, err := keyring.LoadKey(writer); !errors.Is(err, keys.ErrKeyNotFound) || !fault.FindRemedy(err).Has(fault.ImportKeys) || keyring.HasKey(writer) {
		t.Errorf("after RemoveKeys, LoadKey returned error %v", err)
	}
}

func TestExportedKeysIncludeOnlyDepartments(t *testing.T) {
	council, source := newCouncil(t)
	for _, test := range []struct{ names, expected []string }{{nil, []string{"writer", "checker"}}, {[]string{"checker"}, []string{"checker"}}} {
		exportedKeys, err := source.ExportKeys(council, test.names...)
		requireNoError(t, err)
		target := keys.NewKeyring(t.TempDir())
		importedCount, err := target.ImportKeys(council.Roster, string(exportedKeys))
		requireNoError(t, err)
		if names := listAvailableSigners(keys.NewKeyring(target.Home), council.Roster); importedCount != len(test.expected) || !slices.Equal(names, test.expected) {
			t.Errorf("imported %d keys, of %v; expected %v", importedCount, names, test.expected)
		}
	}
	if exportedKeys, err := source.ExportKeys(council, "ann"); exportedKeys != nil || fault.FindKind(err) != fault.Usage {
		t.Errorf("the export of a person's key returned %d bytes and error %v", len(exportedKeys), err)
	}
}

func TestLoadedKeysAreNotWrittenToDisk(t *testing.T) {
	council, source := newCouncil(t)
	exportedKeys, err := source.ExportKeys(council)
	requireNoError(t, err)
	target := keys.NewKeyring(t.TempDir())
	_, err = target.LoadExportedKeys(string(exportedKeys))
	requireNoError(t, err)
	_, statErr := os.Stat(target.Dir)
	if names := listAvailableSigners(target, council.Roster); !slices.Equal(names, council.Order) || !errors.Is(statErr, fs.ErrNotExist) {
		t.Errorf("available signers = %v, and stat of the key directory returned %v", names, statErr)
	}
}

func TestImportRejectsUnusableInput(t *testing.T) {
	council, _ := newCouncil(t)
	otherCouncil, otherKeyring := newCouncil(t)
	foreignKeys, err := otherKeyring.ExportKeys(otherCouncil)
	requireNoError(t, err)
	for name, test := range map[string]struct {
		input  []byte
		remedy fault.Action
	}{
		"empty":           {nil, fault.GiveExportedKeys},
		"corrupt":         {bytes.Replace(foreignKeys, []byte("b3BlbnNz"), []byte("AAAAAAAA"), 1), fault.GiveExportedKeys},
		"another project": {foreignKeys, fault.SyncAndExportKeys},
	} {
		target := keys.NewKeyring(t.TempDir())
		_, err := target.ImportKeys(council.Roster, string(test.input))
		if savedFiles, _ := os.ReadDir(target.Dir); err == nil || !fault.FindRemedy(err).Has(test.remedy) || len(savedFiles) > 0 {
			t.Errorf("%s: saved %d keys with error %v, expected remedy %s", name, len(savedFiles), err, test.remedy)
		}
	}
}
