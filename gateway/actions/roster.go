package actions

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"spiral/events"
	"spiral/events/config"
	"spiral/events/fault"
	"spiral/events/state"
	"spiral/gateway"
	"spiral/store/keys"
	"spiral/store/objects"
)

// RequireOwner returns an error that names action, unless the person is an owner.
func (p *Person) RequireOwner(action string) error {
	roster := p.Gateway.State().Council().Roster
	switch signer := roster.FindByName(p.Name); {
	case signer == nil:
		return fault.New(fault.Refused, "%s is no longer on the roster", p.Name).WithHint("Ask %s to %s.", roster.FindFirstOwner(), action)
	case signer.Role != config.Owner:
		return fault.New(fault.Refused, "only an owner may %s, and you sign as the member %s", action, p.Name).WithHint("Ask %s to run the command.", roster.FindFirstOwner())
	}
	return nil
}

// UpdateConfig records an owner's change to configuration files. The event is nil if nothing would change.
func (p *Person) UpdateConfig(ctx context.Context, summary string, files ...events.File) (*events.Event, error) {
	if err := p.RequireOwner("change the configuration"); err != nil {
		return nil, err
	}
	s := p.Gateway.State()
	var edits []edit
	for _, file := range files {
		if lock := s.GetLock(file.Path); lock.Blob != objects.BlobHash(file.Text) {
			edits = append(edits, edit{gateway.Write{Path: file.Path, Text: file.Text}, lock.Blob})
		}
	}
	if len(edits) == 0 {
		return nil, s.Err()
	}
	return p.appendEvent(ctx, func(s *state.State) (gateway.Draft, error) { return draftEdits(s, edits, summary) })
}

// reviseRoster calls updateSigners with a copy of the current roster, and records the result.
func (p *Person) reviseRoster(ctx context.Context, summary string, updateSigners func(config.Roster) (config.Roster, error)) (*events.Event, error) {
	if err := p.RequireOwner("change the roster"); err != nil {
		return nil, err
	}
	previousText, err := p.Gateway.ReadFile(events.RosterFile)
	if err != nil {
		return nil, err
	}
	signers, err := updateSigners(slices.Clone(p.Gateway.State().Council().Roster))
	if err != nil {
		return nil, err
	}
	if signers.FindFirstOwner() == "" {
		return nil, fault.New(fault.Refused, "the change would leave the project without an owner").WithStep(fault.AddOwner)
	}
	text, err := config.UpdateRosterText(config.DecodeText(previousText), signers, time.Now())
	if err != nil {
		return nil, err
	}
	return p.UpdateConfig(ctx, summary, events.File{Path: events.RosterFile, Text: text})
}

// AddKey adds person to the roster, or gives an existing person another key, role or forge account. Empty fields keep their
// current values. A new person without a key can act only through comments relayed from the forge.
func (p *Person) AddKey(ctx context.Context, person config.Signer) (*events.Event, error) {
	switch person.Login = strings.TrimPrefix(person.Login, "@"); {
	case !config.IsValidName(person.Name):
		return nil, fault.New(fault.Usage, "invalid roster name %q", person.Name).WithHint("Use lower-case letters, digits, - and _.")
	case person.Login != "" && !config.IsValidLogin(person.Login):
		return nil, fault.New(fault.Usage, "invalid forge login %q", person.Login).WithHint("Specify the login exactly as the forge displays it.")
	}
	return p.reviseRoster(ctx, describeAddition(p.Gateway.State().Council().Roster, &person), func(roster config.Roster) (config.Roster, error) {
		if err := checkAddition(roster, &person); err != nil {
			return nil, err
		}
		if existingSigner := roster.FindByName(person.Name); existingSigner != nil {
			person.Role, person.Login = cmp.Or(person.Role, existingSigner.Role), cmp.Or(person.Login, existingSigner.Login)
		} else if person.Role = cmp.Or(person.Role, config.Member); person.Key == nil {
			// Generate a placeholder public key, because every roster line requires a key.
			signer, err := generateKeylessSigner(person.Name, person.Role)
			if err != nil {
				return nil, err
			}
			person.Key = signer.Key
		}
		for i := range roster {
			if roster[i].Name == person.Name {
				roster[i].Role, roster[i].Login = person.Role, person.Login
			}
		}
		if person.Key != nil && roster.FindByKey(person.Key) == nil {
			roster = append(roster, person)
		}
		return roster, nil
	})
}

// generateKeylessSigner returns a signer with a new public key, whose private key is discarded.
func generateKeylessSigner(name string, role config.SignerRole) (config.Signer, error) {
	key, err := keys.GenerateKey()
	if err != nil {
		return config.Signer{}, err
	}
	return config.Signer{Name: name, Role: role, Key: key.Public()}, nil
}

