#!/usr/bin/env bats
# A tool that fails takes with it each of our tools that reads its output.

load helpers

setup() {
  cd "$BATS_TEST_TMPDIR" || return
  seq 60000 | sed 's/.*/the cat & sat\tdie Katze & saß/' >good
  { cat good && printf 'caf\351\tx\n' && cat good; } >bad
  nmt-bpe learn good --vocab-size 300 -o bpe
}

# last_fails PIPELINE: the pipeline's last tool refuses its input, and writes no file named `out`.
last_fails() {
  run -1 bash -c "$1"
  [[ $output == *'is incomplete, as the tool that wrote it failed'* && ! -e out ]]
}

@test "pipes: old shards stay when nmt-bpe fails half-way" {
  nmt-bpe -m bpe good | nmt-shard -o shards
  cp -r shards before
  last_fails 'nmt-bpe -m bpe bad | nmt-shard -o shards'
  diff -r before shards
}

@test "pipes: a failure goes down a chain, to any reader" {
  last_fails 'nmt-bpe -m bpe bad | nmt-bpe decode -m bpe | nmt-clean | nmt-shuffle -o out'
  last_fails 'nmt-bpe -m bpe bad | nmt-filter -o out'
  last_fails 'nmt-bpe -m bpe bad | nmt-bpe learn --vocab-size 300 -o out'
  last_fails 'nmt-bpe --no-such-flag | nmt-score <(echo Go.)'
}

@test "pipes: a failure goes through process substitution, either way" {
  last_fails 'nmt-shuffle <(nmt-bpe -m bpe bad) -o out'
  last_fails 'nmt-bpe -m bpe bad -o >(nmt-shuffle -o out); wait $!'
  nmt-bpe -m bpe good -o >(nmt-shuffle -o out)
  wait $!
  [[ $(wc -l <out) == 60000 ]]
}

@test "pipes: a writer that is killed has failed" {
  mkfifo input
  # The writer has read most of `good` once cat ends, and is still waiting for more.
  last_fails '{ nmt-bpe -m bpe input & exec 5>input; cat good >&5; kill -KILL $!; } | nmt-shuffle -o out'
}

@test "pipes: of several writers, no success hides a failure, and none fails without one" {
  last_fails '{ nmt-bpe -m bpe bad; nmt-bpe -m bpe good; } | nmt-shuffle -o out'
  echo cat >word
  last_fails 'echo word missing word word | xargs -n 1 -P 4 nmt-bpe -m bpe | nmt-shuffle -o out'
  seq 70 | xargs -I @ -P 70 nmt-shuffle word --threads 1 | nmt-shuffle -o out
  [[ $(wc -l <out) == 70 ]]
}

@test "pipes: other programs see only the data, and a named pipe keeps its mode" {
  nmt-bpe -m bpe good -o segmented
  nmt-bpe -m bpe good | cmp - segmented
  [[ $(nmt-bpe -m bpe good | nmt-bpe decode -m bpe | head -n 1 | nmt-clean) == "$(head -n 1 good)" ]]
  mkfifo -m 600 named
  cat named >/dev/null &
  run -1 sh -c 'nmt-bpe -m bpe bad >named'
  wait $!
  [[ $(stat -c %a named) == 600 ]]
}
