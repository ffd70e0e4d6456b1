package gateway

import (
	"bytes"
	"context"
	"encoding/json"
	"time"

	"spiral/events"
	"spiral/events/config"
	"spiral/events/state"
	"spiral/gateway/rules"
	"spiral/store"
	"spiral/store/keys"
	"spiral/store/objects"
)

// A server has no signing key, and git discards a refused push. The server's hook therefore stores each denial under a ref, from
// which the runner appends it.
const (
	// DeniedRef is the server's ref for spooled denials.
	DeniedRef = "refs/spiral/denied"
	// At most maxDenialsPerWindow denials are spooled per signer in any denialWindow.
	maxDenialsPerWindow  = 5
	denialWindow         = 10 * time.Minute
	maxSpooledDenials    = 50
	maxSpooledCommitSize = 64 << 10
)

type spooledDenial struct {
	Time   time.Time  `json:"time"`
	Rule   rules.Name `json:"rule"`
	Detail string     `json:"detail"`
	// Commit is the raw refused commit. Its signature identifies the pusher.
	Commit []byte `json:"commit"`
}

func (d *spooledDenial) findSigner(roster config.Roster) *config.Signer {
	commit, err := objects.ParseCommit(d.Commit)
	if err != nil {
		return nil
	}
	return FindCommitSigner(commit, roster)
}

func readSpool(reader objects.Reader, spool events.Hash) (denials []spooledDenial) {
	// The server is untrusted, so an unreadable spool is treated as empty.
	if commit, err := objects.ReadCommit(reader, spool); err == nil && json.Unmarshal(commit.Message, &denials) == nil {
		return denials[max(len(denials)-maxSpooledDenials, 0):]
	}
	return nil
}

// SpoolDenial stores refusal for the runner, if a key on roster signed the commit and the signer is within the rate limit. Every
// clone fetches the spool, so a commit that contains a credential is not stored.
func SpoolDenial(repo *store.Repo, roster config.Roster, refusal *Refusal) error {
	rawCommit, err := repo.Objects.Read(refusal.Commit, objects.CommitType)
	var secrets keys.Secrets
	newDenial := spooledDenial{Time: time.Now(), Rule: refusal.Violation.Rule, Detail: secrets.Redact(refusal.Violation.Detail), Commit: rawCommit}
	signer := newDenial.findSigner(roster)
	if err != nil || signer == nil || len(rawCommit) > maxSpooledCommitSize || secrets.DescribeFirstSecret(string(rawCommit)) != "" {
		return err
	}
	return repo.NewLock("denied").WithLock(func() error {
		spool, err := repo.Refs.Read(DeniedRef)
		if err != nil {
			return err
		}
		denials, recentCount := readSpool(repo.Objects, spool), 0
		for _, earlierDenial := range denials {
			if earlierSigner := earlierDenial.findSigner(roster); earlierSigner != nil && earlierSigner.Name == signer.Name && time.Since(earlierDenial.Time) < denialWindow {
				recentCount++
			}
			if recentCount == maxDenialsPerWindow || bytes.Equal(earlierDenial.Commit, rawCommit) {
				return nil
			}
		}
		return writeSpool(repo, append(denials, newDenial))
	})
}

func writeSpool(repo *store.Repo, denials []spooledDenial) error {
	message, err := json.Marshal(denials)
	if err != nil {
		return err
	}
	batch := objects.NewBatch(repo.Objects)
	tree := batch.Add(objects.Object{Type: objects.TreeType}, events.Hash{})
	commit := objects.CommitBuilder{Tree: tree, Author: "spiral <hook@server.spiral>", Time: time.Now(), Message: append(message, '\n')}
	spool := batch.Add(objects.Object{Type: objects.CommitType, Data: commit.EncodeUnsigned()}, events.Hash{})
	if err := repo.WriteObjects(batch); err != nil {
		return err
	}
	return repo.Refs.Set(DeniedRef, spool)
}

// RecordDenials appends the denials of a fetched spool that the log lacks, if this machine holds the Producer's key.
func (g *Gateway) RecordDenials(ctx context.Context, spool events.Hash) error {
	producer, hasKey := g.FindProducer()
	if spool.IsZero() || !hasKey {
		return nil
	}
	return g.Append(ctx, func(tx *Tx) error {
		s := tx.State()
		for _, denial := range readSpool(g.Repo.Objects, spool) {
			hash := objects.Object{Type: objects.CommitType, Data: denial.Commit}.Hash()
			key := events.NewKey("denied", hash.String())
			if s.HasKey(key) {
				continue
			}
			if event, isVerified := denial.buildEvent(s, hash, &g.Keys.Secrets); isVerified {
				event.Actor, event.Key = producer, key
				if _, err := tx.Add(Draft{Event: event}); err != nil {
					return err
				}
			}
		}
		return nil
	})
}

func (d *spooledDenial) buildEvent(s *state.State, hash events.Hash, secrets *keys.Secrets) (event events.Event, isVerified bool) {
	signer := d.findSigner(s.Council().Roster)
	commit, err := objects.ParseCommit(d.Commit)
	if signer == nil || err != nil || isOnTimeline(s, hash, commit) {
		return event, false
	}
	body, target := d.describeDenial(commit.Message, secrets)
	body.Pusher = signer.Name
	return events.Event{Cause: s.Head().ID, Gate: s.CurrentGateName(), Target: target, Payload: body}, true
}

// describeDenial redacts each text before truncating it, because a truncated secret would no longer be detected.
func (d *spooledDenial) describeDenial(refusedMessage []byte, secrets *keys.Secrets) (body *events.Denial, target string) {
	body = &events.Denial{Rule: events.TruncateLine(secrets.Redact(string(d.Rule)), 40), Detail: events.TruncateLine(secrets.Redact(d.Detail), 2048)}
	if attemptedEvent, err := events.Decode(refusedMessage); err == nil {
		body.AttemptedType, target = attemptedEvent.Type(), events.TruncateLine(secrets.Redact(attemptedEvent.Target), 1024)
	}
	return body, target
}
