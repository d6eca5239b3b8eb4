#!/usr/bin/env bats
# --arch auto: the model that fits the job.
load training

setup_file() { make_number_shards; }

SMALL=(--arch auto --layers 1 --width 32 --batch-tokens 200 --device cpu --threads 1 --precision fp32 --log-every 1)

setting() { awk -v name="$1" '$1 == name { print $3 }'; }

@test "auto: more time gives a wider model, with the reason, and a dry run writes nothing" {
  run -0 --separate-stderr nmt-train --data "$DATA/train" -o run --device cpu --max-time 0.2s --dry-run
  # shellcheck disable=SC2154 # run sets it.
  [[ $stderr == *"chose --width 64 "*"at the measured "*" tokens/s, "*"would need more training" ]]
  nmt-train --data "$DATA/train" -o run --device cpu --max-time 1d --dry-run >long.toml
  (($(setting width <long.toml) > 64))
  [[ ! -e run ]]
  nmt-train --config long.toml -o run --max-updates 1
  width=$(setting width <long.toml)
  [[ -n $width && $(setting width <run/config.toml) == "$width" ]]
}

@test "auto: the run is the same on any number of ranks, and across a resume" {
  needs_mpi
  nmt-train --data "$DATA/train" "${SMALL[@]}" --max-updates 12 -o one
  run -75 mpirun --oversubscribe --bind-to none -n 3 nmt-train --data "$DATA/train" "${SMALL[@]}" --max-updates 12 --stop-after 5 -o three
  nmt-train -o three --threads 1 --device cpu
  same_losses one three 12 1e-4
}

@test "auto: ranks agree on a model from their speeds, and a resume keeps it" {
  needs_mpi
  run -75 mpirun --oversubscribe --bind-to none -n 2 nmt-train --data "$DATA/train" --device cpu --threads 1 --max-time 1h --stop-after 1 -o run
  [[ $(grep -c 'chose --width' <<<"$output") == 1 ]]
  width=$(setting width <run/config.toml)
  run -0 nmt-train -o run --device cpu --max-time 0.01s
  [[ $output != *"chose --width"* && $(setting width <run/config.toml) == "$width" ]]
}

@test "auto: it learns, exports as a T5 that scores the same when imported, and fine-tunes as a model of ours" {
  nmt-train --data "$DATA/train" "${SMALL[@]}" --max-updates 300 -o run
  cut -f 1 "$DATA/valid.tsv" | nmt-translate run | nmt-score <(cut -f 2 "$DATA/valid.tsv") --json | jq --exit-status '.bleu > 80'
  nmt-ckpt export run -o hf
  jq --exit-status '.model_type == "t5"' hf/config.json
  nmt-ckpt import hf -o back.safetensors
  paste <(cut -f 1 "$DATA/valid.tsv") <(cut -f 2 "$DATA/valid.tsv" | tac) >pairs
  for model in run back.safetensors; do nmt-translate $model pairs --score-pairs --precision fp32 >$model.scores; done
  paste run.scores back.safetensors.scores | awk '($1 - $2) ^ 2 > 1e-6 || $1 >= 0 { wrong = 1 } END { exit wrong || NR != 60 }'
  nmt-ckpt export back.safetensors -o again
  cmp hf/model.safetensors again/model.safetensors
  run -0 nmt-train --data "$DATA/train" --init-from run --max-updates 1 --device cpu -o tuned
  [[ $output == *"; muon, "* ]]
}

@test "auto: a warm-up or a model that cannot fit the limit gets a warning, and post-norm is refused" {
  run -0 train 1 warm --max-updates 6 --warmup 8000
  [[ $output == *"warning: this run will end after about 6 updates, within its warm-up of 8,000"* ]]
  run -75 nmt-train --data "$DATA/train" --arch small --batch-tokens 20 --device cpu --threads 1 --max-time 60s --stop-after 5 -o large
  [[ $output == *"too few for a model of this size"* ]]
  run -2 nmt-train --data "$DATA/train" --arch auto --norm post -o post
  [[ $output == *"name another --arch"* ]]
}

@test "auto: the plan counts only the pairs that --max-length lets through" {
  run -0 nmt-train --data "$DATA/train" "${SMALL[@]}" --max-length 3 --max-epochs 1 -o run
  tokens=$(jq --slurp 'map(select(.event == "train").tokens) | add' run/log.jsonl)
  ((tokens < 2000))
  [[ ${output//,/} == *" and $tokens target tokens an epoch"* ]]
}
