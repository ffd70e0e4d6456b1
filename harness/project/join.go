package project

import (
	"cmp"
	"context"
	"os"
	"path"
	"strings"

	"spiral/events"
	"spiral/events/config"
	"spiral/events/fault"
	"spiral/gateway/remote"
	"spiral/store/keys"
)

// JoinOptions identify the project to join, and the user.
type JoinOptions struct {
	// URL is the repository to clone into Dir, which defaults to the URL's base name.
	// If URL is empty, the existing clone at the location is joined.
	URL, Dir string
	// Name is the user's name on the roster. The default comes from git's user.name, or else from the login name.
	Name string
	// KeyFile is an existing SSH key. By default a key is generated.
	KeyFile string
	// ForgeLogin is the user's account on the forge.
	ForgeLogin string
}

// JoinResult describes a verified clone, and the key that the user signs with.
type JoinResult struct {
	Dir       string      `json:"dir"`
	Name      string      `json:"name"`
	PublicKey string      `json:"key"`
	Genesis   events.Hash `json:"genesis"`

	EventCount int64  `json:"-"`
	KeyDir     string `json:"-"`
	// NeedsOwner is set if an owner must add the key or the forge login to the roster. Owner is the name of one owner.
	NeedsOwner bool   `json:"-"`
	Owner      string `json:"-"`
	// IsNameTaken means that the roster has Name only with keys that this machine lacks.
	IsNameTaken bool `json:"-"`
	// UnrecordedErr describes the commits on the branch that are not events, or is nil.
	UnrecordedErr error `json:"-"`
}

// Join clones and verifies a project, and finds or generates the user's key. If it fails, it removes the clone that it made.
func Join(ctx context.Context, env *Environment, location Location, options JoinOptions) (result *JoinResult, err error) {
	if options.Name == "" {
		options.Name = detectUserName(ctx)
	}
	if !config.IsValidName(options.Name) || options.ForgeLogin != "" && !config.IsValidLogin(options.ForgeLogin) {
		return nil, fault.New(fault.Usage, "name %q or forge login %q has invalid characters", options.Name, options.ForgeLogin).WithHint("Use lower-case letters, digits, - and _.")
	}
	if options.KeyFile != "" {
		options.KeyFile = env.ResolvePath(options.KeyFile)
	}
	if options.URL != "" {
		if location.Dir, err = env.cloneProject(ctx, options.URL, options.Dir); err != nil {
			return nil, err
		}
		defer func() {
			if err != nil {
				err = cmp.Or(os.RemoveAll(location.Dir), err)
			}
		}()
	}
	err = env.WithProject(ctx, location, func(p *Project) (err error) {
		if result, err = p.enrollUser(&options); err != nil {
			return err
		}
		if result.Dir = location.Dir; p.Gateway.Repo.Origin == "" {
			return nil
		}
		return remote.ConfigureClone(ctx, p.Gateway.Repo)
	})
	return result, err
}

// cloneProject clones url into dir, and returns the clone's path.
func (e *Environment) cloneProject(ctx context.Context, url, dir string) (string, error) {
	url = e.ResolveRemoteURL(url)
	if dir == "" {
		dir = strings.TrimSuffix(path.Base(strings.NewReplacer(`\`, "/", ":", "/").Replace(url)), ".git")
	}
	dir = e.ResolvePath(dir)
	if _, err := os.Lstat(dir); err == nil {
		return "", fault.New(fault.Failed, "%s exists", dir).WithStep(fault.JoinExistingClone)
	}
	return dir, remote.CloneProject(ctx, url, dir, e.selectReporter().IsInteractive())
}

func (p *Project) enrollUser(options *JoinOptions) (*JoinResult, error) {
	g, roster := p.Gateway, p.Council().Roster
	signer, err := p.findOrAddSigner(options)
	if err != nil {
		return nil, err
	}
	head := g.State().Head()
	result := &JoinResult{
		Name: signer.Name, Genesis: head.Genesis, EventCount: head.Position, KeyDir: g.Keys.Dir, Owner: roster.FindFirstOwner(),
		NeedsOwner:  roster.FindByKey(signer.Key) == nil || options.ForgeLogin != "" && !strings.EqualFold(options.ForgeLogin, signer.Login),
		IsNameTaken: roster.FindByName(signer.Name) != nil && g.Keys.FindSigner(roster, signer.Name) == nil,
	}
	if unrecordedCommits := g.UnrecordedCommits(); unrecordedCommits != nil {
		result.UnrecordedErr = unrecordedCommits.BuildError(g.Timeline)
	}
	result.PublicKey, err = keys.FormatPublicKey(signer.Key)
	return result, err
}

// findOrAddSigner returns the person whose key this machine holds. If there is none, or options name a key file, it adds a key to the keyring.
func (p *Project) findOrAddSigner(options *JoinOptions) (*config.Signer, error) {
	keyring, roster := p.Gateway.Keys, p.Council().Roster
	if person, err := p.IdentifyPerson(); err == nil && options.KeyFile == "" {
		return keyring.FindSigner(roster, person.Name), nil
	}
	name := options.Name
	if existingSigner := roster.FindByName(name); existingSigner != nil && !existingSigner.IsPerson() {
		name += "-member"
	}
	addedSigner, err := keyring.EnrollSigner(name, config.Member, options.KeyFile)
	if err != nil {
		return nil, err
	}
	signer := cmp.Or(roster.FindByKey(addedSigner.Key), &addedSigner)
	if signer.Name != name {
		_, err = keyring.EnrollSigner(signer.Name, signer.Role, options.KeyFile)
	}
	return signer, err
}
