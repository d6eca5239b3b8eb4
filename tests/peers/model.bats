#!/usr/bin/env bats
# The model and its files against PyTorch.
load ../cli/training

setup_file() { make_number_shards; }

@test "model: the loss and every gradient are within 1e-4 of PyTorch, for both norms" {
  python=$("$ROOT/pipelines/bench/python.sh")
  for norm in pre post; do
    # A few updates first, so that biases and gains are no longer 0 and 1.
    train 1 start-$norm --norm $norm --layers 2 --decoder-layers 3 --width 48 --heads 4 --max-updates 20
    nmt-train --data "$DATA/valid" -o $norm --init-from start-$norm --precision fp32 --batch-tokens 9999 --micro-tokens 100 \
      --max-updates 1 --lr 0 --beta1 0 --clip 0 --dropout 0
    "$python" "$ROOT/tests/peers/torch_gradients.py" $norm "$DATA/valid.tsv" >result
    echo "# $(<result)" >&3
  done
}
