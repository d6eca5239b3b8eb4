#!/usr/bin/env bats
# The event files against TensorBoard's own reader.
load ../cli/training

setup_file() { make_number_shards; }

@test "tensorboard: reads the log's scalars and samples, after a resume that lost updates, and while it happens" {
  python=$("$ROOT/tests/peers/python.sh")
  "$python" -c 'import tensorboard' 2>/dev/null || "$python" -m pip install --quiet tensorboard
  local command
  # shellcheck disable=SC2016 # The backticks are Markdown's.
  sed 's/$/ <b>*a*<\/b> \&amp; `x` [y](z) | ü/' "$DATA/valid.tsv" | nmt-bpe -m "$DATA/bpe" | nmt-shard --vocab "$DATA/bpe" -o marked
  train_command 1 run --valid marked --valid "$DATA/train" --valid-every 10 --save-every 10 --max-updates 40
  run -75 "${command[@]}" --stop-after 10
  run -75 "${command[@]}" --stop-after 20
  # As if the second job had been killed before it saved update 30. The new rate makes the lost values differ.
  rm run/ckpt-00000030.safetensors
  "$python" "$ROOT/tests/peers/tensorboard_scalars.py" run "${command[@]}" --lr 0.001 >result
  echo "# $(<result)" >&3
}
