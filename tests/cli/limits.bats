#!/usr/bin/env bats
# A machine that refuses memory or threads gets a message, never a crash.
command=() # train_command sets it.
load training

setup_file() {
  make_number_shards
  train 1 run --max-updates 1
}

# limited 'ULIMIT FLAGS' COMMAND...
limited() { bash -c "ulimit $1"'; exec "$@"' - "${@:2}"; }

# works_or_explains 'ULIMIT FLAGS' COMMAND...
works_or_explains() {
  run limited "$@"
  echo "ulimit $1: status $status: $output"
  [[ $status == 0 || ($status == 1 && ${lines[-1]} == nmt-*ulimit*) ]]
}

@test "limits: under any ulimit -v, a tool works or says what it lacks" {
  cut -f 1 "$DATA/valid.tsv" >source
  for megabytes in 90 110 130 160 200 250 400; do
    limit="-v ${megabytes}000"
    # Under the lowest limits, the system's libraries may fail before main begins.
    ((megabytes > 110)) || limited "$limit" nmt-train --version || continue
    for threads in 2 8; do
      train_command 1 "run-$megabytes-$threads" --max-updates 2 --threads $threads
      works_or_explains "$limit" "${command[@]}"
      works_or_explains "$limit" nmt-translate "$DATA/run" source --beam 1 --threads $threads --device cpu -o out
    done
    works_or_explains "$limit" nmt-bpe -m "$DATA/bpe" "$DATA/train.tsv" --threads 8 -o out
  done
  [[ -f run-400-2/ckpt-00000002.safetensors ]]
}

# Each thread's stack takes as many addresses as ulimit -s allows.
@test "limits: threads that cannot start are reported, and a text tool does without them" {
  train_command 1 run --max-updates 1 --threads 64
  cut -f 2 "$DATA/train.tsv" | tee output >reference
  for limit in '-s 500000 -v 4000000' '-s 5000000 -v 4000000'; do
    run -1 limited "$limit" "${command[@]}"
    [[ ${lines[-1]} == *"cannot start a thread; lower --threads"* ]]
    run -1 limited "$limit" nmt-translate "$DATA/run" --threads 64 --device cpu <<<'one.'
    [[ ${lines[-1]} == *"cannot start a thread; lower --threads"* ]]
    limited "$limit" nmt-clean "$DATA/train.tsv" --threads 64 | cmp - "$DATA/train.tsv"
    [[ $(limited "$limit" nmt-score reference --threads 64 <output) == "BLEU 100.0"* ]]
  done
}
