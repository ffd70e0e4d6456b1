package assets_test

import (
	"context"
	"errors"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"spiral/events"
	"spiral/gateway/actions"
	"spiral/gateway/calls"
	"spiral/gateway/gatewaytest"
	"spiral/gateway/providers/mediagen/mediagentest"
	"spiral/harness/assets"
)

// crashAt renders until the service reaches phase, and then replaces the fixture's project with a copy of its files at that moment,
// which is what a killed process leaves behind.
func (f *fixture) crashAt(phase mediagentest.Phase) {
	snapshot := *f.project
	snapshot.Dir = filepath.Join(f.t.TempDir(), "project")
	ctx, cancel := context.WithCancel(f.t.Context())
	defer cancel()
	copyErr, once := errors.New("the service did not reach the phase"), new(sync.Once)
	f.server.OnPhase = func(currentPhase mediagentest.Phase) (status int) {
		if currentPhase == phase {
			once.Do(func() { copyErr, status = os.CopyFS(snapshot.Dir, os.DirFS(f.project.Dir)), -1; cancel() })
		}
		return status
	}
	_, _ = f.RenderAssets(ctx, func(*assets.Item) bool { return true }) // the outcome belongs to the discarded project
	once.Do(func() {})                                                  // synchronize with the hook
	must(f.t, copyErr)
	f.project, f.Gateway, f.Executor = &snapshot, snapshot.Open(), calls.NewExecutor(calls.NoRemote, calls.Options{})
	f.owner = &actions.Person{Gateway: f.Gateway, Name: gatewaytest.Owner}
}

func TestCrashInAnyPhaseChargesOnce(t *testing.T) {
	synchronousPhases := []mediagentest.Phase{mediagentest.BeforeAccept, mediagentest.BeforeResponse}
	queuePhases := append([]mediagentest.Phase{mediagentest.Polling, mediagentest.Downloading}, synchronousPhases...)
	for _, service := range []struct {
		tool    events.MediaTool
		model   string
		isQueue bool
	}{
		{events.Image, "gemini:gemini-nano-banana-2.1", false}, {events.Speech, "gemini:gemini-3.8-flash-tts", false}, {events.Music, "gemini:lyria-4", false},
		{events.Speech, "openai:gpt-realtime-2.1-mini", false}, {events.Music, "elevenlabs:music_v2_5", false},
		{events.Video, videoModel, true}, {events.Video, "fal:bytedance/seedance-2.5", true}, {events.Video, "fal:fal-ai/kling-video/o3/pro", true},
	} {
		for _, phase := range map[bool][]mediagentest.Phase{false: synchronousPhases, true: queuePhases}[service.isQueue] {
			t.Run(service.model+" "+string(phase), func(t *testing.T) {
				f := newFixture(t, service.tool, service.model, "100")
				f.crashAt(phase)
				must(t, f.renderAll())
				switch {
				case phase == mediagentest.BeforeAccept:
					f.checkState(0, false, 1)
					f.answerFirstAsk(events.Retry)
				case phase == mediagentest.BeforeResponse && service.isQueue:
					f.checkState(1, false, 1)
					f.answerFirstAsk(events.JobPrefix + "1")
				case phase == mediagentest.BeforeResponse:
					// The result is lost, and only a person's answer buys it again.
					must(t, f.renderAll())
					f.checkState(1, false, 1)
					return
				}
				must(t, f.renderAll())
				f.checkState(1, true, 0)
				// A new process finds the finished asset.
				f.Gateway, f.Executor = f.project.Open(), calls.NewExecutor(calls.NoRemote, calls.Options{})
				must(t, f.renderAll())
				f.checkState(1, true, 0)
			})
		}
	}
}

func TestFreeJobIsResumedAfterCrash(t *testing.T) {
	for phase, expectedJobCount := range map[mediagentest.Phase]int{
		mediagentest.BeforeAccept: 1, mediagentest.BeforeResponse: 2, mediagentest.Polling: 1, mediagentest.Downloading: 1,
	} {
		t.Run(string(phase), func(t *testing.T) {
			f := newFixture(t, events.Video, workflowModel, "0.01")
			f.crashAt(phase)
			must(t, f.renderAll())
			if f.checkState(expectedJobCount, true, 0); f.sumSpending() != 0 {
				t.Errorf("$%s is spent", f.sumSpending())
			}
			f.project.VerifyRepo()
		})
	}
}

func TestFreeJobSurvivesOutageAndIsResubmittedIfLost(t *testing.T) {
	f := newFixture(t, events.Video, workflowModel, "0.01")
	f.server.Outcome = func(job int) mediagentest.Outcome {
		return []mediagentest.Outcome{mediagentest.Lost, mediagentest.Failed, mediagentest.Succeeded}[job-1]
	}
	f.server.OnPhase = func(phase mediagentest.Phase) int {
		return map[mediagentest.Phase]int{mediagentest.Polling: http.StatusBadGateway}[phase]
	}
	if err := f.renderAll(); err == nil {
		t.Fatal("the outage was not reported")
	}
	f.checkState(1, false, 0)
	f.server.OnPhase = nil
	must(t, f.renderAll())
	f.checkState(3, true, 0)
	if log := f.project.RunGit("log", "refs/spiral/main"); !strings.Contains(log, "Sampler: Out of memory.") || !strings.Contains(log, "no job with that ID") {
		t.Errorf("the log lacks the reason for a failed attempt:\n%s", log)
	}
}
