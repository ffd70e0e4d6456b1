package project

import (
	"context"
	"slices"

	"spiral/events/fault"
	"spiral/store/consent"
)

// GrantConsents asks the Reporter to confirm the missing consents that the configuration requires, and stores them if confirmed.
// If a consent to run without a sandbox is missing and offersUnconfined is false, it warns instead of asking for that consent.
func (p *Project) GrantConsents(ctx context.Context, offersUnconfined bool) (GrantsAdded, error) {
	grants, unconfinedGrants, err := p.listMissingGrants(ctx)
	if err != nil {
		return GrantsAdded{}, err
	}
	omitsUnconfined := !offersUnconfined && len(unconfinedGrants) > 0
	if offersUnconfined {
		grants = append(grants, unconfinedGrants...)
	} else if omitsUnconfined {
		p.env.warn(fault.New(fault.Refused, "no sandbox starts on this machine, and unconfined commands need a separate permission").
			WithHint("Install bubblewrap, or name a container command in spiral.toml.").WithStep(fault.AllowUnconfined))
	}
	if len(grants) == 0 {
		return GrantsAdded{OmitsUnconfined: omitsUnconfined}, nil
	}
	if !p.env.selectReporter().Confirm(GrantsRequested{grants}) {
		return GrantsAdded{}, fault.New(fault.Refused, "no permission was granted").WithStep(fault.AllowAll)
	}
	for _, grant := range grants {
		if err := p.consents().Add(grant); err != nil {
			return GrantsAdded{}, err
		}
	}
	return GrantsAdded{grants, p.consents().File, omitsUnconfined}, nil
}

// listMissingGrants returns the missing consents, with those to run without a sandbox in unconfinedGrants.
func (p *Project) listMissingGrants(ctx context.Context) (grants, unconfinedGrants []consent.Grant, err error) {
	if grants, err = p.newCatalog().ListMissingGrants(p.Gateway); err != nil {
		return nil, nil, err
	}
	unconfinedGrants = p.newHost().ListSandboxGrants(ctx, p.Gateway.State())
	forges := []*ForgeAccess{p.LocateForge(p.Gateway.Repo.Origin)}
	if p.Council().Work != nil {
		code, err := p.OpenCode(ctx)
		if err != nil {
			return nil, nil, err
		}
		defer code.Close()
		codeGrants, _ := p.listCodeGrants(ctx, code)
		unconfinedGrants = append(unconfinedGrants, codeGrants[1:]...)
		grants, forges = append(grants, codeGrants[0]), append(forges, p.LocateCodeForge(ctx, code))
	}
	for _, access := range forges {
		if access != nil && access.Grant != "" && access.TokenVariable != "" && !slices.Contains(grants, access.Grant) {
			grants = append(grants, access.Grant)
		}
	}
	return slices.DeleteFunc(grants, p.consents().Has), slices.DeleteFunc(unconfinedGrants, p.consents().Has), nil
}
