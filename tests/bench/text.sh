#!/usr/bin/env bash
# Times the text tools, with their peers in the same run. See nmt-figures(7).
#
#   NMT_DATA=DIR [NMT_PEERS=DIR] [NMT_RELEASE=DIR] tests/bench/text.sh [peers] [reading] [scale] [limits]
#
# It installs tokenizers and tiktoken from PyPI. fairseq and YouTokenToMe come from conda-forge: if one is missing, it
# prints the command, and skips that peer. Without data it skips all but limits. The scale part needs 6 GB in TMPDIR.
# shellcheck source=tests/bench/setting.bash
source "$(dirname "$0")/setting.bash"
export LC_ALL=C.UTF-8

here=$PIPELINES/../tests/bench
data=$(realpath -m "${NMT_DATA:-/nonexistent}")
peers=$(realpath -m "${NMT_PEERS:-${XDG_CACHE_HOME:-$HOME/.cache}/nmt-peers}")
PATH=$peers/fairseq/bin:$peers/yttm/bin:$PATH # The peers' SentencePiece is newer and quicker than Debian's.
threads=$(nproc)
pieces=32000
export RAYON_NUM_THREADS=$threads
cd "$work"

calculate() { awk "BEGIN { printf \"%.${2:-2}f\\n\", $1 }"; }
row() { printf '  %-50s %s\n' "$1" "$2"; }

# has PROGRAM CURE
has() { command -v "$1" >/dev/null || { row "$1" "skipped, as it is missing; $2" && false; }; }
from_conda() { echo "to install it: micromamba create -p $peers/$1 -c conda-forge $2"; }

# bar TEXT VALUE CONDITION, as in: bar 'times as fast' 7.5 '>= 6'
bar() { row "$1" "$2  (wanted $3: $(awk "BEGIN { print ($2 $3) ? \"met\" : \"MISSED\" }"))"; }

# seconds COMMAND: the wall time of a line of shell.
seconds() {
  local start=$EPOCHREALTIME
  bash -eo pipefail -c "$1" >/dev/null 2>log || { cat log >&2 && false; }
  calculate "$EPOCHREALTIME - $start" 3
}

# median_seconds RUNS COMMAND
median_seconds() {
  local times=()
  for _ in $(seq "$1"); do times+=("$(seconds "$2")"); done
  median "${times[@]}"
}

# A prefix for a command, which writes its peak memory to NAME.kb; and that peak in MB.
watched() { echo "/usr/bin/time -f %M -o $1.kb"; }
megabytes() { calculate "$(tail -1 "$1.kb") * 1024 / 1e6" 0; }

real_text() {
  [[ -d $data/wmt && -d $data/multi30k ]] || { echo 'skipped: NMT_DATA has no wmt and multi30k folders' && return 1; }
  for side in en de; do
    zstd -dcf "$data/wmt/train.$side.zst" "$data/wmt"/newstest201[34].$side "$data/multi30k/train.$side" | tr '\t' ' ' >real.$side
  done
  cat real.en real.de >real.txt
  paste real.en real.de >real.tsv
}

# install_library FOLDER REQUIREMENT...: makes a Python environment under NMT_PEERS, once.
install_library() {
  [[ ! -f $peers/$1/installed ]] || return 0
  say "installing ${*:2} in $peers/$1"
  python3 -m venv "$peers/$1" >&2 && "$peers/$1/bin/pip" install --quiet "${@:2}" >&2 && touch "$peers/$1/installed"
}

# library_peer JOB OUR_SECONDS FOLDER REQUIREMENT...
library_peer() {
  local theirs
  if install_library "${@:3}"; then
    theirs=$("$peers/$3/bin/python" "$here/text_peers.py" "$1" real.txt pieces.txt "$threads")
    row "${1/-/ }, its own work only" "$theirs s, $(calculate "$theirs / $2" 1) times ours"
  else
    row "${1/-/ }" "skipped, as pip could not install ${*:4}"
  fi
}

