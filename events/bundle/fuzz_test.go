package bundle_test

import (
	"encoding/json"
	"io/fs"
	"slices"
	"testing"

	"spiral/events"
	"spiral/events/bundle"
)

func FuzzAnswerRoundTrip(f *testing.F) {
	f.Add("```json\n" + `{"summary":"Did it.","files":[{"path":"a.md","text":"A\n"}],"flags":[{"target":"b.md","severity":"revise","reason":"No."}]}` + "\n```")
	f.Fuzz(func(t *testing.T, text string) {
		var answer, decoded bundle.Answer
		if bundle.DecodeAnswer(text, &answer) != nil {
			return
		}
		firstEncoding, _ := json.Marshal(answer) // an encoding failure makes the next decode fail
		err := bundle.DecodeAnswer(string(firstEncoding), &decoded)
		if secondEncoding, _ := json.Marshal(decoded); err != nil || string(secondEncoding) != string(firstEncoding) {
			t.Errorf("%s became %s: %v", firstEncoding, secondEncoding, err)
		}
	})
}

func FuzzRequestRoundTrip(f *testing.F) {
	files, err := (&bundle.Request{Parts: []bundle.Part{{Path: "a.md"}}}).EncodeRecord()
	if err != nil {
		f.Fatal(err)
	}
	f.Add(files[0].Text)
	roundTrip := func(files []bundle.RecordFile) ([]bundle.RecordFile, error) {
		request, err := bundle.ReadRequest(events.Hash{1}, func(record events.Hash, name string) (string, error) {
			if i := slices.IndexFunc(files, func(file bundle.RecordFile) bool { return file.Name == name }); i >= 0 && record == (events.Hash{1}) {
				return files[i].Text, nil
			}
			return "", fs.ErrNotExist
		})
		if err != nil {
			return nil, err
		}
		return request.EncodeRecord()
	}
	f.Fuzz(func(t *testing.T, manifest string) {
		firstRecord, err := roundTrip([]bundle.RecordFile{{Name: bundle.RequestFile, Text: manifest}, {Name: bundle.FormatRecordFileName(0), Text: "A\n"}})
		if err != nil {
			return
		}
		if secondRecord, err := roundTrip(firstRecord); err != nil || !slices.Equal(firstRecord, secondRecord) {
			t.Errorf("%v became %v: %v", firstRecord, secondRecord, err)
		}
	})
}

func FuzzSplitAnswer(f *testing.F) {
	f.Add(`{"tasks":[{"task":2,"summary":"b"},{"task":1,"summary":"a"},{"task":9},null]}`, uint8(1))
	f.Add(`{"tasks":[{"task":1,"Task":2},{"task":3},{"task":3},{"task":3}]}`, uint8(2))
	f.Add("```json\n"+`{"reads":[{"tool":"read_file","path":"a"}],"tasks":[{"task":1,"summary":"a"}]}`+"\n```", uint8(1))
	f.Fuzz(func(t *testing.T, text string, extraTaskCount uint8) {
		taskCount := 2 + int(extraTaskCount)
		entries, err := bundle.SplitAnswer(text, taskCount)
		if err != nil {
			return
		}
		if len(entries) != taskCount {
			t.Fatalf("%d entries for %d tasks", len(entries), taskCount)
		}
		for i, entry := range entries {
			var answer bundle.Answer
			if bundle.DecodeEntry(entry, &answer) == nil && answer.TaskNumber != i+1 && (len(answer.Reads) == 0 || answer.Summary != "" || len(answer.Files) > 0) {
				t.Errorf("task %d received %s, which is neither its own entry nor only reads", i+1, entry)
			}
		}
	})
}
