package gateway

import (
	"cmp"

	"spiral/events"
	"spiral/events/config"
	"spiral/store/keys"
	"spiral/store/objects"
)

// FindCommitSigner returns the rostered signer whose key made a commit's signature, or nil.
func FindCommitSigner(commit *objects.Commit, roster config.Roster) *config.Signer {
	key, _ := keys.NewVerifier().Verify(commit.SplitSignature()) // a failed verification yields no key, which matches no roster entry
	return roster.FindByKey(key)
}

// IsSignedEvent reports whether commit has event trailers, valid or not, and is signed by a key on roster.
func IsSignedEvent(commit *objects.Commit, roster config.Roster) bool {
	return ClaimsEvent(commit) && FindCommitSigner(commit, roster) != nil
}

// ProducerActor returns the actor that records the bookkeeping events of council.
func ProducerActor(council *config.Council) events.Actor {
	return events.Actor{Name: council.FindDepartmentWithPower(config.Producer).Name, Role: events.Recorder}
}

// FindProducer returns the current Producer actor, and whether its private key is on this machine.
func (g *Gateway) FindProducer() (actor events.Actor, hasKey bool) {
	council := g.State().Council()
	actor = ProducerActor(council)
	return actor, g.Keys.FindSigner(council.Roster, actor.Name) != nil
}

// LoadDepartmentKey returns the roster entry and the private key of department.
func (g *Gateway) LoadDepartmentKey(department string) (*config.Signer, *keys.Key, error) {
	roster := g.State().Council().Roster
	signer := cmp.Or(g.Keys.FindSigner(roster, department), roster.FindByName(department))
	key, err := g.Keys.LoadKey(signer)
	return signer, key, err
}
