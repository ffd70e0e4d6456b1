#!/bin/bash
# Records how the upgrade-*.bundle files were made. Never make them again: they are what the release of format 2 wrote.
# Usage: make-upgrade-bundles.sh PROGRAM KEY OUTPUT_DIRECTORY, in a clone of this repository.
# PROGRAM is built from be0c1bb, and KEY is the owner's key that deriveFixtureKey in upgrade_test.go returns.
set -eu
program=$1 key=$2 output=$3 repository=$(git rev-parse --show-toplevel)
cd "$(mktemp -d)"
export HOME=$PWD SPIRAL_HOME=$PWD/home GIT_CONFIG_NOSYSTEM=1
git config --global user.name Ann && git config --global user.email ann@example.com
cat >script.fountain <<'END'
Title: The Rope

EXT. QUAY - NIGHT

MARA, 40, coils a rope.

MARA
Last boat.

INT. HUT - NIGHT

Mara hangs the rope on a nail.
END
create() { "$program" init "$@" --key "$key" && cd "$1"; }
save() { git bundle create -q "$output/upgrade-$1.bundle" HEAD --branches && cd ..; }

create edited --script script.fountain
echo '6. Is every move of the camera motivated?' >>departments/camera/rubric.md
printf '\n# Our own review.\n[[task]]\nname = "audit"\ngate = "post"\nevents = ["gate.closed"]\n' >>departments/look/subscriptions.toml
sed -i 's/^usd = 5/usd = 12 # agreed with Bob/; s/"editorial"]/"editorial", "legal"]/' spiral.toml
mkdir departments/legal
printf -- '---\nname: legal\ndescription: Clears rights.\n---\nClear the rights.\n' >departments/legal/SKILL.md
echo 'writes = []' >departments/legal/allowlist.toml
printf '[[task]]\nname = "watch"\nevents = ["gate.closed"]\n' >departments/legal/subscriptions.toml
rm departments/sound/rubric.md
"$program" commit
"$program" hooks workflow github --runner
sed -i 's/runs-on: ubuntu-latest/runs-on: self-hosted/' .github/workflows/spiral-run.yml
"$program" commit
save edited

create halfway --script script.fountain
"$program" run --take-guesses --until preproduction
"$program" fork trial
"$program" --timeline trial note shots/quay/01.md 'Use a 135mm.'
"$program" --timeline trial run --take-guesses --until preproduction
save halfway

create finished --script script.fountain
"$program" run --take-guesses
save finished

create drifted --script script.fountain
"$program" run --take-guesses
"$program" note shots/quay/01.md 'Use a 135mm.'
sed -i 's/Move: static/Move: crane/' shots/quay/02.md
"$program" commit
"$program" run
sed -i 's/^MARA, 40/A buoy tolls.\n\n&/' script/quay.fountain
"$program" commit
"$program" run --take-guesses
save drifted

create candle --script script.fountain
"$program" run --take-guesses --until preproduction
"$program" note look/bible.md 'Light: one candle'
"$program" run --until preproduction
printf '\nShe sits.\n' >>script/hut.fountain
"$program" commit
"$program" run --take-guesses --until preproduction
save candle

create solo --template solo --script script.fountain
"$program" run --take-guesses --until ideation
save solo

# The film template of format 1, as a directory.
mkdir -p old/film && git -C "$repository" archive cf51bab:templates/film/council | tar -x -C old/film
create format-1 --template old/film --script script.fountain
"$program" run --take-guesses --until ideation
save format-1

create format-1-to-2 --template old/film --script script.fountain
"$program" run --take-guesses --until preproduction
"$program" note shots/quay/01.md 'Use a 135mm.'
sed -i 's/^MARA, 40/A buoy tolls.\n\n&/' script/quay.fountain
"$program" commit
"$program" run --take-guesses --until preproduction
sed -i 's/^format = 1/format = 2/' spiral.toml
"$program" commit
"$program" run --take-guesses --until production
save format-1-to-2

mkdir -p old/newsroom && git -C "$repository" archive be0c1bb:examples/newsroom | tar -x -C old/newsroom
sed -i 's/^model = .*/model = "builtin"/' old/newsroom/spiral.toml
create newsroom --template old/newsroom --model scripted
save newsroom

git init -q -b main shop && printf 'test:\n\ttrue\n' >shop/Makefile && git -C shop add . && git -C shop commit -qm 'Open the shop'
create software --template software --repo shop --model scripted
printf '[[reply]]\nsummary = "A note."\nfiles = [{path = "notes/{subject}.md", text = "Done.\\n"}]\n' >departments/implement/replies.toml
printf '[[reply]]\nrole = "critic"\nsummary = "It holds."\nverdict = "pass"\nevidence = ["verify"]\nconfidence = 0.9\nunknowns = []\n' >departments/review/replies.toml
sed -i 's/^landing = .*/landing = "fast-forward"/; s/^from = 0.2/from = 0.59/' spiral.toml
"$program" commit
"$program" work add 'Write a note'
save software
