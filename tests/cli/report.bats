#!/usr/bin/env bats
# nmt-report on real runs, and the evidence that nmt-train leaves for it.
load training

setup_file() {
  make_number_shards
  train 1 "$DATA/short" --valid "$DATA/valid" --max-updates 80 --valid-every 10 --schedule constant --warmup 10 --dropout 0.2 \
    --optimizer adamw
}

# holds RUN FILTER [FLAG]...: the filter is true of the JSON report.
holds() {
  nmt-report "$1" --json "${@:3}" >report.json
  jq --exit-status "def near(\$x): (. / \$x - 1 | fabs) < 1e-6; $2" report.json || { jq 'del(.prediction)' report.json && false; }
}

@test "report: answers all twelve questions, with the figures that other tools give" {
  run -0 nmt-report "$DATA/short"
  [[ $(grep -cE '^ ?[0-9]+\. .*\?$' <<<"$output") == 12 && ${lines[1]} == *Verdict:*undertrained* ]]
  [[ $output == *"--max-updates 160"* ]]
  holds "$DATA/short" '[.[] | objects | select(.question and .answer)] | length == 12'
  holds "$DATA/short" '.time.verdict == "finished" and .time.seconds_left == 0 and .time.updates == 80'
  holds "$DATA/short" ".data.lines == 1500 and .data.bytes == $(tr -d '\t\n' <"$DATA/train.tsv" | wc -c)"
  holds "$DATA/short" '.learning_rate | .peak == 0.004 and .peak_update == 10 and .settings.schedule == "constant"'
  newest=$DATA/short/ckpt-00000080.safetensors
  holds "$DATA/short" ".checkpoint_size.bytes == $(wc -c <"$newest") and .checkpoint_size.bytes == ([.checkpoint_contents.bytes_by_role[]] | add)"
  holds "$DATA/short" ".checkpoint_contents.parameters == $(nmt-ckpt inspect "$newest" --json | jq .parameters)"
  # The first update warms up, and is left out.
  logged "$DATA/short" train .seconds | tail -n +2 | sort -g >steps
  holds "$DATA/short" ".step_time | (.median | near($(sed -n 40p steps))) and (.p95 | near($(sed -n 76p steps))) and
    (.mean | near($(jq --slurp 'add / length' steps))) and ([.shares[]] | add | near(1))"
}

@test "report: the log counts six operations for each weight of a matrix and each token that passes it" {
  jq --exit-status --slurp '.[0].vocabulary as $pieces | .[0].ranks[0].peak_flops > 1e6 and all(.[] | select(.event == "train");
    (6 * (.source_tokens * (6 * 32 * 32 + 2 * 32 * 64) + .tokens * (6 * 32 * 32 + 2 * 32 * 64 + 32 * $pieces))) == .ranks[0].flops)' "$DATA/short/log.jsonl"
}

@test "report: training pairs are measured as validation pairs are" {
  nmt-train --data "$DATA/valid" --valid "$DATA/valid" "${MODEL[@]}" --dropout 0.5 --max-updates 20 -o run
  holds run '.overfitting | .train_nll > 0.1 and (.gap | fabs) < 1e-4'
}

@test "report: tells a converged run from an overfitted one, and from one that never learnt" {
  local flags=(--valid "$DATA/valid" --dropout 0 --log-every 20)
  train 1 converged "${flags[@]}" --max-updates 900 --valid-every 75 --lr 0.01
  holds converged '.convergence.verdict == "converged" and .overfitting.verdict == "no" and .batch_size.samples == 5'
  head -n 12 "$DATA/train.tsv" | nmt-bpe -m "$DATA/bpe" | nmt-shard --vocab "$DATA/bpe" -o few
  nmt-train --data few "${MODEL[@]}" "${flags[@]}" --max-updates 300 --valid-every 20 --lr 0.01 -o overfitted
  holds overfitted '.convergence.verdict == "overfitted" and .overfitting.verdict == "yes" and .overfitting.gap > 1'
  train 1 stalled "${flags[@]}" --max-updates 20 --valid-every 5 --lr 1e-9
  holds stalled '.convergence.verdict == "stalled"'
  run -1 train 1 diverged --max-updates 200 --lr 1e6
  holds diverged '.convergence.verdict == "diverged" and (.advice[0] | contains("--lr"))'
}

@test "report: says so where the evidence is thin, as in a log of the first release" {
  holds "$ROOT/tests/formats/run-v1" '.time.updates == 40 and .checkpoint_contents.parameters == 2560 and .utilization.peak_share == null and
    all(.convergence, .overfitting, .batch_size; .verdict == "unknown" and .thin_evidence) and (.step_time.thin_evidence | contains("mean"))'
  mkdir begun
  head -n 1 "$DATA/short/log.jsonl" >begun/log.jsonl
  holds begun '.bottleneck == "unknown" and .time.verdict == "interrupted"' --html page.html
  run -0 nmt-report begun
  [[ $output == *"Thin evidence: No update has been logged"* && $output != *nan* ]]
}

