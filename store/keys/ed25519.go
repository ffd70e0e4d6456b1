package keys

import (
	"crypto"
	"crypto/ed25519"
	"errors"
	"io"

	voi "github.com/oasisprotocol/curve25519-voi/primitives/ed25519"
	"github.com/oasisprotocol/curve25519-voi/primitives/ed25519/extra/cache"
	"golang.org/x/crypto/ssh"
)

// stdlibOptions makes curve25519-voi accept the same signatures as the standard library. Signatures dominate the cost of
// appending and verifying, and voi is faster because it uses vector instructions and per-key precomputed tables.
var stdlibOptions = &voi.Options{Verify: voi.VerifyOptionsStdLib}

// Verifier checks many signatures, and caches a table for each recent public key. It is safe for concurrent use.
type Verifier struct{ tables *cache.Verifier }

// NewVerifier returns a Verifier with an empty cache.
func NewVerifier() Verifier { return Verifier{cache.NewVerifier(cache.NewLRUCache(256))} }

type fastSigner ed25519.PrivateKey

func (s fastSigner) Public() crypto.PublicKey { return ed25519.PrivateKey(s).Public() }

func (s fastSigner) Sign(_ io.Reader, message []byte, _ crypto.SignerOpts) ([]byte, error) {
	return voi.Sign(voi.PrivateKey(s), message), nil
}

type fastKey struct {
	ssh.PublicKey
	point  ed25519.PublicKey
	tables *cache.Verifier
}

// wrapKey returns a fastKey for an Ed25519 key, and any other key unchanged.
func (v Verifier) wrapKey(key ssh.PublicKey) ssh.PublicKey {
	if point := extractEd25519(key); point != nil {
		return fastKey{key, point, v.tables}
	}
	return key
}

func (k fastKey) Verify(data []byte, signature *ssh.Signature) error {
	if signature.Format != k.Type() || !k.tables.VerifyWithOptions(voi.PublicKey(k.point), data, signature.Blob, stdlibOptions) {
		return errors.New("invalid signature")
	}
	return nil
}

// ParseEd25519 converts a public key from SSH wire format. It returns nil if the key is not an Ed25519 key.
func ParseEd25519(publicKey []byte) ed25519.PublicKey {
	key, _ := ssh.ParsePublicKey(publicKey) // an invalid key yields nil
	return extractEd25519(key)
}

func extractEd25519(key ssh.PublicKey) ed25519.PublicKey {
	if cryptoKey, ok := key.(ssh.CryptoPublicKey); ok && key.Type() == ssh.KeyAlgoED25519 {
		point, _ := cryptoKey.CryptoPublicKey().(ed25519.PublicKey)
		return point
	}
	return nil
}

// CryptoSigner returns a signer for use outside git, or nil if k is not an Ed25519 key.
func (k *Key) CryptoSigner() crypto.Signer {
	if ParseEd25519(k.Public()) == nil {
		return nil
	}
	return cryptoSigner{k}
}

type cryptoSigner struct{ key *Key }

func (s cryptoSigner) Public() crypto.PublicKey { return ParseEd25519(s.key.Public()) }

func (s cryptoSigner) Sign(random io.Reader, message []byte, _ crypto.SignerOpts) ([]byte, error) {
	signature, err := s.key.signer.Sign(random, message)
	if err != nil {
		return nil, err
	}
	return signature.Blob, nil
}
