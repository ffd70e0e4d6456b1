package project

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os/user"
	"path/filepath"
	"strings"

	"spiral/events"
	"spiral/events/config"
	"spiral/events/fault"
	"spiral/events/lazy"
	"spiral/gateway"
	"spiral/gateway/actions"
	"spiral/harness"
	"spiral/store/code/changes"
	"spiral/store/code/sandbox"
	"spiral/store/consent"
	"spiral/store/git"
	"spiral/store/keys"
)

const briefPath = "brief/brief.md"

// CreateOptions describe a new project. File names are relative to Environment.Dir. Only Dir and Template are required.
type CreateOptions struct {
	// Dir must be empty or not exist.
	Dir string
	// Template is the name of a registered template, or the directory or git URL of a council.
	Template string
	// Model replaces the template's default model.
	Model string
	Media MediaOptions
	// ImportFile is converted to artifacts by the template's importer. BriefFile is text that describes the goal.
	ImportFile, BriefFile string
	// ImportData and BriefData, if not nil, are the contents of those files, which are then not read.
	ImportData, BriefData []byte
	// CodeRepo is the repository that a council with work items changes.
	CodeRepo string
	// Owner is the first owner's name. The default comes from git's user.name, or else from the login name.
	Owner string
	// KeyFile is the owner's existing SSH key. By default a key is generated.
	KeyFile string
	// AllowedMatches are the fingerprints of credential matches that are false positives.
	AllowedMatches []string
}

// CreateResult describes a new project.
type CreateResult struct {
	Dir     string          `json:"dir"`
	Owner   string          `json:"owner"`
	KeyDir  string          `json:"keys"`
	Council *config.Council `json:"-"`
	// Import describes how CreateOptions.ImportFile was read.
	Import actions.ImportReport `json:"-"`
}

// Create creates a project's repository, keys and first events. On failure, it removes the files that it created.
func Create(ctx context.Context, env *Environment, options CreateOptions) (*CreateResult, error) {
	result, err := env.createProject(ctx, &options)
	if secretErr, found := errors.AsType[*keys.SecretError](err); found {
		// Replace the default remedy, which edits the allowlist of a project that does not exist yet.
		return nil, fault.New(fault.Refused, "%w", secretErr).WithHint("No project was made. Remove the secret and try again.").WithSteps(secretErr.ListAllowSteps(fault.AllowMatchAtInit)...)
	}
	return result, err
}

func (e *Environment) createProject(ctx context.Context, options *CreateOptions) (_ *CreateResult, err error) {
	spec := &actions.Project{Dir: e.ResolvePath(options.Dir), Owner: options.Owner}
	if spec.Owner == "" {
		spec.Owner = detectUserName(ctx)
	}
	if options.KeyFile != "" {
		spec.KeyFile = e.ResolvePath(options.KeyFile)
	}
	if spec.Template, err = e.loadTemplate(ctx, options); err != nil {
		return nil, err
	}
	council := spec.Template.Council
	keyring, err := e.OpenKeyring()
	if err != nil {
		return nil, err
	}
	e.RegisterSecrets(keyring, council)
	fingerprints, err := parseFingerprints(options.AllowedMatches)
	if err != nil {
		return nil, err
	}
	if allowlist := keys.ExtendAllowlist("", fingerprints); allowlist != "" {
		spec.Template.Files = append(spec.Template.Files, gateway.Write{Path: keys.AllowlistFile, Text: allowlist})
		keyring.Secrets.AddAllowlist(keys.ParseAllowlist(allowlist))
	}
	var importReport actions.ImportReport
	if spec.Seeds, err = e.readInitialArtifacts(keyring, council, options, &importReport); err != nil {
		return nil, err
	}
	if root, err := filepath.Abs(spec.Dir); err == nil && strings.HasPrefix(keyring.Dir, root+string(filepath.Separator)) {
		return nil, fault.New(fault.Failed, "the key directory %s would be inside the project", keyring.Dir).WithHint("Set SPIRAL_HOME to a directory outside the project.")
	}
	if err := actions.CreateProject(ctx, spec, keyring); err != nil {
		return nil, err
	}
	if err := e.grantImpliedConsents(ctx, consent.NewList(keyring.Home), spec, options); err != nil {
		return nil, err
	}
	e.warnOfNewCouncil(spec)
	return &CreateResult{Dir: spec.Dir, Owner: spec.Owner, KeyDir: keyring.Dir, Council: council, Import: importReport}, nil
}

