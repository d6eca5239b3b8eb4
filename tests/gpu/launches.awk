# Sums the last update of a launch log by kernel, and gives the bound that it puts on an H100's speed.
# With -v measured=1 it adds each kernel's measured time and rates, and its share of the H100's 3 TB/s or of -v peak=BYTES.
BEGIN { FS = "\t"; if (!peak) peak = 3e12 }
$0 == "# update" { kinds = 0; split("", count); split("", flops); split("", bytes); split("", bound); split("", taken) }
/^#/ { next }
{
  if (!($1 in count)) order[++kinds] = $1
  count[$1]++; flops[$1] += $2; bytes[$1] += $3; taken[$1] += $4
  bound[$1] += ($2 / 790e12 > $3 / 3e12 ? $2 / 790e12 : $3 / 3e12) + 3e-6
}
END {
  printf "%-20s %8s %9s %8s %9s%s\n", "kernel", "launches", "GFLOP", "MB", "bound ms", measured ? "  taken ms  TFLOP/s     GB/s  of peak" : ""
  for (i = 1; i <= kinds; i++) {
    k = order[i]
    printf "%-20s %8d %9.1f %8.1f %9.3f", k, count[k], flops[k] / 1e9, bytes[k] / 1e6, bound[k] * 1e3
    if (measured && taken[k] > 0) {
      printf " %9.3f %8.1f %8.0f %7.0f%%", taken[k] * 1e3, flops[k] / taken[k] / 1e12, bytes[k] / taken[k] / 1e9, 100 * bytes[k] / taken[k] / peak
    }
    printf "\n"
    launches += count[k]; all_flops += flops[k]; all_bytes += bytes[k]; seconds += bound[k]
  }
  printf "%-20s %8d %9.1f %8.1f %9.3f\n", "all", launches, all_flops / 1e9, all_bytes / 1e6, seconds * 1e3
  printf "upper bound on an H100: %d target tokens/s\n", 16384 / seconds
}
