package project_test

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"spiral/events/fault"
	"spiral/events/state"
	. "spiral/gateway/gatewaytest"
	"spiral/gateway/remote"
	"spiral/harness/project"
	"spiral/harness/project/projecttest"
)

func (c *teamClone) tryReinit(options project.ReinitOptions) (*project.ReinitReport, error) {
	return project.Reinit(c.t.Context(), c.env, project.Location{Dir: c.Dir}, options)
}

func (c *teamClone) mustReinit(options project.ReinitOptions) *project.ReinitReport {
	c.t.Helper()
	report, err := c.tryReinit(options)
	Must(c.t, err)
	return report
}

// resolvePitchConflict requires that report has a conflict between the member's and the owner's pitch, and pushes a resolution.
func (c *teamClone) resolvePitchConflict(report *project.ReinitReport) {
	c.t.Helper()
	if RequireFault(c.t, report.ConflictErr, fault.Refused, fault.ResolveConflicts); !slices.Equal(report.MoveResult.ConflictPaths, []string{projecttest.PitchPath}) {
		c.t.Errorf("got conflicts in %q, expected only the pitch", report.MoveResult.ConflictPaths)
	}
	c.requireSubstrings(projecttest.PitchPath, "The member's line.", "The owner's line.")
	c.mustCommitFile(projecttest.PitchPath, "Both lines.\n")
	c.mustSync()
	c.RequireFile(projecttest.PitchPath, "Both lines.\n")
}

// requireDollarsEqualBill is like requireLedgerEqualsBill, but compares only USD, since a fork's spending has no token counts.
func (team *paidTeam) requireDollarsEqualBill(c *teamClone) {
	team.t.Helper()
	_, billedCost := team.model.readBill()
	c.inspectState(func(s *state.State) {
		if totalUSD := s.GetProjectUsage().USD; totalUSD != billedCost.USD || totalUSD == 0 {
			team.t.Errorf("the ledger has $%s, expected $%s", totalUSD, billedCost.USD)
		}
	})
}

func TestReinitKeepsAnUnpushedCommitWhenTheRemoteIsAhead(t *testing.T) {
	team := newPublishedTeam(t)
	owner, member := team.owner, team.addMember()
	member.mustCommitFile(projecttest.PitchPath, "The member's line.\n")
	member.mustSync()
	owner.mustCommitFile("pitches/library.md", "The owner's line.\n")
	// Change the modification time, so that the stat data in git's index is stale.
	Must(t, os.Chtimes(filepath.Join(owner.Dir, "pitches/library.md"), time.Time{}, time.Unix(1e9, 0)))
	owner.mustReinit(project.ReinitOptions{})
	owner.RequireCleanCheckout()
	owner.RequireFile(projecttest.PitchPath, "The member's line.\n")
	owner.RequireFile("pitches/library.md", "The owner's line.\n")
}

func TestReinitSavesAConflictFromItsPullOnce(t *testing.T) {
	team := newPublishedTeam(t)
	owner, member := team.owner, team.addMember()
	member.mustCommitFile(projecttest.PitchPath, "The member's line.\n")
	member.mustSync()
	owner.mustCommitFile(projecttest.PitchPath, "The owner's line.\n")
	owner.resolvePitchConflict(owner.mustReinit(project.ReinitOptions{}))
}

func TestReinitAfterLostOwnerKeysNeedsATrustedGenesis(t *testing.T) {
	team := newPublishedTeam(t)
	owner, member := team.owner, team.addMember()
	owner.runUntilDone()
	member.mustSync()
	member.WriteFile(projecttest.PitchPath, "The member's line.\n")
	owner.mustCommitFile(projecttest.PitchPath, "The owner's line.\n")
	owner.mustSync()
	Must(t, os.RemoveAll(owner.Keys.Dir))

	_, err := owner.tryReinit(project.ReinitOptions{})
	RequireFault(t, err, fault.Refused, fault.NameNewOwner)
	reinitReport := owner.mustReinit(project.ReinitOptions{NewOwner: Owner})
	owner.runUntilDone()
	team.auditRemote()

	_, syncErr := member.trySync()
	_, followErr := member.tryReinit(project.ReinitOptions{Follow: true})
	for _, err := range []error{syncErr, followErr} {
		RequireFault(t, err, fault.Refused, fault.FollowGenesis)
		if cause, ok := errors.AsType[*remote.ReplacedError](err); !ok || cause.Owner != "" {
			t.Errorf("got error %v, expected a ReplacedError without a known owner", err)
		}
	}
	_, err = member.tryReinit(project.ReinitOptions{Follow: true, TrustedGenesis: reinitReport.Plan.Previous.Genesis})
	RequireFault(t, err, fault.Refused)
	member.resolvePitchConflict(member.mustReinit(project.ReinitOptions{Follow: true, TrustedGenesis: reinitReport.Genesis}))
}

func TestReinitCountsSpendingThatAnotherClonePushedToAFork(t *testing.T) {
	team := newPublishedTeam(t)
	owner := team.owner
	Must(t, owner.tryFork("wide", "1"))
	owner.mustSync()
	owner.selectTimeline("wide").mustSync()
	team.cloneWithOwnerKeys().selectTimeline("wide").runUntilDone()
	owner.mustReinit(project.ReinitOptions{})
	team.requireDollarsEqualBill(owner)
}

func TestFollowCarriesTheSpendingOfAnUnpushedFork(t *testing.T) {
	team := newPublishedTeam(t)
	secondClone := team.cloneWithOwnerKeys()
	Must(t, secondClone.tryFork("wide", "1"))
	secondClone.selectTimeline("wide").requireOutcome(project.Done, project.RunOptions{Offline: true})
	forkHead := secondClone.RunGit("rev-parse", "refs/spiral/fork/wide")
	team.owner.mustReinit(project.ReinitOptions{})

	moveResult := secondClone.mustReinit(project.ReinitOptions{Follow: true}).MoveResult
	if backup := secondClone.RunGit("rev-parse", moveResult.BackupRefPrefix+"spiral/fork/wide"); backup != forkHead || !slices.Equal(moveResult.Forks, []string{"fork/wide"}) {
		t.Errorf("got the forks %q and the backup %s, expected fork/wide at %s", moveResult.Forks, backup, forkHead)
	}
	team.requireDollarsEqualBill(secondClone)
}
