#!/usr/bin/env bats
# The tools under the kernel's real limits, in a cgroup of our own below the one that we are in. It needs root.
load ../cli/training

setup_file() {
  ((EUID == 0)) || skip "needs root"
  cd "$DATA" || return
  # Made-up words, so that the models have a usual vocabulary.
  awk 'BEGIN { for (i = 0; i < 3000 * 50; i++) { state = (state * 16807 + 1) % 2147483647
    printf "w%d%s", state % 8000, i % 50 == 49 ? "\n" : i % 50 == 24 ? "\t" : " " } }' | nmt-shard -o train
}

# limited CONTROLLER V1_FILE V1_VALUE V2_FILE V2_VALUE COMMAND...
limited() {
  local group status=0 file=$2 value=$3
  group=$(awk -F : -v name="$1" '$2 ~ "(^|,)" name "(,|$)" { print "/sys/fs/cgroup/" name $3 }' /proc/self/cgroup)
  [[ -n $group ]] || group=/sys/fs/cgroup$(sed -n 's/^0:://p' /proc/self/cgroup) file=$4 value=$5
  group=$group/nmt-test$$
  mkdir "$group"
  # shellcheck disable=SC2016 # The inner shell expands them.
  { echo "$value" >"$group/$file" && bash -c 'echo $$ >"$0/cgroup.procs" && exec "$@"' "$group" "${@:6}"; } || status=$?
  rmdir "$group"
  return $status
}

in_250_mb() { limited memory memory.limit_in_bytes 250000000 memory.max 250000000 "$@"; }
on_one_core() { limited cpu cpu.cfs_quota_us 100000 cpu.max '100000 100000' "$@"; }

@test "cgroups: in 250 MB, small trains, validates, saves and resumes" {
  command=(nmt-train --data "$DATA/train" --valid "$DATA/train" --arch small --device cpu --max-updates 3 --batch-tokens 2000 -o run)
  run -75 in_250_mb "${command[@]}" --stop-after 2
  in_250_mb "${command[@]}"
  [[ -f run/ckpt-00000003.safetensors ]]
}

@test "cgroups: in 250 MB, base is refused with what it needs, and auto takes a model that fits" {
  run -1 in_250_mb nmt-train --data "$DATA/train" --arch base --device cpu --max-updates 1 -o run
  [[ $output =~ needs\ [0-9.]+\ [MG]B.*limit\ is\ 250\ MB ]]
  run -0 in_250_mb nmt-train --data "$DATA/train:500" --device cpu --max-epochs 100 -o run --dry-run
  [[ $output == *"would need more memory"* ]]
}

@test "cgroups: in 250 MB, 400 MB of text are shuffled" {
  head -n 4000000 <(yes "$(seq -s ' ' 36)") >large
  [[ $(in_250_mb nmt-shuffle large --temp-dir . | wc -l) == 4000000 ]]
}

@test "cgroups: a quota of one core gives one thread, and no advice to use more" {
  run -0 on_one_core nmt-train --data "$DATA/train" --layers 1 --width 32 --device cpu --max-updates 1 -o run
  [[ $output == *"1 thread on"* && $output != *idle* ]]
}
