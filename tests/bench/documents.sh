#!/usr/bin/env bash
# Times documents against their plain text, and against documents of ten times the size.
#
#   NMT_DATA=DIR tests/bench/documents.sh MODEL
#
# The text is 60 and 600 lines of DIR/wmt/newstest2014.en, a paragraph or a string each. Word files need python-docx.
# Times are seconds of processor time, on one thread.
# shellcheck source=pipelines/common.bash
source "$(dirname "$0")/../../pipelines/common.bash"

[[ ${1-} != --help ]] || show_help
[[ $# == 1 && -d ${NMT_DATA-} ]] || wrong_usage "give a model, and set NMT_DATA"
need_tools
python=$("$(dirname "$0")/../peers/python.sh")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
TIMEFORMAT=%U

# seconds FILE
seconds() { { time nmt-translate "$model" "$work/$1" --threads 1 --beam 1 -o "$work/out-$1" 2>"$work/said"; } 2>&1 || die "$(<"$work/said")"; }

model=$1
declare -A took
for lines in 60 600; do
  grep -v '[][<>&*_#]' "$NMT_DATA/wmt/newstest2014.en" | awk -v lines=$lines 'NR % int(2400 / lines) == 0 && ++count <= lines' >"$work/$lines.txt"
  sed 's|.*|<p>&</p>|; 1i <meta charset="utf-8">' "$work/$lines.txt" >"$work/$lines.html"
  sed G "$work/$lines.txt" >"$work/$lines.md"
  jq --raw-input --slurp 'split("\n")[:-1] | with_entries(.key |= "key\(.)")' "$work/$lines.txt" >"$work/$lines.json"
  "$python" -c 'import docx, sys; file = docx.Document(); [file.add_paragraph(line.strip()) for line in sys.stdin]; file.save(sys.argv[1])' \
    "$work/$lines.docx" <"$work/$lines.txt"
  for format in txt html md docx json; do took[$lines.$format]=$(seconds $lines.$format); done
done
for format in txt html md docx json; do
  awk -v small="${took[60.$format]}" -v large="${took[600.$format]}" -v plain="${took[600.txt]}" -v format=$format \
    'BEGIN { printf "%s: %.1f s, %.2f times plain text, and %.1f times a tenth of it\n", format, large, large / plain, large / small }'
done
