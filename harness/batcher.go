package harness

import (
	"cmp"
	"slices"
	"strings"

	"spiral/events"
	"spiral/events/config"
	"spiral/events/plan"
	"spiral/events/state"
	"spiral/gateway"
	"spiral/gateway/calls"
)

const (
	// maxBatchSize is the number of tasks in a batch that calls no language model.
	maxBatchSize = 64
	// maxSubjectsPerCall and maxRulingsPerCall limit the batches of a language model, however small their inputs are.
	maxSubjectsPerCall, maxRulingsPerCall = 48, 8
	// fullWeight is the total weight at which a batch is complete. It is divisible by each limit above.
	fullWeight = maxBatchSize * maxSubjectsPerCall * 1024
)

// Batcher divides tasks into batches. A batch ends with the task that brings it to its limit, so its boundary depends only on its
// own tasks. When whole batches have finished, the remaining tasks therefore form the same batches as before, and a restarted run
// repeats its requests.
type Batcher struct {
	Gateway *gateway.Gateway
	// MaxBatchCount, if not zero, is the number of batches after which SplitGroup omits further batches of a language model, so
	// that it does not read the inputs of every due task.
	MaxBatchCount int

	sizeByBlob map[events.Hash]int
	// rankBySubject is the parsed subject order with the blob orderBlob.
	rankBySubject map[string]int
	orderBlob     events.Hash
}

// batchKey holds the properties in which the tasks of one batch must agree, besides their department, stage and gate.
type batchKey struct {
	// usesLanguageModel is false for a task that code, rules or scripted replies perform.
	usesLanguageModel, isEarly bool
	effort                     config.Effort
}

// SplitGroup divides tasks of one department, stage and gate into batches. isEarly reports whether a task will only record its
// inputs, because its gate has not opened.
func (b *Batcher) SplitGroup(s *state.State, tasks []events.TaskID, isEarly func(events.TaskID) bool) (batches [][]events.TaskID, err error) {
	if tasks, err = b.sortTasks(s, tasks); err != nil {
		return nil, err
	}
	type openBatch struct{ index, weight int }
	openBatchByKey := map[batchKey]*openBatch{}
	for _, task := range tasks {
		key := classifyTask(s.Council(), task)
		if isEarly(task) {
			key = batchKey{isEarly: true}
		}
		batch := openBatchByKey[key]
		startsBatch := batch == nil || batch.weight >= fullWeight
		if startsBatch && key.usesLanguageModel && b.MaxBatchCount > 0 && len(batches) >= b.MaxBatchCount && s.Council().TaskKind(task) == config.ArtifactKind {
			continue
		}
		weight, err := b.weighTask(s, task, key)
		if err != nil {
			return nil, err
		}
		if weight < 0 {
			batches = append(batches, []events.TaskID{task})
			continue
		}
		if startsBatch {
			batch, batches = &openBatch{index: len(batches)}, append(batches, nil)
			openBatchByKey[key] = batch
		}
		batches[batch.index], batch.weight = append(batches[batch.index], task), batch.weight+weight
	}
	return batches, nil
}

func classifyTask(council *config.Council, task events.TaskID) batchKey {
	_, subscription := council.FindSubscription(task)
	if subscription.IsByCode() || subscription.Target == "" && !subscription.AllowsCritic() {
		return batchKey{}
	}
	usesLanguageModel := slices.ContainsFunc(listModelNames(council, task), func(name string) bool { return name != Builtin && name != calls.ScriptedName })
	return batchKey{usesLanguageModel: usesLanguageModel, effort: subscription.Effort}
}

func listModelNames(council *config.Council, task events.TaskID) (names []string) {
	for _, role := range []events.Role{events.Generator, events.Critic, events.Resolver} {
		names = append(names, council.SelectModel(task.Department(), role))
	}
	return names
}

// weighTask returns the part of a batch that task fills, or -1 if task must run alone.
func (b *Batcher) weighTask(s *state.State, task events.TaskID, key batchKey) (int, error) {
	department, subscription := s.Council().FindSubscription(task)
	_, _, subject := task.Split()
	switch limitBytes := subscription.BatchTokenLimit() * proseBytesPerToken; {
	case subscription.Routed:
		return -1, nil
	case key.isEarly:
		return fullWeight / maxBatchSize, nil
	case limitBytes == 0 || slices.Contains(listModelNames(s.Council(), task), ExternalModel):
		return -1, nil
	case !key.usesLanguageModel && len(department.Servers)+len(department.Scripts) > 0:
		return -1, nil // the entries of a batch cannot request tools
	case !key.usesLanguageModel:
		return fullWeight / maxBatchSize, nil
	case subscription.IsRulingTask(department):
		return fullWeight / maxRulingsPerCall, nil
	case subject == "":
		return fullWeight / maxSubjectsPerCall, nil
	default:
		size, err := b.measureFiles(s, subscription, subject)
		size += subscription.OutputTokens * proseBytesPerToken
		return max(fullWeight/maxSubjectsPerCall, int(int64(size)*fullWeight/int64(limitBytes))), err
	}
}

func (b *Batcher) measureFiles(s *state.State, subscription *config.Subscription, subject string) (totalSize int, err error) {
	if b.sizeByBlob == nil {
		b.sizeByBlob = map[events.Hash]int{}
	}
	for _, lock := range plan.ListArtifacts(s, append(subscription.ListSources(), subscription.Paths[0]), subject) {
		if _, isCached := b.sizeByBlob[lock.Blob]; !isCached {
			text, err := b.Gateway.ReadText(lock.Blob)
			if err != nil {
				return 0, err
			}
			b.sizeByBlob[lock.Blob] = len(text)
		}
		totalSize += b.sizeByBlob[lock.Blob]
	}
	return totalSize, nil
}

// sortTasks orders tasks by the council's subject order. Tasks without a subject come first, and unlisted subjects last, by name.
func (b *Batcher) sortTasks(s *state.State, tasks []events.TaskID) ([]events.TaskID, error) {
	if blob := s.GetLock(s.Council().Context.SubjectOrder).Blob; blob != b.orderBlob {
		text, err := b.Gateway.ReadText(blob)
		if err != nil {
			return nil, err
		}
		subjects := strings.Split(config.DecodeText([]byte(text)), "\n")
		b.orderBlob, b.rankBySubject = blob, map[string]int{}
		for i, subject := range slices.Backward(subjects) {
			b.rankBySubject[strings.TrimSpace(subject)] = i - len(subjects)
		}
	}
	type rankedTask struct {
		id      events.TaskID
		subject string
	}
	rankedTasks := make([]rankedTask, len(tasks))
	for i, task := range tasks {
		_, _, subject := task.Split()
		rankedTasks[i] = rankedTask{task, subject}
	}
	slices.SortStableFunc(rankedTasks, func(x, y rankedTask) int {
		return cmp.Or(cmp.Compare(min(len(x.subject), 1), min(len(y.subject), 1)), cmp.Compare(b.rankBySubject[x.subject], b.rankBySubject[y.subject]), cmp.Compare(x.subject, y.subject))
	})
	sortedTasks := make([]events.TaskID, len(tasks))
	for i, task := range rankedTasks {
		sortedTasks[i] = task.id
	}
	return sortedTasks, nil
}