@test "report: follows a running job, and a paused one" {
  local command
  train_command 1 run --max-time 1h
  "${command[@]}" 2>said &
  local job=$! status=0
  eventually has_trained run
  holds run '.time | .verdict == "running" and (.seconds + .seconds_left | near(3600))' || status=1
  kill -TERM $job
  wait $job || (($? == 75))
  ((status == 0))
  holds run '.time.verdict == "paused"'
}

@test "report: a half-written last line is fine, and a damaged log or wrong flag gets one line" {
  mkdir run empty
  { head -n 5 "$DATA/short/log.jsonl" && printf '{"event":"train","time":1,"upd'; } >run/log.jsonl
  holds run '.time.updates == 4'
  printf '\n' >>run/log.jsonl
  fails_with 1 "run/log.jsonl:6: this is not a record" nmt-report run
  sed '1s/"format_version":1/"format_version":2/' "$DATA/short/log.jsonl" >newer.jsonl
  fails_with 1 "newer" nmt-report newer.jsonl
  head -c 17M /dev/zero >long.jsonl
  fails_with 1 "over 16 MB" nmt-report long.jsonl
  fails_with 1 "empty has no log.jsonl" nmt-report empty
  fails_with 1 "cannot open absent" nmt-report absent
  fails_with 1 "/dev/full" nmt-report "$DATA/short" --html /dev/full
  fails_with 2 "such as report.html" nmt-report "$DATA/short" --html run/log.jsonl
  fails_with 2 "not a link speed" nmt-report "$DATA/short" --link 10
  fails_with 2 "--ranks" nmt-report "$DATA/short" --ranks 129
}

@test "report: a run on one host is spread over several, with a link and a round trip" {
  run -0 nmt-report "$DATA/short" --ranks 1 --link 100mbit
  [[ $output == *"give --hosts"* ]]
  local spread=(--ranks 4 --hosts 2 --batch-tokens 200 --link 10mbit)
  # Each host sends half of the gradient and half of the weights.
  holds "$DATA/short" ".prediction.steps | length == 1 and .[0].hosts == 2 and
    .[0].host_bytes == 2 * $(logged "$DATA/short" start .parameters)" "${spread[@]}"
  near=$(jq '.prediction.steps[0].step_seconds' report.json)
  holds "$DATA/short" ".prediction.steps[0].step_seconds | near($near + 1.5 * 0.1)" "${spread[@]}" --latency 100ms
  fails_with 2 "not a round trip" nmt-report "$DATA/short" --latency 20
}

@test "report: gives the peak of memory, and plots the traffic of several ranks" {
  needs_mpi
  train 2 run --max-updates 6
  holds run '.utilization.peak_memory_bytes | . > 1e7 and . < 1e9' --html page.html
  grep -q 'Traffic sent' page.html
  nmt-report "$DATA/short" --html alone.html
  run -1 grep -q 'Traffic sent' alone.html
}

@test "report: compares runs side by side" {
  run -0 nmt-report "$DATA/short" "$ROOT/tests/formats/run-v1"
  grep -E '^data .* 1,500 lines .* 1 line$' <<<"$output"
  nmt-report "$DATA/short" "$ROOT/tests/formats/run-v1" --json | jq --exit-status 'map(.time.updates) == [80, 40]'
}

@test "report: shows the settings that differ, the final scores, and their spread over seeds" {
  for run in a1 a2 b1; do
    train 1 $run --valid "$DATA/valid" --max-updates 20 --seed ${run#?} --lr "$([[ $run == a* ]] && echo 0.01 || echo 0.02)"
  done
  run -0 nmt-report a1 a2 b1 --html page.html
  [[ $(grep -E '^--' <<<"$output" | xargs -d '\n' | tr -s ' ') == '--lr 0.01 0.01 0.02 --seed 1 2 1' ]]
  read -r first second <<<"$(for run in a1 a2; do logged $run valid .perplexity | tail -n 1; done | xargs)"
  grep -E "^final perplexity +$(printf '%.2f +%.2f' "$first" "$second") " <<<"$output"
  wanted=$(awk -v a="$first" -v b="$second" 'BEGIN { printf "%.2f ± %.2f", (a + b) / 2, sqrt((a - b) ^ 2 / 2) }')
  grep -E "^a1, a2 +$wanted " <<<"$output"
  grep -q "$wanted" page.html
  [[ $(nmt-report a1 b1) != *"over seeds"* ]]
}

@test "report: in a browser the page fits a phone and a desk, draws its plots, and keeps a name as text" {
  command -v chromium >/dev/null || skip "needs chromium"
  name="<script>document.title='run'<"$'\e\xff"&'
  cp -r "$DATA/short" "$name"
  nmt-report "$name" --html one.html >text
  nmt-report "$name" "$ROOT/tests/formats/run-v1" --html two.html --json | jq --exit-status '.[0].run | startswith("<script>")'
  run -1 grep -c -e $'\e' -e '<script' -e 'src=' -e 'href=' -e 'url(' one.html two.html
  run -1 grep -c $'\e' text
  cp "$ROOT/tests/report/frames.html" .
  timeout 120 chromium --headless --no-sandbox --disable-gpu --user-data-dir="$PWD/profile" --allow-file-access-from-files \
    --disable-background-networking --disable-component-update --no-first-run --no-proxy-server --host-resolver-rules='MAP * ~NOTFOUND' \
    --dump-dom "file://$PWD/frames.html" 2>/dev/null | sed -n 's/.*<pre>\(.*\)<\/pre>.*/\1/p' | tee seen.json
  jq --exit-status 'length == 4 and all(.overflow == 0 and .scripts == 0 and .verdict_top < 150 and .lines >= 4 and .clipped_labels == 0 and
    .smallest_label >= 9 and .bar > 50 and (.name | @base64d | startswith("<script>document.title"))) and map(.questions) == [12, 12, 24, 24]' seen.json
}

