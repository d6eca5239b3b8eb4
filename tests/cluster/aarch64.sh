#!/usr/bin/env bash
# Cross-compiles the unit tests for aarch64, and runs them under qemu. Debian's arm64 libraries are unpacked in DIR, not installed.
#
#   tests/cluster/aarch64.sh DIR [DOCTEST FLAG]...
# shellcheck source=pipelines/common.bash
source "$(dirname "$0")/../../pipelines/common.bash"

[[ ${1-} != --help ]] || show_help
(($# > 0)) || wrong_usage "give a folder to work in"
mkdir -p "$1"
work=$(realpath "$1")
root=$work/root libraries=$work/root/usr/lib/aarch64-linux-gnu
cd "$PIPELINES/.."

unpack_libraries() {
  local package packages apt=(apt-get -qq -o APT::Architecture=arm64 -o APT::Architectures=arm64 -o APT::Sandbox::User="$(id -un)"
    -o "Dir::State::Lists=$work/lists" -o "Dir::State::status=$work/status" -o "Dir::Cache=$work/cache")
  mkdir -p "$work"/{lists,cache/archives}/partial "$root/usr/lib"
  touch "$work/status"
  read -ra packages <<<"$(MPI=0 tools/dev/setup.sh --list build | grep -e '-dev$' | xargs) doctest-dev"
  "${apt[@]}" update
  "${apt[@]}" install --yes --download-only --no-install-recommends "${packages[@]}"
  ln -sfn usr/lib "$root/lib"
  for package in "$work"/cache/archives/*.deb; do dpkg-deb --fsys-tarfile "$package" | tar -C "$root" --extract --keep-directory-symlink; done
  # Absolute links would lead out to this machine's own files.
  find "$root" -type l -lname '/*' | while read -r link; do ln -sfn "$root$(readlink "$link")" "$link"; done
  touch "$work/unpacked"
}

[[ -f $work/unpacked ]] || unpack_libraries
env -u MAKEFLAGS -u MAKELEVEL make MPI=0 CUDA=0 BUILD="$work/build" CXX=aarch64-linux-gnu-g++ AR=aarch64-linux-gnu-ar \
  CPPFLAGS="--sysroot=$root" LDFLAGS="--sysroot=$root -L$libraries -Wl,-rpath-link,$libraries" "$work/build/unit-tests"
qemu-aarch64 -cpu neoverse-n1 -L "$root" "$work/build/unit-tests" "${@:2}"
