#!/usr/bin/env bats
# Fine-tuning through low-rank adapters.
# shellcheck disable=SC2154 # train_command sets `command`.
load training

# The model has learnt to end its translations with a full stop, where the new pairs have a further word.
setup_file() {
  make_number_shards
  train 1 origin --max-updates 250 --lr 0.01
  for name in train valid; do sed 's/\.$/ eins./' $name.tsv | nmt-bpe -m bpe | nmt-shard --vocab bpe -o new-$name; done
}

# tune RANKS RUN FLAG...
tune() {
  train_command "$1" "$2" --init-from "$DATA/origin" --adapter-rank 4 --valid "$DATA/new-valid" --valid-every 1000 "${@:3}"
  "${command[@]/#"$DATA/train"/"$DATA/new-train"}"
}
near() { awk -v a="$1" -v b="$2" 'BEGIN { exit !(a > 0 && (a - b) ^ 2 < 1e-8) }'; }

@test "adapters: they alone can learn, in any precision, and the run then serves as an ordinary model" {
  for precision in int8 bf16 fp32; do
    tune 1 $precision --max-updates 60 --precision $precision --freeze embeddings --freeze norm --freeze .bias
    [[ $(nmt-translate $precision <<<"two five.") == "zwei fünf eins." ]]
  done
  nmt-ckpt strip fp32 -o model
  nmt-ckpt diff fp32 model
  run -1 nmt-ckpt diff fp32 "$DATA/origin"
  run -0 nmt-ckpt inspect model
  [[ $output != *adapter.* && $(nmt-translate model <<<"two five.") == "zwei fünf eins." ]]
  for origin in model fp32; do
    nmt-train --data "$DATA/new-train" --valid "$DATA/new-valid" --valid-every 1000 --init-from $origin --adapter-rank 2 \
      --max-updates 1 --device cpu --precision fp32 -o from-$origin
    near "$(logged fp32 valid .loss | tail -n 1)" "$(logged from-$origin valid .loss | head -n 1)"
  done
}

@test "adapters: a run is the same on three ranks and across a resume" {
  needs_mpi
  tune 1 one --max-updates 6 --precision fp32
  run -75 tune 3 three --max-updates 6 --precision fp32 --stop-after 3
  tune 2 three
  same_losses one three 6 0.0001
  fails_with 2 "--adapter-rank is 8, but this run began with 4" nmt-train -o three --max-updates 9 --adapter-rank 8
}

@test "adapters: they need a Transformer to start from" {
  fails_with 2 "give --init-from" train 1 new --adapter-rank 4
  train 1 lstm --arch lstm --max-updates 1
  fails_with 2 "an LSTM takes no adapters" nmt-train --data "$DATA/train" --init-from lstm --adapter-rank 4 -o tuned
}
