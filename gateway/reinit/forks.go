package reinit

import (
	"context"
	"slices"

	"spiral/events"
	"spiral/events/state"
	"spiral/gateway"
	"spiral/gateway/actions"
	"spiral/gateway/remote"
	"spiral/store"
)

// listForks returns the names of the local and fetched forks.
func listForks(repo *store.Repo) ([]string, error) {
	timelines, err := gateway.ListTimelines(repo)
	return slices.DeleteFunc(timelines, func(name string) bool { return name == store.Main }), err
}

// settleAllowance folds the fetched events of the fork that line funds, and sets line to that fork's maximum spending. line
// keeps the whole allowance if the fork cannot be opened or its remote branch cannot be folded completely.
func settleAllowance(ctx context.Context, g *gateway.Gateway, line *events.CarriedLine) {
	_ = g.WithTimeline(ctx, line.Department, func(fork *gateway.Gateway) error {
		if origin := remote.New(fork); origin != nil {
			report, err := origin.ReceiveFetched(ctx)
			if err != nil {
				return err
			}
			if err := report.CheckPushable(); err != nil {
				return err
			}
		}
		maxUsage := actions.ComputeCommittedUsage(fork.State())
		line.Cost.USD, line.UnpricedTokens = maxUsage.USD, maxUsage.Tokens
		line.Unknown = events.Subtotal{USD: maxUsage.USD - fork.State().GetProjectUsage().USD}
		return nil
	})
}

// measureUnpushedUsage returns the part of fork's spending that the new log does not count. allowance is the fork's funding in
// the events that the new log includes.
func measureUnpushedUsage(ctx context.Context, fork *gateway.Gateway, allowance state.Usage) (state.Usage, error) {
	pushedCommit, err := fork.Repo.Refs.Read(store.PushedRef(fork.Timeline))
	if err != nil {
		return state.Usage{}, err
	}
	countedUsage := allowance
	if !pushedCommit.IsZero() && allowance != (state.Usage{}) {
		pushedState, err := fork.NewCursor().StateAfter(ctx, pushedCommit)
		if err != nil {
			return state.Usage{}, err
		}
		if pushedState.Head().Fork == fork.Timeline {
			countedUsage = actions.ComputeCommittedUsage(pushedState)
		}
	}
	usage := fork.State().GetProjectUsage()
	return state.Usage{USD: max(usage.USD-countedUsage.USD, 0), Tokens: max(usage.Tokens-countedUsage.Tokens, 0)}, nil
}

// sumUnpushedSpending returns the spending of g's clone since base, or nil. Each of forks is counted at its actual usage instead
// of its allowance.
func sumUnpushedSpending(ctx context.Context, g *gateway.Gateway, base *state.State, forks []string) *events.CarriedSpending {
	const reason = "Spent on unpushed events of the log that was replaced."
	var lines []events.CarriedLine
	if spending := state.ComputeSpendingSince(base, g.State(), reason); spending != nil {
		lines = spending.Lines
	}
	for _, name := range forks {
		// Ignore the error: for a fork that cannot be opened, lines keeps the whole allowance.
		_ = g.WithTimeline(ctx, name, func(fork *gateway.Gateway) error {
			usage, err := measureUnpushedUsage(ctx, fork, base.GetForkFunding(name))
			if err != nil {
				return err
			}
			lines = slices.DeleteFunc(lines, func(line events.CarriedLine) bool {
				return line.Model == state.ForkAllowanceModel && line.Department == name
			})
			if usage != (state.Usage{}) {
				lines = append(lines, events.CarriedLine{Department: name, Model: state.ForkAllowanceModel, Cost: events.Cost{USD: usage.USD}, UnpricedTokens: usage.Tokens})
			}
			return nil
		})
	}
	if len(lines) == 0 {
		return nil
	}
	return &events.CarriedSpending{Reason: reason, Lines: lines}
}
