package project_test

import (
	"errors"
	"os"
	"sync"
	"sync/atomic"
	"testing"

	"spiral/events/fault"
	"spiral/events/state"
	. "spiral/gateway/gatewaytest"
	"spiral/gateway/remote"
	"spiral/harness/project"
	"spiral/harness/project/projecttest"
)

func TestSecondMachineDoesNotPayDuringAClaim(t *testing.T) {
	team := newPublishedTeam(t)
	secondClone := team.cloneRunner()
	var hasTried atomic.Bool
	var secondErr error
	team.model.onCall.Store(new(func() {
		if !hasTried.Swap(true) {
			_, secondErr = secondClone.tryRun(project.RunOptions{})
		}
	}))
	team.owner.runUntilDone()
	RequireFault(t, secondErr, fault.Refused, fault.FollowRunner)
	secondClone.inspectState(func(s *state.State) {
		if claim, _ := s.GetActiveClaim(); claim.Person != Owner {
			t.Errorf("the second machine saw the claim %+v, expected the owner's", claim)
		}
	})
	secondClone.runUntilDone()
	team.auditRemote()
}

func TestMachinesThatStartConcurrentlyPayOnce(t *testing.T) {
	team := newPublishedTeam(t)
	machines := []*teamClone{team.cloneRunner(), team.cloneRunner(), team.cloneRunner()}
	var runs sync.WaitGroup
	for _, machine := range machines {
		runs.Go(func() {
			if _, err := machine.tryRun(project.RunOptions{}); err != nil && (fault.FindKind(err) != fault.Refused || !fault.FindRemedy(err).Has(fault.FollowRunner)) {
				t.Errorf("got error %v, expected none or a competing claim", err)
			}
		})
	}
	runs.Wait()
	machines[0].runUntilDone()
	team.auditRemote()
}

func TestRunNeedsTheRemoteOnlyToObtainAClaim(t *testing.T) {
	team := newPublishedTeam(t)
	owner, dir, movedDir := team.owner, team.server.Dir, team.server.Dir+".moved"
	Must(t, os.Rename(dir, movedDir))
	_, err := owner.tryRun(project.RunOptions{})
	RequireFault(t, err, fault.Failed, fault.RunOffline)
	if _, ok := errors.AsType[*remote.UnreachableError](err); !ok || team.model.countCalls() > 0 {
		t.Fatalf("got error %v after %d calls, expected an UnreachableError and no call", err, team.model.countCalls())
	}

	Must(t, os.Rename(movedDir, dir))
	team.model.onCall.Store(new(sync.OnceFunc(func() { err = os.Rename(dir, movedDir) })))
	owner.runUntilDone()
	if Must(t, err); !owner.hasWarning(fault.PushLater) {
		t.Errorf("got the warnings %v, expected one about unpushed events", owner.reporter.ListWarnings())
	}
	Must(t, os.Rename(movedDir, dir))
	owner.mustSync()
	team.auditRemote()
}

func TestCallsPaidOfflineStayInTheLedger(t *testing.T) {
	team := newPublishedTeam(t)
	offlineClone := team.cloneRunner()
	offlineClone.requireOutcome(project.Done, project.RunOptions{Offline: true})
	team.owner.runUntilDone()
	callCount := team.model.countCalls()
	if result := offlineClone.mustSync(); result.SupersededCount == 0 {
		t.Errorf("got %+v, expected superseded events", result)
	}
	if offlineClone.runUntilDone(); team.model.countCalls() != callCount {
		t.Errorf("the run after the sync made %d calls, expected none", team.model.countCalls()-callCount)
	}
	freshClone := team.cloneWithoutKeys()
	freshClone.VerifyRepo()
	team.requireLedgerEqualsBill(freshClone)
	if changedPaths := freshClone.RunGit("diff", "--name-only", team.owner.RunGit("rev-parse", "HEAD"), "HEAD", "--", ":!.spiral"); changedPaths != "" {
		t.Errorf("these artifacts differ from the owner's:\n%s", changedPaths)
	}
}

func TestDropKeepsTheCostOfPaidCalls(t *testing.T) {
	team := newUnpublishedTeam(t)
	owner := team.owner
	owner.runUntilDone()
	headBefore := owner.RunGit("rev-parse", "HEAD")
	owner.mustCommitFile(projecttest.PitchPath, "Mention confidentialities.\n")
	owner.runUntilDone()
	owner.RunGit("reset", "--quiet", "--hard", headBefore)
	Must(t, owner.withProject(func(p *project.Project) error {
		dropResult, err := p.DropReset(t.Context())
		if err == nil && dropResult.CarriedSpending == nil {
			t.Error("the result reports no carried spending")
		}
		return err
	}))
	team.requireLedgerEqualsBill(owner)

	team.publishLog()
	team.auditRemote()
	team.server.RequireInNoObject("confidentialities")
}
