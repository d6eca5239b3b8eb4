#!/usr/bin/env bash
# Compares with a release: training and translating must be as fast, and its paused runs must go on to the same loss.
#
#   [NMT_DATA=DIR] [ROUNDS=5] [UPDATES=N] [MODEL=FILE] tests/bench/release.sh RELEASE_BIN [tiny] [lstm] [base] [resume] [translate]
#
# A preset runs ROUNDS times with each program, in turn, with its own recipe, dropout 0.1 and 2,048 tokens an update.
# UPDATES are timed after 2 of warm-up: by default 40, and 8 for `base`. `resume` has the release pause `tiny` and `lstm`
# half way, and both programs finish them. `translate` needs a MODEL from English that the release can read. With no part
# named it runs the others, in about six minutes on two cores.
#
# It exits 1 if the median ratio of speeds is under 0.97, or if validation losses differ by more than 2%.
# shellcheck source=tests/bench/setting.bash
source "$(dirname "$0")/setting.bash"

[[ -x ${1-}/nmt-train ]] || wrong_usage "give the bin folder of a built release first"
declare -A program=([release]=$(realpath "$1")/nmt-train [here]=$(command -v nmt-train))
shift
warm_up=2 failures=0

# train_with (release | here) RUN ARCH UPDATES [FLAG]...
train_with() {
  "${program[$1]}" --data "$work/train" -o "$2" --arch "$3" --max-updates "$4" --device cpu --seed 1 \
    --batch-tokens 2048 --dropout 0.1 --log-every 1 "${@:5}"
}

# verdict TEXT CONDITION: prints the text, and whether the awk condition holds.
verdict() {
  if awk "BEGIN { exit !($2) }"; then echo "ok      $1"; else echo "FAILED  $1" && failures=$((failures + 1)); fi
}

# compare ARCH UPDATES
compare() {
  local round side order start ratios=() whole_ratios=() precision
  local -A speed seconds
  # Both compute in the type that the release chooses.
  rm -rf "$work/run"
  hushed train_with release "$work/run" tiny 1
  precision=$(from_log 'records("start")[0].precision')
  for round in $(seq "${ROUNDS:-5}"); do
    # Whoever went first goes second next time, so that a steady drift favours neither.
    if ((round % 2)); then order=(release here); else order=(here release); fi
    for side in "${order[@]}"; do
      rm -rf "$work/run"
      start=$(date +%s%3N)
      hushed train_with "$side" "$work/run" "$1" $((warm_up + $2)) --precision "$precision"
      seconds[$side]=$(($(date +%s%3N) - start))
      speed[$side]=$(tokens_a_second $warm_up)
    done
    ratios+=("$(ratio "${speed[here]}" "${speed[release]}" 3)")
    whole_ratios+=("$(ratio "${seconds[release]}" "${seconds[here]}" 3)")
    echo "$1, round $round: ${speed[here]} target tokens/s here, ${speed[release]} in the release: ${ratios[-1]}"
  done
  verdict "$1: $(median "${ratios[@]}") of the release's speed ($(extremes "${ratios[@]}")); with start-up and saving,\
 $(median "${whole_ratios[@]}")" "$(median "${ratios[@]}") >= 0.97"
}

# resume ARCH UPDATES
resume() {
  local side status=0 losses flags=("$1" "$2" --valid "$work/valid" --valid-every $((($2 + 1) / 2)))
  rm -rf "$work"/resumed-{release,here}
  train_with release "$work/resumed-release" "${flags[@]}" --stop-after $(($2 / 2)) 2>"$work/messages" || status=$?
  ((status == 75)) || die "the release did not pause: $(tail -n 1 "$work/messages")"
  cp -r "$work"/resumed-{release,here}
  for side in release here; do hushed train_with $side "$work/resumed-$side" "${flags[@]}"; done
  mapfile -t losses < <(for side in release here; do
    jq --slurp 'map(select(.event == "valid"))[-1].loss' "$work/resumed-$side/log.jsonl"
  done)
  verdict "$1, paused by the release at update $(($2 / 2)) of $2: loss ${losses[1]} here, ${losses[0]} in the release" \
    "(${losses[1]} / ${losses[0]} - 1) ^ 2 < 0.02 ^ 2"
}

translate() {
  local round side start ratios=()
  local -A seconds
  cut -f 1 "$work/valid.tsv" | sed -n 1,400p >"$work/source"
  for round in $(seq "${ROUNDS:-5}"); do
    for side in release here; do
      start=$(date +%s%3N)
      hushed "${program[$side]%train}translate" "${MODEL:?}" "$work/source" -o "$work/translation"
      seconds[$side]=$(($(date +%s%3N) - start))
    done
    ratios+=("$(ratio "${seconds[release]}" "${seconds[here]}" 3)")
  done
  verdict "translating: $(median "${ratios[@]}") of the release's speed ($(extremes "${ratios[@]}"))" "$(median "${ratios[@]}") >= 0.97"
}

(($# > 0)) || set -- tiny lstm base resume
for part in "$@"; do
  case $part in
    tiny | lstm) compare "$part" "${UPDATES:-40}" ;;
    base) compare base "${UPDATES:-8}" ;;
    translate) translate ;;
    resume) for arch in tiny lstm; do resume $arch "${UPDATES:-40}"; done ;;
    *) wrong_usage "there is no part named $part" ;;
  esac
done
((failures == 0))
