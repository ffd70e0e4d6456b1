// Package reinit replaces a project's log with a new log that continues the work without certain paths and texts.
//
// The new log consists of a genesis that names the old head, one event.carried for each old event that the current state refers
// to, the asset manifests, the spending, and the state. It omits the prompts and responses of finished calls, and keeps an older
// version of a file only if a note, an OFFER or a person's edit refers to it.
package reinit

import (
	"context"
	"slices"
	"strings"

	"spiral/events"
	"spiral/events/bundle"
	"spiral/events/fault"
	"spiral/events/state"
	"spiral/gateway"
	"spiral/store/objects"
)

// Removal lists what a new log must not contain, in addition to the credentials that Spiral detects.
type Removal struct {
	// Paths are files or directories, relative to the project root.
	Paths []string
	Texts []string
}

// Preview describes what a new log carries over and what it omits.
type Preview struct {
	Previous events.PreviousLog `json:"previous"`
	// Credentials lists the credentials in the old log's history.
	Credentials []gateway.Leak `json:"credentials"`
	// RemovedFiles lists the current files that the new log omits, and RedactedFiles those that it stores with placeholders.
	RemovedFiles  []string `json:"removed_files"`
	RedactedFiles []string `json:"redacted_files"`
	// DroppedAssets lists the assets made from removed data. RestartedItems lists the items whose change contained removed data.
	DroppedAssets  []string `json:"dropped_assets"`
	RestartedItems []string `json:"restarted_items"`
	// Forks lists the forks, which the new log omits.
	Forks []string `json:"forks"`

	FileCount     int         `json:"files"`
	AssetCount    int         `json:"assets"`
	DecisionCount int         `json:"decisions"`
	Spent         events.Cost `json:"spent"`
	// OpenJobCount counts the paid renders and batch entries in flight, whose results are lost.
	OpenJobCount int `json:"open_jobs"`
}

// Plan is a new log that has not been written yet.
type Plan struct {
	Preview
	gateway  *gateway.Gateway
	oldState *state.State
	scrubber *scrubber
	history  *history
	// answerOwnerByTask maps each task of a carried call to the task whose Answers include that call.
	answerOwnerByTask map[events.TaskID]*events.CarriedTask
	// fileByPath holds every path that the old log wrote, except the paths of assets.
	fileByPath       map[string]*plannedFile
	carriedState     *events.CarriedState
	spending         *events.CarriedSpending
	assets           []carriedAsset
	unfinishedOrders []unfinishedOrder
	// recordByEventID holds the record files to attach to each carried event.
	recordByEventID map[events.ID]record
}

// removedFileText is the placeholder content of a removed file until the new log deletes the file.
const removedFileText = "\n"

// plannedFile is the version of one path in the new log.
type plannedFile struct {
	lock state.Lock
	// text is the scrubbed content. It is set only if blob differs from the old log's blob.
	text string
	blob events.Hash
	// base is the new log's blob for lock.Base.
	base events.Hash
	// isRemoved is true if the content is removed. Unless isOmitted is set, a placeholder is carried over and then deleted, so
	// that the council handles the removal like any other deletion.
	isRemoved bool
	// isOmitted is true if the path does not appear in the new log at all.
	isOmitted bool
}

// NewPlan plans the new log of g, which must be the main timeline. It changes nothing, except that forks fold their fetched
// events.
func NewPlan(ctx context.Context, g *gateway.Gateway, removal Removal) (_ *Plan, err error) {
	p := &Plan{gateway: g, oldState: g.State(), fileByPath: map[string]*plannedFile{}, recordByEventID: map[events.ID]record{}}
	head := p.oldState.Head()
	p.Previous = events.PreviousLog{Genesis: head.Genesis, Head: head.Commit}
	previousLog, err := gateway.ReadPreviousLog(g.Repo, head.Genesis)
	if err != nil {
		return nil, err
	}
	if previousLog != nil {
		p.Previous.Earlier = append(previousLog.Earlier, previousLog.Genesis)
	}
	if err := p.prepareScrubber(ctx, removal); err != nil {
		return nil, err
	}
	if p.history, err = readHistory(ctx, g, head); err != nil {
		return nil, err
	}
	for _, step := range []func() error{p.planFiles, p.planAssets, p.planItems, p.planState} {
		if err := step(); err != nil {
			return nil, err
		}
	}
	if err := p.planSpending(ctx); err != nil {
		return nil, err
	}
	return p, p.oldState.Err()
}

// prepareScrubber builds the scrubber in one pass over the history. It refuses a path or text that occurs nowhere, because a
// mistyped secret would leave the real one in the log.
func (p *Plan) prepareScrubber(ctx context.Context, removal Removal) (err error) {
	g := p.gateway
	if p.scrubber, err = newScrubber(&g.Keys.Secrets, removal); err != nil {
		return err
	}
	unmatchedTexts := map[int]*scrubber{}
	for i, text := range removal.Texts {
		unmatchedTexts[i] = &scrubber{texts: []string{text}}
		if err := unmatchedTexts[i].compilePattern(); err != nil {
			return err
		}
	}
	unmatchedPaths := slices.DeleteFunc(slices.Clone(removal.Paths), func(path string) bool { return wasEverWritten(p.oldState, path) })
	collector := gateway.NewLeakCollector(&g.Keys.Secrets)
	err = g.WalkHistory(ctx, gateway.AllHistoryRevisions(), func(historyText gateway.HistoryText) error {
		if collector.Add(historyText) {
			p.scrubber.addCredentials(historyText.Path, historyText.Text)
		}
		for i, textMatcher := range unmatchedTexts {
			if textMatcher.pattern.MatchString(historyText.Text) {
				delete(unmatchedTexts, i)
			}
		}
		unmatchedPaths = slices.DeleteFunc(unmatchedPaths, func(path string) bool { return isWithin(historyText.Path, path) })
		return nil
	})
	if err != nil {
		return err
	}
	if len(unmatchedPaths) > 0 {
		return fault.New(fault.Failed, "path %s not found in any commit", unmatchedPaths[0]).WithHint("Specify the path relative to the project root, as `git log --all --name-only` prints it.")
	}
	for i := range removal.Texts {
		if unmatchedTexts[i] != nil {
			return fault.New(fault.Failed, "text %d to remove was not found in any commit", i+1).WithHint("Check the text's spelling, or specify a shorter substring.")
		}
	}
	p.Credentials = collector.Leaks
	return p.scrubber.compilePattern()
}

