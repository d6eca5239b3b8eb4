# Sums one update of a launch log by kernel: what lies between the second verdict on a gradient and the third.
# The bound charges each launch 3 microseconds and the time of its FLOPs or its bytes at an H100's peak.
# With -v measured=1 it adds each kernel's measured time and rates, and its share of the card's bandwidth.
BEGIN { FS = "\t" }
/^# peak / { peak = substr($0, 8) }
/^#/ { next }
verdicts == 2 {
  if (!($1 in count)) order[++kinds] = $1
  count[$1]++; flops[$1] += $2; bytes[$1] += $3; taken[$1] += $4
  bound[$1] += ($2 / 790e12 > $3 / 3e12 ? $2 / 790e12 : $3 / 3e12) + 3e-6
}
$1 == "judge" { verdicts++ }
END {
  order[kinds + 1] = "all"
  printf "%-24s %8s %9s %8s %9s%s\n", "kernel", "launches", "GFLOP", "MB", "bound ms", measured ? "  taken ms  TFLOP/s     GB/s  of peak" : ""
  for (i = 1; i <= kinds + 1; i++) {
    k = order[i]
    printf "%-24s %8d %9.1f %8.1f %9.3f", k, count[k], flops[k] / 1e9, bytes[k] / 1e6, bound[k] * 1e3
    if (measured && taken[k] > 0) {
      printf " %9.3f %8.1f %8.0f %7.0f%%", taken[k] * 1e3, flops[k] / taken[k] / 1e12, bytes[k] / taken[k] / 1e9, 100 * bytes[k] / taken[k] / peak
    }
    printf "\n"
    count["all"] += count[k]; flops["all"] += flops[k]; bytes["all"] += bytes[k]; bound["all"] += bound[k]; taken["all"] += taken[k]
  }
  exit verdicts < 3
}
