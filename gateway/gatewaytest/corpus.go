package gatewaytest

import (
	"cmp"
	"strings"
	"testing"
	"time"

	"spiral/events"
	"spiral/events/config"
	"spiral/gateway"
	"spiral/gateway/actions"
	"spiral/gateway/rules"
	"spiral/store/keys"
	"spiral/store/objects"
)

// Member is a person in the corpus's project who has a forge account and is not an owner.
const Member = "alice"

var machine = events.NewKey("machine")

// Corpus holds the commits that every entry point must refuse, and the project that they are based on.
type Corpus struct {
	*Project
	Gateway        *gateway.Gateway
	InvalidCommits []InvalidCommit
	// ValidCommit is built in the same way as InvalidCommits, but violates no rule.
	ValidCommit Forgery
}

// InvalidCommit is a commit and the rule that it violates.
type InvalidCommit struct {
	Name string
	Rule rules.Name
	Forgery
	// IsAppendable is true if the violation is in the draft, so that Append can test it. IsUnpushable is true if git cannot push
	// the commit.
	IsAppendable, IsUnpushable bool
}

// NewCorpus creates a project with an open gate, one artifact by the writer and one by a person, an open ASK and a claim.
func NewCorpus(t *testing.T) *Corpus {
	p := New(t, nil)
	g := p.Open()
	member, err := p.Keys.GenerateSigner(Member, config.Member)
	Must(t, err)
	member.Login = Member
	_, err = (&actions.Person{Gateway: g, Name: Owner}).AddKey(t.Context(), member)
	Must(t, err)
	question := &events.Ask{Kind: events.Question, Question: "Which?", Changes: "All.", Options: []string{"a"}, Guess: "a", Topic: usedKey}
	var askID events.ID
	Must(t, g.Append(t.Context(), func(tx *gateway.Tx) (err error) {
		for _, draft := range []gateway.Draft{
			newEventDraft("editor", &events.GateOpening{}), newWriteDraft("writer", "drafts/harbour/story.md", 0), newWriteDraft(Owner, "drafts/harbour/mine.md", 0),
			newEventDraft("editor", &events.Claim{Machine: machine}), modifyDraft(newEventDraft("writer", question), func(d *gateway.Draft) { d.Key = usedKey }),
		} {
			draft.Cause = tx.State().Head().ID
			if askID, err = tx.Add(draft); err != nil {
				return err
			}
		}
		return nil
	}))
	c := &Corpus{Project: p, Gateway: g, ValidCommit: Forgery{Draft: newWriteDraft("writer", "drafts/new.md", 0)}}
	for _, invalid := range listInvalidDrafts(g.State(), askID) {
		c.InvalidCommits = append(c.InvalidCommits, InvalidCommit{Name: invalid.name, Rule: invalid.rule, Draft: invalid.draft, IsAppendable: true})
	}
	for _, invalid := range listMalformedCommits(t, g) {
		invalid.Draft = c.ValidCommit.Draft
		c.InvalidCommits = append(c.InvalidCommits, invalid)
	}
	return c
}

// Forgery is a draft that is signed without the gateway's checks, as anyone with a key can do.
type Forgery struct {
	gateway.Draft
	// SigningKey defaults to the actor's own key if nil.
	SigningKey    *keys.Key
	rewriteTree   func(*objects.Batch, events.Hash) events.Hash
	rewriteCommit func(string) string
}

// WriteCommit stores the forgery as a child of the timeline's head. It updates no ref.
func (f Forgery) WriteCommit(t *testing.T, g *gateway.Gateway) events.Hash {
	head, batch := g.State().Head(), objects.NewBatch(g.Repo.Objects)
	var edits []objects.Edit
	for _, write := range f.Writes {
		edits = append(edits, objects.Edit{Path: write.Path, Mode: write.Mode})
		if !write.Delete {
			edits[len(edits)-1].Hash = batch.AddText(write.Text)
		}
	}
	for _, file := range f.Record {
		edits = append(edits, objects.Edit{Path: events.RecordDir + "/" + file.Name, Hash: batch.AddText(file.Text)})
	}
	tree, err := batch.ApplyEdits(head.Tree, edits)
	Must(t, err)
	if f.rewriteTree != nil {
		tree = f.rewriteTree(batch, tree)
	}
	f.ID, f.Cause = cmp.Or(f.ID, events.NewID()), cmp.Or(f.Cause, head.ID)
	message, err := f.Encode()
	Must(t, err)
	if f.SigningKey == nil {
		f.SigningKey = loadKey(t, g, f.Actor.Signer())
	}
	rawCommit, err := (&objects.CommitBuilder{Tree: tree, Parent: head.Commit, SecondParent: f.SecondParent, Author: "a <a@b>", Time: time.Now(), Message: message}).Sign(f.SigningKey.Sign)
	Must(t, err)
	if f.rewriteCommit != nil {
		rawCommit = []byte(f.rewriteCommit(string(rawCommit)))
	}
	commit := batch.Add(objects.Object{Type: objects.CommitType, Data: rawCommit}, events.Hash{})
	Must(t, objects.NewWriter(g.Repo.Objects, g.Repo.Refs.Disk).Write(batch))
	return commit
}