// loadTemplate reads and validates the template, with the settings that options imply.
func (e *Environment) loadTemplate(ctx context.Context, options *CreateOptions) (*actions.Template, error) {
	name, directory, err := e.openTemplateDirectory(ctx, options.Template)
	if err != nil {
		return nil, err
	}
	var code *codeSettings
	if options.CodeRepo != "" {
		if settings, _ := fs.ReadFile(directory, events.SettingsFile); !strings.Contains(config.DecodeText(settings), "[work") {
			return nil, fault.New(fault.Usage, "template %s has no [work] table, so it takes no code repository", name).WithStep(fault.ChooseSoftwareTemplate)
		}
		if code, err = detectCodeSettings(ctx, e.ResolvePath(options.Dir), e.ResolvePath(options.CodeRepo)); err != nil {
			return nil, err
		}
	}
	mediaChoices, workflowFiles, err := e.readMediaChoices(&options.Media)
	if err != nil {
		return nil, err
	}
	editSettings := func(settings string) string {
		for _, choice := range mediaChoices {
			settings = config.WithMedia(settings, choice)
		}
		if options.Model != "" {
			settings = config.WithSetting(settings, "", "model", options.Model)
		}
		if settings = config.WithTemplateDefaults(settings); code != nil {
			return code.applyTo(settings)
		}
		return settings
	}
	template, err := actions.ReadTemplate(name, directory, editSettings, func(council *config.Council, files config.Source) error {
		if err := checkWorkOptions(council, options); err != nil {
			return err
		}
		if err := e.CheckCouncil(council, files); err != nil {
			return err
		}
		return e.checkNewMedia(council, mediaChoices)
	}, workflowFiles...)
	if err != nil {
		return nil, err
	}
	snapshot, err := actions.ReadSnapshot("", directory)
	if err != nil {
		return nil, err
	}
	base, err := snapshot.SelectBase(e.Templates)
	if err != nil {
		return nil, err
	}
	template.AddSnapshot(base)
	return template, nil
}

// readInitialArtifacts reads the brief and the file to import, each of which becomes one event of the owner. It stores the
// importer's report in importReport.
func (e *Environment) readInitialArtifacts(keyring *keys.Keyring, council *config.Council, options *CreateOptions, importReport *actions.ImportReport) (artifacts []actions.SeedEvent, err error) {
	if options.BriefFile != "" {
		brief, err := e.readTextInput(keyring, options.BriefFile, options.BriefData)
		if err != nil {
			return nil, err
		}
		artifacts = append(artifacts, actions.SeedEvent{Summary: brief, Files: []events.File{{Path: briefPath, Text: brief + "\n"}}})
	}
	if options.ImportFile == "" {
		switch {
		case council.Work != nil || e.Templates.Find(council.Template) == nil:
		case council.Model == harness.Builtin:
			return nil, fault.New(fault.Failed, "the %s model cannot write from a brief, and no script was given", harness.Builtin).
				WithStep(fault.GiveScriptOrModel)
		case len(artifacts) == 0:
			return nil, fault.New(fault.Failed, "the council needs a brief or a file to import").WithStep(fault.GiveBriefOrScript)
		}
		return artifacts, nil
	}
	importer, err := e.FindImporter(council)
	if err != nil {
		return nil, err
	}
	data, err := e.loadCheckedInput(keyring, options.ImportFile, options.ImportData)
	if err != nil {
		return nil, err
	}
	files, report, err := importer.Import(options.ImportFile, data, nil)
	*importReport = report
	return append(artifacts, actions.SeedEvent{Summary: actions.FormatImportSummary(options.ImportFile), Files: files}), err
}

