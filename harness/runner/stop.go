package runner

import (
	"errors"
	"slices"
	"time"

	"spiral/events/state"
)

// refreshInterval is the interval at which a busy run reads the events of other processes, such as a stop.
const refreshInterval = 200 * time.Millisecond

var errStopped = errors.New("a person stopped the department")

func (r *Scheduler) listStoppedDepartments(s *state.State) []string {
	return slices.DeleteFunc(slices.Clone(s.Council().Order), func(name string) bool { return s.GetStopPosition(name) <= r.StartPosition })
}

// listStoppedRenderers lists the stopped departments that have media tools. Any such department blocks the render pass, which
// all departments share.
func (r *Scheduler) listStoppedRenderers(s *state.State) []string {
	return slices.DeleteFunc(r.listStoppedDepartments(s), func(name string) bool { return !r.HasAssets || len(s.Council().FindDepartment(name).Tools) == 0 })
}

// cancelStoppedWakes cancels the wakes of the stopped departments, and returns those departments.
func (r *Scheduler) cancelStoppedWakes(s *state.State) []string {
	stoppedDepartments := r.listStoppedDepartments(s)
	for task := range r.Running {
		if slices.Contains(stoppedDepartments, task.Department()) || task == RenderTask && len(r.listStoppedRenderers(s)) > 0 {
			r.Executor.Stop(task)
		}
	}
	return stoppedDepartments
}

// Result returns the reasons for the work that is unfinished so far.
func (r *Scheduler) Result() Result {
	s := r.Gateway.State()
	result, stoppedDepartments := r.Blocked.buildResult(s), r.listStoppedDepartments(s)
	if _, isOpen := s.FindCurrentGate(); isOpen {
		result.StoppedDepartments = r.listStoppedRenderers(s)
	}
	for task := range s.ListDueTasks() {
		if name := task.Department(); slices.Contains(stoppedDepartments, name) && !slices.Contains(result.StoppedDepartments, name) {
			result.StoppedDepartments = append(result.StoppedDepartments, name)
		}
	}
	if blocker := r.Rendering.Blocker; blocker != nil && !blocker.isWaiting() {
		result.Failures = append(result.Failures, blocker.toTaskError(RenderTask))
	} else if blocker != nil {
		result.PendingVerdicts = blocker.PendingVerdicts
	}
	return result
}
