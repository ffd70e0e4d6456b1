package routing

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
)

// Revision contains the metrics of one wake's change to the council's artifacts.
type Revision struct {
	Paths []string
	// EditedBytes is the number of changed bytes in the wake's inputs and outputs.
	EditedBytes int
	// AddsOrDeletesFile is true if a file was created or deleted. IsRequested is true if a FLAG or a person requested the
	// change.
	AddsOrDeletesFile, IsRequested bool
	// FrozenPath is a frozen artifact in the blast radius, and PaidAsset is a paid asset that the change may make stale.
	FrozenPath, PaidAsset string
}

// The risk scores of a revision. The size factor is trivialRisk at 60 bytes, half of ordinaryRisk at halfwayBytes, and always
// below ordinaryRisk.
const (
	trivialRisk  = 0.2
	ordinaryRisk = 0.5
	costlyRisk   = 0.6
	halfwayBytes = 90
)

// describeImpact describes the paid asset or frozen artifact that the revision affects, or returns "".
func (r *Revision) describeImpact() string {
	switch {
	case r.PaidAsset != "":
		return fmt.Sprintf("it reaches %s, which was paid for", r.PaidAsset)
	case r.FrozenPath != "":
		return fmt.Sprintf("it reaches %s, which is frozen", r.FrozenPath)
	}
	return ""
}

// RouteRevision scores r and selects its route. It ignores the default sensitive classes, which apply only to code.
func (p *Policy) RouteRevision(r *Revision) Decision {
	sizeFactor := Factor{Name: "size", Floor: roundScore(ordinaryRisk * float64(r.EditedBytes) / float64(r.EditedBytes+halfwayBytes)), Reason: fmt.Sprintf("%d bytes differ", r.EditedBytes)}
	if r.AddsOrDeletesFile {
		sizeFactor.Floor, sizeFactor.Reason = ordinaryRisk, "a whole file comes or goes"
	}
	factors := []Factor{sizeFactor}
	if r.IsRequested {
		factors = append(factors, Factor{Name: "provenance", Floor: trivialRisk, Reason: "a FLAG or a person called for it"})
	}
	if reason := r.describeImpact(); reason != "" {
		factors = append(factors, Factor{Name: "blast_radius", Floor: costlyRisk, Reason: reason})
	}
	for _, class := range p.Sensitive {
		if index := slices.IndexFunc(r.Paths, func(path string) bool { return HasPathPrefix(class.Paths, path) }); index >= 0 {
			factors = append(factors, Factor{Name: "sensitivity", Floor: class.Floor, Reason: fmt.Sprintf("%s is among %s", r.Paths[index], class.Name)})
		}
	}
	slices.SortStableFunc(factors, func(a, b Factor) int { return cmp.Compare(b.Floor, a.Floor) })
	return p.SelectRoute(Risk{Score: factors[0].Floor, Factors: factors})
}

// ValidateForRevisions returns an error if the policy uses settings that apply only to work items.
func (p *Policy) ValidateForRevisions() error {
	isCodeSpecific := func(class SensitiveClass) bool { return len(class.Words) > 0 || class.Points != 0 }
	if len(p.Routes) == 0 || p.Caution != nil || p.Unknown != nil || slices.ContainsFunc(p.Sensitive, isCodeSpecific) {
		return errors.New("requires explicit routes, and must not set `caution`, `unknown`, `words` or `points`, in a project without [work]")
	}
	for _, route := range p.Routes {
		for _, step := range route.Steps {
			if !slices.Contains([]Step{Implement, Review, Escalate, Merge}, step) {
				return fmt.Errorf("names the step %q, and without [work] there are only implement, review, escalate and merge", step)
			}
		}
	}
	return nil
}
