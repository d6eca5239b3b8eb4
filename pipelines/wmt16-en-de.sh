#!/usr/bin/env bash
# Trains English-to-German on WMT16 with 32,768 joint subwords, and scores it on newstest2014.
#
#   [RECIPE=base|big] pipelines/wmt16-en-de.sh [FOLDER] [-o DIR] [PIPELINE OPTION]... [-- NMT-TRAIN FLAGS]
#
# `base`, the default, is OpenSeq2Seq's recipe, and `big` that of Ott et al. 2018; see pipelines/recipes.
# FOLDER has train, newstest2013 and newstest2014, each as .en and .de, perhaps compressed. Without it the corpus
# (1.7 GB) is downloaded into DIR/download. DIR is build/wmt16-en-de by default.
#
# Example:
#   RECIPE=big pipelines/wmt16-en-de.sh -o wmt --ranks 8
# shellcheck source=pipelines/common.bash
source "$(dirname "$0")/common.bash"

# unpack URL MEMBER...: tar is given no path, as it takes a colon for a host and a backslash for an escape.
unpack() {
  local archive=$folder/${1##*/}
  [[ -f $archive ]] || download "$1" "$archive"
  env -C "$unpacked" tar --extract --gzip --file - "${@:2}" <"$archive"
}

sgml_text() { sed -n 's|^<seg id="[0-9]*">\(.*\)</seg>.*|\1|p' "$1"; }

# The files are made in a folder of this script's own. They take the place of none in DIR/download.
fetch() {
  local file language unpacked=$folder/${PARTIAL}unpacked
  local parts=(training/europarl-v7.de-en commoncrawl.de-en training-parallel-nc-v11/news-commentary-v11.de-en)
  mkdir -p -- "$folder"
  lock "$folder"
  mkdir -p -- "$unpacked"
  unpack https://www.statmt.org/wmt13/training-parallel-europarl-v7.tgz "${parts[0]}".{en,de}
  unpack https://www.statmt.org/wmt13/training-parallel-commoncrawl.tgz "${parts[1]}".{en,de}
  unpack https://data.statmt.org/wmt16/translation-task/training-parallel-nc-v11.tgz "${parts[2]}".{en,de}
  unpack https://data.statmt.org/wmt16/translation-task/dev.tgz dev/newstest2013.{en,de} dev/newstest2014-deen-ref.{en,de}.sgm
  parts=("${parts[@]/#/"$unpacked"/}")
  for language in en de; do
    mv "$unpacked/dev/newstest2013.$language" "$unpacked"
    sgml_text "$unpacked/dev/newstest2014-deen-ref.$language.sgm" >"$unpacked/newstest2014.$language"
    cat "${parts[@]/%/.$language}" >"$unpacked/train.$language"
    (($(wc -l <"$unpacked/train.$language") == 4562102)) || die "the corpus should have 4,562,102 lines; remove $folder/*.tgz, and try again"
  done
  for file in {newstest2013,newstest2014,train}.{en,de}; do
    [[ ! -e $folder/$file ]] || cmp -s "$unpacked/$file" "$folder/$file" || die "$folder/$file would be overwritten; move it away"
    mv "$unpacked/$file" "$folder"
  done
  rm -r "$unpacked"
}

parse_corpus_arguments build/wmt16-en-de "$@"
case ${RECIPE:-base} in
  base) config=openseq2seq-base decoding=(--average 5 --translate '--length-norm gnmt --length-penalty 0.6') ;;
  big) config=ott-big-en-de decoding=(--average 10 --translate '--length-penalty 0.6') ;;
  *) wrong_usage "RECIPE must be base or big" ;;
esac
if [[ -z $folder ]]; then
  folder=$dir/download
  [[ -f $folder/train.de ]] || fetch
fi
train_on_folder train newstest2013 newstest2014 --vocab-size 32768 --keep-duplicates "${decoding[@]}" -- \
  --config "$PIPELINES/recipes/$config.toml"
