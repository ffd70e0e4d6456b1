package config

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"strings"
	"time"

	"golang.org/x/crypto/ssh"

	"spiral/events"
)

// SignerRole determines what a key is authorized to sign.
type SignerRole string

// The signer roles. Owners and members are people.
const (
	Owner  SignerRole = "owner"
	Member SignerRole = "member"
	Agent  SignerRole = "department"
)

const (
	principalDomain = ".spiral"
	loginPrefix     = "forge-user="
	// revokedOptionPrefix starts the option that marks a revoked key. The line is kept so that git still verifies the key's
	// earlier commits.
	revokedOptionPrefix = "valid-before="
)

// Signer is one line of the roster.
type Signer struct {
	Name string
	Role SignerRole
	// Key is the public key in SSH's wire format.
	Key []byte
	// Login is the person's account on the forge, if one is bound.
	Login string
}

// IsPerson reports whether the signer is an owner or a member.
func (s *Signer) IsPerson() bool { return s.Role != Agent }

// Principal returns the signer's address in the roster and in commits.
func (s *Signer) Principal() string { return s.Name + "@" + string(s.Role) + principalDomain }

// Identity returns the signer in git's "Name <address>" form.
func (s *Signer) Identity() string { return s.Name + " <" + s.Principal() + ">" }

// FormatLine returns the signer's line in OpenSSH's allowed_signers format.
func (s *Signer) FormatLine() (string, error) {
	key, err := ssh.ParsePublicKey(s.Key)
	if err != nil {
		return "", err
	}
	line := fmt.Sprintf("%s namespaces=\"git\" %s %s", s.Principal(), key.Type(), base64.StdEncoding.EncodeToString(s.Key))
	if s.Login != "" {
		line += " " + loginPrefix + s.Login
	}
	return line + "\n", nil
}

// Roster is the list of active signers in .spiral/allowed_signers.
type Roster []Signer

// FindByKey returns the signer whose public key is key, or nil.
func (r Roster) FindByKey(key []byte) *Signer {
	return findFirst(r, func(s *Signer) bool { return bytes.Equal(s.Key, key) })
}

// FindByName returns the first signer of that name, or nil.
func (r Roster) FindByName(name string) *Signer {
	return findFirst(r, func(s *Signer) bool { return s.Name == name })
}

// FindFirstOwner returns the name of the first owner, or "" if there is none.
func (r Roster) FindFirstOwner() string {
	if owner := findFirst(r, func(s *Signer) bool { return s.Role == Owner }); owner != nil {
		return owner.Name
	}
	return ""
}

// FindByLogin returns the person with the given forge login, or nil.
func (r Roster) FindByLogin(login string) *Signer {
	return findFirst(r, func(s *Signer) bool { return login != "" && s.IsPerson() && strings.EqualFold(s.Login, login) })
}

// ReadRoster reads the roster without the rest of the council.
func ReadRoster(read Source) (Roster, error) {
	text, err := read.readText(events.RosterFile)
	if err != nil {
		return nil, err
	}
	var roster Roster
	for i, line := range strings.Split(text, "\n") {
		if line = strings.TrimSpace(line); line == "" || line[0] == '#' {
			continue
		}
		signer, isRevoked, ok := parseSigner(line)
		if !ok {
			return nil, newFileError(events.RosterFile, `invalid line %d: expected NAME@ROLE%s namespaces="git" KEY`, i+1, principalDomain)
		}
		if isRevoked {
			continue
		}
		if other := roster.FindByLogin(signer.Login); other != nil && other.Name != signer.Name {
			return nil, newFileError(events.RosterFile, "line %d gives %s the forge account of %s", i+1, signer.Name, other.Name)
		}
		sameName := roster.FindByName(signer.Name)
		if roster.FindByKey(signer.Key) != nil || sameName != nil && sameName.Role != signer.Role {
			return nil, newFileError(events.RosterFile, "line %d repeats a key, or gives %s a second role", i+1, signer.Name)
		}
		roster = append(roster, signer)
	}
	return roster, nil
}

func parseSigner(line string) (signer Signer, isRevoked, ok bool) {
	principal, rest, _ := strings.Cut(strings.TrimSpace(line), " ")
	name, domain, _ := strings.Cut(principal, "@")
	role, hasDomain := strings.CutSuffix(domain, principalDomain)
	key, comment, options, _, err := ssh.ParseAuthorizedKey([]byte(rest))
	if err != nil || !hasDomain || !namePattern().MatchString(name) {
		return signer, false, false
	}
	for _, option := range options {
		// Reject all other options, because git would enforce them and Spiral would not.
		if strings.HasPrefix(option, revokedOptionPrefix) {
			isRevoked = true
		} else if option != `namespaces="git"` {
			return signer, false, false
		}
	}
	signer = Signer{Name: name, Role: SignerRole(role), Key: key.Marshal()}
	if login, hasLogin := strings.CutPrefix(comment, loginPrefix); hasLogin {
		signer.Login = login
	}
	return signer, isRevoked, signer.Role == Owner || signer.Role == Member || signer.Role == Agent
}

// UpdateRosterText returns text with its active signers replaced by signers. A key that is not in signers is kept and marked as
// revoked from now. Comments are preserved.
func UpdateRosterText(text string, signers Roster, now time.Time) (string, error) {
	var out strings.Builder
	for line := range strings.Lines(text) {
		signer, isRevoked, ok := parseSigner(line)
		switch {
		case ok && signers.FindByKey(signer.Key) != nil:
			continue
		case ok && !isRevoked:
			activeLine, err := signer.FormatLine()
			if err != nil {
				return "", err
			}
			// Set valid-before to one minute after now, because the revoked key may sign the commit that revokes it.
			line = strings.Replace(activeLine, `"git"`, `"git",`+revokedOptionPrefix+now.Add(time.Minute).UTC().Format(`"20060102150405Z"`), 1)
		}
		out.WriteString(strings.TrimSuffix(line, "\n") + "\n")
	}
	for i := range signers {
		line, err := signers[i].FormatLine()
		if err != nil {
			return "", err
		}
		out.WriteString(line)
	}
	return out.String(), nil
}

// IsValidName reports whether name is a valid signer name.
func IsValidName(name string) bool { return namePattern().MatchString(name) }

// IsValidLogin reports whether login is a valid forge account name.
func IsValidLogin(login string) bool {
	return IsValidName(strings.ToLower(strings.ReplaceAll(login, ".", "-")))
}
