# The stage that makes one model of the checkpoints in DIR/run, by their scores on DIR/text/valid.{source,reference}.
# It reads `dir`, `average`, `from`, `translate_flags` and `score_flags`.
# shellcheck disable=SC2154 # The recipes set the variables.

validation_bleu() {
  nmt-translate "$1" "$dir/text/valid.source" "${translate_flags[@]}" |
    nmt-score "$dir/text/valid.reference" "${score_flags[@]}" | awk '$1 == "BLEU" { print $2 }'
}

# A mean helps while the rate is still high, and does harm once it has decayed, so both are tried. The rate of
# fine-tuning decays. The argument is the file to write.
choose_model() {
  local checkpoints best=$dir/${PARTIAL}best mean=$dir/${PARTIAL}mean best_bleu mean_bleu
  mapfile -d '' checkpoints < <(find "$dir/run/" -maxdepth 1 -regextype posix-extended -regex '.*/ckpt-[0-9]{8,}\.safetensors' -xtype f -print0)
  if ((average > 0)); then
    ((average <= ${#checkpoints[@]})) || say "averaging the ${#checkpoints[@]} checkpoints that there are, not $average"
    nmt-avg --last $((average < ${#checkpoints[@]} ? average : ${#checkpoints[@]})) "$dir/run" -o "$1"
    return
  fi
  nmt-ckpt strip "$dir/run" -o "$best"
  if ((${#checkpoints[@]} > 1)) && [[ -z $from ]]; then
    nmt-avg --last $((${#checkpoints[@]} < 3 ? 2 : 3)) "$dir/run" -o "$mean"
    best_bleu=$(validation_bleu "$best")
    mean_bleu=$(validation_bleu "$mean")
    say "validation BLEU is $best_bleu for the best checkpoint and $mean_bleu for the mean; keeping the higher"
    if ((10#${mean_bleu/./} > 10#${best_bleu/./})); then mv "$mean" "$best"; else rm "$mean"; fi
  fi
  mv "$best" "$1"
}
