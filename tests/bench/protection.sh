#!/usr/bin/env bash
# Measures what nmt-translate's protection keeps, and what it costs, with an English-German model.
#
#   NMT_DATA=DIR [MOST=N] [PLAIN=STEM] tests/bench/protection.sh MODEL [PART]... [-- NMT-TRANSLATE FLAGS]
#
# The parts are tags, terms, paragraphs, capitals and plain; by default all. DIR holds tags/{eurlex,words}.{en,de},
# terms/wikt.727.{en,de,terms} and wmt/newstest2014.{en,de}. STEM.{en,de} takes the place of the last. MOST takes up to
# N evenly spaced lines of each. Times are seconds of processor time, on one thread.
# shellcheck source=pipelines/common.bash
source "$(dirname "$0")/../../pipelines/common.bash"

[[ ${1-} != --help ]] || show_help
[[ $# -ge 1 && -d ${NMT_DATA-} ]] || wrong_usage "give a model, and set NMT_DATA"
need_tools
model=$1 parts=()
shift
while [[ ${1---} != -- ]]; do parts+=("$1") && shift; done
((${#parts[@]} > 0)) || parts=(tags terms paragraphs capitals plain)
flags=("${@:2}") plain=${PLAIN:-$NMT_DATA/wmt/newstest2014}
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
export LC_ALL=C.UTF-8
TIMEFORMAT=%U

# take STEM ENDING...: the sample, as $work/ENDING.
take() {
  local ending
  for ending in "${@:2}"; do
    awk -v all="$(wc -l <"$1.en")" -v most="${MOST:-1000000}" 'int(NR * most / all) > int((NR - 1) * most / all)' "$1.$ending" >"$work/$ending"
  done
  lines=$(wc -l <"$work/en")
}

# translate NAME FLAG...: makes NAME.out and NAME.time from NAME.
translate() {
  { time nmt-translate "$model" "$work/$1" --threads 1 "${flags[@]}" "${@:2}" -o "$work/$1.out" 2>"$work/said"; } 2>"$work/$1.time" ||
    die "$(<"$work/said")"
}

# score FIELD NAME FLAG...: of NAME.out against de.
score() { nmt-score "$work/de" --json "${@:3}" <"$work/$2.out" 2>/dev/null | jq "$1 * 100 | round / 100"; }
time_of() { awk -v own="$(<"$work/$1.time")" -v base="$(<"$work/$2.time")" 'BEGIN { printf "%.1f s against %.1f s, %.2f times", own, base, own / base }'; }
stripped() { sed 's/<[^>]*>//g' "$1"; }

# tagged REFERENCE FILE: for each pair of tags in a line of REFERENCE, the words that it holds in FILE.
tagged() {
  paste "$1" "$2" | awk -F '\t' '{
    for (rest = $1; match(rest, /<g id="[0-9]+">/); rest = substr(rest, RSTART + RLENGTH)) {
      at = index($2, substr(rest, RSTART, RLENGTH))
      words = at ? substr($2, at + RLENGTH) : ""
      print substr(words, 1, index(words, "</g>") - 1)
    } }' | stripped -
}

# by_position SOURCE TRANSLATION: tags the word that is as far into the translation as the tagged one is into the source.
by_position() {
  paste "$1" "$2" | awk -F '\t' '{
    gsub(/<g id/, "<g_id", $1); count = split($1, source, " "); size = split($2, target, " "); line = ""
    for (i = 1; i <= count; i++) if (match(source[i], /<g_id="[0-9]+">/)) {
      word = target[int((i - 0.5) * size / count) + 1]; gsub(/^[[:punct:]]+|[[:punct:]]+$/, "", word)
      line = line "<g " substr(source[i], RSTART + 3, RLENGTH - 3) word "</g>"
    }
    print line }'
}

tags() {
  local name
  for name in eurlex words; do
    take "$NMT_DATA/tags/$name" en de
    mv "$work/de" "$work/reference"
    stripped "$work/en" >"$work/bare"
    stripped "$work/reference" >"$work/de"
    translate en
    translate bare
    stripped "$work/en.out" >"$work/stripped.out"
    echo "tags/$name, $lines lines: $(score '.lines_intact * 100' en --source "$work/en")% keep their tags, nested;" \
      "BLEU $(score .bleu stripped) with tags stripped, $(score .bleu bare) from the stripped source; $(time_of en bare)"
  done
  tagged "$work/reference" "$work/reference" >"$work/de"
  tagged "$work/reference" "$work/en.out" >"$work/found.out"
  tagged "$work/reference" <(by_position "$work/en" "$work/bare.out") >"$work/guessed.out"
  echo "tags/words, $(wc -l <"$work/de") pairs of tags: chrF of the tagged words $(score .chrf found), by position $(score .chrf guessed)"
}

terms() {
  take "$NMT_DATA/terms/wikt.727" en de terms
  cp "$work/en" "$work/free"
  translate free
  translate en --terms "$work/terms"
  echo "terms, $lines lines: $(score '.term_recall * 100' en --terms "$work/terms")% appear, $(score '.term_recall * 100' free --terms "$work/terms")% without --terms;" \
    "BLEU $(score .bleu en) against $(score .bleu free); $(time_of en free)"
  # Made-up terms, which match nothing, in front of the real ones.
  tr '\t' '\n' <"$work/terms" | grep . | paste - - >"$work/small.tsv"
  seq 100000 | sed 's/.*/zq& term\tZq&-Begriff/' | cat - "$work/small.tsv" >"$work/large.tsv"
  for name in small large; do
    head -n 100 "$work/en" >"$work/$name"
    translate $name --glossary "$work/$name.tsv"
  done
  cmp "$work/small.out" "$work/large.out"
  echo "glossary, 100 lines: with 100,000 more terms $(time_of large small)"
}

fours() { paste -d ' ' - - - - <"$1"; }

# A headline has no full stop, so nothing could tell where it ends.
paragraphs() {
  take "$plain" en de
  paste "$work/en" "$work/de" | grep -P '^[^\t]*[.?!]["”]?\t' >"$work/pairs"
  cut -f 1 "$work/pairs" >"$work/single"
  fours "$work/single" >"$work/four"
  cut -f 2 "$work/pairs" | fours /dev/stdin >"$work/de"
  translate single
  translate four
  fours "$work/single.out" >"$work/joined.out"
  echo "paragraphs, $(wc -l <"$work/single") sentences: BLEU $(score .bleu four) in lines of four, $(score .bleu joined) one by one"
}

capitals() {
  take "$plain" en de
  sed 's/.*/\U&/' "$work/en" >"$work/capitals"
  sed -E 's/(^| )(.)/\1\U\2/g' "$work/en" >"$work/title"
  for name in en capitals title; do translate $name; done
  echo "capitals, $lines lines: BLEU ignoring case $(score .bleu capitals --lowercase) in capitals," \
    "$(score .bleu title --lowercase) in title case, $(score .bleu en --lowercase) plain"
}

plain() {
  take "$plain" en de
  cp "$work/en" "$work/bare"
  translate bare --no-protect
  translate en
  echo "plain, $lines lines: BLEU $(score .bleu en) against $(score .bleu bare) with --no-protect; $(time_of en bare)"
}

for part in "${parts[@]}"; do
  [[ " tags terms paragraphs capitals plain " == *" $part "* ]] || wrong_usage "$part is not a part"
  "$part"
done
