#!/usr/bin/env bash
# Measures what nmt-filter drops, its speed and its memory. See nmt-figures(7).
#
#   NMT_DATA=DIR [MODEL=CKPT] tests/bench/filter.sh [planted] [crawl] [speed] [memory]
#
# MODEL is t5-small, imported for English to German. Without it, the crawl is scored with no model only.
# shellcheck source=pipelines/common.bash
source "$(dirname "$0")/../../pipelines/common.bash"
export LC_ALL=C.UTF-8

[[ ${1-} != --help ]] || show_help
command -v nmt-filter >/dev/null || die "the tools are not built; run make"
data=$(realpath -m "${NMT_DATA:-/nonexistent}")
[[ -z ${MODEL-} ]] || MODEL=$(realpath "$MODEL")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

hushed() { "$@" 2>messages || { cat messages >&2 && exit 1; }; }
verdict() { awk "BEGIN { print ($1) ? \"met\" : \"MISSED\" }"; }
pairs_of() { hushed nmt-clean "$(plain_or_compressed "$data/$1")" "$(plain_or_compressed "$data/$2")" --max-words 1000; }

has_data() {
  local folder
  for folder; do [[ -d $data/$folder ]] || { echo "  skipped: NMT_DATA has no $folder folder" && return 1; }; done
}

# plant CLEAN FOREIGN: prints kind, source and target. 4% of the pairs become copies. 4% get a foreign sentence, or one
# of the other side's language, on either side. 2% get a random target, and 2% swap targets with a neighbour.
plant() {
  awk -F '\t' -v OFS='\t' -v state=1 '
    function below(bound) { state = state * 16807 % 2147483647; return state % bound }
    NR == FNR { side[0, ++count] = $1; side[1, count] = $2; next }
    { foreign[foreigners++] = $0 }
    END {
      for (i = 1; i <= count; i++) {
        pair[0] = side[0, i]; pair[1] = side[1, i]; draw = below(100); which = below(2); other = 1 + below(count)
        if (draw < 4) { kind = "copy"; pair[which] = pair[1 - which] }
        else if (draw < 8) { kind = "language"; pair[which] = below(4) ? foreign[below(foreigners)] : side[1 - which, other] }
        else if (draw < 10) { kind = "random"; pair[1] = side[1, other] }
        else if (draw < 11 && i < count) {
          print kind = "neighbour", pair[0], side[1, i + 1]
          pair[0] = side[0, ++i]
        } else kind = "good"
        print kind, pair[0], pair[1]
      }
    }' "$1" "$2"
}

# planted_row NAME: plants noise in the file `clean`. Leaves the first two figures in `shares`.
planted_row() {
  plant clean foreign >labelled
  cut -f 2- labelled | hushed nmt-filter --scores >scores
  hushed nmt-filter clean >kept
  paste scores labelled | awk -F '\t' -v name="$1" -v kept="$(wc -l <kept)" '
    function share(kind) { return 100 * gone[kind] / all[kind] }
    { all[$2]++; gone[$2] += $1 < 0; if ($2 != "good") { all["noise"]++; gone["noise"] += $1 < 0 } }
    END {
      printf "  %-22s %7d %6.1f %6.1f %6.1f %9.1f %7.1f %10.1f %11.1f\n", name, NR, share("noise"), 100 - share("good"),
        share("copy"), share("language"), share("random"), share("neighbour"), 100 * kept / NR
      print share("noise"), 100 - share("good") >"shares"
    }'
}

