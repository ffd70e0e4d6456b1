package solo

import (
	"io/fs"
	"reflect"
	"slices"
	"strings"
	"testing"

	"spiral/events/config"
	"spiral/templates/film"
)

func readSkillBody(t *testing.T, directory fs.FS, department *config.Department) string {
	t.Helper()
	data, err := fs.ReadFile(directory, department.FilePath(config.SkillFile))
	if err != nil {
		t.Fatal(err)
	}
	skill, err := config.ParseSkill("", string(data))
	if err != nil {
		t.Fatal(err)
	}
	return skill.Body
}

func TestSoloHasTasksSkillsAndContextOfFilm(t *testing.T) {
	directory := CouncilFS()
	council, err := loadWithAllTasks(directory)
	if err != nil {
		t.Fatal(err)
	}
	if len(council.Departments) != 1 || len(council.Context.Paths) == 0 || !reflect.DeepEqual(council.Context, filmCouncil().Context) {
		t.Fatalf("solo has %d departments and the context %+v, expected 1 and %+v", len(council.Departments), council.Context, filmCouncil().Context)
	}
	soloDepartment, taskCount := &council.Departments[0], 0
	for department, filmTask := range filmCouncil().ListSubscriptions() {
		if filmTask.Target == "" || filmTask.IsRulingTask(department) {
			continue
		}
		expectedTask := *filmTask
		expectedTask.Checks = slices.DeleteFunc(slices.Clone(filmTask.Checks), func(name string) bool {
			return slices.Contains([]string{"one-spelling", "shot-matches-scene", "no-contradiction"}, name)
		})
		if len(expectedTask.Checks) == 0 {
			expectedTask.Checks = nil
		}
		matchesTask := func(task config.Subscription) bool {
			task.InstructionsKey, task.TableIndex = expectedTask.InstructionsKey, expectedTask.TableIndex // derived from the files
			return reflect.DeepEqual(task, expectedTask)
		}
		if taskCount++; !slices.ContainsFunc(soloDepartment.Tasks, matchesTask) {
			t.Errorf("solo lacks the task %+v", expectedTask)
		}
		generalText, taskText := config.SplitSections(readSkillBody(t, film.CouncilFS(), department), filmTask.Name, department.ListTaskNames())
		_, soloText := config.SplitSections(readSkillBody(t, directory, soloDepartment), filmTask.Name, soloDepartment.ListTaskNames())
		_, taskBody, _ := strings.Cut(taskText, "\n")
		if taskBody == "" || !strings.Contains(soloText, strings.TrimSpace(taskBody)) || !strings.Contains(soloText, strings.TrimSpace(generalText)) {
			t.Errorf("solo's skill section for %s differs from the film's:\n%s", filmTask.Name, soloText)
		}
	}
	if len(soloDepartment.Tasks) != taskCount {
		t.Errorf("solo has %d tasks, expected %d", len(soloDepartment.Tasks), taskCount)
	}
}
