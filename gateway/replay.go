package gateway

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"

	"spiral/events"
	"spiral/events/fault"
	"spiral/events/state"
	"spiral/gateway/rules"
	"spiral/store"
	"spiral/store/keys"
	"spiral/store/objects"
)

const chunkSize = 128

// Refusal is the error for a commit that violates a rule.
type Refusal struct {
	Commit    events.Hash
	Violation *rules.Violation
}

func (r *Refusal) Error() string { return fmt.Sprintf("commit %s: %v", r.Commit.Short(), r.Violation) }
func (r *Refusal) Unwrap() error { return r.Violation }

// Remedy returns a hint for the commit's author.
func (r *Refusal) Remedy() fault.Remedy {
	if r.Violation == errPlainCommit {
		return fault.NewRemedy(fault.SyncPlainCommits)
	}
	return r.Violation.FindRemedy()
}

// walkFirstParents follows first parents from tip to the first commit for which isBase returns true. It returns that commit, or
// zero if there is none, and the commits after it, oldest first.
func walkFirstParents(ctx context.Context, reader objects.Reader, tip events.Hash, isBase func(events.Hash, *objects.Commit) bool) (base events.Hash, chain []events.Hash, err error) {
	for base = tip; !base.IsZero(); {
		commit, err := objects.ReadCommit(reader, base)
		if err != nil {
			return base, nil, fault.New(fault.Refused, "cannot read the history: %w", err).
				WithHint("Run `git fsck`, and restore the repository from a clone.")
		}
		if isBase(base, commit) || ctx.Err() != nil {
			break
		}
		chain, base = append(chain, base), commit.Parent()
	}
	slices.Reverse(chain)
	return base, chain, ctx.Err()
}

// listNewCommits returns the last event of s on the first-parent chain of tip, and the commits after it.
func listNewCommits(ctx context.Context, s *state.State, reader objects.Reader, tip events.Hash) (base events.Hash, chain []events.Hash, err error) {
	base, chain, err = walkFirstParents(ctx, reader, tip, func(hash events.Hash, commit *objects.Commit) bool { return isOnTimeline(s, hash, commit) })
	return base, chain, errors.Join(err, s.Err())
}

// candidateChunk is a sequence of candidates. If err is set, the sequence ends before the commit that could not be read.
type candidateChunk struct {
	candidates []*rules.Candidate
	err        error
}

// signatureCheck returns the public key of a signature over payload.
type signatureCheck func(armoredSignature, payload []byte) ([]byte, error)

// replayChain checks and folds chain, which must follow the state's head, reading commits ahead in parallel. It returns a
// *Refusal at the first commit that violates a rule, and calls onProgress after each chunk.
func (p *projection) replayChain(ctx context.Context, reader objects.Reader, chain []events.Hash, onProgress func() error) error {
	ctx, cancel := context.WithCancel(ctx)
	prefetchedChunks := make(chan chan candidateChunk, 2*runtime.GOMAXPROCS(0))
	verify := keys.NewVerifier().Verify
	if p.isTrusted {
		verify = keys.ExtractUnverifiedKey
	}
	go prefetchCandidates(ctx, reader, p.state.Head().Commit, chain, verify, prefetchedChunks)
	defer func() {
		cancel()
		for result := range prefetchedChunks {
			<-result
		}
	}()
	for result := range prefetchedChunks {
		chunk := <-result
		for _, candidate := range chunk.candidates {
			if p.timeline == store.Main && candidate.Type() == events.ForkStarted {
				return wrapViolation(candidate.Commit, errForkOnMain)
			}
			if err := admitCandidate(p.state, candidate); err != nil {
				return wrapViolation(candidate.Commit, err)
			}
		}
		if err := errors.Join(chunk.err, onProgress()); err != nil {
			return err
		}
	}
	return ctx.Err()
}

// admitCandidate checks candidate and applies it to s. Appends and readers both change a state only through this function.
func admitCandidate(s *state.State, candidate *rules.Candidate) error {
	step, err := rules.CheckCandidate(s, candidate)
	if err != nil {
		return err
	}
	s.Apply(step)
	return s.Err()
}

func wrapViolation(commit events.Hash, err error) error {
	if violation, ok := errors.AsType[*rules.Violation](err); ok {
		return &Refusal{Commit: commit, Violation: violation}
	}
	return err
}

func prefetchCandidates(ctx context.Context, reader objects.Reader, parent events.Hash, chain []events.Hash, verify signatureCheck, prefetchedChunks chan<- chan candidateChunk) {
	defer close(prefetchedChunks)
	for chunk := range slices.Chunk(chain, chunkSize) {
		result := make(chan candidateChunk, 1)
		select {
		case prefetchedChunks <- result:
		case <-ctx.Done():
			return
		}
		go func(parent events.Hash) {
			candidates, err := readChunk(reader, parent, chunk, verify)
			result <- candidateChunk{candidates, err}
		}(parent)
		parent = chunk[len(chunk)-1]
	}
}

func readChunk(reader objects.Reader, parent events.Hash, chunk []events.Hash, verify signatureCheck) (candidates []*rules.Candidate, _ error) {
	parentTree, err := readTreeHash(reader, parent)
	if err != nil {
		return nil, err
	}
	for _, hash := range chunk {
		commit, err := objects.ReadCommit(reader, hash)
		if err != nil {
			return candidates, err
		}
		candidate, err := readCandidate(reader, hash, commit, parentTree)
		if err != nil {
			return candidates, wrapViolation(hash, err)
		}
		if candidate.Key, err = verify(commit.SplitSignature()); err != nil {
			return candidates, &Refusal{Commit: hash, Violation: rules.NewViolation(rules.Signature, "%v", err)}
		}
		candidates, parentTree = append(candidates, candidate), commit.Tree
	}
	return candidates, nil
}

// readTreeHash returns the tree of a commit, or zero for the zero hash.
func readTreeHash(reader objects.Reader, hash events.Hash) (events.Hash, error) {
	if hash.IsZero() {
		return hash, nil
	}
	commit, err := objects.ReadCommit(reader, hash)
	if err != nil {
		return events.Hash{}, err
	}
	return commit.Tree, nil
}
