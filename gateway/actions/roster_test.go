package actions_test

import (
	"testing"

	"spiral/events/config"
	"spiral/events/fault"
	"spiral/gateway/actions"
	. "spiral/gateway/gatewaytest"
)

// addPerson adds a person to the roster, and stores that person's private key in c.Keys.
func addPerson(t *testing.T, c *Clone, name string, role config.SignerRole) *actions.Person {
	signer, err := c.Keys.GenerateSigner(name, role)
	Must(t, err)
	_, err = c.Person.AddKey(t.Context(), signer)
	Must(t, err)
	return &actions.Person{Gateway: c.Gateway, Name: name}
}

func findSigner(c *Clone, name string) *config.Signer {
	return c.Gateway.State().Council().Roster.FindByName(name)
}

func TestInvalidRosterChangeIsNotRecorded(t *testing.T) {
	c := NewClone(t, nil)
	member := addPerson(t, c, "bob", config.Member)
	c.AddForgeUser("alice")
	previousHead := c.Head()
	for name, test := range map[string]struct {
		signer config.Signer
		kind   fault.Kind
	}{
		"invalid name":           {config.Signer{Name: "Dee Lee", Login: "dee"}, fault.Usage},
		"no key and no login":    {config.Signer{Name: "dee"}, fault.Usage},
		"owner without a key":    {config.Signer{Name: "dee", Login: "dee", Role: config.Owner}, fault.Usage},
		"name of a department":   {config.Signer{Name: "writer", Login: "dee"}, fault.Refused},
		"key of another person":  {config.Signer{Name: "dee", Key: findSigner(c, "bob").Key}, fault.Refused},
		"login of another":       {config.Signer{Name: "dee", Login: "@alice"}, fault.Refused},
		"demotion of last owner": {config.Signer{Name: Owner, Role: config.Member}, fault.Refused},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := c.Person.AddKey(t.Context(), test.signer)
			RequireFault(t, err, test.kind)
		})
	}
	_, err := c.Person.RevokeSigner(t.Context(), Owner)
	RequireFault(t, err, fault.Refused, fault.AddOwner)
	_, err = c.Person.RevokeSigner(t.Context(), "writer")
	RequireFault(t, err, fault.Refused, fault.RotateKey)
	_, err = c.Person.RevokeSigner(t.Context(), "dee")
	RequireFault(t, err, fault.Failed, fault.ListRoster)
	_, err = c.Person.RotateKeys(t.Context(), []string{"bob"}, nil)
	RequireFault(t, err, fault.Usage, fault.RequestRotation)
	_, err = member.RevokeSigner(t.Context(), "alice")
	RequireFault(t, err, fault.Refused)
	requireHead(t, c, previousHead)
}

func TestRevocationAndRotationKeepEarlierEventsValid(t *testing.T) {
	c := NewClone(t, nil)
	member, oldKey := addPerson(t, c, "bob", config.Member), findSigner(c, "writer").Key
	_, err := member.AddNote(t.Context(), Story, "", "Before the revocation.")
	Must(t, err)
	_, err = c.Person.RevokeSigner(t.Context(), "bob")
	Must(t, err)
	_, err = member.AddNote(t.Context(), Story, "", "After the revocation.")
	RequireFault(t, err, fault.Refused)

	_, err = c.Person.RotateKeys(t.Context(), []string{"writer"}, nil)
	if Must(t, err); c.Gateway.State().Council().Roster.FindByKey(oldKey) != nil {
		t.Error("the writer's old key is still on the roster")
	}
	c.WriteAsDepartment(Story, "Signed with the new key.\n")
	c.VerifyRepo()
}
