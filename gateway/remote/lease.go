package remote

import (
	"context"
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"spiral/events"
	"spiral/events/fault"
	"spiral/events/state"
	"spiral/gateway"
	"spiral/store/disk"
	"spiral/store/retry"
)

const (
	// claimDuration is the lifetime of a claim. No call starts within claimMargin of its expiry, to allow for clock skew.
	claimDuration = 30 * time.Minute
	claimMargin   = 5 * time.Minute
	// allowanceDivisor sets a claim's allowance to 1/allowanceDivisor of each cap, or more if one round of calls requires it.
	allowanceDivisor = 5
	// maxAttempts is the number of attempts to reach the remote, unless RetryForever is set.
	maxAttempts = 3
)

// Lease allows this machine to make paid calls only under a claim that is on the remote. Two machines therefore never spend
// concurrently, and the caps are enforced even if a machine is lost with unpushed events.
type Lease struct {
	Remote *Remote
	// PersonName is the name of this machine's person, or empty.
	PersonName string
	// RetryForever retries a claim after any error, without a limit.
	RetryForever bool
	// OnRetry is called with the error before each retry.
	OnRetry func(error)
	// CheckFunding, if set, is called before each claim, and an error prevents the claim.
	CheckFunding func(context.Context) error

	machineKey       events.Key
	confirmedClaimID atomic.Pointer[events.ID]
	mu               sync.Mutex
	claimErr         error
}

// NewLease returns a Lease that has no claim yet.
func NewLease(r *Remote) (*Lease, error) {
	// Store the ID outside the caches, which may be deleted. The key's host name and path distinguish a copied clone.
	file := filepath.Join(r.Gateway.Repo.CommonDir, "spiral-machine")
	if err := (disk.Disk{}).Create(file, []byte(rand.Text()), 0o644); err != nil && !errors.Is(err, fs.ErrExist) {
		return nil, err
	}
	randomID, err := os.ReadFile(file)
	host, _ := os.Hostname() // ignore the error: randomID alone identifies the clone
	return &Lease{Remote: r, machineKey: events.NewKey(string(randomID), host, file)}, err
}

// CheckCompetingClaim returns an error if another machine has an unexpired claim.
func (l *Lease) CheckCompetingClaim() error { return l.checkCompetingClaimIn(l.Remote.Gateway.State()) }

func (l *Lease) checkCompetingClaimIn(s *state.State) error {
	claim, hasClaim := s.GetActiveClaim()
	if !hasClaim || claim.Machine == l.machineKey || time.Now().After(claim.ExpiresAt) {
		return nil
	}
	if claim.Machine == workersMachineKey {
		return fault.New(fault.Refused, "Temporal's workers are running this timeline, with a claim until %s", claim.ExpiresAt.Local().Format(time.DateTime)).
			WithStep(fault.FollowWorkers)
	}
	claimant := "another machine"
	if claim.Person != "" {
		claimant += ", " + claim.Person + "'s,"
	}
	return fault.New(fault.Refused, "%s is running this timeline, with a claim until %s", claimant, claim.ExpiresAt.Local().Format(time.DateTime)).
		WithStep(fault.FollowRunner)
}

// CoversCall reports whether this machine has a pushed claim with enough time and allowance for requiredUsage.
func (l *Lease) CoversCall(s *state.State, requiredUsage state.Usage) bool {
	claim, hasClaim := s.GetActiveClaim()
	confirmedClaimID, usage := l.confirmedClaimID.Load(), s.GetProjectUsage()
	// Check only the required units, so that a cost reported after an unpriced call does not force a new claim.
	isWithinAllowance := (requiredUsage.USD == 0 || usage.USD+requiredUsage.USD <= claim.Ceiling.USD) && (requiredUsage.Tokens == 0 || usage.Tokens+requiredUsage.Tokens <= claim.Ceiling.Tokens)
	return hasClaim && confirmedClaimID != nil && claim.Event == *confirmedClaimID && time.Until(claim.ExpiresAt) > claimMargin && isWithinAllowance
}

// TakeOverClaim ends the claim that another machine had at the last pull, if there is one.
func (l *Lease) TakeOverClaim(ctx context.Context) error {
	s := l.Remote.Gateway.State()
	if l.checkCompetingClaimIn(s) == nil {
		return nil
	}
	claim, _ := s.GetActiveClaim()
	if err := l.publishClaim(ctx, state.Usage{}, claim.Event); err != nil {
		return err
	}
	// Release the claim, so that a run that stops before its first call does not block other machines.
	return l.ReleaseClaim(ctx)
}