func loadKey(t *testing.T, g *gateway.Gateway, name string) *keys.Key {
	key, err := g.Keys.LoadKey(g.State().Council().Roster.FindByName(name))
	Must(t, err)
	return key
}

// listMalformedCommits returns the invalid commits that a draft cannot express.
func listMalformedCommits(t *testing.T, g *gateway.Gateway) []InvalidCommit {
	unknownKey, err := keys.GenerateKey()
	Must(t, err)
	replace := func(old, replacement string) func(string) string {
		return func(rawCommit string) string { return strings.Replace(rawCommit, old, replacement, 1) }
	}
	withDraftsTree := func(entries func(blob string) string) func(*objects.Batch, events.Hash) events.Hash {
		return func(batch *objects.Batch, root events.Hash) events.Hash {
			blob := batch.AddText("text\n")
			directory := batch.Add(objects.Object{Type: objects.TreeType, Data: []byte(entries(string(blob[:])))}, events.Hash{})
			root, err := batch.ApplyEdits(root, []objects.Edit{{Path: "drafts/x", Mode: events.DirectoryMode, Hash: directory}})
			Must(t, err)
			return root
		}
	}
	missingHash := strings.Repeat("\x07", 20)
	return []InvalidCommit{
		{Name: "an unknown key", Rule: rules.Signer, SigningKey: unknownKey},
		{Name: "another department's key", Rule: rules.Signer, SigningKey: loadKey(t, g, "checker")},
		{Name: "a changed message", Rule: rules.Signature, rewriteCommit: replace("writer: write", "writer: wrote")},
		{Name: "no signature", Rule: rules.Signature, rewriteCommit: stripSignature},
		{Name: "a second parent", Rule: rules.Chain, rewriteCommit: replace("\nauthor", "\nparent "+g.State().Head().Genesis.String()+"\nauthor")},
		{Name: "an extra header", Rule: rules.Encoding, rewriteCommit: replace("\ngpgsig", "\nencoding latin1\ngpgsig")},
		{Name: "a repeated trailer", Rule: rules.Encoding, rewriteCommit: replace("Spiral-Actor", "Spiral-Actor: owner\nSpiral-Actor")},
		{Name: "an unknown type", Rule: rules.Encoding, rewriteCommit: replace("artifact.committed", "artifact.blessed")},
		{Name: "a plain commit", Rule: rules.Encoding, rewriteCommit: replace("Spiral-Event", "Some-Event")},
		{Name: "unsorted entries", Rule: rules.Tree, rewriteTree: withDraftsTree(func(b string) string { return "100644 b\x00" + b + "100644 a\x00" + b })},
		{Name: "repeated entries", Rule: rules.Tree, rewriteTree: withDraftsTree(func(b string) string { return "100644 a\x00" + b + "100644 a\x00" + b })},
		{Name: "a slash in a name", Rule: rules.Tree, rewriteTree: withDraftsTree(func(b string) string { return "100644 ../../a\x00" + b })},
		{Name: "a truncated entry", Rule: rules.Tree, IsUnpushable: true, rewriteTree: withDraftsTree(func(b string) string { return "100644 a\x00" + b[:9] })},
		{Name: "an empty directory", Rule: rules.Tree, rewriteTree: withDraftsTree(func(string) string { return "" })},
		{Name: "an unreadable directory", Rule: rules.Tree, IsUnpushable: true, rewriteTree: withDraftsTree(func(string) string { return "40000 a\x00" + missingHash })},
		{Name: "a missing file", Rule: rules.Tree, IsUnpushable: true, rewriteTree: withDraftsTree(func(string) string { return "100644 a\x00" + missingHash })},
		{Name: "a blob as a directory", Rule: rules.Tree, IsUnpushable: true, rewriteTree: withDraftsTree(func(b string) string { return "40000 a\x00" + b })},
	}
}

func stripSignature(rawCommit string) string {
	const signatureFooter = "-----END SSH SIGNATURE-----\n"
	return rawCommit[:strings.Index(rawCommit, "gpgsig")] + rawCommit[strings.Index(rawCommit, signatureFooter)+len(signatureFooter):]
}
