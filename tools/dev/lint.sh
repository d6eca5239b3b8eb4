#!/usr/bin/env bash
# Checks format and lint: clang-format, shellcheck and ruff on everything, and clang-tidy on each folder that changed.
# Also checks the order of the folders in lib/, and that no type in them is defined in two ways.
#
#   [LINT_BASE=REVISION] tools/dev/lint.sh COMPILER FLAG...
#
# A change is anything since LINT_BASE, by default the last commit that is 12 hours older than the newest.
# LINT_BASE=none checks every folder. `make lint` supplies the flags.
# shellcheck source=pipelines/common.bash
source "$(dirname "$(realpath "$0")")/../../pipelines/common.bash"

[[ ${1-} != --help ]] || show_help
cd "$PIPELINES/.."
work=build/lint
rm -rf $work && mkdir -p $work

files() { find lib tools tests pipelines .ci -type f -regextype posix-extended -regex "$1" | sort; }

step clang-format
files '.*\.(h|cpp|cu|cuh)' | xargs clang-format --dry-run --Werror

step includes
tools/dev/check-includes.sh

step shellcheck
files '.*\.(sh|bash|bats|sbatch)|\.ci/run' | xargs shellcheck --external-sources --source-path=SCRIPTDIR

step ruff
PATH=$PATH:$PWD/build/ruff/bin
command -v ruff >/dev/null || { python3 -m venv build/ruff && build/ruff/bin/pip install --quiet 'ruff==0.14.*'; }
files '.*\.py' | xargs ruff check --quiet --no-cache --line-length 120
files '.*\.py' | xargs ruff format --quiet --no-cache --line-length 120 --diff

changed_folders() {
  local base=${LINT_BASE:-}
  [[ -n $base ]] || base=$(git rev-list -1 --before="$(($(git log -1 --format=%ct) - 12 * 3600))" HEAD 2>/dev/null) || base=none
  if [[ ${base:-none} == none ]] || ! git diff --quiet "$base" -- .clang-tidy; then
    files '.*'
  else
    git diff --name-only --diff-filter=d "$base" && git ls-files --others --exclude-standard
  fi | { grep -E '\.(h|cpp|cu|cuh)$' || true; } | xargs -r dirname | sort -u
}

# These need the CUDA headers, and have a script of their own.
cuda_folders='^(lib/device/cuda|tests/gpu-sim)'

# clang-tidy spends most of its time in the standard headers, so a folder's files are checked as one unit.
# A file with a `main`, or one that Highway includes again for each instruction set, stands alone.
# It takes the folders on standard input, and prints the units.
list_units() {
  local folder file unit
  { grep -vE "$cuda_folders" || true; } | while read -r folder; do
    unit=$work/${folder//\//-}.cpp
    rm -f "$unit"
    for file in "$folder"/*.cpp; do
      [[ -f $file ]] || continue
      if [[ $file == */no_* ]] ||
        grep -qE '^int main|_WITH_MAIN|HWY_TARGET_INCLUDE|read_input\(|open_transport\(\) \{|has_identifier\(\) \{' "$file"; then
        echo "$file"
      else
        echo "#include \"$PWD/$file\"  // NOLINT(bugprone-suspicious-include)" >>"$unit"
      fi
    done
    [[ ! -f $unit ]] || echo "$unit"
  done
}

step "one definition"
mapfile -t units < <(find lib -type d | sort | list_units | grep -v '/no_')
tools/dev/check-definitions.sh "${units[@]}" -- "$@" -DHWY_COMPILE_ONLY_STATIC

step clang-tidy
changed_folders | list_units | xargs -r -P "$(nproc)" -I {} clang-tidy --quiet {} -- "$@" -Wno-error -DHWY_COMPILE_ONLY_STATIC 2>&1 |
  { grep -v ' warnings\? generated\.$' || true; }
if grep -qE "$cuda_folders" <<<"$(changed_folders)"; then make lint-cuda; fi
say "no findings"
