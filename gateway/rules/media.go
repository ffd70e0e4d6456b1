package rules

import (
	"strings"

	"spiral/events"
	"spiral/events/config"
	"spiral/events/fault"
	"spiral/events/state"
)

// CheckAssetName returns a violation unless name is a valid path for a pointer file on every platform.
func CheckAssetName(name string) *Violation {
	for part := range strings.SplitSeq(name, "/") {
		if findPortabilityProblem(part) != "" || part[0] == '.' || len(name) > maxPathLength/2 {
			return NewViolation(Media, "invalid asset name %q", events.TruncateLine(name, 100))
		}
	}
	return nil
}

func (c *checker) checkTool(tool events.MediaTool) *Violation {
	if c.department == nil || !c.department.CanUseTool(tool) || tool == events.Music && c.council.Format < 3 {
		return &Violation{Rule: Media, Detail: c.signer.Name + " may not use the tool " + string(tool), Remedy: fault.Remedy{Hint: "An owner lists it under `tools` in the department's allowlist.toml."}}
	}
	return nil
}

func (c *checker) checkRender(render *events.Render) *Violation {
	if violation := c.checkTool(render.Tool); violation != nil {
		return violation
	}
	if render.Tool == events.Video && c.Cost.USD > 0 {
		if len(render.Locks) == 0 || len(c.parentState.ListChangedPaths(render.Locks)) > 0 || c.parentState.FindUnfrozenPath(render.Locks) != "" {
			return NewViolation(Media, "paid video requires locks that are frozen and at their current versions, and the reservation has %v", render.Locks)
		}
	}
	return CheckAssetName(render.Name)
}

func (c *checker) checkApprovalAsk(ask *events.Ask) *Violation {
	if ask.Kind != events.AssetApproval || len(ask.Assets) == 0 || !c.department.HasPower(config.Producer) || !ask.Blocking || ask.Guess != events.Accept {
		return NewViolation(Debate, "an ASK that lists assets must have the kind %q and the guess %q, be opened by the Producer, and block the gate", events.AssetApproval, events.Accept)
	}
	return CheckAsk(ask)
}

func (c *checker) checkJob(job *events.Job) *Violation {
	reservation, isOpen := c.parentState.GetReservation(c.Cause)
	if !isOpen || reservation.Name == "" && reservation.Tier != events.BatchTier || reservation.Account.Department != c.signer.Name || isBlank(job.ID) {
		return NewViolation(Media, "a job needs an ID, and its cause must be an open render or batch reservation of %s", c.signer.Name)
	}
	return nil
}

func (c *checker) checkManifest(manifest *events.Manifest) *Violation {
	if violation := c.checkManifestFields(manifest); violation != nil {
		return violation
	}
	previousAsset := c.parentState.GetNamedAsset(manifest.Name)
	if violation := c.checkAssetOrigin(manifest, previousAsset); violation != nil {
		return violation
	}
	return c.checkPointers(manifest, previousAsset)
}

func (c *checker) checkManifestFields(manifest *events.Manifest) *Violation {
	asset := manifest.Asset
	if violation := CheckAssetName(manifest.Name); violation != nil {
		return violation
	}
	if asset.IsZero() || asset.Size <= 0 || asset.DurationMillis < 0 || asset.Format.MIME() == "" {
		return NewViolation(Media, "the asset of manifest %s must have a hash, a positive size and a known format", manifest.Name)
	}
	for _, lock := range manifest.Locks {
		if c.parentState.GetLock(lock.Path).Version == 0 {
			return NewViolation(Media, "the manifest's lock path %q has no recorded version", lock.Path)
		}
	}
	return nil
}

func (c *checker) checkAssetOrigin(manifest *events.Manifest, previousAsset state.NamedAsset) *Violation {
	_, isCandidate := c.parentState.FindCandidate(manifest.Order, manifest.Call)
	isSelection := manifest.Creator == "" && (isCandidate || manifest.SelectedBy != "")
	if isSelection {
		if violation := c.checkSelection(manifest); violation != nil || c.department == nil {
			return violation
		}
	}
	switch {
	case manifest.Creator != "" && c.signer.Role != config.Owner:
		return NewViolation(Media, "only an owner may copy an asset from a fork")
	case c.department == nil && manifest.Creator == "" && (!manifest.Call.IsZero() || !manifest.Order.IsZero()):
		return NewViolation(Media, "the manifest of the imported file %s must not refer to a call or an order", manifest.Name)
	case c.department == nil:
		return nil
	case !isSelection && c.parentState.GetSettlementAsset(manifest.Call) != manifest.Asset || !manifest.Recipe.Tool.CanProduce(manifest.Asset.Format) || manifest.IsReference:
		return NewViolation(Media, "asset %s must be the result of a call that was reserved and settled", manifest.Name)
	case previousAsset.ByPerson && previousAsset.IsUsable():
		return NewViolation(Protected, "%s may not replace %s: a person imported it", c.department.Name, manifest.Name)
	}
	return c.checkTool(manifest.Recipe.Tool)
}

func (c *checker) checkPointers(manifest *events.Manifest, previousAsset state.NamedAsset) *Violation {
	expectedTextByPath := map[string]string{events.MediaAttributesFile: events.MediaAttributes, manifest.Asset.PointerPath(manifest.Name): manifest.Asset.FormatLFSPointer()}
	for _, change := range c.Changes {
		_, isAllowed := expectedTextByPath[change.Path]
		if isOldPointerDeleted := change.NewMode == 0 && change.Path == previousAsset.Asset.PointerPath(manifest.Name); !isOldPointerDeleted && (!isAllowed || change.NewMode != events.RegularFile) {
			return NewViolation(OwnedPaths, "%s may change only its own pointer file, not %s", c.Type(), change.Path)
		}
	}
	for path, text := range expectedTextByPath {
		if data, err := c.Files(path); err != nil || string(data) != text {
			return NewViolation(Media, "the tree must contain the Git LFS pointer of %s and the attributes file", manifest.Name)
		}
	}
	return nil
}

func (c *checker) checkDiscard(discard *events.Discard) *Violation {
	currentAsset := c.parentState.GetNamedAsset(discard.Name)
	switch {
	case isBlank(discard.Reason):
		return NewViolation(Media, "the rejection of asset %s must have a reason", discard.Name)
	case discard.IsRetired:
		if len(c.Changes) != 1 || c.Changes[0].Path != currentAsset.Asset.PointerPath(discard.Name) || c.Changes[0].NewMode != 0 || currentAsset.By != c.signer.Name {
			return NewViolation(Media, "only %s, the creator of asset %s, may retire it, and the event must remove only its pointer file", currentAsset.By, discard.Name)
		}
	case len(c.Changes) > 0:
		return NewViolation(OwnedPaths, "the rejection of asset %s must not change any file", discard.Name)
	case discard.SHA256.IsZero() && c.department != nil && len(c.department.Tools) > 0:
		return nil
	case !currentAsset.IsUsable() || currentAsset.Asset.SHA256 != discard.SHA256 || currentAsset.Order != discard.Order:
		return NewViolation(Media, "cannot reject %s: no usable asset has the given hash and order", discard.Name)
	case c.department != nil && currentAsset.IsSelectedByPerson():
		return NewViolation(Protected, "%s may not reject asset %s, which %s selected", c.department.Name, discard.Name, currentAsset.Review.SelectedBy)
	case c.department != nil && currentAsset.By != c.department.Name:
		return NewViolation(Protected, "%s may not reject asset %s, which %s created", c.department.Name, discard.Name, currentAsset.By)
	}
	return nil
}
