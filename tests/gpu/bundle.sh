#!/usr/bin/env bash
# Packs gpu-check.sh with its programs, and with all their libraries but those of CUDA and of the C library.
#
#   tests/gpu/bundle.sh FOLDER ARCHIVE
#
# FOLDER has a bin/ of programs that were built without MPI. `make gpu-check-bundle` makes it, and runs this.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT
top=$stage/gpu-check
mkdir -p "$top"/{bin,lib,tests/gpu}
cp "$1"/bin/* "$top/bin"
strip "$top"/bin/*
ldd "$top"/bin/* | awk '$2 == "=>" && $1 !~ /^lib(c|m|dl|rt|pthread|cu[a-zA-Z]*)\.so/ { print $3 }' | sort -u |
  xargs cp --dereference --target-directory "$top/lib"
cp "$here/check.sh" "$top/tests/gpu"
cp "$here/launches.awk" "$top/tests/gpu"
cat >"$top/run" <<'SCRIPT'
#!/bin/sh
top=$(cd "$(dirname "$0")" && pwd)
LD_LIBRARY_PATH=$top/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH} exec "$top/tests/gpu/check.sh" "$@"
SCRIPT
chmod +x "$top/run"
tar -C "$stage" -czf "$2.part" gpu-check
mv "$2.part" "$2"
echo "$2: $(du -m "$2" | cut -f 1) MB; unpack it, and start gpu-check/run"
