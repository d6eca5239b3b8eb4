#!/usr/bin/env bats
# What nmt-train does to the files of its folder, and what it says of a run that goes wrong.
command=() # train_command sets it.
load training

setup_file() { make_number_shards; }

checkpoints() { find "$1" -name 'ckpt-*.safetensors' -printf '%f\n' | sed 's/ckpt-0*//; s/\..*//' | sort -n | xargs; }

@test "run folder: a log or trace that is the user's is refused, and nothing is touched" {
  mkdir u
  echo '# mine' >u/config.toml
  echo x >u/log.jsonl
  fails_with 1 "u/log.jsonl was not written by nmt-train" train 1 u --max-updates 1
  fails_with 1 "u/log.jsonl was not written by nmt-train" train 1 u --max-updates 1 --config u/config.toml
  [[ $(ls -A u) == $'config.toml\nlog.jsonl' && $(cat u/*) == $'# mine\nx' ]]
  mv u/log.jsonl u/trace.json
  fails_with 1 "u/trace.json was not written by nmt-train" train 1 u --max-updates 1 --trace 1:1
  [[ $(cat u/*) == $'# mine\nx' ]]
}

@test "run folder: a config.toml that the user wrote or edited stays whole, and our own is kept up to date" {
  mkdir u
  printf '# mine\nlr = 0.001\n' | tee mine >u/config.toml
  run -0 train 1 u --max-updates 1 --config u/config.toml
  [[ $output == *"rate 0.001"* && $output == *"u/config.toml is yours"* ]]
  cmp mine u/config.toml

  train 1 run --max-updates 1
  train 1 run --max-updates 2
  [[ $(cat run/config.toml) == *"Given by the user"*"max-updates = 2"*"Chosen by nmt-train"*"lr = 0.006"* ]]
  sed -i 's/^max-updates = 2/max-updates = 3/' run/config.toml
  cp run/config.toml edited
  nmt-train -o run --config run/config.toml
  cmp edited run/config.toml
  [[ $(checkpoints run) == "1 2 3" ]]
}

@test "run folder: a job whose folder is moved or deleted stops, and leaves the next job's alone" {
  for removal in "mv run moved" "rm -rf run"; do
    rm -rf run
    train_command 1 run --max-updates 1000000 --save-every 3 --keep-last 1 --log-every 0
    "${command[@]}" 2>messages 3>&- &
    job=$!
    eventually has_trained run
    kill -STOP $job
    $removal
    train 1 run --max-updates 2 --save-every 1
    cp -r run before
    kill -CONT $job
    eventually has_ended $job || kill -KILL $job
    status=0
    wait $job || status=$?
    [[ $status == 1 && $(tail -n 1 messages) == *run* ]]
    diff -r before run
    rm -r before
  done
}

@test "run folder: pruning keeps the best apart from the newest, and never a file that is not the run's" {
  run -75 train 1 run --max-updates 12 --stop-after 2 --keep-last 2 --keep-best 0
  nmt-ckpt strip run -o run/ckpt-00000001.safetensors
  train 1 run --save-every 2
  [[ $(checkpoints run) == "1 10 12" ]]

  flags=(--valid "$DATA/valid" --valid-every 2 --save-every 2 --keep-last 1 --keep-best 2 --max-updates 44)
  run -75 train 1 best "${flags[@]}" --stop-after 40
  train 1 best --lr 0.4 --schedule constant
  expected=$({ logged best valid '"\(.loss) \(.update)"' | sort -g | sed -n 1,2p | cut -d ' ' -f 2 && echo 44; } | sort -nu | xargs)
  [[ $(checkpoints best) == "$expected" && $expected == *" "*" 44" ]]
}

@test "run folder: a save does not open the checkpoints that are kept" {
  run -75 train 1 run --max-updates 1000000 --stop-after 1
  train_command 1 run --save-every 1 --keep-last 1000
  "${command[@]}" 2>messages 3>&- &
  job=$!
  eventually test -f run/ckpt-00000002.safetensors
  truncate -s 100 run/ckpt-00000001.safetensors # which any reader would warn of
  next=$(printf 'run/ckpt-%08d.safetensors' $(($(checkpoints run | wc -w) + 3)))
  eventually test -f "$next"
  kill -KILL $job
  run -1 grep damaged messages
}

@test "divergence: the last checkpoint that beat guessing is kept, named, and resumed from" {
  flags=(--max-updates 200 --keep-last 2 --schedule constant --warmup 0 --precision fp32 --weight-decay 0)
  run -75 train 1 run "${flags[@]}" --stop-after 60
  # One step at this rate leaves a loss above that of guessing, but no higher than an untrained model's may be.
  run -75 train 1 run "${flags[@]}" --stop-after 1 --lr 0.5 --save-every 1
  run -75 train 1 run "${flags[@]}" --stop-after 3 --lr 0
  [[ $output == *"no better than guessing"*"last good checkpoint is run/ckpt-00000060.safetensors"* ]]
  [[ $(checkpoints run) == "60 63 64" ]]
  run -1 train 1 run "${flags[@]}" --lr 1e6
  [[ ${lines[-1]} == *"diverged"*"2 later checkpoints got the ending .diverged"*"is run/ckpt-00000060.safetensors" ]]
  run -0 train 1 run "${flags[@]}" --lr 0.001
  [[ $output == *"resuming from run/ckpt-00000060"* ]]
}

@test "divergence: a run whose updates were all skipped fails" {
  run -1 train 1 run --precision fp16 --loss-scale 1e30 --max-updates 40
  [[ ${lines[-1]} == *"40 updates in a row skipped"*"lower --loss-scale"* && -z $(checkpoints run) ]]
  run -75 train 1 run --precision fp16 --max-updates 40 --stop-after 10
  run -1 train 1 run --loss-scale 1e30
  [[ ${lines[-1]} == *"30 updates in a row skipped"*"last good checkpoint is run/ckpt-00000010.safetensors" ]]
}

@test "resume: after a kill just behind the last save, the same command finishes the run" {
  train 1 run --max-updates 3
  sed -i '$d' run/log.jsonl
  [[ $(nmt-report run --json) == *interrupted* ]]
  run -0 train 1 run --max-updates 3
  [[ $(logged run end .reason) == limit && $(nmt-report run --json) == *'"finished"'* ]]
  run -0 train 1 run --max-updates 3
  [[ $(logged run end .reason) == limit ]]
}

@test "resume: an automatic --micro-tokens is chosen again for other threads, and a given one stays" {
  run -75 train 1 run --max-updates 9 --stop-after 1
  for threads in 1 12 1; do run -75 train 1 run --stop-after 1 --threads $threads; done
  run -75 train 1 run --stop-after 1 --micro-tokens 100
  run -75 train 1 run --stop-after 1 --threads 12
  [[ $(logged run start '.settings["micro-tokens"]' | xargs) == "2560 2560 3072 2560 100 100" ]]
}

@test "fp16: the gradient is fp32's at any batch size" {
  # A loss scale of 1 leaves room for each token's gradient, but none for that of the mean over so many.
  flags=(--batch-tokens 7000 --max-updates 1 --loss-scale 1 --dropout 0 --width 8 --heads 1 --ffn 8)
  for type in fp32 fp16; do train 1 $type "${flags[@]}" --precision $type; done
  awk -v a="$(logged fp32 train .grad_norm)" -v b="$(logged fp16 train .grad_norm)" 'BEGIN { print a, b; exit !(a / b > 0.999 && a / b < 1.001) }'
}
