#!/usr/bin/env bash
# Packs built programs and plug-ins as FOLDER/nmt-tools_VERSION_ARCHITECTURE.deb, for this release of the system.
#
#   [DEBFULLNAME=NAME DEBEMAIL=ADDRESS] tools/dev/package/deb.sh FOLDER VERSION FILE...
#
# `make deb` runs it. It needs no root.
# shellcheck source=pipelines/common.bash
source "$(dirname "$0")/../../../pipelines/common.bash"

[[ ${1-} != --help ]] || show_help
(($# >= 3)) || wrong_usage "give a folder, a version and the files to pack"
command -v dpkg-shlibdeps >/dev/null || die "dpkg-shlibdeps is missing; install dpkg-dev, or use make install"
command -v lowdown >/dev/null || die "lowdown is needed for the man pages; install it"
umask 022
version=$2 architecture=$(dpkg --print-architecture)
mkdir -p -- "$1"
package=$(realpath -- "$1")/nmt-tools_${version}_$architecture.deb
work=$(mktemp -d)
trap 'rm -rf "$work" "$package.partial"' EXIT

DESTDIR=$work/tree PREFIX=/usr "$PIPELINES/../tools/dev/package/install.sh" "${@:3}"
cd "$work"
rm tree/usr/share/nmt-tools/installed.txt # dpkg keeps its own list.
mapfile -t programs < <(find tree/usr/bin -type f)
mapfile -t plugins < <(find tree/usr -name '*.so')
strip --strip-unneeded "${programs[@]}" "${plugins[@]}"
find tree/usr/share/man -type f -exec gzip -9n {} +
find tree/usr/share/man -type l | while IFS= read -r page; do ln -s "$(readlink "$page").gz" "$page.gz" && rm "$page"; done

# The plug-in is loaded only where there is a GPU, so its libraries are suggested, under Debian's names for them.
mkdir debian tree/DEBIAN
touch debian/control
libraries=$(dpkg-shlibdeps --warnings=0 -O "${programs[@]}")
# What the recipes call, beyond the packages that every system has.
depends="${libraries#shlibs:Depends=}, ca-certificates, curl, gettext, iproute2, jq"
[[ $libraries != *libopenmpi* ]] || depends+=", openmpi-bin"
suggests=bash-completion
for plugin in "${plugins[@]}"; do
  suggests+=$(objdump -p "$plugin" | awk '$1 == "NEEDED" && $2 ~ /^libcu/ { sub(/\.so\./, "", $2); printf ", %s", tolower($2) }')
  suggests+=", libnccl2"
done

cat >tree/DEBIAN/control <<CONTROL
Package: nmt-tools
Version: $version
Architecture: $architecture
Maintainer: ${DEBFULLNAME:-nmt-tools maintainers} <${DEBEMAIL:-nmt-tools@localhost}>
Installed-Size: $(du -sk --apparent-size tree/usr | cut -f 1)
Depends: $depends
Suggests: $suggests
Section: science
Priority: optional
Description: small Unix programs that train translation models
 They clean parallel text, learn subword pieces, train a model on one machine
 or many, translate with it, and score the result. nmt-pipeline chains them.
CONTROL
(cd tree && find usr -type f -print0 | sort -z | xargs -0 md5sum) >tree/DEBIAN/md5sums
dpkg-deb --root-owner-group -Zgzip -z6 --build tree "$package.partial" >/dev/null
mv "$package.partial" "$package"
say "made $package; install it with: sudo apt-get install $(printf %q "$package")"
