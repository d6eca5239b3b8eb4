#!/usr/bin/env bash
# Measures what a translation memory gains and costs.
#
#   NMT_DATA=DIR [NMT_MODEL=CKPT] [NEWS=3003] [LIMIT=5m] tests/bench/memory.sh [PART]...
#
#   messages   a tenth of PostgreSQL's German messages, with the rest as the memory
#   news       the first NEWS lines of newstest2014, with that memory
#   meaning    messages of the memory with a negation put in or taken out, another number, or an opposite
#   tuned      `messages` again, after fine-tuning on the memory for LIMIT
#   size       a million pairs, made of DIR/wmt/train with some of their words changed
#
# The model is t5-small, unless NMT_MODEL names one from English to German. Times are of the processor, on one thread.
# shellcheck source=pipelines/common.bash
source "$(dirname "$0")/../../pipelines/common.bash"

[[ ${1-} != --help ]] || show_help
need_tools
shopt -s nullglob
catalogues=(/usr/share/locale/de/LC_MESSAGES/{postgres,psql,libpq5,initdb,plpgsql,pgscripts,pg_*}-[0-9]*.mo)
if [[ ! -d ${NMT_DATA-}/wmt ]] || ((${#catalogues[@]} < 10)); then
  say "skipped, as it needs the folder wmt in NMT_DATA, and the package postgresql"
  exit 0
fi
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
TIMEFORMAT=%U
hushed() { "$@" 2>"$work/said" || die "$(<"$work/said")"; }

model=${NMT_MODEL:-$work/t5}
[[ -n ${NMT_MODEL-} ]] || hushed nmt-ckpt import "$("$PIPELINES/fetch-model.sh" google-t5/t5-small)" --langs en,de -o "$model"
for file in "${catalogues[@]}"; do msgunfmt "$file" | hushed nmt-clean --format po; done |
  awk -F '\t' '!seen[$1]++' | nmt-shuffle -o "$work/all.tsv" 2>/dev/null
awk 'NR % 10 != 0' "$work/all.tsv" >"$work/memory.tsv"
awk 'NR % 10 == 0' "$work/all.tsv" >"$work/messages.tsv"

# translate MODEL SET: into $work/plain and $work/remembered, with their seconds beside them.
translate() {
  cut -f 1 "$work/$2.tsv" >"$work/source"
  { time hushed nmt-translate "$1" "$work/source" --threads 1 >"$work/plain"; } 2>"$work/plain.seconds"
  { time hushed nmt-translate "$1" "$work/source" --threads 1 --memory "$work/memory.tsv" >"$work/remembered"; } 2>"$work/remembered.seconds"
}

# compare NAME MODEL SET
compare() {
  local output
  translate "$2" "$3"
  for output in plain remembered; do
    echo "$1, $(wc -l <"$work/source") lines, $output: $(nmt-score <(cut -f 2 "$work/$3.tsv") <"$work/$output" |
      awk '/^(BLEU|chrF)/ { printf "%s %s, ", $1, $2 }')$(<"$work/$output.seconds") s"
  done
}

messages() { compare messages "$model" messages; }

news() {
  paste "$NMT_DATA"/wmt/newstest2014.{en,de} | sed -n "1,${NEWS:-3003}p" >"$work/news.tsv"
  compare news "$model" news
}

# The second column has a pattern that the translation must match, or after ! must not.
meaning() {
  local output
  awk -F '\t' -v OFS='\t' -v negation='(^|[^a-z])(nicht|kein|nie|weder)' '
    function offer(kind, from, to, wanted, text) {
      text = $1
      if (count[kind, from] < 25 && sub(from, to, text) && ++count[kind, from]) { print text, wanted, kind; return 1 }
    }
    function opposite(from, to, wanted, text) {
      text = " " $1 " "
      if (tolower($2) !~ wanted && opposites[from] < 8 && sub(" " from " ", " " to " ", text) && ++opposites[from])
        print substr(text, 2, length(text) - 2), wanted, "opposite"
    }
    length($1) <= 80 {
      opposite("read", "write", "schreib|schrieb"); opposite("write", "read", "les|lies"); opposite("open", "close", "schlie|schloss")
      opposite("before", "after", "nach"); opposite("after", "before", "vor"); opposite("large", "small", "klein|gering")
      opposite("input", "output", "ausg|output"); opposite("maximum", "minimum", "mini|mindest"); opposite("first", "last", "letzt")
      opposite("new", "old", "alt"); opposite("enabled", "disabled", "deakt|aus|abge"); opposite("start", "stop", "stop|halt|beend")
      opposite("greater", "less", "klein|wenig|gering|unter"); opposite("long", "short", "kurz"); opposite("many", "few", "wenig")
    }
    length($1) > 80 || tolower($1) ~ /(^| )(un|in|non|no |never|without)/ { next }
    gsub(/not /, "&", $1) == 1 && tolower($2) ~ negation {
      offer("negation taken out", "could not ", "could ", "!" negation) || offer("negation taken out", "is not ", "is ", "!" negation) ||
        offer("negation taken out", "cannot be", "can be", "!" negation) || offer("negation taken out", "must not", "must", "!" negation)
    }
    $1 !~ /not / && tolower($2) !~ negation {
      offer("negation put in", "must be ", "must not be ", negation) || offer("negation put in", " is ", " is not ", negation) ||
        offer("negation put in", " are ", " are not ", negation) || offer("negation put in", " was ", " was not ", negation)
    }
    { offer("other number", " [0-9]+ ", " 73 ", "73") || offer("other number", " (one|two) ", " seven ", "sieben|7") }
  ' "$work/memory.tsv" >"$work/meaning.tsv"
  translate "$model" meaning
  for output in plain remembered; do
    paste "$work/meaning.tsv" "$work/$output" | awk -F '\t' -v output=$output '
      { is_barred = sub(/^!/, "", $2); all[$3]++; wrong[$3] += (tolower($4) ~ $2) == is_barred }
      END { for (kind in all) printf "meaning, %s, %s: %d of %d wrong\n", kind, output, wrong[kind], all[kind] }'
  done | sort
}

tuned() {
  hushed "$PIPELINES/train.sh" "$work/memory.tsv" --from "$model" -o "$work/tuned" -- --max-time "${LIMIT:-5m}" >/dev/null
  compare tuned "$work/tuned" messages
}

size() {
  hushed make -C "$PIPELINES/.." build/memory-speed >/dev/null
  hushed nmt-clean "$(plain_or_compressed "$NMT_DATA/wmt/train.en")" "$(plain_or_compressed "$NMT_DATA/wmt/train.de")" |
    awk -F '\t' -v OFS='\t' '{
      count = split($1, words, " ")
      for (copy = 0; copy < 10 && made++ < 1000000; copy++) {
        text = ""
        for (i = 1; i <= count; i++) text = text (i > 1 ? " " : "") (copy > 0 && (i + copy) % 9 == 0 ? seen[int(rand() * known)] : words[i])
        print text, $2
      }
      for (i = 1; i <= count; i++) seen[known++] = words[i]
    }' >"$work/million.tsv"
  { head -n 1000 "$NMT_DATA/wmt/newstest2014.en" && awk -F '\t' 'NR % 1000 == 0 { print "Also, " $1 }' "$work/million.tsv"; } >"$work/source"
  "$PIPELINES/../build/memory-speed" "$work/million.tsv" "$work/source" | sed 's/^/size: /'
}

(($# > 0)) || set -- messages news meaning tuned size
for part in "$@"; do
  case $part in
    messages | news | meaning | tuned | size) $part ;;
    *) wrong_usage "there is no part named $part" ;;
  esac
done
