package cli

import (
	"context"
	"os"
	"path"

	"github.com/spf13/cobra"

	"spiral/events"
	"spiral/events/fault"
	"spiral/gateway"
	"spiral/harness/project"
	"spiral/render/provenance"
	"spiral/render/terminal"
	"spiral/store"
)

// logSummary is the JSON output of `verify` and `rebuild`.
type logSummary struct {
	EventCount int64       `json:"events"`
	Genesis    events.Hash `json:"genesis"`
	Head       events.Hash `json:"head"`
}

func (a *app) printLogSummary(verb string, summary logSummary) {
	a.printJSON(summary)
	a.printLine("%s %s, from genesis %s to %s.", verb, events.FormatCount(summary.EventCount, "event"), summary.Genesis.Short(), summary.Head.Short())
}

func (a *app) newVerifyCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "verify [FILE]",
		Short: "Verify every event's signature and validity, or an exported file's provenance",
		Args:  cobra.MaximumNArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			if len(args) > 0 {
				return a.verifyFile(command.Context(), args[0])
			}
			return a.withRepo(func(repo *store.Repo) error {
				head, err := gateway.VerifyTimeline(command.Context(), repo, a.timeline)
				if err == nil {
					a.printLogSummary("Verified", logSummary{head.Position, head.Genesis, head.Commit})
				}
				return err
			})
		},
	}
}

func (a *app) newRebuildCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "rebuild",
		Short: "Delete the index and rebuild it from the log",
		Args:  cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			if err := a.withRepo(func(repo *store.Repo) error { return gateway.DiscardIndex(repo, a.timeline) }); err != nil {
				return err
			}
			return a.withProject(command.Context(), func(p *project.Project) error {
				head := p.Gateway.State().Head()
				a.printLogSummary("Rebuilt the index of", logSummary{head.Position, head.Genesis, head.Commit})
				return nil
			})
		},
	}
}

func (a *app) verifyFile(ctx context.Context, name string) error {
	if info, err := os.Stat(a.env.ResolvePath(name)); err != nil || info.IsDir() {
		return fault.New(fault.Failed, "%s is not a file", name).WithHint("Specify an exported file, or omit the argument to verify the log.")
	}
	inspectedFile, err := provenance.InspectFile(a.env.ResolvePath(name))
	if err != nil {
		return provenance.NewRefusal(name, err)
	}
	if a.timeline == "" {
		a.timeline = inspectedFile.Export.Timeline
	}
	return a.withProject(ctx, func(p *project.Project) error {
		verification, err := inspectedFile.Verify(ctx, p.Gateway, name)
		if err == nil {
			a.printVerifiedFile(name, verification, inspectedFile)
		}
		return err
	})
}

func (a *app) printVerifiedFile(name string, result *provenance.Verified, inspectedFile *provenance.InspectedFile) {
	a.printJSON(result)
	a.printLine("Verified %s: %s attests that it is from event %s, and the log has its %s.",
		name, result.Signer, result.Event.Short(), events.FormatCount(len(result.Manifests), "manifest"))
	if result.IsRevoked {
		a.out.PrintLine(terminal.Yellow, "That key of %s has since been replaced or revoked, so trust this only as far as you trust whoever still has it.", result.Signer)
	}
	credentials := inspectedFile.Credentials
	if credentials == nil {
		a.printLine("It has no Content Credentials of Spiral's.")
		return
	}
	a.printLine("Its Content Credentials are intact: %s, with %s, signed by %s.", path.Base(string(credentials.Source)), events.FormatCount(len(credentials.Ingredients), "ingredient"), result.Certificate)
	a.printLine("That certificate is from %q. Spiral has no trust list, and a self-made certificate is on none.", credentials.Signer.Issuer.CommonName)
}
