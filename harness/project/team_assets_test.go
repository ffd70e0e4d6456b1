package project_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"spiral/events/fault"
	"spiral/store/media/mediatest"
)

func TestLFSFailuresDoNotBlockEvents(t *testing.T) {
	var isRefusing atomic.Bool
	var batchCount, uploadCount, storedBytes atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case isRefusing.Load():
			batchCount.Add(1)
			http.Error(w, "This repository is over its data quota.", http.StatusForbidden)
		case r.Method == http.MethodPost:
			var batch struct{ Objects []struct{ OID string } }
			if err := json.NewDecoder(r.Body).Decode(&batch); err != nil {
				t.Error(err)
			}
			_, _ = fmt.Fprintf(w, `{"objects":[{"oid":%q,"actions":{"upload":{"href":"http://%s/object"}}}]}`, batch.Objects[0].OID, r.Host)
		case uploadCount.Add(1) == 1:
			panic(http.ErrAbortHandler)
		case uploadCount.Load() == 2:
			w.WriteHeader(http.StatusServiceUnavailable)
		default:
			size, _ := io.Copy(io.Discard, r.Body)
			storedBytes.Store(size)
		}
	}))
	defer server.Close()

	team := newPublishedTeam(t)
	owner := team.owner
	owner.RunGit("config", "lfs.url", server.URL)
	owner.mustCommitFile("pitches/horn.wav", string(mediatest.SampleWAV()))

	isRefusing.Store(true)
	if result := owner.mustSync(); result.UnpushedAssetCount != 1 || !strings.Contains(result.AssetsError, "over its data quota") || !owner.hasWarning(fault.PushAssets) {
		t.Fatalf("got %+v and the warnings %v, expected one asset kept, with the server's message", result, owner.reporter.ListWarnings())
	}
	if got, expected := team.server.RunGit("rev-parse", "main"), owner.RunGit("rev-parse", "refs/spiral/main"); got != expected {
		t.Errorf("the remote is at %s, expected %s", got, expected)
	}
	if batchCount.Load() != 1 {
		t.Errorf("the refused request was sent %d times, expected once", batchCount.Load())
	}

	isRefusing.Store(false)
	owner.mustSync()
	if warnings := owner.reporter.ListWarnings()[1:]; len(warnings) > 0 || storedBytes.Load() != int64(len(mediatest.SampleWAV())) {
		t.Errorf("after %d uploads the server has %d bytes, expected the whole asset; warnings: %v", uploadCount.Load(), storedBytes.Load(), warnings)
	}
}
