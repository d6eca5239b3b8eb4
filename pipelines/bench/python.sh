#!/usr/bin/env bash
# Prints the path of a Python that has PyTorch, SentencePiece, safetensors and sacreBLEU, for the peer checks.
# It takes one from a folder under NMT_PEERS (by default ~/.cache/nmt-peers), or else installs one there.
# shellcheck source=pipelines/common.bash
source "$(dirname "$0")/../common.bash"

peers=${NMT_PEERS:-${XDG_CACHE_HOME:-$HOME/.cache}/nmt-peers}
probe='import importlib.util as u; assert all(map(u.find_spec, ["torch", "sentencepiece", "safetensors", "sacrebleu"]))'
for python in "$peers"/*/bin/python; do
  if "$python" -c "$probe" 2>/dev/null; then
    echo "$python"
    exit 0
  fi
done

say "installing the Python peers in $peers/torch"
python3 -m venv "$peers/torch"
"$peers/torch/bin/pip" install --quiet torch numpy sentencepiece safetensors sacrebleu >&2
echo "$peers/torch/bin/python"
