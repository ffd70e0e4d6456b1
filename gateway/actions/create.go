package actions

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"spiral/events"
	"spiral/events/config"
	"spiral/events/fault"
	"spiral/gateway"
	"spiral/store"
	"spiral/store/keys"
)

// defaultGitignore keeps editors' temporary files and .env files out of the log, which is permanent.
const defaultGitignore = ".DS_Store\nThumbs.db\ndesktop.ini\n*~\n.*.sw?\n\\#*#\n.#*\n.idea/\n.vscode/\n.env\n.env.*\n"

// Project holds the initial contents of a new project.
type Project struct {
	Dir   string
	Owner string
	// KeyFile is the path of the owner's existing SSH key, or empty to generate a key.
	KeyFile  string
	Template *Template
	// Seeds are the owner's initial artifacts, one event each.
	Seeds []SeedEvent
}

// SeedEvent is one initial event by the owner of a new project.
type SeedEvent struct {
	Summary string
	Files   []events.File
}

// CreateProject creates the repository, the keys and the initial events. On failure it removes everything that it created.
func CreateProject(ctx context.Context, project *Project, keyring *keys.Keyring) (err error) {
	undo, err := prepareDirectory(project.Dir)
	if err != nil {
		return err
	}
	var signers []config.Signer
	newKeyDirectories := listMissingDirectories(keyring.Dir)
	defer func() {
		if err != nil {
			err = errors.Join(err, undo(), keyring.RemoveKeys(signers))
			removeIfEmpty(newKeyDirectories)
		}
	}()
	departmentNames := project.Template.Council.Order
	if slices.Contains(departmentNames, project.Owner) {
		project.Owner += "-owner"
	}
	owner, err := keyring.EnrollSigner(project.Owner, config.Owner, project.KeyFile)
	if err != nil {
		return err
	}
	lines, departments, err := createDepartmentKeys(keyring.GenerateSigner, departmentNames, nil)
	ownerLine, lineErr := owner.FormatLine()
	// Delete the owner's key on failure only if it or the key directory is new: another project may share an SSH key link.
	if signers = departments; project.KeyFile == "" || len(newKeyDirectories) > 0 {
		signers = append(signers, owner)
	}
	if err != nil || lineErr != nil {
		return cmp.Or(err, lineErr)
	}
	return project.initRepository(ctx, keyring, ownerLine+lines)
}

// prepareDirectory ensures that dir is an empty directory. undo restores the previous state.
func prepareDirectory(dir string) (undo func() error, err error) {
	entries, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return createDirectory(dir)
	}
	if err != nil || len(entries) > 0 {
		return nil, fault.New(fault.Failed, "%s exists and is not an empty directory", dir).WithHint("Specify a new directory for the project.")
	}
	return func() error {
		entries, err := os.ReadDir(dir)
		for _, entry := range entries {
			err = errors.Join(err, os.RemoveAll(filepath.Join(dir, entry.Name())))
		}
		return err
	}, nil
}

// createDirectory creates dir and its missing parents. undo removes dir, and those parents if they are empty.
func createDirectory(dir string) (undo func() error, err error) {
	createdDirectories := listMissingDirectories(dir)
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return nil, fault.New(fault.Failed, "%w", err).WithHint("Specify a writable directory.")
	}
	return func() error {
		err := os.RemoveAll(dir)
		removeIfEmpty(createdDirectories)
		return err
	}, nil
}

// listMissingDirectories returns dir and each of its ancestors, omitting the directories that exist.
func listMissingDirectories(dir string) (missingDirectories []string) {
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Lstat(dir); errors.Is(err, fs.ErrNotExist) {
			missingDirectories = append(missingDirectories, dir)
		}
	}
	return missingDirectories
}

func removeIfEmpty(directories []string) {
	for _, dir := range directories {
		_ = os.Remove(dir)
	}
}

// createDepartmentKeys generates a key for each of departments that roster lacks, and returns their roster lines.
func createDepartmentKeys(generateSigner func(string, config.SignerRole) (config.Signer, error), departments []string, roster config.Roster) (lines string, addedSigners []config.Signer, err error) {
	for _, name := range departments {
		if roster.FindByName(name) != nil {
			continue
		}
		signer, err := generateSigner(name, config.Agent)
		if err != nil {
			return "", addedSigners, err
		}
		addedSigners = append(addedSigners, signer)
		line, err := signer.FormatLine()
		if err != nil {
			return "", addedSigners, err
		}
		lines += line
	}
	return lines, addedSigners, nil
}

func (p *Project) initRepository(ctx context.Context, keyring *keys.Keyring, roster string) (err error) {
	repo, err := store.Create(ctx, p.Dir)
	if err != nil {
		return err
	}
	defer repo.Close()
	g, err := gateway.OpenOrCreate(ctx, repo, keyring, store.Main)
	if err != nil {
		return err
	}
	defer func() { err = cmp.Or(err, g.Close()) }()
	err = g.Append(ctx, func(tx *gateway.Tx) error { return p.addInitialEvents(tx, roster) })
	if kind := fault.FindKind(err); kind == fault.Refused && fault.FindRemedy(err).IsZero() {
		return fault.New(kind, "%w", err).WithStep(fault.FixTemplate)
	} else if err != nil {
		return err
	}
	_, err = g.UpdateCheckout(ctx)
	return err
}

func (p *Project) addInitialEvents(tx *gateway.Tx, roster string) error {
	// List the default .gitignore first, so that a template's own .gitignore overwrites it.
	writes := slices.Concat([]gateway.Write{{Path: ".gitignore", Text: defaultGitignore}, {Path: events.LFSConfigFile, Text: events.LFSConfig}, {Path: events.RosterFile, Text: roster}}, p.Template.Files)
	genesis := events.Event{Actor: events.Actor{Name: p.Owner}, Payload: &events.Genesis{Template: p.Template.Name}}
	if _, err := tx.Add(gateway.Draft{Event: genesis, Writes: writes}); err != nil {
		return err
	}
	owner := &Person{Name: p.Owner}
	for _, seed := range p.Seeds {
		var edits []edit
		for _, file := range seed.Files {
			edits = append(edits, edit{gateway.Write{Path: file.Path, Text: file.Text}, tx.State().GetLock(file.Path).Blob})
		}
		draft, err := draftEdits(tx.State(), edits, seed.Summary)
		if err == nil {
			_, err = owner.addDraft(tx, draft)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
