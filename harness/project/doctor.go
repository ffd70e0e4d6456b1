package project

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"runtime"
	"strings"
	"time"

	"spiral/events"
	"spiral/events/fault"
	"spiral/events/query"
	"spiral/gateway/actions"
	"spiral/gateway/reinit"
	"spiral/gateway/remote"
	"spiral/store"
	"spiral/store/git"
)

// diagnosticTimeout is the timeout of each network check.
const diagnosticTimeout = 20 * time.Second

// RunDiagnostics checks this machine's prerequisites for running the project at location, and calls report with each finding. It
// records nothing and calls no model. Outside a project it checks only the machine, and returns false.
func RunDiagnostics(ctx context.Context, env *Environment, location Location, report func(query.Diagnosis)) (isInProject bool) {
	d := &doctor{env, report}
	hasGit := d.checkGit(ctx)
	d.checkKeyDirectory()
	reportedCount := 0
	err := env.WithProject(ctx, location, func(p *Project) error {
		// WithProject reruns this function after index corruption. Skip findings read from the corrupt state, or already
		// reported.
		findingCount := 0
		projectDoctor := &doctor{env, func(diagnosis query.Diagnosis) {
			if findingCount++; findingCount > reportedCount && p.Gateway.State().Err() == nil {
				reportedCount++
				report(diagnosis)
			}
		}}
		projectDoctor.checkProject(ctx, p)
		if hasGit {
			projectDoctor.checkRemote(ctx, p)
		}
		return p.Gateway.State().Err()
	})
	if errors.Is(err, store.ErrNoProject) {
		d.checkMediaPrograms(env.Templates)
		return false
	}
	d.reportError("log", query.Problem, err)
	return true
}

// doctor runs the checks of one call to Diagnose.
type doctor struct {
	env    *Environment
	report func(query.Diagnosis)
}

func (d *doctor) reportOK(check, format string, args ...any) {
	d.report(query.Diagnosis{Check: check, Health: query.Healthy, Detail: fmt.Sprintf(format, args...)})
}

// reportError reports err if it is non-nil, and returns err != nil.
func (d *doctor) reportError(check string, health query.Health, err error) bool {
	if err != nil {
		d.report(query.Diagnosis{Check: check, Health: health, Detail: err.Error(), Remedy: fault.FindRemedy(err)})
	}
	return err != nil
}

func (d *doctor) checkGit(ctx context.Context) (isUsable bool) {
	const hint = "Install git %s or newer."
	switch version, err := git.ReadInstalledVersion(ctx); {
	case err != nil:
		d.reportError("git", query.Problem, fault.New(fault.Failed, "%w", err).WithHint(hint, git.MinDurableVersion))
		return false
	case version.Before(git.MinVersion):
		d.reportError("git", query.Problem, fault.New(fault.Failed, "git %s is too old", version).WithHint(hint, git.MinDurableVersion))
		return false
	case version.Before(git.MinDurableVersion):
		d.reportError("git", query.Warning, fault.New(fault.Failed, "git %s does not sync fetched objects to disk, so a power failure can corrupt them", version).WithHint(hint, git.MinDurableVersion))
	default:
		d.reportOK("git", "git %s", version)
	}
	return true
}

func (d *doctor) checkProject(ctx context.Context, p *Project) {
	g := p.Gateway
	if unrecordedCommits := g.UnrecordedCommits(); unrecordedCommits != nil {
		d.reportError("log", query.Warning, unrecordedCommits.BuildError(g.Timeline))
	} else {
		d.reportOK("log", "%s on %s", events.FormatCount(g.State().Head().Position, "event"), g.Timeline)
	}
	reason, err := actions.DescribePendingUpgrade(g, d.env.Templates)
	if reason != "" {
		err = fault.New(fault.Failed, "%s", reason).WithStep(fault.PreviewUpgrade)
	}
	d.reportError("upgrade", query.Warning, err)
	d.checkKeys(p)
	d.checkModels(ctx, p)
	if template := p.template(); template.ListMissingPrograms != nil {
		d.checkMediaPrograms(Templates{template})
	}
}

func (d *doctor) checkMediaPrograms(templates Templates) {
	missingPrograms := templates.ListMissingPrograms()
	for _, program := range missingPrograms {
		d.reportError("media", query.Warning, NewInstallError(program))
	}
	if len(missingPrograms) == 0 {
		d.reportOK("media", "the programs that render and encode media are installed")
	}
}

