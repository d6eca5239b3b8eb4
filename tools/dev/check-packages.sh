#!/usr/bin/env bash
# Names the packages that a build lacks, before the compiler stumbles over them. Plain `make` runs it once.
#
#   tools/dev/check-packages.sh SOURCE... -- COMPILER FLAG...
#
# It fails only if the compiler lacks a header too, as the libraries may come from elsewhere than the system's packages.
# shellcheck source=pipelines/common.bash
source "$(dirname "$(realpath "$0")")/../../pipelines/common.bash"

[[ ${1-} != --help ]] || show_help
cd "$PIPELINES/.."
mapfile -t sources < <(find lib -name '*.h' -not -path 'lib/device/cuda/*')
while [[ $1 != -- ]]; do sources+=("$1") && shift; done

missing=$(INSTALL=0 tools/dev/setup.sh build 2>&1)
[[ -n $missing ]] || exit 0
printf '%s\n' "$missing" >&2
# The headers of intrinsics depend on the processor, and come with the compiler.
sed -n '/intrin\|arm_/d; s/^#include \(<.*>\).*/#if !__has_include(\1)\n#error\n#endif/p' "${sources[@]}" |
  "${@:2}" -E -x c++ - >/dev/null 2>&1 || die "the build needs them; install them, or let tools/dev/setup.sh build do so"
