package config_test

import (
	"crypto/ed25519"
	"io/fs"
	"os"
	"reflect"
	"strings"
	"testing"
	"time"

	"golang.org/x/crypto/ssh"

	"spiral/events"
	"spiral/events/config"
	"spiral/events/fault"
)

func requireHint(t *testing.T, err error) {
	t.Helper()
	if hint := fault.FindRemedy(err).Hint; err != nil && hint == "" {
		t.Errorf("error has no hint: %v", err)
	}
}

// FuzzCouncil replaces one file of a valid council. Loading must return a usable council or an error with a hint.
func FuzzCouncil(f *testing.F) {
	directory := os.DirFS("../../examples/newsroom")
	names := []string{events.SettingsFile, "departments/editor/allowlist.toml", "departments/editor/subscriptions.toml", "departments/writer/subscriptions.toml"}
	for i, name := range names {
		data, err := fs.ReadFile(directory, name)
		if err != nil {
			f.Fatal(err)
		}
		f.Add(uint8(i), data)
		if name == events.SettingsFile {
			f.Add(uint8(i), append(data, `[budget]
usd = 2.5
[[provider]]
name = "local"
base_url = "http://127.0.0.1:1/v1"
[[price]]
model = "local:a"
input = 1
output = 2
[[media]]
tool = "image"
model = "builtin"
`...))
		}
	}
	f.Fuzz(func(t *testing.T, fileIndex uint8, data []byte) {
		council, err := config.LoadUnsigned(func(name string) ([]byte, error) {
			if name == names[int(fileIndex)%len(names)] {
				return data, nil
			}
			return fs.ReadFile(directory, name)
		})
		if requireHint(t, err); err != nil {
			return
		}
		for _, path := range []string{"drafts/a.md", "edition/front-page.md", "rulings/a.md"} {
			if task := council.FindWriterTask(path); task != "" && council.SelectModel(task.Department(), events.Generator) == "" {
				t.Errorf("%s has no model", task)
			}
		}
		if council.FindDepartmentWithPower(config.Producer) == nil || len(council.Gates) == 0 {
			t.Error("accepted a council without a Producer or without gates")
		}
	})
}

func FuzzPolicy(f *testing.F) {
	f.Add([]byte("[routing]\npreset = 'uniform'\n"))
	f.Add([]byte("[[routing.route]]\nname = 'short'\nfrom = 0.0\nsteps = ['implement', 'review', 'merge']\n"))
	f.Fuzz(func(t *testing.T, data []byte) {
		policy, err := config.ReadPolicy("policy.toml", data)
		if requireHint(t, err); (policy == nil) == (err == nil) {
			t.Errorf("got %v and %v", policy, err)
		}
	})
}

func FuzzParseSkillIgnoresWindowsEncoding(f *testing.F) {
	f.Add("---\nname: a\ndescription: >\n  Does it.\nmetadata: {version: 1}\n---\nDo it.\n")
	f.Fuzz(func(t *testing.T, text string) {
		text = strings.TrimLeft(config.DecodeText([]byte(text)), "\ufeff")
		skill, err := config.ParseSkill("SKILL.md", text)
		if requireHint(t, err); err != nil {
			return
		}
		windowsText := config.DecodeText([]byte("\ufeff" + strings.ReplaceAll(text, "\n", "\r\n")))
		if reparsedSkill, err := config.ParseSkill("SKILL.md", windowsText); reparsedSkill != skill || skill.Description == "" {
			t.Errorf("%+v became %+v, %v", skill, reparsedSkill, err)
		}
	})
}

func FuzzRosterRoundTrip(f *testing.F) {
	key, err := ssh.NewPublicKey(make(ed25519.PublicKey, ed25519.PublicKeySize))
	if err != nil {
		f.Fatal(err)
	}
	line, err := (&config.Signer{Name: "owner", Role: config.Owner, Key: key.Marshal(), Login: "login"}).FormatLine()
	if err != nil {
		f.Fatal(err)
	}
	f.Add("# People\n" + line)
	f.Add(strings.Replace(line, `"git"`, `"git",valid-before="20200101000000Z"`, 1))
	read := func(text string) (config.Roster, error) {
		return config.ReadRoster(func(string) ([]byte, error) { return []byte(text), nil })
	}
	f.Fuzz(func(t *testing.T, text string) {
		roster, err := read(text)
		if requireHint(t, err); err != nil {
			return
		}
		for _, expected := range []config.Roster{roster, nil} {
			revisedText, err := config.UpdateRosterText(config.DecodeText([]byte(text)), expected, time.Unix(0, 0))
			if got, readErr := read(revisedText); err != nil || readErr != nil || !reflect.DeepEqual(got, expected) {
				t.Errorf("expected %+v, got %+v from %q: %v, %v", expected, got, revisedText, err, readErr)
			}
		}
	})
}

// Departments may write any patterns that do not overlap, so such patterns must never match the same path.
func FuzzPatternsMatchingOnePathOverlap(f *testing.F) {
	f.Add("shots/{scene}/", "*/roof/a*.md", "shots/roof/a1.md")
	f.Add("docs/{language!=en}/{page}.md", "docs/{language=fr,en}/", "docs/fr/a.md")
	f.Fuzz(func(t *testing.T, first, second, path string) {
		var a, b config.Pattern
		if a.UnmarshalText([]byte(first)) != nil || b.UnmarshalText([]byte(second)) != nil || !config.IsText([]byte(first+" "+second+" "+path)) {
			return
		}
		subject, matchesA := a.Match(path)
		if _, matchesB := b.Match(path); matchesA && matchesB && (!a.Overlaps(b) || !b.Overlaps(a)) {
			t.Error("both patterns match the path, but Overlaps returned false")
		}
		if matchesA && !strings.HasPrefix(path, a.Prefix(subject)) {
			t.Errorf("the match does not start with %q", a.Prefix(subject))
		}
	})
}
