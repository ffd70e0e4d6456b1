package cli

import (
	"context"

	"github.com/spf13/cobra"

	"spiral/gateway/actions"
	"spiral/harness/project"
	"spiral/render/markdown"
)

func (a *app) newReviewCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "review",
		Short: "Open or update the pull request of all unapproved work",
		Long: "Record the comments, approvals and merges of the open review, and then open or update the pull request of all unapproved work. " +
			"Without access to a forge, print the pull request's text instead.",
		Args: cobra.NoArgs,
	}
	approveCommand := &cobra.Command{Use: "approve", Short: "Approve the current artifacts without a forge", Args: cobra.NoArgs}
	command.AddCommand(a.bindAction(approveCommand, func(ctx context.Context, person *actions.Person, _ []string) error {
		s := person.Gateway.State()
		if s.IsApproved() {
			a.printLine("Nothing has changed since the last approval.")
			return nil
		}
		event, err := person.ApproveArtifacts(ctx, s.Head().ID, 0)
		if err != nil {
			return err
		}
		return a.printActionResult(event, "Approved the work")
	}))
	return a.bindProject(command, a.submitReview)
}

func (a *app) submitReview(ctx context.Context, p *project.Project, _ []string) error {
	switch result, err := p.Review(ctx); {
	case err != nil:
		return err
	case result.Submitted != nil:
		a.printJSON(result.Submitted)
		a.printSubmitted(*result.Submitted)
		if result.Convergence.DueTaskCount > 0 {
			a.printLine("The council has work due. Next: spiral run")
		} else if result.Convergence.NeedsApproval && result.Submitted.Number == 0 {
			a.printLine("The gate still waits for a rostered person. Next: spiral review approve")
		}
	case a.isJSONOutput:
		a.printJSON(result.Digest)
	case p.Gateway.State().IsApproved():
		a.printLine("Nothing has changed since the last approval.")
	default:
		a.printLine("%s", markdown.UnescapeText(markdown.FormatReview(result.Digest)))
		a.printLine("Next: spiral review approve, or spiral note PATH TEXT")
	}
	return nil
}

func (a *app) printSubmitted(submission project.ReviewSubmitted) {
	switch {
	case submission.Number == 0:
		a.printLine("There is nothing to review: the branch approved has every artifact as it is.")
	case submission.URL != "":
		a.printLine("%s\n%s", submission.Title, submission.URL)
	default:
		a.printLine("# %s\n\n%s", submission.Title, submission.Body)
		a.printLine("Pushed %s. Open a pull request from it into approved, with the text above. A merge approves only if a key on the roster signs it; otherwise run `spiral review approve`.", submission.Branch)
	}
}