func wasEverWritten(s *state.State, path string) bool {
	for range s.ListDirectoryEvents(path + "/") {
		return true
	}
	for asset := range s.ListAssets("") {
		if isAssetWithin(asset.Name, path) {
			return true
		}
	}
	return s.GetLock(path).Version > 0
}

// isCarriedPath reports whether the file at path is copied to the new log. Spiral derives the other files from events.
func isCarriedPath(path string) bool {
	return !strings.HasPrefix(path, events.SpiralDir+"/") || path == events.RosterFile
}

func (p *Plan) planFiles() error {
	for lock := range p.oldState.ListAllLocks() {
		if !isCarriedPath(lock.Path) {
			continue
		}
		file, err := p.planFile(lock)
		if err != nil {
			return err
		}
		if p.fileByPath[lock.Path] = file; !file.isRemoved && !events.IsConfig(lock.Path) {
			if file.base, err = p.keepVersion(lock.LastWrite.ID, events.Lock{Path: lock.Path, Blob: lock.Base}); err != nil {
				return err
			}
		}
		switch {
		case !lock.Exists():
		case file.isRemoved:
			p.RemovedFiles = append(p.RemovedFiles, p.scrubber.scrubString(lock.Path))
		case file.blob != lock.Blob:
			p.RedactedFiles = append(p.RedactedFiles, lock.Path)
			fallthrough
		default:
			p.FileCount++
		}
	}
	return nil
}

func (p *Plan) planFile(lock state.Lock) (*plannedFile, error) {
	file := &plannedFile{lock: lock, blob: lock.Blob}
	text, err := p.gateway.ReadText(lock.Blob)
	if err != nil {
		return nil, err
	}
	var scrubbedText string
	if scrubbedText, file.isRemoved = p.scrubber.scrubFile(lock.Path, text); file.isRemoved {
		file.isOmitted, scrubbedText = p.scrubber.hasMatch(lock.Path) || !lock.Exists() || events.IsConfig(lock.Path), removedFileText
	}
	if lock.Exists() && scrubbedText != text {
		file.text, file.blob = scrubbedText, objects.BlobHash(scrubbedText)
	}
	return file, nil
}

// isRemoved reports whether the new log lacks the content of the file at path.
func (p *Plan) isRemoved(path string) bool {
	if file := p.fileByPath[path]; file != nil {
		return file.isRemoved
	}
	return p.scrubber.isRemovedPath(path)
}

func (p *Plan) isOmitted(path string) bool {
	return p.fileByPath[path] != nil && p.fileByPath[path].isOmitted
}

// mapVersion returns the new log's blob for a version of a file. The blob is zero unless version is the current version.
func (p *Plan) mapVersion(version events.Lock) events.Lock {
	if file := p.fileByPath[version.Path]; file != nil && file.lock.Blob == version.Blob {
		return events.Lock{Path: version.Path, Blob: file.blob}
	}
	return events.Lock{Path: version.Path}
}

// keepVersion returns the new log's blob for a version of a file that the state still reads. An earlier version is
// scrubbed, and attached to the record of the event with that id.
func (p *Plan) keepVersion(id events.ID, version events.Lock) (events.Hash, error) {
	if currentBlob := p.mapVersion(version).Blob; !currentBlob.IsZero() || version.Blob.IsZero() {
		return currentBlob, nil
	}
	text, err := p.gateway.ReadText(version.Blob)
	if err != nil {
		return events.Hash{}, err
	}
	text = p.scrubber.scrubText(version.Path, text)
	p.recordByEventID[id] = append(p.recordByEventID[id], bundle.RecordFile{Name: bundle.FormatRecordFileName(len(p.recordByEventID[id])), Text: text})
	return objects.BlobHash(text), nil
}

// planSpending computes the carried spending. A fork is counted at its maximum spending if it exists in this clone, and
// otherwise at its allowance.
func (p *Plan) planSpending(ctx context.Context) (err error) {
	if p.Forks, err = listForks(p.gateway.Repo); err != nil {
		return err
	}
	for range p.oldState.ListOpenJobs() {
		p.OpenJobCount++
	}
	if p.spending = state.ComputeSpendingSince(nil, p.oldState, "Spent on the log that ended at "+p.Previous.Head.Short()+"."); p.spending == nil {
		return nil
	}
	for i := range p.spending.Lines {
		if line := &p.spending.Lines[i]; line.Model == state.ForkAllowanceModel && slices.Contains(p.Forks, line.Department) {
			settleAllowance(ctx, p.gateway, line)
		}
	}
	p.Spent = p.spending.SumCosts()
	return nil
}