func (d *doctor) checkKeyDirectory() {
	keyring, err := d.env.OpenKeyring()
	if d.reportError("keys", query.Problem, err) {
		return
	}
	switch _, err := os.ReadDir(keyring.Dir); {
	case errors.Is(err, fs.ErrNotExist):
		d.reportOK("keys", "new keys will go in %s", keyring.Dir)
	case err != nil:
		d.reportError("keys", query.Problem, fault.New(fault.Failed, "%w", err).WithHint("Set SPIRAL_HOME to a directory that you own."))
	case !d.reportError("keys", query.Warning, checkPrivateMode(keyring.Dir)):
		d.reportOK("keys", "your keys are in %s", keyring.Dir)
	}
}

// checkPrivateMode returns an error if the mode of path gives other users access. File modes do not apply on Windows.
func checkPrivateMode(path string) error {
	if info, _ := os.Stat(path); info == nil || info.Mode().Perm()&0o077 == 0 || runtime.GOOS == "windows" {
		return nil
	}
	return fault.New(fault.Failed, "other users can read %s", path).WithHint("Run `chmod go= %s`.", path)
}

func (d *doctor) checkKeys(p *Project) {
	keyring, council := p.Gateway.Keys, p.Council()
	areAllKeysLoadable := true
	for _, signer := range council.Roster {
		if keyring.HasKey(&signer) {
			_, err := keyring.LoadKey(&signer)
			areAllKeysLoadable = !d.reportError("keys", query.Problem, err) && areAllKeysLoadable
			d.reportError("keys", query.Warning, checkPrivateMode(keyring.KeyPath(&signer)))
		}
	}
	if person, err := p.IdentifyPerson(); !d.reportError("keys", query.Warning, err) && areAllKeysLoadable {
		d.reportOK("keys", "you sign as %s", person.Name)
	}
	missingDepartments := reinit.ListMissingDepartments(p.Gateway)
	if len(missingDepartments) == 0 {
		if areAllKeysLoadable {
			d.reportOK("keys", "this machine can run all %s", events.FormatCount(len(council.Order), "department"))
		}
		return
	}
	health := query.Problem
	if p.HasRemote() {
		health = query.Warning // another machine may run these departments
	}
	_, loadErr := keyring.LoadKey(council.Roster.FindByName(missingDepartments[0]))
	d.reportError("keys", health, fault.New(fault.Failed, "cannot run %s: the keys are not on this machine", strings.Join(missingDepartments, ", ")).WithRemedy(fault.FindRemedy(loadErr)))
}

func (d *doctor) checkRemote(ctx context.Context, p *Project) {
	g := p.Gateway
	origin, url := remote.New(g), remote.RedactURL(g.Repo.Origin)
	if origin == nil {
		d.reportOK("remote", "no remote accepts pushes; publishing the project adds one")
		return
	}
	access := p.LocateForge(g.Repo.Origin)
	if _, warning, err := p.ConnectForge(access); access != nil && !d.reportError("forge", query.Warning, warning) && !d.reportError("forge", query.Problem, err) {
		d.reportOK("forge", "%s has a token for %s; it was not tried", access.TokenVariable, access.API)
	}
	ctx, cancel := context.WithTimeout(ctx, diagnosticTimeout)
	defer cancel()
	switch hasTimeline, err := origin.HasTimeline(ctx); {
	case d.reportError("remote", query.Problem, err):
		return
	case hasTimeline:
		d.reportOK("remote", "%s has %s", url, g.Timeline)
	default:
		d.reportError("remote", query.Warning, fault.New(fault.Failed, "%s has no branch %s", url, g.Timeline).WithStep(fault.Sync))
	}
	if access != nil && access.IsOfficial() {
		d.reportOK("hook", "the forge runs no hooks; the required check of the generated CI workflow replaces one")
	} else {
		d.checkHook(ctx, origin)
	}
}

func (d *doctor) checkHook(ctx context.Context, origin *remote.Remote) {
	switch rejection, err := origin.ProbePush(ctx); {
	case err != nil:
		d.reportError("hook", query.Warning, fault.New(fault.Failed, "you can read the remote, but not push: %w", err).WithHint("Ask for write access, or check git's credentials."))
	case strings.Contains(rejection, remote.ProbeRef+" "+remote.ReservedRefMessage):
		d.reportOK("hook", "the server checks every push")
	case rejection != "":
		d.reportError("hook", query.Problem, fault.New(fault.Failed, "the server refused a test push, but not with the message of Spiral's hook: %s", rejection).WithStep(fault.InstallServerHook))
	default:
		d.reportError("hook", query.Warning, fault.New(fault.Failed, "the server accepts any push, so an invalid push is detected only when a clone reads it").WithStep(fault.InstallServerHook))
	}
}