// grantImpliedConsents records the consents that options imply: for a command given as the model, and for the code repository if
// the template is built in.
func (e *Environment) grantImpliedConsents(ctx context.Context, consents consent.List, spec *actions.Project, options *CreateOptions) error {
	council := spec.Template.Council
	prefix, _, _ := strings.Cut(options.Model, ":")
	if driver := e.Providers.FindDriver(prefix); driver != nil && driver.IsCommand {
		route, err := e.NewOfflineCatalog().FindRoute(options.Model, council)
		if err != nil {
			return err
		}
		if err := consents.Add(route.Grant); err != nil {
			return err
		}
	}
	if err := e.grantMediaConsents(consents, council, &options.Media); err != nil {
		return err
	}
	if council.Work == nil || e.Templates.Find(options.Template) == nil {
		return nil
	}
	dir, err := e.LocateCode(spec.Dir, council.Work)
	if err != nil {
		return err
	}
	return e.WithProject(ctx, Location{Dir: spec.Dir}, func(p *Project) error { return consents.Add(p.newCodeGrant(dir, council.Work)) })
}

var invalidNameCharacters = lazy.Regexp(`[^a-z0-9]+`)

// detectUserName returns git's user.name, or else the login name, normalized for the roster.
func detectUserName(ctx context.Context) string {
	normalizeName := func(name string) string {
		name = invalidNameCharacters().ReplaceAllString(strings.ToLower(name), "-")
		return strings.Trim(name[:min(len(name), 40)], "-")
	}
	name, _ := git.Git{}.Run(ctx, "config", "user.name") // ignore the error: user.name is often unset
	if account, err := user.Current(); normalizeName(name) == "" && err == nil {
		name = account.Username
	}
	return cmp.Or(normalizeName(name), "owner")
}

// codeSettings are the values for [work] that are detected in a code repository.
type codeSettings struct {
	repo, remote, branch string
	commandsByKey        map[string][]string
}

func detectCodeSettings(ctx context.Context, projectDir, codeDir string) (*codeSettings, error) {
	repo, err := changes.Open(ctx, codeDir)
	if err != nil {
		return nil, err
	}
	defer repo.Close()
	remote, branch, err := repo.DetectDefaults(ctx)
	if err != nil {
		return nil, err
	}
	tip, err := repo.ResolveBranch(ctx, remote, branch)
	if err != nil {
		return nil, err
	}
	files, err := repo.ListFiles(ctx, tip)
	if err != nil {
		return nil, err
	}
	if projectDir, err = filepath.Abs(projectDir); err != nil {
		return nil, err
	}
	if codeDir, err = filepath.Abs(codeDir); err != nil {
		return nil, err
	}
	// Store a relative path, which omits the user's home directory from the log and works for teammates with the same layout.
	if relativePath, err := filepath.Rel(projectDir, codeDir); err == nil {
		codeDir = filepath.ToSlash(relativePath)
	}
	detectedCommands := sandbox.DetectCommands(files, func(path string) ([]byte, error) { return repo.ReadFile(ctx, tip, path) })
	return &codeSettings{codeDir, remote, branch, map[string][]string{"fetch": detectedCommands.Fetch, "resolve": detectedCommands.Resolve, "build": detectedCommands.Build, "test": detectedCommands.Test}}, nil
}

// applyTo returns the settings text with the values of c. It does not overwrite a command that the template sets.
func (c *codeSettings) applyTo(settings string) string {
	settings = config.WithSetting(settings, "work", "base", c.branch)
	settings = config.WithSetting(settings, "work", "remote", c.remote)
	settings = config.WithSetting(settings, "work", "repo", c.repo)
	for key, commandsByKey := range c.commandsByKey {
		if len(commandsByKey) > 0 && strings.Contains(settings, "\n"+key+" = []") {
			settings = config.WithSetting(settings, "work.verify", key, commandsByKey)
		}
	}
	return settings
}

// checkWorkOptions rejects the options that a council with work items cannot use.
func checkWorkOptions(council *config.Council, options *CreateOptions) error {
	switch {
	case council.Work == nil:
		return nil
	case council.Work.Repo == "":
		return fault.New(fault.Usage, "a software council needs a repository to work on").WithStep(fault.NameRepository)
	case council.Model == harness.Builtin:
		return fault.New(fault.Usage, "the %s model cannot write code", harness.Builtin).WithStep(fault.ChooseCodingModel)
	case options.ImportFile != "" || options.BriefFile != "":
		return fault.New(fault.Usage, "a software council does not accept a brief or a file to import").WithStep(fault.OmitBriefAndScript)
	}
	return nil
}
