#!/usr/bin/env bats
# --precision int8 for training and translating, what auto chooses, and the int8 file.
# shellcheck disable=SC2016,SC2154 # The shell of each rank expands what is in single quotes, and train_command sets `command`.
load training

SHORT=(--max-updates 30 --dropout 0.1)

setup_file() {
  make_number_shards
  cut -f 1 valid.tsv >sources
  train 1 "$DATA/learnt" --precision int8 --max-updates 300 --lr 0.01 --dropout 0 --width 64 --ffn 128
}

# same_translations FILE FILE: of --n-best 1. At most 2 of the 60 differ, and the others' scores are close.
same_translations() {
  paste "$1" "$2" | awk -F '\t' '$3 != $6 { ++other } $3 == $6 && ($2 - $5) ^ 2 > 0.02 ^ 2 { wrong = 1 }
    END { exit wrong || other > 2 || NR != 60 }'
}

@test "int8: training follows fp32, with either optimizer and with an LSTM" {
  for kind in optimizer=muon optimizer=adamw arch=lstm; do
    for type in fp32 int8; do
      nmt-train --data "$DATA/train" "${MODEL[@]:2}" --log-every 1 -o $kind-$type --$kind --precision $type "${SHORT[@]}"
    done
    same_losses $kind-fp32 $kind-int8 30 0.03
    run ! same_losses $kind-fp32 $kind-int8 30 0
  done
}

@test "int8: three ranks give the losses of one, even on unlike processors" {
  needs_mpi
  train 1 alone --precision int8 "${SHORT[@]}"
  train_command 1 three "${SHORT[@]}" --micro-tokens 24
  unlike_ranks 3 '((rank != 1)) || export NMT_MAX_ISA=avx2 DNNL_MAX_CPU_ISA=AVX2' "${command[@]}" --precision int8
  same_losses alone three 30 0.03
  # The first loss comes before any weight gradient, the only thing that depends on which tokens are together.
  train 3 alike --precision int8 --max-updates 1 --dropout 0.1 --micro-tokens 24
  first='select(.update == 1) | .loss * 1000 | round'
  same_output logged alone train "$first" -- logged alike train "$first"
  train_command 1 mixed "${SHORT[@]}"
  run -0 unlike_ranks 2 '((rank == 0)) || export NMT_MAX_ISA=portable DNNL_MAX_CPU_ISA=SSE41' "${command[@]}"
  [[ $output == *"rank 1 on "*", fp32"* ]]
  same_losses alone mixed 30 0.03
}

@test "int8: auto takes it with AVX2 or VNNI, and a resumed run keeps the type that it had" {
  grep -q avx2 /proc/cpuinfo || skip "this processor has no AVX2"
  export DNNL_MAX_CPU_ISA=AVX512_CORE_VNNI
  grep -q avx512_vnni /proc/cpuinfo || export NMT_MAX_ISA=avx2
  run -0 train 1 whole "${SHORT[@]}"
  [[ $output == *"rank 0 on "*", int8"* ]]
  run -75 train 1 broken "${SHORT[@]}" --stop-after 7
  cp -r broken moved
  train 1 broken "${SHORT[@]}"
  nmt-ckpt diff {whole,broken}/ckpt-00000030.safetensors
  NMT_MAX_ISA=avx2 train 1 moved "${SHORT[@]}"
  [[ $(logged moved start .precision | xargs) == "int8 int8" ]]
  NMT_MAX_ISA=portable DNNL_MAX_CPU_ISA=SSE41 run -75 train 1 older "${SHORT[@]}" --stop-after 7
  train 1 older "${SHORT[@]}"
  [[ $(logged older start .precision | xargs) == "fp32 fp32" ]]
}

@test "int8: translations are those of fp32, on any threads, in any batch and with any instructions" {
  translate() { nmt-translate "$DATA/learnt" "$DATA/sources" --device cpu --n-best 1 "$@"; }
  translate --precision fp32 >wide
  (($(cut -f 3 wide | paste - "$DATA/valid.tsv" | awk -F '\t' '$1 == $3' | wc -l) > 50))
  translate --precision int8 --threads 1 >narrow 2>said
  grep "on CPU (.*), int8$" said
  same_translations wide narrow
  run ! cmp wide narrow
  translate --precision int8 --threads 3 --batch-tokens 9 | cmp narrow
  for most in avx2 portable; do
    NMT_MAX_ISA=$most translate --precision int8 >found
    same_translations narrow found
  done
}

