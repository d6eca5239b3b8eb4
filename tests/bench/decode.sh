#!/usr/bin/env bash
# Times translation against CTranslate2, on the same model, in alternating runs.
#
#   [NMT_DATA=DIR] [NMT_MODEL=CKPT] [ROUNDS=3] [SENTENCES=N] [TYPES=auto] [SEARCHES="beam greedy single"] \
#     tests/bench/decode.sh [MODEL]...
#
#   tiny                NMT_MODEL, or else `tiny` after 4 epochs, on Multi30k's test2016
#   t5-small, t5-base   downloaded, on newstest2014; `auto` reads the int8 file
#
# With no model it runs them all. SENTENCES takes so many, evenly spread. `beam` is beam 4, both by default and with
# --no-prune, which is CTranslate2's search. `single` is our default with one sentence at a time, on all cores, for a
# tenth of the sentences. Our auto stands against CTranslate2's int8, and fp32 against its float32. Our time is that of
# the whole command, from raw text. CTranslate2's is that of its search alone, with the best batch size and threads of
# those that it tries first, on a fifth of the sentences.
# shellcheck source=tests/bench/setting.bash
source "$(dirname "$0")/setting.bash"

python=$("$PIPELINES/../tests/peers/python.sh")
export HF_HUB_OFFLINE=1 PYTHONUTF8=1 LC_NUMERIC=C CT2_PACKED_GEMM=1
declare -A peer_type=([fp32]=float32 [auto]=int8)

# spread COUNT FILE: at most so many of its lines.
spread() { awk -v count="$1" -v all="$(wc -l <"$2")" 'int(NR * count / all) > int((NR - 1) * count / all)' "$2"; }

convert() { hushed "$python" -m ctranslate2.converters.transformers --model "$1" --output_dir "$2/ct2"; }

# Each fills a folder with a model for each of our types, one for CTranslate2, and test.tsv.
prepare_tiny() {
  local model=${NMT_MODEL:-$work/run}
  [[ -n ${NMT_MODEL:-} ]] || hushed nmt-train --data "$work/train" -o "$model" --arch tiny --max-epochs 4
  hushed nmt-ckpt strip "$model" -o "$1/fp32"
  ln "$1/fp32" "$1/auto"
  hushed nmt-ckpt export "$model" -o "$1/hf"
  convert "$1/hf" "$1"
  if [[ -d ${NMT_DATA:-}/multi30k ]]; then paste "$NMT_DATA"/multi30k/test2016.{en,de}; else cat "$work/valid.tsv"; fi >"$1/test.tsv"
}

prepare_t5() {
  local t5
  t5=$("$PIPELINES/fetch-model.sh" "google-t5/$(basename "$1")")
  hushed nmt-ckpt import "$t5" --langs en,de -o "$1/fp32"
  hushed nmt-ckpt strip "$1/fp32" --dtype int8 -o "$1/auto"
  convert "$t5" "$1"
  paste "$NMT_DATA"/wmt/newstest2014.{en,de} >"$1/test.tsv"
}

scores() {
  hushed nmt-score "$work/reference" --json <"$1" |
    jq --raw-output '"BLEU \(.bleu * 100 | round / 100), chrF \(.chrf * 100 | round / 100)"'
}

# Sends each line of the source only when the one before has been answered.
line_by_line() {
  local line answer process
  rm -f "$work/questions" "$work/answers"
  mkfifo "$work/questions" "$work/answers"
  "$@" <"$work/questions" >"$work/answers" &
  process=$!
  while IFS= read -r line; do
    printf '%s\n' "$line" >&3
    IFS= read -r answer <&4
    printf '%s\n' "$answer"
  done <"$work/source" 3>"$work/questions" 4<"$work/answers"
  wait "$process"
}

# run_ours FOLDER TYPE WAY: adds its seconds and kilobytes to $work/WAY.times.
run_ours() {
  local command=(hushed env time --append --output "$work/$3.times" --format '%e %M'
    nmt-translate "$1/$2" --device cpu --precision "$2" --no-protect)
  case $3 in
    beam) "${command[@]}" "$work/source" ;;
    whole) "${command[@]}" "$work/source" --no-prune ;;
    greedy) "${command[@]}" "$work/source" --beam 1 ;;
    single) line_by_line "${command[@]}" ;;
  esac >"$work/$3.out"
}

# compare FOLDER TYPE SEARCH COUNT
compare() {
  local folder=$1 type=$2 search=$3 count=$4 ways=("$3") beam=4 single=() setting theirs=() ours way
  case $search in
    beam) ways+=(whole) ;;
    greedy) beam=1 ;;
    single) single=(single) count=$((count / 10)) ;;
    *) wrong_usage "there is no search named $search" ;;
  esac
  spread "$count" "$folder/test.tsv" | cut -f 1 >"$work/source"
  spread "$count" "$folder/test.tsv" | cut -f 2 >"$work/reference"
  hushed nmt-bpe -m "$folder/fp32" "$work/source" >"$work/pieces"
  spread $((count / 5)) "$work/pieces" >"$work/some-pieces"
  rm -f "$work"/*.times
  local peer=(hushed env "$TORCH_ALLOCATOR" "$python" "$PIPELINES/../tests/peers/ct2_speed.py" "$folder/ct2" "${peer_type[$type]}" "$beam")
  read -ra setting < <("${peer[@]}" "$work/some-pieces" "${single[@]}")
  for _ in $(seq "${ROUNDS:-3}"); do
    for way in "${ways[@]}"; do run_ours "$folder" "$type" "$way"; done
    theirs+=("$("${peer[@]}" "$work/pieces" "${setting[@]}")")
  done
  hushed nmt-bpe decode -m "$folder/fp32" "$folder/ct2.txt" >"$work/theirs"
  echo "${folder##*/}, $search, $(wc -l <"$work/source") sentences: CTranslate2 ${peer_type[$type]}, ${setting[0]} tokens a batch," \
    "${setting[1]} x ${setting[2]} threads: seconds ${theirs[*]}; $(scores "$work/theirs")"
  for way in "${ways[@]}"; do
    mapfile -t ours < <(cut -d ' ' -f 1 "$work/$way.times")
    echo "  $way, --precision $type: $(ratio "$(median "${theirs[@]}")" "$(median "${ours[@]}")") times as fast;" \
      "seconds ${ours[*]}; $(awk '$2 > most { most = $2 } END { printf "%.0f", most * 1.024e-3 }' "$work/$way.times") MB;" \
      "$(scores "$work/$way.out")"
  done
}

(($# > 0)) || set -- tiny t5-small t5-base
for name in "$@"; do
  case $name in
    tiny | t5-small) count=1000 ;;
    t5-base) count=300 ;;
    *) wrong_usage "there is no model named $name" ;;
  esac
  [[ $name == tiny || -d ${NMT_DATA:-}/wmt ]] || { say "skipping $name, as NMT_DATA has no wmt folder" && continue; }
  mkdir "$work/$name"
  "prepare_${name%-*}" "$work/$name"
  for type in ${TYPES:-auto}; do
    for search in ${SEARCHES:-beam greedy single}; do compare "$work/$name" "$type" "$search" "${SENTENCES:-$count}"; done
  done
done
