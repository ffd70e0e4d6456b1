package gateway

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"spiral/events"
	"spiral/events/bundle"
	"spiral/events/config"
	"spiral/events/state"
	"spiral/gateway/rules"
	"spiral/store/media"
	"spiral/store/objects"
)

// Draft is an event that has not been checked or signed. If its ID is zero, Add generates one.
type Draft struct {
	events.Event
	Writes []Write
	Record []bundle.RecordFile
	// SecondParent is the merged commit, or zero if the event is not a merge.
	SecondParent events.Hash
}

// Write sets or deletes one file.
type Write struct {
	Path string
	Text string
	// Blob is the hash of content that the log already contains. If Blob is set, Text is ignored.
	Blob   events.Hash
	Delete bool
	// Mode defaults to a regular file if zero.
	Mode events.Mode
}

// HasOnlyDeletes reports whether every write is a deletion.
func HasOnlyDeletes(writes []Write) bool {
	return !slices.ContainsFunc(writes, func(write Write) bool { return !write.Delete })
}

// Tx is one Append in progress.
type Tx struct {
	gateway *Gateway
	state   *state.State
	batch   *objects.Batch
	// tentativeAppend is non-nil while the transaction drafts tentative events.
	tentativeAppend *TentativeAppend
}

// State returns the state including the drafts added so far. It must not be retained after the append.
func (tx *Tx) State() *state.State { return tx.state }

// Add checks draft, signs it with its actor's key and folds it. If Add fails, the build function must return the error.
func (tx *Tx) Add(draft Draft) (events.ID, error) {
	if draft.ID.IsZero() {
		draft.ID = events.NewID()
	}
	// Scan for secrets here, not in checkAndFold, so that a sync can still reappend. Reappended events are scanned on push.
	if err := tx.gateway.checkDraftSecrets(&draft); err != nil {
		return draft.ID, err
	}
	tx.tentativeAppend.trackEvent(draft.ID)
	err := tx.checkAndFold(&draft)
	if violation, ok := errors.AsType[*rules.Violation](err); ok {
		err = &deniedError{Violation: violation, event: &draft.Event}
	}
	return draft.ID, err
}

// checkAndFold validates the encoded commit instead of draft, so that the result matches that of any reader of the log.
func (tx *Tx) checkAndFold(draft *Draft) error {
	head := tx.state.Head()
	tree, err := buildTree(tx.batch, head.Tree, draft)
	if err != nil {
		return err
	}
	signer, err := tx.findSigner(draft.Actor.Signer(), tree)
	if err != nil {
		return err
	}
	rawCommit, err := tx.signCommit(draft, signer, tree)
	if err != nil {
		return err
	}
	commit, err := objects.ParseCommit(rawCommit)
	if err != nil {
		return err
	}
	hash := tx.batch.Add(objects.Object{Type: objects.CommitType, Data: rawCommit}, head.Commit)
	candidate, err := readCandidate(tx.batch, hash, commit, head.Tree)
	if err != nil {
		return err
	}
	candidate.Key = signer.Key
	return admitCandidate(tx.state, candidate)
}

func (tx *Tx) signCommit(draft *Draft, signer *config.Signer, tree events.Hash) ([]byte, error) {
	key, err := tx.gateway.Keys.LoadKey(signer)
	if err != nil {
		return nil, err
	}
	message, err := draft.Encode()
	if err != nil {
		return nil, err
	}
	commitBuilder := objects.CommitBuilder{
		Tree: tree, Parent: tx.state.Head().Commit, SecondParent: draft.SecondParent, Author: signer.Identity(), Time: time.Now(), Message: message,
	}
	if council := tx.state.Council(); council != nil && !signer.IsPerson() {
		commitBuilder.Committer = council.Forge.Committer
		if tx.hasGiteaWorkflow() {
			commitBuilder.Message = events.WithSkipCI(message)
		}
	}
	return commitBuilder.Sign(key.Sign)
}

// findSigner returns the roster entry for name, preferring one whose private key is on this machine.
func (tx *Tx) findSigner(name string, tree events.Hash) (signer *config.Signer, err error) {
	var roster config.Roster
	if council := tx.state.Council(); council != nil {
		roster = council.Roster
	} else if roster, err = config.ReadRoster(newTreeSource(tx.batch, tree)); err != nil {
		return nil, err
	}
	// Call HasKey only for a second entry with the same name, to avoid a key file lookup in the common case.
	for i := range roster {
		if roster[i].Name == name && (signer == nil || tx.gateway.Keys.HasKey(&roster[i])) {
			signer = &roster[i]
		}
	}
	if signer == nil {
		return nil, rules.NewViolation(rules.Signer, "%s is not on the roster", name)
	}
	return signer, nil
}

