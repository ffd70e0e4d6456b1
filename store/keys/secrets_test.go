package keys_test

import (
	"crypto/ed25519"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/hiddeco/sshsig"
	"golang.org/x/crypto/ssh"

	"spiral/events/fault"
	"spiral/store/credentials"
	"spiral/store/credentials/credentialstest"
	"spiral/store/keys"
)

const knownValue = "value-of-a-variable"

var token = credentialstest.GitHubToken(1)

func newSecrets() *keys.Secrets {
	secrets := new(keys.Secrets)
	secrets.Add("API_KEY", knownValue+"\n")
	secrets.Add("MULTILINE", "first line\nsecond line")
	secrets.Add("PLACEHOLDER", "not-needed")
	return secrets
}

func encodeUTF16(ascii string) string {
	return "\xff\xfe" + strings.Join(strings.Split(ascii, ""), "\x00") + "\x00"
}

func TestRedactFileReplacesEachSecretAndKeepsLineNumbers(t *testing.T) {
	secrets := newSecrets()
	for name, test := range map[string]struct{ path, text, expected string }{
		"no secret":       {"a.md", "The key is not-needed.", "The key is not-needed."},
		"variable":        {"a.md", knownValue + " and " + knownValue, "(withheld: API_KEY) and (withheld: API_KEY)"},
		"known format":    {"a.md", "Use " + token + " here.", "Use (withheld: github-pat) here."},
		"several lines":   {"a.md", "first line\nsecond line\nthird", "(withheld: MULTILINE)\n\nthird"},
		"UTF-16":          {"a.md", encodeUTF16("Use " + knownValue), "Use (withheld: API_KEY)"},
		"credential file": {".env", "A=1\n", "(withheld: credential-file)"},
	} {
		if got := secrets.RedactFile(test.path, test.text); got != test.expected {
			t.Errorf("%s: got %q, expected %q", name, got, test.expected)
		}
		if findings := secrets.Scan(test.path, test.text); (len(findings) > 0) != (test.text != test.expected) {
			t.Errorf("%s: findings = %+v", name, findings)
		}
	}
}

func TestCheckTextReportsTheLineButNotTheValue(t *testing.T) {
	for secret, canAllow := range map[string]bool{token: true, knownValue: false} {
		err := newSecrets().CheckText("a.md", "Title\n\n"+secret+"\n")
		cause, isSecretError := errors.AsType[*keys.SecretError](err)
		if !isSecretError || fault.FindKind(err) != fault.Refused || len(cause.Findings) != 1 || cause.Findings[0].Line != 3 {
			t.Fatalf("err = %v, expected a refusal for line 3", err)
		}
		if strings.Contains(err.Error(), secret) || fault.FindRemedy(err).Has(fault.AllowMatch) != canAllow {
			t.Errorf("err = %v with remedy %+v, expected allowable = %t", err, fault.FindRemedy(err), canAllow)
		}
	}
}

func TestAllowlistExemptsOnlyItsFingerprintsUntilRemoved(t *testing.T) {
	secrets := newSecrets()
	fingerprint := secrets.Scan("", token)[0].Fingerprint
	fingerprints := []credentials.Fingerprint{fingerprint, credentials.NewFingerprint(knownValue)}
	text := keys.ExtendAllowlist("", fingerprints)
	if extendedText := keys.ExtendAllowlist(text, fingerprints); extendedText != text {
		t.Errorf("listed fingerprints were added again:\n%s", extendedText)
	}
	removeAllowlist := secrets.AddAllowlist(keys.ParseAllowlist(text))
	for secret, isAllowed := range map[string]bool{token: true, credentialstest.GitHubToken(2): false, knownValue: false} {
		if err := secrets.CheckText("a.md", secret); (err == nil) != isAllowed {
			t.Errorf("CheckText returned %v, expected allowed = %t", err, isAllowed)
		}
	}
	if removeAllowlist(); secrets.CheckText("a.md", token) == nil {
		t.Error("the match is still allowed after the allowlist was removed")
	}
	for line, expected := range map[string]bool{strings.ToUpper(string(fingerprint)) + " a test key\r\n": true, "# " + string(fingerprint): false} {
		if keys.ParseAllowlist(line)(fingerprint) != expected {
			t.Errorf("line %q: expected allowed = %t", line, expected)
		}
	}
}

func TestACommitSignatureIsNotACredential(t *testing.T) {
	// For about one key in 500, the signature's base64 matches the pattern of a Square access token.
	for seed := range 20_000 {
		signer, err := ssh.NewSignerFromKey(ed25519.NewKeyFromSeed(fmt.Appendf(nil, "%032d", seed)))
		if err != nil {
			t.Fatal(err)
		}
		signature, err := sshsig.Sign(strings.NewReader("payload"), signer, sshsig.HashSHA256, "git")
		if err != nil {
			t.Fatal(err)
		}
		commit := "gpgsig " + strings.ReplaceAll(string(sshsig.Armor(signature)), "\n", "\n ") + "\nMessage\n"
		if len(credentials.FindMatches("", commit)) == 0 {
			continue
		}
		forged := "-----BEGIN SSH SIGNATURE-----\nAI" + "za" + credentialstest.RandomText(1, credentialstest.Base62, 35) + "\n-----END SSH SIGNATURE-----"
		for text, expectedCount := range map[string]int{commit: 0, commit + token: 1, forged: 1} {
			if findings := newSecrets().Scan("", text); len(findings) != expectedCount {
				t.Errorf("got %v, expected %d findings in:\n%s", findings, expectedCount, text)
			}
		}
		return
	}
	t.Fatal("no signature matched a pattern")
}
