package gateway

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"spiral/events"
	"spiral/events/config"
	"spiral/store"
	"spiral/store/keys"
	"spiral/store/objects"
)

// HistoryText is one text in a range of commits: a field of a commit message, a file's path, or a file's content.
type HistoryText struct {
	// Commit is the oldest commit of the range that contains the text.
	Commit events.Hash
	// Path is the file's path if Text is file content, and otherwise empty.
	Path string
	Text string
}

// WalkHistory calls visit, oldest first, with the message and the added or changed files of each commit that revisions select
// (in git-rev-list syntax). These are all the texts that a push of the same range sends.
func (g *Gateway) WalkHistory(ctx context.Context, revisions []string, visit func(HistoryText) error) error {
	commits, err := g.Repo.Git().Run(ctx, slices.Concat([]string{"rev-list", "--topo-order", "--reverse"}, revisions, []string{"--"})...)
	if err != nil {
		return err
	}
	walker := &historyWalker{gateway: g, visit: visit, visitedVersions: map[events.Lock]bool{}}
	// List the changes in batches, because the diff-tree output for a long log would not fit in memory.
	const commitsPerListing = 4096
	for batch := range slices.Chunk(strings.Fields(commits), commitsPerListing) {
		if err := walker.visitCommits(ctx, batch); err != nil {
			return err
		}
	}
	return nil
}

type historyWalker struct {
	gateway *Gateway
	visit   func(HistoryText) error
	// visitedVersions is the set of file versions already visited. All numbered record files count as one path.
	visitedVersions map[events.Lock]bool
}

// visitCommits lists the changes with git, because a foreign commit can have a tree that objects.DiffTrees refuses.
func (w *historyWalker) visitCommits(ctx context.Context, commits []string) error {
	listing, err := w.gateway.Repo.Git().RunWithInput(ctx, strings.Join(commits, "\n")+"\n",
		"diff-tree", "--stdin", "-r", "-z", "--raw", "--root", "--always", "--no-renames", "--diff-merges=first-parent")
	if err != nil {
		return err
	}
	// Each commit's hash is followed by ":OLD_MODE NEW_MODE OLD_BLOB NEW_BLOB STATUS" and the path of each change.
	var commit events.Hash
	for fields := strings.Split(strings.TrimSuffix(listing, "\x00"), "\x00"); len(fields) > 0 && err == nil; fields = fields[1:] {
		if change := strings.Fields(fields[0]); len(change) == 5 && len(fields) > 1 {
			fields = fields[1:]
			err = w.visitChange(ctx, commit, change[1], change[3], fields[0])
		} else if err = commit.UnmarshalText([]byte(fields[0])); err == nil {
			err = w.gateway.visitMessage(commit, w.visit)
		}
	}
	return err
}

func (w *historyWalker) visitChange(ctx context.Context, commit events.Hash, mode, blob, filePath string) error {
	const deletedMode, submoduleMode = "000000", "160000"
	if mode == deletedMode || mode == submoduleMode {
		return nil
	}
	version := events.Lock{Path: filePath}
	if err := version.Blob.UnmarshalText([]byte(blob)); err != nil {
		return err
	}
	if path.Dir(filePath) == events.RecordDir && path.Ext(filePath) == ".txt" {
		version.Path = events.RecordDir
	}
	if w.visitedVersions[version] {
		return nil
	}
	w.visitedVersions[version] = true
	return w.gateway.visitFile(ctx, commit, version.Blob, filePath, w.visit)
}

func (g *Gateway) visitMessage(hash events.Hash, visit func(HistoryText) error) error {
	commit, err := objects.ReadCommit(g.Repo.Objects, hash)
	if err != nil {
		return err
	}
	return forEachMessageText(commit.Message, func(text string) error { return visit(HistoryText{Commit: hash, Text: text}) })
}

// forEachMessageText is like forEachEventText, but accepts any commit message, whether or not it encodes an event.
func forEachMessageText(message []byte, visit func(text string) error) error {
	event, err := events.Decode(message)
	if err != nil {
		return visit(string(message))
	}
	if err := forEachEventText(&event, visit); err != nil {
		return err
	}
	// Also visit the subject and body, which are arbitrary text if the event was committed with plain git.
	freeText, _, _ := strings.Cut(string(message), "\nSpiral-Event: ")
	return visit(freeText)
}

