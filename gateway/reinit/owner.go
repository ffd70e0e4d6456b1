package reinit

import (
	"slices"
	"time"

	"spiral/events"
	"spiral/events/config"
	"spiral/events/fault"
	"spiral/gateway"
)

// FindOwner returns the name of an owner whose private key is on this machine, or "".
func FindOwner(g *gateway.Gateway) string {
	for _, signer := range g.State().Council().Roster {
		if signer.Role == config.Owner && g.Keys.HasKey(&signer) {
			return signer.Name
		}
	}
	return ""
}

// ListMissingDepartments returns the departments whose private keys are not on this machine.
func ListMissingDepartments(g *gateway.Gateway) []string {
	council := g.State().Council()
	return slices.DeleteFunc(slices.Clone(council.Order), func(name string) bool { return g.Keys.FindSigner(council.Roster, name) != nil })
}

// CheckNewOwner returns an error if name is invalid or belongs to a department.
func CheckNewOwner(g *gateway.Gateway, name string) error {
	if existingSigner := g.State().Council().Roster.FindByName(name); !config.IsValidName(name) || existingSigner != nil && !existingSigner.IsPerson() {
		return fault.New(fault.Usage, "invalid owner name %q", name).WithHint("Use lower-case letters, digits, - and _, and do not use a department's name.")
	}
	return nil
}

// ReplaceLostKeys returns the roster of a new log in which name is an owner. A key is generated for that person and for each
// department, unless this machine already has their key. Their other keys are revoked. createdSigners lists the new keys.
func ReplaceLostKeys(g *gateway.Gateway, name string) (roster gateway.Write, createdSigners []config.Signer, err error) {
	signers := slices.Clone(g.State().Council().Roster)
	for _, signerName := range append(ListMissingDepartments(g), name) {
		replacement := config.Signer{Name: signerName, Role: config.Agent}
		if existingSigner := signers.FindByName(signerName); existingSigner != nil {
			replacement.Login = existingSigner.Login
		}
		if signerName == name {
			replacement.Role = config.Owner
		}
		if localSigner := g.Keys.FindSigner(signers, signerName); localSigner != nil {
			replacement.Key = localSigner.Key
		} else {
			newSigner, err := g.Keys.GenerateSigner(signerName, replacement.Role)
			if err != nil {
				return roster, createdSigners, err
			}
			replacement.Key, createdSigners = newSigner.Key, append(createdSigners, newSigner)
		}
		signers = append(slices.DeleteFunc(signers, func(signer config.Signer) bool { return signer.Name == signerName }), replacement)
	}
	previousText, err := g.ReadFile(events.RosterFile)
	if err != nil {
		return roster, createdSigners, err
	}
	text, err := config.UpdateRosterText(config.DecodeText(previousText), signers, time.Now())
	return gateway.Write{Path: events.RosterFile, Text: text}, createdSigners, err
}
