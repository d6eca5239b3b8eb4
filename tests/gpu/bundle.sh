#!/usr/bin/env bash
# Packs check.sh with its programs, and with all their libraries but CUDA's.
#
#   tests/gpu/bundle.sh ARCHIVE PLUGIN PROGRAM...
#
# The programs were built without MPI. `make gpu-check-bundle` builds them, and runs this. $PAIRS names text to pack too.
# $MISSING_ARCHS is how many fewer architectures than the default the plug-in has.
set -euo pipefail
root=$(cd "$(dirname "$0")/../.." && pwd)
archive=$1 plugin=$2 programs=("${@:3}")
most_bytes=28000000
stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT
top=$stage/gpu-check
mkdir -p "$top"/{bin,libexec,lib/nmt-tools,libc,tests/gpu,tests/peers}

# Where the tools of an installed copy look for it.
strip -o "$top/lib/nmt-tools/libnmt-cuda.so" "$plugin"
readelf -d "$plugin" | grep -o 'libcublasLt[^]]*' >"$top/cublas-name"
loader=$(readelf -l "${programs[0]}" | sed -n 's/.*interpreter: \(.*\)]/\1/p')
cp --dereference "$loader" "$top/libc/ld.so"
# The driver and cuBLASLt ask for the last three, which must be of the same C library.
libc=$(ldd "${programs[0]}" | awk '$1 == "libc.so.6" { print $3 }')
cp --dereference "${libc%/*}"/lib{c.so.6,m.so.6,dl.so.2,rt.so.1,pthread.so.0} "$top/libc"
ldd "${programs[@]}" "$plugin" | awk '$2 == "=>" && $1 !~ /^lib(c|m|dl|rt|pthread|cublas[a-zA-Z]*)\.so/ { print $3 }' |
  sort -u | xargs cp --dereference --target-directory "$top/lib"

# ICU's data would take half of the kit. The tools need only its rules for sentences, and its tables of characters
# and languages.
shrink_icu_data() {
  local version=${1##*.}
  local data=$stage/icudt${version}l.dat
  objcopy --output-target binary --only-section .rodata "$1" "$data"
  PATH=$PATH:/usr/sbin
  icupkg --list "$data" | grep -vE -e '^(brkitr/([a-zA-Z_]+\.res|(sent|char).*\.brk)|uemoji\.icu)$' \
    -e '^((lang/)?(en|root|pool|res_index)|likelySubtags|metadata|keyTypeData)\.res$' >"$stage/unused.txt"
  icupkg --remove "$stage/unused.txt" --ignore-deps "$data" 2>/dev/null
  genccode --quiet --assembly gcc --entrypoint "icudt$version" --destdir "$stage" "$data"
  cc -shared -fPIC -Wl,-soname,"${1##*/}" "$stage/icudt${version}l_dat.S" -o "$1"
}
shrink_icu_data "$top"/lib/libicudata.so.*

# Only our own programs get our libraries, which might not suit the host's shell or Python.
for program in "${programs[@]}"; do
  if [[ $program != "${programs[0]}" && $program -ef ${programs[0]} ]]; then
    ln "$top/libexec/${programs[0]##*/}" "$top/libexec/${program##*/}"
  else
    strip -o "$top/libexec/${program##*/}" "$program"
  fi
  cat >"$top/bin/${program##*/}" <<'SCRIPT'
#!/bin/sh
top=${0%/*}/..
program=$top/libexec/${0##*/}
path=$top/lib${GPU_CHECK_CUDA_PATH:+:$GPU_CHECK_CUDA_PATH}${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
[ -z "$GPU_CHECK_OWN_LIBC" ] || exec "$top/libc/ld.so" --library-path "$top/libc:$path" "$program" "$@"
LD_LIBRARY_PATH=$path exec "$program" "$@"
SCRIPT
  chmod +x "$top/bin/${program##*/}"
done

cp "$root"/tests/gpu/{check.sh,steps.sh,common.bash,launches.awk} "$top/tests/gpu"
cp "$root"/tests/peers/torch_{gpu_speed,models}.py "$top/tests/peers"
cp -r "$root/tests/fixtures" "$top/tests"
cp "$root/tests/gpu/run.sh" "$top/run"
[[ -z ${PAIRS-} ]] || cp "$PAIRS" "$top/pairs.tsv"

tar -C "$stage" -czf "$stage/packed" gpu-check
bytes=$(stat -c %s "$stage/packed")
((bytes <= most_bytes)) || { echo "bundle.sh: the kit has $bytes bytes, over $most_bytes; pack less text, or fewer CUDA_ARCHS" >&2 && exit 1; }
# A kit for fewer cards than the default, as CI packs, must leave room for the others. Each is counted as
# large as all the GPU code that this kit has, with its PTX.
objcopy --output-target binary --only-section .nv_fatbin "$plugin" "$stage/gpu-code"
usual=$((bytes + ${MISSING_ARCHS:-0} * $(gzip -c "$stage/gpu-code" | wc -c)))
((usual <= most_bytes)) || { echo "bundle.sh: with the default CUDA_ARCHS the kit may have $usual bytes, over $most_bytes; make it smaller" >&2 && exit 1; }
mv "$stage/packed" "$archive"
echo "$archive: $((bytes / 1000000)).$((bytes / 100000 % 10)) MB; unpack it, and start gpu-check/run RESULTS"
