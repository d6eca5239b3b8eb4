#!/usr/bin/env bats
# The files of release 3d6f524 open, and give what they gave there. tests/formats/make-release-files.sh wrote them.
# Processors round differently, so all is in fp32 and numbers are compared with a tolerance.
load training
load ../formats/runs

setup() {
  cd "$BATS_TEST_TMPDIR" && cp -r "$ROOT/tests/formats/release-3d6f524/." .
}

# keeps_fields EXPECTED FOUND [IGNORED]: every value of the first JSON file is in the second, at the same path. Numbers
# agree to 1 part in 10,000. Where the path matches the pattern IGNORED, only the type must be the same.
keeps_fields() {
  jq --null-input --exit-status --slurpfile old "$1" --slurpfile new "$2" --arg ignored "${3:-^$}" '
    [$old | paths(type != "object" and type != "array") as $path | getpath($path) as $was
      | ($new | getpath($path)) as $is | ($path | map(tostring) | join(".")) as $name
      | select(if ($was | type) != ($is | type) then true
               elif $was == null then $new | getpath($path[:-1]) | has($path[-1]) | not
               elif $name | test($ignored) then false
               elif ($was | type) == "number" then ($was - $is | fabs) > 1e-4 * ($was | fabs)
               else $was != $is end)
      | "\($name) was \($was), and is \($is)"]
    | ., (length == 0 and ($old | length) == ($new | length) and ($old | length) > 0)'
}

# ends_as_release NAME RUN: the run has the release's training and validation records, and its last weights.
ends_as_release() {
  jq --compact-output 'select(.event | test("train|valid"))' "$2/log.jsonl" >records
  keeps_fields "expected/$1.jsonl" records noise_
  run nmt-ckpt diff "expected/$1.safetensors" "$(find "$2" -name 'ckpt-*' | sort | tail -n 1)"
  [[ $output == *"weights are identical"* || $output == *"largest difference"* ]]
  awk '/^update/ || (/largest difference/ && !($4 < 1e-4)) { wrong = 1 } END { exit wrong }' <<<"$output"
}

@test "release: runs that it paused resume with the same command, and end on its weights" {
  for name in muon adamw lstm; do
    small_run $name run-$name
    [[ $(logged run-$name start .from_update | xargs) == "0 8" ]]
    ends_as_release $name run-$name
  done
}

@test "release: so does a run of two ranks with --local-steps" {
  needs_mpi
  small_run local run-local
  [[ $(logged run-local start .from_update | xargs) == "0 8" ]]
  ends_as_release local run-local
}

@test "release: a resume that gives no settings keeps the run's, and one that changes the seed is refused" {
  fails_with 2 "--seed" small_run muon run-muon --seed 2
  for name in muon lstm; do
    nmt-train --data shards-codes --valid shards-valid -o run-$name --device cpu --threads 1
    ends_as_release $name run-$name
  done
}

@test "release: its commands, and its config.toml, give the same runs from the start" {
  for name in muon adamw lstm; do
    small_run $name "flags-$name"
    nmt-train --config run-$name/config.toml -o "config-$name" --device cpu --threads 1
  done
  for name in muon lstm; do
    ends_as_release $name "flags-$name"
    ends_as_release $name "config-$name"
  done
  # A new run mixes two folders in another order than the release did, so only its recipe is the same.
  same_output logged flags-adamw train '[.update, .lr, .dropout]' -- jq 'select(.event == "train") | [.update, .lr, .dropout]' expected/adamw.jsonl
  same_output logged flags-adamw train .loss -- logged config-adamw train .loss
}

@test "release: tokenizers of every kind give the same subwords" {
  for kind in bpe codes fastbpe old-codes unigram; do
    nmt-bpe -m tokenizer-$kind unseen.tsv | diff expected/subwords-$kind -
    nmt-bpe decode -m tokenizer-$kind expected/subwords-$kind | diff unseen.tsv -
  done
}

@test "release: shards give back their text, and new shards can share their vocabulary" {
  nmt-shard dump shards-words | diff train.tsv -
  for kind in bpe codes unigram; do
    nmt-shard dump shards-$kind | nmt-bpe decode -m shards-$kind | diff train.tsv -
    nmt-bpe -m shards-$kind valid.tsv | nmt-shard --vocab shards-$kind -o more-$kind
    nmt-train --data shards-$kind --valid more-$kind "${MODEL[@]}" --max-updates 1 -o new-$kind
  done
}

@test "release: stripped and averaged models translate the same, and show the same fields" {
  for kind in bf16 fp16 averaged; do
    nmt-ckpt verify model-$kind.safetensors
    cut -f 1 valid.tsv | nmt-translate model-$kind.safetensors --precision fp32 --n-best 1 --device cpu >translations
    paste expected/translations-$kind translations |
      awk -F '\t' '{ print } $3 != $6 || ($2 - $5) ^ 2 > 1e-3 ^ 2 { wrong = 1 } END { exit wrong || NR != 12 }'
    nmt-ckpt inspect model-$kind.safetensors --json >inspected
    keeps_fields expected/inspect-$kind.json inspected
  done
}

@test "release: its models can be fine-tuned, and averaged with new checkpoints" {
  nmt-train --data shards-bpe --init-from model-bf16.safetensors --max-updates 1 --dropout 0 --device cpu -o tuned
  [[ $(logged tuned train '.nll < 1') == true ]]
  nmt-avg model-bf16.safetensors tuned -o mean.safetensors
  nmt-ckpt verify mean.safetensors
}

@test "release: nmt-report keeps every field and figure of its JSON, for a paused run and a finished one" {
  for run in run-muon finished.jsonl; do
    nmt-report $run --json >report
    keeps_fields expected/report-$run.json report '^0\.(verdict|advice)|\.(question|answer|thin_evidence|folder_bytes)$'
  done
}
