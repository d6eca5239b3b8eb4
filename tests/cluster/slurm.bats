#!/usr/bin/env bats
# pipelines/slurm.sbatch under a real Slurm. It needs root.
command=() # train_command sets it.
load ../cli/training
load slurm

setup_file() {
  ((EUID == 0)) || skip "needs root"
  make_number_shards
  start_slurm
}

teardown_file() { ((EUID != 0)) || stop_slurm; }

teardown() {
  on switch scancel --user root
  cat slurm-*.out
  patiently nodes_are_idle
}

patiently() { eventually "$@" || eventually "$@" || eventually "$@"; }

# submit SBATCH_FLAGS TRAIN_FLAG...: sets `job`.
submit() {
  train_command 1 "$PWD/run" --max-updates 1000000 "${@:2}"
  # shellcheck disable=SC2086 # The flags are meant to be split.
  job=$(OMPI_MCA_btl=self,tcp OMPI_MCA_btl_tcp_if_include=eth0 OMPI_MCA_oob_tcp_if_include=eth0 NMT_PIPELINES=$ROOT/pipelines \
    on switch sbatch --parsable --nodes 2 --ntasks-per-node 1 $1 "$ROOT/pipelines/slurm.sbatch" "${command[@]:1}")
  patiently has_trained run
}

has_jobs() { (($(grep -c '"event":"start"' run/log.jsonl) >= $1)); }
has_left_the_queue() { [[ -z $(on switch squeue --noheader --jobs "$job") ]]; }

# The second job began where the first had stopped, and ran on both nodes.
lost_no_update() {
  patiently has_jobs 2
  [[ $(logged run end .reason | head -n 1) == signal ]]
  [[ $(logged run start .from_update | sed -n 2p) == "$(logged run end .last_update | head -n 1)" ]]
  [[ $(logged run start '.ranks | map(.host) | @csv' | sort -u) == '"node1","node2"' ]]
}

# An update takes seconds, so the ranks must outlive the signal by that long.
SLOW=(--batch-tokens 8000 --micro-tokens 32 --layers 6 --width 256 --ffn 1024 --precision fp32 --valid-every 0)

@test "slurm: a pre-empted job saves, and goes on afterwards" {
  submit "--time 30" "${SLOW[@]}"
  on switch sbatch --partition urgent --nodes 2 --output /dev/null --wrap true
  lost_no_update
}

@test "slurm: a job of one minute trains, saves before its limit, and goes on" {
  submit "--time 1"
  lost_no_update
  [[ $(logged run end '.run_seconds > 20' | head -n 1) == true ]]
}

@test "slurm: scancel saves, and the job stays cancelled" {
  submit "--time 30" "${SLOW[@]}"
  on switch scancel "$job"
  patiently has_left_the_queue
  [[ $(logged run end .reason) == signal && -f run/$(printf 'ckpt-%08d.safetensors' "$(logged run end .last_update)") ]]
}

@test "slurm: after a node is lost, the job goes on from its last checkpoint" {
  submit "--time 30" --save-every 200 --timeout 10s
  patiently test -f run/ckpt-00000200.safetensors
  kill_host 2
  sleep 15
  start_node 2
  patiently has_jobs 2
  [[ $(logged run start '.from_update >= 200' | sed -n 2p) == true ]]
}

@test "slurm: tasks that srun starts without PMIx are refused" {
  train_command 1 "$PWD/run" --max-updates 1
  run -2 on switch srun --mpi=none --nodes 2 "$(command -v nmt-train)" "${command[@]:1}"
  [[ $output == *"--mpi=pmix"* && ! -e run ]]
  touch slurm-none.out
}
