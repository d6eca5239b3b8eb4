#!/usr/bin/env bash
# Trains under Slurm, across as many jobs as it takes.
# Submit it from the checkout, or with the installed nmt-pipeline on PATH, or set NMT_PIPELINES to this folder:
#
#   sbatch --nodes 2 --ntasks-per-node 8 --gpus-per-node 8 --time 4:00:00 pipelines/slurm.sbatch --data shards -o run
#
# Five minutes before the time limit Slurm sends this script USR1. The ranks save and exit 75, and the job is requeued.
#SBATCH --job-name=nmt-train
#SBATCH --signal=B:USR1@300
#SBATCH --requeue
#SBATCH --open-mode=append

trap 'exit 75' TERM INT USR1

# Slurm runs a copy of this script, so its own folder may not be the one with the recipes.
recipes=${NMT_PIPELINES:-$(dirname "$0")}
[[ -f $recipes/common.bash ]] || recipes=${SLURM_SUBMIT_DIR:-.}/pipelines
[[ -f $recipes/common.bash ]] || recipes=$(dirname "$(realpath "$(command -v nmt-pipeline)")")
# shellcheck source=pipelines/common.bash
source "$recipes/common.bash" || exit 1

need_tools
run_forwarding_signals mpirun --bind-to none "$(command -v nmt-train)" "$@"
# TERM comes from scancel, or from a pre-emption, after which Slurm requeues the job itself.
if [[ $status == 75 && ${signal:-USR1} == USR1 ]]; then
  say "paused; requeueing job $SLURM_JOB_ID"
  scontrol requeue "$SLURM_JOB_ID"
fi
exit "$status"
