#!/usr/bin/env bash
# Measures what back-translation gains, and what a student loses and gains against its teacher, on Multi30k's test2016.
#
#   NMT_DATA=DIR [LIMIT=10m] [FLAGS='...'] [TEACHER=MODEL] [KEEP=DIR] tests/bench/recipes.sh [mono] [distill]
#
# `mono` trains on 5,000 random pairs with the other German sentences as --mono, for LIMIT. Then it trains on the pairs
# alone, for as long as that whole job took, once with each line of BASELINES; the validation set chooses among those.
# `distill` trains a student for LIMIT, with the options in STUDENT. Without TEACHER it first runs multi30k.sh for as long.
# With KEEP, the same command again only repeats the timing, in ROUNDS rounds.
# FLAGS go to every nmt-train. On a busy machine give LIMIT in updates, and compare the processor times; the baselines
# then get a fifth more updates. KEEP names a folder to leave the runs in.
# shellcheck source=tests/bench/setting.bash
source "$(dirname "$0")/setting.bash"

data=${NMT_DATA:-}/multi30k
[[ -d $data ]] || { say "skipped, as NMT_DATA has no multi30k folder" && exit; }
runs=${KEEP:-$work} limit=${LIMIT:-10m}
sets=(--valid "$data"/val.{en,de} --test "$data"/test2016.{en,de})
read -ra flags <<<"--device cpu ${FLAGS-}"
if [[ $limit =~ ^[0-9]+$ ]]; then limit_flag=--max-updates; else limit_flag=--max-time; fi
: "${BASELINES=--seed 1
--word-dropout 0.1
--bpe-dropout 0.05 --both-directions 15}"

# timed COMMAND...: sets `wall` and `cpu`, in seconds.
timed() {
  hushed env time -f '%e %U %S' -o "$work/time" "$@" >"$work/output"
  read -r wall cpu <<<"$(awk '{ print $1, $2 + $3 }' "$work/time")"
}

bleu() { awk '$1 == "BLEU" { print $2 }' "$@"; }
bleu_on() { hushed nmt-translate "$1" "$data/$2.en" --device cpu | nmt-score "$data/$2.de" | bleu; }

mono() {
  local with time options number=0 best
  head -n 5000 "$work/train.tsv" >"$work/pairs.tsv"
  tail -n +5001 "$work/train.tsv" | cut -f 2 >"$work/mono.de"
  timed "$PIPELINES/train.sh" "$work/pairs.tsv" --mono "$work/mono.de" "${sets[@]}" -o "$runs/mono" -- "${flags[@]}" $limit_flag "$limit"
  with=$(bleu "$runs/mono/test.score")
  echo "mono: with --mono, BLEU $(bleu_on "$runs/mono" val) on the validation set, in $wall s and $cpu s of processor time"
  if [[ $limit_flag == --max-time ]]; then time=${wall}s; else time=$((limit * 6 / 5)); fi
  while read -ra options; do
    ((${#options[@]} > 0)) || continue
    timed "$PIPELINES/train.sh" "$work/pairs.tsv" "${sets[@]}" -o "$runs/alone-$((++number))" -- "${flags[@]}" "${options[@]}" $limit_flag "$time" </dev/null
    echo "$(bleu_on "$runs/alone-$number" val) $number" >>"$work/baselines"
    echo "mono: alone with ${options[*]}, BLEU $(tail -n 1 "$work/baselines" | cut -d ' ' -f 1) on the validation set, in $wall s and $cpu s of processor time"
  done <<<"$BASELINES"
  best=$(bleu "$runs/alone-$(sort -n "$work/baselines" | tail -n 1 | cut -d ' ' -f 2)/test.score")
  echo "mono: on the test set, BLEU $with against $best: $(awk "BEGIN { printf \"%+.1f\", $with - $best }")"
}

# The table times one run of each. This takes the processor time of whole commands on one thread, in alternating rounds.
speed_ratio() {
  local round teacher_cpu ratios=()
  for round in $(seq "${ROUNDS:-3}"); do
    timed nmt-translate "$runs/student/teacher.safetensors" "$data/test2016.en" --device cpu --threads 1 --beam "$1"
    teacher_cpu=$cpu
    timed nmt-translate "$runs/student" "$data/test2016.en" --device cpu --threads 1 --beam "$2"
    ratios[round]=$(ratio "$teacher_cpu" "$cpu")
  done
  echo "distill: the student with beam $2 is $(median "${ratios[@]}") times as fast as the teacher with beam $1 ($(extremes "${ratios[@]}"))"
}

distill() {
  local options
  read -ra options <<<"${STUDENT-}"
  [[ -n ${TEACHER-} ]] || hushed "$PIPELINES/multi30k.sh" "$data" -o "$runs/teacher" -- --device cpu $limit_flag "$limit" >/dev/null
  [[ " ${options[*]} " == *" -- "* ]] || options+=(--)
  timed "$PIPELINES/distill.sh" "${TEACHER:-$runs/teacher}" "$data"/train.{en,de} "${sets[@]}" -o "$runs/student" "${options[@]}" "${flags[@]}" $limit_flag "$limit"
  cat "$work/output"
  echo "distill: the whole job took $wall s, and $cpu s of processor time"
  speed_ratio 4 4
  speed_ratio 1 1
  speed_ratio 4 1
}

(($# > 0)) || set -- mono distill
for part in "$@"; do
  case $part in
    mono | distill) $part ;;
    *) wrong_usage "there is no part named $part" ;;
  esac
done
