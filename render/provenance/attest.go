// Package provenance links an exported file to the log. An in-toto statement, signed by a key on the roster, binds the file's
// hash to an event, its tree and the manifests of the included assets.
package provenance

import (
	"bytes"
	"crypto"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/sigstore/sigstore/pkg/cryptoutils"
	"github.com/sigstore/sigstore/pkg/signature"
	"github.com/sigstore/sigstore/pkg/signature/dsse"

	"spiral/events"
	"spiral/events/config"
	"spiral/events/query"
	"spiral/store/keys"
)

const (
	payloadType   = "application/vnd.in-toto+json"
	statementType = "https://in-toto.io/Statement/v1"
	// PredicateType identifies the statement's predicate for verifiers.
	PredicateType = "urn:spiral:export:v1"
)

// Statement is an in-toto statement about exported files.
type Statement struct {
	Type          string    `json:"_type"`
	Subjects      []Subject `json:"subject"`
	PredicateType string    `json:"predicateType"`
	Predicate     Export    `json:"predicate"`
}

// Subject is the name and digest of one exported file.
type Subject struct {
	Name   string `json:"name"`
	Digest struct {
		SHA256 events.Digest `json:"sha256"`
	} `json:"digest"`
}

// Export identifies the point in the log that the files were exported from.
type Export struct {
	Genesis   events.Hash `json:"genesis"`
	Timeline  string      `json:"timeline"`
	Event     events.ID   `json:"event"`
	Tree      events.Hash `json:"tree"`
	Manifests []Manifest  `json:"manifests"`
}

// Manifest identifies an included asset and the event that recorded its creation.
type Manifest struct {
	Event  events.ID     `json:"event"`
	Name   string        `json:"name"`
	SHA256 events.Digest `json:"sha256"`
	// Review states what checked a generated asset, such as "checked by code only". It is empty if the asset has no verdict.
	Review string `json:"review,omitempty"`
}

// HashSubject returns the base name and SHA-256 digest of the file at path.
func HashSubject(path string) (subject Subject, err error) {
	file, err := os.Open(path)
	if err != nil {
		return subject, err
	}
	defer file.Close()
	sum := sha256.New()
	_, err = io.Copy(sum, file)
	subject.Name, subject.Digest.SHA256 = filepath.Base(path), events.Digest(sum.Sum(nil))
	return subject, err
}

// SignStatement returns the statement in a DSSE envelope, and the PEM-encoded public key that verifies it.
func SignStatement(key crypto.Signer, export *Export, subjects []Subject) (envelope, publicKeyPEM []byte, err error) {
	statement, err := json.Marshal(Statement{statementType, subjects, PredicateType, *export})
	if err != nil {
		return nil, nil, err
	}
	if envelope, err = dsse.WrapSigner(rosterSigner{key}, payloadType).SignMessage(bytes.NewReader(statement)); err != nil {
		return nil, nil, err
	}
	publicKeyPEM, err = cryptoutils.MarshalPublicKeyToPEM(key.Public())
	return envelope, publicKeyPEM, err
}

// rosterSigner signs with an ed25519 key that may be in an SSH agent, from which sigstore cannot load keys.
type rosterSigner struct{ key crypto.Signer }

func (s rosterSigner) PublicKey(...signature.PublicKeyOption) (crypto.PublicKey, error) {
	return s.key.Public(), nil
}

func (s rosterSigner) SignMessage(message io.Reader, _ ...signature.SignOption) ([]byte, error) {
	data, err := io.ReadAll(message)
	if err != nil {
		return nil, err
	}
	return s.key.Sign(rand.Reader, data, crypto.Hash(0))
}

// ParseStatement returns the statement in envelope without verifying its signature.
func ParseStatement(envelope []byte) (*Statement, error) {
	var parsedEnvelope struct {
		Payload []byte `json:"payload"`
	}
	statement := new(Statement)
	if json.Unmarshal(envelope, &parsedEnvelope) != nil || json.Unmarshal(parsedEnvelope.Payload, statement) != nil || statement.PredicateType != PredicateType {
		return nil, errors.New("invalid attestation: malformed, or not created by Spiral")
	}
	return statement, nil
}

// FindSigner returns the member of roster whose key signed envelope.
func FindSigner(envelope []byte, roster config.Roster) (*config.Signer, error) {
	for i := range roster {
		verifier, err := signature.LoadED25519Verifier(keys.ParseEd25519(roster[i].Key))
		if err == nil && dsse.WrapVerifier(verifier).VerifySignature(bytes.NewReader(envelope), nil) == nil {
			return &roster[i], nil
		}
	}
	return nil, errors.New("invalid attestation signature: the attestation was modified, or no key on the roster signed it")
}

// VerifyAgainstLog returns an error if the export does not match t, which must be the state just after the export's event.
func (e *Export) VerifyAgainstLog(t query.Timeline) error {
	if head := t.State.Head(); head.Genesis != e.Genesis || head.Tree != e.Tree {
		return fmt.Errorf("the genesis or tree of event %s does not match the attestation", e.Event.Short())
	}
	for _, manifest := range e.Manifests {
		if namedAsset := t.State.GetNamedAsset(manifest.Name); namedAsset.Manifest.ID != manifest.Event || namedAsset.Asset.SHA256 != manifest.SHA256 || namedAsset.Review.Describe() != manifest.Review {
			return fmt.Errorf("asset %s in the log does not match the attestation", events.TruncateLine(manifest.Name, 200))
		}
	}
	return t.State.Err()
}
