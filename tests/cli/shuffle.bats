#!/usr/bin/env bats
# nmt-shuffle.
load helpers

@test "shuffle: the order is a permutation that depends on the seed alone" {
  seq 60000 >in
  nmt-shuffle in >first
  sort -n first | cmp - in
  run -1 cmp -s first in
  nmt-shuffle --memory 200K --threads 1 --temp-dir . <in | cmp - first
  nmt-shuffle in --memory 16K --threads 3 --temp-dir . | cmp - first
  other_output cat first -- nmt-shuffle in --seed 2
}

@test "shuffle: two files of equal length get the same order, even with a line larger than the memory" {
  { seq 99 && printf '%05000d\n' 100; } >in
  nmt-shuffle in --memory 1K | sed 's/^0*//' >spilled
  seq 100 | same_output nmt-shuffle -- cat spilled
}

@test "shuffle: a killed run leaves no temporary file" {
  mkdir temp
  mkfifo pipe
  nmt-shuffle pipe --memory 64K --temp-dir temp -o temp/out 3>&- &
  exec 8>pipe
  seq 900000 >&8 # more than the pipe holds, so the tool has spilled by now
  [[ $(readlink /proc/$!/fd/* | grep -c "$PWD/temp") -gt 2 ]]
  kill -KILL $!
  wait $! || true
  exec 8>&-
  [[ -z $(ls -A temp) ]]
}

@test "shuffle: a file may be its own output, and a bad --temp-dir is named" {
  seq 10 >in
  nmt-shuffle in -o in
  sort -n in | cmp - <(seq 10)
  fails_with 1 'nowhere is not a folder' nmt-shuffle in --temp-dir nowhere
}
