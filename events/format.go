package events

import (
	"encoding/json"
	"reflect"
)

// IsValidInFormat reports whether t is an event type of the given log format.
func (t Type) IsValidInFormat(format int) bool { return t.IsValid() && t.MinFormat() <= format }

// extendedPayload is a payload with fields that format 3 added to its type.
type extendedPayload interface {
	// listFormat3Fields returns a pointer to each field that format 3 added.
	listFormat3Fields() []any
}

func (p *Genesis) listFormat3Fields() []any         { return []any{&p.Previous} }
func (p *Reconfiguration) listFormat3Fields() []any { return []any{&p.MergedBy} }
func (p *Reservation) listFormat3Fields() []any {
	return []any{&p.IsHosted, &p.Shares, &p.Tier, &p.ReviewedAsset}
}
func (p *Settlement) listFormat3Fields() []any { return []any{&p.Basis, &p.Savings, &p.Asset.Content} }
func (p *Wake) listFormat3Fields() []any {
	return []any{&p.Offers, &p.Asks, &p.Relocations, &p.Guesses, &p.Commands, &p.Batch}
}
func (p *Revision) listFormat3Fields() []any { return []any{&p.Moves, &p.IsContained, &p.Rationale} }
func (p *Flag) listFormat3Fields() []any     { return []any{&p.AgainstQuote, &p.Origin} }
func (p *Ruling) listFormat3Fields() []any   { return []any{&p.OrderFor, &p.IsContained} }
func (p *Proposal) listFormat3Fields() []any { return []any{&p.Moves} }
func (p *Fork) listFormat3Fields() []any     { return []any{&p.Title} }
func (p *Ask) listFormat3Fields() []any      { return []any{&p.Note, &p.Assets, &p.FailedChecks} }
func (p *Evidence) listFormat3Fields() []any { return []any{&p.Path, &p.Line, &p.Tests, &p.Holds} }

func (p *Triage) listFormat3Fields() []any { return p.Routing.listFormat3Fields() }

func (r *Routing) listFormat3Fields() (fields []any) {
	if r == nil {
		return nil
	}
	for i := range r.Measure.Files {
		fields = append(fields, &r.Measure.Files[i].Kind, &r.Measure.Files[i].Patch)
	}
	return fields
}

func (p *Item) listFormat3Fields() []any { return []any{&p.Pull} }
func (p *CodeChange) listFormat3Fields() []any {
	return append(p.Routing.listFormat3Fields(), &p.BranchTip, &p.Adoption, &p.Conflicts, &p.IsRefactor)
}

func (p *Manifest) listFormat3Fields() []any {
	fields := []any{&p.SelectedBy, &p.Asset.Content, &p.Recipe.Source.Content, &p.Recipe.EndFrame, &p.Recipe.Parameters.Direction, &p.Recipe.Parameters.Language}
	for i := range p.Recipe.References {
		fields = append(fields, &p.Recipe.References[i].Label, &p.Recipe.References[i].IsAdvisory)
	}
	return fields
}

func (p *Promotion) listFormat3Fields() []any {
	fields := []any{&p.Relocations, &p.WokenTasks}
	for i := range p.Tasks {
		fields = append(fields, &p.Tasks[i].Guesses)
	}
	for i := range p.Disputes {
		fields = append(append(fields, &p.Disputes[i].Anchor), p.Disputes[i].Flag.listFormat3Fields()...)
	}
	return fields
}

// MinFormat returns the lowest log format that supports the type of payload and each of its non-zero fields.
func MinFormat(payload Payload) int {
	switch payload := payload.(type) {
	case *Superseded:
		if original := payload.DecodeOriginal(); original != nil {
			return MinFormat(original)
		}
	case extendedPayload:
		for _, field := range payload.listFormat3Fields() {
			if !reflect.ValueOf(field).Elem().IsZero() {
				return 3
			}
		}
	}
	return payload.Type().MinFormat()
}

// RestrictToFormat removes from the original payload the fields that format does not support.
func (p *Superseded) RestrictToFormat(format int) (err error) {
	original, isExtended := p.DecodeOriginal().(extendedPayload)
	if !isExtended || MinFormat(p) <= format {
		return nil
	}
	for _, field := range original.listFormat3Fields() {
		reflect.ValueOf(field).Elem().SetZero()
	}
	p.Payload, err = json.Marshal(original)
	return err
}

// DeriveUpgradeKey returns the key that marks an event with the given cause as an upgrade. The marker is a key because older
// programs would reject an unknown payload field before they could report the unsupported format.
func DeriveUpgradeKey(cause ID) Key { return NewKey("upgrade", cause.String()) }

// IsUpgrade reports whether `spiral upgrade` made the event.
func (e *Event) IsUpgrade() bool { return e.Key == DeriveUpgradeKey(e.Cause) }
