// Package c2pa writes and checks Content Credentials in MP4 and PNG files: one manifest with a version 2
// claim, its actions, its ingredients and one hard binding. Files are streamed, never held in memory.
package c2pa

import (
	"strconv"
	"uuid"
)

// Generator is the claim generator name in the claims that Spiral writes.
const Generator = "Spiral"

const (
	actionsLabel    = "c2pa.actions.v2"
	ingredientLabel = "c2pa.ingredient.v3"
	assertionsLabel = "c2pa.assertions"
	claimLabel      = "c2pa.claim.v2"
	signatureLabel  = "c2pa.signature"
	algorithm       = "sha256"
)

// SourceType is an IPTC digital source type, which describes how media was created.
type SourceType string

// The SourceType values that Spiral writes.
const (
	Algorithmic SourceType = "http://cv.iptc.org/newscodes/digitalsourcetype/algorithmicMedia"
	Generated   SourceType = "http://cv.iptc.org/newscodes/digitalsourcetype/trainedAlgorithmicMedia"
	// Composite is media combined from several sources. PartlyGenerated is a composite with output of a generative model.
	Composite       SourceType = "http://cv.iptc.org/newscodes/digitalsourcetype/composite"
	PartlyGenerated SourceType = "http://cv.iptc.org/newscodes/digitalsourcetype/compositeSynthetic"
)

// Manifest is the content of the credentials.
type Manifest struct {
	Title       string
	Source      SourceType
	Ingredients []Ingredient
}

// Ingredient is one asset included in the file.
type Ingredient struct {
	Title        string `cbor:"dc:title"`
	Format       string `cbor:"dc:format"`
	InstanceID   string `cbor:"instanceID"`
	Description  string `cbor:"description,omitempty"`
	Relationship string `cbor:"relationship"`
}

type hashedURI struct {
	URL  string `cbor:"url"`
	Hash []byte `cbor:"hash"`
}

type claim struct {
	InstanceID string `cbor:"instanceID"`
	Generator  struct {
		Name string `cbor:"name"`
	} `cbor:"claim_generator_info"`
	Signature string      `cbor:"signature"`
	Created   []hashedURI `cbor:"created_assertions"`
	Title     string      `cbor:"dc:title"`
	Algorithm string      `cbor:"alg"`
}

type action struct {
	Action     string      `cbor:"action"`
	Source     SourceType  `cbor:"digitalSourceType,omitempty"`
	Parameters *parameters `cbor:"parameters,omitempty"`
}

type parameters struct {
	Ingredients []hashedURI `cbor:"ingredients"`
}

type actions struct {
	Actions []action `cbor:"actions"`
}

// assertionURI returns the URI by which a claim refers to an assertion in its own manifest.
func assertionURI(label string) string { return "self#jumbf=" + assertionsLabel + "/" + label }

// encodeStore builds the manifest store for a hard binding. The result's length does not depend on hash or signature values.
func (m *Manifest) encodeStore(identity *Identity, binding box) ([]byte, error) {
	var assertions []box
	addAssertion := func(assertion box) hashedURI {
		assertions = append(assertions, assertion)
		return hashedURI{URL: assertionURI(assertion.label), Hash: assertion.computeHash()}
	}
	var ingredientURIs []hashedURI
	for i, ingredient := range m.Ingredients {
		label := ingredientLabel
		if ingredient.Relationship = "componentOf"; i > 0 {
			label += "__" + strconv.Itoa(i)
		}
		ingredientURIs = append(ingredientURIs, addAssertion(newCBORBox(cborContent, label, ingredient)))
	}
	actionList := actions{[]action{{Action: "c2pa.created", Source: m.Source}}}
	if len(ingredientURIs) > 0 {
		actionList.Actions = append(actionList.Actions, action{Action: "c2pa.placed", Parameters: &parameters{ingredientURIs}})
	}
	label := "urn:c2pa:" + uuid.NewV4().String()
	c := claim{InstanceID: "xmp:iid:" + uuid.NewV4().String(), Signature: "self#jumbf=/c2pa/" + label + "/" + signatureLabel, Title: m.Title, Algorithm: algorithm}
	c.Generator.Name = Generator
	c.Created = append([]hashedURI{addAssertion(newCBORBox(cborContent, actionsLabel, actionList)), addAssertion(binding)}, ingredientURIs...)
	claimBox := newCBORBox(claimContent, claimLabel, c)
	signature, err := identity.signClaim(claimBox.content)
	manifest := box{kind: manifestContent, label: label, children: []box{
		{kind: assertionsContent, label: assertionsLabel, children: assertions}, claimBox, {kind: signatureContent, label: signatureLabel, content: signature},
	}}
	return box{kind: storeContent, label: "c2pa", children: []box{manifest}}.encodeSuperbox(), err
}
