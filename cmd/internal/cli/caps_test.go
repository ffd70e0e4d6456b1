package cli_test

import (
	"net/http"
	"regexp"
	"strings"
	"testing"

	"spiral/events"
	"spiral/events/query"
)

// publishPaidNewsroom returns two clones of a newsroom with a priced model: those of the owner ann and of the member bob.
func publishPaidNewsroom(t *testing.T) (owner, member shell) {
	drivers := (&fakeModel{serve: serveNewsroom}).listDrivers()
	owner, member = newShell(t, drivers...), newShell(t, drivers...)
	remote := owner.resolvePath("remote.git")
	owner.runGit("init", "-q", "--bare", remote)
	owner = owner.initNewsroom("--model", localModel)
	owner.appendConfig(localPrice)
	owner.runSpiral("publish", remote)
	joinResult := queryJSON[struct{ Command string }](member, "join", remote, "paper", "--name", "bob")[0]
	var args []string
	for _, match := range regexp.MustCompile(`'([^']*)'|"([^"]*)"|(\S+)`).FindAllStringSubmatch(joinResult.Command, -1)[1:] {
		args = append(args, strings.Join(match[1:], ""))
	}
	owner.runSpiral(args...)
	owner.runSpiral("sync")
	member = member.cd("paper")
	member.runSpiral("sync")
	return owner, member
}

func TestOnlyAnOwnerRaisesACap(t *testing.T) {
	t.Parallel()
	owner, member := publishPaidNewsroom(t)
	owner.appendConfig("\n[budget]\nusd = 0.01\n")
	owner.captureOutput(4, "run")
	member.runSpiral("sync")
	ask := member.findFirstAsk()
	member.requireContains(member.requireRejected(3, "answer", ask, "100000"), "only an owner may raise a cap", "Ask ann")

	board, head := member.startBoard(), member.readHead()
	response := board.sendRequest(http.MethodPost, board.buildURL("/do/answer"), "event="+ask+"&text=100000")
	member.requireContains(extractText(response.body), "nly an owner may raise a cap")
	member.requireEqual("the log after the Board's answer", member.readHead(), head)

	owner.runSpiral("answer", ask, "3")
	owner.captureOutput(0, "run")
	member.runSpiral("sync")
	call := queryJSON[query.LedgerCall](member, "ledger", "calls", "--all")[0]
	member.requireContains(member.captureOutput(3, "ledger", "correct", call.ID.Short(), "0"), "only an owner may correct")
}

func TestAMemberCannotRaiseACapThroughAFork(t *testing.T) {
	t.Parallel()
	owner, member := publishPaidNewsroom(t)
	member.requireContains(member.captureOutput(3, "fork", "greedy", "--allowance", "100000"), "main has only $5 left")
	member.runSpiral("fork", "trial", "--allowance", "0.01")
	member.runSpiral("sync")
	member.runSpiral("sync", "--timeline", "trial")
	owner.runSpiral("sync")
	owner.captureOutput(4, "run", "--timeline", "trial")
	member.runSpiral("sync", "--timeline", "trial")

	ask := member.findFirstAsk("--timeline", "trial")
	member.requireContains(member.requireRejected(3, "answer", ask, "4", "--timeline", "trial"), "only an owner may raise a cap")
	if allocatedUSD := member.readLedgerTotal().Allocated; allocatedUSD != events.Dollar/100 {
		t.Errorf("main has set aside $%s, expected $0.01", allocatedUSD)
	}
	owner.runSpiral("answer", ask, "4", "--timeline", "trial")
	owner.captureOutput(0, "run", "--timeline", "trial")

	member.runSpiral("sync")
	member.requireContains(member.runSpiral("fork", "--close", "trial"), "pays for nothing more", "once an owner runs")
	member.runSpiral("sync")
	member.requireContains(member.runSpiral("ledger"), "$4.00 set aside for forks")
	owner.requireContains(owner.runSpiral("fork", "--close", "trial"), "Refunded the unspent allowance")
	if allocatedUSD, spentUSD := owner.readLedgerTotal().Allocated, owner.readLedgerTotal("--timeline", "trial").Cost.USD; allocatedUSD != spentUSD {
		t.Errorf("main counts $%s for a fork that spent $%s", allocatedUSD, spentUSD)
	}
}

func TestUnpricedHostedModelRequiresATokenCapOrAPrice(t *testing.T) {
	t.Parallel()
	const modelName = "anthropic:claude-not-in-the-table"
	for name, allow := range map[string]func(shell){
		"token cap": func(paper shell) { paper.runSpiral("answer", paper.findFirstAsk(), "500000") },
		"price": func(paper shell) {
			paper.appendConfig("\n[[price]]\nmodel = '" + modelName + "'\ninput = 1\noutput = 2\n")
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			model := &fakeModel{serve: serveNewsroom}
			paper := newShell(t, model.listDrivers()...).initNewsroom("--model", modelName)
			paper.disableConcurrency()
			paper.runSpiral("autonomy", "writer", "guess")
			paper.requireContains(paper.captureOutput(4, "run", "--take-guesses"), modelName+" has no price", "[[price]]")
			head := paper.readHead()
			paper.requireExit(4, "run", "--take-guesses")
			paper.requireEqual("the log after a second run", paper.readHead(), head)
			if exchanges := model.ListExchanges(); len(exchanges) > 0 {
				t.Fatalf("the model was called for %s", exchanges[0].Name)
			}
			allow(paper)
			paper.requireContains(paper.runSpiral("run"), "Done")
			if total := paper.readLedgerTotal(); (total.Cost.USD > 0) != (name == "price") || (total.Unpriced == total.Calls) != (name == "token cap") {
				t.Errorf("the ledger has %+v", total)
			}
			paper.runSpiral("verify")
		})
	}
}

func TestAnswerRaisesACap(t *testing.T) {
	t.Parallel()
	film := initRecordedFilm(t, sonnet)
	film.replaceInFile("spiral.toml", "usd = 5", "usd = 0.45\ngates = { ideation = 5, preproduction = 5, production = 5, post = 5 }\n"+
		"departments = { producer = 5, director = 5, story = 5, look = 5, characters = 5, camera = 5, sound = 5, unit = 5, editorial = 5 }")
	// Disable concurrency: the recording returns its answers in order, so the cap must stop the same wake in every run.
	film.disableConcurrency()
	film.runIdeation()

	film.requireContains(film.captureOutput(4, "run", "--take-guesses"), "cap of $0.45", "What should that cap be?")
	billAtCap := film.computeBill(sonnetRates)
	film.captureOutput(4, "run")
	if billAtCap.USD > events.Dollar*45/100 || film.computeBill(sonnetRates) != billAtCap {
		t.Fatalf("the model billed %v at the cap, and then %v", billAtCap, film.computeBill(sonnetRates))
	}
	film.requireContains(film.captureOutput(3, "answer", film.findFirstAsk(), "plenty"), "a new cap above $0.45")
	film.requireContains(film.captureOutput(0, "answer", film.findFirstAsk(), "$2"), "Next")
	film.runToCompletion()
	film.checkLedger("department", sonnetRates)
	film.requireContains(film.runSpiral("ledger"), "cap of $2.00")
}
