# Shared by the tests that compare training with PyTorch's, as tests/peers/torch_fixtures.py recorded it.

PYTORCH=$ROOT/tests/fixtures/pytorch

# follows_pytorch MODEL OPTIMIZER COMMAND...: COMMAND starts nmt-train. In each of ten updates, the loss, the NLL, the
# gradient's norm and the rate must be PyTorch's to 1 part in 10,000.
follows_pytorch() {
  local model=$1 optimizer=$2 schedule=inverse-sqrt run
  run=$(mktemp -d -p .)/run
  [[ $optimizer == adamw ]] || schedule=linear
  nmt-shard "$PYTORCH/pairs.tsv" --vocab "$PYTORCH/$model.safetensors" -o "$run.shards"
  "${@:3}" --data "$run.shards" --init-from "$PYTORCH/$model.safetensors" -o "$run" --no-shuffle --batch-tokens 30 \
    --optimizer "$optimizer" --lr 0.01 --schedule $schedule --warmup 3 --beta1 0.9 --beta2 0.98 --epsilon 1e-6 \
    --weight-decay 0.1 --clip 0.8 --label-smoothing 0.1 --dropout 0 --attention-dropout 0 --ffn-dropout 0 \
    --precision fp32 --max-updates 10 --log-every 1
  paste <(grep "^$model"$'\t'"$optimizer" "$PYTORCH/training.tsv") \
    <(logged "$run" train '[.update, .loss, .nll, .grad_norm, .lr] | @tsv') | awk '
    { print; for (i = 3; i <= 7; i++) if (!($i > 0) || ($(i + 5) / $i - 1) ^ 2 > 1e-4 ^ 2) wrong = 1 }
    END { exit wrong || NR != 10 }'
}
