package project

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"spiral/events"
	"spiral/events/config"
	"spiral/events/fault"
	"spiral/events/lazy"
	"spiral/gateway/actions"
	"spiral/gateway/remote"
	"spiral/store/objects"
)

// PublishRequested asks the user to confirm that the whole log becomes readable at URL.
type PublishRequested struct {
	URL string
	// Forge is the forge that hosts URL, which also receives the user's token, or nil.
	Forge *ForgeAccess
}

func (PublishRequested) isNotice() {}

// PublishResult describes the first push to a remote.
type PublishResult struct {
	remote.Report
	// URL is the remote's URL, without credentials.
	URL string `json:"-"`
	// Forge is nil if no registered forge hosts the remote.
	Forge *ForgeAccess `json:"-"`
	// Login is the forge account of the person who published, or empty if the roster has none for them.
	Login string `json:"forge_user,omitempty"`
	// BindingErr is the reason why the token's account could not become Login, or nil.
	BindingErr error `json:"-"`
}

// PublishOptions override what Publish would detect.
type PublishOptions struct {
	// ForgeKind is the kind of a self-hosted forge.
	ForgeKind string
	// ForgeLogin is the person's account on the forge. The default is the account that owns the token.
	ForgeLogin string
}

// Publish makes url the project's remote and pushes the log to it, once the Reporter confirms.
// It records the forge's kind, and the person's account on the forge.
func (p *Project) Publish(ctx context.Context, person *actions.Person, url string, options PublishOptions) (*PublishResult, error) {
	repo := p.Gateway.Repo
	url = p.env.ResolveRemoteURL(url)
	if options.ForgeLogin = strings.TrimPrefix(options.ForgeLogin, "@"); options.ForgeLogin != "" && !config.IsValidLogin(options.ForgeLogin) {
		return nil, fault.New(fault.Usage, "invalid forge login %q", options.ForgeLogin).WithHint("Specify the login exactly as the forge displays it.")
	}
	forgeKind, err := p.selectForgeKind(ctx, person, url, options.ForgeKind)
	if err != nil {
		return nil, err
	}
	access := p.locateForgeOfKind(url, forgeKind)
	if !p.env.selectReporter().Confirm(PublishRequested{remote.RedactURL(url), access}) {
		return nil, fault.New(fault.Refused, "nothing was published").WithHint("Run the command again when you are ready to publish.")
	}
	removeOrigin, err := remote.AddOrigin(ctx, repo, url)
	if err != nil {
		return nil, err
	}
	origin, err := p.openNewRemote(ctx, person)
	if err != nil {
		return nil, cmp.Or(removeOrigin(), err)
	}
	if err := remote.ConfigureClone(ctx, repo); err != nil {
		return nil, err
	}
	if err := p.recordForgeKind(ctx, person, forgeKind); err != nil {
		return nil, err
	}
	result := &PublishResult{URL: remote.RedactURL(repo.Origin), Forge: access}
	// Grant consent to send the user's token to this forge, since the user chose the URL.
	if result.Forge != nil && result.Forge.Grant != "" {
		if err := p.consents().Add(result.Forge.Grant); err != nil {
			return nil, err
		}
	}
	if err := p.bindAccount(ctx, person, options.ForgeLogin, result); err != nil {
		return nil, err
	}
	if result.Report, err = origin.SyncEvents(ctx, false); err != nil {
		return nil, err
	}
	if err := p.publishReadme(ctx, origin); err != nil {
		return nil, err
	}
	return result, p.prepareApprovedBranch(ctx, origin)
}

// publishReadme updates and pushes the README, if this machine submits reviews.
func (p *Project) publishReadme(ctx context.Context, origin *remote.Remote) error {
	reviews, _, err := p.openRunReviews(origin)
	if err != nil || reviews == nil {
		return err
	}
	// The log is already published, and the next run updates the README again.
	p.env.warn(reviews.UpdateReadme(ctx))
	if err := origin.SyncIfUnpushed(ctx); err != nil {
		return err
	}
	return p.UpdateCheckout(ctx)
}

// selectForgeKind returns the kind for the settings: requestedKind, the configured kind, or that of the self-hosted server at url.
func (p *Project) selectForgeKind(ctx context.Context, person *actions.Person, url, requestedKind string) (string, error) {
	if requestedKind != "" {
		driver, err := p.env.Forges.Find(requestedKind)
		if err != nil {
			return "", err
		}
		return driver.Kind, nil
	}
	if p.Council().Forge.Kind == "" && p.LocateForge(url) == nil && person.RequireOwner("set the forge's kind") == nil {
		if driver := p.env.Forges.DetectDriver(ctx, url, p.env.Getenv(apiVariable)); driver != nil {
			return driver.Kind, nil
		}
	}
	return p.Council().Forge.Kind, nil
}

