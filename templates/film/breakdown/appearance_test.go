package breakdown

import "testing"

func TestExtractAppearanceOmitsTheAction(t *testing.T) {
	for sentence, expected := range map[string]string{
		"ANA, 40s, a night-shift baker in a yellow headscarf, tips flour into the mixer.": "40s, a night-shift baker in a yellow headscarf",
		"At the door stands a tall woman, ANA, holding a lamp.":                           "a tall woman",
		"ANA RUIZ (30s, glasses) slowly climbs the stairs in a red coat.":                 "30s, glasses, in a red coat",
		"ANA is a nurse with a boxer's nose.":                                             "a nurse with a boxer's nose",
		"ANA, a woman in red, DANCES past":                                                "a woman in red",
		"ANA, 7, waits.":                                                                  "aged 7",
		"ANA in a hat.":                                                                   "in a hat",
		"The door opens and ANA follows a man in a suit.":                                 "",
		"A shy, freckled ANA waits.":                                                      "A shy, freckled ANA",
	} {
		if appearance := ExtractAppearance(sentence, "ANA"); appearance != expected {
			t.Errorf("%q: got %q, expected %q", sentence, appearance, expected)
		}
	}
}
