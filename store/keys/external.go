package keys

import (
	"bytes"
	"errors"
	"net"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"

	"spiral/events/config"
	"spiral/events/fault"
)

// ParsePublicKey parses the content of a .pub file and returns the key in SSH wire format.
func ParsePublicKey(text string) ([]byte, error) {
	key, _, _, _, err := ssh.ParseAuthorizedKey([]byte(config.DecodeText([]byte(text))))
	if err != nil {
		return nil, errors.New("not an SSH public key")
	}
	if _, isCertificate := key.(*ssh.Certificate); isCertificate {
		return nil, errors.New("expected a plain key, not a certificate")
	}
	return key.Marshal(), nil
}

// FormatPublicKey returns publicKey in .pub file format, without a comment.
func FormatPublicKey(publicKey []byte) (string, error) {
	key, err := ssh.ParsePublicKey(publicKey)
	if err != nil {
		return "", err
	}
	return strings.TrimSpace(string(ssh.MarshalAuthorizedKey(key))), nil
}

// EnrollSigner returns a signer with the SSH key whose private or public key is in file, or with a new key if file is empty. For
// an existing key, the keyring stores only the public key and the path.
func (r *Keyring) EnrollSigner(name string, role config.SignerRole, file string) (signer config.Signer, err error) {
	if file == "" {
		return r.GenerateSigner(name, role)
	}
	signer = config.Signer{Name: name, Role: role}
	if file, err = filepath.Abs(file); err != nil {
		return signer, err
	}
	if signer.Key, err = readPublicKeyFile(file); err != nil {
		return signer, fault.New(fault.Failed, "cannot use %s: %w", file, err).WithHint("Specify an SSH key, such as ~/.ssh/id_ed25519.")
	}
	publicKey, err := FormatPublicKey(signer.Key)
	if err != nil {
		return signer, err
	}
	link := []byte(publicKey + " " + strings.TrimSuffix(file, ".pub") + "\n")
	if _, err := loadLinkedKey(link); err != nil {
		return signer, err
	}
	return signer, r.writeKeyFile(&signer, link)
}

func readPublicKeyFile(file string) ([]byte, error) {
	data, err := os.ReadFile(file)
	if err != nil {
		return nil, err
	}
	privateKey, err := ssh.ParsePrivateKey(data)
	if passphraseErr, ok := errors.AsType[*ssh.PassphraseMissingError](err); ok && passphraseErr.PublicKey != nil {
		return passphraseErr.PublicKey.Marshal(), nil
	} else if err == nil {
		return privateKey.PublicKey().Marshal(), nil
	}
	return ParsePublicKey(string(data))
}

// loadLinkedKey loads a linked key from its file, or from the SSH agent if the file is encrypted or missing.
func loadLinkedKey(link []byte) (*Key, error) {
	publicKey, file, _, _, err := ssh.ParseAuthorizedKey(link)
	if err != nil {
		return nil, fault.New(fault.Failed, "a file in the key directory is corrupt").WithHint("Restore the key directory from a backup.")
	}
	var candidates []ssh.Signer
	data, _ := os.ReadFile(file) // if the file is unreadable, fall back to the SSH agent
	if signer, err := ssh.ParsePrivateKey(data); err == nil {
		candidates = append(candidates, signer)
	} else if socket, err := net.Dial("unix", os.Getenv("SSH_AUTH_SOCK")); err == nil {
		candidates, _ = agent.NewClient(socket).Signers() // the connection stays open until the process exits
	}
	for _, signer := range candidates {
		if bytes.Equal(signer.PublicKey().Marshal(), publicKey.Marshal()) {
			return &Key{signer: signer}, nil
		}
	}
	return nil, fault.New(fault.Failed, "the key %s is encrypted or missing, and the SSH agent does not hold it", file).WithHint("Run `ssh-add %s`.", file)
}
