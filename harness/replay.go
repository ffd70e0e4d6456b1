package harness

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"maps"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff"
	"golang.org/x/sync/errgroup"

	"spiral/events"
	"spiral/events/bundle"
	"spiral/events/config"
	"spiral/events/fault"
	"spiral/events/plan"
	"spiral/events/query"
	"spiral/events/state"
	"spiral/gateway"
	"spiral/gateway/calls"
	"spiral/gateway/tools"
	"spiral/store/objects"
)

// ReplayOptions selects the wakes to replay, and their substitutes.
type ReplayOptions struct {
	// SubstituteByDepartment has an entry for each department to replay.
	SubstituteByDepartment map[string]Substitute
	// TargetPrefix filters wakes by target path. MaxWakes is the number of latest wakes to replay, or -1 for all.
	TargetPrefix string
	MaxWakes     int
	// ResolveModel returns the model with the given name. That model must read project files only from files.
	ResolveModel func(name string, files config.Source) (bundle.Model, error)
}

// Replay reruns recorded wakes on their original bundles, and reports the differences. It changes no artifact and raises no
// FLAG. An unchanged request calls no model.
func (h *Harness) Replay(ctx context.Context, options ReplayOptions) (report query.Replay, err error) {
	t := query.Timeline{State: h.Gateway.State(), Log: h.Gateway}
	batches, err := listRecordedBatches(t, func(wake *events.BatchedWake) bool {
		_, isSelected := options.SubstituteByDepartment[wake.Task.Department()]
		return isSelected && strings.HasPrefix(wake.Target, options.TargetPrefix)
	}, options.MaxWakes)
	if err != nil {
		return report, err
	}
	if err = h.storeSubstitutes(options.SubstituteByDepartment); err != nil {
		return report, err
	}
	session, replayHarness := new(calls.ReplaySession), *h
	replayHarness.Executor = h.Executor.ForReplay(session)
	results, cursor := make([][]query.ReplayedWake, len(batches)), h.Gateway.NewCursor()
	workers, ctx := errgroup.WithContext(ctx)
	workers.SetLimit(t.State.Council().Concurrency)
	for i, batch := range batches {
		var recordedWakes, replayedWakes []*WakeContext
		if recordedWakes, replayedWakes, err = replayHarness.prepareReplay(ctx, t, cursor, batch, options); err != nil {
			break
		}
		batches[i], report.SkippedCount = nil, report.SkippedCount+len(batch.recordings)-len(replayedWakes)
		if len(replayedWakes) == 0 {
			continue
		}
		report.Wakes, report.RecordedCost = report.Wakes+len(replayedWakes), report.RecordedCost.Add(batch.cost)
		workers.Go(func() (err error) {
			results[i], err = compareBatches(ctx, newWakeBatch(recordedWakes), newWakeBatch(replayedWakes))
			return err
		})
	}
	err = cmp.Or(workers.Wait(), err)
	report.Calls, report.Cost = session.Totals()
	report.Differences = slices.DeleteFunc(slices.Concat(append(results, []query.ReplayedWake{})...), func(result query.ReplayedWake) bool { return !result.HasDifferences() })
	return report, err
}

// prepareReplay returns the batch's wakes as recorded and with their substitute. It omits the tasks that no longer exist.
func (h *Harness) prepareReplay(ctx context.Context, t query.Timeline, cursor *gateway.Cursor, batch *recordedBatch, options ReplayOptions) (recordedWakes, replayedWakes []*WakeContext, err error) {
	if err := batch.loadCalls(t); err != nil {
		return nil, nil, err
	}
	pastState, err := cursor.StateAfter(ctx, batch.baseCommit)
	if err != nil {
		return nil, nil, err
	}
	department := batch.recordings[0].task.Department()
	substitutedState, isStale, err := options.SubstituteByDepartment[department].applyTo(pastState, department)
	resolveModel := h.newReplayResolver(substitutedState, options)
	for _, pastRecording := range batch.recordings {
		// Skip a task that is absent from the current state, because a paid call must be charged to an existing task.
		plannedWake := plan.NewWake(pastState, pastRecording.task, true)
		if _, exists := t.State.GetTask(pastRecording.task); !exists || plannedWake == nil {
			continue
		}
		verbatimRecording, rerunRecording := *pastRecording, *pastRecording
		verbatimRecording.isVerbatim, rerunRecording.isStale = true, isStale
		recordedWakes = append(recordedWakes, &WakeContext{Harness: h, Wake: plannedWake, Snapshot: pastState, recording: &verbatimRecording, resolveReplayModel: newRecordedModel})
		replayedWakes = append(replayedWakes, &WakeContext{Harness: h, Wake: plannedWake, Snapshot: substitutedState, recording: &rerunRecording, resolveReplayModel: resolveModel})
	}
	return recordedWakes, replayedWakes, cmp.Or(err, pastState.Err())
}

