#!/usr/bin/env bats
# The Makefile and the scripts of tools/dev. Nothing of the product is compiled here.
load helpers

# A system whose package manager has nothing installed, and that installs by making a file.
without_packages() {
  mkdir fake
  printf '#!/bin/sh\nexit 1\n' >fake/dpkg-query
  printf '#!/bin/sh\ntouch "%s/installed"\n' "$PWD" >fake/apt-get
  chmod +x fake/*
  PATH=$PWD/fake:$PATH
}

# Apart from the make that runs these tests.
make_() { env -u MAKEFLAGS -u MAKELEVEL -u WERROR make -C "$ROOT" BUILD="$PWD/build" BIN="$PWD/bin" "$@"; }

@test "make: names the missing packages before it compiles, and stops only if a header is missing too" {
  without_packages
  run -2 make_ CUDA=0 CPPFLAGS=-nostdinc
  [[ $output == *"missing packages: "*libdnnl-dev*"apt-get install"* && $output != *error:* && ! -e installed ]]
  run -0 make_ "$PWD/build/packages-found"
  [[ $output == *"missing packages: "* && ! -e installed ]]
}

@test "make: a warning stops the build only with WERROR=1" {
  plain=$(make_ --dry-run all)
  [[ $plain != *-Werror* && $(make_ --dry-run all WERROR=1) == *-Werror* ]]
}

@test "setup: INSTALL=0 lists what is missing, and the tests need no browser" {
  without_packages
  INSTALL=0 run -0 "$ROOT/pipelines/setup.sh" build demo test
  [[ $output == *"missing packages: "*bats*gettext*libdnnl-dev* && $output != *chromium* && ! -e installed ]]
}

@test "lint: finds an include that points upward, or into a back end" {
  "$ROOT/tools/dev/check-includes.sh"
  for arrow in base:text/a.h text/formats:corpus/a.h comm:model/a.h checkpoint:corpus/a.h decode:device/cpu/a.h \
    train/update:device/cuda/a.h novel:base/a.h; do
    mkdir -p "lib/${arrow%:*}"
    printf '#include "base/error.h"\n#include "%s"\n' "${arrow#*:}" >"lib/${arrow%:*}/b.cpp"
    run -1 "$ROOT/tools/dev/check-includes.sh" lib
    [[ $output == *"lib/${arrow%:*}/b.cpp:2: includes ${arrow#*:}"* ]]
    rm -r lib
  done
}

@test "lint: finds a type that two files define differently" {
  # source_with MEMBER FUNCTION
  source_with() { printf 'struct Workspace { %s; ~Workspace() {} };\nvoid %s() { Workspace local; }\n' "$@"; }
  source_with 'int size' first >a.cpp
  source_with 'char* data' second >b.cpp
  run -1 "$ROOT/tools/dev/check-definitions.sh" a.cpp b.cpp -- -std=c++20
  [[ $output == *Workspace*"One Definition Rule"* ]]
  source_with 'int size' second >b.cpp
  "$ROOT/tools/dev/check-definitions.sh" a.cpp b.cpp -- -std=c++20
}
