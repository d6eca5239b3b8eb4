#!/usr/bin/env bats
# make install, make uninstall and the Debian package.
load training

# Nothing is built or fetched here: `make test` has done that.
make_() { make -C "$ROOT" CUDA=0 INSTALL=0 MAKE=true "$@"; }

setup_file() { make_ install DESTDIR="$BATS_FILE_TMPDIR/staged" PREFIX='/opt/my tools'; }

TOP="$BATS_FILE_TMPDIR/staged/opt/my tools"

# offers WORD...: what bash completion offers for the last word.
offers() {
  # shellcheck disable=SC2016 # The inner shell expands it.
  PATH=$TOP/bin:$PATH bash -c 'source "$0/share/bash-completion/completions/$1" && complete -p "$1" >/dev/null &&
    COMP_WORDS=("$@") COMP_CWORD=$(($# - 1)) && _nmt_complete "$1" "${*: -1}" "${*: -2:1}" && echo "${COMPREPLY[*]}"' "$TOP" "$@"
}

@test "install: has every tool and page, and the recipes work with neither the checkout nor PREFIX on PATH" {
  for source in "$ROOT"/tools/nmt-*.cpp; do "$TOP/bin/$(basename "$source" .cpp)" --version; done
  for source in "$ROOT"/man/*.md; do
    page=$(basename "$source" .md)
    grep -q '^\.TH' "$TOP/share/man/man${page##*.}/$page"
  done
  [[ -z $(find "$TOP" -xtype l) && -z $(find "$TOP" -not -perm -o=r) ]]
  grep '^ExecStart=nmt-serve ' "$TOP/lib/systemd/system/nmt-serve.service"
  number_pairs 300 1 >pairs.tsv
  PATH=/usr/bin:/bin run -0 "$TOP/bin/nmt-pipeline" pairs.tsv -o out -- "${MODEL[@]}" --max-updates 5
  [[ $output == *'BLEU '* ]]
  [[ $("$TOP/bin/nmt-pipeline" --help) == *'  nmt-pipeline corpus.en'* && $("$TOP/bin/nmt-pipeline" --version) == 'nmt-pipeline '[0-9]* ]]
  for recipe in "$TOP"/share/nmt-tools/pipelines/{,bench/}*.sh; do [[ $("$recipe" --help) == ?* ]]; done
  [[ $(PATH=/usr/bin:/bin "$TOP/share/nmt-tools/pipelines/scaling.sh" --data out/shards/train --ranks 1 --batch-tokens 50 --batches 1 \
    --warm-up 1 -- --arch tiny --layers 1 --device cpu) == *'| 100% |'* ]]
}

@test "install: completion offers the flags, subcommands and choices of --help" {
  [[ $(offers nmt-score --comp) == '--compound-split --compare' && $(offers nmt-score ref --tokenize '') == '13a none char zh auto' ]]
  [[ $(offers nmt-shard d) == dump && $(offers nmt-shard inspect --j) == --json && -z $(offers nmt-shard --j) ]]
  [[ $(offers nmt-bpe --drop) == --dropout && $(offers nmt-train --out) == '--output '* && $(offers nmt-train --warmup '') == auto ]]
  [[ $(offers nmt-pipeline --max-) == '--max-words --max-ratio --max-word-chars' && $(offers nmt-pipeline a -- --max-t) == --max-time ]]
  [[ $(offers nmt-train -- | wc -w) == "$(nmt-train --help | grep -cE '^ +(-[a-z], *)?--')" ]]
}

@test "uninstall: removes what was installed, as a new version does, and nothing else" {
  cp -a "$TOP" moved
  touch moved/bin/nmt-mine
  PREFIX=moved "$ROOT/tools/dev/package/install.sh" "$ROOT/bin/nmt-score"
  [[ $(cd moved/bin && echo *) == 'nmt-mine nmt-pipeline nmt-score' ]]
  make_ uninstall PREFIX="$PWD/moved"
  [[ $(find moved -not -type d) == moved/bin/nmt-mine && -z $(find moved -name nmt-tools) ]]
  run -2 make_ uninstall PREFIX="$PWD/moved"
  [[ $output == *'nothing is installed'* ]]
}

@test "deb: depends on the tools' libraries and the recipes' programs, and only suggests CUDA" {
  command -v dpkg-shlibdeps >/dev/null || skip "dpkg-dev is not installed"
  echo 'int multiply() { return 0; }' | g++ -x c++ - -shared -Wl,-soname,libcublasLt.so.99 -o libcublasLt.so
  echo 'int multiply(); int open_gpu() { return multiply(); }' | g++ -x c++ - -shared -fPIC -L. -lcublasLt -o libnmt-cuda.so
  "$ROOT/tools/dev/package/deb.sh" out 1.2.3 "$ROOT/bin/nmt-train" libnmt-cuda.so
  package=$(echo out/nmt-tools_1.2.3_*.deb)
  depends=$(dpkg-deb --field "$package" Depends)
  [[ $depends == *libdnnl*libzstd*jq* && $depends != *libcublas* && ($depends == *openmpi-bin* || ${MPI-} == 0) ]]
  [[ $(dpkg-deb --field "$package" Suggests) == *libcublaslt99* ]]
  [[ $(dpkg-deb --contents "$package" | awk '{ print $2 }' | sort -u) == root/root ]]
  dpkg-deb --raw-extract "$package" tree
  cd tree
  md5sum --quiet --check DEBIAN/md5sums
  [[ -f usr/lib/nmt-tools/libnmt-cuda.so && -f usr/share/man/man1/nmt-pipeline.1.gz && -z $(find . -xtype l) ]]
  [[ $(PATH=/usr/bin:/bin usr/bin/nmt-pipeline --version) == nmt-pipeline* ]]
}
