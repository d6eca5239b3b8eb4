#!/usr/bin/env bash
# Prints the path of a Python that has Weblate and the clients of DeepL and LibreTranslate, and installs them under
# NMT_PEERS if they are missing. Weblate pins its versions, so it has a folder of its own. Its newest needs Python 3.12.
# shellcheck source=pipelines/common.bash
source "$(dirname "$0")/../../pipelines/common.bash"

own=${NMT_PEERS:-${XDG_CACHE_HOME:-$HOME/.cache}/nmt-peers}/clients
if [[ ! -f $own/installed ]]; then
  say "installing the clients in $own"
  if python3 -c 'import sys; sys.exit(sys.version_info < (3, 12))'; then
    python3 -m venv "$own"
  else
    command -v micromamba >/dev/null || die "Weblate needs Python 3.12; put that or micromamba on PATH"
    [[ -x $own/bin/python ]] || micromamba create --yes --quiet --prefix "$own" --channel conda-forge python=3.13 pip >&2
  fi
  pip=("$own/bin/python" -m pip install --quiet --no-compile)
  "${pip[@]}" --no-deps weblate >&2
  # Its program for backups would have to be compiled.
  "$own/bin/python" -c 'import importlib.metadata as m; print(*m.requires("weblate"), sep="\n")' |
    grep -v -e '^borgbackup' -e 'extra ==' >"$own/requirements.txt"
  "${pip[@]}" --no-warn-conflicts -r "$own/requirements.txt" deepl deep-translator libretranslatepy playwright prometheus-client \
    'psycopg[binary]' >&2
  touch "$own/installed"
fi
echo "$own/bin/python"
