package objects

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"spiral/events"
	"spiral/store/disk"
)

func requireNoError(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// createSampleTrees returns two versions of a tree, with files that are stored uncompressed, deflated and as a delta.
func createSampleTrees(t testing.TB) (batch *Batch, oldTree, newTree events.Hash) {
	batch = NewBatch(Open(t.TempDir()))
	longText := strings.Repeat("The tide comes in. ", 30)
	firstBlob := batch.AddText(longText)
	secondBlob := batch.Add(Object{Type: BlobType, Data: []byte(longText + "And goes out.")}, firstBlob)
	oldTree, err := batch.ApplyEdits(events.Hash{}, []Edit{{Path: "a/b.md", Hash: firstBlob}, {Path: "a.md", Hash: batch.AddText("a")}, {Path: "z.md", Hash: firstBlob}})
	requireNoError(t, err)
	newTree, err = batch.ApplyEdits(oldTree, []Edit{{Path: "a/b.md", Hash: secondBlob}, {Path: "c.md", Hash: secondBlob}, {Path: "a.md"}})
	requireNoError(t, err)
	return batch, oldTree, newTree
}

// Reading a corrupt pack may fail, but must never return wrong content.
func FuzzPack(f *testing.F) {
	batch, _, _ := createSampleTrees(f)
	dir := f.TempDir()
	requireNoError(f, os.Mkdir(filepath.Join(dir, "pack"), 0o755))
	writer := NewWriter(Open(dir), disk.Disk{})
	requireNoError(f, writer.Write(batch))
	names := [2]string{writer.TailStem() + ".pack", writer.TailStem() + ".idx"}
	var originalFiles [2][]byte
	for i, name := range names {
		data, err := os.ReadFile(name)
		requireNoError(f, err)
		originalFiles[i] = data
	}
	f.Add(originalFiles[0], originalFiles[1])
	f.Add(originalFiles[0][:100], originalFiles[1])
	f.Fuzz(func(t *testing.T, pack, index []byte) {
		for i, data := range [][]byte{pack, index} {
			requireNoError(t, os.Remove(names[i]))
			requireNoError(t, os.WriteFile(names[i], data, 0o644))
		}
		db := Open(dir)
		defer db.Close()
		for _, expected := range batch.objects {
			got, err := db.Read(expected.hash, expected.Type)
			if err == nil && !bytes.Equal(got, expected.Data) || err != nil && bytes.Equal(pack, originalFiles[0]) && bytes.Equal(index, originalFiles[1]) {
				t.Errorf("%s was read as %q, %v", expected.hash, got, err)
			}
			_, _ = db.ExpandHashPrefix(expected.hash.String()[:3]) // must not panic
		}
	})
}

// If DiffTrees accepts a tree, applying its changes to the old tree must reproduce that tree.
func FuzzTree(f *testing.F) {
	batch, oldTree, newTree := createSampleTrees(f)
	for _, tree := range []events.Hash{oldTree, newTree} {
		data, err := batch.Read(tree, TreeType)
		requireNoError(f, err)
		f.Add(data)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		scratchBatch := NewBatch(batch)
		tree := scratchBatch.Add(Object{Type: TreeType, Data: data}, events.Hash{})
		_, _ = LookupPath(scratchBatch, tree, "a/b.md") // must not panic
		changes, err := DiffTrees(scratchBatch, oldTree, tree)
		if err != nil {
			return
		}
		var edits []Edit
		for _, change := range changes {
			edits = append(edits, Edit{change.Path, change.NewMode, change.New})
		}
		if rebuiltTree, err := scratchBatch.ApplyEdits(oldTree, edits); err != nil || OrEmptyTree(rebuiltTree) != tree {
			t.Errorf("applying the changes %+v produced a different tree: %v", changes, err)
		}
	})
}

// The signature must cover everything except its own header.
func FuzzCommit(f *testing.F) {
	commit := CommitBuilder{Tree: emptyTree, Parent: emptyTree, Author: "a <a@b>", Time: time.Unix(1, 0), Message: []byte("Hello.\n\ngpgsig x\n")}
	signedCommit, err := commit.Sign(func([]byte) ([]byte, error) { return []byte("-----BEGIN\nabc\n-----END\n"), nil })
	requireNoError(f, err)
	f.Add(signedCommit)
	f.Add(commit.EncodeUnsigned())
	f.Fuzz(func(t *testing.T, raw []byte) {
		parsedCommit, err := ParseCommit(raw)
		if err != nil || parsedCommit.UnsupportedFeature != "" {
			return
		}
		_, payload := parsedCommit.SplitSignature()
		unsignedCommit, err := ParseCommit(payload)
		if err != nil || unsignedCommit.Tree != parsedCommit.Tree || unsignedCommit.Parent() != parsedCommit.Parent() || unsignedCommit.SecondParent() != parsedCommit.SecondParent() || !bytes.Equal(unsignedCommit.Message, parsedCommit.Message) {
			t.Errorf("the signed payload parses as %+v, but the commit as %+v: %v", unsignedCommit, parsedCommit, err)
		}
	})
}

func FuzzDelta(f *testing.F) {
	f.Add([]byte("The tide comes in."), []byte("The tide goes out, and comes in."))
	longText := strings.Repeat("The tide comes in. ", 9000)
	f.Add([]byte(longText+"Then it turns."), []byte("At dawn: "+longText+"And goes out. Then it turns."))
	f.Fuzz(func(t *testing.T, base, target []byte) {
		for _, delta := range [][]byte{encodeSpliceDelta(base, target), encodeMatchDelta(base, target)} {
			// Check only a delta that is smaller than target, because the writer discards any other delta.
			if got, err := applyDelta(Object{Data: base}, delta); len(delta) < len(target) && (err != nil || !bytes.Equal(got.Data, target)) {
				t.Errorf("applying the delta %q returned %q, %v", delta, got.Data, err)
			}
		}
		_, _ = applyDelta(Object{Data: base}, target) // an invalid delta must not panic
	})
}
