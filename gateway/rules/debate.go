package rules

import (
	"cmp"
	"slices"
	"strings"

	"spiral/events"
	"spiral/events/config"
	"spiral/events/fault"
	"spiral/events/state"
)

func isBlank(text string) bool { return strings.TrimSpace(text) == "" }

// CheckFlag returns a violation unless flag is complete, target is an artifact, and either the Director or a department can act
// on it.
func CheckFlag(s *state.State, signer, target string, flag *events.Flag) *Violation {
	switch {
	case !flag.Severity.IsValid() || isBlank(flag.Reason):
		return NewViolation(Debate, "a FLAG needs a reason, and the severity %s, %s or %s", events.Note, events.Revise, events.Block)
	case !flag.Origin.Flag.IsZero() || flag.Origin.IsWithdrawal:
		return NewViolation(Debate, "a FLAG event cannot have an origin")
	case target == "" && s.Council().Format >= 3 && s.Council().DepartmentIndex(signer) < 0:
		return nil
	case !s.GetLock(target).Exists() || events.IsConfig(target):
		return NewViolation(Debate, "cannot flag %q: artifact not found", target)
	case !state.NeedsRuling(s.Council(), signer):
		return checkWriter(s.Council(), target)
	}
	return nil
}

// CheckRuling returns a violation unless ruling on flag is complete and, if it orders a revision, a department writes target.
func CheckRuling(council *config.Council, flag *state.Flag, target string, ruling *events.Ruling) *Violation {
	switch isProjectNote := flag.Target == ""; {
	case !ruling.Decision.IsValid() || isBlank(ruling.Reason):
		return NewViolation(Debate, "a ruling needs a reason, and the decision %s or %s", events.Uphold, events.Overrule)
	case ruling.Decision == events.Overrule && (isProjectNote || !ruling.OrderFor.IsZero()):
		return NewViolation(Debate, "a person's note cannot be overruled, and an order must uphold its FLAG")
	case ruling.IsContained && (!isProjectNote || ruling.OrderFor.IsZero()):
		return NewViolation(Debate, "only an order for a note on the whole project can be contained")
	case isProjectNote && ruling.OrderFor.IsZero():
		if target != "" {
			return NewViolation(Debate, "a ruling on a note on the whole project has no target; its orders name the artifacts")
		}
	case ruling.Decision == events.Uphold:
		return checkWriter(council, target)
	}
	return nil
}

func checkWriter(council *config.Council, target string) *Violation {
	if council.FindWriterTask(target) == "" || events.IsConfig(target) {
		return &Violation{Rule: Debate, Detail: "no department's task writes " + target, Remedy: fault.NewRemedy(fault.EditAndCommit)}
	}
	return nil
}

// CheckAsk returns a violation unless ask has a question, its consequences, options and a guess.
func CheckAsk(ask *events.Ask) *Violation {
	if isBlank(ask.Question) || isBlank(ask.Changes) || len(ask.Options) == 0 || isBlank(ask.Guess) {
		return NewViolation(Debate, "an ASK needs a question, what it changes, options and a guess")
	}
	return nil
}

func (c *checker) checkFlag(flag *events.Flag) *Violation {
	if violation := c.checkOptionalTask(flag.Task); violation != nil {
		return violation
	}
	return CheckFlag(c.parentState, c.signer.Name, c.Target, flag)
}

func (c *checker) checkRuling(ruling *events.Ruling) *Violation {
	flag, _ := c.parentState.GetFlag(cmp.Or(ruling.OrderFor, c.Cause))
	switch isOrder := !ruling.OrderFor.IsZero(); {
	case !isOrder && !flag.AwaitsRuling():
		return NewViolation(Debate, "the cause of a ruling must be a FLAG that awaits a ruling, and %s is not", c.Cause)
	case isOrder && (flag.Ruled != c.Cause || flag.Decision != events.Uphold || flag.Anchor.IsDropped):
		return NewViolation(Debate, "the cause of an order must be the ruling that upheld FLAG %s", ruling.OrderFor)
	}
	if violation := CheckRuling(c.council, &flag, c.Target, ruling); violation != nil {
		return violation
	}
	return c.checkProtection(events.ID{}, nil)
}

func (c *checker) checkResolution(resolution *events.Resolution) *Violation {
	flag, _ := c.parentState.GetFlag(resolution.Flag)
	isWithdrawal := c.department == nil && c.parentState.HasProjectNotes() && flag.IsStandingNote()
	if c.Actor.Via != "" && !isWithdrawal {
		return NewViolation(Relay, "%s can be relayed only in format 3, to withdraw a standing note", c.Type())
	}
	if !flag.Open && !isWithdrawal {
		return NewViolation(Debate, "open FLAG %s not found", resolution.Flag)
	}
	if name := c.signer.Name; c.department != nil && flag.By != name && flag.AssignedTask.Department() != name {
		return NewViolation(Debate, "%s neither raised FLAG %s nor is assigned to it", name, resolution.Flag)
	}
	return nil
}

func (c *checker) checkAsk(ask *events.Ask) *Violation {
	if earlierAsk, found := c.parentState.FindAskByTopic(ask.Topic); ask.Topic.IsZero() || found && earlierAsk.IsOpen() {
		return NewViolation(Unique, "an ASK must have a topic that no open ASK has, and topic %s is empty or in use", ask.Topic)
	}
	if ask.Kind == events.Detached || !ask.Note.IsZero() && ask.Kind != events.Question && ask.Kind != events.Stalemate {
		return c.checkDetachedAsk(ask)
	}
	if ask.Kind == events.AssetApproval || len(ask.Assets) > 0 {
		return c.checkApprovalAsk(ask)
	}
	return c.checkAskKind(ask)
}

