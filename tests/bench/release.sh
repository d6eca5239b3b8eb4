#!/usr/bin/env bash
# Compares training with that of a release: the same losses, the same speed, and the same end after a resume.
#
#   [NMT_DATA=DIR] [ROUNDS=5] [UPDATES=N] [TOLERANCE=1e-6] tests/bench/release.sh RELEASE_BIN [tiny] [lstm] [base] [resume]
#
# A preset runs ROUNDS times with each program, in turn, with its own recipe, dropout 0.1 and 2,048 tokens an update.
# UPDATES are timed after 2 of warm-up: by default 40, and 8 for `base`. `resume` has the release pause `tiny` and `lstm`
# half way, and both programs finish them. With no part named it runs all, in about six minutes on two cores.
#
# It exits 1 if a loss differs by more than TOLERANCE, if the median ratio of speeds is under 0.97, or if resumed
# weights are not identical. The default tolerance allows the last bit of a logged loss, which is summed in fp32.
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
  local round side order start ratios=() whole_ratios=() worst precision
  local -A speed seconds
  : >"$work/losses"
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
      from_log 'records("train")[].loss' >"$work/losses-$side"
    done
    paste "$work"/losses-{release,here} >>"$work/losses"
    ratios+=("$(ratio "${speed[here]}" "${speed[release]}" 3)")
    whole_ratios+=("$(ratio "${seconds[release]}" "${seconds[here]}" 3)")
    echo "$1, round $round: ${speed[here]} target tokens/s here, ${speed[release]} in the release: ${ratios[-1]}"
  done
  worst=$(awk '{ gap = NF == 2 && $1 > 0 && $2 > 0 ? ($1 > $2 ? $1 - $2 : $2 - $1) : 999; if (gap > worst) worst = gap }
    END { print worst + 0 }' "$work/losses")
  verdict "$1: the losses of $((warm_up + $2)) updates differ by at most $worst" "$worst <= ${TOLERANCE:-1e-6}"
  verdict "$1: $(median "${ratios[@]}") of the release's speed ($(extremes "${ratios[@]}")); with start-up and saving,\
 $(median "${whole_ratios[@]}")" "$(median "${ratios[@]}") >= 0.97"
}

# resume ARCH UPDATES
resume() {
  local side status=0 same=1 last said flags=("$1" "$2" --valid "$work/valid" --valid-every $((($2 + 1) / 2)))
  rm -rf "$work"/resumed-{release,here}
  train_with release "$work/resumed-release" "${flags[@]}" --stop-after $(($2 / 2)) 2>"$work/messages" || status=$?
  ((status == 75)) || die "the release did not pause: $(tail -n 1 "$work/messages")"
  cp -r "$work"/resumed-{release,here}
  for side in release here; do hushed train_with $side "$work/resumed-$side" "${flags[@]}"; done
  last=$(printf 'ckpt-%08d.safetensors' "$2")
  said=$(nmt-ckpt diff "$work"/resumed-{release,here}/"$last" | tail -n 1) || same=0
  verdict "$1, paused by the release at update $(($2 / 2)) of $2: $said" $same
}

(($# > 0)) || set -- tiny lstm base resume
for part in "$@"; do
  case $part in
    tiny | lstm) compare "$part" "${UPDATES:-40}" ;;
    base) compare base "${UPDATES:-8}" ;;
    resume) for arch in tiny lstm; do resume $arch "${UPDATES:-40}"; done ;;
    *) wrong_usage "there is no part named $part" ;;
  esac
done
((failures == 0))
