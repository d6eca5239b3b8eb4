#!/usr/bin/env bash
# Prints English-German pairs from this machine's translated software messages.
#
#   pipelines/messages.sh WORK_DIR
#
# With under 30,000 pairs at hand, it unpacks some translation packages in WORK_DIR/nmt-packages; they are not installed.
# LOCALE_DIRS, a list with colons, replaces the folders that are searched.
# shellcheck source=pipelines/common.bash
source "$(dirname "$0")/common.bash"

[[ ${1-} != --help ]] || show_help
(($# == 1)) || wrong_usage "give one folder to work in"
need_tools
mkdir -p -- "$1/nmt-packages"
packages=$(realpath -- "$1/nmt-packages")
lock "$packages"
work=$(mktemp -d "$packages/${PARTIAL}XXXXXX")
trap 'rm -rf "$work"' EXIT
IFS=: read -ra roots <<<"${LOCALE_DIRS:-/usr/share/locale:/usr/share/locale-langpack}"

# The iso_* catalogues list names of places and languages, which are not sentences.
read_catalogues() {
  local file
  { find -L "${roots[@]}" "$packages" -path '*/de/LC_MESSAGES/*.mo' -not -name 'iso[_-]*' 2>/dev/null || true; } | LC_ALL=C sort |
    while IFS= read -r file; do
      msgunfmt "$file" 2>/dev/null | nmt-clean --format po --max-words 30 --max-ratio 3 2>/dev/null || true
    done | awk -F '\t' '$1 != $2 && !seen[$0]++'
}

# With package lists of its own, apt needs no root.
unpack_packages() {
  local package apt=(apt-get -qq -o "Dir::State::Lists=$work/lists" -o "Dir::Cache=$work/cache" -o APT::Sandbox::User="$(id -un)")
  command -v apt-get >/dev/null || return 0
  mkdir -p "$work/lists/partial" "$work/cache" "$work/downloads"
  "${apt[@]}" update >&2 || true
  for package in libc-l10n gnupg-l10n util-linux-locales binutils-common gcc-12-locales gcc-14-locales coreutils git \
    language-pack-de-base; do
    (cd "$work/downloads" && "${apt[@]}" download "$package" 2>/dev/null && dpkg-deb --extract "$package"_*.deb "$packages") || continue
    say "unpacked $package"
  done
}

read_catalogues >"$work/messages.tsv"
if (($(wc -l <"$work/messages.tsv") < 30000)); then
  say "this machine has only $(wc -l <"$work/messages.tsv") translated messages; fetching more"
  unpack_packages
  read_catalogues >"$work/messages.tsv"
fi
pairs=$(wc -l <"$work/messages.tsv")
((pairs >= 2000)) || die "only $pairs German messages were found; install German translations of some programs, such as git and coreutils"
((pairs >= 30000)) || say "warning: only $pairs messages were found, so the translator will be weak"
cat "$work/messages.tsv"
