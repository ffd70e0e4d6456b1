// Package credentialstest generates well-formed fake credentials at run time, so that the repository contains none.
package credentialstest

import "math/rand/v2"

// Alphabets of generated keys.
const (
	Base62 = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789"
	Base32 = "ABCDEFGHIJKLMNOPQRSTUVWXYZ234567"
	Hex    = "0123456789abcdef"
)

// RandomText returns length bytes of alphabet. The same seed gives the same text.
func RandomText(seed uint64, alphabet string, length int) string {
	random, text := rand.New(rand.NewPCG(seed, 0)), make([]byte, length)
	for i := range text {
		text[i] = alphabet[random.IntN(len(alphabet))]
	}
	return string(text)
}

// AnthropicKey returns a text in the form of an Anthropic API key.
func AnthropicKey(seed uint64) string {
	return "sk-ant-" + "api03-" + RandomText(seed, Base62, 93) + "AA"
}

// GitHubToken returns a text in the form of a GitHub personal access token.
func GitHubToken(seed uint64) string { return "gh" + "p_" + RandomText(seed, Base62, 36) }
