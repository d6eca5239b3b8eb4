# The training runs that tests/formats keeps of a release. make-release-files.sh starts them with the release, and
# tests/cli/release.bats goes on with them. Their paths are relative to a copy of the release's folder.

# small_run NAME FOLDER [FLAG]...: trains muon, adamw, lstm or local, the runs of release 3d6f524.
small_run() {
  local launcher=() flags=(--arch tiny --layers 1 --width 8 --ffn 12 --heads 2 --data shards-codes)
  case $1 in
    # This one leaves its rate, warm-up and dropout to nmt-train.
    muon) flags+=(--valid shards-valid --max-epochs 2) ;;
    adamw)
      flags+=(--data shards-valid:0.5 --valid shards-valid --valid shards-codes --norm post --optimizer adamw --lr 0.02
        --schedule inverse-sqrt --warmup 4 --dropout 0.1 --attention-dropout 0.1 --ffn-dropout 0.1 --word-dropout 0.1
        --patience 5 --seed 7 --max-updates 16)
      ;;
    lstm) flags=(--arch lstm --layers 1 --width 8 --ffn 12 --data shards-codes --valid shards-valid --max-updates 16) ;;
    local)
      launcher=(mpirun --oversubscribe --bind-to none -n 2)
      flags=(--arch lstm --layers 1 --width 8 --ffn 0 --heads 0 --data shards-codes --valid shards-valid --local-steps 2
        --max-updates 16)
      ;;
  esac
  # The large epsilon keeps Adam from magnifying rounding errors, which differ between processors.
  "${launcher[@]}" nmt-train "${flags[@]}" --batch-tokens 60 --epsilon 1e-5 --valid-every 4 --log-every 4 --keep-last 1 \
    --keep-best 1 --precision fp32 --device cpu --threads 1 -o "${@:2}"
}

# shellcheck disable=SC2034 # For the files that read this one.
DEFAULT_RUNS=(auto augmented int16 int8 fp16 frozen local)

# default_run NAME FOLDER [FLAG]...: trains one of DEFAULT_RUNS, which leave the recipe to nmt-train.
default_run() {
  local launcher=() data=(--data shards-codes --valid shards-valid)
  local flags=(--arch auto --layers 1 --decoder-layers 1 --width 16 --ffn 16 --heads 2)
  case $1 in
    # The sampled softmax needs a vocabulary with subwords that the targets lack.
    auto) data=(--data shards-bpe --valid shards-bpe) ;;
    augmented) flags+=(--data shards-valid:0.5 --augment all --bpe-dropout 0.1 --both-directions 2) ;;
    int16 | int8 | fp16) flags+=(--precision "$1") ;;
    frozen) data=(--data shards-t5 --valid shards-t5) flags=(--init-from model-t5.safetensors --freeze encoder --lr 0.01) ;;
    local) launcher=(mpirun --oversubscribe --bind-to none -n 2) flags+=(--local-steps 2) ;;
  esac
  "${launcher[@]}" nmt-train "${data[@]}" "${flags[@]}" --batch-tokens 120 --max-updates 160 --valid-every 40 --log-every 40 \
    --keep-last 1 --keep-best 0 --device cpu --threads 1 -o "${@:2}"
}
