package c2pa

import (
	"bytes"
	"cmp"
	"crypto"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/veraison/go-cose"
)

// validityYears is a generated certificate's lifetime. It is long because an untimestamped manifest expires with it.
const validityYears = 50

// Identity is a certificate chain with the private key of its first certificate.
type Identity struct {
	chain  [][]byte
	signer cose.Signer
}

// ParseIdentity parses PEM text that holds a private key and its certificate chain, leaf first.
func ParseIdentity(text []byte) (*Identity, error) {
	pair, err := tls.X509KeyPair(text, text)
	if err != nil {
		return nil, errors.New(strings.TrimPrefix(err.Error(), "tls: "))
	}
	if err := checkProfile(pair.Leaf); err != nil {
		return nil, err
	}
	key, _ := pair.PrivateKey.(crypto.Signer) // every key type that tls parses is a crypto.Signer
	signer, err := cose.NewSigner(selectAlgorithm(key.Public()), key)
	return &Identity{chain: pair.Certificate, signer: signer}, err
}

// checkProfile rejects a certificate that C2PA validators would reject.
func checkProfile(leaf *x509.Certificate) error {
	switch now := time.Now(); {
	case leaf.IsCA || bytes.Equal(leaf.RawIssuer, leaf.RawSubject):
		return errors.New("the first certificate is a CA certificate or self-signed: C2PA requires a leaf issued by a CA")
	case leaf.KeyUsage&x509.KeyUsageDigitalSignature == 0 || len(leaf.ExtKeyUsage)+len(leaf.UnknownExtKeyUsage) == 0 || slices.Contains(leaf.ExtKeyUsage, x509.ExtKeyUsageAny):
		return errors.New("the certificate requires the key usage digitalSignature and an extended key usage such as emailProtection")
	case now.Before(leaf.NotBefore) || now.After(leaf.NotAfter):
		return fmt.Errorf("the certificate is valid only from %s to %s", leaf.NotBefore.Format(time.DateOnly), leaf.NotAfter.Format(time.DateOnly))
	}
	return nil
}

func selectAlgorithm(publicKey crypto.PublicKey) cose.Algorithm {
	switch key := publicKey.(type) {
	case *ecdsa.PublicKey:
		return map[int]cose.Algorithm{256: cose.AlgorithmES256, 384: cose.AlgorithmES384, 521: cose.AlgorithmES512}[key.Params().BitSize]
	case ed25519.PublicKey:
		return cose.AlgorithmEdDSA
	default:
		return cose.AlgorithmPS256
	}
}

// GenerateIdentity returns PEM text for ParseIdentity: a key and a certificate issued by a temporary CA. Its signatures are
// valid but untrusted.
func GenerateIdentity(name string) ([]byte, error) {
	authorityKey, authorityErr := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	key, keyErr := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err := cmp.Or(authorityErr, keyErr); err != nil {
		return nil, err
	}
	notBefore, notAfter := time.Now().AddDate(0, 0, -1), time.Now().AddDate(validityYears, 0, 0)
	authority := &x509.Certificate{
		Subject: pkix.Name{CommonName: "Self-made authority of " + name}, NotBefore: notBefore, NotAfter: notAfter, SubjectKeyId: []byte(rand.Text())[:20],
		IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign,
	}
	leaf := &x509.Certificate{
		Subject: pkix.Name{CommonName: name, Organization: []string{name}}, NotBefore: notBefore, NotAfter: notAfter, SubjectKeyId: []byte(rand.Text())[:20],
		BasicConstraintsValid: true, KeyUsage: x509.KeyUsageDigitalSignature, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageEmailProtection},
	}
	certificate, certificateErr := x509.CreateCertificate(rand.Reader, leaf, authority, key.Public(), authorityKey)
	privateKey, err := x509.MarshalPKCS8PrivateKey(key)
	return append(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: privateKey}), pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate})...),
		cmp.Or(certificateErr, err)
}

// signClaim returns a COSE_Sign1 message with claim as its detached payload.
func (i *Identity) signClaim(claim []byte) ([]byte, error) {
	message := cose.NewSign1Message()
	message.Headers.Protected.SetAlgorithm(i.signer.Algorithm())
	if message.Headers.Protected[cose.HeaderLabelX5Chain] = i.chain; len(i.chain) == 1 {
		message.Headers.Protected[cose.HeaderLabelX5Chain] = i.chain[0]
	}
	message.Payload = claim
	if err := message.Sign(rand.Reader, nil, i.signer); err != nil {
		return nil, err
	}
	message.Payload = nil
	return message.MarshalCBOR()
}

// verifySignature verifies the signature of claim and returns the signing certificate.
func verifySignature(signature, claim []byte) (*x509.Certificate, error) {
	var message cose.Sign1Message
	if message.UnmarshalCBOR(signature) != nil {
		return nil, errMalformed
	}
	leafEntry := message.Headers.Protected[cose.HeaderLabelX5Chain]
	if chain, isList := leafEntry.([]any); isList && len(chain) > 0 {
		leafEntry = chain[0]
	}
	leafDER, _ := leafEntry.([]byte)
	certificate, err := x509.ParseCertificate(leafDER)
	if err != nil {
		return nil, errMalformed
	}
	verifier, err := cose.NewVerifier(selectAlgorithm(certificate.PublicKey), certificate.PublicKey)
	if message.Payload = claim; err != nil || message.Verify(nil, verifier) != nil {
		return nil, errors.New("invalid Content Credentials signature")
	}
	return certificate, nil
}
