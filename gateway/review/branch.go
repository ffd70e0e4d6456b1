package review

import (
	"cmp"
	"context"
	"strings"
	"time"

	"spiral/events"
	"spiral/events/config"
	"spiral/events/fault"
	"spiral/events/query"
	"spiral/events/state"
	"spiral/store"
	"spiral/store/objects"
)

// eventTrailer is the trailer of a review commit that names the event whose artifacts the commit contains.
const eventTrailer = "Spiral-Review-Of: "

// branchBuilder adds signed commits to a branch that is not a timeline.
type branchBuilder struct {
	*Manager
	batch     *objects.Batch
	tip, tree events.Hash
}

func (m *Manager) newBranchBuilder(tip events.Hash) (b *branchBuilder, err error) {
	b = &branchBuilder{Manager: m, batch: objects.NewBatch(m.Gateway.Repo.Objects), tip: tip}
	b.tree, err = m.Gateway.ReadTreeHash(tip)
	return b, err
}

// addCommit commits edits, signed by the Producer. The author is the Producer if author is nil.
func (b *branchBuilder) addCommit(author *config.Signer, message string, edits []objects.Edit) error {
	return b.addMergeCommit(author, message, edits, events.Hash{})
}

// addMergeCommit is addCommit with secondParent, unless that is zero.
func (b *branchBuilder) addMergeCommit(author *config.Signer, message string, edits []objects.Edit, secondParent events.Hash) error {
	producer, key, err := b.loadProducerKey()
	if err != nil {
		return err
	}
	if b.tree, err = b.batch.ApplyEdits(b.tree, edits); err != nil {
		return err
	}
	commit := objects.CommitBuilder{
		Tree: cmp.Or(b.tree, b.batch.Add(objects.Object{Type: objects.TreeType}, events.Hash{})), Parent: b.tip, SecondParent: secondParent, Time: time.Now(), Message: []byte(message),
		Author: cmp.Or(author, producer).Identity(), Committer: cmp.Or(b.Gateway.State().Council().Forge.Committer, producer.Identity()),
	}
	rawCommit, err := commit.Sign(key.Sign)
	b.tip = b.batch.Add(objects.Object{Type: objects.CommitType, Data: rawCommit}, events.Hash{})
	return err
}

// addEvent commits edits with the headline of the event id as the message.
func (b *branchBuilder) addEvent(t query.Timeline, id events.ID, edits []objects.Edit) error {
	event, err := t.ReadEventByID(id)
	if err != nil {
		return err
	}
	message := events.SanitizeLine(event.Actor.Name+": "+event.Headline, 100) + "\n\n"
	if description := events.SanitizeLine(event.Payload.FormatDescription(), 600); description != "" {
		message += "> " + description + "\n\n"
	}
	return b.addCommit(t.State.Council().Roster.FindByName(event.Actor.Name), message+eventTrailer+id.String()+"\n", edits)
}

// spillObjects writes the pending objects to disk once they exceed a limit, which bounds the memory for a long branch.
func (b *branchBuilder) spillObjects() error {
	const maxObjects = 1500
	if b.batch.Len() < maxObjects {
		return nil
	}
	fullBatch := b.batch
	b.batch = objects.NewBatch(b.Gateway.Repo.Objects)
	return b.Gateway.Repo.WriteObjects(fullBatch)
}

func (b *branchBuilder) pushBranch(ctx context.Context, branch string) error {
	if tip, err := b.Remote.ReadTip(branch); err != nil || tip == b.tip {
		return err
	}
	if err := b.Gateway.Repo.WriteObjects(b.batch); err != nil {
		return err
	}
	return b.Remote.PushBranch(ctx, branch, b.tip)
}

// PrepareApprovedBranch ensures that the remote has the approved branch, with files in addition to the artifacts, and returns
// its tip.
func (m *Manager) PrepareApprovedBranch(ctx context.Context, files ...events.File) (events.Hash, error) {
	tip, err := m.Remote.ReadTip(ApprovedBranch)
	if err != nil {
		return tip, err
	}
	b, err := m.newBranchBuilder(tip)
	if err != nil {
		return tip, err
	}
	var edits []objects.Edit
	for _, file := range files {
		if entry, err := objects.LookupPath(b.batch, b.tree, file.Path); err != nil || entry.Hash != objects.BlobHash(file.Text) {
			edits = append(edits, objects.Edit{Path: file.Path, Hash: b.batch.AddText(file.Text)})
		}
	}
	if tip.IsZero() {
		edits = append(edits, b.listAttributeEdits()...)
	}
	if tip.IsZero() || len(edits) > 0 {
		err = b.addCommit(nil, "Prepare for reviews\n\nThis branch holds the artifacts that people have approved. The log is on main.\n", edits)
	}
	if err != nil {
		return tip, err
	}
	return b.tip, b.pushBranch(ctx, ApprovedBranch)
}

// CheckMergeable returns an error if head must not be merged into approvedTip. head must contain exactly the artifacts that the
// log submitted, and no other change since it diverged from approvedTip.
func CheckMergeable(ctx context.Context, repo *store.Repo, s *state.State, approvedTip, head events.Hash) error {
	const hint = "Wait for the runner, which takes in a rostered person's suggestion and puts anything else back."
	batch := objects.NewBatch(repo.Objects)
	tree, err := buildArtifactTree(batch, head)
	if err != nil {
		return err
	}
	if review := s.GetReview(); !review.Open || review.FindSubmissionByTree(tree).Event.IsZero() {
		return fault.New(fault.Refused, "commit %s does not contain the artifacts that the log submitted for review", head.Short()).WithHint(hint)
	}
	changedPaths, err := repo.Git().Run(ctx, "diff", "--name-only", "--no-renames", "--no-ext-diff", "-z", approvedTip.String()+"..."+head.String(), "--")
	if err != nil {
		return err
	}
	commit, err := objects.ReadCommit(batch, head)
	if err != nil {
		return err
	}
	for path := range strings.SplitSeq(changedPaths, "\x00") {
		if events.IsConfig(path) || path == events.ReadmeFile && hasGeneratedReadme(batch, commit.Tree) {
			return fault.New(fault.Refused, "the pull request changes %s, which is not an artifact", events.TruncateLine(path, 200)).WithStep(fault.ReplaceReview)
		}
	}
	return nil
}
