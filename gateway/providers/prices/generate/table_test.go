package main

import (
	"strings"
	"testing"
)

const testCatalog = `{"providers":[
{"id":"anthropic","models":[{"id":"tiered","context_window":900,"match":{"or":[{"equals":"alias"},{"equals":"tiered-latest"},{"starts_with":"tier"}]},
	"prices":{"input_mtok":{"base":0.1,"tiers":[{"start":100,"price":0.5},{"start":200,"price":1}]},"cache_write_mtok":0.125,"output_mtok":{"base":2,"tiers":[{"start":200,"price":3}]}}}]},
{"id":"google","models":[{"id":"resold","prices":{"input_mtok":1,"output_mtok":1}},{"id":"gemini-image","prices":{"input_mtok":1,"output_mtok":1,"output_image_mtok":30}},
	{"id":"gemini-dated","deprecated":true,"prices":[{"prices":{"input_mtok":9,"output_mtok":9}},
		{"constraint":{"start_date":"2026-01-01"},"prices":{"input_mtok":1,"cache_read_mtok":0.1,"output_mtok":2}},
		{"constraint":{"start_date":"2027-02-01"},"prices":{"input_mtok":2,"output_mtok":4}}]}]},
{"id":"openai","models":[{"id":"embedding","prices":{"input_mtok":1}},{"id":"reasoner","prices":{"input_mtok":1,"output_mtok":2,"output_reasoning_mtok":3}}]},
{"id":"openrouter","models":[{"id":"a/per-request","prices":{"input_mtok":1,"output_mtok":1,"requests_kcount":5}},{"id":"a/b","prices":{"input_mtok":1e-7,"output_mtok":1}}]}]}`

func TestWriteTable(t *testing.T) {
	var table strings.Builder
	if err := writeTable(&table, []byte(testCatalog), "2027-01-01"); err != nil {
		t.Fatal(err)
	}
	const expected = `anthropic,tiered alias,,0,0.1,0.1,0.125,2,900,false
anthropic,tiered alias,,100,0.5,0.5,0.5,2,900,false
anthropic,tiered alias,,200,1,1,1,3,900,false
gemini,gemini-dated,,0,1,0.1,1,2,0,true
gemini,gemini-dated,2027-02-01,0,2,2,2,4,0,true
openai,reasoner,,0,1,1,1,3,0,false
openrouter,a/b,,0,0.0000001,0.0000001,0.0000001,1,0,false
`
	if comment, rows, _ := strings.Cut(table.String(), ",deprecated\n"); rows != expected || !strings.Contains(comment, "# Date: 2027-01-01\n") {
		t.Errorf("got\n%s\nexpected the rows\n%s", &table, expected)
	}
}

func TestWriteTableRefusesAnIncompleteCatalog(t *testing.T) {
	for _, catalog := range []string{"<html>", `{"providers":[]}`, strings.Replace(testCatalog, `"input_mtok":1e-7`, `"input_mtok":-1`, 1)} {
		if err := writeTable(new(strings.Builder), []byte(catalog), "2027-01-01"); err == nil {
			t.Errorf("%.30s was accepted", catalog)
		}
	}
}
