#!/usr/bin/env bash
# Installs built programs and plug-ins, with the recipes, the manual and bash completion; or removes them again.
#
#   [DESTDIR=DIR] PREFIX=DIR tools/dev/package/install.sh (FILE... | --remove)
#
# `make install` and `make uninstall` run it. No installed file names PREFIX, so the tree can be moved.
# shellcheck source=pipelines/common.bash
source "$(dirname "$0")/../../../pipelines/common.bash"

[[ ${1-} != --help ]] || show_help
[[ $# -gt 0 && -n ${PREFIX-} ]] || wrong_usage "give PREFIX, and the files to install"
umask 022
root=$(dirname "$PIPELINES")
top=$(realpath --canonicalize-missing --no-symlinks -- "${DESTDIR-}${PREFIX/#\~\//$HOME/}")
share=share/nmt-tools
# What was installed, so that it can be removed from a checkout of any later version.
list=$top/$share/installed.txt

# The folders that other software shares are left.
remove() {
  local path
  while IFS= read -r path; do rm -f -- "${top:?}/$path"; done <"$list"
  rm "$list"
  for path in "$top"/{lib,share,share/doc}/nmt-tools; do
    [[ ! -d $path ]] || find "$path" -type d -empty -delete
  done
}

# Each of these takes the path under PREFIX last.
announce() {
  mkdir -p "$top/"{"${1%/*}",$share}
  echo "$1" >>"$list"
}
copy() {
  announce "$2"
  install -m "$([[ -x $1 && $1 != *.so ]] && echo 755 || echo 644)" "$1" "$top/$2"
}
link() {
  announce "$2"
  ln -sfn "$1" "$top/$2"
}

install_programs() {
  local file name
  copy "$PIPELINES/../tools/dev/package/completion.bash" $share/completion.bash
  link ../$share/pipelines/train.sh bin/nmt-pipeline
  for file in "$@"; do
    if [[ $file == *.so ]]; then copy "$file" "lib/nmt-tools/${file##*/}"; else copy "$file" "bin/${file##*/}"; fi
  done
  [[ " ${*##*/} " != *' nmt-serve '* ]] || copy "$root/tools/dev/package/nmt-serve.service" lib/systemd/system/nmt-serve.service
  for name in nmt-pipeline "${@##*/}"; do
    [[ $name == *.so ]] || link ../../nmt-tools/completion.bash "share/bash-completion/completions/$name"
  done
}

install_recipes() {
  local file
  for file in "$PIPELINES"/{*,recipes/*,bench/*}; do
    case ${file##*/} in
      setup.sh) ;; # It works on a checkout.
      *) [[ ! -f $file ]] || copy "$file" "$share/${file#"$root"/}" ;;
    esac
  done
}

install_manual() {
  local file page path
  for file in "$root"/README.md "$root"/man/*.md; do copy "$file" "share/doc/nmt-tools/${file#"$root"/}"; done
  if ! command -v lowdown >/dev/null; then
    say "warning: without lowdown there are no man pages; read them as Markdown in $top/share/doc/nmt-tools/man"
    return
  fi
  for file in "$root"/man/*.md; do
    page=$(basename "$file" .md)
    path=share/man/man${page##*.}/$page
    announce "$path"
    lowdown -s -Tman -o "$top/$path" "$file"
  done
  link ../man7/nmt-pipelines.7 share/man/man1/nmt-pipeline.1
}

if [[ $1 == --remove ]]; then
  [[ -f $list ]] || die "nothing is installed in $top; give the PREFIX that make install had"
  [[ -w $list ]] || die "cannot write to $top; remove it as the user who installed it"
  remove
  say "removed from $top"
  exit 0
fi

for folder in "$top"/{bin,$share}; do
  { mkdir -p "$folder" 2>/dev/null && [[ -w $folder ]]; } || die "cannot write to $folder; use sudo, or make install PREFIX=~/.local"
done
[[ ! -f $list ]] || remove
install_programs "$@"
install_recipes
install_manual
if [[ -z ${DESTDIR-} ]]; then
  say "installed in $top; the recipes are in $top/$share/pipelines"
  [[ :$PATH: == *":$top/bin:"* ]] || say "add $top/bin to PATH"
fi
