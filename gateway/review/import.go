package review

import (
	"strings"

	"spiral/events"
	"spiral/events/config"
	"spiral/events/fault"
	"spiral/events/work"
	"spiral/store/forge"
)

// ConvertIssue returns the work item for issue.
func ConvertIssue(issue *forge.Issue) events.Item {
	return events.Item{Title: events.TruncateLine(issue.Title, work.MaxTitleLength), Body: strings.TrimSpace(config.DecodeText([]byte(issue.Body))), Source: issue.URL}
}

// ConvertPull returns the work item that reviews a person's pull request. base is the project's base branch.
func ConvertPull(pull *forge.PullDetails, base string) (events.Item, error) {
	item := ConvertIssue(&forge.Issue{URL: pull.URL, Title: pull.Title, Body: pull.Body})
	item.Pull = &events.PullRef{Number: pull.Number, Ref: pull.HeadRef, Head: pull.Head, Author: pull.Author}
	switch {
	case pull.State != forge.Open:
		return item, fault.New(fault.Refused, "pull request %d is %s", pull.Number, pull.State).WithHint("Specify an open pull request.")
	case pull.Base != base:
		return item, fault.New(fault.Refused, "pull request %d targets the branch %q, and the project's base branch is %q", pull.Number, pull.Base, base).
			WithHint("Change the pull request's target branch.")
	case strings.HasPrefix(pull.Branch, work.BranchPrefix):
		return item, fault.New(fault.Refused, "pull request %d is from the branch of a work item", pull.Number).WithHint("Comment on the pull request to have it revised.")
	}
	return item, nil
}
