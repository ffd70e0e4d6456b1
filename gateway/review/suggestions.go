package review

import (
	"cmp"
	"context"
	"slices"
	"time"

	"spiral/events"
	"spiral/events/state"
	"spiral/gateway"
	"spiral/gateway/actions"
	"spiral/store/forge"
	"spiral/store/objects"
)

const (
	// maxSuggestions is the maximum number of commits by people that are examined at the end of a review's branch.
	maxSuggestions = 100
	// pusherLookupTimeout is how long a forge may take to report who pushed a commit.
	pusherLookupTimeout = 5 * time.Second
)

// recordSuggestions records the commits that people on the roster added after the last submission. It returns the event whose
// artifacts the branch contains, apart from those commits, or zero. thread is nil if there is no forge API.
func (m *Manager) recordSuggestions(ctx context.Context, review state.Review, head events.Hash, thread *conversation) (reviewedEvent events.ID, err error) {
	var addedCommits []events.Hash
	m.polledTip = head
	for hash := head; reviewedEvent.IsZero(); {
		if hash.IsZero() || len(addedCommits) > maxSuggestions {
			return reviewedEvent, nil
		}
		commit, err := objects.ReadCommit(m.Gateway.Repo.Objects, hash)
		if err != nil {
			return reviewedEvent, err
		}
		tree, err := m.readArtifactTree(hash)
		if err != nil {
			return reviewedEvent, err
		}
		if reviewedEvent = review.FindSubmissionByTree(tree).Through; reviewedEvent.IsZero() {
			addedCommits = append(addedCommits, hash)
		}
		hash = commit.Parent()
	}
	for _, hash := range slices.Backward(addedCommits) {
		if err := m.recordSuggestion(ctx, hash, thread); err != nil {
			return reviewedEvent, err
		}
	}
	tree, err := m.readArtifactTree(head)
	if err != nil {
		return reviewedEvent, err
	}
	newestEvent, err := m.findEventWithArtifacts(review, tree)
	return cmp.Or(newestEvent, reviewedEvent), err
}

func (m *Manager) recordSuggestion(ctx context.Context, hash events.Hash, thread *conversation) error {
	key := events.NewKey("suggestion", hash.String())
	if m.Gateway.State().HasKey(key) {
		return nil
	}
	commit, err := objects.ReadCommit(m.Gateway.Repo.Objects, hash)
	if err != nil {
		return err
	}
	if isUpdate, err := m.isMergeOfApproved(ctx, commit); err != nil || isUpdate {
		return err
	}
	var login string
	if signer := gateway.FindCommitSigner(commit, m.Gateway.State().Council().Roster); signer != nil && !signer.IsPerson() {
		return nil
	} else if signer != nil {
		login = signer.Login
	} else if thread != nil {
		if login, err = thread.findPusher(ctx, hash, commit.Time); err != nil {
			return err
		}
	}
	person := NewRelayedPerson(m.Gateway, login, key)
	if person == nil {
		if thread != nil {
			thread.declinedCommits = append(thread.declinedCommits, hash)
			thread.declineUnknownAccount(ctx, nil, login, "commits", "Commit "+hash.Short()+" was not taken, and the account's later commits will not be:")
		}
		return nil
	}
	person.TextOnlyPrefixes = m.TextOnlyPrefixes
	recordedEvents, err := person.ApplyCommit(ctx, hash)
	for _, event := range recordedEvents {
		m.OnEvent(event)
	}
	if !actions.IsInputError(ctx, err) {
		return err
	}
	// The next submission restores the log's text. The person's text remains in the commit.
	if thread != nil {
		heading := "Commit " + hash.Short() + " was not taken:"
		if len(recordedEvents) > 0 {
			heading = "Commit " + hash.Short() + " was taken, except for:"
		}
		thread.replyOnce(ctx, &forge.Comment{ID: hash.String()}, reply{heading: heading, text: err.Error() + "."})
	}
	return nil
}

// findPusher returns the login that pushed commit, according to the forge. For a recent commit it polls for up to
// pusherLookupTimeout.
func (c *conversation) findPusher(ctx context.Context, commit events.Hash, commitTime time.Time) (login string, err error) {
	if login, isCached := c.pusherByCommit[commit]; isCached {
		return login, nil
	}
	// Clamp commitTime to now: it is untrusted, so it may shorten the timeout but must not extend it.
	deadline := time.Now().Add(min(time.Until(commitTime), 0) + pusherLookupTimeout)
	err = forge.WaitUntil(ctx, "who pushed commit "+commit.Short(), func() (bool, error) {
		login, err = c.Forge.FindPusher(ctx, c.pullRequest, commit)
		return login != "" || time.Now().After(deadline), err
	})
	if c.pusherByCommit == nil {
		c.pusherByCommit = map[events.Hash]string{}
	}
	if err == nil {
		c.pusherByCommit[commit] = login
	}
	return login, err
}
