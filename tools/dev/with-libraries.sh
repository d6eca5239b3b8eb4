#!/usr/bin/env bash
# Runs a command once the build has its libraries: the system's if they are there or can be installed, or else those of
# conda-forge, which need no root. These go in the folder build/conda, and nothing outside it is changed.
#
#   [CONDA=1] tools/dev/with-libraries.sh JOB... -- COMMAND...
#
# The jobs are those of setup.sh. CONDA=1 takes conda-forge's in any case. It needs micromamba, mamba or conda on PATH.
# shellcheck source=pipelines/common.bash
source "$(dirname "$(realpath "$0")")/../../pipelines/common.bash"

[[ ${1-} != --help ]] || show_help
setup=$PIPELINES/../tools/dev/setup.sh
prefix=$(realpath -m "$PIPELINES/../build/conda")
jobs=()
while [[ ${1---} != -- ]]; do jobs+=("$1") && shift; done
(($# > 1)) || wrong_usage "give the command after --"
shift

# A sudo that wants a password is tried only for those who may use it.
can_install() { ((EUID == 0)) || sudo -n true 2>/dev/null || [[ " $(id -Gn) " =~ \ (sudo|wheel|admin)\  ]]; }

system_will_do() {
  [[ ${CONDA-} != 1 && ! -d $prefix ]] || return 1
  [[ ${INSTALL-} == 0 ]] || { command -v apt-get >/dev/null && { can_install || [[ -z $(INSTALL=0 "$setup" "${jobs[@]}" 2>&1) ]]; }; }
}

if system_will_do; then
  "$setup" "${jobs[@]}"
  exec "$@"
fi

# conda-forge has no CLD2, and no md4c for Markdown.
# A cluster's own MPI is taken if it has one; this linker does not find what that needs in turn.
packages=('gxx=14' make cli11 expat fmt gettext-tools icu libarchive libgettextpo-devel libhwloc libhwy libmicrohttpd
  libsentencepiece libsqlite nlohmann_json onednn simdjson tomlplusplus xxhash zlib zstd)
[[ ${MPI-} == 0 ]] || command -v "${MPICXX:-mpicxx}" >/dev/null || packages+=(openmpi)
if [[ ! -f $prefix/settings.mk ]]; then
  installer=$(command -v micromamba mamba conda | head -n 1) || true
  [[ -n $installer ]] || die "the libraries are missing, and apt cannot install them here; put micromamba, mamba or conda on PATH, which needs no root"
  say "installing the compiler and libraries from conda-forge in $prefix"
  rm -rf "$prefix/env"
  CONDA_PKGS_DIRS=$prefix/downloads MAMBA_ROOT_PREFIX=$prefix/root \
    "$installer" create --yes --quiet --prefix "$prefix/env" --override-channels --channel conda-forge "${packages[@]}" ||
    { rm -rf "$prefix" && die "they could not be installed; check the network and the free disk space"; }
  rm -rf "$prefix/downloads"
  cat >"$prefix/settings.mk" <<MAKE
CXX := $prefix/env/bin/g++
BUILD := build/conda/objects
CPPFLAGS += -isystem $prefix/env/include
LDFLAGS += -L$prefix/env/lib -Wl,-rpath,$prefix/env/lib -Wl,--allow-shlib-undefined
LDLIBS += -liconv
MPICXX := $(PATH=$PATH:$prefix/env/bin command -v "${MPICXX:-mpicxx}" || true)
INSTALL := 0
CLD2 := 0
HTML := 0
MAKE
fi
PATH=$prefix/env/bin:$PATH exec "$@"
