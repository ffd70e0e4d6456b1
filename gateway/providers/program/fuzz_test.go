package program

import (
	"testing"

	"spiral/gateway/providers/provider"
)

func FuzzOutputIsNeverBilledBelowZero(f *testing.F) {
	f.Add([]byte(`{"type":"result","subtype":"success","result":"a","total_cost_usd":0.01,"usage":{"input_tokens":3,"cache_read_input_tokens":2,"output_tokens":-1}}`))
	f.Add([]byte(`{"type":"item.completed","item":{"type":"agent_message","text":"a"}}` + "\n" + `{"type":"turn.completed","usage":{"input_tokens":3,"cached_input_tokens":4,"output_tokens":1}}`))
	f.Fuzz(func(t *testing.T, output []byte) {
		claudeReply, _ := parseClaudeOutput(output)
		codexReply, _ := parseCodexOutput(output)
		for _, usage := range []*provider.Usage{claudeReply.Usage, codexReply.Usage} {
			if usage != nil && min(usage.Input, usage.CacheRead, usage.CacheWrite, usage.Output) < 0 {
				t.Errorf("the usage is %+v", usage)
			}
		}
	})
}
