# Shared by the checks of the text tools: skips a test whose data or peer is missing.
load ../cli/helpers

needs_data() { [[ -d ${NMT_DATA:-}/$1 ]] || skip "NMT_DATA has no $1 folder"; }

needs_peer() {
  PATH=$PATH:${NMT_PEERS:-}/fairseq/bin:${NMT_PEERS:-}/torch/bin:${NMT_PEERS:-}/text/bin
  command -v "$1" >/dev/null || skip "$1 is not on PATH or under NMT_PEERS"
}