func (h *Harness) newReplayResolver(substitutedState *state.State, options ReplayOptions) func(name string) (bundle.Model, error) {
	return func(name string) (bundle.Model, error) {
		if name == ExternalModel {
			return &externalAgent{harness: h}, nil
		}
		return options.ResolveModel(name, func(path string) ([]byte, error) {
			if lock := substitutedState.GetLock(path); lock.Exists() {
				text, err := h.Gateway.ReadText(lock.Blob)
				return []byte(text), err
			}
			return nil, fs.ErrNotExist
		})
	}
}

// newRecordedModel returns a placeholder for a wake's original model. It is never called, since the recording supplies the
// answers.
func newRecordedModel(string) (bundle.Model, error) { return recordedModel{new(externalAgent)}, nil }

type recordedModel struct{ *externalAgent }

func (recordedModel) SupportsRole(events.Role) bool { return true }

func compareBatches(ctx context.Context, recordedBatch, replayedBatch *wakeBatch) (results []query.ReplayedWake, err error) {
	if err := recordedBatch.replayRoles(ctx); err != nil {
		return nil, err
	}
	err = replayedBatch.replayRoles(ctx)
	_, isCapError := errors.AsType[*calls.CapError](err)
	if isCapError || IsUnavailable(err) || !fault.FindRemedy(err).IsZero() && !IsTaskError(err) || ctx.Err() != nil {
		return nil, cmp.Or(err, ctx.Err())
	}
	for i, replayedWake := range replayedBatch.wakes {
		result := query.ReplayedWake{Wake: replayedWake.recording.wakeID, Task: replayedWake.Task}
		if err != nil || replayedWake.isAbandoned {
			result.Problem = cmp.Or(err, replayedBatch.failure).Error()
		} else {
			compareWakes(recordedBatch.wakes[i], replayedWake, &result)
		}
		results = append(results, result)
	}
	return results, cmp.Or(recordedBatch.wakes[0].Snapshot.Err(), replayedBatch.wakes[0].Snapshot.Err())
}

func compareWakes(recordedWake, replayedWake *artifactWake, result *query.ReplayedWake) {
	result.AddedFlags, result.RemovedFlags = subtractFlags(replayedWake.listFlags(), recordedWake.listFlags()), subtractFlags(recordedWake.listFlags(), replayedWake.listFlags())
	oldFiles, newFiles := recordedWake.listProposedFiles(), replayedWake.listProposedFiles()
	paths := slices.AppendSeq(slices.Collect(maps.Keys(oldFiles)), maps.Keys(newFiles))
	slices.Sort(paths)
	for _, path := range slices.Compact(paths) {
		if oldFiles[path] != newFiles[path] {
			result.Proposals = append(result.Proposals, query.FileChange{Path: path, Diff: udiff.Unified("recorded/"+path, "replayed/"+path, oldFiles[path], newFiles[path])})
		}
	}
}

func (b *wakeBatch) replayRoles(ctx context.Context) error {
	for _, w := range b.wakes {
		if err := w.restoreRequest(); err != nil {
			return err
		}
	}
	return b.runRoles(ctx)
}

// restoreRequest sets w.request to the recorded request, with the snapshot's skill.
func (w *artifactWake) restoreRequest() error {
	request := w.recording.buildBaseRequest()
	// Rebuild w.disputes from the recorded bundle, because rulings use its FLAG numbers, which may differ from the snapshot's.
	w.disputes = nil
	for _, dispute := range request.Disputes {
		w.disputes = append(w.disputes, state.Flag{By: dispute.By, Target: dispute.Target, AgainstPath: dispute.Against, RevisePath: dispute.Revise, Body: *tools.NewFlagPayload(dispute.Flag), Open: dispute.Due})
		flag := &w.disputes[len(w.disputes)-1]
		// A bundle has no event IDs, and validating an order requires a FLAG with a non-zero ID.
		if flag.RaiseEvent.ID = w.Cause.ID; !w.issuesRulings() {
			flag.AssignedTask = w.Task
		}
	}
	skill, err := w.readPart(bundle.Skill, w.Snapshot.GetLock(w.Department.FilePath(config.SkillFile)))
	if err != nil {
		return err
	}
	inputs, err := w.restoreInputs(request)
	otherParts := slices.DeleteFunc(request.Parts, func(part bundle.Part) bool { return part.Kind == bundle.Input })
	request.Parts, w.request = slices.Concat([]bundle.Part{skill}, inputs, otherParts), request
	if err == nil {
		_, err = w.selectRecheck()
	}
	if err != nil || !w.hasAssistant() {
		return err
	}
	return w.readPreviousInputs()
}

