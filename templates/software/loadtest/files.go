package loadtest

import (
	"fmt"
	"strings"
)

const (
	sourceFunctionCount = 150
	// changedFunctionStride is the distance between changed functions, so that their hunks share no context.
	changedFunctionStride = 10
)

const functionFormat = `
// Withdraw%[1]d moves amount out of the account called name, and records the transfer in the journal.
func (l *Ledger) Withdraw%[1]d(ctx context.Context, name string, amount int64) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	account, err := l.store.LoadAccount(ctx, name)
	if err != nil {
		return fmt.Errorf("load account %%q: %%w", name, err)
	}
	if account.IsFrozen {
		return ErrFrozen
	}
	account.Balance -= amount + fees[%[1]d]
	if err := l.store.SaveAccount(ctx, account); err != nil {
		return fmt.Errorf("save account %%q: %%w", name, err)
	}
	return l.journal.Append(ctx, Transfer{From: name, Amount: amount})
}
`

func buildSource() string {
	var source strings.Builder
	source.WriteString("package ledger\n")
	for index := range sourceFunctionCount {
		fmt.Fprintf(&source, functionFormat, index)
	}
	return source.String()
}

// buildGuide returns a contributor guide whose sections on conventions alone exceed what a review's request includes.
func buildGuide() string {
	var guide strings.Builder
	for _, topic := range []string{"Reporting bugs", "Setup", "Coding style", "Errors", "Tests", "Commit messages", "Releases", "Code of conduct"} {
		for index := range 8 {
			fmt.Fprintf(&guide, "## %s, part %d\n\n%s\n\n", topic, index+1, strings.Repeat("Contributors follow this paragraph, and reviewers check that they did. ", 7))
		}
	}
	return guide.String()
}

// buildReplies returns the replies of implement: a balance check in functionCount functions, and then a change of two lines.
func buildReplies(functionCount int) string {
	const editFormat = "[[reply.edits]]\npath = 'ledger.go'\nold = %q\nnew = %q\n"
	const checkFormat = "if account.Balance < amount+fees[%[1]d] {\n\t\treturn ErrOverdraft\n\t}\n\taccount.Debit(amount + fees[%[1]d])"
	var replies strings.Builder
	fmt.Fprintf(&replies, "[[reply]]\nwhen = [%q]\nsummary = 'Withdrawals check the balance, and name the account.'\n", fixComment)
	fmt.Fprintf(&replies, editFormat, "< amount+fees[0] {\n\t\treturn ErrOverdraft", "< fees[0]+amount {\n\t\treturn fmt.Errorf(\"account %q: %w\", name, ErrOverdraft)")
	replies.WriteString("[[reply]]\nsummary = 'Withdrawals check the balance.'\n")
	for index := range functionCount {
		number := index * changedFunctionStride
		fmt.Fprintf(&replies, editFormat, fmt.Sprintf("account.Balance -= amount + fees[%d]", number), fmt.Sprintf(checkFormat, number))
	}
	return replies.String()
}
