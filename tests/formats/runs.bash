# The training runs that tests/formats keeps of a release. make-release-files.sh starts them with the release, and
# tests/cli/release.bats goes on with them. Their paths are relative to a copy of the release's folder.

# small_run NAME FOLDER [FLAG]...: trains muon, adamw, lstm or local.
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
