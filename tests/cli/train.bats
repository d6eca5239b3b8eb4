#!/usr/bin/env bats
# nmt-train on one rank: what it learns, what it logs, and what it refuses.
load training

setup_file() { make_number_shards; }

@test "train: shards made without --vocab train as they are, and inspect reads the run" {
  nmt-bpe -m "$DATA/bpe" <"$DATA/train.tsv" | nmt-shard -o bare
  run -0 nmt-train --data bare -o run --max-updates 2 --device cpu
  [[ $output == *"chose --width 64"*"update 2 | "*"loss "*"lr "*"tokens/s"*" left"* ]]
  run -0 nmt-ckpt inspect run
  [[ $output == *model.decoder.layers.1.encoder_attn.q_proj.weight*"64 x 64"*"bytes a parameter"* ]]
  run -0 nmt-translate run <<<"▁one ▁two ."
  [[ $output == *"translates tokens"* ]]
  nmt-train --data bare -o attached -m "$DATA/bpe" --max-updates 1 "${MODEL[@]}"
  [[ $(nmt-bpe -m attached <<<"one two.") == "▁one ▁two ." ]]
}

@test "train: the log has the promised fields, and an epoch has every token once" {
  train 1 run --max-epochs 2 --valid "$DATA/valid" --valid-every 1epoch --valid-metric bleu
  jq --exit-status --slurp 'all(.event and .time > 1e9)' run/log.jsonl
  [[ $(logged run train '[.update, .epoch, .loss, .nll, .lr, .grad_norm, .loss_scale, .tokens, .seconds] | all(. > 0)' | sort -u) == true ]]
  [[ $(logged run valid '.set and .loss > .nll and (.perplexity - (.nll | exp) | fabs) < 1e-4 and .bleu >= 0' | xargs) == "true true" ]]
  tokens=$(nmt-bpe -m "$DATA/bpe" "$DATA/train.tsv" | awk -F '\t' '{ sum += split($2, pieces, " ") + 1 } END { print 2 * sum }')
  [[ $(jq --slurp 'map(.tokens) | add' run/log.jsonl) == "$tokens" ]]
}

@test "train: every precision and both norms learn" {
  for flags in "--precision fp32" "--precision bf16" "--precision fp16" "--norm post"; do
    rm -rf run
    # shellcheck disable=SC2086 # The flags are meant to be split.
    train 1 run --max-updates 300 --lr 0.01 --valid "$DATA/valid" $flags
    [[ $(logged run valid '.nll < 0.6' | tail -n 1) == true ]]
  done
}

@test "train: fp16 really overflows, and skips updates until the scale fits" {
  train 1 run --max-updates 20 --precision fp16 --loss-scale 1e8 --loss-scale-window 4
  [[ $(logged run train '[.skipped_updates, .loss_scale, .grad_norm] | @csv' | head -n 1) == 1,50000000, ]]
  jq --exit-status --slurp 'map(select(.event == "train")) | any(.skipped_updates == 0)' run/log.jsonl
  train 1 run --max-updates 21 --loss-scale 2 --loss-scale-window 99
  [[ $(logged run train .loss_scale | tail -n 1) == 2 ]]
}

@test "train: a flag beats the config file, which beats the preset, and config.toml reruns the job" {
  printf 'lr = 0.5\nwarmup = 0\nschedule = "constant"\nmax-updates = 3\n' >settings.toml
  train 1 run --config settings.toml --lr 0.002
  [[ $(logged run train .lr | xargs) == "0.002 0.002 0.002" ]]
  nmt-train --config run/config.toml -o again --threads 1
  nmt-ckpt diff run again
}

@test "train: config.toml repeats the run from any folder, after a move, and as a copy; the log has the command" {
  mkdir -p project/runs elsewhere/train
  cp -r "$DATA"/{train,valid} project
  (cd project && nmt-train --data train:2 --valid valid "${MODEL[@]}" --max-updates 3 -o runs/first)
  [[ $(logged project/runs/first start '.command[1:3] + [.working_folder] | join(" ")') == "--data train:2 $(realpath project)" ]]
  [[ $(logged project/runs/first start '.data[0].content_hash') == "$(jq -r .content_hash project/train/manifest.json)" ]]
  mv project moved
  (cd elsewhere && nmt-train --config ../moved/runs/first/config.toml -o second --threads 1)
  nmt-train --config elsewhere/second/config.toml -o third --threads 1
  mkdir train
  (cd moved && sed 's|"../.."|".."|' runs/first/config.toml >mine.toml && nmt-train --config mine.toml -o fourth --threads 1)
  for again in elsewhere/second third moved/fourth; do nmt-ckpt diff moved/runs/first $again; done
}