func (g *Gateway) visitFile(ctx context.Context, commit, blob events.Hash, filePath string, visit func(HistoryText) error) error {
	text, err := g.ReadText(blob)
	if err != nil {
		// Fall back to git, because a foreign commit can contain a file that exceeds the log's size limit.
		text, err = g.Repo.Git().Run(ctx, "cat-file", "blob", blob.String())
	}
	if err != nil {
		return fmt.Errorf("read %s of commit %s: %w", filePath, commit.Short(), err)
	}
	if err := visit(HistoryText{Commit: commit, Text: filePath}); err != nil {
		return err
	}
	visitText := func(text string) error { return visit(HistoryText{Commit: commit, Path: filePath, Text: text}) }
	if decodedText, isUTF16 := config.DecodeUTF16(text); isUTF16 {
		if err := visitText(decodedText); err != nil {
			return err
		}
	}
	if path.Dir(filePath) == events.RecordDir {
		return forEachRecordText(path.Base(filePath), text, visitText)
	}
	return visitText(text)
}

// Leak is a secret in a commit.
type Leak struct {
	Commit events.Hash `json:"commit,omitzero"`
	// Path is empty for a secret in the commit's message or in a file's name.
	Path string `json:"path,omitempty"`
	keys.Finding
}

// Err describes the leak without revealing the secret.
func (l *Leak) Err() *keys.SecretError {
	source := l.Path
	switch {
	case l.Path == "":
		source = "commit " + l.Commit.Short()
	case !l.Commit.IsZero():
		source += " in commit " + l.Commit.Short()
	}
	return &keys.SecretError{Source: source, Findings: []keys.Finding{l.Finding}}
}

// AllHistoryRevisions returns the revisions of every timeline of a clone, and of every branch of its remote.
func AllHistoryRevisions() []string {
	return []string{store.LogRef(store.Main), "--glob=" + store.LogRef(store.ForkPrefix), "--remotes=" + store.RemoteName}
}

// ScanHistory returns the first occurrence of each secret in the objects that revisions select.
func (g *Gateway) ScanHistory(ctx context.Context, revisions ...string) ([]Leak, error) {
	collector := NewLeakCollector(&g.Keys.Secrets)
	err := g.WalkHistory(ctx, revisions, func(historyText HistoryText) error {
		collector.Add(historyText)
		return nil
	})
	return collector.Leaks, err
}

// LeakCollector keeps the first occurrence of each secret in the texts of a WalkHistory.
type LeakCollector struct {
	Leaks   []Leak
	secrets *keys.Secrets
	// indexByFinding maps a finding's Kind and Fingerprint to its index in Leaks.
	indexByFinding map[keys.Finding]int
}

// NewLeakCollector returns an empty collector.
func NewLeakCollector(secrets *keys.Secrets) *LeakCollector {
	return &LeakCollector{Leaks: []Leak{}, secrets: secrets, indexByFinding: map[keys.Finding]int{}}
}

// Add scans historyText, and reports whether it contains a secret.
func (c *LeakCollector) Add(historyText HistoryText) bool {
	findings := c.secrets.Scan(historyText.Path, historyText.Text)
	for _, finding := range findings {
		identity := keys.Finding{Kind: finding.Kind, Fingerprint: finding.Fingerprint}
		leak := Leak{Commit: historyText.Commit, Path: c.secrets.Redact(historyText.Path), Finding: finding}
		if index, isKnown := c.indexByFinding[identity]; !isKnown {
			c.indexByFinding[identity], c.Leaks = len(c.Leaks), append(c.Leaks, leak)
		} else if firstLeak := &c.Leaks[index]; firstLeak.Path == "" && historyText.Path != "" && firstLeak.Commit == historyText.Commit {
			// Prefer the file to the commit message as the secret's location.
			*firstLeak = leak
		}
	}
	return len(findings) > 0
}
