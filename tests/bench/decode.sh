#!/usr/bin/env bash
# Times beam-4 translation against CTranslate2, on the same model, in alternating runs.
#
#   [NMT_DATA=DIR] [NMT_MODEL=CKPT] [NMT_T5=FOLDER] [ROUNDS=3] [SENTENCES=N] [TYPES="fp32 auto"] [PRUNE=1] \
#     tests/bench/decode.sh [PART]...
#
#   tiny          NMT_MODEL, or else `tiny` after 4 epochs, on Multi30k's test2016
#   t5            t5-small, downloaded unless NMT_T5 names it, on newstest2014; `auto` reads its int8 file
#   tiny-single   the same with one sentence at a time, on all cores, for 200 sentences
#   t5-single     likewise, for 30
#
# With no part it runs them all. SENTENCES takes so many, evenly spread. Our fp32 stands against CTranslate2's float32,
# and auto against its int8. Our time is that of the whole command, from raw text. CTranslate2's is that of its search
# alone, with the best batch size and threads of those that it tries first. It never prunes its beam, and nor do we
# without PRUNE=1.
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
  local t5=${NMT_T5:-$("$PIPELINES/fetch-model.sh" google-t5/t5-small)}
  hushed nmt-ckpt import "$t5" --langs en,de -o "$1/fp32"
  hushed nmt-ckpt strip "$1/fp32" --dtype int8 -o "$1/auto"
  convert "$t5" "$1"
  paste "$NMT_DATA"/wmt/newstest2014.{en,de} >"$1/test.tsv"
}

scores() {
  hushed nmt-score "$work/reference" --json <"$1" |
    jq --raw-output '"BLEU \(.bleu * 100 | round / 100), chrF \(.chrf * 100 | round / 100)"'
}

# compare PART FOLDER TYPE [single]
compare() {
  local part=$1 folder=$2 type=$3 setting ours=() theirs=() start
  local peer=(env "$TORCH_ALLOCATOR" "$python" "$PIPELINES/../tests/peers/ct2_speed.py" "$folder/ct2")
  read -ra setting < <(hushed "${peer[@]}" "$work/some-pieces" "${peer_type[$type]}" ${4:+"$4"})
  for _ in $(seq "${ROUNDS:-3}"); do
    start=$EPOCHREALTIME
    if [[ -n ${4-} ]]; then
      line_by_line "$folder/$type" --precision "$type"
    else
      hushed nmt-translate "$folder/$type" "$work/source" "${TRANSLATE[@]}" --precision "$type"
    fi >"$work/ours"
    ours+=("$(awk -v start="$start" -v end="$EPOCHREALTIME" 'BEGIN { printf "%.3f", end - start }')")
    theirs+=("$(hushed "${peer[@]}" "$work/pieces" "${peer_type[$type]}" "${setting[@]}")")
  done
  hushed nmt-bpe decode -m "$folder/fp32" "$folder/ct2.txt" >"$work/theirs"
  echo "$part, nmt-translate --precision $type: seconds ${ours[*]}; $(scores "$work/ours")"
  echo "$part, CTranslate2 ${peer_type[$type]}, ${setting[0]} tokens a batch, ${setting[1]} x ${setting[2]} threads:" \
    "seconds ${theirs[*]}; $(scores "$work/theirs")"
  echo "$part, $(wc -l <"$work/source") sentences: $type is $(ratio "$(median "${theirs[@]}")" "$(median "${ours[@]}")") times as fast"
}

TRANSLATE=(--device cpu --beam 4 --no-protect)
[[ ${PRUNE-} == 1 ]] || TRANSLATE+=(--no-prune)

# line_by_line MODEL FLAG...: sends each line only when the one before has been answered.
line_by_line() {
  local line answer process
  rm -f "$work/questions" "$work/answers"
  mkfifo "$work/questions" "$work/answers"
  hushed nmt-translate "$@" "${TRANSLATE[@]}" <"$work/questions" >"$work/answers" &
  process=$!
  while IFS= read -r line; do
    printf '%s\n' "$line" >&3
    IFS= read -r answer <&4
    printf '%s\n' "$answer"
  done <"$work/source" 3>"$work/questions" 4<"$work/answers"
  wait "$process"
}

(($# > 0)) || set -- tiny tiny-single t5 t5-single
for part in "$@"; do
  # How many sentences are timed, and on how many CTranslate2 tries its settings.
  case $part in
    tiny) count=1000 trial=1000 ;;
    t5) count=3003 trial=100 ;;
    tiny-single) count=200 trial=50 ;;
    t5-single) count=30 trial=5 ;;
    *) wrong_usage "there is no part named $part" ;;
  esac
  name=${part%-single} folder=$work/${part%-single}
  [[ $name == tiny || -d ${NMT_DATA:-}/wmt ]] || { say "skipping $part, as NMT_DATA has no wmt folder" && continue; }
  [[ -d $folder ]] || { mkdir "$folder" && "prepare_$name" "$folder"; }
  [[ $part != "$name" ]] || count=${SENTENCES:-$count}
  spread "$count" "$folder/test.tsv" | cut -f 1 >"$work/source"
  spread "$count" "$folder/test.tsv" | cut -f 2 >"$work/reference"
  hushed nmt-bpe -m "$folder/fp32" "$work/source" >"$work/pieces"
  spread "$trial" "$work/pieces" >"$work/some-pieces"
  for type in ${TYPES:-fp32 auto}; do
    if [[ $part == "$name" ]]; then compare "$part" "$folder" "$type"; else compare "$part" "$folder" "$type" single; fi
  done
done
