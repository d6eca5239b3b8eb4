#!/usr/bin/env bash
# Lists the Debian or Ubuntu packages that a job lacks, and installs them through apt.
#
#   tools/dev/setup.sh [--list] build|test|browser|demo|install|deb|lint|bench|fuzz|cluster...
#
# INSTALL=0 only lists them, and --list prints all that the job needs.
# Open MPI is left out if MPI=0, or if there is an mpicxx already.
# shellcheck source=pipelines/common.bash
source "$(dirname "$(realpath "$0")")/../../pipelines/common.bash"

packages_for() {
  case $1 in
    build)
      echo g++ make libarchive-dev libcli11-dev libdnnl-dev libexpat1-dev libfmt-dev libgettextpo-dev libhwy-dev libhwloc-dev \
        libicu-dev libmicrohttpd-dev libsentencepiece-dev libsimdjson-dev libsqlite3-dev libtomlplusplus-dev libxxhash-dev \
        libzstd-dev nlohmann-json3-dev zlib1g-dev
      [[ ${CLD2-} == 0 ]] || echo libcld2-dev
      [[ ${HTML-} == 0 ]] || echo libgumbo-dev libmd4c-dev libyaml-dev
      [[ ${MPI-} == 0 ]] || command -v "${MPICXX:-mpicxx}" >/dev/null || echo libopenmpi-dev openmpi-bin
      ;;
    test)
      echo bats bzip2 curl doctest-dev dpkg-dev gettext iproute2 jq libboost-context-dev libxml2-utils lowdown nftables procps \
        sentencepiece socat xz-utils zip zstd
      ;;
    # For the test of the report's page, which is skipped without one. Ubuntu has Chromium only as a snap.
    browser) ! grep -qsx ID=debian /etc/os-release || echo chromium fonts-dejavu-core ;;
    demo) echo gettext ;;
    install) echo jq lowdown ;;
    deb) echo dpkg-dev ;;
    lint) echo clang-format clang-tidy doctest-dev git libboost-context-dev python3-venv shellcheck ;;
    bench) echo aapt gettext iproute2 jq python3-venv sentencepiece time xz-utils zip zstd ;;
    fuzz) echo bzip2 clang libclang-rt-dev xz-utils zip zstd ;;
    cluster) echo g++-aarch64-linux-gnu libmpich-dev mpich munge qemu-user slurm-client slurm-wlm-basic-plugins slurmctld slurmd ;;
    *) wrong_usage "there is no job named $1" ;;
  esac
}

[[ ${1-} != --help ]] || show_help
[[ ${1-} != --list ]] || { for job in "${@:2}"; do packages_for "$job"; done | xargs -n 1 && exit; }
wanted=$(for job in "$@"; do packages_for "$job"; done | xargs -n 1 | sort -u)

if ! command -v dpkg-query >/dev/null || ! command -v apt-get >/dev/null; then
  say "this system has no apt; make sure that it has its own versions of these Debian packages: $(xargs <<<"$wanted")"
  exit 0
fi

missing=()
for package in $wanted; do
  [[ $(dpkg-query --show --showformat '${db:Status-Status}' "$package" 2>/dev/null) == installed* ]] || missing+=("$package")
done
((${#missing[@]} > 0)) || exit 0
say "missing packages: ${missing[*]}"
if [[ ${INSTALL-} == 0 ]]; then
  say "to install them: sudo apt-get install ${missing[*]}"
  exit 0
fi

as_root=()
if ((EUID != 0)); then
  command -v sudo >/dev/null || die "installing them needs root, and there is no sudo; ask for: apt-get install ${missing[*]}"
  as_root=(sudo)
fi
apt=("${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=120)
"${apt[@]}" update || say "some package lists could not be updated; trying with the others"
"${apt[@]}" install --yes --no-install-recommends "${missing[@]}" >/dev/null ||
  die "apt could not install them; Debian 12 and Ubuntu 24.04 or later have them all"
