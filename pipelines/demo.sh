#!/usr/bin/env bash
# Trains an English-to-German translator of software messages, through every tool, and shows what it can do.
#
#   pipelines/demo.sh [DIR] [-- NMT-TRAIN FLAGS]
#
# DIR is build/demo by default.
# shellcheck source=pipelines/common.bash
source "$(dirname "$0")/common.bash"

[[ ${1-} != --help ]] || show_help
dir=build/demo
[[ ${1---} == -- ]] || { dir=$1 && shift; }
[[ ${1---} == -- ]] || wrong_usage "flags for nmt-train go after --"
need_tools
mkdir -p -- "$dir"
dir=$(realpath -- "$dir")
lock "$dir"
model=$dir/en-de/model.safetensors
[[ ! -e $dir/report.html ]] || grep -qs ' - nmt-report</title>' "$dir/report.html" ||
  die "$dir/report.html would be overwritten; give another folder"

step "Collect this machine's translated messages"
[[ -f $dir/messages.tsv ]] || into "$dir/messages.tsv" "$PIPELINES/messages.sh" "$dir/sources"
"$PIPELINES/train.sh" "$dir/messages.tsv" -o "$dir/en-de" -- --max-time 150s "${@:2}" >/dev/null

step "The model"
nmt-ckpt inspect "$model" --no-statistics | tail -n 5

step "Messages that were held out before training"
paste "$dir/en-de/text/test.tsv" "$dir/en-de/test.translation" |
  awk -F '\t' 'length($1) > 25 && length($1) < 70 && shown++ < 5 { printf "English:  %s\nmodel:    %s\nshipped:  %s\n\n", $1, $3, $2 }'
echo "On all $(wc -l <"$dir/en-de/test.translation") of them:"
cat "$dir/en-de/test.score"

step "A gettext catalogue, translated and compiled"
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cat >"$scratch/app.pot" <<'POT'
#, c-format
msgid "Cannot open the file %s: %s\n"
msgstr ""

#, c-format
msgid "%d file was removed."
msgid_plural "%d files were removed."
msgstr[0] ""
msgstr[1] ""

msgid "The directory <b>{name}</b> does not exist. Use --force to create it."
msgstr ""
POT
(
  cd "$scratch"
  echo '$ nmt-translate MODEL app.pot --language de -o de.po'
  nmt-translate "$model" app.pot --language de -o de.po
  sed '1,/^$/d' de.po
  printf '\n$ msgfmt --check-format --use-fuzzy --statistics de.po -o de.mo\n'
  msgfmt --check-format --use-fuzzy --statistics de.po -o de.mo
)

printf '\nTry your own:\n  echo %s | %q %q\n' "'The file could not be opened.'" "$(command -v nmt-translate)" "$model"

step "The run"
nmt-report "$dir/en-de/run" --brief --html "$dir/report.html"
printf 'The full report, with plots: %s\n' "$dir/report.html"
