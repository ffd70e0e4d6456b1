package project_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"spiral/events/fault"
	"spiral/gateway/gatewaytest"
	"spiral/harness/project"
	"spiral/harness/project/projecttest"
)

func TestOversizedFileIsRefusedWithoutBeingStored(t *testing.T) {
	f, templateDir := projecttest.New(t, nil), t.TempDir()
	projecttest.WriteFiles(t, templateDir, gatewaytest.CouncilFiles())
	f.Env.Dir = f.Dir
	objectCount := f.RunGit("count-objects")
	for _, dir := range []string{f.Dir, templateDir} {
		projecttest.WriteFiles(t, dir, map[string]string{"pitches/huge.md": ""})
		gatewaytest.Must(t, os.Truncate(filepath.Join(dir, "pitches", "huge.md"), 64<<20+1))
	}
	_, createErr := project.Create(t.Context(), f.Env, project.CreateOptions{Dir: t.TempDir(), Template: templateDir, Model: "scripted"})
	_, commitErr := f.Open().Commit(t.Context(), "", []string{"pitches"})
	for name, err := range map[string]error{"Create": createErr, "Commit": commitErr} {
		if err == nil || fault.FindKind(err) != fault.Refused || !strings.Contains(err.Error(), "pitches/huge.md exceeds the file size limit of 64 MiB") {
			t.Errorf("%s returned %v, expected a refusal that names the file and the limit", name, err)
		}
	}
	if count := f.RunGit("count-objects"); count != objectCount {
		t.Errorf("git has %s, expected %s", count, objectCount)
	}
}
