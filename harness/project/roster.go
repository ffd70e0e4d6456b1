package project

import (
	"context"
	"slices"

	"spiral/events"
	"spiral/events/config"
	"spiral/events/fault"
	"spiral/events/query"
	"spiral/gateway/actions"
	"spiral/store/keys"
)

// ListKeys returns the roster of timeline, with the location of each private key.
func (p *Project) ListKeys(timeline query.Timeline) (roster []query.RosterKey, _ error) {
	for _, signer := range timeline.State.Council().Roster {
		fingerprint, err := keys.ComputeFingerprint(signer.Key)
		if err != nil {
			return nil, err
		}
		roster = append(roster, query.RosterKey{
			Name: signer.Name, Role: string(signer.Role), Fingerprint: fingerprint, Login: signer.Login,
			File: p.Gateway.Keys.KeyPath(&signer), HasPrivateKey: p.Gateway.Keys.HasKey(&signer),
		})
	}
	return roster, nil
}

// AddKeyOptions describe a roster entry. For a person on the roster, an empty field keeps its value.
type AddKeyOptions struct {
	Name string
	// PublicKey is an SSH public key, or the name of a file that contains one.
	PublicKey string
	// Role is owner or member.
	Role       string
	ForgeLogin string
}

// AddKey adds a person to the roster, or changes their keys, role or forge login. It returns nil if nothing changes.
func (p *Project) AddKey(ctx context.Context, person *actions.Person, options AddKeyOptions) (_ *events.Event, err error) {
	signer := config.Signer{Name: options.Name, Role: config.SignerRole(options.Role), Login: options.ForgeLogin}
	if options.Role != "" && signer.Role != config.Owner && signer.Role != config.Member {
		return nil, fault.New(fault.Usage, "unknown role %q", options.Role).WithHint("Use owner or member.")
	}
	if signer.Key, err = p.env.readPublicKey(options.PublicKey); err != nil {
		return nil, err
	}
	return person.AddKey(ctx, signer)
}

// RotateKeys replaces the keys of the named signers with publicKey or, if that is empty, with keys that it generates.
// A member cannot change the roster, so rotating their own key only returns pendingKey, the new public key for an owner to record.
func (p *Project) RotateKeys(ctx context.Context, person *actions.Person, names []string, publicKey string) (event *events.Event, pendingKey string, _ error) {
	key, err := p.env.readPublicKey(publicKey)
	if err != nil {
		return nil, "", err
	}
	if key != nil || !slices.Equal(names, []string{person.Name}) || p.Council().Roster.FindByName(person.Name).Role != config.Member {
		event, err = person.RotateKeys(ctx, names, key)
		return event, "", err
	}
	signer, err := p.Gateway.Keys.GenerateSigner(person.Name, config.Member)
	if err != nil {
		return nil, "", err
	}
	pendingKey, err = keys.FormatPublicKey(signer.Key)
	return nil, pendingKey, err
}

// readPublicKey parses an SSH public key, or else reads one from the file of that name. It returns nil for an empty string.
func (e *Environment) readPublicKey(textOrFile string) ([]byte, error) {
	key, err := keys.ParsePublicKey(textOrFile)
	if textOrFile == "" || err == nil {
		return key, nil
	}
	if data, readErr := e.ReadInput(textOrFile); readErr == nil {
		key, err = keys.ParsePublicKey(string(data))
	}
	if err != nil {
		return nil, fault.New(fault.Usage, "invalid public key: %w", err).WithStep(fault.GivePublicKey)
	}
	return key, nil
}