// bindAccount gives person the forge account login or, if that is empty and they have none, the token's account. It sets
// result.Login or result.BindingErr.
func (p *Project) bindAccount(ctx context.Context, person *actions.Person, login string, result *PublishResult) error {
	if result.Login = p.Council().Roster.FindByName(person.Name).Login; login == "" {
		if result.Login != "" || result.Forge == nil || result.Forge.TokenVariable == "" {
			return nil
		}
		if login, result.BindingErr = p.fetchUnboundLogin(ctx, person, result.Forge); login == "" {
			return ctx.Err()
		}
	}
	_, err := person.AddKey(ctx, config.Signer{Name: person.Name, Login: login})
	result.Login = login
	return err
}

// fetchUnboundLogin returns the account that owns the token, or the reason why it cannot become the account of person.
func (p *Project) fetchUnboundLogin(ctx context.Context, person *actions.Person, access *ForgeAccess) (string, error) {
	if err := person.RequireOwner("change the roster"); err != nil {
		return "", err
	}
	client, warning, err := p.ConnectForge(access)
	if client == nil {
		return "", cmp.Or(err, warning)
	}
	account, err := client.FetchAccount(ctx)
	switch owner := p.Council().Roster.FindByLogin(account.Login); {
	case err != nil:
		return "", err
	case account.IsBot || !config.IsValidLogin(account.Login):
		return "", fault.New(fault.Failed, "the token in %s belongs to %q, which is not a person's account", access.TokenVariable, account.Login)
	case owner != nil:
		return "", fault.New(fault.Failed, "the token in %s belongs to %s, the account of %s", access.TokenVariable, account.Login, owner.Name)
	}
	return account.Login, nil
}

// forgeInitialFile matches the files that a forge adds to a new repository.
var forgeInitialFile = lazy.Regexp(`(?i)^(readme|licen[cs]e|copying|\.gitignore|\.gitattributes|\.gitlab-ci\.yml)(\.\w+)?$`)

// openNewRemote pulls from the remote, and absorbs the forge's initial commit if there is one. It rejects a repository with other content.
func (p *Project) openNewRemote(ctx context.Context, person *actions.Person) (*remote.Remote, error) {
	g := p.Gateway
	origin := p.findRemote()
	if origin == nil {
		return nil, fault.New(fault.Failed, "%s is not a bare repository", g.Repo.Origin).WithHint("Specify a bare repository, which `git init --bare` creates.")
	}
	report, err := origin.PullEvents(ctx)
	if _, isUnreachable := errors.AsType[*remote.UnreachableError](err); isUnreachable {
		return nil, fault.New(fault.Failed, "%w", err).WithHint("Create the repository on the forge first, and check the URL and your access.")
	}
	if err != nil {
		return nil, err
	}
	if report.ForeignCommits == nil || !report.ForeignCommits.IsUnrelated() {
		return origin, report.CheckPushable()
	}
	tree, err := g.ReadTreeHash(report.ForeignCommits.Tip())
	if err != nil {
		return nil, err
	}
	entries, err := objects.ReadTree(g.Repo.Objects, tree)
	if err != nil {
		return nil, err
	}
	if i := slices.IndexFunc(entries, func(entry objects.Entry) bool { return !forgeInitialFile().MatchString(entry.Name) }); i >= 0 {
		return nil, fault.New(fault.Refused, "the repository is not empty: its main branch contains %q", entries[i].Name).WithHint("Publish to a new repository.")
	}
	overwritesArtifact := slices.ContainsFunc(entries, func(entry objects.Entry) bool {
		return !events.IsConfig(entry.Name) && g.State().GetLock(entry.Name).Exists()
	})
	return origin, p.absorbCommits(ctx, person, report.ForeignCommits, overwritesArtifact)
}

// recordForgeKind commits `kind` under [forge] in the settings file, so that every clone uses it.
func (p *Project) recordForgeKind(ctx context.Context, person *actions.Person, kind string) error {
	if kind == p.Council().Forge.Kind {
		return nil
	}
	settings, err := p.Gateway.ReadFile(events.SettingsFile)
	if err != nil {
		return err
	}
	file := events.File{Path: events.SettingsFile, Text: config.WithSetting(config.DecodeText(settings), "forge", "kind", kind)}
	_, err = person.UpdateConfig(ctx, "The forge is a "+kind+".", file)
	return err
}
