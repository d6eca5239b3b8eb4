#!/usr/bin/env bash
# Checks that no two sources define one type differently, which lets the linker pick either one's methods for both.
#
#   tools/dev/check-definitions.sh SOURCE... -- COMPILER_FLAG...
#
# GCC sees that only when it links with -flto. This link is partial (-r), so no machine code is generated.
# shellcheck source=pipelines/common.bash
source "$(dirname "$(realpath "$0")")/../../pipelines/common.bash"

[[ ${1-} != --help ]] || show_help
sources=()
while [[ $1 != -- ]]; do sources+=("$1") && shift; done
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# shellcheck disable=SC2016 # The inner shell expands them.
printf '%s\n' "${sources[@]}" | xargs -P "$(nproc)" -I {} \
  bash -c 'g++ "${@:2}" -Wno-error -Wno-subobject-linkage -O0 -flto -c "$1" -o "$0/${1//\//-}.o"' "$work" {} "${@:2}"
g++ -flto -Wodr -Werror=odr -Werror=lto-type-mismatch -r "$work"/*.o -o "$work/linked"
