#!/bin/bash
# Records how paid.bundle was made. Never make it again: it is what the release of format 2 wrote.
# Usage: make-bundle.sh PROGRAM KEY OUTPUT_DIRECTORY
# PROGRAM is built from be0c1bb, and KEY is the owner's key that deriveFixtureKey in upgrade_test.go returns. The keys and base URLs
# of Gemini and OpenAI in the environment must be those of a loopback server.
set -eu
program=$1 key=$2 output=$3
cd "$(mktemp -d)"
export HOME=$PWD SPIRAL_HOME=$PWD/home GIT_CONFIG_NOSYSTEM=1
git config --global user.name Ann && git config --global user.email ann@example.com
cat >script.fountain <<'END'
EXT. QUAY - NIGHT

MARA, 40, puts on a red coat. A gate SLAMS.

MARA
Last boat.

INT. HUT - NIGHT

Rain on the roof.
END
"$program" init paid --script script.fountain --key "$key" && cd paid
sed -i 's/^usd = 5/usd = 50/' spiral.toml
cat >>spiral.toml <<'END'

[[media]]
tool = "image"
model = "gemini:gemini-3.1-flash-image"

[[media]]
tool = "video"
model = "gemini:veo-3.1-fast-generate-preview"

[[media]]
tool = "speech"
model = "openai:tts-1"
END
"$program" commit
"$program" allow --yes
"$program" run --take-guesses
git bundle create -q "$output/paid.bundle" HEAD --branches
