#!/usr/bin/env bash
# Measures nmt-serve under load.
#
#   NMT_DATA=DIR [NMT_T5=FOLDER] [SENTENCES=600] [DURATION=600] [KILLS=100] tests/bench/serve.sh [PART]...
#
#   speed    32 clients send sentences of newstest2014 one by one; against a file, and CTranslate2 behind a server
#   beside   single sentences, alone and beside a request of 10,000 lines
#   mixed    DURATION seconds of all kinds of request, with spoilt and dropped ones. It fails on a wrong answer
#   kills    it is killed while clients send corrections. It fails if one that was acknowledged is lost
#
# The first two use t5-small, which is downloaded unless NMT_T5 names it, and the others the tests' model.
# shellcheck source=pipelines/common.bash
source "$(dirname "$0")/../../pipelines/common.bash"

[[ ${1-} != --help ]] || show_help
need_tools
tests=$PIPELINES/../tests work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
export LC_NUMERIC=C CT2_PACKED_GEMM=1
hushed() { "$@" 2>"$work/said" || die "$(<"$work/said")"; }
load() { python3 "$tests/bench/serve_load.py" "$@"; }
small=(nmt-serve "en,de=$tests/fixtures/backward.safetensors" --port 0 --precision fp32)

prepare_t5() {
  [[ -d ${NMT_DATA-}/wmt ]] || { say "skipping $1, as NMT_DATA has no wmt folder" && return 1; }
  t5=${NMT_T5:-$("$PIPELINES/fetch-model.sh" google-t5/t5-small)}
  [[ -f $work/t5 ]] || hushed nmt-ckpt import "$t5" --langs en,de -o "$work/t5"
  head -n "${SENTENCES:-600}" "$NMT_DATA/wmt/newstest2014.en" >"$work/source"
}

# A file's time is without that of loading the model.
speed() {
  prepare_t5 speed || return 0
  local python loading file ours theirs TIMEFORMAT=%R
  python=$("$tests/peers/python.sh")
  hushed "$python" -m ctranslate2.converters.transformers --model "$t5" --output_dir "$work/ct2"
  loading=$({ time hushed nmt-translate "$work/t5" /dev/null; } 2>&1)
  file=$({ time hushed nmt-translate "$work/t5" "$work/source" >/dev/null; } 2>&1)
  ours=$(load speed "$work/source" nmt-serve "$work/t5" --port 0)
  theirs=$(load speed "$work/source" "$python" "$tests/peers/ct2_server.py" "$work/ct2" "$t5/spiece.model" 'translate English to German: ')
  awk -v lines="$(wc -l <"$work/source")" -v file="$file" -v loading="$loading" -v ours="$ours" -v theirs="$theirs" 'BEGIN {
    file -= loading
    printf "speed: %.1f sentences a second; %.0f%% of a file'\''s %.1f, and %.1f times CTranslate2'\''s %.1f\n",
      lines / ours, 100 * file / ours, lines / file, theirs / ours, lines / theirs }'
}

beside() {
  prepare_t5 beside || return 0
  load beside "$work/source" nmt-serve "$work/t5" --port 0 | sed 's/^/beside: /'
}

mixed() {
  printf '%s\n' {One,Two,Six,Ten}\ {one,three,four,five,seven,nine}\ {two,four,six,eight}{,\ one,\ ten}. >"$work/numbers"
  hushed nmt-translate "$tests/fixtures/backward.safetensors" "$work/numbers" --precision fp32 | paste "$work/numbers" - >"$work/pairs"
  load mixed "$work/pairs" "${DURATION:-600}" "${small[@]}" --state "$work/mixed" | sed 's/^/mixed: /'
}

kills() { load kills "${KILLS:-100}" "${small[@]}" --state "$work/kills" | sed 's/^/kills: /'; }

(($# > 0)) || set -- speed beside mixed kills
for part in "$@"; do
  case $part in
    speed | beside | mixed | kills) $part ;;
    *) wrong_usage "there is no part named $part" ;;
  esac
done