against_tokenizers() {
  local learn apply theirs job
  learn=$(median_seconds 5 "nmt-bpe learn real.txt --vocab-size $pieces -o bpe")
  apply=$(median_seconds 5 'nmt-bpe -m bpe real.txt')
  row 'nmt-bpe learn' "$learn s"
  row 'nmt-bpe apply' "$apply s"
  if has yttm "$(from_conda yttm youtokentome)"; then
    theirs=$(median_seconds 3 "yttm bpe --data real.txt --model yttm --vocab_size $pieces --n_threads $threads")
    row 'YouTokenToMe learn' "$theirs s"
    bar '  times ours' "$(calculate "$theirs / $learn" 1)" '>= 2'
    theirs=$(median_seconds 3 "yttm encode --model yttm --output_type id --n_threads $threads <real.txt")
    row 'YouTokenToMe apply' "$theirs s"
    bar '  times ours' "$(calculate "$theirs / $apply" 1)" '>= 6'
  fi
  spm_export_vocab --model bpe >pieces.txt
  library_peer tokenizers-learn "$learn" text-learn 'tokenizers<1'
  for job in tokenizers-apply tiktoken-apply; do library_peer $job "$apply" text 'tokenizers>=1' tiktoken; done
}

against_sentencepiece() {
  local encode binarise ours theirs
  theirs=$(seconds "spm_train --input real.txt --model_prefix spm --model_type bpe --vocab_size $pieces --byte_fallback \
    --normalization_rule_name identity --remove_extra_whitespaces=false --character_coverage 0.9999 --num_threads $threads")
  row 'SentencePiece learn' "$theirs s"
  encode=$(seconds 'spm_encode --model spm.model real.en >spm.en & spm_encode --model spm.model real.de >spm.de; wait $!')
  row 'SentencePiece apply, both sides at once' "$encode s"
  ours=$(nmt-bpe -m bpe real.txt 2>/dev/null | awk '{ count += NF } END { print count }')
  theirs=$(awk '{ count += NF } END { print count }' spm.en spm.de)
  row "tokens: ours, SentencePiece's" "$ours, $theirs"
  bar '  difference in percent' "$(calculate "100 * sqrt(($ours / $theirs - 1) ^ 2)")" '<= 1'

  ours=$(median_seconds 5 'nmt-bpe -m bpe real.tsv | nmt-shard --vocab bpe -o shards')
  row 'nmt-bpe | nmt-shard' "$ours s"
  has fairseq-preprocess "$(from_conda fairseq 'fairseq sentencepiece')" || return 0
  tail -n +4 spm.vocab | sed 's/\t.*/ 1/' >dict.txt # With a dictionary, fairseq skips its counting pass.
  binarise=$(seconds "fairseq-preprocess -s en -t de --trainpref spm --srcdict dict.txt --joined-dictionary \
    --workers $threads --destdir fairseq")
  row 'fairseq-preprocess' "$binarise s"
  bar '  with spm_encode, times ours' "$(calculate "($encode + $binarise) / $ours" 1)" '>= 30'
  ours=$(cat shards/*.bin | wc -c)
  theirs=$(cat fairseq/*.bin fairseq/*.idx | wc -c)
  row "bytes of ids: ours, fairseq's" "$ours, $theirs"
  bar '  ratio' "$(ratio "$ours" "$theirs")" '< 1'
}

part_peers() {
  real_text || return 0
  echo "$(wc -c <real.txt) bytes of it and of WMT, $pieces subwords, $threads threads"
  against_tokenizers
  against_sentencepiece
}

# processor_seconds COMMAND...
processor_seconds() {
  local TIMEFORMAT='%3U %3S'
  { time "$@" >/dev/null 2>&1; } 2>&1 | awk '{ print $1 + $2 }'
}

# against_release TEXT COMMAND ARGUMENT...: sets `factor` to the ratio of the processor times, taken in turns.
against_release() {
  local ours=() theirs=()
  for _ in {1..9}; do
    ours+=("$(processor_seconds "${@:2}")")
    theirs+=("$(processor_seconds "$NMT_RELEASE/$2" "${@:3}")")
  done
  row "$1: ours, the release's" "$(median "${ours[@]}") s, $(median "${theirs[@]}") s"
  factor=$(calculate "$(median "${ours[@]}") / $(median "${theirs[@]}")")
}

part_reading() {
  local factor packer
  [[ -x ${NMT_RELEASE-}/nmt-clean ]] || { echo 'skipped: NMT_RELEASE does not name the bin folder of a release' && return 0; }
  real_text || return 0
  echo "Processor time to read $(wc -c <real.tsv) bytes of pairs, on one thread"
  for packer in gzip zstd; do
    $packer <real.tsv >packed
    against_release "nmt-clean, $packer" nmt-clean packed --threads 1
    bar '  ratio' "$factor" '<= 1'
  done
  head -n 1 real.tsv >one.tsv
  against_release 'nmt-clean, one pair' nmt-clean one.tsv
}

# whole_path NAME BYTES: raw text to shards. Leaves NAME.tsv, NAME.seconds and the memory of each tool.
whole_path() {
  local clean learn shard
  echo "$2 bytes of generated text: $(./grow-corpus real.en real.de "$2" raw.en raw.de)"
  clean=$(seconds "$(watched "$1-clean") nmt-clean raw.en raw.de | $(watched "$1-shuffle") nmt-shuffle >$1.tsv")
  rm raw.en raw.de
  learn=$(seconds "$(watched "$1-learn") nmt-bpe learn $1.tsv --vocab-size $pieces -o bpe")
  shard=$(seconds "$(watched "$1-apply") nmt-bpe -m bpe $1.tsv | $(watched "$1-shard") nmt-shard --vocab bpe -o shards")
  row 'nmt-clean | nmt-shuffle' "$clean s, $(megabytes "$1-clean") + $(megabytes "$1-shuffle") MB"
  row 'nmt-bpe learn' "$learn s, $(megabytes "$1-learn") MB"
  row 'nmt-bpe | nmt-shard' "$shard s, $(megabytes "$1-apply") + $(megabytes "$1-shard") MB"
  calculate "$clean + $learn + $shard" >"$1.seconds"
  rm -r shards
}

part_scale() {
  real_text && has /usr/bin/time 'install GNU time' || return 0
  "${CXX:-g++}" -std=c++20 -O2 -I"$PIPELINES/../lib" "$here/grow-corpus.cpp" -o grow-corpus
  whole_path tenth 135000000
  whole_path whole 1350000000
  local first second time
  first=$(($(megabytes whole-clean) + $(megabytes whole-shuffle)))
  second=$(megabytes whole-learn)
  bar 'seconds in all' "$(<whole.seconds)" '< 60'
  bar 'peak MB' "$((first > second ? first : second))" '< 2000'
  bar 'time over that of a tenth' "$(calculate "$(<whole.seconds) / $(<tenth.seconds)" 1)" '<= 11'
  # A tool's peak varies by a megabyte or two with the timing of its threads.
  bar 'MB that apply and shard grow by' \
    $(($(megabytes whole-apply) + $(megabytes whole-shard) - $(megabytes tenth-apply) - $(megabytes tenth-shard))) '<= 2'

  time=$(seconds "$(watched small) nmt-shuffle whole.tsv --memory 128M --temp-dir . | cksum >small.sum")
  row 'nmt-shuffle --memory 128M' "$time s"
  bar '  peak MB' "$(megabytes small)" '< 200'
  time=$(seconds 'nmt-shuffle whole.tsv --memory 4G | cksum >large.sum')
  row 'nmt-shuffle in memory' "$time s"
  bar '  different outputs' "$(sort -u small.sum large.sum | wc -l)" '== 1'
  rm tenth.tsv whole.tsv
}

# refusal TEXT SOURCE TOOL: the tool must name its limit, under a cap of 1 GB.
refusal() {
  bar "$1" "$(seconds "ulimit -v 1000000; set +o pipefail; { $2; } | $3 2>&1 | grep 'the limit of'")" '< 5'
}

part_limits() {
  echo 'Seconds to refuse, under a memory cap of 1 GB'
  printf '#version: 0.2\na b\n' >codes
  for tool in nmt-clean nmt-shuffle 'nmt-bpe learn --vocab-size 300 -o bpe' 'nmt-bpe -m codes' 'nmt-shard -o shards' 'nmt-score codes'; do
    refusal "1 GB line: ${tool%% [-c]*}" "head -c 1000000000 /dev/zero | tr '\\0' a" "$tool"
  done
  refusal 'nested XML: nmt-clean' "echo '<tmx>'; yes '<a>' | head -c 1000000000" nmt-clean
  for packer in zstd 'xz -0' 'zip -q'; do
    head -c 300000000 /dev/zero | tr '\0' '\n' | $packer >blank
    refusal "300 MB of line ends in ${packer% *}: nmt-clean" 'cat blank' nmt-clean
  done
}

processor_ticks() { awk '$1 == "cpu" { printf "%.0f %.0f\n", $2 + $3 + $4, $9 }' /proc/stat; }

(($# > 0)) || set -- peers reading scale limits
for part; do
  declare -F "part_$part" >/dev/null || wrong_usage "there is no benchmark named $part"
  read -r used stolen < <(processor_ticks)
  "part_$part"
  read -r used_now stolen_now < <(processor_ticks)
  ((stolen_now == stolen)) || row 'processor time withheld by the hypervisor' \
    "$((100 * (stolen_now - stolen) / (used_now - used + stolen_now - stolen)))%"
done
