#!/usr/bin/env bats
# --arch lstm, through every tool and every way of training.
load training

MODEL+=(--arch lstm --decoder-layers 2)
SAME=(--precision fp32 --max-updates 12 --dropout 0.2 --attention-dropout 0.1 --ffn-dropout 0.1)

setup_file() {
  make_number_shards
  train 1 "$DATA/alone" "${SAME[@]}"
}

@test "lstm: it learns to translate, with attention and without, and its checkpoints serve every tool" {
  for heads in 2 0; do
    train 1 run$heads --heads $heads --max-updates 500 --save-every 490 --lr 0.01 --dropout 0
    nmt-avg --last 2 run$heads -o mean
    nmt-ckpt strip mean -o small
    nmt-ckpt verify small
    [[ $(nmt-translate small <<<$'two nine four.\nten one.') == $'zwei neun vier.\nzehn eins.' ]]
  done
  [[ $(nmt-ckpt inspect small) == *"LSTM, 1+2 layers"*"no attention"* ]]
  run -0 nmt-train --data "$DATA/valid" --init-from small -o tuned --max-updates 2 --device cpu
  [[ $output == *"LSTM, 1+2 layers"* ]]
  run -1 nmt-ckpt export small -o exported
  [[ $output == *"no recurrent"* && ! -e exported ]]
}

@test "lstm: it joins a Transformer in an ensemble" {
  train 1 recurrent --max-updates 300 --dropout 0
  train 1 transformer --arch tiny --max-updates 2
  # A model that knows next to nothing leaves the other's choices standing.
  [[ $(nmt-translate transformer --ensemble recurrent --length-penalty 0 --beam 1 <<<'two nine four.') == 'zwei neun vier.' ]]
}

@test "lstm: ranks, passes and threads give the losses of one rank" {
  needs_mpi
  train 3 three "${SAME[@]}" --micro-tokens 24 --balance
  train 2 two "${SAME[@]}" --no-overlap
  train 1 threads "${SAME[@]}" --threads 3
  for name in three two threads; do same_losses "$DATA/alone" $name 12 0.002; done
}

@test "lstm: it trains with 16-bit types and with local steps" {
  needs_mpi
  for type in bf16 fp16; do
    train 2 $type "${SAME[@]:2}" --precision $type
    same_losses "$DATA/alone" $type 12 0.03
  done
  train 2 local "${SAME[@]}" --local-steps 3
  logged local train .loss | awk 'NR == 1 { first = $1 } END { exit !(NR == 12 && $1 < first - 0.5) }'
}

@test "lstm: a paused run ends with the same weights" {
  run -75 train 1 run "${SAME[@]}" --stop-after 5
  train 1 run "${SAME[@]}"
  [[ $(nmt-ckpt diff run "$DATA/alone") == *"weights are identical"* ]]
}

@test "lstm: a checkpoint of format 1, with Muon's state, translates and resumes" {
  mkdir run && cp "$ROOT/tests/formats/lstm-v1.safetensors" run/ckpt-00000120.safetensors
  [[ $(nmt-translate run <<<"a b") == "c d" ]]
  printf 'a b\tc d\n' | nmt-shard -o one
  nmt-train --data one -o run --max-updates 121 --device cpu
  [[ $(logged run train '"\(.update) \(.nll < 0.5)"') == "121 true" ]]
}

@test "lstm: the 512-unit recipe has its eight cells, and a Transformer cannot go without attention" {
  nmt-train --config "$ROOT/pipelines/recipes/lstm-512.toml" --data "$DATA/valid" -o run --batch-tokens 20 --max-updates 1 \
    --micro-tokens 256 --device cpu
  nmt-ckpt inspect run --json --no-statistics | jq --exit-status '[.tensors[] | select(.name | test("^model.*(for|back)ward")) |
    reduce .shape[] as $side (1; . * $side)] | add == 8 * 4 * 512 * (512 + 512 + 1)'
  run -2 nmt-train --data "$DATA/valid" -o other --arch tiny --heads 0
  [[ $output == *"only an LSTM can have"* ]]
}
