#!/usr/bin/env bash
# Times the training of `tiny` with Adam against other toolkits, on all cores: marian and sockeye, or those named.
#
#   [NMT_DATA=DIR] [NMT_PEERS=DIR] [WARM_UP=4] [UPDATES=12] tests/bench/toolkits.sh [TOOLKIT]...
#
# Each is installed from PyPI on first use, in its own folder under NMT_PEERS (by default ~/.cache/nmt-peers).
# Marian takes 1 GB, and needs a python3 that it has a wheel for. One that does not install or train is reported, with
# the reason, and the others still run.
# shellcheck source=tests/bench/setting.bash
source "$(dirname "$0")/setting.bash"

peers=$(realpath -m "${NMT_PEERS:-${XDG_CACHE_HOME:-$HOME/.cache}/nmt-peers}")
warm_up=${WARM_UP:-4} updates=${UPDATES:-12}
[[ "$warm_up $updates" =~ ^[1-9][0-9]*\ [1-9][0-9]*$ ]] || wrong_usage "WARM_UP and UPDATES must be counts above 0"
(($# > 0)) || set -- marian sockeye
for toolkit; do
  [[ $toolkit == marian || $toolkit == sockeye ]] || wrong_usage "the toolkits are marian and sockeye, not '$toolkit'"
done

# install_TOOLKIT: installs it if it is absent, and sets the array `python` to a command that can import it.
install_marian() {
  python=("$peers/marian/bin/python")
  "${python[@]}" -c 'import pymarian' 2>/dev/null && return
  python3 -m venv "$peers/marian" && "${python[@]}" -m pip install "${pip_flags[@]}" pymarian
}

# Sockeye asks for PyTorch 1.13, but trains on the newer one of the other benchmarks, with the same allocator settings.
install_sockeye() {
  local shared
  shared=$("$PIPELINES/../tests/peers/python.sh") || return
  python=(env "PYTHONPATH=$peers/sockeye" "$TORCH_ALLOCATOR" "$shared")
  [[ -d $peers/sockeye/sockeye && -d $peers/sockeye/yaml ]] ||
    "$shared" -m pip install "${pip_flags[@]}" --no-deps --upgrade --target "$peers/sockeye" sockeye pyyaml
}
pip_flags=(--quiet --disable-pip-version-check --only-binary :all:)

# Writes the pieces that nmt-train reads as text, for toolkit_speed.py. A vocabulary file has a header and no markers.
write_text() {
  nmt-bpe -m "$work/bpe" "$work/train.tsv" >"$work/pieces.tsv"
  mkdir "$work/text"
  cut -f 1 "$work/pieces.tsv" >"$work/text/source.txt"
  cut -f 2 "$work/pieces.tsv" >"$work/text/target.txt"
  head -n 8 "$work/text/target.txt" >"$work/text/valid.txt"
  { printf '%s\n' '<s>' '<pad>' '</s>' '<unk>' && tail -n +2 "$work/train/vocabulary.txt"; } >"$work/text/pieces.txt"
}

# The last error among a toolkit's messages, or else their last line. After Marian's error comes a stack trace.
reason() {
  awk 'NF { last = $0 } /(Error|ERROR|error):/ && !/Error: Aborted from/ { error = $0 }
    END { print error ? error : last ? last : "it gave no message" }' "$work/messages"
}

row() { printf '%-10s %15s %16s %17s  %s\n' "$@"; }

hushed write_text
train -- --arch tiny --optimizer adamw --max-updates $((warm_up + updates))
ours=$(tokens_a_second "$warm_up")
row toolkit 'target tokens/s' 'tokens an update' 'nmt-train / this' version
row nmt-train "$ours" "$(from_log "records(\"train\")[$warm_up:] | map(.tokens) | add / length | round")" 1.00 \
  "$(nmt-train --version)"

for toolkit; do
  rm -rf "$work/peer"
  cp -r "$work/text" "$work/peer"
  if ! "install_$toolkit" &>"$work/messages"; then
    printf '%-10s cannot be installed: %s\n' "$toolkit" "$(reason)"
  elif ! { "${python[@]}" "$PIPELINES/../tests/bench/toolkit_speed.py" "$toolkit" "$work/peer" --warm-up "$warm_up" \
    --updates "$updates"; } &>"$work/messages"; then
    printf '%-10s does not train on this CPU: %s\n' "$toolkit" "$(reason)"
  else
    read -r speed batch version <"$work/peer/speed"
    row "$toolkit" "$speed" "$batch" "$(ratio "$ours" "$speed")" "$version"
  fi
done
