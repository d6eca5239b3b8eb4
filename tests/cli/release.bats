#!/usr/bin/env bats
# The files of each release open, and its runs go on learning. tests/formats/make-release-files.sh wrote them.
load training
load ../formats/runs

RELEASES=(3d6f524 51f65bc)

# enter RELEASE: goes to a copy of its files.
enter() { echo "release $1" && cp -r "$ROOT/tests/formats/release-$1" "$BATS_TEST_TMPDIR" && cd "$BATS_TEST_TMPDIR/release-$1" || return; }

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

# ends_as_release NAME RUN: the run has the release's records, at the same rates. Its dropout and the order of several
# folders need not be the release's, so a loss may be lower, or up to 5% higher.
ends_as_release() {
  jq --null-input --exit-status --slurpfile old "expected/$1.jsonl" --slurpfile all "$2/log.jsonl" '
    ($all | map(select(.event | test("train|valid")))) as $new
    | [[$old, $new] | transpose[] | . as [$was, $is]
       | select($was.event != $is.event or $was.update != $is.update or ($is.loss > 0 and $is.loss <= 1.05 * $was.loss | not)
                or (($was.lr // 0) - ($is.lr // 0) | fabs) > 1e-6)
       | map({event, update, loss, lr})]
    | ., (length == 0 and ($old | length) > 0)'
}

# resumes RUNNER NAME UPDATE: the release paused it at that update.
resumes() {
  "$1" "$2" "run-$2"
  [[ $(logged "run-$2" start .from_update | xargs) == "0 $3" ]]
  ends_as_release "$2" "run-$2"
  grep -q '^# The settings.*Checksum' "run-$2/config.toml"
}

@test "release: runs that 3d6f524 paused resume with the same command, and end at its losses" {
  enter 3d6f524
  for name in muon adamw lstm; do resumes small_run $name 8; done
  needs_mpi
  resumes small_run local 8
}

@test "release: so do those that 51f65bc paused, with its defaults" {
  enter 51f65bc
  for name in "${DEFAULT_RUNS[@]}"; do
    [[ $name != local ]] || needs_mpi
    resumes default_run "$name" 80
  done
}

@test "release: a resume that gives no settings keeps the run's, and one that changes the seed is refused" {
  enter 3d6f524
  fails_with 2 "--seed" small_run muon run-muon --seed 2
  for name in muon lstm; do
    nmt-train --data shards-codes --valid shards-valid -o run-$name --device cpu --threads 1
    ends_as_release $name run-$name
  done
}

@test "release: its commands, and its config.toml, start runs that learn as much" {
  enter 3d6f524
  for name in muon lstm; do
    small_run $name "flags-$name"
    nmt-train --config run-$name/config.toml -o "config-$name" --device cpu --threads 1
    ends_as_release $name "flags-$name"
    ends_as_release $name "config-$name"
  done
  enter 51f65bc
  nmt-train --config run-auto/config.toml -o config-auto --threads 1
  ends_as_release auto config-auto
}

@test "release: tokenizers of every kind give the same subwords" {
  for release in "${RELEASES[@]}"; do
    enter "$release"
    for kind in bpe codes fastbpe old-codes unigram; do
      nmt-bpe -m tokenizer-$kind unseen.tsv | diff expected/subwords-$kind -
      nmt-bpe decode -m tokenizer-$kind expected/subwords-$kind | diff unseen.tsv -
    done
  done
  nmt-bpe -m tokenizer-imported valid.tsv | diff expected/subwords-imported -
}

@test "release: shards give back their text, and new shards can share their vocabulary" {
  for release in "${RELEASES[@]}"; do
    enter "$release"
    nmt-shard dump shards-words | diff train.tsv -
    for kind in bpe codes unigram; do
      nmt-shard dump shards-$kind | nmt-bpe decode -m shards-$kind | diff train.tsv -
      nmt-bpe -m shards-$kind valid.tsv | nmt-shard --vocab shards-$kind -o more-$kind
      nmt-train --data shards-$kind --valid more-$kind "${MODEL[@]}" --max-updates 1 -o new-$kind
    done
  done
}

@test "release: its models are whole and show the same fields, and the trained ones translate the same" {
  for release in "${RELEASES[@]}"; do
    enter "$release"
    for expected in expected/inspect-*.json; do
      kind=$(basename "${expected#*-}" .json)
      nmt-ckpt verify "model-$kind.safetensors"
      nmt-ckpt inspect "model-$kind.safetensors" --json >inspected
      keeps_fields "$expected" inspected
    done
    for expected in expected/translations-*; do
      cut -f 1 valid.tsv | nmt-translate "model-${expected#*-}.safetensors" --precision fp32 --n-best 1 --device cpu >translations
      paste "$expected" translations |
        awk -F '\t' '{ print } $3 != $6 || ($2 - $5) ^ 2 > 1e-3 ^ 2 { wrong = 1 } END { exit wrong || NR != 12 }'
    done
  done
}

@test "release: its exports are imported as the models that they were made of" {
  enter 51f65bc
  nmt-ckpt import export-nllb -o nllb
  nmt-ckpt diff model-nllb.safetensors nllb
  nmt-ckpt import export-own -o own
  translate() { cut -f 1 valid.tsv | nmt-translate "$1" --precision fp32 --device cpu; }
  same_output translate run-auto -- translate own
}

@test "release: its models can be fine-tuned, and averaged with new checkpoints" {
  for release in "${RELEASES[@]}"; do
    enter "$release"
    nmt-train --data shards-bpe --init-from model-bf16.safetensors --max-updates 1 --dropout 0 --device cpu -o tuned
    [[ $(logged tuned train '.nll < 1') == true ]]
    nmt-avg model-bf16.safetensors tuned -o mean.safetensors
    nmt-ckpt verify mean.safetensors
  done
}

@test "release: nmt-report keeps every field and figure of its JSON, for a paused run and a finished one" {
  for release in "${RELEASES[@]}"; do
    enter "$release"
    for expected in expected/report-*.json; do
      nmt-report "$(basename "${expected#*-}" .json)" --json >report
      keeps_fields "$expected" report '^0\.(verdict|advice)|\.(question|answer|thin_evidence|folder_bytes)$'
    done
  done
}
