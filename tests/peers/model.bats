#!/usr/bin/env bats
# The model and its files against PyTorch.
load ../cli/training

setup_file() { make_number_shards; }

@test "model: the loss and every gradient are within 1e-4 of PyTorch, for both models and norms" {
  python=$("$ROOT/tests/peers/python.sh")
  for name in {tiny,lstm}-{pre,post}; do
    model=(--arch "${name%-*}" --norm "${name#*-}" --layers 2 --decoder-layers 3 --width 48 --heads 4)
    # A few updates first, so that biases and gains are no longer 0 and 1.
    train 1 "start-$name" "${model[@]}" --max-updates 20
    nmt-train --data "$DATA/valid" -o "$name" --init-from "start-$name" --precision fp32 --batch-tokens 9999 --micro-tokens 100 \
      --max-updates 1 --lr 0 --optimizer adam --beta1 0 --clip 0 --dropout 0
    "$python" "$ROOT/tests/peers/torch_gradients.py" "$name" "$DATA/valid.tsv" >result
    echo "# $(<result)" >&3
  done
}

@test "model: the fixtures that make test compares with are what PyTorch gives" {
  "$("$ROOT/tests/peers/python.sh")" "$ROOT/tests/peers/torch_fixtures.py" .
  cmp pairs.tsv "$ROOT/tests/fixtures/pytorch/pairs.tsv"
  paste training.tsv "$ROOT/tests/fixtures/pytorch/training.tsv" |
    awk '{ for (i = 3; i <= 7; i++) if (($i - $(i + 7)) ^ 2 > 1e-12) wrong = 1 } END { exit wrong || NR != 80 }'
}