func buildTree(batch *objects.Batch, parent events.Hash, draft *Draft) (events.Hash, error) {
	record, err := addRecord(batch, draft.Record)
	if err != nil {
		return record, err
	}
	edits := append(make([]objects.Edit, 0, len(draft.Writes)+1), objects.Edit{Path: events.RecordDir, Mode: events.DirectoryMode, Hash: record})
	for _, write := range draft.Writes {
		edit := objects.Edit{Path: write.Path, Mode: write.Mode}
		if !write.Delete {
			edit.Hash = addBlob(batch, write.Text, write.Blob)
		}
		edits = append(edits, edit)
	}
	return batch.ApplyEdits(parent, edits)
}

func addRecord(batch *objects.Batch, files []bundle.RecordFile) (events.Hash, error) {
	edits := make([]objects.Edit, len(files))
	for i, file := range files {
		edits[i] = objects.Edit{Path: file.Name, Hash: addBlob(batch, file.Text, file.Blob)}
	}
	return batch.ApplyEdits(events.Hash{}, edits)
}

func addBlob(batch *objects.Batch, text string, existingBlob events.Hash) events.Hash {
	if existingBlob.IsZero() {
		return batch.AddText(text)
	}
	return existingBlob
}

// HashRecord returns the tree hash that a record of files has in the log.
func (g *Gateway) HashRecord(files []bundle.RecordFile) (events.Hash, error) {
	return addRecord(objects.NewBatch(g.Repo.Objects), files)
}

// CheckWrites returns the path rule that writes would violate if department made them, or nil. It appends nothing.
func (g *Gateway) CheckWrites(s *state.State, department *config.Department, writes []Write) *rules.Violation {
	addsPath := false
	for _, write := range writes {
		change := events.Change{Path: write.Path}
		if !write.Delete {
			change.NewMode = cmp.Or(write.Mode, events.RegularFile)
		}
		if violation := rules.CheckChange(department, change); violation != nil {
			return violation
		}
		addsPath = addsPath || !s.GetLock(write.Path).Exists()
	}
	if !addsPath {
		return nil
	}
	batch := objects.NewBatch(g.Repo.Objects)
	tree, err := buildTree(batch, s.Head().Tree, &Draft{Writes: writes})
	if err == nil {
		_, err = objects.DiffTrees(batch, s.Head().Tree, tree)
	}
	if err != nil {
		return rules.NewViolation(rules.Tree, "%v", err)
	}
	return nil
}

// giteaWorkflow is the file that `spiral hooks workflow gitea` always records.
const giteaWorkflow = ".gitea/workflows/spiral-check.yml"

// hasGiteaWorkflow reports whether a department's commit needs "[skip ci]". Gitea queues a job before it evaluates the job's
// condition, and reads the marker only in a push's last commit. GitHub honors the marker in any commit, which would also skip CI
// for a person's commits, so the GitHub and GitLab workflows test the author instead.
func (tx *Tx) hasGiteaWorkflow() bool {
	return tx.state.Council().Forge.Kind == "gitea" && tx.state.GetLock(giteaWorkflow).Exists()
}

// Assets returns the repository's asset store.
func (g *Gateway) Assets() media.Store { return media.NewStore(g.Repo.CommonDir) }

// AddManifest adds event with manifest as its payload, and replaces the asset's previous pointer file.
func (tx *Tx) AddManifest(event events.Event, manifest *events.Manifest) (events.ID, error) {
	event.Payload = manifest
	draft := Draft{Event: event, Writes: []Write{{Path: manifest.Asset.PointerPath(manifest.Name), Text: manifest.Asset.FormatLFSPointer()}}}
	if !tx.state.GetLock(events.MediaAttributesFile).Exists() {
		draft.Writes = append(draft.Writes, Write{Path: events.MediaAttributesFile, Text: events.MediaAttributes})
	}
	if previousAsset := tx.state.GetNamedAsset(manifest.Name).Asset; !previousAsset.IsZero() && previousAsset.Format != manifest.Asset.Format {
		draft.Writes = append(draft.Writes, Write{Path: previousAsset.PointerPath(manifest.Name), Delete: true})
	}
	return tx.Add(draft)
}