@test "train: the recipes for WMT load" {
  for recipe in "$ROOT"/pipelines/recipes/*.toml; do
    rm -rf run
    train 1 run --config "$recipe" --max-updates 1
  done
}

@test "train: --scale-lr says what it chose" {
  run -0 train 1 run --max-updates 1 --arch base --batch-tokens 6250 --scale-lr --lr 0.01 --warmup 0
  [[ $output == *"--scale-lr chose a peak rate of 0.005"* && $(logged run train .lr) == 0.005 ]]
}

@test "train: long pairs are skipped and counted" {
  run -0 train 1 run --max-epochs 1 --max-length 4
  long=$(awk -F '\t' 'split($1, words, " ") > 3' "$DATA/train.tsv" | wc -l)
  [[ $output == *"skipped $long pairs over --max-length"* ]]
}

@test "train: bad input gets one line, and leaves no run folder" {
  refused() { fails_with "$1" "$2" train 1 run --max-updates 1 "${@:3}" && [[ ! -e run ]]; }
  head -n 5 "$DATA/valid.tsv" | nmt-shard -o other
  cp -r "$DATA/train" cut
  truncate -s -9 cut/shard-00000.bin
  refused 1 "nowhere does not exist on host" --data nowhere
  refused 1 "other has another vocabulary*nmt-shard --vocab" --valid other
  refused 1 "other has another vocabulary" --data other
  refused 1 "shard-00000.bin is truncated" --data cut
  refused 1 "within the limit of 1 subword" --max-length 1
  refused 1 "cannot open nothing" --init-from nothing
  refused 2 "multiple of the number of heads, 3" --heads 3
  refused 2 "--lr: 'fast' is not a number" --lr fast
  refused 2 "need validation shards" --patience 2
  fails_with 2 "--data DIR" nmt-train -o run
  fails_with 1 "other has another vocabulary" nmt-train --data "$DATA/train" --valid other -o run
}

@test "train: divergence stops the run, names the last good checkpoint, and is never saved" {
  run -75 train 1 run --max-updates 50 --stop-after 3
  for flags in "--save-every 1" "--save-every 0" "--precision fp16"; do
    # shellcheck disable=SC2086 # The flags are meant to be split.
    run -1 train 1 run --max-updates 50 --lr 1e6 $flags
    [[ ${lines[-1]} == *"diverged"*"last good checkpoint is run/ckpt-00000003.safetensors" ]]
    [[ $(echo run/ckpt-*) == run/ckpt-00000003.safetensors ]]
  done
}

@test "train: patience ends a run, across a pause too, and the best checkpoint outlives the pruning" {
  flags=(--max-updates 99 --lr 0 --valid "$DATA/valid" --valid-every 2 --patience 4 --keep-last 1 --keep-best 1)
  run -75 train 1 run "${flags[@]}" --stop-after 5
  train 1 run "${flags[@]}"
  [[ $(logged run valid .update | xargs) == "2 4 6 8 10" && $(logged run end .reason | xargs) == "stop-after patience" ]]
  run -0 train 1 run "${flags[@]}"
  [[ $output == *"raise --patience"* ]]
  fails_with 2 "--label-smoothing cannot change" train 1 run "${flags[@]}" --label-smoothing 0.3
}

@test "train: --init-from takes the weights and the model, but not the step count or the rate" {
  train 1 first --max-updates 60
  nmt-train --data "$DATA/valid" -o tuned --init-from first --max-updates 5 --log-every 1 --device cpu
  [[ $(logged tuned train .update | xargs) == "1 2 3 4 5" && $(logged tuned train .lr | head -n 1) == 0.0015 ]]
  (($(logged tuned train '.loss * 100 | round' | head -n 1) < $(logged first train '.loss * 60 | round' | head -n 1)))
  fails_with 2 "--width is 64, but first* has 32" nmt-train --data "$DATA/valid" -o wide --init-from first --width 64
}

@test "train: a task that srun started without MPI is refused" {
  SLURM_STEP_NUM_TASKS=4 run -2 train 1 run --max-updates 1
  [[ $output == *"srun started 4 tasks"*"--mpi=pmix"* ]]
}

@test "train: --embedding-decay changes only the embedding" {
  for factor in 1 50; do train 1 times-$factor --optimizer muon --weight-decay 0.1 --embedding-decay $factor --max-updates 1; done
  run -1 nmt-ckpt diff times-1 times-50
  [[ $(grep -o 'model\.[a-z_.0-9]*' <<<"$output" | sort -u) == model.shared.weight ]]
}

@test "train: int16 products follow fp32, with either optimizer" {
  grep -q avx2 /proc/cpuinfo || skip "this processor has no AVX2"
  for optimizer in muon adamw; do
    for type in fp32 int16; do train 1 $optimizer-$type --optimizer $optimizer --precision $type --max-updates 30; done
    same_losses $optimizer-fp32 $optimizer-int16 30 0.01
    run ! same_losses $optimizer-fp32 $optimizer-int16 30 0
  done
}

@test "ops: the suite also passes with the libraries held to AVX2" {
  [[ $(uname -m) == x86_64 ]] || skip "not an x86 processor"
  DNNL_MAX_CPU_ISA=AVX512_CORE "$ROOT/build/unit-tests" --test-case='int8*'
  DNNL_MAX_CPU_ISA=AVX2 NMT_MAX_ISA=avx2 "$ROOT/build/unit-tests" --test-case='op:*,int8*'
  DNNL_MAX_CPU_ISA=SSE41 NMT_MAX_ISA=portable "$ROOT/build/unit-tests" --test-case='op:*,int8*'
  DNNL_MAX_CPU_ISA=AVX2 NMT_MAX_ISA=avx2 run -0 train 1 run --max-updates 1
  [[ $output != *AVX-512* && $output == *", int8"* ]]
  DNNL_MAX_CPU_ISA=SSE41 NMT_MAX_ISA=portable run -0 train 1 portable --max-updates 1
  [[ $output == *", fp32"* ]]
}