func (c *checker) checkAskKind(ask *events.Ask) *Violation {
	switch ask.Kind {
	case events.Question:
	case events.OverBudget:
		if !c.department.HasPower(config.Producer) || !c.hasCap(ask.Scope) {
			return NewViolation(Debate, "a budget ASK must be opened by the Producer and name a cap")
		}
	case events.UnapprovedReview, events.FailedRender, events.Escalation:
		if ask.Kind == events.Escalation && c.council.Work == nil {
			return NewViolation(Debate, "only a work item can be escalated")
		}
		if !c.department.HasPower(config.Producer) || !ask.Blocking {
			return NewViolation(Debate, "an ASK about a %s must be opened by the Producer and block the gate", ask.Kind)
		}
	case events.AutonomyIncrease:
		if !c.department.HasPower(config.Producer) || c.checkAutonomy(ask.AutonomyChange) != nil {
			return NewViolation(Debate, "an ASK about autonomy must be opened by the Producer and name a department and a level")
		}
	case events.Stalemate, events.Consent:
		if !c.department.HasPower(config.Producer) || ask.Guess != events.Keep || !ask.Blocking {
			return NewViolation(Debate, "a %s ASK must be opened by the Producer, block the gate, and have the guess %q", ask.Kind, events.Keep)
		}
		if _, hasProposal := c.parentState.GetProposal(ask.Proposal); hasProposal != (ask.Kind == events.Consent) {
			return NewViolation(Debate, "invalid `proposal` for ASK kind %s: a consent ASK must name a pending proposal, and other kinds must not", ask.Kind)
		}
	default:
		return NewViolation(Debate, "invalid ASK kind %q", ask.Kind)
	}
	return CheckAsk(ask)
}

func (c *checker) checkAnswer(answer *events.Answer) *Violation {
	ask, found := c.parentState.GetAsk(c.Cause)
	if !found || !ask.IsAnswerable() || isBlank(answer.Text) {
		return NewViolation(Debate, "an answer needs text, and its cause must be an unanswered ASK")
	}
	if ask.Body.Kind == events.Detached {
		return c.checkDetachedAnswer(answer.Text)
	}
	if ask.Body.Kind == events.AssetApproval && answer.Text != events.Accept {
		return &Violation{Rule: Debate, Detail: "the only answer to an ASK about assets is accept", Remedy: fault.NewRemedy(fault.RejectOrReplaceAsset)}
	}
	if ask.Body.Kind == events.AutonomyIncrease && answer.Text != events.Accept && answer.Text != events.Keep {
		return &Violation{Rule: Debate, Detail: "the answer must be accept or keep", Remedy: fault.NewRemedy(fault.ChooseAutonomy)}
	}
	if options := ask.Body.Options; ask.Body.Kind == events.FailedRender && !slices.Contains(options, answer.Text) && !strings.HasPrefix(answer.Text, events.JobPrefix) {
		return &Violation{Rule: Debate, Detail: "invalid answer to an ASK about a render", Remedy: fault.Remedy{Hint: "Answer " + strings.Join(options, " or ") + "."}}
	}
	if ask.Body.Kind == events.Escalation && answer.Text == events.Accept && !slices.Contains(ask.Body.Options, events.Accept) {
		return &Violation{Rule: Items, Detail: "the escalation cannot be overruled: only a change that passes the repository's checks is merged", Remedy: fault.Remedy{Hint: "Answer retry or cancel, or say what to do."}}
	}
	if ask.Body.Kind != events.OverBudget {
		return nil
	}
	if violation := RequireOwner(c.council, c.signer, "raise a cap"); violation != nil {
		return violation
	}
	scope := ask.Body.Scope
	if amount, err := scope.ParseAmount(answer.Text); err != nil || amount <= c.parentState.GetAllowance(scope).Cap {
		return &Violation{
			Rule: Budget, Detail: "the answer must be a new cap above " + scope.FormatAmount(c.parentState.GetAllowance(scope).Cap),
			Remedy: fault.Remedy{Hint: "Answer with an amount, such as " + strings.TrimPrefix(ask.Body.Guess, "$") + ". To spend no more, leave the ASK unanswered."},
		}
	}
	return nil
}

func (c *checker) checkGuess(guess *events.Guess) *Violation {
	ask, found := c.parentState.GetAsk(c.Cause)
	if !found || !ask.IsOpen() || guess.Text != ask.Body.Guess {
		return NewViolation(Debate, "the cause of a guess must be an open ASK that states the same guess")
	}
	if ask.Body.Kind == events.OverBudget {
		return NewViolation(Budget, "only a person may raise a cap")
	}
	if !ask.Body.Kind.IsGuessable() {
		return NewViolation(Debate, "only a person may answer an ASK about a %s", ask.Body.Kind)
	}
	if !ask.Body.IsGuessable() {
		return NewViolation(Debate, "only a person may answer an ASK about a note that is not met or a check that fails")
	}
	return nil
}

// checkAskWordings allows a wake to reword only an open question or stalemate that it awaits, without changing its kind or
// topic.
func (c *checker) checkAskWordings(wake *events.Wake) *Violation {
	for _, wording := range wake.Asks {
		ask, _ := c.parentState.GetAsk(wording.Ask)
		body := &wording.Body
		isRewordable := body.Kind == events.Question || body.Kind == events.Stalemate && body.Guess == events.Keep
		if !isRewordable || !slices.Contains(wake.AwaitedAsks, wording.Ask) || !ask.IsOpen() || body.Kind != ask.Body.Kind || body.Topic != ask.Body.Topic || !body.Proposal.IsZero() {
			return NewViolation(Debate, "ASK %s cannot be reworded: it is not an open question or stalemate that the wake awaits", wording.Ask)
		}
		if violation := CheckAsk(body); violation != nil {
			return violation
		}
	}
	return nil
}
