# Marian and fairseq at work: they train models, leave their files as such models are published, and translate with them.
# Each is installed on first use, in its own folder under NMT_PEERS. Every command runs on one thread.
PEERS=$(realpath -m "${NMT_PEERS:-${XDG_CACHE_HOME:-$HOME/.cache}/nmt-peers}")
PEER_SCRIPTS=$(dirname "$(realpath "${BASH_SOURCE[0]}")")

install_marian() {
  [[ -x $PEERS/marian/bin/fxtranslate ]] && return
  python3 -m venv "$PEERS/marian" &&
    "$PEERS/marian/bin/python" -m pip install --quiet --only-binary :all: pymarian fxtranslate sentencepiece numpy
}

install_fairseq() {
  [[ -x $PEERS/fairseq/bin/fairseq-train ]] || micromamba create -y -q -p "$PEERS/fairseq" -c conda-forge fairseq 'pytorch=*=cpu*'
}

marian() { "$PEERS/marian/bin/pymarian" "$@"; }
marian_files() { "$PEERS/marian/bin/python" -B "$PEER_SCRIPTS/marian_files.py" "$@"; }
# Since 2.6, PyTorch loads the settings in a checkpoint only if it is told to.
fairseq() { OMP_NUM_THREADS=1 TORCH_FORCE_NO_WEIGHTS_ONLY_LOAD=1 "$PEERS/fairseq/bin/$1" "${@:2}"; }

# train_marian KIND PIECES SRC TGT DIR [FLAG]...
#   transformer  post-norm, with one SentencePiece model as its vocabulary, as HPLT's
#   ssru         the same with an SSRU in the decoder, as Firefox's
#   split        that with a vocabulary for each side, as Firefox's for Chinese
#   listed       with an output layer of its own, a SentencePiece model for each side and one list in YAML, as OPUS-MT has
train_marian() (
  local source target flags post_norm=(--transformer-preprocess '' --transformer-postprocess dan)
  local ssru=("${post_norm[@]}" --transformer-decoder-autoreg rnn --dec-cell ssru --transformer-ffn-activation relu)
  source=$(realpath "$3") target=$(realpath "$4")
  mkdir -p "$5" && cd "$5" || exit
  case $1 in
    transformer | ssru)
      marian_files learn vocab.spm "$source,$target" "$2"
      flags=("${post_norm[@]}" --transformer-ffn-activation swish)
      [[ $1 == transformer ]] || flags=("${ssru[@]}")
      flags+=(--tied-embeddings-all --vocabs vocab.spm vocab.spm)
      ;;
    split)
      marian_files learn srcvocab.spm "$source" "$2" && marian_files learn trgvocab.spm "$target" "$2"
      flags=("${ssru[@]}" --tied-embeddings --vocabs srcvocab.spm trgvocab.spm)
      ;;
    listed)
      marian_files learn source.spm "$source" "$2" && marian_files learn target.spm "$target" "$2"
      marian_files segment source.spm <"$source" >source.txt && marian_files segment target.spm <"$target" >target.txt
      source=source.txt target=target.txt
      cat source.txt target.txt | marian vocab 2>/dev/null >opus.vocab.yml
      flags=("${post_norm[@]}" --transformer-ffn-activation relu --tied-embeddings-src --vocabs opus.vocab.yml opus.vocab.yml)
      ;;
  esac
  marian train --type transformer --train-sets "$source" "$target" --model model.npz --overwrite "${flags[@]}" --quiet \
    --cpu-threads 1 --workspace 500 --seed 1 --shuffle-in-ram --clip-norm 0 --cost-type ce-mean-words --maxi-batch 100 "${@:6}"
  rm -f model.npz.* source.txt target.txt
)

# Sets `vocabularies` to Marian's flags for the model in a folder, and one thread.
find_vocabularies() {
  local found=("$1"/*vocab.yml)
  [[ -f ${found[0]} ]] || found=("$1"/*vocab.spm)
  vocabularies=(--vocabs "${found[0]}" "${found[-1]}" --cpu-threads 1 --quiet)
}

# through COMMAND SPM: segments or joins, if the model is there.
through() { if [[ -f $2 ]]; then marian_files "$@"; else cat; fi; }

# marian_translate MODEL [FLAG]...: greedy search, of BATCH lines at a time.
marian_translate() {
  local vocabularies
  find_vocabularies "${1%/*}"
  through segment "${1%/*}/source.spm" | marian decode --models "$1" "${vocabularies[@]}" --beam-size 1 --mini-batch "${BATCH:-32}" --maxi-batch 100 \
    --maxi-batch-sort src --workspace 256 "${@:2}" | through join "${1%/*}/target.spm"
}

# marian_scores MODEL PAIRS: the log-probability of each target.
marian_scores() {
  local vocabularies
  find_vocabularies "${1%/*}"
  cut -f 1 "$2" | through segment "${1%/*}/source.spm" >scored.source
  cut -f 2 "$2" | through segment "${1%/*}/target.spm" >scored.target
  marian score --model "$1" "${vocabularies[@]}" --workspace 256 --train-sets scored.{source,target}
  rm scored.{source,target}
}

# train_fairseq KIND CODES SRC TGT DIR [FLAG]...
#   joined  post-norm, with one dictionary and one embedding, as the models of Ott et al. 2018
#   apart   pre-norm with GELU, with a dictionary for each side, and nothing tied
train_fairseq() {
  local preparing=() flags=(--encoder-normalize-before --decoder-normalize-before --activation-fn gelu -s en -t de)
  [[ $1 == apart ]] || preparing=(--joined-dictionary) flags=(--share-all-embeddings)
  mkdir -p "$5/work" && cat "$2" >"$5/bpecodes"
  nmt-bpe -m "$5/bpecodes" "$3" -o "$5/work/train.en" && nmt-bpe -m "$5/bpecodes" "$4" -o "$5/work/train.de"
  fairseq fairseq-preprocess -s en -t de --{train,valid}pref="$5/work/train" --destdir "$5/work/bin" "${preparing[@]}" >&2
  fairseq fairseq-train "$5/work/bin" --cpu --arch transformer "${flags[@]}" --optimizer adam --lr-scheduler inverse_sqrt \
    --dropout 0 --disable-validation --no-epoch-checkpoints --num-workers 0 --log-format none --save-dir "$5/work" "${@:6}" >&2
  mv "$5/work/checkpoint_last.pt" "$5/model.pt" && mv "$5"/work/bin/dict.{en,de}.txt "$5" && rm -r "$5/work"
}

# fairseq_files COMMAND MODEL ARGUMENT...: as that script describes.
fairseq_files() { fairseq python -B "$PEER_SCRIPTS/fairseq_files.py" "$@"; }
