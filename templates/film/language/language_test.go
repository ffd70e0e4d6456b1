package language

import "testing"

func TestDetectIdentifiesLanguage(t *testing.T) {
	for _, test := range []struct{ text, filmTag, expected string }{
		{"Last bus, Noor. We'll write.", "", "en"},
		{"¿Dónde dejaste las llaves?", "", "es"},
		{"Je ne sais pas où il habite.", "", "fr"},
		{"Ich habe den Schlüssel verloren.", "", "de"},
		{"Non so dove sia la chiave.", "", "it"},
		{"Eu não sei onde ela mora.", "", "pt"},
		{"Где ключи от машины?", "en", "ru"},
		{"Я не знаю, де її ключі.", "", "uk"},
		{"أين مفاتيح السيارة؟", "en", "ar"},
		{"你把钥匙放在哪里了？", "en", "zh"},
		{"鍵はどこですか。", "en", "ja"},
		{"了解。", "ja", "ja"},
		{"OK, 行こう。", "ja", "ja"},
		{"No, no, Pedro.", "es", "es"},
		{"A café on Rue de la Paix.", "en", "en"},
		{"Je ne sais pas, mais il est parti.", "en", "fr"},
		{"Não.", "pt-BR", "pt-BR"},
		{"Missä on avain?", "fi", "fi"},
		{"...", "de", "de"},
	} {
		if got := Detect(test.text, test.filmTag); got != test.expected {
			t.Errorf("%q in a film in %q is %q, expected %q", test.text, test.filmTag, got, test.expected)
		}
	}
}

func TestParseNameAcceptsNamesAndTags(t *testing.T) {
	for text, expected := range map[string]string{"Japanese": "ja", "Español (México)": "es", "Русский": "ru", "pt-br": "pt-BR", "": "", "whatever fits": ""} {
		if got := ParseName(text); got != expected {
			t.Errorf("%q is %q, expected %q", text, got, expected)
		}
	}
}
