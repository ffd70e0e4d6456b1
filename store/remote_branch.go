package store

import "context"

// RemoteBranch returns the remote's name for branch. It differs only for Main, after that branch was renamed on the remote.
func (r *Repo) RemoteBranch(branch string) string {
	if name := r.remoteMain.Load(); branch == Main && name != nil {
		return *name
	}
	return branch
}

// SetRemoteMain makes branch the remote's name for Main. It is stored as git's upstream of Main, so `git pull` uses it too.
func (r *Repo) SetRemoteMain(ctx context.Context, branch string) error {
	for _, setting := range [][2]string{{"remote", RemoteName}, {"merge", BranchRef(branch)}} {
		if _, err := r.Git().Run(ctx, "config", "branch."+Main+"."+setting[0], setting[1]); err != nil {
			return err
		}
	}
	r.remoteMain.Store(&branch)
	return nil
}
