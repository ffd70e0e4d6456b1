// Package review presents the council's work to people as a pull request, and records their feedback.
//
// A review is a branch, review/N, that starts at the tip of the approved branch and contains only artifacts. Neither branch is a
// timeline, so the forge may merge, squash, rebase and delete freely. All state is in the log and on the remote, so a fresh
// clone can continue a review that another clone started.
package review

import (
	"cmp"
	"context"
	"slices"
	"strconv"

	"spiral/events"
	"spiral/events/config"
	"spiral/events/plan"
	"spiral/events/query"
	"spiral/events/state"
	"spiral/gateway"
	"spiral/gateway/actions"
	"spiral/gateway/remote"
	"spiral/store/forge"
	"spiral/store/keys"
	"spiral/store/media"
	"spiral/store/objects"
)

// ApprovedBranch is the branch that reviews are merged into.
const ApprovedBranch = "approved"

// BranchName returns the branch of the review with the given number.
func BranchName(number int) string { return "review/" + strconv.Itoa(number) }

// Formatter formats the text that is posted on the forge.
type Formatter interface {
	FormatTitle(review *query.Review) string
	FormatBody(review *query.Review, links forge.Links) string
	FormatReadme(overview *query.Overview, links forge.Links) string
	FormatGuide() string
	FormatNote(dispute *query.Dispute, links forge.Links) string
	FormatReply(heading, text string) string
	DescribeError(err error) string
}

// Manager handles the reviews of one timeline. It is not safe for concurrent use.
type Manager struct {
	// CheckAnswer validates the answers in relayed comments.
	CheckAnswer actions.AnswerCheck
	// TextOnlyPrefixes is that of each [actions.Person] whose suggestion is relayed.
	TextOnlyPrefixes []string
	Gateway          *gateway.Gateway
	// Remote is nil if the project has no remote. Forge is nil if the remote has no forge API.
	Remote    *remote.Remote
	Forge     forge.Forge
	Formatter Formatter
	// Links is zero if the forge is unknown. Outliner and ListThumbnails may be nil.
	Links          forge.Links
	Outliner       query.Outliner
	ListThumbnails func(*state.State) (map[string]media.Thumbnail, error)
	// OnEvent is called for each event recorded from the forge.
	OnEvent func(events.Event)
	// OnSkipped is called when Spiral replies that an action was not recorded, and OnWarning for a failure that leaves a page
	// incomplete or a comment unposted.
	OnSkipped func(SkippedAction)
	OnWarning func(error)

	// polledTip is the tip of the open review's branch at the last PollReview. A submission is committed on top of it, so that
	// an unread suggestion is never overwritten.
	polledTip events.Hash
	// lastSubmittedCommits holds the log's head and the branch tip after the last submission.
	lastSubmittedCommits [2]events.Hash
	// hasLocatedLinks is true once Links has the address that the forge reports.
	hasLocatedLinks bool
	// readmeCheckedCommit is the log's head at which the README was last known to be current.
	readmeCheckedCommit events.Hash
	// pusherByCommit caches the login that the forge reports as the pusher of each commit.
	pusherByCommit   map[events.Hash]string
	reportedWarnings []string
}

// withReviewLock runs operation under a lock, so that two processes of one clone do not post the same comment.
func (m *Manager) withReviewLock(operation func() error) error {
	return m.Gateway.Repo.NewLock("review").WithLock(operation)
}

func (m *Manager) queryTimeline() query.Timeline {
	return query.Timeline{State: m.Gateway.State(), Log: m.Gateway}
}

// buildArtifactTree adds the tree of commit without its configuration and its generated README to batch, and returns its hash.
func buildArtifactTree(batch *objects.Batch, commit events.Hash) (events.Hash, error) {
	if commit.IsZero() {
		return commit, nil
	}
	parsedCommit, err := objects.ReadCommit(batch, commit)
	if err != nil {
		return commit, err
	}
	entries, err := objects.ReadTree(batch, parsedCommit.Tree)
	if err != nil || len(entries) == 0 {
		return events.Hash{}, err
	}
	var edits []objects.Edit
	for _, entry := range entries {
		if events.IsConfig(entry.Name) || entry.Name == events.ReadmeFile && hasGeneratedReadme(batch, parsedCommit.Tree) {
			edits = append(edits, objects.Edit{Path: entry.Name, Mode: entry.Mode})
		}
	}
	return batch.ApplyEdits(parsedCommit.Tree, edits)
}

func (m *Manager) readArtifactTree(commit events.Hash) (events.Hash, error) {
	return buildArtifactTree(objects.NewBatch(m.Gateway.Repo.Objects), commit)
}

// diffArtifacts lists how the artifacts differ between two commits.
func (m *Manager) diffArtifacts(fromCommit, toCommit events.Hash) ([]events.Change, error) {
	batch := objects.NewBatch(m.Gateway.Repo.Objects)
	oldTree, oldErr := buildArtifactTree(batch, fromCommit)
	newTree, newErr := buildArtifactTree(batch, toCommit)
	if err := cmp.Or(oldErr, newErr); err != nil {
		return nil, err
	}
	return objects.DiffTrees(batch, oldTree, newTree)
}

// IsReviewDue reports whether a runner should open or update a review automatically. isIdle is true if the runner has no other
// work.
func (m *Manager) IsReviewDue(isIdle bool) bool {
	s := m.Gateway.State()
	if m.lastSubmittedCommits == [2]events.Hash{s.Head().Commit, m.polledTip} {
		return false
	}
	review, convergence := s.GetReview(), plan.ComputeConvergence(s)
	lastReviewPosition, hasNewBlockingAsk := max(review.LatestSubmission().Position, review.ApprovedAt), false
	for ask := range s.ListOpenAsks() {
		if ask.Body.Kind == events.UnapprovedReview {
			return false
		}
		hasNewBlockingAsk = hasNewBlockingAsk || ask.Body.Blocking && ask.OpenEvent.Position > lastReviewPosition
	}
	hasNewlyClosedGate := slices.ContainsFunc(s.Council().Gates, func(gate config.Gate) bool { return s.GetGate(gate.Name).ClosedAt > lastReviewPosition })
	isIdle = isIdle || convergence.DueTaskCount == 0
	isFinished := plan.IsDone(s, convergence) && s.Head().LastChangePosition > lastReviewPosition
	isAutoReviewDue := m.Forge != nil && s.Council().Forge.AutoReview && (hasNewlyClosedGate || isFinished || isIdle && hasNewBlockingAsk)
	return isAutoReviewDue || review.Open && (isIdle || hasNewlyClosedGate) || convergence.NeedsApproval && convergence.IsReadyForReview()
}

// appendEvents appends drafts, each caused by the previous one. The actor defaults to the Producer.
func (m *Manager) appendEvents(ctx context.Context, drafts ...events.Event) error {
	producer, _ := m.Gateway.FindProducer()
	return m.Gateway.Append(ctx, func(tx *gateway.Tx) (err error) {
		for i := 0; i < len(drafts) && err == nil; i++ {
			drafts[i].Actor, drafts[i].Gate = cmp.Or(drafts[i].Actor, producer), tx.State().CurrentGateName()
			if i > 0 {
				drafts[i].Cause = drafts[i-1].ID
			}
			drafts[i].ID, err = tx.Add(gateway.Draft{Event: drafts[i]})
		}
		return err
	})
}

// loadProducerKey returns the Producer's key, which signs review commits.
func (m *Manager) loadProducerKey() (*config.Signer, *keys.Key, error) {
	producer, _ := m.Gateway.FindProducer()
	return m.Gateway.LoadDepartmentKey(producer.Name)
}
