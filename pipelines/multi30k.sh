#!/usr/bin/env bash
# Trains and scores English-to-German on Multi30k (Elliott et al. 2016), which is for research and education.
#
#   pipelines/multi30k.sh [FOLDER] [-o DIR] [PIPELINE OPTION]... [-- NMT-TRAIN FLAGS]
#
# FOLDER has train, val and test2016, each as .en and .de, perhaps compressed. Without it the raw text is downloaded
# into DIR/download, from MULTI30K_URL if that is set. DIR is build/multi30k by default.
# The training takes up to 15 minutes, unless its flags give a limit. For tokenised text add --score '--tokenize none'.
# A limit or --config of your own also leaves the batch, warm-up and word dropout to the preset.
# The recipe was chosen on the validation set. Its model is post-norm; for CTranslate2 add -- --norm pre.
#
# Example:
#   pipelines/multi30k.sh -o multi30k -- --max-time 3m
# shellcheck source=pipelines/common.bash
source "$(dirname "$0")/common.bash"

url=${MULTI30K_URL:-https://raw.githubusercontent.com/multi30k/dataset/a3d2e0d26b56f3846f66a952536ffed4e401d05a/data/task1/raw}
# Of the uncompressed text.
checksums='2c2b73fd2b548fbcde3a875e0a78d6ee94d498bfdee6bd3eae3945779e9ddf72  train.de
460a15fbd157e34a7a9957ee388c1ca247fe47af3ef25fb50442af6c274e0fc6  train.en
660e09eb7e1da2f856ea13ee5ad3cf6d36b3d5b0b733c857e94c5747a3dfc660  val.de
1f2a23d992769b5b3d209b0a10dd0b77c08cceb1f20dfb97ed0aafa49d107227  val.en
4be6b5b3236b79c25475c6bb829800a7ce559e9ba7a1f6c2394fe4d40be46d16  test2016.de
399a4382932c1aadd3ceb9bef1008d388a64c76d4ae4e9d4728c6f4301cac182  test2016.en'

fetch() {
  local checksum name archive=$folder/${PARTIAL}archive
  mkdir -p -- "$folder"
  lock "$folder"
  while read -r checksum name; do
    [[ ! -e $folder/$name ]] || continue
    download "$url/${name/test2016/test_2016_flickr}.gz" "$archive"
    if [[ $(gzip -dc <"$archive" | sha256sum) != "$checksum "* ]]; then
      rm -- "$archive"
      die "the download of $name fails its checksum; try again, or give a folder that has the data"
    fi
    into "$folder/$name" gzip -dc <"$archive"
    rm -- "$archive"
  done <<<"$checksums"
}

parse_corpus_arguments build/multi30k "$@"
[[ -n $folder ]] || { folder=$dir/download && fetch; }
[[ " ${train_flags[*]}" =~ \ --(max-(time|updates|epochs)|config) ]] ||
  train_flags=(--max-time 895s --max-epochs 60 --batch-tokens 2560 --warmup 300 --word-dropout 0.08 --valid-every 1000 "${train_flags[@]}")
train_on_folder train val test2016 --vocab-size 4000 --translate '--beam 5' -- --arch tiny --norm post
