#!/usr/bin/env bash
# Prints the path of a Python that has PyTorch, transformers, CTranslate2 and the other packages of the peer checks.
# It takes one from a folder under NMT_PEERS (by default ~/.cache/nmt-peers), or else installs one there.
# shellcheck source=pipelines/common.bash
source "$(dirname "$0")/../../pipelines/common.bash"

peers=${NMT_PEERS:-${XDG_CACHE_HOME:-$HOME/.cache}/nmt-peers}
packages=(torch numpy sentencepiece safetensors sacrebleu tensorboard transformers ctranslate2 docx pptx html5lib markdown_it srt webvtt)
declare -A published_as=([docx]=python-docx [pptx]=python-pptx [markdown_it]=markdown-it-py [webvtt]=webvtt-py)

# Prints the first Python that has all these packages.
python_with() {
  local python probe='import importlib.util as u, sys; assert all(map(u.find_spec, sys.argv[1:]))'
  for python in "$peers"/*/bin/python; do
    ! "$python" -c "$probe" "$@" 2>/dev/null || { echo "$python" && return; }
  done
  return 1
}

! python_with "${packages[@]}" || exit 0

own=$peers/torch
say "installing the Python peers in $own"
if ! "$own/bin/python" -m pip --version &>/dev/null; then
  # PyTorch is gigabytes, so build on an environment that has it, and leave that one as it is.
  if base=$(python_with torch); then
    "$base" -m venv --system-site-packages "$own"
  else
    python3 -m venv "$own"
  fi
fi
for package in "${packages[@]}"; do echo "${published_as[$package]:-$package}"; done |
  xargs "$own/bin/python" -m pip install --quiet >&2
echo "$own/bin/python"
