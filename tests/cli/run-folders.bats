#!/usr/bin/env bats
# What the tools make of a folder that is given for a model, even while a job is writing to it.
command=() # train_command sets it.
load training

setup_file() { make_number_shards; }
teardown() { [[ -z ${job-} ]] || has_ended "$job" || kill -KILL "$job"; }

@test "run folder: a dangling link is no checkpoint, for any tool or for the training" {
  train 1 run --max-updates 2 --save-every 1
  ln -s gone run/ckpt-00000099.safetensors
  train 1 run --max-updates 4 --save-every 1 --keep-last 2
  run -0 nmt-translate run <<<'one.'
  [[ $output == *"using run/ckpt-00000004"* && $output != *99* ]]
  nmt-avg --last 2 run -o mean
  [[ $(nmt-ckpt verify run | wc -l) == 2 && -L run/ckpt-00000099.safetensors ]]
}

@test "run folder: a checkpoint that is pruned while a tool picks one is passed over" {
  train_command 1 run --max-updates 10000000 --save-every 1 --keep-last 1 --batch-tokens 20
  "${command[@]}" 2>/dev/null 3>&- &
  job=$!
  eventually compgen -G 'run/ckpt-*'
  for _ in {1..15}; do
    nmt-translate run --threads 1 </dev/null
    nmt-avg --last 1 run -o mean
    nmt-ckpt verify run
  done
  kill -TERM $job
  status=0
  wait $job || status=$?
  ((status == 75))
}

@test "pipeline folder: every tool takes it for its model, or for its run" {
  "$ROOT/pipelines/train.sh" "$DATA/train.tsv" -o p -- "${MODEL[@]}" --max-updates 4 --save-every 2
  nmt-translate p p/text/test.source 2>said | cmp - p/test.translation
  grep "using p/model.safetensors" said
  nmt-ckpt diff p p/model.safetensors
  [[ $(nmt-ckpt verify p | wc -l) == 3 ]]
  same_output nmt-bpe -m p p/text/test.tsv -- nmt-bpe -m p/bpe.model p/text/test.tsv
  nmt-bpe -m p p/text/test.tsv | nmt-shard --vocab p -o shards
  nmt-train --data shards --init-from p --max-updates 1 --device cpu -o tuned
  nmt-avg --last 2 p -o mean
  report() { nmt-report "$1" --json | jq 'del(.run)'; }
  same_output report p -- report p/run
  fails_with 2 "would overwrite" nmt-translate p p/text/test.source -o p/model.safetensors
  rm p/model.safetensors
  run -0 nmt-translate p <<<'one.'
  [[ $output == *"using p/run/ckpt-"* ]]
}