// describeAddition returns the event's summary, which distinguishes a new person from a new key for an existing person.
func describeAddition(roster config.Roster, person *config.Signer) string {
	switch existingSigner := roster.FindByName(person.Name); {
	case existingSigner == nil:
		return fmt.Sprintf("Added the %s %s.", cmp.Or(person.Role, config.Member), person.Name)
	case person.Key != nil && roster.FindByKey(person.Key) == nil:
		return fmt.Sprintf("Gave the %s %s another key.", cmp.Or(person.Role, existingSigner.Role), person.Name)
	default:
		return fmt.Sprintf("Changed the role or forge account of %s.", person.Name)
	}
}

func checkAddition(roster config.Roster, person *config.Signer) error {
	existingSigner, keyOwner, loginOwner := roster.FindByName(person.Name), roster.FindByKey(person.Key), roster.FindByLogin(person.Login)
	switch {
	case existingSigner != nil && !existingSigner.IsPerson():
		return fault.New(fault.Refused, "%s is a department", person.Name).WithStep(fault.RenameOrRotateKey, person.Name)
	case keyOwner != nil && keyOwner.Name != person.Name:
		return fault.New(fault.Refused, "the key already belongs to %s", keyOwner.Name).WithHint("Each signer needs a key of their own.")
	case loginOwner != nil && loginOwner.Name != person.Name:
		return fault.New(fault.Refused, "forge account %s already belongs to %s", person.Login, loginOwner.Name).WithHint("Each person needs an account of their own.")
	case existingSigner == nil && person.Key == nil && person.Login == "":
		return fault.New(fault.Usage, "%s needs a key or a forge account", person.Name).WithStep(fault.GiveKeyOrLogin)
	case existingSigner == nil && person.Key == nil && person.Role == config.Owner:
		return fault.New(fault.Usage, "an owner needs a key").WithStep(fault.GivePublicKey)
	}
	return nil
}

func newUnknownSignerError(name string) error {
	return fault.New(fault.Failed, "%s is not on the roster", name).WithStep(fault.ListRoster)
}

// RevokeSigner removes a person, or the key with the given fingerprint, from the roster. Earlier events stay valid.
func (p *Person) RevokeSigner(ctx context.Context, nameOrFingerprint string) (*events.Event, error) {
	return p.reviseRoster(ctx, "Revoked "+nameOrFingerprint+".", func(roster config.Roster) (config.Roster, error) {
		isRevoked := func(signer config.Signer) bool {
			fingerprint, _ := keys.ComputeFingerprint(signer.Key) // the key was validated when the roster was parsed
			return signer.Name == nameOrFingerprint || fingerprint == nameOrFingerprint
		}
		index := slices.IndexFunc(roster, isRevoked)
		if index < 0 {
			return nil, newUnknownSignerError(nameOrFingerprint)
		}
		name := roster[index].Name
		if roster = slices.DeleteFunc(roster, isRevoked); p.Gateway.State().Council().FindDepartment(name) != nil && roster.FindByName(name) == nil {
			return nil, fault.New(fault.Refused, "department %s needs a key", name).WithStep(fault.RotateKey, name)
		}
		return roster, nil
	})
}

// RotateKeys replaces all keys of each signer in names with publicKey or, if that is nil, with a new key stored on this machine.
func (p *Person) RotateKeys(ctx context.Context, names []string, publicKey []byte) (*events.Event, error) {
	var generatedSigners []config.Signer
	event, err := p.reviseRoster(ctx, "Replaced the key of "+strings.Join(names, ", ")+".", func(roster config.Roster) (config.Roster, error) {
		for _, name := range names {
			existingSigner := roster.FindByName(name)
			if existingSigner == nil {
				return nil, newUnknownSignerError(name)
			}
			rotatedSigner := *existingSigner
			if rotatedSigner.Key = publicKey; publicKey == nil {
				if existingSigner.IsPerson() && name != p.Name {
					return nil, fault.New(fault.Usage, "only %s should hold the private key of %[1]s", name).WithStep(fault.RequestRotation)
				}
				newSigner, err := p.Gateway.Keys.GenerateSigner(name, existingSigner.Role)
				if err != nil {
					return nil, err
				}
				rotatedSigner.Key, generatedSigners = newSigner.Key, append(generatedSigners, newSigner)
			}
			roster = append(slices.DeleteFunc(roster, func(signer config.Signer) bool { return signer.Name == name }), rotatedSigner)
		}
		return roster, nil
	})
	// Remove the generated keys, except after a write failure, when the event may have been written.
	if err != nil && len(generatedSigners) > 0 {
		if kind := fault.FindKind(err); kind != fault.Failed || len(generatedSigners) < len(names) {
			return nil, cmp.Or(p.Gateway.Keys.RemoveKeys(generatedSigners), err)
		}
	}
	return event, err
}
