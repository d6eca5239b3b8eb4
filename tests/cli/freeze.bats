#!/usr/bin/env bats
# --freeze, and starting from a model with --init-from.
load training

setup_file() {
  make_number_shards
  cd "$DATA" || return
  train 1 origin --max-updates 20
  train 1 lstm --max-updates 2 --arch lstm
}

# tune RANKS RUN FLAG...
tune() { train "$1" "$2" --init-from "$DATA/origin" --precision fp32 --max-updates 6 "${@:3}"; }
# changed RUN [ORIGIN]: the weights that differ from the origin's.
changed() { { nmt-ckpt diff "${2:-$DATA/origin}" "$1" 2>/dev/null || (($? == 1)); } | awk '/^model\./ { print $1 }' | sort; }
weights() { nmt-ckpt inspect "$1" --json --no-statistics 2>/dev/null | jq --raw-output '.tensors[].name | select(startswith("model."))' | sort; }

@test "freeze: what is named stays bit for bit, all else learns, and the checkpoint has no moments for it" {
  while read -r frozen flags; do
    rm -rf run
    # shellcheck disable=SC2086 # The flags are meant to be split.
    tune 1 run --precision bf16 $flags </dev/null
    weights run | grep -vE "$frozen" | same_output cat -- changed run
    nmt-ckpt inspect run --json | jq --raw-output '.tensors[].name' | sed -n 's/^optimizer\.m\.//p' | sort | same_output cat -- changed run
  done <<'EOF2'
^model\.encoder\. --freeze encoder
^model\.shared\. --freeze embeddings --optimizer adamw
^model\.(shared|encoder)\. --freeze encoder --freeze embeddings
(fc[12]|proj)\.weight --freeze fc?.weight --freeze proj.weight
\.bias|norm --freeze .bias --freeze norm
EOF2
  train 1 recurrent --arch lstm --init-from "$DATA/lstm" --max-updates 3 --freeze hidden --freeze encoder --freeze embeddings
  weights recurrent | grep -vE 'hidden|^model\.(encoder|shared)\.' | same_output cat -- changed recurrent "$DATA/lstm"
}

# Adam treats each weight alone, so with no clipping its first step is the same whatever else is frozen.
@test "freeze: the rest gets the gradient that it would have had" {
  flags=(--optimizer adamw --clip 0 --epsilon 0.01 --max-updates 1 --dropout 0.1)
  tune 1 all "${flags[@]}"
  for pattern in encoder fc1 .weight; do
    rm -rf part
    tune 1 part "${flags[@]}" --freeze $pattern --freeze embeddings
    changed part >learned
    changed part all >unlike
    [[ -s learned && -s unlike && -z $(comm -12 learned unlike) ]]
  done
}

@test "freeze: a run is the same on three ranks and across a resume, and sends less" {
  needs_mpi
  flags=(--freeze embeddings --freeze encoder.layers.0.fc --save-every 1 --keep-last 1)
  tune 1 one "${flags[@]}"
  run -75 tune 3 three "${flags[@]}" --stop-after 3
  tune 2 three
  same_losses one three 6 0.0001
  same_output changed one -- changed three
  fails_with 2 "--freeze is encoder, but this run began with" tune 1 three --max-updates 9 --freeze encoder
  tune 2 whole
  bytes() { logged "$1" train '.ranks | map(.bytes_sent) | add' | tail -n 1; }
  share=$(logged one start '100 * .trained_parameters / .parameters | ceil')
  ((share < 60 && 100 * $(bytes three) <= (share + 1) * $(bytes whole)))
}

@test "freeze: works with --local-steps, and on a new model" {
  needs_mpi
  flags=(--local-steps 2 --freeze self_attn --max-updates 4)
  train 2 whole "${flags[@]}"
  run -75 train 2 broken "${flags[@]}" --stop-after 2
  train 2 broken "${flags[@]}"
  train 1 start --max-updates 1 --lr 0
  weights whole | grep -v self_attn | same_output cat -- changed whole start
  same_output changed broken start -- changed whole start
}

@test "freeze: a pattern that cannot be followed is refused" {
  fails_with 2 "--freeze encodr matches no parameter" tune 1 run --freeze encodr
  fails_with 2 "nothing to train" tune 1 run --freeze model
  fails_with 2 "q_proj.weight and *k_proj.weight are computed as one" tune 1 run --freeze q_proj
}

@test "init-from: the model is validated before the first update, once" {
  run -75 tune 1 run --valid "$DATA/valid" --valid-every 3 --stop-after 3
  tune 1 run
  [[ $(logged run valid .update | xargs) == "0 3 6" ]]
  tune 1 still --valid "$DATA/valid" --lr 0 --weight-decay 0
  logged still valid .loss | same_output uniq -- head -n 1 <(logged run valid .loss)
  nmt-report run --html page
}
