package remote_test

import (
	"slices"
	"sync"
	"testing"

	"spiral/events"
	"spiral/events/fault"
	"spiral/events/state"
	. "spiral/gateway/gatewaytest"
	"spiral/gateway/remote"
)

var oneCent = state.Usage{USD: events.Dollar / 100}

func newLease(t *testing.T, c *Clone) *remote.Lease {
	lease, err := remote.NewLease(c.Remote)
	Must(t, err)
	return lease
}

func acquireClaim(t *testing.T, c *Clone) *remote.Lease {
	t.Helper()
	lease := newLease(t, c)
	_, err := lease.ExtendClaim(t.Context(), oneCent)
	if Must(t, err); !lease.CoversCall(c.Gateway.State(), oneCent) {
		t.Fatal("the new claim does not cover the call that it was made for")
	}
	return lease
}

func TestClaimExcludesAnotherMachineUntilItIsReleased(t *testing.T) {
	server, firstClone := NewTeam(t)
	secondClone, lease := firstClone.CloneWithKeys(), acquireClaim(t, firstClone)
	requireRemoteHead(t, server, firstClone.Head())
	if claim, _ := firstClone.Gateway.State().GetActiveClaim(); lease.CoversCall(firstClone.Gateway.State(), state.Usage{USD: claim.USD + 1}) {
		t.Errorf("a claim of $%s covers a call that costs more", claim.USD)
	}

	competingLease := newLease(t, secondClone)
	_, err := competingLease.ExtendClaim(t.Context(), oneCent)
	if RequireFault(t, err, fault.Refused, fault.FollowRunner); competingLease.CoversCall(secondClone.Gateway.State(), oneCent) {
		t.Error("the first machine's claim covers a call of the second")
	}

	Must(t, lease.ReleaseClaim(t.Context()))
	firstClone.MustSync()
	acquireClaim(t, secondClone)
}

func TestOnlyOneOfConcurrentClaimsSucceeds(t *testing.T) {
	_, owner := NewTeam(t)
	clones := []*Clone{owner, owner.CloneWithKeys(), owner.CloneWithKeys()}
	errs := make([]error, len(clones))
	var waitGroup sync.WaitGroup
	for index, clone := range clones {
		lease := newLease(t, clone)
		waitGroup.Go(func() { _, errs[index] = lease.ExtendClaim(t.Context(), oneCent) })
	}
	waitGroup.Wait()
	if errs = slices.DeleteFunc(errs, func(err error) bool { return err == nil }); len(errs) != len(clones)-1 {
		t.Fatalf("got the errors %v, expected one for each machine but one", errs)
	}
	for _, err := range errs {
		RequireFault(t, err, fault.Refused, fault.FollowRunner)
	}
}

func TestTakenOverAllowanceCountsAsSpentUntilItsMachineReturns(t *testing.T) {
	_, firstClone := NewTeam(t)
	lease := acquireClaim(t, firstClone)
	claim, _ := firstClone.Gateway.State().GetActiveClaim()
	secondClone := firstClone.CloneWithKeys()
	Must(t, newLease(t, secondClone).TakeOverClaim(t.Context()))
	if usedUSD := secondClone.Gateway.State().GetProjectUsage().USD; usedUSD != claim.USD || usedUSD == 0 {
		t.Errorf("the project has used $%s, expected the claim's $%s", usedUSD, claim.USD)
	}

	secondClone.MustSync()
	if firstClone.MustSync(); lease.CoversCall(firstClone.Gateway.State(), oneCent) {
		t.Error("a claim that was taken over still covers a call")
	}
	if Must(t, lease.ReleaseClaim(t.Context())); firstClone.Gateway.State().GetProjectUsage().USD != 0 {
		t.Errorf("the project has used $%s after the release, expected nothing", firstClone.Gateway.State().GetProjectUsage().USD)
	}
}
