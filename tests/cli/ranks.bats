#!/usr/bin/env bats
# nmt-train under mpirun: the update does not depend on the cluster.
# shellcheck disable=SC2016 # The shell of each rank expands what is in single quotes.
load training

SAME=(--precision fp32 --max-updates 12 --dropout 0.2 --attention-dropout 0.1 --ffn-dropout 0.1 --word-dropout 0.1 --layers 2 --width 64 --ffn 256)

setup_file() {
  needs_mpi
  make_number_shards
  train 1 "$DATA/alone" "${SAME[@]}" --valid "$DATA/valid" --valid-metric bleu
}

@test "ranks: three ranks with accumulation give the losses and validation of one" {
  train 3 run "${SAME[@]}" --micro-tokens 24 --valid "$DATA/valid" --valid-metric bleu
  same_losses "$DATA/alone" run 12 0.002
  rounded='[.loss, .bleu] | map(. * 100 | round) | @csv'
  same_output logged run valid "$rounded" -- logged "$DATA/alone" valid "$rounded"
}

@test "ranks: 2, 3 and 8 ranks agree with one, with overlap and without, and share the optimizer" {
  whole=$(logged "$DATA/alone" start '.ranks[0].optimizer_bytes')
  for ranks in 2 3 8; do
    for mode in --balance --no-overlap; do
      train $ranks run$ranks$mode "${SAME[@]}" $mode
      same_losses "$DATA/alone" run$ranks$mode 12 0.002
    done
    [[ $(logged run$ranks--balance start ".ranks | map(.optimizer_bytes) | max < 1.1 * $whole / $ranks") == true ]]
  done
}

@test "ranks: a 16-bit wire halves the gradient's bytes, and stays close" {
  for wire in bf16 fp16; do
    train 2 $wire "${SAME[@]}" --wire $wire
    same_losses "$DATA/alone" $wire 12 0.02
    # Half the gradient goes out in 2 bytes, and half the fp32 weights in 4.
    jq --exit-status --slurp '(.[-1].ranks | map(.update_bytes) | add) / .[0].parameters / 24 | . > 2.99 and . < 3.01' $wire/log.jsonl
  done
  [[ $(logged fp16 train '.ranks | map(.compute_seconds > 0 and .bytes_sent > 0 and .communication_seconds >= 0 and
    .waiting_seconds >= 0 and .data_seconds >= 0 and .saving_seconds >= 0) | @csv' | sort -u) == true,true ]]
}

@test "ranks: an int8 wire halves the bytes again, stays close, and resumes exactly" {
  train 3 whole "${SAME[@]}" --wire int8
  same_losses "$DATA/alone" whole 12 0.02
  jq --exit-status --slurp '(.[-1].ranks | map(.update_bytes) | add) / .[0].parameters / 48 | . > 1.03 and . < 1.07' whole/log.jsonl
  run -75 train 3 broken "${SAME[@]}" --wire int8 --stop-after 5
  for ranks in 1 2; do
    cp -r broken on$ranks
    train $ranks on$ranks "${SAME[@]}"
    same_losses "$DATA/alone" on$ranks 12 0.02
  done
  train 3 broken "${SAME[@]}"
  nmt-ckpt diff {whole,broken}/ckpt-00000012.safetensors
}

@test "ranks: an int8 wire works with 16-bit weights, frozen ones and an overflow" {
  for flags in "--precision bf16 --freeze embeddings" "--precision fp16 --loss-scale 1e6"; do
    read -ra more <<<"--wire int8 --max-updates 24 $flags"
    rm -rf whole broken
    train 2 whole "${more[@]}"
    run -75 train 2 broken "${more[@]}" --stop-after 15
    train 2 broken "${more[@]}"
    nmt-ckpt diff {whole,broken}/ckpt-00000024.safetensors
    jq --exit-status --slurp 'map(select(.event == "train").loss) | .[-1] < .[0] - 0.3' whole/log.jsonl
  done
}

@test "ranks: a corpus of one pair trains on three ranks" {
  printf 'a b\tc d\n' | nmt-shard -o one
  mpirun --oversubscribe -n 3 nmt-train --data one --valid one -o run --max-updates 60 --dropout 0 --device cpu --log-every 1
  [[ $(nmt-translate run <<<"a b") == "c d" ]]
}

@test "ranks: the banner shows each rank, and warns of oversubscribed cores" {
  run -0 train 2 run --max-updates 1 --threads $(($(nproc) + 1))
  [[ $output == *"rank 0 on $(uname -n): CPU"*"threads on cores"*"rank 1 on"* && $output == *oversubscribes* ]]
  (($(nproc) > 1)) || skip "one core cannot be left idle"
  run -0 mpirun -n 1 --bind-to hwthread nmt-train --data "$DATA/train" -o bound --max-updates 1 --device cpu
  [[ $output == *"idle; give mpirun --bind-to none"* ]]
  run -0 taskset -c 1 mpirun -n 1 --bind-to none nmt-train --data "$DATA/train" -o narrow --max-updates 1 --device cpu
  [[ $output != *--bind-to* ]]
}

@test "ranks: other data or settings on one rank end the job with one message" {
  train_command 1 run --max-updates 1
  run -2 unlike_ranks 3 '((rank == 0)) || set -- "$@" --lr 0.1' "${command[@]}"
  [[ $(grep -c '^nmt-train' <<<"$output") == 1 && $output == *"rank 1 on "*"--lr is 0.1 here"* ]]
  run -1 unlike_ranks 2 '((rank == 0)) || set -- "${@/%\/train//valid}"' "${command[@]}"
  [[ $output == *"the shards here differ from rank 0's"* ]]
  run -1 unlike_ranks 2 '((rank == 0)) || set -- "${@/%\/train//absent}"' "${command[@]}"
  [[ $output == *"absent does not exist on host $(uname -n)"* && ! -e run ]]
}

@test "ranks: the launcher of another MPI is refused, where each rank would train alone" {
  PMI_SIZE=2 PMI_RANK=0 fails_with 1 "another MPI library" train 1 run --max-updates 1
  [[ ! -e run ]]
}

@test "ranks: only rank 0 needs the run folder, the config file and --init-from" {
  mkdir first second
  cp "$DATA"/alone/ckpt-00000012.safetensors first/origin
  echo 'max-updates = 4' >first/settings.toml
  command=(nmt-train --data "$DATA/train" -o run --config settings.toml --init-from origin --stop-after 2 --device cpu)
  run -75 unlike_ranks 2 'if ((rank == 0)); then cd first; else cd second; fi' "${command[@]}"
  unlike_ranks 2 'if ((rank == 0)); then cd first; else cd second; fi' "${command[@]}"
  [[ -f first/run/ckpt-00000004.safetensors && -z $(ls -A second) ]]
}