// ExtendClaim obtains a claim that permits requiredUsage. hasNewEvents reports whether events were received meanwhile, which may
// make the call unnecessary.
func (l *Lease) ExtendClaim(ctx context.Context, requiredUsage state.Usage) (hasNewEvents bool, err error) {
	previousReceivedCount := l.Remote.receivedCount.Load()
	l.mu.Lock()
	defer l.mu.Unlock()
	attemptCount := 0
	err = retry.Do(ctx, retry.Policy{InitialDelay: time.Second, Multiplier: 2, MaxDelay: l.Remote.SyncInterval()}, func() error {
		if l.claimErr != nil || l.CoversCall(l.Remote.Gateway.State(), requiredUsage) {
			return nil //nolint:nilerr // claimErr ends the retries, and is returned below
		}
		attemptCount++
		err := l.acquireClaim(ctx, requiredUsage)
		if _, isOutage := errors.AsType[*UnreachableError](err); err == nil || !l.RetryForever && (!isOutage || attemptCount == maxAttempts) {
			l.claimErr = err
			return nil
		}
		l.OnRetry(err)
		return retry.MarkTransient(err)
	})
	if err != nil {
		return false, err
	}
	return l.Remote.receivedCount.Load() != previousReceivedCount, l.claimErr
}

func (l *Lease) acquireClaim(ctx context.Context, requiredUsage state.Usage) error {
	if err := l.Remote.pullAndCheckPushable(ctx); err != nil {
		return err
	}
	err := l.CheckCompetingClaim()
	if err == nil && l.CheckFunding != nil {
		err = l.CheckFunding(ctx)
	}
	if err != nil {
		return err
	}
	return l.publishClaim(ctx, requiredUsage, events.ID{})
}

// publishClaim appends a claim and pushes it. It ends another machine's claim only if that claim has expired or is claimToEnd.
func (l *Lease) publishClaim(ctx context.Context, requiredUsage state.Usage, claimToEnd events.ID) error {
	var id events.ID
	err := l.Remote.Gateway.Append(ctx, func(tx *gateway.Tx) (err error) {
		// Check for a competing claim again, because a concurrent pull may have received one.
		if claim, _ := tx.State().GetActiveClaim(); claim.Event != claimToEnd {
			err = l.checkCompetingClaimIn(tx.State())
		}
		if err == nil {
			id, err = tx.Add(l.draftClaim(tx.State(), requiredUsage))
		}
		return err
	})
	if err != nil {
		return err
	}
	if err := l.Remote.SyncIfUnpushed(ctx); err != nil {
		return err
	}
	// Store the ID, then check for a competing claim: if another machine pushed first, this claim was superseded.
	l.confirmedClaimID.Store(&id)
	return l.CheckCompetingClaim()
}

func (l *Lease) draftClaim(s *state.State, requiredUsage state.Usage) gateway.Draft {
	computeAllowance := func(scope events.Scope, amount int64) int64 {
		limit := s.GetAllowance(scope)
		if amount == 0 {
			return 0
		}
		return max(min(max(limit.Cap/allowanceDivisor, 2*amount*int64(s.Council().Concurrency)), limit.Cap-limit.UsedAmount), 0)
	}
	body := &events.Claim{Machine: l.machineKey, Person: l.PersonName, ExpiresAt: time.Now().Add(claimDuration).UTC().Truncate(time.Second)}
	body.USD, body.Tokens = events.USD(computeAllowance(events.ProjectScope, int64(requiredUsage.USD))), computeAllowance(events.UnpricedScope, requiredUsage.Tokens)
	if activeClaim, hasClaim := s.GetActiveClaim(); hasClaim && activeClaim.Machine != l.machineKey {
		body.ExpiredClaim = activeClaim.Event
	} else if hasClaim {
		// Renew the previous claim's allowance in both units, because a council may use both priced and unpriced models.
		body.USD = max(body.USD, events.USD(computeAllowance(events.ProjectScope, min(int64(activeClaim.USD), 1))))
		body.Tokens = max(body.Tokens, computeAllowance(events.UnpricedScope, min(activeClaim.Tokens, 1)))
	}
	return l.draftProducerEvent(s, body)
}

func (l *Lease) draftProducerEvent(s *state.State, body events.Payload) gateway.Draft {
	producer, _ := l.Remote.Gateway.FindProducer()
	return gateway.Draft{Cause: s.Head().ID, Gate: s.CurrentGateName(), Actor: producer, Payload: body}
}

// ReleaseClaim ends this machine's claim, if any, and accounts for a claim that another machine ended. No call may be in flight.
func (l *Lease) ReleaseClaim(ctx context.Context) error {
	return l.Remote.Gateway.Append(ctx, func(tx *gateway.Tx) (err error) {
		if claim, _ := tx.State().GetActiveClaim(); claim.Machine == l.machineKey || tx.State().HasForfeited(l.machineKey) {
			_, err = tx.Add(l.draftProducerEvent(tx.State(), &events.Release{Machine: l.machineKey}))
		}
		return err
	})
}
