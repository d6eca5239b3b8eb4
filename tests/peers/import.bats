#!/usr/bin/env bats
# Imported models against transformers, and their exports against it and CTranslate2: tiny ones of every family, with
# random weights, and the real t5-small. NMT_T5 may name a folder that has the latter; otherwise it is downloaded.
load ../cli/training

setup_file() {
  PYTHON=$("$ROOT/tests/peers/python.sh")
  export PYTHON PYTHONUTF8=1 PYTHONDONTWRITEBYTECODE=1 HF_HUB_DISABLE_PROGRESS_BARS=1
  "$PYTHON" "$ROOT/tests/peers/random_models.py" "$DATA/random"
}

check() {
  "$PYTHON" "$ROOT/tests/peers/imported.py" "$@" >results
  sed 's/^/# /' results >&3
}

@test "import: every family has the tokens, pair scores and greedy search of transformers" { check outputs "$DATA/random"; }

@test "import: every family has its loss and gradients, within 1e-4" { check gradients "$DATA/random"; }

@test "import: export gives every family back to transformers and CTranslate2, also trimmed and with a new tag" {
  check round-trip "$DATA/random"
}

@test "import: t5-small has the greedy output of transformers on 98% of 500 lines, and its pair scores within 0.02" {
  corpus=${NMT_DATA:-}/wmt model=${NMT_T5:-t5-small}
  [[ -d $corpus ]] || skip "NMT_DATA has no wmt folder"
  [[ -d $model ]] || "$PYTHON" -c 'from huggingface_hub import snapshot_download as get
get("google-t5/t5-small", local_dir="t5-small", allow_patterns=["*config.json", "tokenizer.json", "spiece.model", "model.safetensors"])'
  paste "$corpus"/newstest2014.{en,de} | sed -n 1,500p >pairs.tsv
  check real "$model" pairs.tsv 'translate English to German: '
}