@test "trace: has a process for each rank, slices that nest in three lanes, one clock, and changes no weight" {
  needs_mpi
  train 2 plain --max-updates 6
  # Where it may, rank 1 gets a clock that is a day ahead.
  local skew=(env)
  ! unshare --time --monotonic 86400 true || skew=(unshare --time --fork --monotonic 86400)
  train_command 1 run --max-updates 6 --trace 3:4
  unlike_ranks 2 "((rank == 0)) || set -- ${skew[*]} \"\$@\"" "${command[@]}" 2>said
  nmt-ckpt diff plain run
  grep -E '^  Gemm +[0-9.]+ +[0-9.]+ +[0-9.]+% +[0-9.]+$' said
  check() { jq --exit-status ".traceEvents | map(select(.ph == \"X\")) as \$slices | $1" run/trace.json; }
  check 'map(select(.name == "process_name") | .args.name[:7]) == ["rank 0 ", "rank 1 "]'
  check 'map(select(.name == "thread_name") | .args.name) == ["compute", "communication", "data", "compute", "communication", "data"]'
  # shellcheck disable=SC2016 # These are jq's variables.
  {
    check '$slices | (map(.tid) | unique | length == 6) and map(select(.name == "update") | .args.update) == [3, 4, 3, 4]'
    check '$slices | group_by(.tid) | all(. as $lane | all(.[]; . as $a | all($lane[]; .ts <= $a.ts or .ts >= $a.ts + $a.dur - 0.002 or .ts + .dur <= $a.ts + $a.dur + 0.002)))'
    # No rank can judge an update before all have taken their norms.
    check '[$slices | group_by(.pid)[] | [map(select(.name == "SumSquares"))[0].ts, map(select(.name == "JudgeUpdate"))[0].ts]] |
      (map(.[0]) | max) < (map(.[1]) | min) + 2000'
  }
  holds run '.step_time.ops | map(.name) | contains(["Gemm", "Attention", "reading shards"])'
  holds run ".network.bytes == $(logged run train 'select(.update > 1) | .ranks[].bytes_sent' | jq --slurp add)"
}

@test "trace: leaves validation out of the time by op, and outlives a resume" {
  train 1 plain --max-updates 3 --trace 2:2
  run -75 train 1 run --max-updates 3 --trace 2:2 --stop-after 2 --valid "$DATA/valid" --valid-every 2 --valid-metric bleu
  train 1 run --valid "$DATA/valid"
  calls='.ops | map([.name, .calls]) | sort | tojson'
  [[ $(logged run trace "$calls") == *Gemm* ]]
  same_output logged run trace "$calls" -- logged plain trace "$calls"
  [[ $(logged run end .reason | xargs) == "stop-after limit" ]]
}

@test "report: predicts the same traffic for int16 as for fp32" {
  train 1 run --max-updates 20 --precision fp32
  mkdir integers && sed 's/"precision":"fp32"/"precision":"int16"/' run/log.jsonl >integers/log.jsonl
  holds integers ".prediction == $(nmt-report run --json | jq .prediction)"
}

@test "trace: refuses a wrong range before it writes anything, and stops with the job" {
  for range in 5 0:3 4:2 a:b 1:; do fails_with 2 "such as 10:12" train 1 run --max-updates 4 --trace $range; done
  fails_with 2 "more than 1,000" train 1 run --max-updates 4 --trace 1:5000
  [[ ! -e run ]]
  run -75 train 1 run --max-updates 6 --stop-after 2 --trace 2:9
  [[ $output == *"traced updates 2 to 2 into run/trace.json"* ]]
  run -75 train 1 run --stop-after 2 --trace 1:2
  [[ $output == *"names no update of this job"* ]]
  rm run/trace.json && mkdir run/trace.json
  run -0 train 1 run --trace 5:5
  [[ $output == *"warning: no trace was written"*"finished at update 6"* ]]
}

@test "report: advice to train longer names only the limits that a longer run would meet" {
  limited() { jq --compact-output "if .event == \"start\" then .settings[\"max-epochs\"] = \"$1\" else . end" "$DATA/short/log.jsonl" >"$1.jsonl"; }
  limited 300
  limited 2
  nmt-report 300.jsonl | grep -F 'the same command with --max-updates 160.'
  nmt-report 2.jsonl | grep -F 'the same command with --max-updates 160 --max-epochs 4.'
}