@test "int8: pruning leaves an n-best list whole" {
  nmt-translate "$DATA/learnt" "$DATA/sources" --device cpu --precision int8 --n-best 4 >lists
  (($(sort -u lists | wc -l) == 4 * 60))
}

# The fixtures have random weights and a width of 8, so their errors are several times those of a real model.
@test "int8: every family scores pairs as in fp32, from its own file too" {
  fixtures=$ROOT/tests/fixtures/pretrained
  for family in t5 madlad marian m2m100 nllb; do
    mapfile -t flags < <(jq --raw-output '.flags[]' "$fixtures/$family.json")
    nmt-ckpt import "$fixtures/$family" "${flags[@]}" -o wide
    nmt-ckpt strip wide --dtype int8 -o narrow
    for pair in wide,fp32 wide,int8 narrow,int8; do
      nmt-translate "${pair%,*}" "$fixtures/pairs.tsv" --score-pairs --device cpu --precision "${pair#*,}" >"$pair"
    done
    paste wide,fp32 wide,int8 narrow,int8 |
      awk '{ print } !($1 < 0) || ($2 / $1 - 1) ^ 2 > 0.04 ^ 2 || ($3 / $1 - 1) ^ 2 > 0.04 ^ 2 { wrong = 1 } END { exit wrong || !NR }'
  done
}

@test "int8: its file is about a quarter of the size, and every tool reads it" {
  nmt-ckpt strip "$DATA/learnt" -o wide
  nmt-ckpt strip "$DATA/learnt" --dtype int8 -o narrow
  nmt-ckpt verify narrow
  nmt-ckpt inspect narrow --json | jq --exit-status '(.roles.weights.bytes + .roles.scales.bytes) / .parameters < 1.15
    and .roles.weights.parameters == .parameters'
  nmt-translate wide "$DATA/sources" --device cpu --n-best 1 --precision fp32 >expected
  for type in int8 fp32 bf16; do
    nmt-translate narrow "$DATA/sources" --device cpu --n-best 1 --precision $type >found
    same_translations expected found
  done
  nmt-ckpt export narrow -o exported
  nmt-avg narrow wide -o mean
  nmt-train --data "$DATA/train" --init-from narrow --max-updates 1 --dropout 0 --device cpu -o tuned
  [[ $(logged tuned train '.nll < 0.5') == true ]]
}

@test "int8: a file that is in use may be touched or replaced by mv, and overwriting it stops the tool" {
  grep -q avx2 /proc/cpuinfo || skip "this processor has no AVX2"
  nmt-ckpt strip "$DATA/learnt" --dtype int8 -o live
  head -c 2000 live >short
  tr 'a' 'b' <live >other
  line=$(head -n 1 "$DATA/sources")
  answer=$(nmt-translate live --device cpu <<<"$line")
  # after COMMAND...: asks before and after it.
  after() {
    cp live model
    mkfifo questions answers
    nmt-translate model --device cpu <questions >answers 2>said &
    local process=$! status=0 first second=none
    { echo "$line" >&5 && read -r first <&6 && "$@" && echo "$line" >&5 && read -r second <&6 || true; } 5>questions 6<answers
    wait $process || status=$?
    rm questions answers
    echo "$status $first ${second:-none}"
  }
  [[ $(after touch model) == "0 $answer $answer" ]]
  for file in other short; do
    [[ $(after cp $file model) == "1 $answer none" ]]
    grep "model was overwritten while it was in use" said
  done
  [[ $(after mv other model) == "0 $answer $answer" ]]
}

@test "formats: a checkpoint of version 3, with int8 weights, opens" {
  fixtures=$ROOT/tests/fixtures/pretrained file=$ROOT/tests/formats/int8-v3.safetensors
  grep -qa '"nmt.format_version":"3"' "$file"
  nmt-translate "$file" "$fixtures/pairs.tsv" --score-pairs --length-penalty 0 --precision fp32 --device cpu |
    paste - <(jq '.scores[]' "$fixtures/marian.json") |
    awk '{ print } ($1 / $2 - 1) ^ 2 > 0.02 ^ 2 { wrong = 1 } END { exit wrong || !NR }'
}
