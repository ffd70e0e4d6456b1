package gatewaytest

import (
	"context"
	"iter"
	"slices"

	"spiral/events"
	"spiral/store/forge"
)

// editRecords holds a Forge's records of the pushes that a test made through it.
type editRecords struct {
	// CommitComments lists the body of each comment on a commit.
	CommitComments []string
	// PushListError, if set, makes ListPushes fail.
	PushListError error

	pushesByBranch map[string][]forge.Push
	mergeByCommit  map[events.Hash]*forge.Merge
}

func (r *editRecords) ListPushes(_ context.Context, branch string) iter.Seq2[forge.Push, error] {
	return forge.IterateRecentPushes(func(int) ([]forge.Push, int, error) { return r.pushesByBranch[branch], 0, r.PushListError })
}

func (r *editRecords) FindMerge(_ context.Context, commit events.Hash) (*forge.Merge, error) {
	return r.mergeByCommit[commit], nil
}

func (r *editRecords) CommentOnCommit(_ context.Context, _ events.Hash, _, body string) error {
	r.CommitComments = append(r.CommitComments, body)
	return nil
}

// PushFiles pushes one commit of files to branch as login, and returns it. If login is empty, the forge has no record of the
// push. If merge is not nil, the commit is the squashed result of that pull request.
func (f *Forge) PushFiles(login, branch string, merge *forge.Merge, files ...events.File) events.Hash {
	clone := f.server.CloneBranch(branch)
	push := forge.Push{Login: login, Before: forge.ParseHash(clone.RunGit("rev-parse", "HEAD"))}
	for _, file := range files {
		clone.WriteFile(file.Path, file.Text)
	}
	clone.RunGit("add", "--all", "--force")
	clone.RunGit("commit", "--quiet", "--author="+Owner+" <"+Owner+"@owner.spiral>", "--message=Update "+files[0].Path)
	clone.RunGit("push", "--quiet")
	if push.After = forge.ParseHash(clone.RunGit("rev-parse", "HEAD")); f.pushesByBranch == nil {
		f.pushesByBranch, f.mergeByCommit = map[string][]forge.Push{}, map[events.Hash]*forge.Merge{}
	}
	if login != "" {
		f.pushesByBranch[branch], f.mergeByCommit[push.After] = slices.Insert(f.pushesByBranch[branch], 0, push), merge
	}
	return push.After
}