planted() {
  local language noise good
  echo 'planted noise: % of the noise dropped, of good pairs kept, of each kind dropped, and kept with none planted'
  has_data multi30k wmt scripts formats iwslt15-envi || return 0
  hushed nmt-clean "$data/formats/tico19.en-fr.tmx" | cut -f 2 >french
  cat french "$data/scripts/ntrex.ru" "$data/iwslt15-envi/tst2012.vi" | tr -d '\r\t' >foreign
  printf '  %-22s %7s %6s %6s %6s %9s %7s %10s %11s\n' corpus pairs noise good copy language random neighbour 'none planted'
  pairs_of multi30k/train.{en,de} >clean && planted_row 'Multi30k train'
  read -r noise good <shares
  pairs_of multi30k/val.{en,de} >clean && planted_row 'Multi30k val'
  pairs_of wmt/newstest2013.{en,de} >clean && planted_row newstest2013
  cp french foreign
  pairs_of iwslt15-envi/tst2013.{en,vi} >clean && planted_row 'TED en-vi'
  for language in ru zh hi; do pairs_of scripts/ntrex.{en,"$language"} >clean && planted_row "NTREX en-$language"; done
  hushed nmt-clean "$data/formats/tatoeba-en-zh.tsv" --columns 1,2 >clean && planted_row 'Tatoeba en-zh'
  echo "  wanted on Multi30k train, 93% and 97%: $(verdict "$noise >= 93 && $good >= 97")"
}

# auc: reads a score and a label on each line, and prints the chance that a V is above an A or an L.
auc() {
  awk '$2 == "V" { good[goods++] = $1 } $2 == "A" || $2 == "L" { bad[bads++] = $1 }
    END { for (i in good) for (j in bad) wins += (good[i] > bad[j]) + (good[i] == bad[j]) / 2; printf "%.3f", wins / goods / bads }'
}

# crawl_row NAME: judges the file `scores`.
crawl_row() {
  cut -f 3 "$data/noise/paracrawl-v3.tsv" | paste scores - >labelled
  printf '  %-22s %s, even lines %s\n' "$1" "$(auc <labelled)" "$(sed -n '2~2p' labelled | auc)"
}

crawl() {
  local peer
  echo 'ParaCrawl: AUC of valid pairs against misaligned ones and wrong languages'
  has_data noise || return 0
  cut -f 4 "$data/noise/paracrawl-v3.tsv" >scores && crawl_row Bicleaner
  peer=$(auc <labelled)
  cut -f 1,2 "$data/noise/paracrawl-v3.tsv" >crawl
  hushed nmt-filter crawl --scores >scores && crawl_row 'no model'
  [[ -n ${MODEL-} ]] || return 0
  hushed nmt-filter crawl --scores -m "$MODEL" >scores && crawl_row 'with the model'
  echo "  wanted above Bicleaner's: $(verdict "$(auc <labelled) > $peer")"
}

speed() {
  local rate
  echo "speed on WMT text, with $(nproc) threads: the median of 3 runs"
  has_data wmt || return 0
  pairs_of wmt/train.{en,de} >wmt
  for _ in 1 2 3; do hushed /usr/bin/time -f %e -a -o seconds nmt-filter wmt >/dev/null; done
  rate=$(sort -n seconds | awk -v pairs="$(wc -l <wmt)" 'NR == 2 { printf "%d", pairs / $1 }')
  echo "  $rate pairs a second (wanted 50000 on 2 cores: $(verdict "$rate >= 50000"))"
}

memory() {
  local times
  echo 'peak memory on repeated WMT text, from a pipe; each repeat gets a number of its own'
  has_data wmt || return 0
  pairs_of wmt/train.{en,de} >wmt
  for times in 1 3 10; do
    seq "$times" | xargs -I @ sed 's/\t/ @\t/; s/$/ @/' wmt | hushed /usr/bin/time -f %M -o peak nmt-filter >/dev/null
    printf '  %9d pairs: %d MB\n' $((times * $(wc -l <wmt))) $(($(<peak) * 1024 / 1000000))
  done
}

(($# > 0)) || set -- planted crawl speed memory
for part; do
  case $part in
    planted | crawl | speed | memory) "$part" ;;
    *) wrong_usage "there is no part named $part" ;;
  esac
done
