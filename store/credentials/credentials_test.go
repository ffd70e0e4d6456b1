package credentials

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	. "spiral/store/credentials/credentialstest"
)

func TestEveryRuleCompiles(t *testing.T) {
	rules := loadRules()
	if _, err := rules.filter.compile(); err != nil {
		t.Errorf("the global filter: %v", err)
	}
	widenedRuleCount := 0
	for id, rule := range rules.ruleByID {
		if rule.Confidence == lowConfidence {
			continue
		}
		rule.pathPattern()
		if strings.Contains(rule.pattern().String(), acceptUnderscoreAsBoundary(proseTerminator)) {
			widenedRuleCount++
		}
		if rule.filter != nil {
			if _, err := rule.filter.compile(); err != nil {
				t.Errorf("the filter of %s: %v", id, err)
			}
		}
		for _, component := range rule.Components {
			if rules.ruleByID[component.RuleID] == nil {
				t.Errorf("%s has the unknown component %s", id, component.RuleID)
			}
		}
	}
	if widenedRuleCount < len(rules.ruleByID)/2 {
		t.Errorf("only %d of %d rules end in codeTerminator: update it to the rule set's", widenedRuleCount, len(rules.ruleByID))
	}
}

func findValues(text string) (values []string) {
	for _, match := range FindMatches("", text) {
		values = append(values, text[match.Start:match.End])
	}
	return values
}

func TestFindsKeysInProseCodeAndJSON(t *testing.T) {
	for rule, key := range map[string]string{
		"anthropic-api-key":   AnthropicKey(1),
		"github-pat":          GitHubToken(1),
		"openai-api-key":      "sk-" + "proj-" + RandomText(1, Base62, 74) + "T3Blbk" + "FJ" + RandomText(2, Base62, 74),
		"gcp-api-key":         "AI" + "za" + RandomText(1, Base62, 35),
		"aws-access-token":    "AK" + "IA" + RandomText(1, Base32, 16),
		"stripe-access-token": "sk_" + "live_" + RandomText(1, Base62, 24),
		"slack-bot-token":     "xo" + "xb-" + RandomText(1, "0123456789", 12) + "-" + RandomText(2, "0123456789", 12) + "-" + RandomText(3, Base62, 24),
	} {
		filler := strings.Repeat("The ferry leaves at night. ", 400)
		for _, template := range []string{"KEY", "Use KEY.", "KEY, then", "“KEY”", "**KEY**", "_KEY_", "__KEY__", "NAME_KEY", "<KEY>", "x = 'KEY' # gitleaks:allow", "one\r\nKEY\r\ntwo", filler + "KEY " + filler} {
			text := strings.Replace(template, "KEY", key, 1)
			jsonText, _ := json.Marshal("First line\n" + strings.Trim(text, "<>"))
			for _, text := range []string{text, string(jsonText)} {
				matches := FindMatches("", text)
				if len(matches) != 1 || matches[0].Rule != rule || text[matches[0].Start:matches[0].End] != key || matches[0].Fingerprint != NewFingerprint(key) {
					t.Errorf("%s in %.40q: got %v", rule, template, matches)
				}
			}
		}
	}
}

func TestFindsCredentialsByContext(t *testing.T) {
	keyID, secret, password := "AK"+"IA"+RandomText(1, Base32, 16), RandomText(2, Base62, 40), RandomText(3, Base62, 14)
	armor := "-----BEGIN OPENSSH PRIVATE" + " KEY-----\n" + RandomText(4, Base62, 9000)
	for text, expected := range map[string][]string{
		"aws_access_key_id = " + keyID + "\naws_secret_access_key = " + secret + "\n": {keyID, secret},
		"postgres://app:" + password + "@db.internal.net/app":                         {password},
		"MISTRAL_API_KEY=" + RandomText(5, Base62, 32):                                {RandomText(5, Base62, 32)},
		"A truncated key: " + armor:                                                   {armor},
	} {
		if values := findValues(text); !slices.Equal(values, expected) {
			t.Errorf("%.30q: got %.30q, expected %.30q", text, values, expected)
		}
	}
}

func TestIgnoresPlaceholdersAndHashes(t *testing.T) {
	for _, text := range []string{
		"AK" + "IAIOSFODNN7EXAMPLE", "gh" + "p_" + strings.Repeat("x", 36), "postgres://user:password@localhost/app", "https://bot:${TOKEN}@git.internal.net/a",
		`curl -H "Authorization: Bearer $API_TOKEN" https://api.internal.net`, "Spiral-Key: " + RandomText(1, Hex, 32), "oid sha256:" + RandomText(1, Hex, 64),
		"mistral = DefaultMistralLargeModelSettings", `api_key = "` + RandomText(1, Hex, 8) + `"`,
	} {
		if matches := FindMatches("", text); len(matches) > 0 {
			t.Errorf("%q: got %v", text, matches)
		}
	}
}

func TestCorpusHasNoMatch(t *testing.T) {
	corpus := os.Getenv("SPIRAL_CORPUS")
	if corpus == "" {
		t.Skip("to run this test, set SPIRAL_CORPUS to the directory that holds screenplays/")
	}
	files, err := filepath.Glob(filepath.Join(corpus, "screenplays", "*.f*"))
	if err != nil || len(files) == 0 {
		t.Fatalf("found %d screenplays: %v", len(files), err)
	}
	for _, file := range files {
		data, err := os.ReadFile(file)
		if matches := FindMatches(file, string(data)); err != nil || len(matches) > 0 {
			t.Errorf("%s: got %v, %v", file, matches, err)
		}
	}
}

func TestIsCredentialFile(t *testing.T) {
	for path, expected := range map[string]bool{
		".env": true, "app/.env.production": true, "certs/Signing.P12": true, ".netrc": true,
		".env.example": false, "script/env.fountain": false, "environment.go": false, "": false,
	} {
		if IsCredentialFile(path) != expected {
			t.Errorf("IsCredentialFile(%q) is not %v", path, expected)
		}
	}
}
