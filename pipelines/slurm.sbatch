#!/usr/bin/env bash
# Trains under Slurm, across as many jobs as it takes.
# Submit it from the checkout, or with the installed nmt-pipeline on PATH, or set NMT_PIPELINES to this folder:
#
#   sbatch --nodes 2 --ntasks-per-node 8 --gpus-per-node 8 --time 4:00:00 pipelines/slurm.sbatch --data shards -o run
#
# Five minutes before the time limit, or in a short job after three quarters of it, the ranks save and the job is
# requeued. They also save on pre-emption and scancel. A job that fails is requeued if it has saved a new checkpoint.
# NMT_LAUNCHER replaces the command that starts the ranks: srun where Slurm has PMIx, and else mpirun.
#SBATCH --job-name=nmt-train
#SBATCH --requeue
#SBATCH --open-mode=append

trap 'exit 75' TERM INT USR1

# Slurm runs a copy of this script, so its own folder may not be the one with the recipes.
recipes=${NMT_PIPELINES:-$(dirname "$0")}
[[ -f $recipes/common.bash ]] || recipes=${SLURM_SUBMIT_DIR:-.}/pipelines
[[ -f $recipes/common.bash ]] || recipes=$(dirname "$(realpath "$(command -v nmt-pipeline)")")
# shellcheck source=pipelines/common.bash
source "$recipes/common.bash" || exit 1

# Slurm's own --signal has a fixed lead, and so would come at once in a job that is shorter.
start_timer() {
  local left
  left=$({ squeue --noheader --jobs "$SLURM_JOB_ID" --format %L || true; } 2>/dev/null |
    awk -F '[-:]' '/^[0-9:-]+$/ { print $NF + 60 * $(NF - 1) + (NF > 2 ? 3600 * $(NF - 2) : 0) + (NF > 3 ? 86400 * $1 : 0); exit }')
  [[ -n $left ]] || return 0
  # shellcheck disable=SC2016 # The inner shell expands them.
  setpriv --pdeathsig KILL bash -c 'sleep "$1" && kill -USR1 "$PPID"' timer $((left > 1200 ? left - 300 : left * 3 / 4)) &>/dev/null &
}

# On pre-emption Slurm sends TERM to every process, and mpirun would then kill the ranks before they had saved.
if [[ -n ${NMT_LAUNCHER-} ]]; then
  read -ra launcher <<<"$NMT_LAUNCHER"
elif [[ $(srun --mpi=list 2>&1) == *pmix* ]]; then
  launcher=(srun --mpi=pmix --cpu-bind=none --wait=30 ${SLURM_CPUS_PER_TASK:+--cpus-per-task "$SLURM_CPUS_PER_TASK"})
else
  launcher=(mpirun --bind-to none)
fi

need_tools
run=$(run_folder_in "$@")
before=$(newest_checkpoint "${run:-/nonexistent}")
start_timer
# A node that was lost keeps the socket of the job's first step, so after a requeue only a later step can start there.
for _ in 1 2; do
  run_forwarding_signals "${launcher[@]}" "$(command -v nmt-train)" "$@"
  [[ $status -gt 128 && -z $signal && ${SLURM_RESTART_COUNT:-0} -gt 0 && $SECONDS -lt 60 ]] || break
done
# TERM comes from scancel, or from a pre-emption, after which Slurm requeues the job itself.
if [[ $status == 75 && ${signal:-USR1} == USR1 ]]; then
  say "paused; requeueing job $SLURM_JOB_ID"
  scontrol requeue "$SLURM_JOB_ID"
elif [[ $status != [02] && -z $signal && $(newest_checkpoint "${run:-/nonexistent}") != "$before" ]]; then
  say "failed with status $status after making progress; requeueing job $SLURM_JOB_ID"
  scontrol requeue "$SLURM_JOB_ID"
fi
exit "$status"