// restoreInputs returns the assembler's inputs, in their recorded versions. The inputs of recordedRequest differ from those: they
// include the shared context and the mentioned files, and lack the files that did not fit.
func (w *artifactWake) restoreInputs(recordedRequest *bundle.Request) (inputs []bundle.Part, err error) {
	for _, lock := range w.listInputs() {
		part, isRecorded := recordedRequest.FindPart(bundle.Input, lock.Path)
		if part.Shared = w.isShared(lock.Path); !isRecorded {
			if part, err = w.readPart(bundle.Input, lock); err != nil {
				return nil, err
			}
		}
		inputs = append(inputs, part)
	}
	return inputs, nil
}

func (w *artifactWake) listFlags() (flags []bundle.Flag) {
	for i := range w.responses {
		flags = append(flags, w.responses[i].Flags...)
	}
	return flags
}

// subtractFlags returns the distinct members of flags that are not in excludedFlags, comparing target, severity and reason.
func subtractFlags(flags, excludedFlags []bundle.Flag) (difference []bundle.Flag) {
	for _, flag := range flags {
		isEqual := func(other bundle.Flag) bool {
			return other.Target == flag.Target && other.Severity == flag.Severity && other.Reason == flag.Reason
		}
		if !slices.ContainsFunc(excludedFlags, isEqual) && !slices.ContainsFunc(difference, isEqual) {
			difference = append(difference, flag)
		}
	}
	return difference
}

// listProposedFiles returns the texts of the task's files after the wake's writes, by path.
func (w *artifactWake) listProposedFiles() map[string]string {
	files := map[string]string{}
	for _, file := range w.recording.turns[0].request.ListFiles(bundle.Current) {
		files[file.Path] = file.Text
	}
	for _, write := range w.writes {
		files[write.Path] = write.Text
	}
	for _, ruling := range w.proposal.Rulings {
		file := w.buildRulingFile(ruling)
		files[file.Path] = file.Text
	}
	return files
}

// Substitute replaces a department's files or model in a replay.
type Substitute struct {
	// Files maps project paths to the texts of the department's files. If it is nil, each wake keeps its original files.
	Files map[string]string
	// Model replaces the model of every role. If it is empty, each wake keeps its original models.
	Model string
}

// storeSubstitutes writes the substitutes' files to the object store, since a recorded request may refer to them.
func (h *Harness) storeSubstitutes(substitutes map[string]Substitute) error {
	repo := h.Gateway.Repo
	batch := objects.NewBatch(repo.Objects)
	for _, substitute := range substitutes {
		for path, text := range substitute.Files {
			if err := h.Gateway.CheckSecrets("the new "+path, text); err != nil {
				return err
			}
			if !repo.Objects.Has(objects.BlobHash(text)) {
				batch.AddText(text)
			}
		}
	}
	return repo.WriteObjects(batch)
}

// applyTo returns pastState with the substitute applied to department name. isStale is set if files other than the skill and the
// rubric differ.
func (s Substitute) applyTo(pastState *state.State, name string) (_ *state.State, isStale bool, err error) {
	council := *pastState.Council()
	council.Departments = slices.Clone(council.Departments)
	department := council.FindDepartment(name)
	if s.Model != "" {
		council.Models = append([]config.ModelChoice{{Department: name, Model: s.Model}},
			slices.DeleteFunc(slices.Clone(council.Models), func(choice config.ModelChoice) bool { return choice.Department == name })...)
	}
	if s.Files == nil {
		return pastState.WithOverrides(&council, nil), false, nil
	}
	skillFile := department.FilePath(config.SkillFile)
	skill, err := config.ParseSkill(skillFile, config.DecodeText([]byte(s.Files[skillFile])))
	department.Description = skill.ShortDescription()
	var files []events.Lock
	for lock := range pastState.ListLocks(department.FilePath("")) {
		if _, exists := s.Files[lock.Path]; !exists && !config.IsDepartmentConfig(lock.Path) {
			files = append(files, events.Lock{Path: lock.Path})
		}
	}
	for path, text := range s.Files {
		if blob := objects.BlobHash(text); blob != pastState.GetLock(path).Blob && !config.IsDepartmentConfig(path) {
			files = append(files, events.Lock{Path: path, Blob: blob})
		}
	}
	isStale = slices.ContainsFunc(files, func(file events.Lock) bool {
		return file.Path != skillFile && file.Path != department.FilePath(config.RubricFile)
	})
	return pastState.WithOverrides(&council, files), isStale, err
}
