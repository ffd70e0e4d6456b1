package main

import (
	"encoding/csv"
	"fmt"
	"strconv"
	"strings"
	"testing"

	"spiral/events"
	"spiral/gateway/providers/providertest"
)

const (
	modelKey = "sk-test-0123456789abcdef"
	sonnet   = "anthropic:claude-sonnet-4-6"
)

// rates holds token prices, in billionths of a dollar per token.
type rates struct{ input, cachedInput, output int64 }

var sonnetRates = rates{3000, 300, 15000}

func newAnthropicProject(r *recordedModel, answer func(providertest.Request) providertest.Script) modelProject {
	return r.newProject(sonnet, "ANTHROPIC_API_KEY="+modelKey, "ANTHROPIC_BASE_URL="+providertest.StartServer(r.t, providertest.Anthropic, modelKey, answer))
}

func formatLocalProvider(url string) string {
	return fmt.Sprintf("[[provider]]\nname = \"local\"\nbase_url = %q\n[[price]]\nmodel = \"local:writer\"\ninput = 1\ncache_read = 0.5\noutput = 2\n", url)
}

// newLocalProject creates a project whose model has its URL in spiral.toml and needs no key.
func newLocalProject(r *recordedModel, answer func(providertest.Request) providertest.Script) modelProject {
	film := r.newProject(sonnet)
	film.replaceInFile("spiral.toml", `"`+sonnet+`"`, `"local:writer"`)
	film.appendConfig(formatLocalProvider(providertest.StartServer(r.t, providertest.Compatible, "", answer)))
	return film
}

// bill holds the call count, the input, cached and output token counts, and the cost in billionths of a dollar.
type bill [5]int64

func (b *bill) add(other bill) {
	for i := range b {
		b[i] += other[i]
	}
}

func (r *recordedModel) computeBill(price rates) (total bill) {
	for _, servedCall := range r.ListExchanges() {
		u := servedCall.Usage
		total.add(bill{1, u.Input + u.CacheRead, u.CacheRead, u.Output, u.Input*price.input + u.CacheRead*price.cachedInput + u.Output*price.output})
	}
	return total
}

// readLedger sums the rows of the ledger's CSV, grouped by groupBy.
func (s shell) readLedger(groupBy string) (total bill) {
	rows, err := csv.NewReader(strings.NewReader(s.runSpiral("ledger", "--by", groupBy, "--csv"))).ReadAll()
	s.requireNoError(err)
	for _, row := range rows[1:] {
		usd, err := events.ParseUSD(row[5])
		s.requireNoError(err)
		line := bill{4: int64(usd)}
		for i := range 4 {
			line[i], err = strconv.ParseInt(row[i+1], 10, 64)
			s.requireNoError(err)
		}
		total.add(line)
	}
	return total
}

func (p modelProject) checkLedger(price rates) {
	if got := p.readLedger("department"); got != p.computeBill(price) {
		p.t.Errorf("the ledger has %v, and the server billed %v", got, p.computeBill(price))
	}
}

func TestFilmFromABriefThroughEachProvider(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		model, keyVariable, urlVariable string
		protocol                        providertest.Protocol
		price                           rates
	}{
		{sonnet, "ANTHROPIC_API_KEY", "ANTHROPIC_BASE_URL", providertest.Anthropic, sonnetRates},
		{"openai:gpt-5.4", "OPENAI_API_KEY", "OPENAI_BASE_URL", providertest.OpenAI, rates{2500, 250, 15000}},
		{"gemini:gemini-3.5-flash", "GEMINI_API_KEY", "GOOGLE_GEMINI_BASE_URL", providertest.Gemini, rates{1500, 150, 9000}},
		{"openai:a-local-model", "OPENAI_API_KEY", "OPENAI_BASE_URL", providertest.Compatible, rates{}},
	} {
		t.Run(c.model, func(t *testing.T) {
			t.Parallel()
			model := loadRecordedFilmWithRead(t)
			film := model.newProject(c.model, c.keyVariable+"="+modelKey, c.urlVariable+"="+providertest.StartServer(t, c.protocol, modelKey, model.serveRequest))
			film.runIdeation()
			film.runToCompletion()
			film.checkLedger(c.price)
			if strings.Contains(film.runGit("log", "-p", "refs/spiral/main"), modelKey) {
				t.Error("the key is in the log")
			}
		})
	}
}

func TestFilmOnOllama(t *testing.T) {
	t.Parallel()
	model := loadRecordedFilmWithRead(t)
	film := model.newProject("ollama:writer", "OLLAMA_HOST="+strings.TrimPrefix(providertest.StartServer(t, providertest.Ollama, "", model.serveRequest), "http://"))
	film.runIdeation()
	film.runToCompletion()
	film.assertContains(film.runSpiral("ledger"), "unpriced")
}
