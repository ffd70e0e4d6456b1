// Package keys makes and checks the SSH signatures of commits, and keeps private keys outside the project.
package keys

import (
	"bytes"
	"crypto/ed25519"
	"errors"
	"slices"
	"strings"

	"spiral/events/lazy"
	"spiral/store/credentials"

	"github.com/hiddeco/sshsig"
	"golang.org/x/crypto/ssh"
)

const signatureNamespace = "git"

// Key is a private key.
type Key struct {
	// privateKey is nil for a linked external key.
	privateKey ed25519.PrivateKey
	signer     ssh.Signer
}

// GenerateKey makes a new key, in memory only.
func GenerateKey() (*Key, error) {
	_, privateKey, err := ed25519.GenerateKey(nil)
	if err != nil {
		return nil, err
	}
	return newKey(privateKey)
}

func newKey(privateKey ed25519.PrivateKey) (*Key, error) {
	signer, err := ssh.NewSignerFromSigner(fastSigner(privateKey))
	return &Key{privateKey: privateKey, signer: signer}, err
}

// Public returns the public key in SSH wire format.
func (k *Key) Public() []byte { return k.signer.PublicKey().Marshal() }

// Sign returns an armored signature that git accepts.
func (k *Key) Sign(payload []byte) ([]byte, error) {
	signature, err := sshsig.Sign(bytes.NewReader(payload), k.signer, sshsig.HashSHA256, signatureNamespace)
	if err != nil {
		return nil, err
	}
	return sshsig.Armor(signature), nil
}

// Verify checks armoredSignature against payload and returns the signer's public key. The caller must look the key up in the
// roster.
func (v Verifier) Verify(armoredSignature, payload []byte) ([]byte, error) {
	if armoredSignature == nil {
		return nil, errors.New("the commit is not signed")
	}
	signature, err := sshsig.Unarmor(armoredSignature)
	if err != nil || !bytes.HasPrefix(armoredSignature, []byte("-----BEGIN")) {
		return nil, errors.New("the commit's signature is not an SSH signature")
	}
	if sshsig.Verify(bytes.NewReader(payload), signature, v.wrapKey(signature.PublicKey), signature.HashAlgorithm, signatureNamespace) != nil {
		return nil, errors.New("the commit's signature does not match its content")
	}
	return signature.PublicKey.Marshal(), nil
}

// ExtractUnverifiedKey returns the public key in a signature without verifying it. Use it only for a commit that has passed
// Verify.
func ExtractUnverifiedKey(armoredSignature, _ []byte) ([]byte, error) {
	signature, err := sshsig.Unarmor(armoredSignature)
	if err != nil {
		return nil, err
	}
	return signature.PublicKey.Marshal(), nil
}

// ComputeFingerprint returns the SHA-256 fingerprint of publicKey, as ssh-keygen prints it.
func ComputeFingerprint(publicKey []byte) (string, error) {
	key, err := ssh.ParsePublicKey(publicKey)
	if err != nil {
		return "", err
	}
	return ssh.FingerprintSHA256(key), nil
}

var armoredSignaturePattern = lazy.Regexp(`-----BEGIN SSH SIGNATURE-----[A-Za-z0-9+/=\s]+-----END SSH SIGNATURE-----`)

// findPatternMatches returns the matches of the credential patterns in text, except those inside a well-formed SSH signature.
// A signature is public, and its base64 can resemble a token by chance.
func findPatternMatches(path, text string) []credentials.Match {
	matches := credentials.FindMatches(path, text)
	if len(matches) == 0 {
		return nil
	}
	for _, span := range armoredSignaturePattern().FindAllStringIndex(text, -1) {
		// A commit object indents each continuation line of its signature by one space.
		if _, err := sshsig.Unarmor([]byte(strings.ReplaceAll(text[span[0]:span[1]], "\n ", "\n"))); err == nil {
			matches = slices.DeleteFunc(matches, func(match credentials.Match) bool { return span[0] <= match.Start && match.End <= span[1] })
		}
	}
	return matches
}
